"""The sources that a patch may change, named from the working folder."""

import os
from collections.abc import Sequence
from dataclasses import replace

from opari_py.diagnostics import OpariError
from opari_py.files import is_within
from opari_py.instrument.edits import has_edits
from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import MAX_SOURCE_BYTES
from opari_py.languages import kinds
from opari_py.languages.legibility import why_illegible
from opari_py.settings import Settings
from opari_py.sources.survey import read_source
from opari_py.sources.walking import MemberKind
from opari_py.toolchain.source_tree import read_sources


def project_sources(paths: Sequence[str]) -> tuple[list[Source], set[str]]:
    """All in the working folder, since any may show what a call does; and the names of those that may be changed."""
    for path in paths:
        if not os.path.exists(path):
            raise OpariError("no such file or folder", "no-input", path)
        if not is_within(path, os.curdir):
            raise OpariError("it is outside the working folder, and only that is copied", "no-input", path)
    tree, selection, _ = read_sources([os.curdir], Settings(), None, no_ignore=True)
    sources = []
    for member in tree.members:
        is_own_file = member.kind is MemberKind.FILE and is_within(member.path, os.curdir)
        if (
            not is_own_file
            or member.language in (None, kinds.PYTHON)
            or os.path.getsize(member.path) > MAX_SOURCE_BYTES
        ):
            continue
        source = replace(read_source(member), line_length=None, macros=None)  # a patch must suit every build
        if illegible := why_illegible(source.data, source.language, member.path):
            illegible.show()
        elif not has_edits(source.data.decode("latin-1")):
            sources.append(source)
    named = (source.name for source in sources if any(is_within(source.name, path) for path in paths or [os.curdir]))
    return sources, set(filter(selection.covers, named))
