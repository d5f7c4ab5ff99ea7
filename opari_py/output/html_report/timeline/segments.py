"""Reduces any number of spans to a bounded number of segments, and loses no time in doing so."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from opari_py.analysis.trace.spans import Activity, Spans, Window
from opari_py.measurement.model import Columns, Counts, Seconds

WHOLE = 255


@dataclass(frozen=True, slots=True)
class Segments(Columns):
    """One span, whose `shares` are zero; or a summary of several.

    A summary has each activity's share of it, out of WHOLE, and the state that took the most time.
    """

    begin: Counts
    end: Counts
    state: Counts
    shares: NDArray[np.uint8]


def exact(spans: Spans) -> Segments:
    return Segments(spans.begin, spans.end, spans.state, np.zeros((len(spans), len(Activity)), np.uint8))


NONE = exact(Spans.empty())


def coarse(spans: Spans, step: int) -> Segments:
    """Spans of at least `step` stay exact; shorter ones that begin in one step are summed. At most two a step."""
    if not len(spans):
        return NONE
    lengths = spans.end - spans.begin
    is_long, steps = lengths >= step, spans.begin // step
    starts = np.append(True, is_long[1:] | is_long[:-1] | (steps[1:] != steps[:-1]))
    first = np.flatnonzero(starts)
    begin, end = spans.begin[first], np.maximum.reduceat(spans.end, first)
    segments = _summaries(begin, end, 1, *_sums(np.cumsum(starts) - 1, spans.state, lengths))
    segments.shares[np.diff(first, append=len(spans)) == 1] = 0
    return segments


def overlaid(parts: Iterable[Spans], members: int, window: Window, step: int) -> Segments:
    """The spans of several threads, summed in even steps."""
    sums = [_sums_by_step(spans, window, step) for spans in parts if len(spans)]
    if not sums:
        return NONE
    steps, states, lengths = (np.concatenate(column) for column in zip(*sums, strict=True))
    used, group = np.unique(steps, return_inverse=True)
    begin = window.begin + used * step
    return _summaries(begin, np.minimum(begin + step, window.end), members, *_sums(group, states, lengths))


def _sums_by_step(spans: Spans, window: Window, step: int) -> tuple[Counts, Counts, Seconds]:
    begin, end = spans.begin - window.begin, spans.end - window.begin
    pieces = (end - 1) // step - begin // step + 1
    span = np.repeat(np.arange(len(spans)), pieces)
    steps = np.arange(len(span)) + (begin // step - np.cumsum(pieces) + pieces)[span]
    lengths = np.minimum(end[span], (steps + 1) * step) - np.maximum(begin[span], steps * step)
    return _sums(steps, spans.state[span], lengths)


def _sums(group: Counts, state: Counts, lengths: Counts | Seconds) -> tuple[Counts, Counts, Seconds]:
    """The time of each group and state, in that order."""
    states = int(state.max()) + 1
    keys, row = np.unique(group * states + state, return_inverse=True)
    return keys // states, keys % states, np.bincount(row, lengths).astype(np.float64, copy=False)


def _summaries(begin: Counts, end: Counts, members: int, group: Counts, state: Counts, lengths: Seconds) -> Segments:
    kinds = len(Activity)
    times = np.bincount(group * kinds + state % kinds, lengths, len(begin) * kinds).reshape(-1, kinds)
    # Rounding the running sum keeps the shares from adding up to more than the whole.
    running = np.rint(np.cumsum(times, axis=1) / ((end - begin) * members)[:, None] * WHOLE)
    shares = np.diff(np.minimum(running, WHOLE), axis=1, prepend=0).astype(np.uint8)
    first = np.flatnonzero(np.append(True, group[1:] != group[:-1]))
    longest = np.flatnonzero(lengths == np.maximum.reduceat(lengths, first)[group])
    dominant = np.zeros(len(begin), np.int64)
    dominant[group[longest]] = state[longest]
    shown = shares.any(axis=1)
    return Segments(begin[shown], end[shown], dominant[shown], shares[shown])


def allowances(wanted: list[int], budget: int) -> list[int]:
    """Shares a budget out evenly; what one does not need goes to the others."""
    given = [0] * len(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        given[index] = min(wanted[index], budget // (len(wanted) - done))
        budget -= given[index]
    return given
