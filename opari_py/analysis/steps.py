"""Finds the versions at which a figure went from one level to another.

Each version starts as a level of its own. The two neighbours that are most alike are joined unless they differ by the
tests of `compare`, until all neighbours do.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import NormalDist, median

from opari_py.analysis.significance import RUNS_FOR_AN_INTERVAL
from opari_py.analysis.verdicts import CHANGES, Change, Judge, Verdict

# With fewer versions, their scatter cannot be told from their steps.
_VERSIONS_FOR_SCATTER = 7
# So many of the differences between neighbours are taken to hold no step.
_CALM_SHARE = 1 / 3
_SCATTERS_IN_A_STEP = 4


@dataclass(frozen=True, slots=True)
class Level:
    """`versions` are indices. `values` has all their runs, and `height` is the mean of their medians' logarithms."""

    versions: tuple[int, ...]
    values: tuple[float, ...]
    height: float

    def joined(self, later: "Level") -> "Level":
        versions = self.versions + later.versions
        height = (self.height * len(self.versions) + later.height * len(later.versions)) / len(versions)
        return Level(versions, self.values + later.values, height)

    def distance(self, other: "Level") -> float:
        """In units of one version's scatter, this is how many standard errors they are apart."""
        return abs(self.height - other.height) / math.sqrt(1 / len(self.versions) + 1 / len(other.versions))


@dataclass(frozen=True, slots=True)
class Step:
    """`version` is the first of the new level, and `previous` the last of the old. Both are indices."""

    version: int
    previous: int
    change: Change


def find_steps(values: Mapping[int, tuple[float, ...]], judge: Judge) -> tuple[list[Level], list[Step]]:
    """`values` has the runs of each version, in order. A single run that leaves the level and returns is a spike."""
    levels = [Level((at,), runs, math.log(median(runs) + judge.offset_s)) for at, runs in values.items()]
    test = _Test(judge, _scatter(levels), sum(map(len, values.values())) < RUNS_FOR_AN_INTERVAL)
    levels, spikes = _joined(levels, test), []
    while (at := _spike_among(levels)) is not None:
        step = _step(levels[at - 1], levels.pop(at), judge)
        spikes.append(replace(step, change=replace(step.change, verdict=Verdict.SPIKE)))
        levels = _joined(levels, test)
    steps = [_step(before, after, judge) for before, after in pairwise(levels)]
    return levels, sorted((*steps, *spikes), key=lambda step: step.version)


@dataclass(frozen=True, slots=True)
class _Test:
    judge: Judge
    scatter: float
    has_few_runs: bool

    def differ(self, before: Level, after: Level) -> bool:
        # The runs of one version are made together, and so are more alike than those of two that are as fast.
        if before.distance(after) < _SCATTERS_IN_A_STEP * self.scatter:
            return False
        change = self.judge(before.values, after.values)
        return change.verdict in CHANGES and bool(change.interval or change.is_gross or self.has_few_runs)


def _scatter(levels: list[Level]) -> float:
    """The standard deviation of a version's height about its level; 0 if it is not known."""
    if len(levels) < _VERSIONS_FOR_SCATTER:
        return 0.0
    distances = sorted(before.distance(after) for before, after in pairwise(levels))
    return distances[int(_CALM_SHARE * len(distances))] / NormalDist().inv_cdf((1 + _CALM_SHARE) / 2)


def _joined(levels: list[Level], test: _Test) -> list[Level]:
    levels = list(levels)
    # Of each level to the next. It is infinite once the two are found to differ.
    distances = [before.distance(after) for before, after in pairwise(levels)]
    while (least := min(distances, default=math.inf)) < math.inf:
        at = distances.index(least)
        if test.differ(levels[at], levels[at + 1]):
            distances[at] = math.inf
            continue
        levels[at : at + 2] = [levels[at].joined(levels[at + 1])]
        del distances[at]
        for border in range(max(at - 1, 0), min(at + 1, len(distances))):
            distances[border] = levels[border].distance(levels[border + 1])
    return levels


def _spike_among(levels: list[Level]) -> int | None:
    for at in range(1, len(levels) - 1):
        before, level, after = levels[at - 1 : at + 2]
        if len(level.values) == 1 and (level.height - before.height) * (after.height - level.height) < 0:
            return at
    return None


def _step(before: Level, after: Level, judge: Judge) -> Step:
    return Step(after.versions[0], before.versions[-1], judge(before.values, after.values))
