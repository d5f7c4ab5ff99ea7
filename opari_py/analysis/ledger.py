"""Charges every thread-second of a run to one cause and one call path."""

from collections import defaultdict

import numpy as np

from opari_py.analysis.barriers import explain_barriers
from opari_py.analysis.call_tree import BARRIERS, TEAMS, CallTree, Part
from opari_py.analysis.causes import CAUSES, Cause, TimeClass
from opari_py.analysis.idle_threads import IdleThreads
from opari_py.analysis.path_sums import PathSums, ratio, sum_by
from opari_py.analysis.views import outside_regions_s
from opari_py.measurement.model import NO_PARENT, Run, Seconds

# Tasks that average less are tiny. It is also the most that a thread is taken to spend on handling one.
TINY_TASK_S = 10e-6
# What making a task is taken to cost within another, where most of the time may well be work.
MAKING_TASK_S = 0.5e-6

_WORK_IS = {Part.MPI: Cause.MPI, Part.DEVICE: Cause.DEVICE, Part.ATOMIC: Cause.LOCK, Part.BARRIER: Cause.BARRIER}
_WAIT_IS = {**_WORK_IS, Part.LOCK: Cause.LOCK, Part.DEVICE_DATA: Cause.DEVICE}
_IDLING_IS = {Part.MPI: Cause.MPI, Part.TEAM: Cause.SMALL_TEAM, Part.UNSEEN_TEAM: Cause.UNSEEN_WORK}


