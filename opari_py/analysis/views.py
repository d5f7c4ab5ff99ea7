"""A run by region, construct, thread, call path or group."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from opari_py.analysis.totals import Figures, Keys, Totals
from opari_py.measurement.model import NO_PARENT, Condensed, Flags, Region, Run, Seconds, Thread
from opari_py.model.metrics import Adding, metric_named

APPLICATION = "application"
# The key of a row that holds time outside any region.
OUTSIDE = -1


def busy_s(inclusive_s: Seconds, wait_s: Seconds, forking_s: Seconds) -> Seconds:
    return np.maximum(inclusive_s - wait_s - forking_s, 0)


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
        rows, totals = self._rows(key), self._totals
        return busy_s(totals.inclusive_s[rows], totals.wait_s[rows], totals.forking_s[rows])


class CondensedSpread:
    """Of each thread, only its busy time is left."""

    def __init__(self, run: Run, condensed: Condensed, keys: Keys) -> None:
        key_of_path = dict(zip(run.nodes.path.tolist(), keys.tolist(), strict=True))
        self._busy = defaultdict(list)
        for each in condensed.busy:
            self._busy[key_of_path[each.path]].append(each.seconds)

    def threads(self, key: int) -> list[tuple[Thread, Figures]]:
        raise ValueError("a condensed run has no figures by thread")

    def busy_s(self, key: int) -> Seconds:
        return np.concatenate(self._busy[key], dtype=np.float64)


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a view. It has a `region` in the views by region and call path, and a `thread` in that by thread.

    `key` is the index of its region, call path or thread; `depth` is a call path's.
    """

    key: int
    label: str
    figures: Figures
    spread: Spread | CondensedSpread | None = None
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
    totals = Totals(run, keys, outermost)
    spread = CondensedSpread(run, run.condensed, keys) if run.condensed else Spread(run, keys, outermost)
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


def _classes(run: Run, view: str) -> tuple[list[str], Keys, Flags]:
    """Their names, each node's class, and which nodes are not inside their own class."""
    if view == "construct":
        of_regions = [region.label if region.group == "openacc" else region.construct for region in run.regions]
    else:
        of_regions = [APPLICATION if region.group in ("user", "function") else region.group for region in run.regions]
    names = sorted(set(of_regions))
    class_of = np.array([names.index(name) for name in of_regions], np.int32)
    # These lie inside their own class, though their paths do not show it.
    outermost = ~(run.nodes.in_own_construct if view == "construct" else run.nodes.in_own_group)
    if not run.condensed:
        outermost &= _outermost(run, class_of.tolist())
    return names, class_of[run.nodes.region], outermost


def keys_of_view(run: Run, view: str) -> tuple[Keys, Flags | None]:
    """Each node's row, and which nodes add their inclusive time if not all do."""
    if view in ("region", "callpath"):
        return run.nodes.region if view == "region" else run.nodes.path, None
    return _classes(run, view)[1:]


def _by_class(run: Run, view: str) -> list[Row]:
    names, keys, outermost = _classes(run, view)
    rows = _rows(run, keys, names.__getitem__, outermost)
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
    return _by_class(run, "construct")


def by_group(run: Run) -> list[Row]:
    """`application` is user regions, functions, and the main threads' time outside any region."""
    rows = _by_class(run, "group")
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


def sum_of_own_s(run: Run) -> Seconds:
    """Each thread's time in regions."""
    nodes = run.nodes
    return np.bincount(nodes.thread, nodes.exclusive_s + nodes.wait_s, len(run.threads)).astype(np.float64, copy=False)


def outside_regions_s(run: Run) -> Seconds:
    """For each thread that is its process's main one, its time in no region; 0 for the others."""
    if run.within:
        return np.zeros(len(run.threads))
    inside = run.condensed.threads.own_s if run.condensed else sum_of_own_s(run)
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
