"""A run's times as `compare` and `history` take them: each on the thread that spent most there."""

from collections.abc import Collection, Iterable
from itertools import compress

import numpy as np

from opari_py.analysis.call_tree import passing_through
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.totals import Totals
from opari_py.analysis.views import outside_regions_s
from opari_py.measurement.model import NO_PARENT, Flags, Region, Run


class RunTimes:
    """Regions go by their ids. `seconds` has each one's total, and `throttled` those with untimed visits."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._outside_s = outside_regions_s(run)
        self.outside_s = float(self._outside_s.max(initial=0))
        threads = max(len(run.threads), 1)
        totals = Totals(run, run.nodes.region.astype(np.int64) * threads + run.nodes.thread)
        slowest_s = np.zeros(len(run.regions))
        np.maximum.at(slowest_s, totals.keys // threads, totals.inclusive_s)
        self.regions: dict[str, Region] = {}
        self.seconds: dict[str, float] = {}
        for index in np.unique(run.nodes.region).tolist():
            region = self.regions[run.regions[index].id] = run.regions[index]
            self.seconds[region.id] = self.seconds.get(region.id, 0) + float(slowest_s[index])
        self.throttled = {run.regions[index].id for index in run.nodes.region[run.nodes.untimed > 0].tolist()}
        self._path_ids = [run.regions[path.region].id for path in run.paths]

    def inside_s(self, ids: Collection[str]) -> float:
        """The time in any of these regions. Where one lies in another, it counts once."""
        if len(ids) == 1:
            return self.seconds.get(next(iter(ids)), 0.0)
        nodes = self.run.nodes
        return float(sum_by(nodes.thread, nodes.inclusive_s * self._outermost(ids)[nodes.path], 1).max())

    def is_throttled(self, ids: Collection[str]) -> bool:
        """Whether `inside_s` lacks visits."""
        if self.throttled.isdisjoint(ids):
            return False
        return bool((self.run.nodes.untimed * self._outermost(ids)[self.run.nodes.path]).any())

    def holders(self, ids: Collection[str]) -> set[str | None]:
        """The regions directly around these. None stands for the code outside any."""
        parents = {path.parent for path, id in zip(self.run.paths, self._path_ids, strict=True) if id in ids}
        return {None if parent == NO_PARENT else self._path_ids[parent] for parent in parents}

    def own_s(self, ids: Collection[str | None]) -> float:
        """The time in these regions themselves, without those inside them. None adds the time outside any."""
        nodes, chosen = self.run.nodes, np.array([id in ids for id in self._path_ids], np.bool_)
        by_thread_s = sum_by(
            nodes.thread, (nodes.exclusive_s + nodes.wait_s) * chosen[nodes.path], len(self._outside_s)
        )
        return float((by_thread_s + self._outside_s * (None in ids)).max(initial=0))

    def beneath(self, ids: Collection[str]) -> set[str]:
        """These regions, and all that were entered inside them."""
        return set(compress(self._path_ids, self._passing_through(ids)))

    def _outermost(self, ids: Collection[str]) -> Flags:
        """The call paths that end in one of these regions and pass through no other of them."""
        passes = self._passing_through(ids)
        return np.array([passes[at] and not passes[path.parent] for at, path in enumerate(self.run.paths)], np.bool_)

    def _passing_through(self, ids: Collection[str]) -> Flags:
        return passing_through(self.run, lambda region: region.id in ids)


def regions_of(series: Iterable[RunTimes]) -> list[Region]:
    """Those that any of the runs visited."""
    return list({id: region for times in series for id, region in times.regions.items()}.values())
