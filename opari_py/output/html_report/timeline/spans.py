"""What a thread was doing from when to when. Times are in nanoseconds from the run's start."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from opari_py.analysis.call_tree import Part, part_of
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import NO_PARENT, Columns, Counts, Flags, Indices, Region, Run, Stream
from opari_py.model.roles import RegionRole
from opari_py.output.html_report.packing import nanoseconds


class Activity(IntEnum):
    """In the order in which the page stacks them."""

    WORK = 0
    APPLICATION = 1
    OFFLOAD = 2
    COPY = 3
    MPI = 4
    WAIT = 5
    FLUSH = 6


# A state is a call path and an activity in one number; a thread in no region and with nothing to do has none.
IDLE = -1


def state_of(path: Counts | Indices | int, activity: Counts | int) -> Counts:
    return np.asarray((np.asarray(path, np.int64) - NO_PARENT) * len(Activity) + activity)


class Window(NamedTuple):
    begin: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.begin


@dataclass(frozen=True, slots=True)
class Spans(Columns):
    begin: Counts
    end: Counts
    state: Counts

    def pick(self, rows: Counts | Flags) -> Self:
        return type(self)(self.begin[rows], self.end[rows], self.state[rows])

    def within(self, window: Window) -> Self:
        """Cut to the window, and without those that are idle or take no time."""
        cut = type(self)(np.clip(self.begin, *window), np.clip(self.end, *window), self.state)
        return cut.pick((cut.end > cut.begin) & (cut.state != IDLE))


class States:
    """Turns the events of a run's threads into spans."""

    def __init__(self, run: Run) -> None:
        self._run = run
        activities: list[Activity] = []
        for path in run.paths:
            around = Activity.APPLICATION if path.parent == NO_PARENT else activities[path.parent]
            activities.append(activity_of(run.regions[path.region], around))
        # NO_PARENT indexes the last.
        self._activity = np.array([*activities, Activity.APPLICATION], np.int64)

    def spans(self, stream: Stream, batches: Iterator[Batch], is_whole_life: bool) -> Iterator[Spans]:
        """With `is_whole_life`, the time in no region is the application's, from the process's start to its end."""
        process = self._run.processes[self._run.threads[stream.thread].process]
        outside = int(state_of(NO_PARENT, Activity.APPLICATION)) if is_whole_life else IDLE
        since, state = round(process.start_s * 1e9), outside
        for batch in batches:
            times, states = self._changes(batch, outside)
            times, states = np.maximum.accumulate(np.append(since, times)), np.append(state, states)
            changed = np.append(True, states[1:] != states[:-1])
            times, states = times[changed], states[changed]
            yield Spans(times[:-1], times[1:], states[:-1])
            since, state = times[-1], states[-1]
        if not stream.cut:
            yield Spans(np.array([since]), np.array([round(process.end_s * 1e9)]), np.array([state]))

    def _changes(self, batch: Batch, outside: int) -> tuple[Counts, Counts]:
        activity = self._activity[batch.within]
        activity[batch.waiting & (activity != Activity.MPI)] = Activity.WAIT
        states = np.where(batch.within == NO_PARENT, outside, state_of(batch.within, activity))
        flushes = batch.kind[batch.details.row] == Kind.FLUSH
        rows = batch.details.row[flushes]
        resumed = states[rows]
        states[rows] = state_of(batch.within[rows], Activity.FLUSH)
        times = np.insert(batch.time_s, rows + 1, batch.details.end_s[flushes])
        return nanoseconds(times), np.insert(states, rows + 1, resumed)


def activity_of(region: Region, around: Activity = Activity.APPLICATION) -> Activity:
    """A function, a user region or the host code in a data region goes on with what surrounds it."""
    if region.role in (RegionRole.APPLICATION, RegionRole.DEVICE_DATA):
        return around
    return {Part.MPI: Activity.MPI, Part.DEVICE: Activity.OFFLOAD}.get(part_of(region), Activity.WORK)
