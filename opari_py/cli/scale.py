"""`opari-py scale`"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from opari_py import measurement
from opari_py.cli.launching import command_words
from opari_py.cli.thread_counts import thread_counts
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.launch import program
from opari_py.launch.interpreter import python_environment
from opari_py.measurement.folder import new_folder_name
from opari_py.output.report import show_problems
from opari_py.wording import plural


def _counts(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int]:
    cores = len(os.sched_getaffinity(0))
    if text is None:
        return sorted({2**power for power in range(cores.bit_length())} | {max(cores, 2)})
    if len(counts := thread_counts(text)) < 2:
        raise click.BadParameter("scaling takes at least two different counts")
    if counts[-1] > cores:
        Diagnostic("warning", f"{counts[-1]} threads share {plural(cores, 'core')} here", "few-cores").show()
    return counts


@click.command("scale", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option("--threads", metavar="LIST", callback=_counts, help="Such as 1,2,4.  [default: doubling up to the cores]")
@click.option("--repeat", type=click.IntRange(1), metavar="N", default=1, help="Run each N times, and take the median.")
@click.option("-o", "--output", metavar="DIR", help="The folder for the runs.  [default: a new one]")
@click.option("--sample/--no-sample", default=True, help="Samples tell why work grows.  [default: sample]")
@click.option("--format", "format_name", type=click.Choice(["text", "json"]), default="text")
@click.argument("arguments", metavar="[--] COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(
    threads: list[int], repeat: int, output: str | None, sample: bool, format_name: str, arguments: tuple[str, ...]
) -> None:
    """Run COMMAND with each OMP_NUM_THREADS, and show which region limits its speed-up.

    The command's own output goes to stderr.
    """
    words = command_words(arguments)
    outcomes = defaultdict(list)
    first = new_folder_name()
    # Counts take turns, so that a disturbance does not fall on one of them alone.
    for turn in range(1, repeat + 1):
        for count in threads:
            name = f"threads-{count}" + f"-run-{turn}" * (repeat > 1)
            folder = Path(output, name) if output else first.with_name(f"{first.name}-{name}")
            click.echo(f"opari-py: running with {plural(count, 'thread')} into {folder}", err=True)
            outcomes[count].append(_run(words, count, folder, sample))

    # Only now: numpy starts threads of its own, which would take the signals that `launch` waits for.
    from opari_py.analysis.call_tree import Part, part_of
    from opari_py.analysis.scaling import scaling
    from opari_py.output.scaling_report import FORMATS

    runs = {
        count: [measurement.load(each.folder, token=each.token) for each in done] for count, done in outcomes.items()
    }
    for count, series in runs.items():
        for run in series:
            show_problems(run)
        is_seen = all(part_of(region) is not Part.UNSEEN_TEAM for region in series[0].regions)
        if is_seen and (used := max(thread.number for thread in series[0].threads) + 1) < count:
            message = f"only {plural(used, 'thread')} of {count} took part; does the program set its own number?"
            Diagnostic("warning", message, "threads-unused", str(series[0].folder)).show()
    click.echo(FORMATS[format_name](scaling(runs)))


def _run(words: list[str], count: int, folder: Path, sample: bool) -> program.Ending:
    sampling = program.settings(None, sample=program.sampling_rate(sample), sample_registers=sample)
    environment = {**sampling, **python_environment(()), "OMP_NUM_THREADS": str(count)}
    with _output_on_stderr():
        outcome = program.launch(words, str(folder), environment)
    if outcome.status:
        ending = f"exited with {outcome.status}" if outcome.status > 0 else f"died of signal {-outcome.status}"
        raise OpariError(f"it {ending} with {plural(count, 'thread')}", "command-failed", words[0])
    if outcome.token is None:
        raise OpariError("it reached no probe; build it with 'opari-py wrap'", "nothing-measured", words[0])
    return outcome


@contextmanager
def _output_on_stderr() -> Iterator[None]:
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
