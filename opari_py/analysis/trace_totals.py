"""The profile's figures, worked out again from the trace."""

from dataclasses import dataclass

import numpy as np

from opari_py.measurement import trace
from opari_py.measurement.events import Kind
from opari_py.measurement.model import Counts, Run, Seconds, Stream


@dataclass(frozen=True, slots=True)
class TraceTotals:
    """Each array has an entry for each of the run's call paths."""

    visits: Counts
    inclusive_s: Seconds
    exclusive_s: Seconds
    wait_s: Seconds
    events: int


def stream_totals(run: Run, stream: Stream) -> TraceTotals:
    # Entry 0 of each sum is for time outside any region.
    size = len(run.paths) + 1
    visits, inclusive, own = np.zeros(size, np.int64), np.zeros(size), np.zeros(2 * size)
    still_open = np.zeros(size)
    events, account, now = 0, 0, None
    for batch in trace.batches(run, stream):
        # The time from the event before until each event, less any flush that began there.
        steps = np.diff(batch.time_s, prepend=batch.time_s[0] if now is None else now, append=batch.time_s[-1])
        flushes = batch.kind[batch.details.row] == Kind.FLUSH
        steps[batch.details.row[flushes] + 1] -= (batch.details.end_s - batch.details.begin_s)[flushes]
        now, steps = batch.time_s[-1] - steps[-1], steps[:-1]

        accounts = 2 * (batch.within + 1) + batch.waiting
        own += np.bincount(np.concatenate(([account], accounts[:-1])), steps, 2 * size)
        account = accounts[-1]

        path = batch.path + 1
        visits += np.bincount(path[batch.visit & (batch.kind != Kind.EXIT)], minlength=size)
        elapsed = np.cumsum(steps)
        opening = batch.outermost * np.where(batch.kind == Kind.ENTER, 1, -1)
        inclusive += still_open * elapsed[-1] + np.bincount(path, opening * (elapsed[-1] - elapsed), size)
        still_open += np.bincount(path, opening, size)
        events += len(batch)
    return TraceTotals(visits[1:], inclusive[1:], own[2::2], own[3::2], events)
