"""A row of the timeline: a thread, a device's queue, or many of either."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from opari_py.analysis.trace.spans import Spans, Window
from opari_py.output.html_report.timeline import segments
from opari_py.output.html_report.timeline.segments import Segments

# Overlaying takes time for each step of each member.
MOST_OVERLAID_STEPS = 4096


@dataclass(frozen=True, slots=True)
class TimelineLane:
    """`processes` has an entry for each member. What is shorter than `step` is summed; with 0, nothing is."""

    label: str
    processes: list[int]
    is_device: bool
    step: int
    segments: Segments


def reduce(parts: Iterable[Spans], members: int, count: int, allowed: int, window: Window) -> tuple[int, Segments]:
    """The step and the segments for at most `count` spans, of which there is room for `allowed`."""
    if members > 1:
        step = -(-window.length // max(min(allowed, MOST_OVERLAID_STEPS), 1))
        return step, segments.overlaid(parts, members, window, step)
    step = 0 if count <= allowed else -(-window.length // max(allowed // 2, 1))
    reduced = (segments.coarse(spans, step) if step else segments.exact(spans) for spans in parts)
    whole = Segments.concatenate([segments.NONE, *reduced])
    # A thread's streams may take turns.
    return step, whole.pick(np.argsort(whole.begin, kind="stable"))


def wanted(members: int, count: int) -> int:
    return count if members == 1 else MOST_OVERLAID_STEPS
