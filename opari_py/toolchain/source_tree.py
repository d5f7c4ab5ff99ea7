"""A tree of sources, as its settings and its compilation database describe it."""

import os
from dataclasses import replace

from opari_py.diagnostics import Diagnostic
from opari_py.settings import Settings
from opari_py.sources.file_languages import with_languages
from opari_py.sources.walking import Tree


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
