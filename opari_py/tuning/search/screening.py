"""Picks the best of each group of alternatives. Probes time many independent constructs in one run."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from opari_py import measurement
from opari_py.advice.model import Place
from opari_py.tuning.candidates import alternatives
from opari_py.tuning.editing import edits_by_file, new_line
from opari_py.tuning.model import Change, Listings, Rejection, Variant, described
from opari_py.tuning.profile import Profile
from opari_py.tuning.trials.journal import Journal
from opari_py.tuning.trials.runs import Runs
from opari_py.tuning.trials.shell import Failed
from opari_py.wording import duration

# The share of its construct's time that a change must save, over the original and over a milder alternative.
_LEAST_SAVED = 0.03
# A machine's speed drifts, so a run that seems a little slower than the original's earlier ones may be faster.
_MOST_DRIFT = 1.25
# A smaller share of the run is lost in the noise of a few runs without probes.
SMALL_SHARE = 0.04
MOST_SMALL_ONES = 3
_PROBED_RUNS_IF_QUICK, _PLAIN_RUNS_IF_QUICK = 2, 3


@dataclass(frozen=True, slots=True)
class Pick:
    """`saved_s` is None for a change too small to be timed alone."""

    change: Change
    saved_s: float | None


@dataclass(slots=True)
class _Group:
    """`scope` is the construct whose time is taken; without one, that of a whole run without probes."""

    changes: list[Change]
    scope: Place | None
    original_s: float
    # The share of `original_s` that a change may take and still go on to a race.
    most: float = 1 - _LEAST_SAVED
    results: dict[Change, float | str] = field(default_factory=dict)

    @property
    def pending(self) -> list[Change]:
        return [change for change in self.changes if change not in self.results]

    @property
    def best(self) -> Pick | None:
        times_s = {change: result for change, result in self.results.items() if not isinstance(result, str)}
        least_s = min(times_s.values(), default=math.inf)
        if least_s > self.most * self.original_s:
            return None
        mildest = next(each for each in self.changes if times_s.get(each, math.inf) <= (1 + _LEAST_SAVED) * least_s)
        return Pick(mildest, max(self.original_s - times_s[mildest], 0))

    def rejections(self) -> Iterator[Rejection]:
        best, what = self.best, f"the construct at line {self.scope.line}" if self.scope else "the run"
        for change in self.changes:
            result = self.results.get(change, "the budget ran out before its trial")
            if isinstance(result, str):
                yield Rejection(change, result)
            elif not best or change is not best.change:
                rival = f" with {best.change.action}" if best else " without it"
                rival_s = float(self.results[best.change]) if best else self.original_s
                yield Rejection(change, f"{what} took {duration(result)}, and {duration(rival_s)}{rival}")


class Screening:
    def __init__(
        self,
        listings: Listings,
        profile: Profile,
        runs: Runs,
        journal: Journal,
        scratch: Path,
        say: Callable[[str], None],
    ) -> None:
        self._listings, self._profile, self._runs, self._journal = listings, profile, runs, journal
        self._folder, self._say = scratch / "run", say
        self._groups: list[_Group] = []
        self._untimed: list[Change] = []

    def screen(self, changes: list[Change]) -> None:
        """Costliest first. What it has found when the time runs out still holds."""
        self._groups, self._untimed = [], []
        small: dict[str, list[_Group]] = defaultdict(list)
        for group in map(self._group_of, alternatives(changes)):
            self._groups.append(group)
            if group.scope is None and group.changes[0].bound_s < SMALL_SHARE * self._profile.wall_s:
                small[group.changes[0].kind].append(group)
        for many in (groups for groups in small.values() if len(groups) > MOST_SMALL_ONES):
            self._untimed += (group.changes[0] for group in many)
            self._groups = [group for group in self._groups if not any(group is each for each in many)]
        nested = self._profile.nested({group.scope for group in self._groups if group.scope})
        while waiting := [group for group in self._groups if group.pending]:
            self._try(_independent(waiting, nested) if waiting[0].scope else waiting[:1])

    @property
    def picks(self) -> list[Pick]:
        timed = (best for group in self._groups if (best := group.best))
        return [*sorted(timed, key=lambda each: -(each.saved_s or 0)), *(Pick(each, None) for each in self._untimed)]

    @property
    def rejections(self) -> list[Rejection]:
        return [each for group in self._groups for each in group.rejections()]

    def _group_of(self, changes: list[Change]) -> _Group:
        site, listing = changes[0].timed_at, self._listings[changes[0].place.file]
        scope = listing.place(site) if site else None
        scope_s = self._profile.time_s(scope) if scope else 0
        group = _Group(changes, scope, scope_s) if scope_s else _Group(changes, None, self._runs.seconds)
        if group.scope is None and self._runs.is_quick:
            group.most = _MOST_DRIFT
        entries = self._journal.entries
        group.results = {change: entries[change.key] for change in changes if change.key in entries}
        return group

    def _try(self, groups: Sequence[_Group]) -> None:
        """The next change of each. If they fail together, each half is tried, until the cause stands alone."""
        variant = tuple(group.pending[0] for group in groups)
        self._say(f"trying {described(variant)}")
        results: Sequence[float | str]
        try:
            results = self._scope_times(variant) if groups[0].scope else [self._run_time(variant)]
        except Failed as failure:
            if len(groups) > 1:
                self._try(groups[: len(groups) // 2])
                self._try(groups[len(groups) // 2 :])
                return
            results = [str(failure)]
        for group, change, result in zip(groups, variant, results, strict=True):
            group.results[change] = result
        self._journal.add({change.key: result for change, result in zip(variant, results, strict=True)})

    def _run_time(self, variant: Variant) -> float:
        return median(self._runs.timed(variant, {}) for _ in range(_PLAIN_RUNS_IF_QUICK if self._runs.is_quick else 1))

    def _scope_times(self, variant: Variant) -> list[float | str]:
        measured = []
        for repeat in range(_PROBED_RUNS_IF_QUICK if self._runs.is_quick else 1):
            self._runs.probed(variant, self._folder / str(repeat))
            measured.append(measurement.load(self._folder / str(repeat)))
        profile, edits = self._profile.of(measured), edits_by_file(self._listings, variant)
        results: list[float | str] = []
        for change in variant:
            site, listing = change.timed_at, self._listings[change.place.file]
            assert site
            moved = replace(listing.place(site), line=new_line(listing, edits[change.place.file], site.span.start))
            results.append(profile.time_s(moved) or "with it, the construct has no probes")
        return results


def _independent(groups: Sequence[_Group], nested: set[frozenset[Place]]) -> list[_Group]:
    chosen: list[_Group] = []
    for group in (each for each in groups if each.scope):
        if not any(
            group.scope == other.scope
            or frozenset((group.scope, other.scope)) in nested
            or group.pending[0].excludes(other.pending[0])
            for other in chosen
        ):
            chosen.append(group)
    return chosen
