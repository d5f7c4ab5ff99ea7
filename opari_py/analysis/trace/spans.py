"""What a thread was doing from when to when. Times are in nanoseconds from the run's start."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from opari_py.analysis.call_tree import Part, part_of
from opari_py.analysis.trace.reading import TracePass
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import NO_PARENT, Columns, Counts, Indices, Region, Seconds
from opari_py.model.roles import RegionRole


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


def nanoseconds(seconds: Seconds) -> Counts:
    return np.rint(seconds * 1e9).astype(np.int64)


def moment_ns(seconds: float) -> int:
    """Clocks of several hosts may put a moment before the run's start, which other tools' formats cannot hold."""
    return max(round(seconds * 1e9), 0)


def moments_ns(seconds: Seconds) -> Counts:
    return np.maximum(nanoseconds(seconds), 0)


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

    def within(self, window: Window) -> Self:
        """Cut to the window, and without those that are idle or take no time."""
        cut = type(self)(np.clip(self.begin, *window), np.clip(self.end, *window), self.state)
        return cut.pick((cut.end > cut.begin) & (cut.state != IDLE))


class SpanReader:
    """Turns the events of a run's threads into spans."""

    def __init__(self, reading: TracePass) -> None:
        self._reading, run = reading, reading.run
        activities: list[Activity] = []
        for path in run.paths:
            around = Activity.APPLICATION if path.parent == NO_PARENT else activities[path.parent]
            activities.append(activity_of(run.regions[path.region], around))
        # NO_PARENT indexes the last.
        self._activity = np.array([*activities, Activity.APPLICATION], np.int64)

    def spans(self, number: int) -> Iterator[Spans]:
        """Those of a stream. A main thread's time in no region is the application's."""
        run, stream = self._reading.run, self._reading.run.streams[number]
        thread = run.threads[stream.thread]
        process = run.processes[thread.process]
        is_whole_life = thread.is_main and len(self._reading.streams_of_thread[stream.thread]) == 1
        outside = int(state_of(NO_PARENT, Activity.APPLICATION)) if is_whole_life else IDLE
        since, state = round(process.start_s * 1e9), outside
        for batch in self._reading.batches(number):
            times, states = self._changes(batch, outside)
            times, states = np.maximum.accumulate(np.append(since, times)), np.append(state, states)
            changed = np.append(True, states[1:] != states[:-1])
            times, states = times[changed], states[changed]
            yield self._known(Spans(times[:-1], times[1:], states[:-1]))
            since, state = times[-1], states[-1]
        if not stream.cut:
            yield self._known(Spans(np.array([since]), np.array([round(process.end_s * 1e9)]), np.array([state])))

    def _known(self, spans: Spans) -> Spans:
        """After damage, the time outside the regions that were open is not known."""
        return spans.pick(spans.state >= len(Activity)) if self._reading.is_past_damage else spans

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
