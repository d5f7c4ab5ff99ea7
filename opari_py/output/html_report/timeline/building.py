"""Reads a trace into the page's timeline."""

import math
from collections.abc import Iterator

import numpy as np

from opari_py.analysis.trace.device_work import DeviceCollector
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.analysis.trace.reading import TracePass
from opari_py.analysis.trace.spans import Activity, SpanReader, Spans, Window
from opari_py.diagnostics import OpariError
from opari_py.measurement import trace
from opari_py.measurement.model import Run
from opari_py.output.html_report import folding
from opari_py.output.html_report.folding import Fold
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.packing import Block
from opari_py.output.html_report.timeline import arrows, lanes
from opari_py.output.html_report.timeline.device_lanes import device_lanes
from opari_py.output.html_report.timeline.lanes import TimelineLane
from opari_py.output.html_report.timeline.segments import WHOLE, Segments, allowances

MOST_LANES = 1024
MOST_SEGMENTS = 1_000_000


def timeline(reading: TracePass, options: Options) -> Block | None:
    """None for a run without a trace. It reads only the ranks that it shows, and must be the first to read."""
    run = reading.run
    if not (run.streams or options.ranks or options.window_s):
        return None
    threads = {stream.thread for stream in trace.streams(run) if options.has_rank(run.threads[stream.thread].rank)}
    if not threads:
        raise OpariError("--ranks names no rank that was traced", "bad-ranks", str(run.folder))
    window = _window(run, options)
    mpi, devices = reading.collect(MpiCollector(run)), reading.collect(DeviceCollector(run, window))
    folds = folding.by_place(run, sorted(threads), MOST_LANES)
    thread_lanes = list(_thread_lanes(reading, folds, window, is_whole_run=not options.window_s))
    del reading.collectors[DeviceCollector]  # others may read on, into ranks that are not shown
    lane_of_thread = np.zeros(len(run.threads), np.int64)
    for lane, fold in enumerate(folds):
        lane_of_thread[fold.threads] = lane
    lanes_of_devices, launches = device_lanes(run, devices, window, lane_of_thread)
    messages = arrows.of_messages(mpi.messages, lane_of_thread[[stream.thread for stream in run.streams]])
    return {
        "window_ns": window,
        "is_part": bool(options.ranks or options.window_s),
        "damage": [f"{problem.file} {problem.message}" for problem in reading.problems],
        **_pack_lanes(run, [*thread_lanes, *lanes_of_devices]),
        "messages": arrows.sample(messages, window),
        "launches": arrows.sample(launches, window),
    }


def _window(run: Run, options: Options) -> Window:
    begin_s, end_s = options.window_s or (0, math.inf)
    if begin_s >= run.wall_s:
        raise OpariError(f"--window begins after the run's end, at {run.wall_s:.6g} s", "bad-window", str(run.folder))
    begin = round(begin_s * 1e9)
    return Window(begin, max(round(min(end_s, run.wall_s) * 1e9), begin + 1))


def _thread_lanes(reading: TracePass, folds: list[Fold], window: Window, is_whole_run: bool) -> Iterator[TimelineLane]:
    run, reader = reading.run, SpanReader(reading)
    streams = [[stream for thread in fold.threads for stream in reading.streams_of_thread[thread]] for fold in folds]

    def spans(numbers: list[int]) -> Iterator[Spans]:
        return (each.within(window) for number in numbers for each in reader.spans(number))

    if is_whole_run:
        counts = [sum(run.streams[number].records + 1 for number in numbers) for numbers in streams]
    else:  # only a reading of its own tells how many spans a window holds
        reading.readings += 1
        counts = [sum(map(len, spans(numbers))) for numbers in streams]
    allowances_of_folds = allowances([*map(lanes.wanted, (len(fold.threads) for fold in folds), counts)], MOST_SEGMENTS)
    for fold, numbers, count, allowed in zip(folds, streams, counts, allowances_of_folds, strict=True):
        reduced = lanes.reduce(spans(numbers), len(fold.threads), count, allowed, window)
        yield TimelineLane(fold.label, [run.threads[thread].process for thread in fold.threads], False, *reduced)


def _pack_lanes(run: Run, all_lanes: list[TimelineLane]) -> Block:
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
