"""`opari-py regions`"""

import sys
from typing import Any

import click

from opari_py.cli.source_options import ERROR, as_settings, choosing_options, show_diagnostics, tree_options
from opari_py.output.progress import progress_bar
from opari_py.output.region_list import FORMATS, as_sarif
from opari_py.sources.survey import survey
from opari_py.toolchain.source_tree import read_sources


@click.command("regions")
@click.option("--format", "format_name", type=click.Choice([*FORMATS, "sarif"]), default="text")
@tree_options
@choosing_options
def command(paths: tuple[str, ...], format_name: str, jobs: int | None, **options: Any) -> None:
    """List every directive, and what becomes of it."""
    database, no_ignore = options.pop("compile_commands"), options.pop("no_ignore")
    tree, selection, strict = read_sources(paths, as_settings(**options), database, no_ignore=no_ignore)
    with progress_bar("Reading") as progress:
        found = survey(tree, selection, jobs, progress)
    has_errors = show_diagnostics(found.diagnostics, strict=strict)
    if format_name == "sarif":
        diagnostics = [each._replace(severity="error") if strict else each for each in found.diagnostics]
        click.echo(as_sarif(found.entries, diagnostics, tree.root))
    else:
        click.echo(FORMATS[format_name](found.entries))
    sys.exit(ERROR if has_errors else 0)
