"""What a run tells of a worksharing loop: its schedule, its iterations and their costs."""

from dataclasses import dataclass, replace

import numpy as np

from opari_py.analysis.handling import TINY_TASK_S
from opari_py.analysis.prediction.constructs import COUNTLESS, Construct
from opari_py.analysis.prediction.costs import Costs
from opari_py.analysis.prediction.schedules import IN_BLOCKS, Schedule
from opari_py.analysis.prediction.visits import recorded_visits, thinned
from opari_py.analysis.prediction.work import Work
from opari_py.analysis.schedules import schedule_of
from opari_py.measurement.model import LoopPart, Tallies
from opari_py.measurement.tally_kinds import TallyKind

# Threads whose sums differ by less than this share show no trend.
_EVEN = 0.05


@dataclass(frozen=True, slots=True)
class Loop:
    """`iterations` is the mean for a visit, if it is known. `has_shape`: the run shows where the costly ones lie."""

    construct: Construct
    iterations: float | None
    has_shape: bool


def read_loop(work: Work, path: int) -> Loop:
    starts, fetches = (work.tallies(kind, path) for kind in (TallyKind.LOOPS, TallyKind.CHUNKS))
    schedule = _schedule(work, path, starts)
    iterations = starts.amount.sum() / starts.count.sum() if starts.count.sum() else work.tree.region(path).trips
    parts = [each for each in work.loop_parts[path] if each.is_probed] or _chunks(work, path)
    visits = recorded_visits(parts, schedule, int(starts.largest.max(initial=0)))
    if recorded_s := sum(weight * costs.total_s for weight, costs in visits):
        if iterations is None:
            iterations = sum(weight * costs.iterations for weight, costs in visits) / sum(each for each, _ in visits)
        if not parts[0].is_probed and (schedule.kind != "dynamic" or schedule.chunk > 1):
            message = "Only its chunks were timed, so the cost of an iteration is taken to change steadily"
            work.assume("iteration-costs", f"{message}{_remedy(work)}.", path)
        factor, has_shape = work.hosted_s[path].sum() / recorded_s, True
        visits = [(weight, costs.scaled(factor)) for weight, costs in thinned(visits)]
    else:
        costs, has_shape = _from_sums(work, path, schedule, iterations)
        visits = [(work.visits[path].max(), costs)]
    construct = Construct(path, work.region_of(path), tuple(visits), schedule)
    construct = replace(construct, chunk_s=chunk_cost_s(fetches) or 0.0, measured_chunks=float(fetches.count.sum()))
    return Loop(construct, None if iterations is None else float(iterations), has_shape)


def _chunks(work: Work, path: int) -> list[LoopPart]:
    """The chunks that hooks timed, unless those are few, or hold much that is not their own work."""
    parts, tree = work.loop_parts[path], work.tree
    if not parts or (parts[0].size == 1 and len(parts[0].seconds) == 1):
        return []
    inside = [each for each in range(path + 1, tree.size - 1) if path in tree.above(each)]
    foreign_s = sum((work.wait_s if work.host[each] == path else work.own_s)[each].sum() for each in inside)
    return parts if foreign_s <= _EVEN * work.hosted_s[path].sum() else []


def _from_sums(work: Work, path: int, schedule: Schedule, iterations: float | None) -> tuple[Costs, bool]:
    """A mean visit, from each thread's time in all. Those show its shape only if each thread had one block."""
    members = work.members(work.tree.team[path])
    by_thread_s = work.hosted_s[path, members] / work.visits[path].max()
    count = max(round(iterations), 1) if iterations is not None else _guessed_iterations(work, path, members)
    has_shape = schedule.is_in_blocks and len(members) > 1
    if has_shape and np.ptp(by_thread_s) > _EVEN * by_thread_s.max():
        message = "Only each thread's sum is known, so the cost of an iteration is taken to change steadily"
        work.assume("iteration-costs", f"{message}{_remedy(work)}.", path)
    else:
        work.assume("iteration-costs", f"Its iterations are taken to cost the same{_remedy(work)}.", path)
    if not has_shape:
        return Costs.even(count, by_thread_s.sum()), False
    costs = Costs.of_blocks(schedule.edges(count, len(members)), by_thread_s)
    return costs.scaled(by_thread_s.sum() / (costs.total_s or 1)), True


def _remedy(work: Work) -> str:
    if work.is_built_for_it:
        return "; it has no probe in its iterations"
    return "; 'wrap --iterations' can record that"


def chunk_cost_s(fetches: Tallies) -> float | None:
    """The mean of the calls for a chunk that were timed."""
    timed = fetches.amount.sum()
    return min(float(fetches.seconds.sum() / timed), TINY_TASK_S) if timed else None


def _schedule(work: Work, path: int, starts: Tallies) -> Schedule:
    region = work.tree.region(path)
    kind, chunk = schedule_of(region, starts)
    if kind is None:
        work.assume("schedule", "Its schedule is not known, and is taken to be static.", path)
        return IN_BLOCKS
    if chunk is None:
        work.assume("schedule", "Its chunk size is not known, and is taken to be 1.", path)
    is_monotonic = region.has_clause("ordered") or any("(monotonic" in each.lower() for each in region.clauses or ())
    return Schedule(kind, 1 if chunk is None else chunk, work.is_llvm, is_monotonic)


def _guessed_iterations(work: Work, path: int, members: list[int]) -> int:
    """A construct inside that all threads meet equally often is most likely met in each iteration."""
    executions = work.visits[path].max()
    inside = [work.visits[child, members] / executions for child in work.tree.children[path]]
    counts = [round(each.sum()) for each in inside if len(members) > 1 and np.ptp(each) <= 1 and each.min() >= 2]
    if counts:
        message = f"It is taken to have {min(counts)} iterations, since a construct in it is met that often"
        work.assume("iteration-count", f"{message}{_remedy(work)}.", path)
        return int(min(counts))
    work.assume("iteration-count", f"It is taken to have enough iterations for any team{_remedy(work)}.", path)
    return COUNTLESS
