"""A tree of sources, as its settings and its compilation database describe it."""

import os
from collections.abc import Sequence
from dataclasses import replace

from opari_py.diagnostics import Diagnostic
from opari_py.instrument.selection import Selection
from opari_py.settings import Settings, find_settings
from opari_py.sources.file_languages import with_languages
from opari_py.sources.walking import Tree, read_tree, without_outside_files


def read_sources(
    paths: Sequence[str], options: Settings, database: str | None, mirror: str | None = None, no_ignore: bool = False
) -> tuple[Tree, Selection, bool]:
    """Also returns whether warnings count as errors. Only a `mirror`, which must build, gets files from outside."""
    tree = read_tree(paths, without=mirror, use_ignore_files=not no_ignore)
    tree = without_outside_files(tree) if mirror is None else tree
    settings = find_settings(tree.root).overlaid(options)
    return as_built(tree, settings, database), Selection.from_settings(settings, tree.root), settings.strict


def as_built(tree: Tree, settings: Settings, database: str | None) -> Tree:
    """Raises OpariError if the database cannot be read."""
    if database is None:
        return with_languages(tree, settings)
    from opari_py.toolchain.compile_commands import read_compilations

    compilations = read_compilations(database)
    if not any(os.path.realpath(member.path) in compilations for member in tree.members):
        example = f", only others such as '{next(iter(compilations))}'" if compilations else ""
        unused = Diagnostic("warning", f"it lists none of these sources{example}", "unused-database", database, 1)
        tree = replace(tree, diagnostics=(*tree.diagnostics, unused))
    return with_languages(tree, settings, compilations)
