"""A run by region, construct, thread, call path or group."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from opari_py.analysis.totals import Figures, Keys, Totals
from opari_py.measurement.model import NO_PARENT, Flags, Region, Run, Seconds, Thread
from opari_py.model.metrics import Adding, metric_named

APPLICATION = "application"
# The key of a row that holds time outside any region.
OUTSIDE = -1


class Spread:
    """A view's figures for each key and thread."""

    def __init__(self, run: Run, keys: Keys, outermost: Flags | None) -> None:
        self._threads = run.threads
        self._totals = Totals(run, keys.astype(np.int64) * len(run.threads) + run.nodes.thread, outermost)

    def _rows(self, key: int) -> slice:
        count = len(self._threads)
        return slice(*np.searchsorted(self._totals.keys, (key * count, (key + 1) * count)).tolist())

    def threads(self, key: int) -> list[tuple[Thread, Figures]]:
        rows = self._rows(key)
        threads = [self._threads[index] for index in (self._totals.keys[rows] % len(self._threads)).tolist()]
        return list(zip(threads, self._totals.figures(rows), strict=True))

    def busy_s(self, key: int) -> Seconds:
        rows = self._rows(key)
        totals = self._totals
        return np.maximum(totals.inclusive_s[rows] - totals.wait_s[rows] - totals.forking_s[rows], 0)


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a view. It has a `region` in the views by region and call path, and a `thread` in that by thread.

    `key` is the index of its region, call path or thread; `depth` is a call path's.
    """

    key: int
    label: str
    figures: Figures
    spread: Spread | None = None
    region: Region | None = None
    thread: Thread | None = None
    depth: int = 0

    def threads(self) -> list[tuple[Thread, Figures]]:
        """The figures of each thread that took part."""
        return self.spread.threads(self.key) if self.spread else []

    def busy_s(self) -> Seconds:
        """For each thread that took part, its time here less its waiting here and its starting of the team."""
        return self.spread.busy_s(self.key) if self.spread else np.zeros(0)

    def imbalance(self) -> float | None:
        """The share of the busiest thread's time that an even division would save; None for a single thread."""
        busy = self.busy_s()
        return float(1 - busy.mean() / busy.max()) if len(busy) > 1 and busy.max() > 0 else None


def _rows(run: Run, keys: Keys, label: Callable[[int], str], outermost: Flags | None = None) -> list[Row]:
    totals, spread = Totals(run, keys, outermost), Spread(run, keys, outermost)
    rows = [
        Row(key, label(key), sums, spread) for key, sums in zip(totals.keys.tolist(), totals.figures(), strict=True)
    ]
    return _costliest_first(rows)


def _costliest_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-row.figures.own_s, row.label))


def by_region(run: Run) -> list[Row]:
    rows = _rows(run, run.nodes.region, lambda key: run.regions[key].label)
    return [replace(row, region=run.regions[row.key]) for row in rows]


def by_callpath(run: Run) -> list[Row]:
    """In the order of a walk through the tree, the costliest child first."""
    rows = _rows(run, run.nodes.path, lambda key: run.regions[run.paths[key].region].label)
    children = defaultdict(list)
    present = {row.key for row in rows}
    for row in sorted(rows, key=lambda row: row.figures.inclusive_s):
        parent = run.paths[row.key].parent
        children[parent if parent in present else NO_PARENT].append(row)
    walk, pending = [], [(row, 0) for row in children[NO_PARENT]]
    while pending:
        row, depth = pending.pop()
        walk.append(replace(row, region=run.regions[run.paths[row.key].region], depth=depth))
        pending += [(child, depth + 1) for child in children[row.key]]
    return walk


def by_thread(run: Run) -> list[Row]:
    """A thread's inclusive time is all its time in regions."""
    totals = Totals(run, run.nodes.thread)
    rows = []
    for key, sums in zip(totals.keys.tolist(), totals.figures(), strict=True):
        thread = run.threads[key]
        figures = replace(_of_many_regions(sums), inclusive_s=sums.own_s)
        rows.append(Row(key, thread_label(run, thread), figures, thread=thread))
    return rows


