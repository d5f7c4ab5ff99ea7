"""The kernels and copies on devices, in lanes. Threads report them late and in any order."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from opari_py.analysis.trace.spans import Window, nanoseconds
from opari_py.measurement.devices import lane_name
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import NO_PARENT, Columns, Counts, Indices, Region, Run

NO_LAUNCH = -1
_WORDS: dict[int, str] = {Kind.KERNEL: "kernel", Kind.TO_DEVICE: "copy to device", Kind.FROM_DEVICE: "copy from device"}


@dataclass(frozen=True, slots=True)
class DeviceWork(Columns):
    """Kernels and copies, with the call path that asked for each. `launcher` is a thread's index, or NO_LAUNCH."""

    begin_ns: Counts
    end_ns: Counts
    size: Counts
    launcher: Counts
    launch_ns: Counts
    kind: Indices
    path: Indices
    device: Indices
    queue: Indices
    token: Counts


class DeviceOperation(NamedTuple):
    """One row of DeviceWork. `what` is its kind in words."""

    begin_ns: int
    end_ns: int
    size: int
    launcher: int
    launch_ns: int
    what: str
    region: Region | None


class DeviceLane(NamedTuple):
    """Work of one queue that does not overlap, in order."""

    process: int
    device: int
    name: str
    work: DeviceWork

    def operations(self, run: Run) -> Iterator[DeviceOperation]:
        work = self.work
        numbers = (work.begin_ns, work.end_ns, work.size, work.launcher, work.launch_ns)
        words = map(_WORDS.__getitem__, work.kind.tolist())
        regions = (None if path == NO_PARENT else run.region_at(path) for path in work.path.tolist())
        return map(DeviceOperation, *(column.tolist() for column in numbers), words, regions)


def _no_launches() -> list[Counts]:
    return [np.array([[0], [NO_LAUNCH], [0]])]


class DeviceCollector:
    """With a `window`, it keeps only the work that touches it."""

    def __init__(self, run: Run, window: Window | None = None) -> None:
        self._run, self._window = run, window
        self._work: dict[int, list[DeviceWork]] = defaultdict(list)
        # For each process, arrays whose rows are tokens, threads and times. The first stands for no launch.
        self._launches: dict[int, list[Counts]] = defaultdict(_no_launches)

    def add(self, stream: int, batch: Batch) -> None:
        thread, details = self._run.streams[stream].thread, batch.details
        process, kind = self._run.threads[thread].process, batch.kind[details.row]
        if (is_launch := (kind == Kind.LAUNCH) & (details.token != 0)).any():
            times = nanoseconds(batch.time_s[details.row[is_launch]])
            self._launches[process].append(np.stack((details.token[is_launch], np.full_like(times, thread), times)))
        # A time that is not known fails each comparison.
        is_work = (kind > Kind.LAUNCH) & (details.end_s >= details.begin_s)
        if self._window:
            is_work &= (details.end_s > self._window.begin / 1e9) & (details.begin_s < self._window.end / 1e9)
        if is_work.any():
            found = details.pick(is_work)
            begin_ns, end_ns = (nanoseconds(np.maximum(times_s, 0)) for times_s in (found.begin_s, found.end_s))
            unlaunched = np.broadcast_to(NO_LAUNCH, len(found))
            about = (kind[is_work].astype(np.int32), batch.path[found.row], found.peer, found.tag, found.token)
            self._work[process].append(DeviceWork(begin_ns, end_ns, found.size, unlaunched, unlaunched, *about))

    def lanes(self) -> Iterator[DeviceLane]:
        """One for each queue, and more where its work overlaps."""
        for process in sorted(self._work):
            work = DeviceWork.concatenate(self._work[process])
            tokens, threads, times = np.concatenate(self._launches[process], axis=1)
            by_token = np.argsort(tokens)
            launch = by_token.take(np.searchsorted(tokens, work.token, sorter=by_token), mode="clip")
            launch[tokens[launch] != work.token] = 0
            work = replace(work, launcher=threads[launch], launch_ns=times[launch])
            order = np.lexsort((work.end_ns, work.begin_ns, work.queue, work.device))
            for rows in np.split(order, np.flatnonzero(np.diff(work.device[order]) | np.diff(work.queue[order])) + 1):
                device, level_of = int(work.device[rows[0]]), levels(work.begin_ns[rows], work.end_ns[rows])
                name = lane_name(device, int(work.queue[rows[0]]))
                for level in range(level_of.max() + 1):
                    numbered = f"{name} ({level + 1})" if level else name
                    yield DeviceLane(process, device, numbered, work.pick(rows[level_of == level]))


def levels(begin: Counts, end: Counts) -> Counts:
    """For each piece of work, in the order of their beginnings, the lowest level on which it overlaps no other."""
    level_of = np.zeros(len(begin), np.int64)
    if (begin[1:] >= end[:-1]).all():
        return level_of
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for row, (first, last) in enumerate(zip(begin.tolist(), end.tolist(), strict=True)):
        while busy and busy[0][0] <= first:
            heapq.heappush(free, heapq.heappop(busy)[1])
        level_of[row] = level = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (last, level))
    return level_of
