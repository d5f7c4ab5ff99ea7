"""How the directives of two trees differ. One that moved together with its code does not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from opari_py.instrument.model import Entry, Status
from opari_py.sources.matching.bodies import Body, clauses_of, read_bodies
from opari_py.sources.matching.directives import DirectivePairing
from opari_py.sources.matching.functions import pair_functions
from opari_py.sources.matching.pairing import Pairing
from opari_py.sources.revisions import Side


class ChangeKind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    UNMEASURED = "unmeasured"
    MOVED = "moved"
    RENAMED = "renamed"


@dataclass(frozen=True, slots=True)
class Change:
    """`entry` is the region as it is now, or as it last was. For a renamed function, it is the first region."""

    kind: ChangeKind
    entry: Entry
    previous: Entry | None = None
    clauses_added: tuple[str, ...] = ()
    clauses_removed: tuple[str, ...] = ()
    # How it moved, in words.
    movement: str | None = None


def find_changes(old: Side, new: Side) -> list[Change]:
    changes: list[Change] = []
    before: list[Body] = []
    after: list[Body] = []
    for name in sorted(old.survey.files.keys() | new.survey.files.keys()):
        was, now = old.plain_source(name), new.plain_source(name)
        old_entries, new_entries = _regions(old, name), _regions(new, name)
        if was and now and was.data == now.data and [*map(_place, old_entries)] == [*map(_place, new_entries)]:
            changes += filter(None, map(_compare, old_entries, new_entries))
        else:
            before += read_bodies(was, old_entries) if was else ()
            after += read_bodies(now, new_entries) if now else ()
    functions = pair_functions(before, after)
    for pair in functions.forward.items():
        changes += _changes_in(*pair)
    for kind, bodies in zip((ChangeKind.REMOVED, ChangeKind.ADDED), functions.free(), strict=True):
        changes += (Change(kind, placed.entry) for body in bodies for placed in body.directives)
    return sorted(changes, key=_order)


def _order(change: Change) -> tuple[str, int, bool]:
    return change.entry.descriptor.file, change.entry.descriptor.line, change.kind is not ChangeKind.REMOVED


def _regions(side: Side, name: str) -> list[Entry]:
    return [entry for entry in side.survey.files.get(name, ()) if entry.status is not Status.DECLARATIVE]


def _place(entry: Entry) -> tuple[str, int]:
    return entry.id, entry.descriptor.line


def _changes_in(old: Body, new: Body) -> Iterator[Change]:
    if not old.directives and not new.directives:
        return
    if old.name != new.name and old.directives and new.directives:
        yield Change(ChangeKind.RENAMED, new.directives[0].entry, old.directives[0].entry)
    pairing = DirectivePairing(old, new)
    removed, added = pairing.free()
    yield from (Change(ChangeKind.REMOVED, placed.entry) for placed in removed)
    yield from (Change(ChangeKind.ADDED, placed.entry) for placed in added)
    kept = (_compare(was.entry, now.entry, pairing.how_moved(was, now)) for was, now in pairing.forward.items())
    yield from _with_moved_clauses(list(filter(None, kept)))


def _compare(old: Entry, new: Entry, movement: str | None = None) -> Change | None:
    was, now = clauses_of(old), clauses_of(new)
    added = tuple(text for key, text in now.items() if key not in was)
    removed = tuple(text for key, text in was.items() if key not in now)
    if old.status is Status.MEASURED and new.status is not Status.MEASURED:
        return Change(ChangeKind.UNMEASURED, new, old, added, removed, movement)
    if movement:
        return Change(ChangeKind.MOVED, new, old, added, removed, movement)
    if added or removed or not _is_measured_alike(old, new):
        return Change(ChangeKind.CHANGED, new, old, added, removed)
    return None


def _is_measured_alike(old: Entry, new: Entry) -> bool:
    return old.status is new.status and ("outside" in old.descriptor.flags) == ("outside" in new.descriptor.flags)


def _with_moved_clauses(changes: list[Change]) -> Iterator[Change]:
    """Clauses that one directive lost and another of its kind gained, with nothing else changed, are one change."""
    plain = [each for each in changes if each.previous and _is_measured_alike(each.previous, each.entry)]
    losses = [each for each in plain if each.kind is ChangeKind.CHANGED and not each.clauses_added]
    gains = [each for each in plain if each.kind is ChangeKind.CHANGED and not each.clauses_removed]
    moves = Pairing(losses, gains)
    moves.add_in_order(lambda each: (each.entry.descriptor.name, each.clauses_added + each.clauses_removed))
    for change in changes:
        if loss := moves.backward.get(change):
            movement = f"it was on the {loss.entry.descriptor.name} of line {loss.entry.descriptor.line}"
            yield replace(change, kind=ChangeKind.MOVED, movement=movement)
        elif change not in moves.forward:
            yield change
