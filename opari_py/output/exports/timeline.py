"""What the trace formats share: each thread's events in one sequence, and the work on devices in lanes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from opari_py.measurement import trace
from opari_py.measurement.devices import device_name, lane_name
from opari_py.measurement.events import Event, Kind
from opari_py.measurement.model import NO_PARENT, Region, Run, Stream
from opari_py.output.exports import Progress

DEVICE_WORK = {Kind.KERNEL: "kernel", Kind.TO_DEVICE: "copy to device", Kind.FROM_DEVICE: "copy from device"}
_PROGRESS_STEP = 1 << 14


def nanoseconds(seconds: float) -> int:
    return max(round(seconds * 1e9), 0)


def region_at(run: Run, path: int) -> Region:
    return run.regions[run.paths[path].region]


class Work(NamedTuple):
    """A kernel or a copy. `token` is that of its launch."""

    begin_ns: int
    end_ns: int
    what: str
    region: Region | None
    size: int
    token: int


class Lane(NamedTuple):
    process: int
    device: str
    name: str
    work: list[Work]


class Launch(NamedTuple):
    thread: int
    ns: int


class Timeline:
    def __init__(self, run: Run, progress: Progress) -> None:
        self.run = run
        self._progress = progress
        self._streams: dict[int, list[Stream]] = defaultdict(list)
        for stream in trace.streams(run):
            self._streams[stream.thread].append(stream)
        self._total = sum(stream.records for stream in run.streams)
        self._done = 0
        self._queues: dict[tuple[int, int, int], list[Work]] = defaultdict(list)
        # By process and token.
        self.launches: dict[tuple[int, int], Launch] = {}

    def events(self, thread: int) -> Iterator[Event]:
        """Work on devices is set aside for `device_lanes`: it is reported late, and in any order."""
        for stream in self._streams[thread]:
            for number, event in enumerate(trace.events(self.run, stream), 1):
                if number % _PROGRESS_STEP == 0:
                    self._progress(self._done + number, self._total)
                if event.kind == Kind.LAUNCH and event.detail and event.detail.token:
                    launch = Launch(thread, nanoseconds(event.time_s))
                    self.launches[self.run.threads[thread].process, event.detail.token] = launch
                if event.kind not in DEVICE_WORK:
                    yield event
                elif (detail := event.detail) and detail.end_s >= detail.begin_s:  # false where a time is not known
                    region = None if event.path == NO_PARENT else region_at(self.run, event.path)
                    times = (nanoseconds(detail.begin_s), nanoseconds(detail.end_s))
                    work = Work(*times, DEVICE_WORK[Kind(event.kind)], region, detail.size, detail.token)
                    self._queues[self.run.threads[thread].process, detail.peer, detail.tag].append(work)
            self._done += stream.records
            self._progress(self._done, self._total)

    def device_lanes(self) -> Iterator[Lane]:
        """One for each queue, and more where its work overlaps. Ask once all threads are read."""
        for (process, device, queue), all_work in sorted(self._queues.items()):
            lanes: list[list[Work]] = []
            for work in sorted(all_work, key=lambda work: work[:2]):
                if (lane := next((lane for lane in lanes if lane[-1].end_ns <= work.begin_ns), None)) is None:
                    lanes.append(lane := [])
                lane.append(work)
            for number, lane in enumerate(lanes):
                yield Lane(
                    process, device_name(device), lane_name(device, queue) + f" ({number + 1})" * bool(number), lane
                )
