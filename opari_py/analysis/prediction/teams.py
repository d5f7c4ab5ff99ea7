"""A parallel region as phases between barriers, and its time with any number of threads."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from math import log2

import numpy as np

from opari_py.analysis.barriers import LONGEST_WAKE_S
from opari_py.analysis.call_tree import BARRIERS, Part
from opari_py.analysis.prediction.constructs import COUNTLESS, Construct
from opari_py.analysis.prediction.costs import Costs
from opari_py.analysis.prediction.loops import Loop, read_loop
from opari_py.analysis.prediction.model import AS_IT_IS, Limit, Times, WhatIf
from opari_py.analysis.prediction.schedules import IN_BLOCKS, ONE_BY_ONE
from opari_py.analysis.prediction.task_graph import Graph
from opari_py.analysis.prediction.tasks import TaskGraphs, TaskSums, time_of_sums, work_by_region
from opari_py.analysis.prediction.work import ALONE, LOOPS, SECTIONS, Work, is_task
from opari_py.model.roles import RegionRole as Role

_SHARING = (*LOOPS, *SECTIONS, Role.SINGLE, Role.WORKSHARE, Role.WORKSHARING)
# A `sections` construct with more than this share of its work outside any `section` begins with an unnamed one.
_UNNAMED_SECTION = 0.01
# So little work between a construct and the next barrier cannot make up for its unevenness.
_TRIFLE = 0.01
# The tasks' measured work over their logged work, up to which the log has as good as all of it.
_MOSTLY_LOGGED = 1.1
# What a fork, a join or a barrier costs two threads that spin: half of the empty `parallel for` in docs/speed.md.
USUAL_MEETING_S = 0.6e-6


@dataclass(slots=True)
class Phase:
    """What comes before one barrier, in order. The team meets that barrier `rounds` times."""

    rounds: float
    constructs: list[Construct] = field(default_factory=list)
    task_sums: list[TaskSums] = field(default_factory=list)
    graphs: TaskGraphs | None = None

    @property
    def regions(self) -> set[int]:
        of_tasks = (region for each in self.task_sums for region in (each.region, *(h.region for h in each.holds)))
        return {
            *(self.graphs.regions if self.graphs else ()),
            *of_tasks,
            *(region for each in self.constructs for region in each.regions),
        }

    def times(self, threads: int, what_if: WhatIf) -> Times:
        times, clocks_s = Times(), np.zeros(threads)
        later_s = sum(each.work_s for each in self.constructs)
        for construct in self.constructs:
            later_s -= construct.work_s
            clocks_s, own = construct.run(clocks_s, what_if, later_s <= _TRIFLE * construct.work_s)
            times.add(own)
        if self.graphs:
            times.add(self.graphs.times(threads, what_if))
        if self.task_sums:
            others_s = sum(each.work_s * what_if.factor_of(each.region) for each in self.constructs)
            times.add(time_of_sums(self.task_sums, threads, what_if, others_s, times.total_s))
        return times


class Team:
    """An outermost parallel region of a main thread. At the `size` that it had, its time is the `measured_s`."""

    def __init__(self, work: Work, path: int, is_fixed: bool, graphs: list[Graph]) -> None:
        self._work, self.path, self.region, self.is_fixed = work, path, work.region_of(path), is_fixed
        self.size = len(work.members(path))
        self.measured_s = float(work.inclusive_s[path, work.main])
        barriers = [each for each in work.tree.paths(*BARRIERS) if work.tree.team[each] == path]
        self._meetings = float(work.visits[barriers, work.main].sum() + work.visits[path, work.main])
        self.loops: list[Loop] = []
        self._phases = self._read_phases([each for each in graphs if work.tree.outermost_team[each.host] == path])
        self.graphs = [phase.graphs for phase in self._phases if phase.graphs]
        self._known: dict[tuple[int, int, WhatIf], Times] = {}
        modelled_s = self._modelled(self.size, AS_IT_IS).total_s
        rest_s = self.measured_s - modelled_s
        self._forks_s = float(np.clip(rest_s, 0, self._most_for_forks_s())) if modelled_s else self.measured_s
        # What is left is unevenness that the sums hide, or threads that got in each other's way.
        self._stretch = (self.measured_s - self._forks_s) / modelled_s if modelled_s else 1.0

    def times(self, threads: int, what_if: WhatIf = AS_IT_IS) -> Times:
        size = self.size if self.is_fixed else threads
        times = Times()
        # One thread waits for no other.
        times.add(self._modelled(size, what_if), self._stretch if size > 1 or self.size == 1 else min(self._stretch, 1))
        if self.size > 1:
            times[self.region, Limit.FORKS] += self._forks_s * log2(size) / log2(self.size)
        else:
            times[self.region, Limit.FORKS] += self._forks_s + self._meetings * USUAL_MEETING_S * log2(size)
        if size < threads:
            for region in [region for region, limit in times if limit is Limit.WORK]:
                unshared_s = times[region, Limit.WORK] * (1 - size / threads)
                times[region, Limit.WORK] -= unshared_s
                times[region, Limit.FIXED_TEAM] += unshared_s * (not what_if.balances(region))
        return times

    def _modelled(self, threads: int, what_if: WhatIf) -> Times:
        times = Times()
        for number, phase in enumerate(self._phases):
            key = (number, threads, what_if if what_if.region in phase.regions else AS_IT_IS)
            if key not in self._known:
                self._known[key] = phase.times(threads, key[2])
            times.add(self._known[key])
        return times

    def _most_for_forks_s(self) -> float:
        """Each barrier is taken to cost at most what waking a member did."""
        work, path = self._work, self.path
        if self.size == 1:
            return self.measured_s
        wakes = work.visits[path].sum() - work.visits[path, work.main]
        wake_s = min(work.startup_s[path].sum() / wakes, LONGEST_WAKE_S) if wakes else 0.0
        return float(wake_s * self._meetings)

    def _read_phases(self, graphs: list[Graph]) -> list[Phase]:
        work, tree = self._work, self._work.tree
        inside = [path for path in range(self.path, tree.size - 1) if tree.outermost_team[path] == self.path]
        hosts = [path for path in inside if work.host[path] == path and work.visits[path].any()]
        phases: dict[int, Phase] = {}
        tasks: dict[tuple[int, int], list[int]] = defaultdict(list)
        # The team's own code is one sum, and is put ahead of its last barrier.
        for path in sorted(hosts, key=lambda path: (self._barrier(path) == path, tree.order(path))):
            barrier = self._barrier(path)
            phase = phases.setdefault(barrier, Phase(max(work.visits[barrier].max(), 1)))
            if is_task(tree.region(path)):
                tasks[barrier, work.region_of(path)].append(path)
            elif construct := self._construct(path, phase.rounds):
                phase.constructs.append(construct)
        self._add_tasks(phases, tasks, graphs)
        return list(phases.values())

    def _add_tasks(
        self, phases: dict[int, Phase], tasks: dict[tuple[int, int], list[int]], graphs: list[Graph]
    ) -> None:
        """`tasks` has their paths by barrier and region. Logged graphs stand for all tasks of their regions."""
        work, logged_s = self._work, work_by_region(graphs)
        measured_s: dict[int, float] = defaultdict(float)
        for (barrier, region), paths in tasks.items():
            measured_s[region] += work.hosted_s[paths].sum()
            if region not in logged_s:
                phases[barrier].task_sums.append(TaskSums.read(work, paths, phases[barrier].rounds))
        by_barrier = defaultdict(list)
        for graph in graphs:
            by_barrier[self._barrier(graph.host)].append(graph)
        for barrier, own in by_barrier.items():
            if not (regions := work_by_region(own).keys() & measured_s.keys()):
                continue
            weight = sum(measured_s[each] for each in regions) / sum(logged_s[each] for each in regions)
            phases.setdefault(barrier, Phase(len(own))).graphs = TaskGraphs(work, own, weight, self.size)
            if weight > _MOSTLY_LOGGED:
                message = (
                    f"Only the first {1 / weight:.0%} of their work was logged, and the rest is taken to be like it."
                )
                work.assume(
                    "task-graph", message, next(paths[0] for (_, each), paths in tasks.items() if each in regions)
                )

    def _barrier(self, path: int) -> int:
        """The one that ends a construct's phase. That of a task is where it ran."""
        tree = self._work.tree
        for each in (path, *tree.above(path)):
            region = tree.region(each)
            if each == self.path:
                break
            if tree.parts[each] is Part.BARRIER or (region.role in _SHARING and "nowait" not in region.flags):
                return each
            if region.role in (*_SHARING, Role.MASKED):
                return tree.next_barrier(each)
        return self.path if path == self.path or is_task(tree.region(path)) else tree.next_barrier(path)

    def _construct(self, path: int, rounds: float) -> Construct | None:
        work = self._work
        role, holds = work.tree.region(path).role, work.holds[path]
        if role in SECTIONS:
            sections = [each for each in work.tree.children[path] if work.tree.region(each).role is Role.SECTION]
            holds = [hold for each in (path, *sections) for hold in work.holds[each]]
            construct = self._sections(path, sections)
        elif role is Role.SECTION or not work.hosted_s[path].any():
            return None
        elif role in LOOPS:
            self.loops.append(read_loop(work, path))
            construct = self.loops[-1].construct
        else:
            construct = self._alone(path, rounds) if role in ALONE else self._in_all_threads(path, role)
        iterations = sum(weight * costs.iterations for weight, costs in construct.visits)
        construct = replace(construct, holds=tuple(replace(each, count=each.count / iterations) for each in holds))
        if role in LOOPS:
            self.loops[-1] = replace(self.loops[-1], construct=construct)
        return construct

    def _sections(self, path: int, sections: list[int]) -> Construct:
        work = self._work
        executions = work.visits[path].max()
        sections = sorted(sections, key=lambda each: work.tree.region(each).line)
        each_s = work.hosted_s[[path, *sections]].sum(axis=1) / executions
        if sections and each_s[0] <= _UNNAMED_SECTION * each_s.sum():
            each_s = each_s[1:]
        schedule = IN_BLOCKS if work.is_llvm else ONE_BY_ONE
        return Construct(path, work.region_of(path), ((executions, Costs.of_each(each_s)),), schedule)

    def _alone(self, path: int, rounds: float) -> Construct:
        work, is_single = self._work, self._work.tree.region(path).role is Role.SINGLE
        # Without a barrier between them, several visits of a `single` run side by side.
        visits = work.visits[path].max()
        together = max(round(visits / rounds), 1) if is_single else 1
        costs = Costs.even(together, work.hosted_s[path].sum() * together / visits)
        schedule = ONE_BY_ONE if is_single else IN_BLOCKS
        return Construct(path, work.region_of(path), ((visits / together, costs),), schedule, (), Limit.ONE_THREAD)

    def _in_all_threads(self, path: int, role: Role) -> Construct:
        work = self._work
        rounds = min(work.visits[path].max(), work.visits[self._barrier(path)].max()) or 1
        each_s = work.hosted_s[path, work.members(self.path)] / rounds
        # GCC's code makes no call for a static loop, so without probes that looks like the team's own code.
        if role in (Role.WORKSHARE, Role.WORKSHARING) or {"spmd", "by-call"} & {*work.tree.region(self.path).flags}:
            work.assume("divided-work", "This work is taken to be divided evenly among any number of threads.", path)
            costs = Costs.of_blocks(IN_BLOCKS.edges(COUNTLESS, len(each_s)), each_s)
            return Construct(path, work.region_of(path), ((rounds, costs),))
        message = "Each further thread is taken to repeat this work, which lies in no worksharing construct."
        work.assume("repeated-work", message, path)
        costs = Costs.of_each(each_s)
        return Construct(path, work.region_of(path), ((rounds, costs),), scarcity=Limit.EVERY_THREAD)
