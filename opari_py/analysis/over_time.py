"""A run cut into equal intervals, without a trace: each region's time in each, and how efficient each was."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from opari_py.analysis.causes import Cause
from opari_py.analysis.efficiency import is_certain
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.path_sums import ratio, sum_by
from opari_py.measurement.model import NO_PARENT, Intervals, Run, Seconds

MOST_INTERVALS = 48
# A last interval that is shorter than this share of the others is joined to the one before.
_STUB = 0.25

Grid = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class OverTime:
    """The grids have a row for each region, with a last one for the time outside any, and a column for each interval.

    `edges_s` are the moments between the intervals, with the run's start and end. `efficiency` is None if the run
    cannot support one.
    """

    edges_s: Seconds
    work_s: Grid
    wait_s: Grid
    visits: Grid
    efficiency: Seconds | None

    @property
    def own_s(self) -> Grid:
        return self.work_s + self.wait_s

    def costliest(self) -> list[int]:
        """The regions that have any time, by index, with NO_PARENT for the time outside."""
        totals_s = self.own_s.sum(axis=1)
        rows = [row for row in np.argsort(-totals_s, kind="stable").tolist() if totals_s[row] > 0]
        return [row if row < len(totals_s) - 1 else NO_PARENT for row in rows]


def has_intervals(run: Run) -> bool:
    return not run.within and all(process.interval_s for process in run.processes)


def over_time(ledger: Ledger) -> OverTime:
    run = ledger.run
    edges_s, stretches = _edges(run), _stretches(ledger)
    size = len(run.regions) + 1
    grids = np.zeros((3, size, len(edges_s) - 1))
    length_s, row = stretches.end_s - stretches.start_s, stretches.region % size
    before = np.zeros(len(stretches))
    # Processes begin at different times, so a stretch is shared among the intervals that it overlaps.
    for column, edge_s in enumerate(edges_s[1:]):
        passed = np.where(
            length_s > 0, np.clip(ratio(edge_s - stretches.start_s, length_s), 0, 1), edge_s >= stretches.end_s
        )
        passed = np.ones(len(stretches)) if edge_s == edges_s[-1] else passed
        for grid, figure in zip(
            grids, (stretches.work_s, stretches.wait_s, stretches.visits.astype(np.float64)), strict=True
        ):
            grid[:, column] = sum_by(row, figure * (passed - before), size)
        before = passed
    return OverTime(edges_s, grids[0], grids[1], grids[2], _efficiency(ledger, edges_s, grids[0]))


def _edges(run: Run) -> Seconds:
    """Those of the first process, as far as the run's length allows."""
    first = min(run.processes, key=lambda process: process.start_s)
    width_s = first.interval_s
    while (run.wall_s - first.first_probe_s) / width_s > MOST_INTERVALS:
        width_s *= 2
    inner_s = np.arange(first.first_probe_s % width_s, run.wall_s, width_s)
    inner_s = inner_s[(inner_s > _STUB * width_s) & (inner_s < run.wall_s - _STUB * width_s)]
    return np.concatenate([[0], inner_s, [run.wall_s]])


def _stretches(ledger: Ledger) -> Intervals:
    """What was recorded, as moments of the run, with the time that each process took to reach its first probe."""
    run, recorded = ledger.run, ledger.run.intervals
    first_s, start_s, end_s = (
        np.array([getattr(process, name) for process in run.processes])
        for name in ("first_probe_s", "start_s", "end_s")
    )
    offset_s, last_s = first_s[recorded.process], end_s[recorded.process]
    from_s, to_s = (np.minimum(offset_s + each, last_s) for each in (recorded.start_s, recorded.end_s))
    processes, nothing = np.arange(len(first_s), dtype=np.int32), np.zeros(len(first_s))
    outside = np.full(len(first_s), NO_PARENT, np.int32)
    return Intervals.concatenate(
        [
            replace(recorded, start_s=from_s, end_s=to_s),
            Intervals(processes, outside, start_s, first_s, first_s - start_s, nothing, nothing.astype(np.int64)),
        ]
    )


def _efficiency(ledger: Ledger, edges_s: Seconds, work_s: Grid) -> Seconds | None:
    """Of each region's work, the share that is useful over the whole run is taken to be so in each interval."""
    if not is_certain(ledger) or not ledger.run.complete:
        return None
    region = np.array([*(path.region for path in ledger.run.paths), len(ledger.run.regions)])
    useful = ratio(sum_by(region, ledger.of(Cause.WORK), len(work_s)), work_s.sum(axis=1))
    efficiency: Seconds = np.minimum(ratio(useful @ work_s, len(ledger.run.threads) * np.diff(edges_s)), 1)
    return efficiency
