"""Reads a trace into the page's timeline."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement import trace
from opari_py.measurement.events import Batch
from opari_py.measurement.model import Run, Stream
from opari_py.output.exports import Progress
from opari_py.output.html_report import folding
from opari_py.output.html_report.folding import Fold
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.packing import Block
from opari_py.output.html_report.timeline import arrows, lanes
from opari_py.output.html_report.timeline.devices import Devices
from opari_py.output.html_report.timeline.lanes import Lane
from opari_py.output.html_report.timeline.segments import WHOLE, Segments, allowances
from opari_py.output.html_report.timeline.spans import Activity, Spans, States, Window

MOST_LANES = 1024
MOST_SEGMENTS = 1_000_000


def timeline(run: Run, options: Options, progress: Progress) -> Block | None:
    """None for a run without a trace."""
    if not (run.streams or options.ranks or options.window_s):
        return None
    streams = [stream for stream in trace.streams(run) if options.has_rank(run.threads[stream.thread].rank)]
    if not streams:
        raise OpariError("--ranks names no rank that was traced", "bad-ranks", str(run.folder))
    window = _window(run, options)
    reader = _Reader(run, streams, window, progress)
    folds = folding.by_place(run, sorted(reader.streams), MOST_LANES)
    count = reader.count_in_window if options.window_s else reader.count
    counts = [sum(map(count, fold.threads)) for fold in folds]
    allowed = allowances([*map(lanes.wanted, (len(fold.threads) for fold in folds), counts)], MOST_SEGMENTS)
    thread_lanes = [*map(reader.lane, range(len(folds)), folds, counts, allowed)]
    device_lanes, launches = reader.devices.finish(len(folds))
    lane_of = {thread: lane for lane, fold in enumerate(folds) for thread in fold.threads}
    return {
        "window_ns": window,
        "is_part": bool(options.ranks or options.window_s),
        "damage": reader.damage,
        **_pack_lanes(run, [*thread_lanes, *device_lanes]),
        "messages": arrows.sample(arrows.of_messages(run, lane_of), window),
        "launches": arrows.sample(launches, window),
    }


def _window(run: Run, options: Options) -> Window:
    begin_s, end_s = options.window_s or (0, math.inf)
    if begin_s >= run.wall_s:
        raise OpariError(f"--window begins after the run's end, at {run.wall_s:.6g} s", "bad-window", str(run.folder))
    begin = round(begin_s * 1e9)
    return Window(begin, max(round(min(end_s, run.wall_s) * 1e9), begin + 1))


class _Reader:
    def __init__(self, run: Run, streams: list[Stream], window: Window, progress: Progress) -> None:
        self.streams: dict[int, list[Stream]] = defaultdict(list)
        for stream in streams:
            self.streams[stream.thread].append(stream)
        self.devices = Devices(run, window)
        self.damage: list[str] = []
        self._run = run
        self._window = window
        self._states = States(run)
        self._progress = progress
        self._done, self._total = 0, sum(stream.records for stream in streams)

    def count(self, thread: int) -> int:
        """An upper bound on the thread's spans."""
        return sum(stream.records + 1 for stream in self.streams[thread])

    def count_in_window(self, thread: int) -> int:
        return sum(
            len(spans)
            for stream in self.streams[thread]
            for spans in self._spans(stream, trace.batches(self._run, stream, lambda _: None))
        )

    def lane(self, number: int, fold: Fold, count: int, allowed: int) -> Lane:
        streams = (stream for thread in fold.threads for stream in self.streams[thread])
        parts = (spans for stream in streams for spans in self._spans(stream, self._batches(stream, number)))
        reduced = lanes.reduce(parts, len(fold.threads), count, allowed, self._window)
        return Lane(fold.label, [self._run.threads[thread].process for thread in fold.threads], False, *reduced)

    def _spans(self, stream: Stream, batches: Iterator[Batch]) -> Iterator[Spans]:
        is_whole_life = self._run.threads[stream.thread].is_main and len(self.streams[stream.thread]) == 1
        damage_before = len(self.damage)
        for spans in self._states.spans(stream, batches, is_whole_life):
            if len(self.damage) > damage_before:
                # Only the regions' ends follow, and the time after them is not known.
                spans = spans.pick(spans.state >= len(Activity))
            yield spans.within(self._window)

    def _batches(self, stream: Stream, lane: int) -> Iterator[Batch]:
        after = self._done + stream.records
        for batch in trace.batches(self._run, stream, self._warn):
            self.devices.note(batch, self._run.threads[stream.thread].process, lane)
            self._done += len(batch)
            self._progress(self._done, self._total)
            yield batch
        self._done = after

    def _warn(self, diagnostic: Diagnostic) -> None:
        diagnostic.show()
        self.damage.append(f"{diagnostic.file} {diagnostic.message}")


def _pack_lanes(run: Run, all_lanes: list[Lane]) -> Block:
    whole = Segments.concatenate([lane.segments for lane in all_lanes])
    path, activity = np.divmod(whole.state, len(Activity))
    return {
        "activities": [activity.name.lower() for activity in Activity],
        "lanes": [
            {
                "label": lane.label,
                "process": lane.processes[0],
                "rank": run.processes[lane.processes[0]].rank,
                "last_rank": run.processes[lane.processes[-1]].rank,
                "is_device": lane.is_device,
                "members": len(lane.processes),
                "step_ns": lane.step,
                "count": len(lane.segments),
            }
            for lane in all_lanes
        ],
        "segments": {
            "gap_ns": whole.begin - np.append(0, whole.end)[:-1],
            "length_ns": whole.end - whole.begin,
            "path": path - 1,
            "activity": activity,
            "shares": {activity.name.lower(): whole.shares[:, activity] for activity in Activity},
            "whole": WHOLE,
        },
    }
