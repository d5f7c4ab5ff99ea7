"""Finds which parallel region each stretch of serial code follows."""

from collections import defaultdict

import numpy as np

from opari_py.analysis.call_tree import CallTree
from opari_py.crew import Member
from opari_py.measurement.events import Batch
from opari_py.measurement.model import NO_PARENT


class SerialCode:
    def __init__(self, tree: CallTree) -> None:
        self._run, self._size = tree.run, tree.size
        self._team = np.array(tree.outermost_team)
        self._seconds: dict[int, dict[tuple[int, int], float]] = defaultdict(lambda: defaultdict(float))
        # For each process: when its main thread's latest event was, where that left it, and its latest team.
        self._states: dict[int, tuple[float, int, int]] = {}

    def add(self, stream: int, batch: Batch) -> None:
        thread = self._run.threads[self._run.streams[stream].thread]
        if not thread.is_main:
            return
        start = (self._run.processes[thread.process].start_s, NO_PARENT, NO_PARENT)
        since_s, within, team = self._states.get(thread.process, start)
        states = np.concatenate(([within], batch.within))
        teams = self._team[states]
        is_serial = teams[:-1] == NO_PARENT
        teams[0] = team
        teams = teams[np.maximum.accumulate(np.arange(len(teams)) * (teams != NO_PARENT))]
        self._states[thread.process] = batch.time_s[-1], states[-1], teams[-1]
        states, teams = states[:-1][is_serial], teams[:-1][is_serial]
        keys = states.astype(np.int64) * self._size + teams
        _, examples, group = np.unique(keys, return_index=True, return_inverse=True)
        sums = np.bincount(group, np.diff(batch.time_s, prepend=since_s)[is_serial])
        for path, before, seconds in zip(
            *(each.tolist() for each in (states[examples], teams[examples], sums)), strict=True
        ):
            self._seconds[thread.process][path, before] += seconds

    def seconds(self, member: Member) -> dict[tuple[int, int], float]:
        """For the first member, by call path and the team before. Either is NO_PARENT if there is none."""
        for process, (since_s, _, team) in self._states.items():
            self._seconds[process][NO_PARENT, int(team)] += max(self._run.processes[process].end_s - since_s, 0)
        sums: dict[tuple[int, int], float] = defaultdict(float)
        for of_member in member.gather(
            [row for process in sorted(self._seconds) for row in self._seconds[process].items()]
        ):
            for key, seconds in of_member:
                sums[key] += seconds
        return dict(sums)
