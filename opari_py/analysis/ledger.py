"""Charges every thread-second of a run to one cause and one call path."""

import numpy as np

from opari_py.analysis.barriers import explain_barriers
from opari_py.analysis.call_tree import BARRIERS, TEAMS, CallTree, Part
from opari_py.analysis.causes import CAUSES, Cause, TimeClass
from opari_py.analysis.cores import lack_of_cores, unseen_cpu
from opari_py.analysis.handling import Handling
from opari_py.analysis.idle_threads import IdleThreads
from opari_py.analysis.path_sums import PathSums, ratio, sum_by
from opari_py.analysis.unknown import Unknown
from opari_py.analysis.views import outside_regions_s
from opari_py.measurement.model import NO_PARENT, Run, Seconds
from opari_py.measurement.tally_kinds import TallyKind

_WORK_IS = {Part.MPI: Cause.MPI, Part.DEVICE: Cause.DEVICE, Part.ATOMIC: Cause.LOCK, Part.BARRIER: Cause.BARRIER}
_WORK_IS |= {Part.COMPILER: Cause.COMPILING}
_WAIT_IS = {**_WORK_IS, Part.LOCK: Cause.LOCK, Part.DEVICE_DATA: Cause.DEVICE}
_IDLING_IS = {Part.MPI: Cause.MPI, Part.TEAM: Cause.SMALL_TEAM, Part.UNSEEN_TEAM: Cause.UNSEEN_WORK}
_IDLING_IS |= {Part.COMPILER: Cause.COMPILING}
# Less unseen CPU time than this, or than this share of the thread time, is a library's housekeeping.
_LEAST_UNSEEN_S, _LEAST_UNSEEN_SHARE = 0.01, 0.02
# Threads that work unseen are taken to have been busy for at least this share of the time that they were at it.
_LEAST_BUSY = 0.5


