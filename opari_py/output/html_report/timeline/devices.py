"""The lanes of devices, from the kernels and copies that the threads' streams report."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opari_py.measurement.devices import lane_name
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import Columns, Counts, Run
from opari_py.output.html_report import folding
from opari_py.output.html_report.packing import nanoseconds
from opari_py.output.html_report.timeline import lanes
from opari_py.output.html_report.timeline.arrows import Arrows
from opari_py.output.html_report.timeline.lanes import Lane
from opari_py.output.html_report.timeline.segments import allowances
from opari_py.output.html_report.timeline.spans import Activity, Spans, Window, state_of

MOST_LANES = 256
MOST_SEGMENTS = 200_000


@dataclass(frozen=True, slots=True)
class _Work(Columns):
    device: Counts
    queue: Counts
    begin: Counts
    end: Counts
    path: Counts
    activity: Counts
    size: Counts
    token: Counts

    def pick(self, rows: Counts) -> "_Work":
        return _Work(*(getattr(self, name)[rows] for name in _Work.__slots__))


@dataclass(frozen=True, slots=True)
class _Launches(Columns):
    token: Counts
    time: Counts
    lane: Counts


class _Track(NamedTuple):
    """Work of one queue that does not overlap, in order."""

    process: int
    name: str
    work: _Work


class Devices:
    def __init__(self, run: Run, window: Window) -> None:
        self._run = run
        self._window = window
        self._work: dict[int, list[_Work]] = defaultdict(list)
        self._launches: dict[int, list[_Launches]] = defaultdict(list)

    def note(self, batch: Batch, process: int, lane: int) -> None:
        details = batch.details
        kind = batch.kind[details.row]
        if (launches := np.flatnonzero((kind == Kind.LAUNCH) & (details.token != 0))).size:
            times = nanoseconds(batch.time_s[details.row[launches]])
            self._launches[process].append(_Launches(details.token[launches], times, np.full(len(times), lane)))
        begin_s, end_s = (edge / 1e9 for edge in self._window)
        # A time that is not known fails each comparison.
        in_view = (details.end_s >= details.begin_s) & (details.end_s > begin_s) & (details.begin_s < end_s)
        if (rows := np.flatnonzero((kind > Kind.LAUNCH) & in_view)).size:
            work = _Work(
                device=details.peer[rows].astype(np.int64),
                queue=details.tag[rows].astype(np.int64),
                begin=nanoseconds(details.begin_s[rows]),
                end=nanoseconds(details.end_s[rows]),
                path=batch.path[details.row[rows]].astype(np.int64),
                activity=np.where(kind[rows] == Kind.KERNEL, Activity.OFFLOAD, Activity.COPY),
                size=details.size[rows],
                token=details.token[rows],
            )
            self._work[process].append(work)

    def finish(self, first_lane: int) -> tuple[list[Lane], list[Arrows]]:
        """The lanes, which are numbered from `first_lane`, and an arrow from each launch to its work."""
        folds = folding.blocks([track for process in sorted(self._work) for track in self._tracks(process)], MOST_LANES)
        counts = [sum(len(track.work) for track in fold) for fold in folds]
        allowed = allowances([*map(lanes.wanted, map(len, folds), counts)], MOST_SEGMENTS)
        launches = {process: _Launches.concatenate(parts) for process, parts in self._launches.items()}
        arrows = [
            _arrows(launches[track.process], track.work, lane)
            for lane, fold in enumerate(folds, first_lane)
            for track in fold
            if track.process in launches
        ]
        return [*map(self._lane, folds, counts, allowed)], arrows

    def _tracks(self, process: int) -> Iterator[_Track]:
        work = _Work.concatenate(self._work[process])
        order = np.lexsort((work.begin, work.queue, work.device))
        changes = np.flatnonzero(np.diff(work.device[order]) | np.diff(work.queue[order])) + 1
        for rows in np.split(order, changes):
            device, queue = work.device[rows[0]], work.queue[rows[0]]
            name = lane_name(int(device), int(queue))
            level_of = levels(work.begin[rows], work.end[rows])
            for level in range(level_of.max() + 1):
                yield _Track(process, name + f" ({level + 1})" * bool(level), work.pick(rows[level_of == level]))

    def _lane(self, fold: list[_Track], count: int, allowed: int) -> Lane:
        ranks = folding.span("rank", (self._run.processes[track.process].rank for track in fold))
        name = fold[0].name if len(fold) == 1 else "devices"
        works = (track.work for track in fold)
        parts = (Spans(each.begin, each.end, state_of(each.path, each.activity)).within(self._window) for each in works)
        reduced = lanes.reduce(parts, len(fold), count, allowed, self._window)
        label = f"{ranks} {name}" if self._run.processes[-1].rank else name
        return Lane(label, [track.process for track in fold], True, *reduced)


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


def _arrows(launches: _Launches, work: _Work, lane: int) -> Arrows:
    order = np.argsort(launches.token)
    launch = order[np.searchsorted(launches.token, work.token, sorter=order).clip(max=len(order) - 1)]
    found = np.flatnonzero(launches.token[launch] == work.token)
    launch, work = launch[found], work.pick(found)
    return Arrows(
        from_lane=launches.lane[launch],
        from_ns=launches.time[launch],
        from_path=work.path,
        to_lane=np.full(len(work), lane),
        to_ns=work.begin,
        to_path=work.path,
        size=work.size,
        tag=np.zeros(len(work), np.int64),
    )
