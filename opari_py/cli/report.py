"""`opari-py report`"""

from pathlib import Path
from typing import Any

import click

from opari_py.analysis.within import part_within
from opari_py.cli.run_options import chosen_format, within_option
from opari_py.cli.sharing import among_ranks
from opari_py.output import report
from opari_py.output.html_report.options import Options, parse_ranks, parse_window


@click.command("report")
@click.argument("run", required=False, type=click.Path(readable=False))
@click.option("--by", "view", type=click.Choice(report.VIEW_NAMES), default="region", help="What a row is.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(report.FORMATS),
    help="[default: text, or html for an output named *.html]",
)
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file, with all rows.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show N rows of text.  [default: one screen]")
@click.option("--all", "all_rows", is_flag=True, help="Show all rows of text.")
@click.option("--matrix", is_flag=True, help="Show the bytes from rank to rank instead.")
@within_option
@click.option(
    "--source",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="html: the root of the sources.",
)
@click.option("--trust-source", is_flag=True, help="html: show sources that have changed, if no directive moved.")
@click.option("--ranks", metavar="0-3,8", type=parse_ranks, help="html: only these ranks in the timeline.")
@click.option("--window", "window_s", metavar="FROM:TO", type=parse_window, help="html: only these seconds of it.")
@among_ranks
def command(
    run: str | None,
    view: str,
    format_name: str | None,
    output: str | None,
    top: int | None,
    all_rows: bool,
    matrix: bool,
    within: str | None,
    **for_page: Any,
) -> None:
    """Show where the time went in RUN; by default, the newest under opari-py-runs."""
    format_name = chosen_format(format_name, output)
    if format_name != "html" and any(for_page.values()):
        raise click.UsageError("--source, --trust-source, --ranks and --window are for --format html")
    loaded = report.read_run(run, only_for=view if format_name == "text" and not (within or matrix) else None)
    report.show_problems(loaded)
    loaded = part_within(loaded, within)
    if matrix:
        report.write_matrix(loaded, format_name, output)
    elif format_name == "html":
        report.write_page(loaded, Options(**for_page), output)
    else:
        report.write_report(report.with_mpi_waits(loaded), view, format_name, output, 0 if all_rows else top)
