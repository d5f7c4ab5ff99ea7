"""One side of a comparison: a folder, a file or a git revision, plain or instrumented."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from opari_py.files import contents_or_nothing, repository_of
from opari_py.instrument.model import Entry, Source, Status
from opari_py.instrument.pipeline import strip_probes
from opari_py.instrument.selection import Selection
from opari_py.settings import Settings, find_settings
from opari_py.sources.file_languages import with_languages
from opari_py.sources.git_objects import copy_revision
from opari_py.sources.survey import Survey, read_source, survey
from opari_py.sources.walking import MANIFEST, Member, MemberKind, read_tree, without_outside_files


@dataclass(frozen=True, slots=True)
class Side:
    """`sources` are by name."""

    survey: Survey
    sources: dict[str, Member]

    def plain_source(self, name: str) -> Source | None:
        """The file without its probes, if this side has it."""
        if not (member := self.sources.get(name)) or not member.language:
            return None
        data = strip_probes(contents_or_nothing(member.path), member.language)
        return Source(name, data, member.language, member.path, member.line_length)


@contextmanager
def open_side(side: str, options: Settings) -> Iterator[Side]:
    if os.path.exists(side):
        yield _read_side(side, options)
        return
    with tempfile.TemporaryDirectory(prefix="opari-py-") as folder:
        path = copy_revision(side, folder)
        found = _read_side(path, options, is_revision=True) if os.path.isdir(path) else Side(Survey({}, ()), {})
        shown = (
            each._replace(file=each.file and each.file.replace(path, f"{side}:")) for each in found.survey.diagnostics
        )
        yield replace(found, survey=replace(found.survey, diagnostics=tuple(shown)))


def _read_side(path: str, options: Settings, is_revision: bool = False) -> Side:
    """A revision holds only what is committed, and all of that counts, whatever its .gitignore says."""
    tree = without_outside_files(read_tree([path], use_ignore_files=not is_revision))
    settings = find_settings(tree.root).overlaid(options)
    tree = with_languages(tree, settings)
    is_mirror = os.path.exists(os.path.join(tree.root, MANIFEST))
    found = survey(tree, Selection() if is_mirror else Selection.from_settings(settings, tree.root))
    sources = {member.name: member for member in tree.members if member.kind is MemberKind.FILE and member.language}
    files = {name: _as_built(entries, read_source(sources[name]), is_mirror) for name, entries in found.files.items()}
    return Side(replace(found, files=files), sources)


def _as_built(entries: tuple[Entry, ...], source: Source, is_mirror: bool) -> tuple[Entry, ...]:
    """In an instrumented file the probes, not the settings, tell what is measured."""
    if not is_mirror and strip_probes(source.data, source.language) == source.data:
        return entries

    def lacks_probes(entry: Entry) -> bool:
        spellings = (entry.id, str(int(entry.id, 16)))
        return entry.status is Status.MEASURED and not any(id.encode() in source.data for id in spellings)

    return tuple(
        replace(entry, status=Status.DISABLED, reason="it has no probes") if lacks_probes(entry) else entry
        for entry in entries
    )


def place_in_repository(side: str) -> str:
    """The path to the root of a side from that of the repository; without one, from the working folder."""
    if not os.path.exists(side) and ":" in side:
        return side.partition(":")[2]
    folder = side if os.path.isdir(side) else os.path.dirname(side) if os.path.exists(side) else os.curdir
    return os.path.relpath(os.path.abspath(folder), repository_of(folder) or os.curdir)
