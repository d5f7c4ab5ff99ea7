"""`opari-py compare`"""

import re
import sys

import click

from opari_py.analysis.comparison import compare
from opari_py.analysis.verdicts import Limits
from opari_py.analysis.within import part_within
from opari_py.cli.run_options import within_option
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement.series import load_series
from opari_py.output.comparison_report import FORMATS
from opari_py.output.report import show_problems

_DEFAULTS = Limits()
_AMOUNT = click.FloatRange(0)


def _percent(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is not None and not re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", text):
        raise click.BadParameter(f"'{text}' is not a percentage")
    return None if text is None else float(text.removesuffix("%"))


@click.command("compare")
@click.argument("base", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@click.option("--fail-over", metavar="PERCENT", callback=_percent, help="Exit with 1 if anything got slower by more.")
@click.option(
    "--min-share",
    metavar="PERCENT",
    type=_AMOUNT,
    default=_DEFAULTS.share,
    show_default=True,
    help="Pass over a change below this share of the run.",
)
@click.option(
    "--min-seconds",
    metavar="S",
    type=_AMOUNT,
    default=_DEFAULTS.seconds,
    show_default=True,
    help="Pass over a shorter change.",
)
@within_option
@click.option("--format", "format_name", type=click.Choice(list(FORMATS)), default="text")
def command(
    base: str,
    new: str,
    fail_over: float | None,
    min_share: float,
    min_seconds: float,
    within: str | None,
    format_name: str,
) -> None:
    """Compare two runs: the wall time, the time outside regions, and each region.

    Each side may also be a folder of runs, or a list with commas. Take five a side, so that noise is told from change.
    """
    before, after = ([part_within(run, within) for run in load_series(side)] for side in (base, new))
    for run in (*before, *after):
        show_problems(run)
        if fail_over is not None and not run.complete:
            raise OpariError("an incomplete run would look faster than it is", "incomplete-run", str(run.folder))
    limits = Limits(_DEFAULTS.percent if fail_over is None else fail_over, min_share, min_seconds)
    compared = compare(before, after, limits)
    if not compared.has_common_file:
        message = "the runs have no source file in common; were their files named from the same root?"
        if fail_over is not None:
            raise OpariError(message, "nothing-compared")
        Diagnostic("warning", message, "nothing-compared").show()
    click.echo(FORMATS[format_name](compared))
    sys.exit(int(fail_over is not None and compared.is_slower))
