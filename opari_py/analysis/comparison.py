"""What got slower or faster between two series of runs: the program, its serial code, its functions and its regions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import median

from opari_py.analysis.differences import Difference, differences, disturbance_s, is_loaded, undisturbed
from opari_py.analysis.matching import Match, matched_functions
from opari_py.analysis.moving import Pool
from opari_py.analysis.run_times import RunTimes, regions_of
from opari_py.analysis.verdicts import Change, Judge, Limits, Verdict
from opari_py.measurement.model import Run

# The chance that an unchanged wall time passes the test as slower. All other times together have the same.
RISK = 0.01
# Threads that lack cores are fast or slow in spells, which gives far-off times more often than the test assumes.
_RISK_UNDER_LOAD = 0.001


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
    runs_given: tuple[int, int]

    @property
    def runs_set_aside(self) -> tuple[int, int]:
        """Of each side, because their threads lacked cores."""
        return self.runs_given[0] - len(self.wall.change.base), self.runs_given[1] - len(self.wall.change.new)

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


def compare(all_base: Sequence[Run], all_new: Sequence[Run], limits: Limits) -> Compared:
    base, new = undisturbed(all_base), undisturbed(all_new)
    risk = _RISK_UNDER_LOAD if is_loaded(base) or is_loaded(new) else RISK
    judge = Judge(limits, median(run.wall_s for run in base), risk, disturbance_s(base, new))
    wall = judge(tuple(run.wall_s for run in base), tuple(run.wall_s for run in new))
    parts = _Parts([RunTimes(run) for run in base], [RunTimes(run) for run in new], judge)
    rows = sorted(parts.rows(), key=lambda row: (row.change.verdict is not Verdict.SLOWER, -abs(row.change.change_s)))
    return Compared(
        Comparison(Scope.WALL, wall),
        None if new[0].within else parts.outside(),
        tuple(row for row in rows if row.scope is Scope.FUNCTION),
        tuple(row for row in rows if row.scope is Scope.REGION),
        differences(base, new),
        (len(all_base), len(all_new)),
    )


class _Parts:
    """Judges the parts of the program."""

    def __init__(self, base: list[RunTimes], new: list[RunTimes], judge: Judge) -> None:
        self._base, self._new = base, new
        self._functions = matched_functions(regions_of(base), regions_of(new))
        self._pool = Pool(base, new, self._functions)
        matches = [match for function in self._functions for match in (*function.kept, *function.regrouped)]
        matches += [function.whole for function in self._functions if function.regrouped]
        floor_s = judge.limits.floor_s(judge.wall_s)
        # Only a time that is long enough can fail, so only those, and the time outside regions, share the risk.
        tests = 1 + sum(all(sides) and max(map(median, sides)) >= floor_s for sides in map(self._seconds, matches))
        self._judge = replace(judge, risk=judge.risk / tests)

    def outside(self) -> Comparison:
        change = self._judge(*(tuple(times.outside_s for times in side) for side in (self._base, self._new)))
        return Comparison(Scope.OUTSIDE, self._pool.unless_moved(change, set(), self._judge))

    def rows(self) -> Iterator[Comparison]:
        for function in self._functions:
            for match in function.kept:
                yield Comparison(Scope.REGION, self._change(match), match)
            for match in function.regrouped:
                # With other kinds come or gone beside it, as after a merge, the sum is not that of the same code.
                is_other_code = match.base and match.new and len(function.regrouped) > 1
                change = Change(*self._seconds(match), Verdict.REGROUPED) if is_other_code else self._change(match)
                yield Comparison(Scope.REGION, change, match)
            if function.regrouped and function.whole.base and function.whole.new:
                yield Comparison(Scope.FUNCTION, self._change(function.whole), function.whole)

    def _change(self, match: Match) -> Change:
        ids = match.ids
        if match.base and match.new and any(times.is_throttled(ids) for times in (*self._base, *self._new)):
            return Change(*self._seconds(match), Verdict.THROTTLED)
        return self._pool.unless_moved(self._judge(*self._seconds(match)), ids, self._judge)

    def _seconds(self, match: Match) -> tuple[tuple[float, ...], tuple[float, ...]]:
        ids = match.ids
        base, new = (tuple(times.inside_s(ids) for times in side) for side in (self._base, self._new))
        return base if match.base else (), new if match.new else ()
