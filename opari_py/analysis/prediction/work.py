"""One process's profile as plain work: by construct and thread, without any waiting for other threads."""

from collections import defaultdict
from itertools import takewhile

import numpy as np

from opari_py.analysis.call_tree import TEAMS, CallTree, Part
from opari_py.analysis.prediction.model import Assumption
from opari_py.analysis.prediction.queueing import ORDERED, Hold
from opari_py.measurement.model import NO_PARENT, LoopPart, Region, Seconds, Tallies
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.model.roles import RegionRole as Role

LOOPS = (Role.LOOP, Role.TEAM_LOOP)
SECTIONS = (Role.SECTIONS, Role.TEAM_SECTIONS)
ALONE = (Role.SINGLE, Role.MASKED, Role.TEAM_MASKED)
TASKS = (Role.TASK, Role.TASKLOOP)
_DIVIDING = (*LOOPS, *SECTIONS, *ALONE, *TASKS, Role.SECTION, Role.WORKSHARE, Role.WORKSHARING)
_WAITING_IS_WORK = (Part.MPI, Part.DEVICE, Part.DEVICE_DATA, Part.COMPILER, Part.ATOMIC)
# Of a construct's locks, only so many can be busy for much of its time.
_MOST_LOCKS = 16


def is_task(region: Region) -> bool:
    return region.role in TASKS or "taskloop" in region.flags


