"""Whether one time, measured in two series of runs, has changed."""

from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import median

from opari_py.analysis.significance import ratio_interval

# Keeps the logarithm of a time of 0 finite.
_SHORTEST_S = 1e-9
# Among three runs, one that is far off makes any interval wide. Sides that are this far apart in all runs need none.
_GROSS = 1.5


class Verdict(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    SAME = "same"
    NOISE = "noise"
    NEGLIGIBLE = "negligible"
    THROTTLED = "throttled"
    ADDED = "added"
    REMOVED = "removed"
    DISTURBED = "disturbed"
    MOVED = "moved"
    REGROUPED = "regrouped"
    SPIKE = "spike"


CHANGES = (Verdict.SLOWER, Verdict.FASTER)


@dataclass(frozen=True, slots=True)
class Limits:
    """A change counts if it is over `percent` of the region, `share` percent of the run, and `seconds`."""

    percent: float = 5
    share: float = 1
    seconds: float = 0.005

    def floor_s(self, wall_s: float) -> float:
        return max(self.seconds, self.share / 100 * wall_s)


@dataclass(frozen=True, slots=True)
class Change:
    """`base` and `new` have the seconds in each run, and are empty for a side that lacks the region.

    `interval` bounds `percent` with the probability `confidence`. There is none with too few runs.
    """

    base: tuple[float, ...]
    new: tuple[float, ...]
    verdict: Verdict
    interval: tuple[float, float] | None = None
    confidence: float | None = None

    @property
    def base_s(self) -> float | None:
        return median(self.base) if self.base else None

    @property
    def new_s(self) -> float | None:
        return median(self.new) if self.new else None

    @property
    def change_s(self) -> float:
        return (self.new_s or 0) - (self.base_s or 0)

    @property
    def percent(self) -> float | None:
        """None too where the two times are not those of the same code."""
        if not (self.base_s and self.new) or self.verdict is Verdict.REGROUPED:
            return None
        return 100 * self.change_s / self.base_s

    @property
    def is_gross(self) -> bool:
        return min(self.new) > _GROSS * max(self.base) or min(self.base) > _GROSS * max(self.new)


@dataclass(frozen=True, slots=True)
class Judge:
    """`risk` is the probability with which a time that has not changed may pass the test as slower.

    `disturbance_s` is how much longer other processes may have made the new runs; below 0, the base's.
    """

    limits: Limits
    wall_s: float
    risk: float
    disturbance_s: float = 0.0

    def __call__(self, base: tuple[float, ...], new: tuple[float, ...]) -> Change:
        if not (base and new):
            return Change(base, new, Verdict.REMOVED if base else Verdict.ADDED)
        change = self._with_interval(Change(base, new, Verdict.SAME))
        return replace(change, verdict=self._verdict(change))

    @property
    def offset_s(self) -> float:
        """Added before a logarithm, so that scatter among times too short to count does not look like a factor."""
        return max(self.limits.seconds, _SHORTEST_S)

    def size_verdict(self, base_s: float, change_s: float) -> Verdict:
        """By the limits alone."""
        if abs(change_s) <= self.limits.percent / 100 * base_s:
            return Verdict.SAME
        if abs(change_s) < self.limits.floor_s(self.wall_s):
            return Verdict.NEGLIGIBLE
        return Verdict.SLOWER if change_s > 0 else Verdict.FASTER

    def is_disturbed(self, change: Change) -> bool:
        base_s = median(change.base)
        undisturbed = self.size_verdict(base_s, change.change_s - self.disturbance_s)
        return undisturbed is not self.size_verdict(base_s, change.change_s)

    def _verdict(self, change: Change) -> Verdict:
        verdict = self.size_verdict(median(change.base), change.change_s)
        if verdict not in CHANGES:
            return verdict
        if self.is_disturbed(change):
            return Verdict.DISTURBED
        quick, slow = (change.base, change.new) if verdict is Verdict.SLOWER else (change.new, change.base)
        if change.interval:
            is_clear = not change.interval[0] <= 0 <= change.interval[1] or change.is_gross
        else:
            is_clear = min(slow) > max(quick)
        return verdict if is_clear else Verdict.NOISE

    def _with_interval(self, change: Change) -> Change:
        offset_s = self.offset_s
        base, new = ([seconds + offset_s for seconds in side] for side in (change.base, change.new))
        ratios, base_s = ratio_interval(base, new, self.risk), median(change.base)
        if ratios is None or change.percent is None:
            return change
        low, high = (100 * (ratio - 1) * (base_s + offset_s) / base_s for ratio in ratios)
        # The percentage is that of the medians, which may lie a little beside the trimmed means.
        interval = max(min(low, change.percent), -100.0), max(high, change.percent)
        return replace(change, interval=interval, confidence=1 - 2 * self.risk)
