"""A thread in no region is idle because of what its process's main thread does meanwhile."""

import numpy as np

from opari_py.analysis.call_tree import Part
from opari_py.analysis.path_sums import PathSums, ratio, sum_by
from opari_py.analysis.unknown import Unknown
from opari_py.measurement.model import NO_PARENT, Counts, Seconds


class IdleThreads:
    """Shares their time out among the main threads' call paths. `outside_s` is each thread's time in no region.

    By process, `team_of` is how many threads its main one could have used, and `unclaimed_s` the idle time of the rest.
    `unknown_s` is, by cause and path, the time in which they may have worked unseen.
    """

    def __init__(self, sums: PathSums, outside_s: Seconds, unknown: Unknown) -> None:
        self._sums, run, nodes = sums, sums.tree.run, sums.tree.run.nodes
        self._processes = processes = len(run.processes)
        self._process = sums.process_of[nodes.thread]
        self._team = np.array(sums.tree.outermost_team)[nodes.path]
        self._on_main = sums.is_main[nodes.thread]
        self.team_of = self._largest_teams()

        life_s = np.array([process.end_s - process.start_s for process in run.processes])
        flush_s = sum_by(sums.process_of, np.array([thread.flush_s for thread in run.threads]), processes)
        own_s, main_outside_s = nodes.exclusive_s + nodes.wait_s, sum_by(sums.process_of, outside_s, processes)
        seen_s = sums.by_process(own_s + nodes.startup_s) + main_outside_s + flush_s
        idle_s = np.maximum(sums.threads_of * life_s - seen_s, 0)
        self.not_running_s = sums.threads_of * (run.wall_s - life_s)

        on_main_s = sums.on_main_s.copy()
        on_main_s[NO_PARENT] = outside_s.sum()
        hidden = unknown.share_forking(on_main_s)
        hidden_s = sums.by_process(own_s * self._on_main * hidden[nodes.path]) + main_outside_s * hidden[NO_PARENT]
        main_outside_s = main_outside_s * (1 - hidden[NO_PARENT])

        # Each of the main thread's seconds claims the other threads'. A team gives back what its members spent in it.
        others, is_serial = self.team_of - 1, self._team == NO_PARENT
        mains_claims = own_s * others[self._process] * (1 - hidden[nodes.path])
        claims = np.where(self._on_main, mains_claims, -(own_s + nodes.startup_s) * ~is_serial)
        paths = np.where(is_serial, nodes.path, self._team).astype(np.int64)
        keys, row = np.unique(paths * processes + self._process, return_inverse=True)
        self._claim_path, self._claim_process = np.divmod(keys, processes)
        claims = np.maximum(sum_by(row, claims, len(keys)), 0)
        claimed_s = sum_by(self._claim_process, claims, processes) + others * main_outside_s
        # The program's own threads may have borrowed the team's meanwhile.
        granted = np.minimum(ratio(idle_s, claimed_s), 1)
        self._claims = claims * granted[self._claim_process]
        self.unclaimed_s = np.maximum(idle_s - granted * claimed_s, 0)
        unseen_s = np.minimum(self.unclaimed_s, (sums.threads_of - 1) * hidden_s)
        self.unclaimed_s -= unseen_s
        self.unknown_s = unknown.forking_s * unseen_s.sum() / (unknown.forking_s.sum() or 1)
        self.by_path = sum_by(self._claim_path, self._claims, sums.tree.size)
        self.by_path[NO_PARENT] = (granted * others * main_outside_s).sum()

    def by_process(self, part: Part) -> Seconds:
        """The time that paths with that part claim."""
        claims = self._claims * self._sums.tree.where(part)[self._claim_path]
        return sum_by(self._claim_process, claims, self._processes)

    def _largest_teams(self) -> Counts:
        """The most threads that worked in one of the main thread's parallel regions, nested teams too."""
        sums, nodes = self._sums, self._sums.tree.run.nodes
        teams = self._team * self._processes + self._process
        _, rows = np.unique(self._team * len(sums.process_of) + nodes.thread, return_index=True)
        keys, counts = np.unique(teams[rows], return_counts=True)
        of_main = np.isin(keys, teams[self._on_main & (self._team != NO_PARENT)])
        largest = np.ones(self._processes, np.int64)
        np.maximum.at(largest, keys[of_main] % self._processes, counts[of_main])
        is_unseen = sums.by_process(sums.tree.where(Part.UNSEEN_TEAM)[nodes.path] & self._on_main) > 0
        return np.where(is_unseen, sums.threads_of, largest)
