"""`opari-py predict`"""

import click

from opari_py.analysis.prediction import Predictor
from opari_py.analysis.scaling import typical_runs
from opari_py.cli.thread_counts import thread_counts
from opari_py.measurement.scaled_runs import scaled_folders
from opari_py.output.prediction_report import FORMATS
from opari_py.output.report import read_run, show_problems


@click.command("predict")
@click.argument("run", required=False, type=click.Path(readable=False))
@click.option(
    "--threads",
    metavar="LIST",
    default="4,16,64",
    show_default=True,
    callback=lambda _context, _option, text: thread_counts(text),
    help="The numbers of threads in each process.",
)
@click.option("--format", "format_name", type=click.Choice(["text", "json"]), default="text")
def command(run: str | None, threads: list[int], format_name: str) -> None:
    """Predict RUN's wall time with other numbers of threads, and say what limits it there.

    RUN is by default the newest under opari-py-runs. If `scale` made it, or it is the folder that `scale` wrote to,
    all runs of that series count, and with them memory bandwidth and NUMA.
    """
    series = {count: list(map(read_run, folders)) for count, folders in scaled_folders(run).items()}
    others = typical_runs(series)
    # With few threads a run shows the most of the work, and the least of their getting in each other's way.
    base = others.pop(min(others, key=lambda count: (count == 1, count))) if others else read_run(run)
    show_problems(base)
    click.echo(FORMATS[format_name](Predictor(base, others).forecast(threads)))
