"""The tasks that a team makes and runs between two barriers."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil

from opari_py.analysis.prediction.constructs import busiest
from opari_py.analysis.prediction.model import AS_IT_IS, Limit, Times, WhatIf
from opari_py.analysis.prediction.queueing import Hold, by_lock
from opari_py.analysis.prediction.task_graph import Act, Graph, Task
from opari_py.analysis.prediction.task_scheduler import TaskScheduler
from opari_py.analysis.prediction.work import ALONE, LOOPS, SECTIONS, Work, is_task
from opari_py.measurement.model import NO_PARENT
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.model.roles import RegionRole

# Of a phase that is met many times, visits are simulated up to so many tasks.
_MOST_TASKS = 4000
# With more tasks than this, a change is not simulated: each region's part of the time follows its work.
_MOST_FOR_CHANGES = 2000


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
        message = "The graph of these tasks was not recorded, so they are taken to be alike and independent"
        remedy = "" if work.is_built_for_it else "; 'wrap --iterations' records larger graphs"
        work.assume("task-graph", f"{message}{remedy}.", paths[0])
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


def work_by_region(graphs: list[Graph]) -> dict[int, float]:
    """Of their explicit tasks."""
    work_s: dict[int, float] = defaultdict(float)
    for graph in graphs:
        for region, seconds in graph.work_s.items():
            work_s[region] += seconds
    return dict(work_s)


class TaskGraphs:
    """The logged visits of one phase. They stand for `weight` times as many, in a team of `size`."""

    def __init__(self, work: Work, graphs: list[Graph], weight: float, size: int) -> None:
        self._work, self._size = work, size
        self.work_s = {region: seconds * weight for region, seconds in work_by_region(graphs).items()}
        count = sum(1 for graph in graphs for root in graph.roots for _ in root.family())
        self._graphs = graphs[:: min(ceil(count / _MOST_TASKS), len(graphs))]
        self._weight = sum(self.work_s.values()) / (sum(work_by_region(self._graphs).values()) or 1)
        self._is_large = count * len(self._graphs) / len(graphs) > _MOST_FOR_CHANGES
        self._as_it_is: dict[int, Times] = {}
        self._held_s: Counter[int] = Counter()
        for task in (task for graph in self._graphs for root in graph.roots for task in root.family()):
            for act, value, lock_region in task.acts:
                if lock_region != NO_PARENT:
                    self._held_s[lock_region] += value if act is Act.WORK else 0
        self.regions = {*self.work_s, *self._held_s, *(root.region for graph in graphs for root in graph.roots)}

    @cached_property
    def span_s(self) -> float:
        """Summed over the visits."""
        schedulers = (TaskScheduler(None, self._work.is_llvm, AS_IT_IS, with_locks=False) for _ in self._graphs)
        return self._weight * sum(each.run(graph.roots) for each, graph in zip(schedulers, self._graphs, strict=True))

    def times(self, threads: int, what_if: WhatIf) -> Times:
        """What they add to the time that the code which makes them would take alone."""
        if threads not in self._as_it_is:
            self._as_it_is[threads] = self._simulated(threads, AS_IT_IS)
        if what_if.region in self.regions and not self._is_large:
            return self._simulated(threads, what_if)
        times = Times()
        for (region, limit), seconds in self._as_it_is[threads].items():
            is_gone = what_if.balances(region) and limit is not Limit.WORK
            times[region, limit] = 0 if is_gone else seconds * what_if.factor_of(region)
        return times

    def _simulated(self, threads: int, what_if: WhatIf) -> Times:
        times = Times()
        for graph in self._graphs:
            times.add(self._of_visit(graph, threads, what_if), self._weight)
        return times

    def _of_visit(self, graph: Graph, threads: int, what_if: WhatIf) -> Times:
        roots, factor, copies = self._roots(graph, threads)
        work_s = {region: seconds * what_if.factor_of(region) for region, seconds in graph.work_s.items()}
        each_s = [root.work_s * factor * what_if.factor_of(root.region) for root in roots]
        making_s = max(
            *(
                seconds / (threads if what_if.balances(root.region) else 1)
                for root, seconds in zip(roots, each_s, strict=True)
            ),
            sum(each_s) / threads,
        )
        shared_s = max((sum(each_s) + sum(work_s.values()) * copies) / threads, making_s)
        scheduler = TaskScheduler(threads, self._work.is_llvm, what_if, with_locks=False)
        free_s = max(scheduler.run(roots, factor), shared_s)
        times = Times()
        _spread(times, Limit.WORK, shared_s - making_s, work_s)
        # The tasks on the critical path are the ones that hold the others up.
        _spread(times, Limit.SPAN, free_s - shared_s, scheduler.critical_path() or work_s)
        for region, _ in self._held_s.most_common(1):
            locked_s = TaskScheduler(threads, self._work.is_llvm, what_if).run(roots, factor)
            times[region, Limit.LOCK] += max(locked_s - free_s, 0)
        return times

    def _roots(self, graph: Graph, threads: int) -> tuple[list[Task], float, float]:
        """For that many threads; the factor for their own work; and how many times the logged tasks they make."""
        region, roots = self._work.tree.region(graph.host), list(graph.roots)
        if region.role in LOOPS:
            return roots, min(len(roots) / threads, 1), 1
        is_by_all = len(roots) == self._size > 1 and region.role not in (*ALONE, *SECTIONS, RegionRole.SECTION)
        if not is_by_all or is_task(region) or "spmd" in self._work.tree.region(self._work.tree.team[graph.host]).flags:
            return roots, 1, 1
        return [roots[number % len(roots)] for number in range(threads)], 1, threads / len(roots)


def _spread(times: Times, limit: Limit, seconds: float, weights: Mapping[int, float]) -> None:
    total = sum(weights.values()) or 1
    for region, weight in weights.items():
        times[region, limit] += seconds * weight / total
