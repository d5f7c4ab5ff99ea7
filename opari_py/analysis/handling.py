"""Costs that have no probe of their own, and so lie in the time of the regions around them."""

from collections import defaultdict

import numpy as np

from opari_py.analysis.call_tree import Part
from opari_py.analysis.causes import Cause
from opari_py.analysis.path_sums import PathSums, ratio
from opari_py.measurement.model import NO_PARENT, Seconds
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.model.roles import RegionRole

# Tasks that average less are tiny. It is also the most that a thread is taken to spend on handling a task or a chunk.
TINY_TASK_S = 10e-6
# Where it was not timed: what making a task is taken to cost within another, most of whose time may well be work.
MAKING_TASK_S = 0.5e-6


class Handling:
    """Takes them out of `work_s` and `wait_s`, which are by call path. `seconds` has them by cause.

    `tasks` is how many ran on each path, and `tiny_tasks` has the mean work of those on each path of tiny ones.
    """

    def __init__(self, sums: PathSums, work_s: Seconds, wait_s: Seconds) -> None:
        self._sums, self._work_s, self._wait_s = sums, work_s, wait_s
        self.seconds = np.zeros((len(Cause), sums.tree.size))
        pieces, by_task = sums.tally(TallyKind.ITERATIONS, "count"), sums.tree.with_flag("by-task")
        self.tasks = sums.visits * sums.tree.where(Part.TASK) + pieces * by_task
        self.tiny_tasks: dict[int, float] = {}
        self._charge_chunks()
        self._charge_locks()
        self._charge_tasks()
        self._charge_iteration_probes(pieces * ~by_task)

    def _charge_iteration_probes(self, iterations: Seconds) -> None:
        """Between two iterations of a taskloop a thread is back in the region around, where it seems to wait."""
        for path in np.flatnonzero(iterations).tolist():
            between_s = iterations[path] * self._sums.visit_cost_s
            hosts = {path, self._sums.tree.run.paths[path].parent}
            self.seconds[Cause.PROBES, path] = _take_evenly(self._wait_s, hosts, between_s)

    def _sampled_s(self, kind: TallyKind) -> Seconds:
        """By path, what all calls took, going by those that were timed. One that lost its core must not decide it."""
        each_s = ratio(self._sums.tally(kind), self._sums.tally(kind, "amount"))
        calls = self._sums.tally(kind, "count")
        if (unseen := self._sums.tally(kind, "largest")).any():
            # Among throttled tasks no call is timed, so those that were timed anywhere stand in.
            timed = self._sums.tally(kind, "amount")
            each_s[timed == 0] = self._sums.tally(kind).sum() / max(timed.sum(), 1)
        total_s: Seconds = np.minimum(each_s, TINY_TASK_S) * (calls + unseen)
        return total_s

    def _take_work(self, wanted_s: Seconds) -> Seconds:
        taken_s: Seconds = np.clip(wanted_s, 0, np.maximum(self._work_s, 0))
        self._work_s -= taken_s
        return taken_s

    def _charge_chunks(self) -> None:
        is_loop = self._sums.tree.with_role(RegionRole.LOOP, RegionRole.TEAM_LOOP)
        self.seconds[Cause.SCHEDULING] = self._take_work(self._sampled_s(TallyKind.CHUNKS) * is_loop)

    def _charge_locks(self) -> None:
        """Visits that were only counted lie in the work around them, and so does a polling loop between its reads."""
        sums, tree, work_s = self._sums, self._sums.tree, self._work_s
        rapid_s = sums.tally(TallyKind.RAPID_VISITS)
        for path in tree.paths(Part.LOCK, Part.ATOMIC):
            around, timed = tree.run.paths[path].parent, sums.timed_visits[path]
            if around == NO_PARENT or not timed:
                continue
            # Of a timed visit's two probes, one falls within it.
            if "polls" in tree.region(path).flags and sums.threads_of.max() > 1:
                cause, outside_s = Cause.POLLING, rapid_s[path] + timed * sums.visit_cost_s / 2
                self.seconds[cause, path], work_s[path] = work_s[path], 0
            else:
                each_s = (self._wait_s if tree.parts[path] is Part.LOCK else work_s)[path] / timed
                cause, outside_s = Cause.LOCK, (each_s - sums.visit_cost_s / 2) * (sums.visits[path] - timed)
            taken_s = np.clip(outside_s, 0, max(work_s[around], 0))
            work_s[around] -= taken_s
            self.seconds[cause, path] += taken_s

    def _charge_tasks(self) -> None:
        """Making a task is timed now and then. Fetching and ending it is waiting in the regions around it."""
        sums, tree = self._sums, self._sums.tree
        making_s = self._sampled_s(TallyKind.TASKS)
        for team, paths in self._tiny_tasks_by_team(np.minimum(making_s, sums.work_s)).items():
            count = self.tasks[paths].sum()
            hosts = {outer for path in paths for outer in tree.above(path) if outer >= team}
            hosts |= {path for path in paths if tree.parts[path] is not Part.TASK}
            # In a recursion, the tasks that run under a task's own taskwait stay on the outer task's path.
            hosts |= {wait for path in paths for wait in tree.children[path] if tree.parts[wait] is Part.TASK_WAIT}
            in_team = np.array(tree.team) == team
            if making_s[in_team].any():
                taken_s = self._take_work((making_s + self._probes_s()) * in_team).sum()
            else:
                tasks = {host for host in hosts if tree.parts[host] is Part.TASK}
                taken_s = _take_evenly(self._work_s, hosts - tasks - set(paths), count * TINY_TASK_S)
                taken_s += _take_evenly(self._work_s, tasks, count * MAKING_TASK_S)
            taken_s += _take_evenly(self._wait_s, hosts, count * TINY_TASK_S * sums.team_size(team))
            self.seconds[Cause.TASKING, paths] += taken_s * self.tasks[paths] / count

    def _probes_s(self) -> Seconds:
        """By path, what the probes of tasks and their waits add to its work. That goes with the tasks too."""
        sums, tree = self._sums, self._sums.tree
        cost_s = sums.timed_visits * sums.visit_cost_s
        probes_s: Seconds = cost_s * tree.where(Part.TASK)
        for wait in tree.paths(Part.TASK_WAIT):
            probes_s[tree.run.paths[wait].parent] += cost_s[wait] / 2
        return probes_s

    def _tiny_tasks_by_team(self, making_s: Seconds) -> dict[int, list[int]]:
        tree = self._sums.tree
        task_work_s = self._sums.work_s - making_s
        for path in reversed(tree.paths(Part.WORK, Part.LOCK, Part.ATOMIC, Part.MPI, Part.DEVICE, Part.TEAM)):
            task_work_s[tree.run.paths[path].parent] += task_work_s[path]
        kinds: dict[tuple[int, int], list[int]] = defaultdict(list)
        for path in np.flatnonzero(self.tasks).tolist():
            kinds[tree.team[path], tree.run.paths[path].region].append(path)
        by_team: dict[int, list[int]] = defaultdict(list)
        for (team, _), paths in kinds.items():
            if task_work_s[paths].sum() < TINY_TASK_S * (count := self.tasks[paths].sum()):
                self.tiny_tasks |= dict.fromkeys(paths, float(task_work_s[paths].sum() / count))
                by_team[team] += paths
        return by_team


def _take_evenly(times_s: Seconds, paths: set[int], most_s: float) -> float:
    available_s = float(times_s[list(paths)].sum())
    if available_s <= 0:
        return 0.0
    times_s[list(paths)] *= 1 - min(available_s, most_s) / available_s
    return min(available_s, most_s)
