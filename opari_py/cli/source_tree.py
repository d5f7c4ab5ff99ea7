"""How `instrument` and `regions` get from their options to the sources, and to what is measured in them."""

from typing import Any

from opari_py.cli.source_options import as_settings
from opari_py.instrument.selection import Selection
from opari_py.settings import find_settings
from opari_py.sources.walking import Tree, read_tree
from opari_py.toolchain.source_tree import as_built


def read_sources(
    paths: tuple[str, ...], no_ignore: bool, compile_commands: str | None, without: str | None = None, **choices: Any
) -> tuple[Tree, Selection, bool]:
    """Also returns whether warnings count as errors."""
    tree = read_tree(paths, without=without, use_ignore_files=not no_ignore)
    settings = find_settings(tree.root).overlaid(as_settings(**choices))
    return as_built(tree, settings, compile_commands), Selection.from_settings(settings, tree.root), settings.strict
