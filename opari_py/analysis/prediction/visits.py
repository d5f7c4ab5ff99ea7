"""The costs of a loop's visits, from what each thread recorded of its iterations or chunks."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil

import numpy as np

from opari_py.analysis.prediction.costs import Costs
from opari_py.analysis.prediction.schedules import Schedule
from opari_py.measurement.model import Counts, LoopPart, Seconds

# Of more visits, so many are simulated.
_MOST_VISITS = 32


def recorded_visits(parts: Iterable[LoopPart], schedule: Schedule, most_trips: int) -> list[tuple[float, Costs]]:
    """Each with the number of visits that it stands for. `most_trips` is that of the longest, if a hook saw it."""
    by_visit: dict[tuple[int, int, bool], list[LoopPart]] = defaultdict(list)
    for part in parts:
        by_visit[part.forked_at, part.number, part.size == 1].append(part)
    visits = [(each[0], _bins(each, schedule)) for _, each in sorted(by_visit.items())]
    if all(first.is_probed for first, _ in visits):
        return [(float(first.weight), Costs.of_bins(sizes, seconds)) for first, (sizes, seconds) in visits]
    step = ceil(max(sizes.sum() for _, (sizes, _) in visits) / most_trips) if most_trips else 1
    return [
        (float(first.weight), Costs.of_blocks(np.append(0, np.cumsum(-(-sizes // step))), seconds))
        for first, (sizes, seconds) in visits
    ]


def thinned(visits: list[tuple[float, Costs]]) -> list[tuple[float, Costs]]:
    """A few that have the same work in all. A visit's chance to be one of them is its share of that work."""
    work_s = np.array([weight * costs.total_s for weight, costs in visits])
    if len(visits) <= _MOST_VISITS or not work_s.any():
        return visits[:_MOST_VISITS]
    order = np.argsort([costs.total_s for _, costs in visits])
    share_s = work_s.sum() / _MOST_VISITS
    picks = order[np.searchsorted(np.cumsum(work_s[order]), (np.arange(_MOST_VISITS) + 0.5) * share_s)]
    counts = np.bincount(picks)
    return [(counts[each] * share_s / visits[each][1].total_s, visits[each][1]) for each in np.flatnonzero(counts)]


def _bins(parts: list[LoopPart], schedule: Schedule) -> tuple[Counts, Seconds]:
    """Their sizes and seconds, in the loop's order."""
    parts = sorted(parts, key=lambda part: part.member)
    sizes = np.concatenate([part.iterations for part in parts])
    seconds = np.concatenate([part.seconds for part in parts])
    order = np.argsort(np.concatenate([_places(part, schedule) for part in parts]), kind="stable")
    return sizes[order], seconds[order]


def _places(part: LoopPart, schedule: Schedule) -> Counts:
    """For each bin, a number that rises with the index of its first iteration."""
    if part.is_by_chunk:
        # A loop inside an iteration may have cleared the mark of its chunk.
        marked = np.maximum.accumulate(np.where(part.keys != 0, np.arange(len(part.keys)), 0))
        return (part.keys[marked] ^ np.uint64(1 << 63)).view(np.int64)
    if schedule.is_in_blocks:
        return np.full(len(part.keys), part.member)
    if schedule.is_static:
        places: Counts = (np.cumsum(part.iterations) - part.iterations) // schedule.chunk * part.size + part.member
        return places
    return part.keys.view(np.int64)
