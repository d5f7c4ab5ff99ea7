"""The times and efficiencies of a program over its versions, and the steps in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median

from opari_py.analysis.comparison import RISK, Scope
from opari_py.analysis.differences import Difference, differences, disturbance_s, undisturbed
from opari_py.analysis.efficiency import efficiencies
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.matching import Match, function_of, matched_functions
from opari_py.analysis.moving import Pool
from opari_py.analysis.run_times import RunTimes, regions_of
from opari_py.analysis.steps import Level, Step, find_steps
from opari_py.analysis.verdicts import CHANGES, Change, Judge, Limits, Verdict
from opari_py.measurement.model import Region
from opari_py.measurement.versions import Version

# A step in an efficiency is at least so many points.
_LEAST_EFFICIENCY_STEP = 0.02

Runs = tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Course:
    """One figure over the versions. `values` has its runs in each, and is empty where it is absent or not known."""

    values: tuple[Runs, ...]
    levels: tuple[Level, ...]
    steps: tuple[Step, ...]

    def median_at(self, version: int) -> float | None:
        return median(self.values[version]) if self.values[version] else None

    @property
    def medians(self) -> list[float | None]:
        return [self.median_at(version) for version in range(len(self.values))]

    @property
    def peak(self) -> float:
        return max(each or 0 for each in self.medians)


@dataclass(frozen=True, slots=True)
class TimeCourse:
    """`match` has the regions as the first and the last version have them."""

    scope: Scope
    course: Course
    match: Match | None = None


@dataclass(frozen=True, slots=True)
class History:
    """`times` has the program's own first, and then the longest. `differences` are from each version's predecessor."""

    versions: tuple[Version, ...]
    differences: tuple[tuple[Difference, ...], ...]
    times: tuple[TimeCourse, ...]
    efficiencies: dict[str, Course]


def history(versions: Sequence[Version], limits: Limits) -> History:
    versions = [replace(version, runs=list(undisturbed(version.runs))) for version in versions]
    times = [[RunTimes(run) for run in version.runs] for version in versions]
    borders = {at: _Border(*sides) for at, sides in enumerate(pairwise(times), 1)}
    parts = [*_function_parts(borders), *_region_parts(borders, times)]
    walls = [tuple(run.wall_s for run in version.runs) for version in versions]
    # Any border may be taken for a step, so they share the risk. So do the parts that are long enough to have one.
    judge = Judge(limits, median(map(median, walls)), RISK / max(len(borders), 1))
    seconds = [part.seconds(times) for part in parts]
    long_parts = sum(max(map(max, filter(None, each)), default=0) >= limits.floor_s(judge.wall_s) for each in seconds)
    part_judge = replace(judge, risk=judge.risk / (1 + long_parts))

    courses = [TimeCourse(Scope.WALL, _explained(_course(walls, judge), borders, judge, None))]
    if not versions[0].runs[0].within:
        outside = _course([tuple(each.outside_s for each in runs) for runs in times], part_judge)
        courses.append(TimeCourse(Scope.OUTSIDE, _explained(outside, borders, part_judge, set())))
    of_parts = (part.course(each, borders, part_judge) for part, each in zip(parts, seconds, strict=True))
    courses += sorted(of_parts, key=lambda each: -each.course.peak)
    return History(
        tuple(versions),
        ((), *(differences(before.runs, after.runs) for before, after in pairwise(versions))),
        tuple(courses),
        _efficiencies(versions, limits, judge.risk),
    )


class _Border:
    """What happened between a version and its predecessor."""

    def __init__(self, base: list[RunTimes], new: list[RunTimes]) -> None:
        self._sides = base, new
        self.functions = matched_functions(regions_of(base), regions_of(new))
        self.regrouped = {id for function in self.functions for match in function.regrouped for id in match.ids}

    @cached_property
    def pool(self) -> Pool:
        return Pool(*self._sides, self.functions)

    @cached_property
    def disturbance_s(self) -> float:
        return disturbance_s(*([times.run for times in side] for side in self._sides))


@dataclass(frozen=True, slots=True)
class _Part:
    """A region or a function, with its regions in each version that has any. At `breaks` they stand for other code."""

    scope: Scope
    regions: dict[int, tuple[Region, ...]]
    breaks: frozenset[int] = frozenset()

    def seconds(self, times: list[list[RunTimes]]) -> list[Runs]:
        seconds: list[Runs] = [()] * len(times)
        for at, regions in self.regions.items():
            ids = {region.id for region in regions}
            if not any(each.is_throttled(ids) for each in times[at]):
                seconds[at] = tuple(each.inside_s(ids) for each in times[at])
        return seconds

    def course(self, seconds: list[Runs], borders: dict[int, _Border], judge: Judge) -> TimeCourse:
        ids = {region.id for regions in self.regions.values() for region in regions}
        edges = {at for at in borders if (at in self.regions) != (at - 1 in self.regions)} | self.breaks
        course = _explained(_course(seconds, judge, edges), borders, judge, ids)
        steps = [Step(at, at - 1, Change(seconds[at - 1], seconds[at], self._edge(at))) for at in edges]
        course = replace(course, steps=tuple(sorted((*course.steps, *steps), key=lambda step: step.version)))
        return TimeCourse(self.scope, course, Match(self.regions[min(self.regions)], self.regions[max(self.regions)]))

    def _edge(self, at: int) -> Verdict:
        if at not in self.regions:
            return Verdict.REMOVED
        return Verdict.REGROUPED if at - 1 in self.regions else Verdict.ADDED


def _region_parts(borders: dict[int, _Border], times: list[list[RunTimes]]) -> Iterator[_Part]:
    by_id: dict[str, dict[int, tuple[Region, ...]]] = defaultdict(dict)
    for at, runs in enumerate(times):
        for region in regions_of(runs):
            by_id[region.id][at] = (region,)
    for id, regions in by_id.items():
        yield _Part(Scope.REGION, regions, frozenset(at for at, border in borders.items() if id in border.regrouped))


def _function_parts(borders: dict[int, _Border]) -> list[_Part]:
    """Of the functions whose regions came or went while they stayed, each followed through its renames."""
    by_name: dict[tuple[str, str], dict[int, tuple[Region, ...]]] = {}
    wanted = {}
    for at, border in borders.items():
        for function in border.functions:
            base, new = function.whole.base, function.whole.new
            regions = by_name.pop(function_of((base or new)[0]), {})
            by_name[function_of(function.whole.first)] = regions
            regions |= {version: side for version, side in ((at - 1, base), (at, new)) if side}
            if function.regrouped and base and new:
                wanted[id(regions)] = regions
    return [_Part(Scope.FUNCTION, regions) for regions in wanted.values()]


def _course(values: list[Runs], judge: Judge, edges: Set[int] = frozenset()) -> Course:
    """No level reaches across an edge."""
    levels, steps = [], []
    for first, end in pairwise((0, *sorted(edges), len(values))):
        found = find_steps({at: values[at] for at in range(first, end) if values[at]}, judge)
        levels += found[0]
        steps += found[1]
    return Course(tuple(values), tuple(levels), tuple(steps))


def _explained(course: Course, borders: dict[int, _Border], judge: Judge, ids: set[str] | None) -> Course:
    """Marks the steps that load or moved time explains. `ids` is None for the wall time, which cannot move."""
    steps = []
    for step in course.steps:
        change, border = step.change, borders[step.version]
        if change.verdict in CHANGES and replace(judge, disturbance_s=border.disturbance_s).is_disturbed(change):
            change = replace(change, verdict=Verdict.DISTURBED)
        steps.append(replace(step, change=change if ids is None else border.pool.unless_moved(change, ids, judge)))
    return replace(course, steps=tuple(steps))


def _efficiencies(versions: Sequence[Version], limits: Limits, risk: float) -> dict[str, Course]:
    measured = [[efficiencies(Ledger(run)) for run in version.runs] for version in versions]
    names = list(dict.fromkeys(name for runs in measured for run in runs for name in run))
    # Without MPI, OpenMP's factors are those of the whole.
    if not any(name.startswith("mpi_") for name in names):
        names = [name for name in names if not name.startswith("openmp_")]
    judge = Judge(Limits(limits.percent, 0, _LEAST_EFFICIENCY_STEP), 0, risk / len(names))
    return {
        name: _course([tuple(filter(None, (run.get(name) for run in runs))) for runs in measured], judge)
        for name in names
    }
