"""How each region's time changes with the number of threads."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from opari_py.analysis.causes import CAUSES, TimeClass
from opari_py.analysis.growth import Growth, why_work_grows
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.machine import Machine
from opari_py.measurement.model import NO_PARENT, Region, Run

# A program that loses less than this share of its wall time has nothing that limits it.
_LIMITING = 0.05


@dataclass(frozen=True, slots=True)
class Point:
    """Speed-up and efficiency count from the fewest threads, and are None for a region that one side never ran."""

    threads: int
    seconds: float
    speedup: float | None
    efficiency: float | None


@dataclass(frozen=True, slots=True)
class Curve:
    """`region` is None for the code outside any.

    `excess_s` is its wall time at the most threads beyond what perfect scaling would leave, and `mostly` the class of
    time that grew most. The curves' times add up to the program's, and so do their excesses.
    """

    region: Region | None
    points: tuple[Point, ...]
    excess_s: float
    mostly: TimeClass


@dataclass(frozen=True, slots=True)
class Scaling:
    """`regions` has the largest excess first. `growth` is there if the limiting region's work itself grows."""

    program: tuple[Point, ...]
    regions: tuple[Curve, ...]
    limiting: Curve | None
    growth: Growth | None = None


def typical_runs(runs: Mapping[int, Sequence[Run]]) -> dict[int, Run]:
    """Of the runs with one number of threads, that with the median wall time. The fewest threads come first."""
    return {
        count: sorted(runs[count], key=lambda run: run.wall_s)[(len(runs[count]) - 1) // 2] for count in sorted(runs)
    }


def scaling(runs: Mapping[int, Sequence[Run]], machine: Machine | None = None) -> Scaling:
    counts, chosen = sorted(runs), list(typical_runs(runs).values())
    regions: dict[str | None, Region | None] = {}
    seconds: dict[str | None, np.ndarray] = defaultdict(lambda: np.zeros((len(counts), len(TimeClass))))
    for at, run in enumerate(chosen):
        ledger = Ledger(run)
        by_class = np.array([ledger.of(*CAUSES[name]) for name in TimeClass]) / len(run.threads)
        for path in (*range(len(run.paths)), NO_PARENT):
            # All that happens in a team counts for its parallel region.
            team = ledger.tree.outermost_team[path]
            region = None if path == NO_PARENT else ledger.tree.region(path if team == NO_PARENT else team)
            regions[region.id if region else None] = region
            seconds[region.id if region else None][at] += by_class[:, path]
    curves = []
    for key, region in regions.items():
        excess_s = seconds[key][-1] - seconds[key][0] * counts[0] / counts[-1]
        points = _points(counts, seconds[key].sum(axis=1).tolist())
        curves.append(Curve(region, points, float(excess_s.sum()), list(TimeClass)[int(excess_s.argmax())]))
    curves.sort(key=lambda curve: -curve.excess_s)
    is_limited = sum(curve.excess_s for curve in curves) > _LIMITING * chosen[-1].wall_s
    limiting, growth = curves[0] if is_limited else None, None
    if limiting and limiting.region and limiting.mostly in (TimeClass.USEFUL, TimeClass.UNKNOWN):
        growth = why_work_grows(chosen[0], chosen[-1], limiting.region, machine or Machine())
    return Scaling(_points(counts, [run.wall_s for run in chosen]), tuple(curves), limiting, growth)


def _points(counts: list[int], seconds: list[float]) -> tuple[Point, ...]:
    speedups = [seconds[0] / each if seconds[0] > 0 and each > 0 else None for each in seconds]
    return tuple(
        Point(count, each, speedup, speedup and speedup * counts[0] / count)
        for count, each, speedup in zip(counts, seconds, speedups, strict=True)
    )