class Ledger:
    """`seconds[cause, path]` adds up to `total_s`. Time outside any region stands at the path NO_PARENT."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.tree = CallTree(run)
        self.sums = PathSums(self.tree)
        self.total_s = len(run.threads) * run.wall_s
        self.has_mpi = bool(self.sums.visits[self.tree.where(Part.MPI)].any())
        self.seconds = np.zeros((len(Cause), self.tree.size))
        self.lack = lack_of_cores(run)
        self.unseen_cpu = unseen_cpu(self.sums)

        self.outside_s = outside_regions_s(run)
        work_s, wait_s = self.sums.work_s.copy(), self.sums.wait_s.copy()
        work_s[NO_PARENT] = self.outside_s.sum()
        self._charge_devices(work_s, wait_s)
        self.unknown = unknown = Unknown(self.sums, work_s, wait_s)
        self.handling = Handling(self.sums, work_s, wait_s)
        self.seconds += unknown.seconds + self.handling.seconds
        self._charge_regions(work_s, wait_s)
        self._without_idle = self.seconds.copy()
        self.idle = IdleThreads(self.sums, self.outside_s, unknown)
        # Ranks of one job wait for each other's start and end; processes that follow one another do not.
        overlap = max(each.start_s for each in run.processes) < min(each.end_s for each in run.processes)
        self._is_one_job = self.has_mpi and overlap and not run.within
        if not self.sums.is_entered_beside_others():
            self._charge_idle_threads(self.idle)
        if run.within:
            self.seconds[Cause.ELSEWHERE, NO_PARENT] = max(self.total_s - self.seconds.sum(), 0)
        self._charge_by_cpu_times()

    def classes(self) -> dict[TimeClass, float]:
        return {name: float(self.seconds[causes].sum()) for name, causes in CAUSES.items()}

    @property
    def hides_threads(self) -> bool:
        """Every team is timed from outside and no member reached a probe, so the number of threads is not known."""
        if not self.run.regions and self.run.census:  # No probe was met, and the run is there to say why.
            return True
        is_unseen = Part.UNSEEN_TEAM in self.tree.parts and Part.TEAM not in self.tree.parts
        return is_unseen and all(thread.is_main for thread in self.run.threads)

    @property
    def has_unseen_cpu(self) -> bool:
        return self.unseen_cpu.seconds > self._least_unseen_s

    @property
    def may_have_unseen_cpu(self) -> bool:
        """In this part of the run."""
        return self.unseen_cpu.anywhere_s > self._least_unseen_s

    @property
    def _least_unseen_s(self) -> float:
        return max(_LEAST_UNSEEN_S, _LEAST_UNSEEN_SHARE * self.total_s)

    def of(self, *causes: Cause) -> Seconds:
        """By path."""
        seconds: Seconds = self.seconds[list(causes)].sum(axis=0)
        return seconds

    def width(self, cause: Cause) -> Seconds:
        """By path, the thread-seconds that a second of MPI or device wait costs, with the threads that idle for it."""
        return np.maximum(ratio(self.seconds[cause], self._without_idle[cause]), 1)

    def useful_by_thread(self) -> Seconds:
        run, nodes, useful_s = self.run, self.run.nodes, self.seconds[Cause.WORK]
        own_s = nodes.exclusive_s - nodes.forking_s
        # Polling is far from even among the threads, so it is taken from those that did it.
        polling_s = np.zeros(len(run.threads))
        shared_s = useful_s.copy()
        for path in np.flatnonzero(self.seconds[Cause.POLLING]).tolist():
            around_s = self.seconds[Cause.POLLING, path] - self.sums.work_s[path]
            shared_s[run.paths[path].parent] += around_s
            visits = sum_by(nodes.thread, nodes.visits * (nodes.path == path), len(run.threads))
            polling_s += around_s * visits / visits.sum()
        inside_s = sum_by(nodes.thread, ratio(shared_s, self.sums.work_s)[nodes.path] * own_s, len(run.threads))
        outside_s = self.outside_s * useful_s[NO_PARENT] / (self.outside_s.sum() or 1)
        by_thread_s: Seconds = np.maximum(inside_s - polling_s, 0) + outside_s
        return by_thread_s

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

    def _charge_regions(self, work_s: Seconds, wait_s: Seconds) -> None:
        tree, every = self.tree, np.arange(self.tree.size)
        self.seconds[Cause.FORK_JOIN] += self.sums.starting_s
        self.seconds[[_WORK_IS.get(part, Cause.WORK) for part in tree.parts], every] += work_s
        waits = [_WAIT_IS.get(part, Cause.TASK_WAIT) for part in tree.parts]
        self.seconds[waits, every] += wait_s * ~tree.where(*BARRIERS)
        for_tasks_s = np.minimum(self.sums.tally(TallyKind.TASK_WAITS), wait_s) * tree.where(*BARRIERS)
        self.seconds[Cause.TASK_WAIT] += for_tasks_s
        for cause, path, seconds in explain_barriers(self.sums, wait_s - for_tasks_s):
            self.seconds[cause, path] += seconds
        self.seconds[Cause.TRACE_FLUSH, NO_PARENT] = sum(thread.flush_s for thread in self.run.threads)

    def _charge_idle_threads(self, idle: IdleThreads) -> None:
        tree = self.tree
        for_device_s = idle.by_path * ratio(self.seconds[Cause.DEVICE], self.sums.work_s + self.sums.wait_s)
        for_device_s *= ~tree.where(*TEAMS)
        self.seconds[Cause.DEVICE] += for_device_s
        causes = [_IDLING_IS.get(part, Cause.SERIAL) for part in tree.parts]
        self.seconds[causes, range(tree.size)] += idle.by_path - for_device_s
        self.seconds += idle.unknown_s
        self.seconds[Cause.ABSENT, NO_PARENT] += idle.unclaimed_s.sum()
        if not self.run.within:
            self.seconds[Cause.LAUNCH if self._is_one_job else Cause.ABSENT, NO_PARENT] += idle.not_running_s.sum()

    def _charge_by_cpu_times(self) -> None:
        """The system's accounts say how much of the time is in doubt, but not which. So each path gives its share."""
        useful_s, is_serial = self.seconds[Cause.WORK], np.array(self.tree.team) == NO_PARENT
        if self.has_unseen_cpu and (serial_s := useful_s[is_serial].sum()):
            share = min(self.unseen_cpu.wall_s / _LEAST_BUSY / serial_s, 1)
            for cause in (Cause.WORK, Cause.SERIAL):
                self._move(cause, Cause.UNPROBED, self.seconds[cause] * is_serial * share)
            absent_s = self.seconds[Cause.ABSENT]
            self._move(Cause.ABSENT, Cause.UNPROBED, np.minimum(absent_s, self.unseen_cpu.seconds))
        if self.lack.matters and useful_s.any():
            without_core_s = np.clip(useful_s.sum() - self.lack.cpu_s, 0, self.lack.seconds)
            self._move(Cause.WORK, Cause.NO_CORE, useful_s * without_core_s / useful_s.sum())

    def _move(self, old: Cause, new: Cause, by_path_s: Seconds) -> None:
        self.seconds[old] -= by_path_s
        self.seconds[new] += by_path_s
