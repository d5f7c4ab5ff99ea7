"""`opari-py advise`"""

import json
import math
import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial

import click
from rich.console import Console

from opari_py.advice import LEAST_PERCENT, MEMORY_MB, Advice, advise
from opari_py.advice.at_threads import at_threads
from opari_py.cli.run_options import within_option
from opari_py.cli.sharing import among_ranks
from opari_py.cli.source_options import ERROR, fortran_form_option, show_diagnostics
from opari_py.cli.thread_counts import MOST_THREADS
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement.model import Run
from opari_py.output import advice_sarif, advice_text
from opari_py.output.advice_report import document
from opari_py.output.progress import progress_bar
from opari_py.output.report import read_run, show_problems
from opari_py.settings import Settings


def _number(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if math.isnan(value):
        raise click.BadParameter("it is not a number")
    return value


def _words(context: click.Context, parameter: click.Parameter, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise click.BadParameter(str(error).lower()) from None


@click.command("advise")
@click.argument("run", required=False, type=click.Path(readable=False))
@click.option("--source", "sources", metavar="PATH", multiple=True, help="Examine this file or folder too.")
@click.option("--format", "format_name", type=click.Choice(["text", "json", "sarif"]), default="text")
@click.option("--patch", is_flag=True, help="Print the safe rewrites of the sources as a unified diff instead.")
@click.option("--top", type=click.IntRange(1), metavar="N", default=advice_text.FINDINGS_SHOWN, help="Show N findings.")
@click.option("--all", "all_findings", is_flag=True, help="Show all findings.")
@click.option(
    "--min-share",
    metavar="PERCENT",
    type=click.FloatRange(0, 100),
    callback=_number,
    default=LEAST_PERCENT,
    show_default=True,
    help="Pass over a loss below this share of the run.",
)
@click.option(
    "--threads",
    type=click.IntRange(1, MOST_THREADS),
    metavar="N",
    help="Rank the findings by what each would gain with N threads.",
)
@within_option
@click.option("--no-run", is_flag=True, help="Go by the sources alone.")
@click.option("--no-trace", is_flag=True, help="Go by the profile alone.")
@click.option(
    "--memory",
    metavar="MB",
    type=click.IntRange(0),
    default=MEMORY_MB,
    show_default=True,
    help="Leave out what would take more to find in the trace.",
)
@click.option("--no-remarks", is_flag=True, help="Do not ask clang for its remarks.")
@click.option("--compile-commands", type=click.Path(dir_okay=False), help="The compile_commands.json to use.")
@click.option("--flags", default="", callback=_words, help="More flags for clang, such as '-Iinclude -DN=8'.")
@click.option("--include", metavar="PATTERN", multiple=True, help="Examine only sources that match, as in .gitignore.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Do not examine or patch sources that match.")
@fortran_form_option
@among_ranks
def command(
    run: str | None,
    sources: tuple[str, ...],
    format_name: str,
    patch: bool,
    top: int,
    all_findings: bool,
    min_share: float,
    threads: int | None,
    within: str | None,
    no_run: bool,
    no_trace: bool,
    memory: int,
    no_remarks: bool,
    compile_commands: str | None,
    flags: list[str],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    fortran_form: tuple[tuple[str, str], ...],
) -> None:
    """Say where RUN loses time, and what to change. RUN is by default the newest under opari-py-runs.

    With --source no run is needed; the newest is used if it measured those sources.
    """
    options = Settings(include=include, exclude=exclude, fortran_form=fortran_form)
    if patch:
        _print_patch(sources or (".",), options, compile_commands)
    if no_run and (run or within):
        raise click.UsageError("--no-run takes neither a run nor --within")
    if threads and (no_run or within):
        raise click.UsageError("--threads predicts a whole run, so it takes neither --no-run nor --within")
    of_run = partial(_of_run, within=within, min_share=min_share, no_trace=no_trace, memory=memory)
    if not (sources or no_run):
        advice, roots = of_run(read_run(run)), []
    else:
        from opari_py.advice import remarks, source
        from opari_py.advice.pricing import has_measured
        from opari_py.advice.sources import with_sources

        examined = source.examine(sources or (".",), options, compile_commands)
        loaded = read_run(run) if run or within or threads else None if no_run else _newest()
        is_used = run or within or threads or (loaded and has_measured(loaded, [each.name for each in examined.files]))
        advice, roots = of_run(loaded) if loaded and is_used else Advice(None, ()), [examined.root]
        with progress_bar("Compiling") as progress:
            found = remarks.Remarks() if no_remarks else remarks.gather(examined, compile_commands, flags, progress)
        advice = with_sources(advice, examined, found)
    if threads:
        advice = at_threads(advice, threads, min_share)
    has_errors = show_diagnostics(advice.diagnostics, strict=False)
    if format_name == "json":
        click.echo(json.dumps(document(advice), indent=1))
    elif format_name == "sarif":
        click.echo(advice_sarif.render(advice, roots))
    else:
        advice_text.show(advice, Console(), 0 if all_findings else top, roots)
    sys.exit(ERROR if has_errors else 0)


def _newest() -> Run | None:
    with suppress(OpariError):
        return read_run(None)
    return None


def _of_run(run: Run, within: str | None, min_share: float, no_trace: bool, memory: int) -> Advice:
    show_problems(run)
    with progress_bar("Reading the trace") as progress:
        wanted = replace(run, streams=()) if no_trace else run
        return advise(wanted, within=within, least_percent=min_share, memory_mb=memory, progress=progress)


def _print_patch(sources: tuple[str, ...], options: Settings, database: str | None) -> None:
    from opari_py.advice.source import examine

    examined = examine(sources, options, database)
    has_errors = show_diagnostics(examined.diagnostics, strict=False)
    if not sys.stdout.buffer.write(examined.patch()):
        Diagnostic("note", "no rewrite is provably safe, so the patch is empty", "empty-patch").show()
    sys.exit(ERROR if has_errors else 0)
