"""Joins findings from the source to what a run measured there."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from opari_py.advice.model import Finding, Place
from opari_py.advice.remarks import Placed
from opari_py.advice.source.listing import Suggestion
from opari_py.analysis.causes import Cause
from opari_py.analysis.ledger import Ledger
from opari_py.measurement.model import Region, Run
from opari_py.model.roles import RegionRole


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

    def suggestion(self, suggestion: Suggestion) -> Finding | None:
        """None if the run shows that it does not hold."""
        sums, paths = self.ledger.sums, self._paths(suggestion.saves)
        if sums.executions[paths].sum() < suggestion.least_executions:
            return None
        if not suggestion.causes:
            repeats = 1 - 1 / np.maximum(sums.executions[paths], 1)
            lost_s = (sums.metric("transfer_s")[paths] * repeats).sum()
            is_known = sums.metric("bytes_to_device")[paths].any() or sums.metric("bytes_from_device")[paths].any()
            lost_s = lost_s if is_known else (sums.inclusive_s[paths] * repeats).sum()
        elif suggestion.causes == (Cause.DEVICE,):
            lost_s = self.running_s[paths].sum()
        else:
            lost_s = self.ledger.of(*suggestion.causes)[paths].sum()
        finding = suggestion.finding
        if suggestion.least_executions:  # of several constructs, some may never have run
            busiest = max(suggestion.saves, key=lambda place: sums.executions[self._paths([place])].sum())
            finding = replace(finding, place=busiest)
        priced = self._priced(finding, paths, float(lost_s))
        # A lock costs more than its waiting: it also keeps a loop from being vectorised.
        return replace(priced, is_bound=False) if Cause.LOCK in suggestion.causes else priced

    def remark(self, remark: Placed) -> Finding:
        finding = remark.finding
        paths = self._paths(remark.costs_at or [finding.place] if finding.place else [])
        if finding.code == "OMP150":
            return self._priced(finding, paths, float(self.ledger.of(Cause.FORK_JOIN)[paths].sum()))
        return self._priced(finding, paths, 0.0 if finding.is_done else float(self.running_s[paths].sum()))

    def _priced(self, finding: Finding, paths: list[int], lost_s: float) -> Finding:
        place = finding.place
        if place and (region := self._innermost(place)):
            place = replace(place, file=region.file, region=region.id, function=place.function or region.function)
        evidence = finding.evidence + ("the run measured nothing here",) * (not paths)
        measured_s = float(self.running_s[paths].sum()) if paths else None
        return replace(
            finding, place=place, lost_s=lost_s, is_bound=lost_s > 0, measured_s=measured_s, evidence=evidence
        )

    def _paths(self, places: Iterable[Place]) -> list[int]:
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