class Ledger:
    """`seconds[cause, path]` adds up to `total_s`. Time outside any region stands at the path NO_PARENT."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.tree = CallTree(run)
        self.sums = PathSums(self.tree)
        self.total_s = len(run.threads) * run.wall_s
        self.visit_cost_s = float(np.median([process.visit_cost_s for process in run.processes]))
        self.has_mpi = Part.MPI in self.tree.parts
        self.seconds = np.zeros((len(Cause), self.tree.size))
        # For each path of tiny tasks, the mean of their work.
        self.tiny_tasks: dict[int, float] = {}

        work_s, wait_s = self.sums.work_s.copy(), self.sums.wait_s.copy()
        self._charge_devices(work_s, wait_s)
        self._charge_throttled(work_s, wait_s)
        self._charge_tiny_tasks(work_s, wait_s)
        self._charge_regions(work_s, wait_s)
        self._without_idle = self.seconds.copy()
        self._outside_s = outside_regions_s(run)
        self.idle = IdleThreads(self.sums, self._outside_s)
        # Ranks of one job wait for each other's start and end; processes that follow one another do not.
        overlap = max(each.start_s for each in run.processes) < min(each.end_s for each in run.processes)
        self._is_one_job = self.has_mpi and overlap
        self._charge_idle_threads(self.idle)
        self.seconds[Cause.WORK, NO_PARENT] += self._outside_s.sum()

    def classes(self) -> dict[TimeClass, float]:
        return {name: float(self.seconds[causes].sum()) for name, causes in CAUSES.items()}

    @property
    def hides_threads(self) -> bool:
        """Every team is timed from outside and no member reached a probe, so the number of threads is not known."""
        is_unseen = Part.UNSEEN_TEAM in self.tree.parts and Part.TEAM not in self.tree.parts
        return is_unseen and all(thread.is_main for thread in self.run.threads)

    def of(self, *causes: Cause) -> Seconds:
        """By path."""
        seconds: Seconds = self.seconds[list(causes)].sum(axis=0)
        return seconds

    def width(self, cause: Cause) -> Seconds:
        """By path, the thread-seconds that a second of MPI or device wait costs, with the threads that idle for it."""
        return np.maximum(ratio(self.seconds[cause], self._without_idle[cause]), 1)

    def useful_by_thread(self) -> Seconds:
        run, nodes = self.run, self.run.nodes
        shares = ratio(self.seconds[Cause.WORK], self.sums.work_s)[nodes.path]
        seen_s = sum_by(nodes.thread, shares * (nodes.exclusive_s - nodes.forking_s), len(run.threads))
        unseen_s = ratio(self.idle.by_process(Part.UNSEEN_TEAM), self.idle.team_of - 1)[self.sums.process_of]
        is_member = np.array([not thread.is_main for thread in run.threads], np.bool_)
        # The iterations of a taskloop without probes were run by the threads that seem to wait for it.
        for path in self.tree.paths(Part.UNSEEN_TASKS):
            waits_s = sum_by(nodes.thread, nodes.wait_s * (nodes.path == self.tree.next_barrier(path)), len(seen_s))
            seen_s += self.seconds[Cause.UNSEEN_WORK, path] * waits_s / (waits_s.sum() or 1)
        useful_s: Seconds = seen_s + unseen_s * is_member + self._outside_s
        return useful_s

    def mpi_by_process(self) -> Seconds:
        """The thread-seconds in that class."""
        nodes = self.run.nodes
        calls_s = self.sums.by_process((nodes.exclusive_s + nodes.wait_s) * self.tree.where(Part.MPI)[nodes.path])
        mpi_s: Seconds = calls_s + self.idle.by_process(Part.MPI) + self.idle.not_running_s * self._is_one_job
        return mpi_s

    def _charge_devices(self, work_s: Seconds, wait_s: Seconds) -> None:
        """What is spent on a device outside its own constructs: a data region's copies, and waits for deferred work."""
        tree = self.tree
        transfers_s, kernels_s = self.sums.metric("transfer_s"), self.sums.metric("kernel_s")
        self.seconds[Cause.DEVICE] = np.minimum(transfers_s, work_s) * tree.where(Part.DEVICE_DATA)
        work_s -= self.seconds[Cause.DEVICE]
        for path in tree.paths(Part.DEVICE):
            if "nowait" in tree.region(path).flags and (waiter := tree.next_wait(path)) != NO_PARENT:
                # Without the device's figures, all of a taskwait is taken to be for it.
                unknown_s = wait_s[waiter] * (tree.parts[waiter] is Part.TASK_WAIT)
                known_s = (transfers_s[path] + kernels_s[path]) * self.sums.team_size(waiter)
                taken = min(known_s or unknown_s, wait_s[waiter])
                wait_s[waiter] -= taken
                self.seconds[Cause.DEVICE, waiter] += taken

    def _charge_throttled(self, work_s: Seconds, wait_s: Seconds) -> None:
        """A lock's visits that were only counted lie in the work around it. They cost what the timed ones did."""
        tree, sums = self.tree, self.sums
        for path in tree.paths(Part.LOCK, Part.ATOMIC):
            if 0 < (timed := sums.timed_visits[path]) < sums.visits[path]:
                # Of a timed visit's two probes, one falls within it.
                each_s = (wait_s if tree.parts[path] is Part.LOCK else work_s)[path] / timed - self.visit_cost_s / 2
                around = self.run.paths[path].parent
                taken = np.clip(each_s * (sums.visits[path] - timed), 0, max(work_s[around], 0))
                work_s[around] -= taken
                self.seconds[Cause.LOCK, path] += taken

    def _charge_tiny_tasks(self, work_s: Seconds, wait_s: Seconds) -> None:
        """Making and fetching tasks has no probe. It is the time of the regions under which they ran."""
        tree, sums = self.tree, self.sums
        task_work = sums.work_s.copy()
        for path in reversed(tree.paths(Part.WORK, Part.LOCK, Part.ATOMIC, Part.MPI, Part.DEVICE, Part.TEAM)):
            task_work[self.run.paths[path].parent] += task_work[path]
        kinds: dict[tuple[int, int], list[int]] = defaultdict(list)
        for path in tree.paths(Part.TASK):
            kinds[tree.team[path], self.run.paths[path].region].append(path)
        by_team: dict[int, list[int]] = defaultdict(list)
        for (team, _), paths in kinds.items():
            if task_work[paths].sum() < TINY_TASK_S * (count := sums.visits[paths].sum()):
                self.tiny_tasks |= dict.fromkeys(paths, float(task_work[paths].sum() / count))
                by_team[team] += paths
        for team, paths in by_team.items():
            count = sums.visits[paths].sum()
            hosts = {outer for path in paths for outer in tree.above(path) if outer >= team}
            tasks = {host for host in hosts if tree.parts[host] is Part.TASK}
            for times, places, most_s in (
                (work_s, list(hosts - tasks), TINY_TASK_S),
                (work_s, list(tasks), MAKING_TASK_S),
                (wait_s, list(hosts), TINY_TASK_S * sums.team_size(team)),
            ):
                if (available := times[places].sum()) > 0:
                    taken = min(available, count * most_s)
                    times[places] *= 1 - taken / available
                    self.seconds[Cause.TASKING, paths] += taken * sums.visits[paths] / count

    def _charge_regions(self, work_s: Seconds, wait_s: Seconds) -> None:
        tree, every = self.tree, np.arange(self.tree.size)
        self.seconds[Cause.FORK_JOIN] += self.sums.starting_s
        self.seconds[[_WORK_IS.get(part, Cause.WORK) for part in tree.parts], every] += work_s
        waits = [_WAIT_IS.get(part, Cause.TASK_WAIT) for part in tree.parts]
        self.seconds[waits, every] += wait_s * ~tree.where(*BARRIERS)
        for cause, path, seconds in explain_barriers(self.sums, wait_s):
            self.seconds[cause, path] += seconds
        self.seconds[Cause.TRACE_FLUSH, NO_PARENT] = sum(thread.flush_s for thread in self.run.threads)

    def _charge_idle_threads(self, idle: IdleThreads) -> None:
        tree = self.tree
        for_device_s = idle.by_path * ratio(self.seconds[Cause.DEVICE], self.sums.work_s + self.sums.wait_s)
        for_device_s *= ~tree.where(*TEAMS)
        self.seconds[Cause.DEVICE] += for_device_s
        causes = [_IDLING_IS.get(part, Cause.SERIAL) for part in tree.parts]
        self.seconds[causes, range(tree.size)] += idle.by_path - for_device_s
        self.seconds[Cause.ABSENT, NO_PARENT] += idle.unclaimed_s.sum()
        self.seconds[Cause.LAUNCH if self._is_one_job else Cause.ABSENT, NO_PARENT] += idle.not_running_s.sum()
