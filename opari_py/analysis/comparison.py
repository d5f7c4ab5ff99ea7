"""What got slower or faster between two series of runs: the program, its serial code, its functions and its regions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import median

from opari_py.analysis.differences import Difference, differences, disturbance_s, is_loaded
from opari_py.analysis.matching import Match, MatchedFunction, matched_functions
from opari_py.analysis.run_times import RunTimes
from opari_py.analysis.verdicts import CHANGES, Change, Judge, Limits, Verdict
from opari_py.measurement.model import Region, Run

# The chance that an unchanged wall time passes the test as slower. All other times together have the same.
RISK = 0.01
# Threads that lack cores are fast or slow in spells, which gives far-off times more often than the test assumes.
_RISK_UNDER_LOAD = 0.001
# Something is called faster only if this much of its gain did not just go elsewhere.
_LEAST_KEPT = 0.5


class Scope(StrEnum):
    WALL = "wall"
    OUTSIDE = "outside"
    FUNCTION = "function"
    REGION = "region"


@dataclass(frozen=True, slots=True)
class Comparison:
    """A region's `match` has several regions where those of one kind are compared as their sum."""

    scope: Scope
    change: Change
    match: Match | None = None


@dataclass(frozen=True, slots=True)
class Compared:
    """`functions` has those whose regions are not the same on both sides. Under `within` there is no `outside`."""

    wall: Comparison
    outside: Comparison | None
    functions: tuple[Comparison, ...]
    regions: tuple[Comparison, ...]
    differences: tuple[Difference, ...]
    limits: Limits

    @property
    def rows(self) -> tuple[Comparison, ...]:
        return self.wall, *([self.outside] if self.outside else []), *self.functions, *self.regions

    @property
    def is_slower(self) -> bool:
        return any(row.change.verdict is Verdict.SLOWER for row in self.rows)

    @property
    def has_common_file(self) -> bool:
        """Calls of a library have no file, and count only where there is nothing else."""
        matches = [row.match for row in self.regions if row.match]
        before = {region.file for match in matches for region in match.base}
        after = {region.file for match in matches for region in match.new}
        return not (before - {""} or before).isdisjoint(after - {""} or after)


def compare(base: Sequence[Run], new: Sequence[Run], limits: Limits) -> Compared:
    sides = _Sides([RunTimes(run) for run in base], [RunTimes(run) for run in new])
    functions = matched_functions(regions_of(sides.base), regions_of(sides.new))
    wall_s = median(run.wall_s for run in base)
    risk = _RISK_UNDER_LOAD if is_loaded(base) or is_loaded(new) else RISK
    judge = Judge(limits, wall_s, risk, disturbance_s(base, new))
    wall = Comparison(Scope.WALL, judge(*sides.each(lambda times: times.run.wall_s)))

    parts = _Parts(sides, functions, judge)
    rows = sorted(parts.rows(), key=lambda row: (row.change.verdict is not Verdict.SLOWER, -abs(row.change.change_s)))
    return Compared(
        wall,
        None if new[0].within else parts.outside(),
        tuple(row for row in rows if row.scope is Scope.FUNCTION),
        tuple(row for row in rows if row.scope is Scope.REGION),
        differences(base, new),
        limits,
    )


def regions_of(series: Sequence[RunTimes]) -> list[Region]:
    """Those that any of the runs visited."""
    return list({id: region for times in series for id, region in times.regions.items()}.values())


@dataclass(frozen=True, slots=True)
class _Sides:
    base: list[RunTimes]
    new: list[RunTimes]

    def each(self, seconds_of: Callable[[RunTimes], float]) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return tuple(map(seconds_of, self.base)), tuple(map(seconds_of, self.new))

    def inside(self, match: Match) -> tuple[tuple[float, ...], tuple[float, ...]]:
        ids = match.ids
        base, new = self.each(lambda times: times.inside_s(ids))
        return base if match.base else (), new if match.new else ()


class _Parts:
    """Judges the parts of the program.

    Where a function's regions came or went, time may have passed between them, the code around them, and other such
    functions. A throttled region gives time to the code around it too. All these form one pool, and a change in a part
    of the pool counts only as far as the pool has changed with it.
    """

    def __init__(self, sides: _Sides, functions: list[MatchedFunction], judge: Judge) -> None:
        self._sides, self._functions = sides, functions
        self._runs = [*sides.base, *sides.new]
        matches = [match for function in functions for match in (*function.kept, *function.regrouped)]
        matches += [function.whole for function in functions if function.regrouped]
        floor_s = judge.limits.floor_s(judge.wall_s)
        # Only a time that is long enough can fail, so only those, and the time outside regions, share the risk.
        tests = 1 + sum(all(times) and max(map(median, times)) >= floor_s for times in map(sides.inside, matches))
        self._judge = replace(judge, risk=judge.risk / tests)

        loose = {id for function in functions if function.regrouped for id in function.whole.ids}
        loose = loose.union(*(times.throttled for times in self._runs))
        self._pool = loose.union(*(times.holders(loose) for times in self._runs))

    def outside(self) -> Comparison:
        change = self._judge(*self._sides.each(lambda times: times.outside_s))
        return Comparison(Scope.OUTSIDE, self._unless_moved(change, set()) if None in self._pool else change)

    def rows(self) -> Iterator[Comparison]:
        for function in self._functions:
            for match in function.kept:
                yield Comparison(Scope.REGION, self._change(match, function), match)
            for match in function.regrouped:
                change = self._change(match, function)
                # With other kinds come or gone beside it, as after a merge, the sum is not that of the same code.
                if match.base and match.new and len(function.regrouped) > 1:
                    change = Change(change.base, change.new, Verdict.REGROUPED)
                yield Comparison(Scope.REGION, change, match)
            if function.regrouped and function.whole.base and function.whole.new:
                yield Comparison(Scope.FUNCTION, self._change(function.whole, function), function.whole)

    def _change(self, match: Match, function: MatchedFunction) -> Change:
        change = self._judge(*self._sides.inside(match))
        if match.base and match.new and any(times.is_throttled(match.ids) for times in self._runs):
            return Change(change.base, change.new, Verdict.THROTTLED)
        return self._unless_moved(change, match.ids) if function.regrouped else change

    def _unless_moved(self, change: Change, ids: set[str]) -> Change:
        if change.verdict not in CHANGES:
            return change
        # Regions of other functions inside these count too, since what they gained or lost is part of the change.
        pool = self._pool.union(*(times.beneath(ids) for times in self._runs))
        before, after = self._sides.each(lambda times: times.own_s(pool))
        kept_s = median(after) - median(before)
        is_kept = self._judge.size_verdict(median(change.base), kept_s) is change.verdict
        if change.verdict is Verdict.FASTER:
            is_kept = is_kept and kept_s / change.change_s >= _LEAST_KEPT
        return change if is_kept else replace(change, verdict=Verdict.MOVED)
