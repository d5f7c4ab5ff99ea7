"""Which regions got slower or faster between two series of runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import median

from opari_py.analysis.views import by_region
from opari_py.measurement.model import Region, Run

# A change must be this many times the runs' own scatter.
_NOISE_FACTOR = 2


class Verdict(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    SAME = "same"
    NOISE = "noise"
    NEGLIGIBLE = "negligible"
    THROTTLED = "throttled"
    ADDED = "added"
    REMOVED = "removed"


@dataclass(frozen=True, slots=True)
class Limits:
    """A change counts if it is over `percent` of the region, `share` percent of the run, and `seconds`."""

    percent: float = 5
    share: float = 1
    seconds: float = 0.005


@dataclass(frozen=True, slots=True)
class Timing:
    """A region's time on its slowest thread, in each run of a series."""

    region: Region
    seconds: tuple[float, ...]
    is_throttled: bool

    @property
    def median_s(self) -> float:
        return median(self.seconds)

    @property
    def scatter_s(self) -> float:
        """The median absolute deviation, which one disturbed run does not move."""
        return median(abs(each - self.median_s) for each in self.seconds)


@dataclass(frozen=True, slots=True)
class Comparison:
    """`count` is above one where regions of one kind in a function are compared as their sum."""

    region: Region
    count: int
    base_s: float | None
    new_s: float | None
    verdict: Verdict

    @property
    def change_s(self) -> float:
        return (self.new_s or 0) - (self.base_s or 0)

    @property
    def percent(self) -> float | None:
        return 100 * self.change_s / self.base_s if self.base_s and self.new_s is not None else None


@dataclass(frozen=True, slots=True)
class Compared:
    regions: tuple[Comparison, ...]
    base_runs: int
    new_runs: int
    base_wall_s: float
    new_wall_s: float


def compare(base: Sequence[Run], new: Sequence[Run], limits: Limits) -> Compared:
    base_wall_s, new_wall_s = (median(run.wall_s for run in runs) for runs in (base, new))
    floor_s = max(limits.seconds, limits.share / 100 * base_wall_s)
    before, after = _families(base), _families(new)
    rows = []
    for family in {**before, **after}:
        old, now = before[family], after[family]
        if old.keys() == now.keys():
            rows += [_judge([old[id]], [now[id]], limits.percent, floor_s) for id in now]
        else:  # an id holds an ordinal, so with one region more or less the others may have swapped ids
            rows.append(_judge(list(old.values()), list(now.values()), limits.percent, floor_s))
    rows.sort(key=lambda row: (row.verdict is not Verdict.SLOWER, -abs(row.change_s), row.region.id))
    return Compared(tuple(rows), len(base), len(new), base_wall_s, new_wall_s)


def _families(runs: Sequence[Run]) -> defaultdict[tuple[str, ...], dict[str, Timing]]:
    """The regions by id, among those of the same construct in the same function."""
    regions: dict[str, Region] = {}
    seconds: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * len(runs))
    throttled = set()
    for number, run in enumerate(runs):
        for row in by_region(run):
            region = run.regions[row.key]
            regions[region.id] = region
            seconds[region.id][number] += max((figures.inclusive_s for _, figures in row.threads()), default=0)
            if row.figures.untimed_visits:
                throttled.add(region.id)
    families: defaultdict[tuple[str, ...], dict[str, Timing]] = defaultdict(dict)
    for id, region in regions.items():
        kind = region.construct if region.group in ("openmp", "openacc") else region.name
        families[region.file, region.function, region.group, kind][id] = Timing(
            region, tuple(seconds[id]), id in throttled
        )
    return families


def _sum(timings: list[Timing]) -> Timing:
    first = min(timings, key=lambda timing: timing.region.line)
    seconds = tuple(map(sum, zip(*(timing.seconds for timing in timings), strict=True)))
    return Timing(first.region, seconds, any(timing.is_throttled for timing in timings))


def _judge(olds: list[Timing], news: list[Timing], percent: float, floor_s: float) -> Comparison:
    count = max(len(olds), len(news))
    if not olds:
        return Comparison(_sum(news).region, count, None, _sum(news).median_s, Verdict.ADDED)
    if not news:
        return Comparison(_sum(olds).region, count, _sum(olds).median_s, None, Verdict.REMOVED)
    old, new = _sum(olds), _sum(news)
    return Comparison(new.region, count, old.median_s, new.median_s, _verdict(old, new, percent, floor_s))


def _verdict(old: Timing, new: Timing, percent: float, floor_s: float) -> Verdict:
    if old.is_throttled or new.is_throttled:
        return Verdict.THROTTLED
    change_s = abs(new.median_s - old.median_s)
    if change_s <= percent / 100 * old.median_s:
        return Verdict.SAME
    if change_s < floor_s:
        return Verdict.NEGLIGIBLE
    quick, slow = sorted((old, new), key=lambda timing: timing.median_s)
    # A disturbance only ever adds time, so the slower side's best run must be slower too.
    if change_s <= _NOISE_FACTOR * max(old.scatter_s, new.scatter_s) or min(slow.seconds) <= quick.median_s:
        return Verdict.NOISE
    return Verdict.SLOWER if slow is new else Verdict.FASTER
