"""`opari-py report`"""

import click

from opari_py import measurement
from opari_py.output.report import FORMATS, VIEW_NAMES, show_problems, with_progress, write_matrix, write_report


@click.command("report")
@click.argument("run", required=False, type=click.Path(readable=False))
@click.option("--by", "view", type=click.Choice(VIEW_NAMES), default="region", help="What a row is.")
@click.option("--format", "format_name", type=click.Choice(FORMATS), default="text")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file, with all rows.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show N rows of text.  [default: one screen]")
@click.option("--all", "all_rows", is_flag=True, help="Show all rows of text.")
@click.option("--matrix", is_flag=True, help="Show the bytes from rank to rank instead.")
def command(
    run: str | None, view: str, format_name: str, output: str | None, top: int | None, all_rows: bool, matrix: bool
) -> None:
    """Show where the time went in RUN; by default, the newest under opari-py-runs."""
    loaded = measurement.load(run, progress=with_progress)
    show_problems(loaded)
    if matrix:
        write_matrix(loaded, format_name, output)
    else:
        write_report(loaded, view, format_name, output, 0 if all_rows else top)
