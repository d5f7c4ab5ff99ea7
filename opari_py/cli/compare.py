"""`opari-py compare`"""

import sys
from contextlib import ExitStack

import click

from opari_py.analysis.comparison import Compared, compare
from opari_py.analysis.verdicts import Limits, Verdict
from opari_py.analysis.within import part_within
from opari_py.cli.run_options import chosen_format, limit_options, percentage, within_option
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement.model import Run
from opari_py.measurement.series import load_series
from opari_py.output.comparison_report import FORMATS
from opari_py.output.report import send, show_problems


@click.command("compare")
@click.argument("base", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@click.option("--fail-over", metavar="PERCENT", callback=percentage, help="Exit with 1 if anything got slower by more.")
@limit_options
@within_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice([*FORMATS, "html"]),
    help="[default: text, or html for an output named *.html]",
)
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file.")
@click.option("--base-source", metavar="DIR|REV", help="html: the root of the base's sources, or their git revision.")
@click.option("--source", metavar="DIR|REV", help="html: the same for the new side.")
@click.option("--trust-source", is_flag=True, help="html: show sources that have changed, if no directive moved.")
def command(
    base: str,
    new: str,
    fail_over: float | None,
    min_share: float,
    min_seconds: float,
    within: str | None,
    format_name: str | None,
    output: str | None,
    base_source: str | None,
    source: str | None,
    trust_source: bool,
) -> None:
    """Compare two runs: the wall time, the time outside regions, and each region.

    Each side may also be a folder of runs, or a list with commas. Take five a side, so that noise is told from change.
    """
    format_name = chosen_format(format_name, output)
    if format_name != "html" and (base_source or source or trust_source):
        raise click.UsageError("--base-source, --source and --trust-source are for --format html")
    before, after = ([part_within(run, within) for run in load_series(side)] for side in (base, new))
    for run in (*before, *after):
        show_problems(run)
        if fail_over is not None and not run.complete:
            raise OpariError("an incomplete run would look faster than it is", "incomplete-run", str(run.folder))
    limits = Limits(Limits().percent if fail_over is None else fail_over, min_share, min_seconds)
    compared = compare(before, after, limits)
    if not compared.has_common_file:
        message = "the runs have no source file in common; were their files named from the same root?"
        if fail_over is not None:
            raise OpariError(message, "nothing-compared")
        Diagnostic("warning", message, "nothing-compared").show()
    wall = compared.wall.change
    if fail_over is not None and wall.verdict in (Verdict.NOISE, Verdict.DISTURBED) and wall.change_s > 0:
        message = "the wall time is over the limit, but these runs do not prove it; take more, on a quieter machine"
        Diagnostic("warning", message, "undecided").show()
    if format_name == "html":
        send(_page(compared, (before, after), (base_source, source), trust_source), output)
    else:
        send(FORMATS[format_name](compared) + "\n", output)
    sys.exit(int(fail_over is not None and compared.is_slower))


def _page(compared: Compared, series: tuple[list[Run], ...], sources: tuple[str | None, ...], trusts: bool) -> str:
    from opari_py.output.html_report.comparison_page import Side, render
    from opari_py.sources.measured_versions import VersionLocator

    with ExitStack() as cleanup:
        sides = (
            Side(runs, VersionLocator(runs[0], source, trusts, cleanup), option)
            for runs, source, option in zip(series, sources, ("--base-source", "--source"), strict=True)
        )
        return render(compared, *sides)
