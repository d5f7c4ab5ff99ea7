"""How far two series of times are apart, given their scatter: the t interval of their logarithms' trimmed means.

Logarithms, because a disturbance grows with the time that it falls on. Trimmed, after Yuen and Dixon, because one run
in a few is often far off.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

# At each end, one value of this many is trimmed.
_TRIM_ONE_OF = 5
# With fewer on the two sides together, hardly any change would be outside the interval.
RUNS_FOR_AN_INTERVAL = 5
_LARGEST_LOGARITHM = 50
_HALVINGS = 50


@dataclass(frozen=True, slots=True)
class _Trimmed:
    """`squares` is the sum of squared deviations, with each trimmed value set to the nearest that is kept."""

    kept: int
    mean: float
    squares: float

    @classmethod
    def of(cls, values: Sequence[float], trims: bool) -> "_Trimmed":
        logarithms, cut = sorted(map(math.log, values)), len(values) // _TRIM_ONE_OF if trims else 0
        kept = logarithms[cut : len(values) - cut]
        clamped = [*kept, *[kept[0], kept[-1]] * cut]
        centre = fmean(clamped)
        return cls(len(kept), fmean(kept), sum((each - centre) ** 2 for each in clamped))


def ratio_interval(base: Sequence[float], new: Sequence[float], risk: float) -> tuple[float, float] | None:
    """The bounds of new over base, which are all above 0. The truth is beyond each with the probability `risk`.

    None if there are too few values to show their scatter.
    """
    if len(base) + len(new) < RUNS_FOR_AN_INTERVAL:
        return None
    # The scatter of a trimmed side says too little about one that keeps its far-off values.
    trims = min(len(base), len(new)) >= _TRIM_ONE_OF
    before, after = _Trimmed.of(base, trims), _Trimmed.of(new, trims)
    freedom = before.kept + after.kept - 2
    pooled = (before.squares + after.squares) / freedom * (1 / before.kept + 1 / after.kept)
    # Pooling claims too much where the side with fewer runs scatters more.
    apart = sum(side.squares / (side.kept * (side.kept - 1)) for side in (before, after) if side.kept > 1)
    margin = min(student_quantile(risk, freedom) * math.sqrt(max(pooled, apart)), _LARGEST_LOGARITHM)
    return math.exp(after.mean - before.mean - margin), math.exp(after.mean - before.mean + margin)


@cache
def student_quantile(risk: float, freedom: int) -> float:
    """The value that Student's t exceeds with the probability `risk`."""
    low, high = 0.0, math.pi / 2
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if _probability_within(middle, freedom) < 1 - 2 * risk else (low, middle)
    return math.sqrt(freedom) * math.tan(high)


def _probability_within(angle: float, freedom: int) -> float:
    """That |t| is below sqrt(freedom) * tan(angle). It is a finite series in the powers of the cosine."""
    is_odd = freedom % 2
    term, total = math.cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total
