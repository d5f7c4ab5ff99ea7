"""Charges every thread-second of a run to one cause and one call path."""

from collections import defaultdict

import numpy as np

from opari_py.analysis.barriers import explain_barriers
from opari_py.analysis.call_tree import BARRIERS, TEAMS, CallTree, Part
from opari_py.analysis.causes import CAUSES, Cause, TimeClass
from opari_py.analysis.path_sums import PathSums, sum_by
from opari_py.analysis.views import outside_regions_s
from opari_py.measurement.model import NO_PARENT, Counts, Flags, Run, Seconds

# Tasks that average less are tiny. It is also the most that a thread is taken to spend on handling one.
TINY_TASK_S = 10e-6
# What making a task is taken to cost within another, where most of the time may well be work.
MAKING_TASK_S = 0.5e-6

_WORK_IS = {Part.MPI: Cause.MPI, Part.DEVICE: Cause.DEVICE, Part.ATOMIC: Cause.LOCK, Part.BARRIER: Cause.BARRIER}
_WAIT_IS = {**_WORK_IS, Part.LOCK: Cause.LOCK, Part.DEVICE_DATA: Cause.DEVICE}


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
        self.threads_of = np.bincount(self.sums.process_of, minlength=len(run.processes))

        work_s, wait_s = self.sums.work_s.copy(), self.sums.wait_s.copy()
        self._charge_devices(work_s, wait_s)
        self._charge_throttled(work_s, wait_s)
        self._charge_tiny_tasks(work_s, wait_s)
        self._charge_regions(work_s, wait_s)
        self._without_idle = self.seconds.copy()
        nodes, outside_s = run.nodes, outside_regions_s(run)
        useful = ratio(self.seconds[Cause.WORK], self.sums.work_s)[nodes.path] * (nodes.exclusive_s - nodes.forking_s)
        self.useful_by_thread = sum_by(nodes.thread, useful, len(run.threads)) + outside_s
        self.mpi_by_process = self._by_process(
            (nodes.exclusive_s + nodes.wait_s) * self.tree.where(Part.MPI)[nodes.path]
        )
        self.team_of = self._largest_teams()
        self._charge_idle_threads(outside_s)
        self.seconds[Cause.WORK, NO_PARENT] += outside_s.sum()

    def classes(self) -> dict[TimeClass, float]:
        return {name: float(self.seconds[causes].sum()) for name, causes in CAUSES.items()}

    def of(self, *causes: Cause) -> Seconds:
        """By path."""
        seconds: Seconds = self.seconds[list(causes)].sum(axis=0)
        return seconds

    def width(self, cause: Cause) -> Seconds:
        """By path, the thread-seconds that a second of MPI or device wait costs, with the threads that idle for it."""
        return np.maximum(ratio(self.seconds[cause], self._without_idle[cause]), 1)

    def _by_process(self, by_node: Seconds | Flags) -> Seconds:
        return sum_by(self.sums.process_of[self.run.nodes.thread], by_node, len(self.run.processes))

    def _charge_devices(self, work_s: Seconds, wait_s: Seconds) -> None:
        """What is spent on a device outside its own constructs: a data region's copies, and waits for deferred work."""
        tree = self.tree
        transfers_s, kernels_s = (self.sums.metric(name) / 1e9 for name in ("transfer_ns", "kernel_ns"))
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

    def _largest_teams(self) -> Counts:
        """By process, the most threads that worked in one of its main thread's parallel regions, nested teams too."""
        run, nodes, processes = self.run, self.run.nodes, len(self.run.processes)
        team, process = np.array(self.tree.outermost_team)[nodes.path], self.sums.process_of[nodes.thread]
        is_main = np.array([thread.is_main for thread in run.threads], np.bool_)[nodes.thread]
        _, rows = np.unique(team * len(run.threads) + nodes.thread, return_index=True)
        keys, counts = np.unique((team * processes + process)[rows], return_counts=True)
        of_main = np.isin(keys, (team * processes + process)[is_main & (team != NO_PARENT)])
        largest = np.ones(processes, np.int64)
        np.maximum.at(largest, keys[of_main] % processes, counts[of_main])
        is_unseen = self._by_process(self.tree.where(Part.UNSEEN_TEAM)[nodes.path] & is_main) > 0
        return np.where(is_unseen, self.threads_of, largest)

    def _charge_idle_threads(self, outside_s: Seconds) -> None:
        """A thread in no region is idle because of what its process's main thread does meanwhile."""
        run, tree, nodes = self.run, self.tree, self.run.nodes
        process_of, processes = self.sums.process_of, len(run.processes)
        is_main = np.array([thread.is_main for thread in run.threads], np.bool_)
        life_s = np.array([process.end_s - process.start_s for process in run.processes])
        flush_s = sum_by(process_of, np.array([thread.flush_s for thread in run.threads]), processes)
        own_s, main_outside_s = nodes.exclusive_s + nodes.wait_s, sum_by(process_of, outside_s, processes)
        seen_s = self._by_process(own_s + nodes.startup_s) + main_outside_s + flush_s
        idle_s = np.maximum(self.threads_of * life_s - seen_s, 0)

        # Each node's claim on that time. A team claims the threads that it leaves out.
        others, process = self.team_of - 1, process_of[nodes.thread]
        team, on_main = np.array(tree.outermost_team)[nodes.path], is_main[nodes.thread]
        is_serial = team == NO_PARENT
        claims = np.where(on_main, own_s * others[process], -(own_s + nodes.startup_s) * ~is_serial)
        keys, row = np.unique(
            np.where(is_serial, nodes.path, team) * np.int64(processes) + process, return_inverse=True
        )
        claims, (path, process) = np.maximum(sum_by(row, claims, len(keys)), 0), np.divmod(keys, processes)
        claimed_s = sum_by(process, claims, processes) + others * main_outside_s
        granted = np.minimum(ratio(idle_s, claimed_s), 1)
        claims *= granted[process]

        by_path = sum_by(path, claims, tree.size)
        by_path[NO_PARENT] = (granted * others * main_outside_s).sum()
        for_device_s = by_path * ratio(self.seconds[Cause.DEVICE], self.sums.work_s + self.sums.wait_s)
        for_device_s *= ~tree.where(*TEAMS)
        causes = {
            Part.MPI: Cause.MPI,
            Part.TEAM: Cause.SMALL_TEAM,
            Part.UNSEEN_TEAM: Cause.UNSEEN_WORK,
        }
        self.seconds[Cause.DEVICE] += for_device_s
        self.seconds[[causes.get(part, Cause.SERIAL) for part in tree.parts], range(tree.size)] += (
            by_path - for_device_s
        )
        self.seconds[Cause.ABSENT, NO_PARENT] += np.maximum(idle_s - granted * claimed_s, 0).sum()
        not_running_s = self.threads_of * (run.wall_s - life_s)
        self.seconds[Cause.LAUNCH if self.has_mpi else Cause.ABSENT, NO_PARENT] += not_running_s.sum()

        self.mpi_by_process += sum_by(process, claims * tree.where(Part.MPI)[path], processes) + not_running_s
        unseen_s = sum_by(process, claims * tree.where(Part.UNSEEN_TEAM)[path], processes)
        self.useful_by_thread += ratio(unseen_s, others)[process_of] * ~is_main


def ratio(above: Seconds, below: Seconds | Counts) -> Seconds:
    """0 where there is nothing to divide by."""
    quotient: Seconds = np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
    return quotient
