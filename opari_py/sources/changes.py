"""How the instrumentation of two trees differs. Code that merely moved does not."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum

from opari_py.instrument.model import Entry, Status
from opari_py.languages import kinds

Pair = tuple[Entry, Entry]


class ChangeKind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    UNMEASURED = "unmeasured"


@dataclass(frozen=True, slots=True)
class Change:
    """`entry` is the region as it is now, or as it last was."""

    kind: ChangeKind
    entry: Entry
    previous: Entry | None = None
    clauses_added: tuple[str, ...] = ()
    clauses_removed: tuple[str, ...] = ()


def find_changes(old: Iterable[Entry], new: Iterable[Entry]) -> list[Change]:
    before, after = ([entry for entry in side if entry.status is not Status.DECLARATIVE] for side in (old, new))
    # Ids will not do: a new loop takes the ordinal of the one that it pushes down.
    pairs = _aligned(before, after)
    likenesses: tuple[Callable[[Entry], Hashable], ...] = (
        lambda entry: (_home(entry), _meaning(entry)),
        lambda entry: (entry.descriptor.function, _meaning(entry)),
        lambda entry: (_home(entry), entry.descriptor.name),
    )
    for likeness in likenesses:
        before, after = _without(before, after, pairs)
        candidates = _grouped(before, likeness)
        pairs += [(candidates[likeness(entry)].popleft(), entry) for entry in after if candidates[likeness(entry)]]
    before, after = _without(before, after, pairs)
    changes = [Change(ChangeKind.REMOVED, entry) for entry in before] + [
        Change(ChangeKind.ADDED, entry) for entry in after
    ]
    changes += filter(None, (_compare(*pair) for pair in pairs))
    return sorted(changes, key=lambda change: (change.entry.descriptor.file, change.entry.descriptor.line))


def _home(entry: Entry) -> Hashable:
    return entry.descriptor.file, entry.descriptor.function


def _clauses(entry: Entry) -> dict[str, str]:
    """Each clause as written, by its spelling without what does not matter."""
    has_case = kinds.language_of(entry.descriptor.file) in (kinds.C, kinds.PYTHON)
    return {"".join((clause if has_case else clause.lower()).split()): clause for clause in entry.clauses}


def _meaning(entry: Entry) -> Hashable:
    return entry.descriptor.group, entry.descriptor.name, frozenset(_clauses(entry))


def _grouped(entries: list[Entry], key: Callable[[Entry], Hashable]) -> defaultdict[Hashable, deque[Entry]]:
    groups: defaultdict[Hashable, deque[Entry]] = defaultdict(deque)
    for entry in entries:
        groups[key(entry)].append(entry)
    return groups


def _aligned(before: list[Entry], after: list[Entry]) -> list[Pair]:
    """The directives of each function that are the same and in the same order."""
    pairs: list[Pair] = []
    functions = _grouped(before, _home)
    for home, group in _grouped(after, _home).items():
        old, new = list(functions[home]), list(group)
        matcher = SequenceMatcher(None, [*map(_meaning, old)], [*map(_meaning, new)])
        pairs += ((old[a + k], new[b + k]) for a, b, size in matcher.get_matching_blocks() for k in range(size))
    return pairs


def _without(before: list[Entry], after: list[Entry], pairs: list[Pair]) -> tuple[list[Entry], list[Entry]]:
    paired = {id(entry) for pair in pairs for entry in pair}
    return [entry for entry in before if id(entry) not in paired], [entry for entry in after if id(entry) not in paired]


def _compare(old: Entry, new: Entry) -> Change | None:
    was, now = _clauses(old), _clauses(new)
    added = tuple(text for key, text in now.items() if key not in was)
    removed = tuple(text for key, text in was.items() if key not in now)
    if old.status is Status.MEASURED and new.status is not Status.MEASURED:
        return Change(ChangeKind.UNMEASURED, new, old, added, removed)
    is_timed_alike = ("outside" in old.descriptor.flags) == ("outside" in new.descriptor.flags)
    if added or removed or old.status is not new.status or not is_timed_alike:
        return Change(ChangeKind.CHANGED, new, old, added, removed)
    return None
