"""What `report --by interval` prints: a run's figures over time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from opari_py.analysis.ledger import Ledger
from opari_py.analysis.over_time import OverTime, has_intervals, over_time
from opari_py.analysis.path_sums import ratio
from opari_py.diagnostics import OpariError
from opari_py.measurement.model import NO_PARENT, Run, Seconds
from opari_py.wording import duration, plural

if TYPE_CHECKING:
    from opari_py.output.terminal import Screen

INCOMPLETE = "A process that did not end normally lacks up to one interval of each thread."
_BARS = 24
# The run's beginning and its end are this share of it each.
_PART = 0.25
_CSV_COLUMNS = ("region", "exclusive_s", "wait_s", "visits")


def _over_time(run: Run) -> OverTime:
    if not has_intervals(run):
        why = (
            "intervals cover whole runs, and cannot be cut by --within"
            if run.within
            else "an older release made this run"
        )
        raise OpariError(f"there are no intervals: {why}", "no-intervals", str(run.folder))
    return over_time(Ledger(run))


def _entries(run: Run) -> Iterator[dict[str, Any]]:
    found = _over_time(run)
    rows = found.costliest() + np.flatnonzero(found.visits.any(axis=1) & ~found.own_s.any(axis=1)).tolist()
    for column in range(len(found.edges_s) - 1):
        figures = (
            (row, found.work_s[row, column], found.wait_s[row, column], found.visits[row, column]) for row in rows
        )
        regions = [
            dict(zip(_CSV_COLUMNS, (None if row == NO_PARENT else run.regions[row].id, *map(float, own)), strict=True))
            for row, *own in figures
            if any(own)
        ]
        efficiency = None if found.efficiency is None else float(found.efficiency[column])
        start_s, end_s = found.edges_s[column : column + 2].tolist()
        yield {"start_s": start_s, "end_s": end_s, "parallel_efficiency": efficiency, "regions": regions}


def json_parts(run: Run) -> dict[str, Any]:
    return {"intervals": list(_entries(run))}


def csv_rows(run: Run) -> Iterator[list[Any]]:
    entries, own = list(_entries(run)), ("start_s", "end_s", "parallel_efficiency")
    yield [*own, *_CSV_COLUMNS]
    for entry in entries:
        yield from ([*map(entry.get, own), *region.values()] for region in entry["regions"])


def show(run: Run, screen: "Screen") -> None:
    found = _over_time(run)
    length_s, notes = np.diff(found.edges_s), [INCOMPLETE] * (not run.complete)
    thread_s, rows = length_s * len(run.threads), found.costliest()
    shown = rows[: screen.room(len(notes) + 4, len(rows))]
    # Each has its label, its place, and its seconds in each interval.
    series = [("parallel efficiency", "", found.efficiency * thread_s)] if found.efficiency is not None else []
    series.append(("waiting", "", found.wait_s.sum(axis=0)))
    for row in shown:
        named = ("outside any region", "") if row == NO_PARENT else (run.regions[row].label, run.regions[row].place)
        series.append((*named, found.own_s[row]))

    def shares(seconds: Seconds, parts: int) -> Seconds:
        moments_s = np.linspace(0, run.wall_s, parts + 1)
        so_far_s = np.interp(moments_s, found.edges_s, [0, *np.cumsum(seconds)])
        return ratio(np.diff(so_far_s), np.diff(moments_s) * len(run.threads))

    quarters = [shares(seconds, round(1 / _PART)) for _, _, seconds in series]
    bars = min(len(length_s), _BARS)
    columns = {
        "early": [f"{each[0]:.0%}" for each in quarters],
        "late": [f"{each[-1]:.0%}" for each in quarters],
        "over time": [screen.glyphs.bars(shares(seconds, bars)) for _, _, seconds in series],
    }
    if len(shown) < len(rows):
        notes.insert(0, f"{plural(len(rows) - len(shown), 'more row')}; 'report --all' shows them.")
    notes.append("Shares of the thread time: in the first and the last quarter of the run, and over time.")
    notes.append(f"A bar is {duration(run.wall_s / bars)}, and each row has a scale of its own.")
    screen.print(run, [screen.table("region", [(label, place) for label, place, _ in series], columns)], notes)
