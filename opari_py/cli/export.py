"""`opari-py export`"""

from pathlib import Path

import click

from opari_py.cli.sharing import among_ranks
from opari_py.output.exports import FORMATS, exporter
from opari_py.output.progress import progress_bar
from opari_py.output.report import read_run, show_problems


def _formats() -> str:
    lines = (f"{name:10}" + (exporter(name).__doc__ or "").partition("\n")[0] for name in FORMATS)
    return "\n".join(("\b", *lines))


@click.command("export", epilog=_formats())
@click.argument("run", required=False, type=click.Path(readable=False))
@click.option("--to", "format_name", type=click.Choice(FORMATS), required=True, help="One of the formats below.")
@click.option("-o", "--output", metavar="PATH", required=True, type=click.Path(path_type=Path), help="File or folder.")
@among_ranks
def command(run: str | None, format_name: str, output: Path) -> None:
    """Write RUN, by default the newest, in another tool's format."""
    loaded = read_run(run)
    show_problems(loaded)
    with progress_bar("Exporting") as progress:
        exporter(format_name).write(loaded, output, progress)
