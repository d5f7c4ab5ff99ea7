"""What a prediction is made of."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum

from opari_py.measurement.model import Region, Run


class Limit(StrEnum):
    """Why a stretch of wall time is there. All but WORK stay, or grow, as threads are added."""

    WORK = "work"
    SERIAL = "serial"
    ONE_THREAD = "one-thread"
    EVERY_THREAD = "every-thread"
    FEW_ITERATIONS = "few-iterations"
    UNEVEN = "uneven-iterations"
    LOCK = "lock"
    SPAN = "task-span"
    FORKS = "forks"
    SCHEDULING = "scheduling"
    FIXED_TEAM = "fixed-team"
    SLOWER_WORK = "slower-work"
    MPI = "mpi"
    DEVICE = "device"
    UNKNOWN = "unknown"


class Times(defaultdict[tuple[int, Limit], float]):
    """Wall seconds by a region's index and limit. The index is NO_PARENT outside any region."""

    def __init__(self) -> None:
        super().__init__(float)

    @property
    def total_s(self) -> float:
        return float(sum(self.values()))

    def add(self, other: "Times", factor: float = 1.0) -> None:
        for key, seconds in other.items():
            self[key] += seconds * factor


@dataclass(frozen=True, slots=True)
class WhatIf:
    """A change to the work of one region: it is shared evenly among the threads, or takes `factor` of its time."""

    region: int | None = None
    is_balanced: bool = False
    factor: float = 1.0

    def balances(self, region: int) -> bool:
        return self.is_balanced and region == self.region

    def factor_of(self, region: int) -> float:
        return self.factor if region == self.region else 1.0


AS_IT_IS = WhatIf()


@dataclass(frozen=True, slots=True)
class Assumption:
    """What the run does not tell, and was taken to be so. Without a region it is about the whole run."""

    code: str
    message: str
    region: Region | None = None


@dataclass(frozen=True, slots=True)
class RegionTime:
    """A region's part of the wall time, without the regions inside it that have a row of their own.

    The gains are what the whole run would save. `work_s` and `span_s` are those of its graphs, if it is a task.
    """

    region: Region | None
    limits: dict[Limit, float]
    gain_if_balanced_s: float | None = None
    gain_if_twice_as_fast_s: float | None = None
    work_s: float | None = None
    span_s: float | None = None

    @property
    def wall_s(self) -> float:
        return sum(self.limits.values())

    @property
    def limit(self) -> Limit:
        return chief_limit(self.limits)


@dataclass(frozen=True, slots=True)
class Prediction:
    """`regions` has the longest first, and adds up to `wall_s`."""

    threads: int
    wall_s: float
    regions: tuple[RegionTime, ...]

    @property
    def limits(self) -> dict[Limit, float]:
        sums = {limit: sum(each.limits.get(limit, 0.0) for each in self.regions) for limit in Limit}
        return {limit: seconds for limit, seconds in sums.items() if seconds}

    @property
    def limit(self) -> Limit:
        return chief_limit(self.limits)

    @property
    def limiting(self) -> RegionTime | None:
        """The region with the most of the chief limit."""
        limit = self.limit
        return None if limit is Limit.WORK else max(self.regions, key=lambda each: each.limits.get(limit, 0.0))


@dataclass(frozen=True, slots=True)
class Forecast:
    """`measured_threads` is the size of the run's teams, and `scaled_threads` the counts at which `scale` ran it."""

    run: Run
    measured_threads: int
    predictions: tuple[Prediction, ...]
    assumptions: tuple[Assumption, ...]
    scaled_threads: tuple[int, ...] = ()


# Where less than this share of the time is anything but shared work, nothing limits it.
_LIMITING = 0.1


def chief_limit(limits: dict[Limit, float]) -> Limit:
    others = {limit: seconds for limit, seconds in limits.items() if limit is not Limit.WORK}
    if sum(others.values()) <= _LIMITING * sum(limits.values()):
        return Limit.WORK
    return max(others, key=others.__getitem__)
