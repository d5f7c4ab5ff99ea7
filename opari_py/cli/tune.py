"""`opari-py tune`"""

import math
import signal
import sys
import time

import click

from opari_py.cli.launching import command_words
from opari_py.diagnostics import Diagnostic
from opari_py.wording import printable

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _finite(context: click.Context, parameter: click.Parameter, number: float) -> float:
    if not math.isfinite(number):
        raise click.BadParameter(f"{number} is not a finite number")
    return number


@click.command("tune", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option("--build", required=True, metavar="COMMAND", help="A shell command that builds the program, as 'make'.")
@click.option("--check", metavar="COMMAND", help="Judges each run.  [default: the output must be the original's]")
@click.option("--source", "sources", multiple=True, metavar="PATH", help="Change only the files there.")
@click.option(
    "--budget",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=600,
    callback=_finite,
    metavar="SECONDS",
    help="Stop after so long; the same command then goes on.  [default: 600]",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=0,
    callback=_finite,
    metavar="SHARE",
    help="What a number may differ by where a sum's order changes, as 1e-9.  [default: 0]",
)
@click.option("--format", "format_name", type=click.Choice(["diff", "json"]), default="diff")
@click.argument("arguments", metavar="[--] COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(
    build: str,
    check: str | None,
    sources: tuple[str, ...],
    budget: float,
    tolerance: float,
    format_name: str,
    arguments: tuple[str, ...],
) -> None:
    """Try rewrites of the directives, and print a patch that is checked and measurably faster.

    All three commands run in a copy of the working folder. If no safe change is faster, nothing is printed.

    \b
      opari-py tune --build make -- ./app input > faster.patch
      patch -p1 < faster.patch
    """
    from opari_py.output import tuning_report
    from opari_py.tuning.model import Request
    from opari_py.tuning.tuner import tune

    started = time.monotonic()

    def say(step: str) -> None:
        click.echo(f"opari-py: [{time.monotonic() - started:3.0f} of {budget:g} s] {printable(step)}", err=True)

    # Leaving by an exception ends the commands and removes the copy.
    for number in _ENDING_SIGNALS:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    result = tune(Request(build, tuple(command_words(arguments)), check, sources, budget, tolerance), say)
    if not result.is_complete:
        message = "the budget ran out before all was tried; the same command goes on from here, or give it more"
        Diagnostic("warning", message, "budget-spent").show()
    if format_name == "json":
        click.echo(tuning_report.as_json(result))
    else:
        click.echo(tuning_report.summary(result), err=True)
        click.echo(result.patch, nl=False)
