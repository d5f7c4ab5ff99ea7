"""Joins findings from the source to what a run measured there."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from opari_py.advice.model import Finding, Place
from opari_py.advice.remarks import Placed
from opari_py.advice.source.listing import Suggestion
from opari_py.analysis.causes import Cause
from opari_py.analysis.ledger import Ledger
from opari_py.measurement.model import Region, Run, Seconds
from opari_py.model.roles import RegionRole

_FOUND_BY_A_RUN = {
    Cause.LOCK: "lock-contention",
    Cause.FORK_JOIN: "fork-join-overhead",
    Cause.BARRIER: "barrier-overhead",
    Cause.UNEVEN_WORK: "load-imbalance",
    Cause.VARYING_WORK: "load-imbalance",
}


def places_of(remark: Placed) -> Sequence[Place]:
    return remark.costs_at or ([remark.finding.place] if remark.finding.place else [])


def is_same_file(one: str, other: str) -> bool:
    """The build and the user may have named it from different folders."""
    short, long = sorted((f"/{one}", f"/{other}"), key=len)
    return long.endswith(short)


def has_measured(run: Run, names: Iterable[str]) -> bool:
    files = {region.file for region in run.regions if region.line}
    return any(is_same_file(name, file) for name in names for file in files)


class Prices:
    """`names` are those of all the sources, so that a run's file is never taken for a namesake in another folder."""

    def __init__(self, ledger: Ledger, names: Iterable[str]) -> None:
        self.ledger = ledger
        run, names = ledger.run, list(names)
        self.paths: dict[Region, list[int]] = defaultdict(list)
        for index, path in enumerate(run.paths):
            self.paths[run.regions[path.region]].append(index)
        self.regions: dict[str, list[Region]] = defaultdict(list)
        source_of = {}
        for file in {region.file for region in self.paths}:
            alike = [name for name in names if is_same_file(name, file)]
            source_of[file] = file if file in alike else alike[0] if len(alike) == 1 else None
        for region in self.paths:
            if (name := source_of[region.file]) and region.group in ("openmp", "openacc"):
                self.regions[name].append(region)
        # What the device's kernels took, where that is known.
        kernel_s = ledger.sums.metric("kernel_s")
        self.running_s = np.where(kernel_s > 0, kernel_s, ledger.sums.inclusive_s)

    def has_run(self, places: Iterable[Place]) -> bool:
        return bool(self.ledger.sums.visits[self.paths_at(places)].any())

    def suggestion(self, suggestion: Suggestion) -> Finding | None:
        """None if the run shows that it does not hold."""
        sums, paths = self.ledger.sums, self.paths_at(suggestion.saves)
        if sums.executions[paths].sum() < suggestion.least_executions:
            return None
        if not suggestion.causes:
            is_known = sums.metric("bytes_to_device")[paths].any() or sums.metric("bytes_from_device")[paths].any()
            repeats = 1 - 1 / np.maximum(sums.executions, 1)
            prices = {"repeated-transfer": repeats * (sums.metric("transfer_s") if is_known else sums.inclusive_s)}
        elif suggestion.causes == (Cause.DEVICE,):
            prices = {suggestion.finding.code: self.running_s}
        else:
            prices = {}
            for cause in suggestion.causes:
                code = _FOUND_BY_A_RUN.get(cause, cause.name)
                prices[code] = prices.get(code, 0) + self.ledger.of(cause)
        finding = suggestion.finding
        if suggestion.least_executions:  # of several constructs, some may never have run
            busiest = max(suggestion.saves, key=lambda place: sums.executions[self.paths_at([place])].sum())
            finding = replace(finding, place=busiest)
        priced = self._priced(finding, paths, prices)
        # A lock costs more than its waiting: it also keeps a loop from being vectorised.
        return replace(priced, is_bound=False) if Cause.LOCK in suggestion.causes else priced

    def remark(self, remark: Placed) -> Finding:
        finding, paths = remark.finding, self.paths_at(places_of(remark))
        if finding.code == "OMP150":
            return self._priced(finding, paths, {"fork-join-overhead": self.ledger.of(Cause.FORK_JOIN)})
        # Each remark on a kernel has the whole kernel for its bound, and is a change of its own.
        return replace(self._priced(finding, paths, {} if finding.is_done else {"": self.running_s}), priced={})

    def _priced(self, finding: Finding, paths: list[int], prices: dict[str, Seconds]) -> Finding:
        """`prices` are by call path, under the code of the finding that a run makes of them."""
        place = finding.place
        if place and (region := self._innermost(place)):
            place = replace(place, file=region.file, region=region.id, function=place.function or region.function)
        priced: dict[tuple[str, str | None], float] = defaultdict(float)
        for code, by_path_s in prices.items():
            for path in paths:
                if by_path_s[path] > 0:
                    priced[code, self.ledger.tree.region(path).id] += float(by_path_s[path])
        lost_s, measured_s = sum(priced.values(), 0.0), float(self.running_s[paths].sum()) if paths else None
        return replace(finding, place=place, lost_s=lost_s, is_bound=lost_s > 0, measured_s=measured_s, priced=priced)

    def paths_at(self, places: Iterable[Place]) -> list[int]:
        regions = {region for place in places if (region := self._innermost(place))}
        return [path for region in regions for path in self.paths[region]]

    def _innermost(self, place: Place) -> Region | None:
        """A directive is matched only by itself or by a kernel around it, so an edited source gets no wrong price."""
        around = [
            region
            for region in self.regions[place.file]
            if region.line <= place.line <= region.end_line
            if not place.label
            or (region.line, region.construct) == (place.line, place.label)
            or (region.line < place.line and region.role in (RegionRole.KERNEL, RegionRole.LEAGUE))
        ]
        return max(around, key=lambda region: region.line, default=None)