def thread_label(run: Run, thread: Thread) -> str:
    words = [f"rank {thread.rank}"] if run.processes[-1].rank else []
    if number := run.processes[thread.process].number:
        words.append(f"process {number}")
    words.append(f"thread {thread.number}")
    return " ".join(words)


def _of_many_regions(figures: Figures) -> Figures:
    """Counters include nested regions, so they do not add up; amounts do."""
    amounts = {
        name: amount for name, amount in figures.metrics.items() if metric_named(name).adding is not Adding.NESTED
    }
    return replace(figures, min_s=None, max_s=None, metrics=amounts)


def _by_class(run: Run, name_of: Callable[[Region], str], is_folded_out: Flags) -> list[Row]:
    """`is_folded_out` marks the nodes that lie inside their own class, though their paths do not show it."""
    names = sorted({name_of(region) for region in run.regions})
    class_of = np.array([names.index(name_of(region)) for region in run.regions], np.int32)
    outermost = _outermost(run, class_of.tolist()) & ~is_folded_out
    rows = _rows(run, class_of[run.nodes.region], names.__getitem__, outermost)
    return [replace(row, figures=_of_many_regions(row.figures)) for row in rows]


def _outermost(run: Run, class_of: list[int]) -> Flags:
    """Which nodes are not, on their own thread, inside a region of their own class."""
    nearest: dict[int, dict[int, int]] = {NO_PARENT: {}}
    enclosing = np.empty(len(run.paths), np.int64)
    for index, path in enumerate(run.paths):
        enclosing[index] = nearest[path.parent].get(class_of[path.region], NO_PARENT)
        nearest[index] = {**nearest[path.parent], class_of[path.region]: index}
    nodes, count = run.nodes, len(run.threads)
    inside = np.isin(enclosing[nodes.path] * count + nodes.thread, nodes.path.astype(np.int64) * count + nodes.thread)
    return ~inside


def by_construct(run: Run) -> list[Row]:
    return _by_class(
        run, lambda region: region.label if region.group == "openacc" else region.construct, run.nodes.in_own_construct
    )


def by_group(run: Run) -> list[Row]:
    """`application` is user regions, functions, and the main threads' time outside any region."""
    rows = _by_class(
        run,
        lambda region: APPLICATION if region.group in ("user", "function") else region.group,
        run.nodes.in_own_group,
    )
    inside = next(
        (row.figures for row in rows if row.label == APPLICATION), Figures(0, 0, 0, 0, None, None, 0, True, {})
    )
    outside = float(outside_regions_s(run).sum())
    figures = replace(inside, inclusive_s=inside.inclusive_s + outside, exclusive_s=inside.exclusive_s + outside)
    return _costliest_first([*(row for row in rows if row.label != APPLICATION), Row(OUTSIDE, APPLICATION, figures)])


def with_time_outside(run: Run, rows: list[Row]) -> list[Row]:
    """With a row for the main threads' time in no region, ahead of the first top-level row that is cheaper."""
    seconds = float(outside_regions_s(run).sum())
    if run.within:
        return rows
    outside = Row(OUTSIDE, "outside any region", Figures(0, seconds, seconds, 0, None, None, 0, False, {}))
    is_tree = any(row.depth for row in rows)
    costs = ((at, row.figures.inclusive_s if is_tree else row.figures.own_s) for at, row in enumerate(rows))
    at = next((at for at, cost in costs if cost < seconds and not rows[at].depth), len(rows))
    return [*rows[:at], outside, *rows[at:]]


def outside_regions_s(run: Run) -> Seconds:
    """For each thread that is its process's main one, its time in no region; 0 for the others."""
    if run.within:
        return np.zeros(len(run.threads))
    inside = np.bincount(run.nodes.thread, run.nodes.exclusive_s + run.nodes.wait_s, len(run.threads))
    lives = [process.end_s - process.start_s for process in run.processes]
    life = np.array([lives[thread.process] - thread.flush_s if thread.is_main else 0.0 for thread in run.threads])
    outside: Seconds = np.maximum(life - inside, 0)
    return outside


VIEWS: dict[str, Callable[[Run], list[Row]]] = {
    "region": by_region,
    "construct": by_construct,
    "thread": by_thread,
    "callpath": by_callpath,
    "group": by_group,
}
