"""A run's regions and MPI calls, split by the code that reached them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opari_py.analysis.caller_names import Reach, reach_of
from opari_py.analysis.totals import Totals
from opari_py.measurement.frame_names import FrameNames, frame_names
from opari_py.measurement.model import NO_CALLER, NO_FRAME, Flags, Indices, Region, Run, Shares

_UNKNOWN = Reach()


@dataclass(frozen=True, slots=True)
class CallerRow:
    """Sums over all threads, as in the view by region. `callers` are the run's that come to this reach."""

    region: Region
    reach: Reach
    visits: int
    inclusive_s: float
    exclusive_s: float
    wait_s: float
    wait_measured: bool
    callers: tuple[int, ...] = ()

    @property
    def own_s(self) -> float:
        return self.exclusive_s + self.wait_s


def has_names_to_keep(run: Run) -> bool:
    """Whether the callers say more than the regions do: one has several, or is an MPI call, which has no line."""
    pairs = np.unique(np.stack((_regions(run, run.shares), run.shares.caller)), axis=1)
    regions = pairs[0].tolist()
    return len(set(regions)) < len(regions) or any(run.regions[each].group == "mpi" for each in regions)


def _regions(run: Run, shares: Shares) -> Indices:
    return np.array([path.region for path in run.paths], np.int32)[shares.path]


class Callers:
    """Names are looked up when the first is needed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._reaches: dict[tuple[int, int], Reach] = {}

    @cached_property
    def names(self) -> FrameNames:
        return frame_names(self.run)

    def reach(self, path: int, caller: int) -> Reach:
        if caller == NO_CALLER:
            return _UNKNOWN
        if (path, caller) not in self._reaches:
            run, record = self.run, self.run.callers[caller]
            chain = [(spot, run.frames[at].code.offset) for at in record.frames for spot in self.names.spots[at]]
            body = "" if record.body == NO_FRAME else self.names.spots[record.body][-1].function
            self._reaches[path, caller] = reach_of(self._leader(path, caller), record.label, chain, body)
        return self._reaches[path, caller]

    @cached_property
    def _known(self) -> set[tuple[int, int]]:
        return set(zip(self.run.shares.path.tolist(), self.run.shares.caller.tolist(), strict=True))

    def _leader(self, path: int, caller: int) -> Region:
        """A construct inside a team has the team's caller, whose chain begins in the team's function."""
        leader = path
        while path >= 0:
            leader = path if (path, caller) in self._known else leader
            path = self.run.paths[path].parent
        return self.run.region_at(leader)

    def rows(self, wanted: Flags | None = None) -> list[CallerRow]:
        """The costliest first, of the `wanted` shares. What no known caller has is left out."""
        shares = self.run.shares if wanted is None else self.run.shares.pick(wanted)
        pairs, pair_of = np.unique(np.stack((shares.path, shares.caller)), axis=1, return_inverse=True)
        columns = (shares.visits, shares.inclusive_s, shares.exclusive_s, shares.wait_s)
        by_pair = np.stack([np.bincount(pair_of.reshape(-1), column, pairs.shape[1]) for column in columns]).T
        sums: dict[tuple[int, Reach], list[int]] = defaultdict(list)
        for at, (path, caller) in enumerate(pairs.T.tolist()):
            sums[self.run.paths[path].region, self.reach(path, caller)].append(at)
        rows = []
        for (region, reach), found in sums.items():
            visits, *times = by_pair[found].sum(axis=0).tolist()
            inclusive_s, exclusive_s, wait_s = times
            figures = (round(visits), inclusive_s, exclusive_s, wait_s, region in self._has_waiting)
            rows.append(CallerRow(self.run.regions[region], reach, *figures, tuple(pairs[1, found].tolist())))
        return sorted((row for row in rows if row.reach != _UNKNOWN), key=lambda row: -row.own_s)

    @cached_property
    def _totals(self) -> Totals:
        return Totals(self.run, self.run.nodes.region)

    @cached_property
    def _has_waiting(self) -> set[int]:
        return set(self._totals.keys[~self._totals.wait_unknown].tolist())

    def all_rows(self) -> list[CallerRow]:
        """With a row for each region's visits that have no known caller, so that its rows add up to its figures."""
        rows, by_region = self.rows(), defaultdict(list)
        for row in rows:
            by_region[row.region].append(row)
        for key, whole in zip(self._totals.keys.tolist(), self._totals.figures(), strict=True):
            region = self.run.regions[key]
            visits = whole.visits - sum(row.visits for row in by_region[region])
            inclusive_s, exclusive_s, wait_s = (
                max(getattr(whole, name) - sum(getattr(row, name) for row in by_region[region]), 0)
                for name in ("inclusive_s", "exclusive_s", "wait_s")
            )
            if visits > 0 or inclusive_s > 1e-9 * (1 + whole.inclusive_s):
                rows.append(CallerRow(region, _UNKNOWN, visits, inclusive_s, exclusive_s, wait_s, whole.wait_measured))
        return sorted(rows, key=lambda row: -row.own_s)
