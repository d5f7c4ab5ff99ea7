"""The timeline's rows for devices, and an arrow from each launch to its work."""

import numpy as np

from opari_py.analysis.trace.device_work import NO_LAUNCH, DeviceCollector, DeviceLane, DeviceWork
from opari_py.analysis.trace.spans import Activity, Spans, Window, state_of
from opari_py.measurement.events import Kind
from opari_py.measurement.model import Counts, Run
from opari_py.output.html_report import folding
from opari_py.output.html_report.timeline import lanes
from opari_py.output.html_report.timeline.arrows import Arrows
from opari_py.output.html_report.timeline.lanes import TimelineLane
from opari_py.output.html_report.timeline.segments import allowances

MOST_LANES = 256
MOST_SEGMENTS = 200_000


def device_lanes(
    run: Run, devices: DeviceCollector, window: Window, lane_of_thread: Counts
) -> tuple[list[TimelineLane], list[Arrows]]:
    """The lanes are numbered on from the threads'."""
    folds = folding.blocks(list(devices.lanes()), MOST_LANES)
    counts = [sum(len(each.work) for each in fold) for fold in folds]
    allowed = allowances([*map(lanes.wanted, map(len, folds), counts)], MOST_SEGMENTS)
    numbered = enumerate(folds, lane_of_thread.max() + 1)
    arrows = [_launches(each.work, lane_of_thread, lane) for lane, fold in numbered for each in fold]
    return [_lane(run, window, *sizes) for sizes in zip(folds, counts, allowed, strict=True)], arrows


def _lane(run: Run, window: Window, fold: list[DeviceLane], count: int, allowed: int) -> TimelineLane:
    ranks = folding.span("rank", (run.processes[each.process].rank for each in fold))
    name = fold[0].name if len(fold) == 1 else "devices"
    reduced = lanes.reduce((_spans(each.work).within(window) for each in fold), len(fold), count, allowed, window)
    return TimelineLane(
        f"{ranks} {name}" if run.processes[-1].rank else name, [each.process for each in fold], True, *reduced
    )


def _spans(work: DeviceWork) -> Spans:
    activity = np.where(work.kind == Kind.KERNEL, Activity.OFFLOAD, Activity.COPY)
    return Spans(work.begin_ns, work.end_ns, state_of(work.path, activity))


def _launches(work: DeviceWork, lane_of_thread: Counts, lane: int) -> Arrows:
    work = work.pick(work.launcher != NO_LAUNCH)
    path, lanes_to, no_tags = work.path.astype(np.int64), np.full(len(work), lane), np.zeros(len(work), np.int64)
    return Arrows(
        lane_of_thread[work.launcher], work.launch_ns, path, lanes_to, work.begin_ns, path, work.size, no_tags
    )
