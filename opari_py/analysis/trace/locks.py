"""Who held each lock and each critical section, in which order."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from opari_py.analysis.grouping import ordinals_within
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import Run
from opari_py.model.roles import LOCK_CALLS, RegionRole

# A process, and a lock's address or a critical section's name.
_Lock = tuple[int, int | str]


class Turn(NamedTuple):
    """One end of a holding, at the thread's event number `place`. A lock's holders are counted from 1."""

    place: int
    is_taking: bool
    lock: int
    order: int


class LockCollector:
    """Keeps a holding only if it began in a measured call, and the same thread ended it.

    Of a nestable lock it keeps the outermost.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        regions = [run.regions[path.region] for path in run.paths]
        self._is_call = np.array([*(region.role in LOCK_CALLS for region in regions), False])
        # An OMPT tool is not told a section's name, and so not which sections share a lock.
        is_named = [each.role is RegionRole.CRITICAL and "by-address" not in each.flags for each in regions]
        self._is_section = np.array([*is_named, False])
        self._numbers: dict[_Lock, int] = {}
        # There may be millions. Each has four numbers: its lock, its thread, and the places of its two ends.
        self._holdings, self._taken_s, self._orders = array("q"), array("d"), np.zeros(0, np.int64)
        self._events: Counter[int] = Counter()
        # For each thread and lock, its takings that are still open; None for one that is not to be kept.
        self._held: dict[tuple[int, _Lock], list[tuple[float, int] | None]] = defaultdict(list)

    def add(self, stream: int, batch: Batch) -> None:
        thread = self._run.streams[stream].thread
        process, first = self._run.threads[thread].process, self._events[thread]
        self._events[thread] += len(batch)
        is_routine = (batch.kind == Kind.LOCK_TAKEN) | (batch.kind == Kind.LOCK_FREED)
        details = batch.details.pick(is_routine[batch.details.row])
        addresses = dict(zip(details.row.tolist(), details.token.tolist(), strict=True))
        is_section = self._is_section[batch.path] & ((batch.kind == Kind.WORK) | (batch.kind == Kind.EXIT))
        for row in np.flatnonzero(is_routine | is_section).tolist():
            path = int(batch.path[row])
            lock = (process, addresses[row] if row in addresses else self._run.region_at(path).name)
            held = self._held[thread, lock]
            if batch.kind[row] == Kind.WORK:
                # A section's block goes on after each wait inside it.
                held += [] if held else [(float(batch.time_s[row]), first + row)]
            elif batch.kind[row] == Kind.LOCK_TAKEN:
                held.append((float(batch.time_s[row]), first + row) if self._is_call[path] and not held else None)
            elif held and (taking := held.pop()):
                number = self._numbers.setdefault(lock, len(self._numbers))
                self._holdings.extend((number, thread, taking[1], first + row))
                self._taken_s.append(taking[0])

    def turns(self, thread: int) -> Iterator[Turn]:
        """In the order of the thread's events. Call it once the whole trace has been read."""
        holdings = np.frombuffer(self._holdings, np.int64).reshape(-1, 4)
        if len(self._orders) != len(holdings):
            self._orders = 1 + ordinals_within(holdings[:, 0], np.frombuffer(self._taken_s))
        own = holdings[:, 1] == thread
        locks, orders, places = holdings[own, 0], self._orders[own], holdings[own, 2:].ravel()
        for end in np.argsort(places):
            yield Turn(int(places[end]), bool(end % 2 == 0), int(locks[end // 2]), int(orders[end // 2]))
