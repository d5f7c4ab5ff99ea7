"""The tasks that a team makes and runs between two barriers."""

from dataclasses import dataclass
from math import ceil

from opari_py.analysis.prediction.constructs import busiest
from opari_py.analysis.prediction.model import Limit, Times, WhatIf
from opari_py.analysis.prediction.queueing import Hold, by_lock
from opari_py.analysis.prediction.work import Work
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.model.roles import RegionRole


@dataclass(frozen=True, slots=True)
class TaskSums:
    """Tasks of one region whose graph is not known: `count` in each of `rounds`, with `work_s` in all."""

    region: int
    rounds: float
    count: float
    work_s: float
    holds: tuple[Hold, ...]

    @classmethod
    def read(cls, work: Work, paths: list[int], rounds: float) -> "TaskSums":
        region = work.tree.region(paths[0])
        count = work.visits[paths].sum()
        if region.role is not RegionRole.TASK:
            count = sum(work.tallies(TallyKind.ITERATIONS, path).count.sum() for path in paths)
            # Unless a clause says otherwise, a library makes tasks for all threads.
            count = count if region.has_clause("grainsize", "num_tasks") or "by-task" not in region.flags else 0
        holds = tuple(hold for path in paths for hold in work.holds[path])
        message = "The graph of these tasks was not recorded, so they are taken to be alike and independent."
        work.assume("task-graph", message, paths[0])
        return cls(work.region_of(paths[0]), rounds, count / rounds, float(work.hosted_s[paths].sum()), holds)


def time_of_sums(sums: list[TaskSums], threads: int, what_if: WhatIf, others_s: float, alone_s: float) -> Times:
    """What they add to a phase whose other constructs hold `others_s` of work, and take `alone_s` without them."""
    times = Times()
    work_s = {each.region: each.work_s * what_if.factor_of(each.region) for each in sums}
    total_s, count = sum(work_s.values()), sum(each.count for each in sums)
    if not total_s:
        return times
    shared_s = max((total_s + others_s) / threads - alone_s, 0)
    is_divisible = any(what_if.balances(each.region) or not each.count for each in sums)
    in_waves_s = 0 if is_divisible else total_s / max(count, 1) * ceil(round(count / threads, 6)) - alone_s
    for region, seconds in work_s.items():
        times[region, Limit.WORK] += shared_s * seconds / total_s
        times[region, Limit.SPAN] += max(in_waves_s - shared_s, 0) * seconds / total_s
    holds = [hold for each in sums for hold in each.holds if not what_if.balances(hold.region)]
    if holds:
        hold = busiest(holds)
        held_s = by_lock(holds)[hold.lock] * what_if.factor_of(hold.region)
        times[hold.region, Limit.LOCK] += max(held_s - alone_s - times.total_s, 0)
    return times
