"""What becomes of every directive in a tree. Writes nothing."""

from dataclasses import dataclass
from functools import partial

from opari_py.diagnostics import Diagnostic
from opari_py.instrument.model import Entry, Outcome, Source
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.selection import Selection
from opari_py.model.progress import Progress
from opari_py.sources.walking import Member, MemberKind, Tree
from opari_py.sources.workers import for_each


@dataclass(frozen=True, slots=True)
class Survey:
    """`files` has the entries by the file that holds them. A `#line` may give their descriptors another."""

    files: dict[str, tuple[Entry, ...]]
    diagnostics: tuple[Diagnostic, ...]

    @property
    def entries(self) -> tuple[Entry, ...]:
        return tuple(entry for entries in self.files.values() for entry in entries)


def read_source(member: Member) -> Source:
    assert member.language is not None
    with open(member.path, "rb", buffering=0) as file:
        return Source(member.name, file.read(), member.language, member.path, member.line_length, macros=member.macros)


def survey(tree: Tree, selection: Selection, jobs: int | None = None, progress: Progress | None = None) -> Survey:
    sources = [member for member in tree.members if member.kind is MemberKind.FILE and member.language]
    outcomes = for_each(partial(_look_at, selection), sources, jobs, progress)
    files = {member.name: each.entries for member, each in zip(sources, outcomes, strict=True) if each.entries}
    return Survey(files, (*tree.diagnostics, *(each for outcome in outcomes for each in outcome.diagnostics)))


def _look_at(selection: Selection, member: Member) -> Outcome:
    try:
        outcome = instrument(read_source(member), selection, render=False)
    except OSError as error:
        return Outcome(b"", (), (member.unreadable(error),))
    return Outcome(b"", outcome.entries, outcome.diagnostics)
