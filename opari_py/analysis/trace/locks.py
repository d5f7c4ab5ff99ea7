"""Who held each lock and each critical section, in which order."""

from dataclasses import dataclass

import numpy as np

from opari_py.analysis.grouping import combined, dense, firsts, ordinals, ordinals_within
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import Columns, Counts, Flags, Run, Seconds
from opari_py.model.roles import LOCK_CALLS, RegionRole


@dataclass(frozen=True, slots=True)
class Holdings(Columns):
    """A `lock` is an address, or a negative number for a section's name. Places count one thread's events."""

    lock: Counts
    taken_s: Seconds
    taken_at: Counts
    freed_at: Counts


@dataclass(frozen=True, slots=True)
class Turns(Columns):
    """The ends of one thread's holdings, by their places. A lock's holders are counted from 1."""

    place: Counts
    is_taking: Flags
    lock: Counts
    order: Counts


@dataclass(frozen=True, slots=True)
class _Changes(Columns):
    lock: Counts
    place: Counts
    time_s: Seconds
    is_taking: Flags
    is_measured: Flags


class LockFinder:
    """Keeps a holding only if it began in a measured call, and the same thread ended it.

    Of a nestable lock it keeps the outermost.
    """

    def __init__(self, run: Run) -> None:
        regions = [run.regions[path.region] for path in run.paths]
        self._is_call = np.array([*(region.role in LOCK_CALLS for region in regions), False])
        # An OMPT tool is not told a section's name, and so not which sections share a lock.
        is_named = [each.role is RegionRole.CRITICAL and "by-address" not in each.flags for each in regions]
        self._is_section = np.array([*is_named, False])
        self._section = -1 - np.unique([*(region.name for region in regions), ""], return_inverse=True)[1]
        self._changes, self._events = [_Changes.empty()], 0

    def add(self, batch: Batch) -> None:
        """Takes the next events of a thread."""
        is_routine = (batch.kind == Kind.LOCK_TAKEN) | (batch.kind == Kind.LOCK_FREED)
        is_section = self._is_section[batch.path] & ((batch.kind == Kind.WORK) | (batch.kind == Kind.EXIT))
        rows = np.flatnonzero(is_routine | is_section)
        lock, kind = self._section[batch.path[rows]], batch.kind[rows]
        lock[is_routine[rows]] = batch.details.token[is_routine[batch.details.row]]
        is_taking = (kind == Kind.WORK) | (kind == Kind.LOCK_TAKEN)
        is_measured = is_section[rows] | self._is_call[batch.path[rows]]
        self._changes.append(_Changes(lock, self._events + rows, batch.time_s[rows], is_taking, is_measured))
        self._events += len(batch)

    def end_thread(self) -> Holdings:
        changes = _Changes.concatenate(self._changes)
        self._changes, self._events = [_Changes.empty()], 0
        changes = changes.pick(np.argsort(changes.lock, kind="stable"))
        # A section's block goes on after each wait inside it.
        goes_on = (changes.lock < 0) & changes.is_taking & np.roll(changes.is_taking, 1) & ~firsts(changes.lock)
        changes = changes.pick(~goes_on)
        is_first = firsts(changes.lock)
        depth = _depths(changes.is_taking, is_first)
        before = np.where(is_first, 0, np.roll(depth, 1))
        outermost = changes.pick(depth + before == 1)
        frees = np.flatnonzero(~outermost.is_taking & np.roll(outermost.is_measured, 1))
        return Holdings(
            outermost.lock[frees], outermost.time_s[frees - 1], outermost.place[frees - 1], outermost.place[frees]
        )


def _depths(is_taking: Flags, is_first: Flags) -> Counts:
    """How often each lock is held after each change. To free one that is not held changes nothing."""
    steps = np.where(is_taking, 1, -1)
    sums = np.cumsum(steps)
    sums -= (sums - steps)[np.arange(len(steps)) - ordinals(is_first)]
    # Each lock's sums lie below those of the locks before, so that the running minimum starts anew.
    shift = np.cumsum(is_first) * (len(steps) + 1)
    depths: Counts = sums - (np.minimum.accumulate(np.minimum(sums, 0) - shift) + shift)
    return depths


class LockOrder:
    def __init__(self, run: Run, of_threads: list[Holdings]) -> None:
        self._of_threads, counts = of_threads, [len(each) for each in of_threads]
        self._ends = np.cumsum(counts)
        process = np.repeat([thread.process for thread in run.threads], counts)
        self._lock = dense(combined(process, np.concatenate([each.lock for each in of_threads])))
        self._order = 1 + ordinals_within(self._lock, np.concatenate([each.taken_s for each in of_threads]))

    def turns(self, thread: int) -> Turns:
        holdings = self._of_threads[thread]
        places = np.stack((holdings.taken_at, holdings.freed_at), axis=1).ravel()
        ends = np.argsort(places, kind="stable")
        rows = self._ends[thread] - len(holdings) + ends // 2
        return Turns(places[ends], ends % 2 == 0, self._lock[rows], self._order[rows])