class Work:
    """The matrices have a row for each call path, and a column for each thread of the process, by its number.

    A path's `host` is the construct that decides which thread does its work. In a team's own code it is the outermost
    path that holds no construct, or the path itself. `hosted_s` has the work of each host. `is_built_for_it` says
    that `wrap --iterations` built the program.
    """

    def __init__(self, tree: CallTree, process: int) -> None:
        self.tree, self.process = tree, process
        self.run = run = tree.run
        self.assumptions: list[Assumption] = []
        self.is_mine = np.array([thread.process == process for thread in run.threads], np.bool_)
        members = np.flatnonzero(self.is_mine)
        self.main = next((column for column, each in enumerate(members) if run.threads[each].is_main), 0)
        nodes = run.nodes.pick(self.is_mine[run.nodes.thread])

        def matrix(values: Seconds) -> Seconds:
            sums = np.zeros((tree.size, max(len(members), 1)))
            np.add.at(sums, (nodes.path, np.searchsorted(members, nodes.thread)), values)
            return sums

        self.visits, self.untimed = matrix(nodes.visits.astype(float)), matrix(nodes.untimed.astype(float))
        self.inclusive_s, self.wait_s = matrix(nodes.inclusive_s), matrix(nodes.wait_s)
        self.forking_s, self.startup_s = matrix(nodes.forking_s), matrix(nodes.startup_s)
        self.own_s = matrix(nodes.exclusive_s + nodes.wait_s)
        circumstances = run.processes[process].circumstances
        library = (circumstances and circumstances.library) or ""
        self.is_llvm = "libomp" in library or "libiomp" in library
        self.is_built_for_it = any("iterations" in region.flags for region in run.regions)
        self.loop_parts: dict[int, list[LoopPart]] = defaultdict(list)
        for part in run.loop_parts:
            if self.is_mine[part.thread]:
                self.loop_parts[part.path].append(part)
        self.host = self._hosts()
        self.work_s = self._work()
        self.hosted_s = np.zeros_like(self.work_s)
        np.add.at(self.hosted_s, self.host, self.work_s)
        self.holds = defaultdict(list, self._holds())

    def region_of(self, path: int) -> int:
        return NO_PARENT if path == NO_PARENT else self.run.paths[path].region

    def members(self, team: int) -> list[int]:
        """The columns of its threads."""
        return [int(column) for column in np.flatnonzero(self.visits[team])]

    def tallies(self, kind: TallyKind, path: int | None = None) -> Tallies:
        found = self.run.tallies.of(kind)
        return found.pick(self.is_mine[found.thread] & ((found.path == path) | (path is None)))

    def assume(self, code: str, message: str, path: int) -> None:
        self.assumptions.append(Assumption(code, message, self.tree.region(path)))

    def _hosts(self) -> list[int]:
        tree, paths = self.tree, self.run.paths
        divides = [each.role in _DIVIDING or is_task(each) for each in map(tree.region, range(len(paths)))]
        holds_construct = [False] * tree.size
        for path in reversed(range(len(paths))):
            is_construct = divides[path] or tree.parts[path] is Part.BARRIER
            holds_construct[paths[path].parent] |= holds_construct[path] or is_construct
        host = list(range(tree.size))
        for path, each in enumerate(paths):
            team, outer = tree.outermost_team[path], host[each.parent]
            if team in (NO_PARENT, path):
                continue
            is_apart = divides[path] or (holds_construct[outer] and not divides[outer])
            if tree.team[path] != team or not is_apart:
                host[path] = outer
        self._move_recursions(host, divides)
        return host

    def _move_recursions(self, host: list[int], divides: list[bool]) -> None:
        """A region that is entered while it is open stays on its first path. So it may hold the work of tasks below."""
        tree, before = self.tree, host.copy()
        in_tasks = {self.region_of(path) for path in range(tree.size - 1) if is_task(tree.region(host[path]))}
        for task in tree.paths(Part.TASK):
            for outer in takewhile(lambda path: not divides[path], tree.above(task)):
                if host[task] == task and tree.parts[outer] is Part.WORK and self.region_of(outer) in in_tasks:
                    host[outer] = task
        for path, each in enumerate(self.run.paths):
            if each.parent != NO_PARENT and host[path] == before[path] == before[each.parent]:
                host[path] = host[each.parent]

    def _work(self) -> Seconds:
        tree = self.tree
        work_s = self.own_s - self.forking_s - self.wait_s * ~tree.where(*_WAITING_IS_WORK)[:, None]
        for path, each in enumerate(self.run.paths):
            outermost = tree.outermost_team[path]
            if tree.team[path] == outermost:
                continue
            is_forked_here = tree.parts[path] in TEAMS and tree.team[each.parent] == outermost
            forkers = (self.forking_s[path] > 0) | (tree.parts[path] is Part.UNSEEN_TEAM)
            # A nested team is part of the work of the thread that forks it.
            work_s[path] = self.inclusive_s[path] * forkers * is_forked_here
            if is_forked_here and self.visits[path, ~forkers].any():
                self.assume("nested-team", "This nested team is taken to keep its size and its time.", path)
        return np.maximum(work_s, 0)

    def _holds(self) -> dict[int, list[Hold]]:
        """By host, over the whole run."""
        tree, holds = self.tree, defaultdict(list)
        within_s = self.work_s.sum(axis=1)
        for path in reversed(range(tree.size - 1)):
            within_s[self.run.paths[path].parent] += within_s[path]
        recorded = self.run.holds.pick(self.is_mine[self.run.holds.thread])
        by_lock: dict[tuple[int, int], Seconds] = defaultdict(lambda: np.zeros(2))
        for row, key in enumerate(zip(recorded.path.tolist(), recorded.lock.tolist(), strict=True)):
            by_lock[key] += (recorded.count[row], recorded.seconds[row])
        for (path, address), (count, seconds) in by_lock.items():
            if tree.team[path] != NO_PARENT:
                # The lock is held in the code around the call that takes it.
                around = self.run.paths[path].parent if tree.region(path).role is Role.LOCK_WAIT else path
                holds[self.host[around]].append(Hold(address, self.region_of(path), count, seconds / count))
        probe_s = self.run.processes[self.process].visit_cost_s / 2
        for path in tree.paths(Part.LOCK):
            region, count = tree.region(path), self.visits[path].sum()
            timed = count - self.untimed[path].sum()
            if not timed or tree.team[path] == NO_PARENT:
                continue
            if region.role is Role.LOCK_WAIT:
                if not len(recorded):
                    message = "How long this lock is held was not recorded, so it is taken to be free."
                    self.assume("lock-unknown", message, path)
            elif (each_s := within_s[path] / timed - probe_s) > 0:
                lock = ORDERED if region.role is Role.ORDERED else region.name
                holds[self.host[path]].append(Hold(lock, self.region_of(path), count, each_s))
        return {host: _busiest_few(each) for host, each in holds.items()}


def _busiest_few(holds: list[Hold]) -> list[Hold]:
    return sorted(holds, key=lambda hold: -hold.total_s)[:_MOST_LOCKS]
