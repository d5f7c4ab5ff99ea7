"""A profile by call path: sums over threads, and how unevenly each process's threads shared them."""

import numpy as np

from opari_py.analysis.call_tree import CallTree, Part
from opari_py.analysis.views import outside_regions_s
from opari_py.measurement.model import NO_PARENT, Counts, Flags, Indices, Seconds
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.model.metrics import metric_named


def sum_by(keys: Counts | Indices, values: Seconds | Counts | Flags, size: int) -> Seconds:
    return np.bincount(keys, values, size).astype(np.float64, copy=False)


def ratio(above: Seconds, below: Seconds | Counts) -> Seconds:
    """0 where there is nothing to divide by."""
    quotient: Seconds = np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
    return quotient


class PathSums:
    """The sums are indexed as the call tree's lists are. For a part of a run, `whole` has those of all of it."""

    def __init__(self, tree: CallTree) -> None:
        run, nodes = tree.run, tree.run.nodes
        self.tree = tree
        self.whole: PathSums = PathSums(CallTree(run.whole)) if run.whole else self
        self.process_of = np.array([thread.process for thread in run.threads], np.int64)
        self.threads_of = np.bincount(self.process_of, minlength=len(run.processes))
        self.is_main = np.array([thread.is_main for thread in run.threads], np.bool_)
        self.visit_cost_s = float(np.median([process.visit_cost_s for process in run.processes]))
        # A cell is a thread on a path; a group is a process on a path. Sorted so, a group's cells lie together.
        cells, self._cell = np.unique(
            nodes.path.astype(np.int64) * len(run.threads) + nodes.thread, return_inverse=True
        )
        self._path, self._thread = np.divmod(cells, max(len(run.threads), 1))
        groups = self._path * len(run.processes) + self.process_of[self._thread]
        is_first = np.diff(groups, prepend=-1) != 0
        self._firsts, self._group = np.flatnonzero(is_first), np.cumsum(is_first) - 1

        self.visits = self.total(nodes.visits)
        self.timed_visits = self.total(nodes.visits - nodes.untimed)
        self.inclusive_s = self.total(nodes.inclusive_s)
        self.work_s = self.total(nodes.exclusive_s - nodes.forking_s)
        self.wait_s = self.total(nodes.wait_s)
        self.on_main_s = self.total((nodes.exclusive_s + nodes.wait_s) * self.is_main[nodes.thread])
        self.forking_s = self.total(nodes.forking_s)
        self.starting_s = self.total(nodes.forking_s + nodes.startup_s)
        self.executions = self._executions()
        self._busy = self._by_cell(nodes.inclusive_s - nodes.wait_s - nodes.forking_s) - self._lock_waits(cells)
        # What the threads would wait in all if their totals alone decided.
        self.uneven_work_s = self._short_of_largest(self._busy)
        self.uneven_wait_s = self._short_of_largest(-self._by_cell(nodes.wait_s))
        self.uneven_start_s = self._short_of_largest(self._by_cell(nodes.forking_s + nodes.startup_s))

    def total(self, by_node: Seconds | Counts | Flags) -> Seconds:
        return sum_by(self.tree.run.nodes.path, by_node, self.tree.size)

    def by_process(self, by_node: Seconds | Flags) -> Seconds:
        return sum_by(self.process_of[self.tree.run.nodes.thread], by_node, len(self.tree.run.processes))

    def tally(self, kind: TallyKind, column: str = "seconds") -> Seconds:
        """Each path's sum of a column of the tallies. Outside any region only a main thread's time counts."""
        tallies = self.tree.run.tallies.of(kind)
        counts = (tallies.path != NO_PARENT) | self.is_main[tallies.thread]
        return sum_by(tallies.path % self.tree.size, getattr(tallies, column) * counts, self.tree.size)

    def metric(self, name: str) -> Seconds:
        """Each path's sum of the metric that reports call so; 0 where it was not recorded."""
        run = self.tree.run
        chosen = np.isin(
            run.values.metric, [n for n, each in enumerate(run.metrics) if metric_named(each).name == name]
        )
        sums = sum_by(run.nodes.path[run.values.node[chosen]], run.values.sum[chosen], self.tree.size)
        return sums / metric_named(name).divisor

    def team_size(self, path: int) -> float:
        """The mean size of the team that runs a path."""
        team, whole = self.tree.team[path], self.whole
        return float(whole.visits[team] / whole.executions[team]) if whole.executions[team] else 1.0

    def serial_s(self) -> float:
        """The main threads' time in no team."""
        in_regions_s = self.on_main_s[np.array(self.tree.team) == NO_PARENT].sum()
        return float(in_regions_s + outside_regions_s(self.tree.run).sum())

    def is_entered_beside_others(self) -> bool:
        """Whether this part of a run was entered in a team, or by another thread than a main one."""
        run = self.tree.run
        if not run.within:
            return False
        parents = np.array([path.parent for path in run.paths])[run.nodes.path]
        is_top = ~np.isin(parents, run.nodes.path)
        in_company = (np.array(self.tree.team)[parents] != NO_PARENT) | ~self.is_main[run.nodes.thread]
        return bool((is_top & in_company).any())

    def busy_by_thread(self, path: int) -> dict[int, float]:
        """Each thread's time on a path, less its waiting there, in the process where they differ most."""
        first, last = np.searchsorted(self._path, (path, path + 1))
        if first == last:
            return {}
        group = self._group[first:last] - self._group[first]
        worst = group == sum_by(group, self._shortfall(self._busy[first:last], group), 0).argmax()
        threads, busy = self._thread[first:last][worst], np.maximum(self._busy[first:last][worst], 0)
        return dict(zip(threads.tolist(), busy.tolist(), strict=True))

    def _by_cell(self, by_node: Seconds | Counts) -> Seconds:
        return sum_by(self._cell, by_node, len(self._path))

    @staticmethod
    def _shortfall(values: Seconds, group: Counts) -> Seconds:
        largest: Seconds = np.maximum.reduceat(values, np.flatnonzero(np.diff(group, prepend=-1)))
        return largest[group] - values

    def _short_of_largest(self, by_cell: Seconds) -> Seconds:
        return sum_by(self._path, self._shortfall(by_cell, self._group), self.tree.size)

    def _executions(self) -> Seconds:
        """How often teams met each path: the visits of those that forked, or else of each process's busiest thread."""
        visits = self._by_cell(self.tree.run.nodes.visits)
        forks = np.add.reduceat(visits * (self._by_cell(self.tree.run.nodes.forking_s) > 0), self._firsts)
        most = np.maximum.reduceat(visits, self._firsts)
        return sum_by(self._path[self._firsts], np.where(forks > 0, forks, most), self.tree.size)

    def _lock_waits(self, cells: Counts) -> Seconds:
        """For each cell, its thread's waiting for locks within the construct."""
        tree, nodes = self.tree, self.tree.run.nodes
        shared = (Part.TEAM, Part.WORKSHARING, Part.NOWAIT)
        host = np.full(tree.size, NO_PARENT)
        for lock in tree.paths(Part.LOCK):
            host[lock] = next((outer for outer in tree.above(lock) if tree.parts[outer] in shared), NO_PARENT)
        keys = host[nodes.path] * len(tree.run.threads) + nodes.thread
        found = np.minimum(np.searchsorted(cells, keys), len(cells) - 1)
        return sum_by(found, nodes.wait_s * (cells[found] == keys), len(cells))
