"""Gives each file of a tree its language and Fortran form, where more is known than its suffix."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from opari_py.files import contents_or_nothing
from opari_py.instrument.model import Compilation
from opari_py.instrument.selection import matches, settings_prefix
from opari_py.languages import kinds
from opari_py.settings import Settings
from opari_py.sources.walking import Member, MemberKind, Tree

_INCLUDE_SUFFIXES = (".inc", ".fi", ".fh", ".finc", ".h", ".h90")
_INCLUDE = re.compile(rb"""include[ \t]*['"<]([^'">\n]+)['">]""")
_SENTINEL_LINE = re.compile(rb"(?im)(?:^|\r|\xbf|\xfe|\xff)(?:[c*]|[ \t]*!)\$(?:p?omp|acc)")
_FORTRAN = (kinds.FORTRAN_FREE, kinds.FORTRAN_FIXED)


def with_languages(tree: Tree, settings: Settings, compilations: Mapping[str, Compilation] | None = None) -> Tree:
    """`compilations` are by real path. A compiler's flag decides the form, else the settings, else the suffix."""
    prefix = settings_prefix(settings, tree.root)
    suffixes_in_settings = {os.path.splitext(pattern)[1] for pattern, _ in settings.fortran_form} - {""}

    def form_by_settings(member: Member) -> str | None:
        forms = (form for pattern, form in reversed(settings.fortran_form) if matches((pattern,), member.name, prefix))
        return kinds.FORTRAN_FORMS.get(next(forms, ""))

    def as_compiled(member: Member) -> Member:
        known = compilations.get(os.path.realpath(member.path)) if compilations else None
        if known:
            member = replace(member, language=known.language, line_length=known.line_length, macros=known.macros)
        form = form_by_settings(member) if member.language in _FORTRAN and not (known and known.names_form) else None
        return replace(member, language=form, line_length=None) if form not in (None, member.language) else member

    def as_included(member: Member) -> Member:
        """An included file is read as the files that include it are, whatever its suffix."""
        includers = includers_by_name.get(os.path.basename(member.name).lower(), set())
        is_named = not member.name.startswith(tree.folders) or os.path.splitext(member.name)[1] in suffixes_in_settings
        may_be_fortran = includers or is_named or member.name.lower().endswith(_INCLUDE_SUFFIXES)
        data = contents_or_nothing(member.path) if may_be_fortran and _may_be_included(member) else b""
        if not _has_sentinel(data):
            return member
        if not includers and member.language == kinds.C and kinds.may_hold_directives(data, kinds.C):
            return member
        forms = {form for form, _ in includers} or {form_by_settings(member)}
        lengths = {length for _, length in includers}
        form = forms.pop() if len(forms) == 1 else None
        length = lengths.pop() if len(lengths) == 1 else None
        return replace(member, language=form or kinds.FORTRAN_UNDECIDED, line_length=length)

    members = [as_compiled(member) for member in tree.members]
    includers_by_name = _includers(members)
    has_fortran = settings.fortran_form or any(member.language in _FORTRAN for member in members)
    # The headers of a tree without Fortran are not read.
    return replace(
        tree,
        members=tuple(as_included(each) if has_fortran or each.language is None else each for each in members),
    )


def _may_be_included(member: Member) -> bool:
    return member.kind is MemberKind.FILE and (member.language is None or member.name.lower().endswith(".h"))


def _includers(members: list[Member]) -> dict[str, set[tuple[str | None, int | None]]]:
    """By a file's name in lower case, the form and line length of each source that includes it, directly or not."""
    candidates = defaultdict(list)
    for member in filter(_may_be_included, members):
        candidates[os.path.basename(member.name).lower()].append(member)
    includers: dict[str, set[tuple[str | None, int | None]]] = defaultdict(set)
    sources = (member for member in members if member.language in _FORTRAN) if candidates else ()
    pending = [(source, (source.language, source.line_length)) for source in sources]
    while pending:
        member, layout = pending.pop()
        for path in _INCLUDE.findall(contents_or_nothing(member.path).lower()):
            name = os.path.basename(os.fsdecode(path)).lower()
            if name in candidates and layout not in includers[name]:
                includers[name].add(layout)
                pending += ((included, layout) for included in candidates[name])
    return includers


def _has_sentinel(data: bytes) -> bool:
    return b"$" in data and _SENTINEL_LINE.search(data.replace(b"\0", b"")) is not None
