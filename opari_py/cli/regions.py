"""`opari-py regions`"""

import sys
from typing import Any

import click

from opari_py.cli.source_options import ERROR, as_settings, choosing_options, show_diagnostics, tree_options
from opari_py.instrument.selection import Selection
from opari_py.output.progress import progress_bar
from opari_py.output.region_list import FORMATS
from opari_py.settings import find_settings
from opari_py.sources.survey import survey
from opari_py.sources.walking import read_tree
from opari_py.toolchain.source_tree import as_built


@click.command("regions")
@click.option("--format", "format_name", type=click.Choice(list(FORMATS)), default="text")
@tree_options
@choosing_options
def command(
    paths: tuple[str, ...],
    format_name: str,
    jobs: int | None,
    no_ignore: bool,
    compile_commands: str | None,
    **choices: Any,
) -> None:
    """List every directive, and what becomes of it."""
    tree = read_tree(paths, use_ignore_files=not no_ignore)
    settings = find_settings(tree.root).overlaid(as_settings(**choices))
    tree = as_built(tree, settings, compile_commands)
    with progress_bar("Reading") as progress:
        found = survey(tree, Selection.from_settings(settings, tree.root), jobs, progress)
    has_errors = show_diagnostics(found.diagnostics, strict=settings.strict)
    click.echo(FORMATS[format_name](found.entries))
    sys.exit(ERROR if has_errors else 0)
