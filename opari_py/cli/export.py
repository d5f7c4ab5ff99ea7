"""`opari-py export`"""

from pathlib import Path

import click

from opari_py import measurement
from opari_py.output.exports import FORMATS, export
from opari_py.output.progress import progress_bar
from opari_py.output.report import show_problems, with_progress


@click.command("export")
@click.argument("run", required=False, type=click.Path(readable=False))
@click.option("--to", "format_name", type=click.Choice(FORMATS), required=True, help="otf2 and perfetto need a trace.")
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    required=True,
    type=click.Path(path_type=Path),
    help="A folder for otf2 and tau, else a file.",
)
def command(run: str | None, format_name: str, output: Path) -> None:
    """Write RUN, by default the newest, in another tool's format."""
    loaded = measurement.load(run, progress=with_progress)
    show_problems(loaded)
    with progress_bar("Exporting") as progress:
        export(loaded, format_name, output, progress)
