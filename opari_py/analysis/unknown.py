"""The time of which a run does not show whether it was work or waiting."""

import numpy as np

from opari_py.analysis.call_tree import BARRIERS, Part
from opari_py.analysis.causes import Cause
from opari_py.analysis.path_sums import PathSums, ratio
from opari_py.measurement.model import NO_PARENT, Flags, Seconds
from opari_py.measurement.tally_kinds import TallyKind

# What these do is known without a look inside.
_OPAQUE = (Part.ATOMIC, Part.MPI, Part.DEVICE, Part.DEVICE_DATA, Part.COMPILER)
_TEAM_GAPS = {Cause.FILTERED: TallyKind.FILTERED_TEAM, Cause.UNPROBED: TallyKind.UNPROBED_TEAM}


class Unknown:
    """Takes that time out of `work_s` and `wait_s`, which are by call path.

    `seconds` has it by cause. `forking_s` has the main threads' time outside any known team during which the other
    threads may have worked unseen.
    """

    def __init__(self, sums: PathSums, work_s: Seconds, wait_s: Seconds) -> None:
        self._sums, tree = sums, sums.tree
        self.seconds = np.zeros((len(Cause), tree.size))
        self.forking_s = np.zeros((len(Cause), tree.size))
        self._is_serial = np.array(tree.team) == NO_PARENT
        sizes = {team: sums.team_size(team) for team in set(tree.team)}
        in_company = np.array([sizes[team] > 1 for team in tree.team])
        from_outside = tree.with_flag("outside")
        is_clear = ~tree.where(*_OPAQUE)

        self._take(Cause.UNSEEN_WORK, work_s, work_s * (from_outside & is_clear & in_company))
        self._take(Cause.UNSEEN_WORK, work_s, work_s * tree.where(Part.UNSEEN_TEAM))
        self._take(Cause.SWITCHED_OFF, work_s, sums.tally(TallyKind.OFF_IN_WORK), may_fork=True)
        self._take(Cause.SWITCHED_OFF, wait_s, sums.tally(TallyKind.OFF_IN_WAIT))
        for cause, kind in _TEAM_GAPS.items():
            self._take(cause, work_s, sums.tally(kind) * is_clear, may_fork=True)
            self._add_regions_inside(cause, (sums.tally(kind, "amount") - sums.tally(kind)) * is_clear)
        self.unprobed_teams_s = self.seconds[Cause.UNPROBED].copy()
        self._take(Cause.FILTERED, work_s, work_s * (self._has(TallyKind.FILTERED_IN_WORK) & in_company))
        self._take(Cause.FILTERED, work_s, work_s * self._has(TallyKind.FILTERED_CALL), may_fork=True)
        self._take(Cause.FILTERED, wait_s, wait_s * self._has(TallyKind.FILTERED_IN_WAIT))
        self._take(Cause.UNPROBED, work_s, sums.tally(TallyKind.UNPROBED_BARRIER) * is_clear)
        # A thread that runs a task without probes seems to wait.
        may_run_tasks = tree.where(*BARRIERS, Part.TASK_WAIT) & in_company
        timed_outside = from_outside & tree.where(Part.UNSEEN_TASKS, Part.TASK)
        self._take(Cause.UNSEEN_WORK, wait_s, wait_s * (may_run_tasks & self._in_teams_of(timed_outside)))
        self._take(Cause.UNPROBED, wait_s, wait_s * (may_run_tasks & self._in_teams_of(self._makes_unseen_tasks())))

    def _has(self, kind: TallyKind) -> Flags:
        return self._sums.tally(kind, "count") > 0

    def _take(self, cause: Cause, times_s: Seconds, wanted_s: Seconds, may_fork: bool = False) -> None:
        taken_s = np.clip(wanted_s, 0, np.maximum(times_s, 0))
        times_s -= taken_s
        self.seconds[cause] += taken_s
        if may_fork:
            self.forking_s[cause] += taken_s * self._is_serial

    def _add_regions_inside(self, cause: Cause, inside_s: Seconds) -> None:
        """The constructs in an unseen team have probes and look like serial code. Which ones they are is not known."""
        sums, tree = self._sums, self._sums.tree
        for outer in np.flatnonzero((inside_s > 0) & self._is_serial).tolist():
            is_root = outer == tree.size - 1
            below = [is_root or outer in tree.above(path) for path in range(tree.size - 1)]
            times_s = sums.on_main_s * (np.array([*below, False]) & self._is_serial)
            self.forking_s[cause] += times_s * min(inside_s[outer] / (times_s.sum() or 1), 1)

    def share_forking(self, on_main_s: Seconds) -> Seconds:
        """By path, that part of the main threads' time."""
        return np.minimum(ratio(self.forking_s.sum(axis=0), on_main_s), 1)

    def _in_teams_of(self, marked: Flags) -> Flags:
        teams = np.array(self._sums.tree.team)
        return np.isin(teams, teams[marked])

    def _makes_unseen_tasks(self) -> Flags:
        """The paths that gave the library tasks, in a team that ran fewer than that with probes."""
        sums, tree = self._sums, self._sums.tree
        # A deferred kernel is a task too, and a process that was killed has left some undone.
        made = sums.tally(TallyKind.TASKS, "count") * ~tree.where(Part.DEVICE) * tree.run.complete
        teams = np.array(tree.team) % tree.size
        unseen = np.bincount(teams, made - sums.visits * tree.where(Part.TASK), tree.size)
        makers: Flags = ((made > 0) & (unseen[teams] > 0)) | self._has(TallyKind.UNSEEN_TASKLOOP)
        return makers
