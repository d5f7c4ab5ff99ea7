"""Traces the waiting at barriers back to what caused it, from the profile alone.

Each possible cause can explain only so much. They take their turns, the most certain first, until none is left.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from opari_py.analysis.call_tree import BARRIERS, Part
from opari_py.analysis.causes import Cause
from opari_py.analysis.path_sums import PathSums
from opari_py.measurement.model import NO_PARENT, Seconds
from opari_py.model.roles import RegionRole

# Waking a thread is taken to cost what starting a team's member did, up to this.
LONGEST_WAKE_S = 100e-6
# A `sections` construct with more than this share of its work outside any `section` begins with an unnamed one.
_UNNAMED_SECTION = 0.01


class Charge(NamedTuple):
    cause: Cause
    path: int
    seconds: float


def explain_barriers(sums: PathSums, wait_s: Seconds) -> Iterator[Charge]:
    """The charges add up to the `wait_s` of the paths that end in a barrier."""
    explainer = _Explainer(sums)
    left = {barrier: float(wait_s[barrier]) for barrier in sums.tree.paths(*BARRIERS)}
    for candidates in (explainer.just_before, explainer.in_other_rounds, explainer.without_a_place):
        for barrier in left:
            for cause, path, most in candidates(barrier) if left[barrier] > 0 else ():
                if (taken := min(left[barrier], most)) > 0:
                    left[barrier] -= taken
                    explainer.explained_s[path] += taken * (path != barrier)
                    yield Charge(cause, path, taken)


class _Explainer:
    def __init__(self, sums: PathSums) -> None:
        self.sums, self.tree = sums, sums.tree
        tree = self.tree
        self.before: dict[int, list[int]] = defaultdict(list)
        self.repeated: dict[int, list[int]] = defaultdict(list)
        self.explained_s: dict[int, float] = defaultdict(float)
        for path in tree.paths(Part.ALONE, Part.NOWAIT, Part.LOCK):
            self.before[tree.next_barrier(path)].append(path)
            if tree.team[path] != NO_PARENT and sums.executions[path] > 1 and tree.parts[path] is not Part.LOCK:
                self.repeated[tree.team[path]].append(path)
        # One that is combined with `masked` or `single`. Any other lies in a construct that is a candidate itself.
        for path in tree.paths(Part.TASK_WAIT):
            around = (tree.parts[outer] for outer in tree.above(path) if outer > tree.team[path])
            if tree.region(path).role is RegionRole.TASKLOOP and all(part is Part.WORK for part in around):
                self.before[tree.next_barrier(path)].append(path)
        self.work_within = sums.work_s.copy()
        for path in reversed(range(tree.size - 1)):
            self.work_within[tree.run.paths[path].parent] += self.work_within[path]
        # A late start is waited out at the team's first barrier.
        inner = [path for path in tree.paths(*BARRIERS) if tree.parts[path] is not Part.TEAM]
        self.first_barrier = {tree.team[path]: path for path in sorted(inner, key=tree.order, reverse=True)}
        self.tasks_at_barriers_s: dict[int, float] = defaultdict(float)
        for path in tree.paths(*BARRIERS):
            self.tasks_at_barriers_s[tree.team[path]] += self.tasks_s(path)
        teams = tree.where(Part.TEAM)
        members = (sums.visits - sums.executions)[teams].sum()
        self.wake_s = min(tree.run.nodes.startup_s.sum() / members, LONGEST_WAKE_S) if members else 0.0

    def just_before(self, barrier: int) -> Iterator[Charge]:
        """Each cause with the most that it can explain."""
        sums, tree = self.sums, self.tree
        if tree.team[barrier] == NO_PARENT:  # Its team has no probes, so only a loop's own unevenness is known.
            is_loop = tree.region(barrier).role is RegionRole.LOOP
            yield Charge(Cause.UNEVEN_WORK, barrier, self.own_unevenness_s(barrier) * is_loop)
            yield Charge(Cause.UNPROBED, barrier, float("inf"))
        others, tasks_s = sums.team_size(barrier) - 1, self.tasks_s(barrier)
        for path in self.alone(barrier):
            yield Charge(Cause.FEW_TASKS if tasks_s else Cause.ONE_THREAD, path, others * self.busy_s(path))
        for path in self.preceding(barrier, Part.TASK_WAIT):
            yield Charge(Cause.FEW_TASKS, path, others * float(sums.inclusive_s[path]))
        yield Charge(Cause.FEW_TASKS, barrier, others * tasks_s)
        if "taskloop" in tree.region(barrier).flags:
            yield Charge(Cause.FEW_TASKS, barrier, others * self.busy_s(barrier))
        if tree.region(barrier).role in (RegionRole.SECTIONS, RegionRole.TEAM_SECTIONS):
            yield Charge(Cause.FEW_SECTIONS, barrier, self.without_section_s(barrier))
        for path in self.preceding(barrier, Part.NOWAIT):
            yield Charge(Cause.UNEVEN_WORK, path, min(sums.uneven_work_s[path], sums.uneven_wait_s[barrier]))
        if tree.parts[barrier] in (Part.TEAM, Part.WORKSHARING):
            yield Charge(Cause.UNEVEN_WORK, barrier, self.own_unevenness_s(barrier))
        for path in self.preceding(barrier, Part.LOCK):
            yield Charge(Cause.BEHIND_LOCK, path, sums.wait_s[path])

    def in_other_rounds(self, barrier: int) -> Iterator[Charge]:
        """A construct without a barrier that runs again and again may be followed by another one each time.

        And a thread that is slow to leave a barrier runs tasks there that belong to the next one.
        """
        sums, tree = self.sums, self.tree
        for path in self.alone(barrier)[:1]:
            elsewhere_s = self.tasks_at_barriers_s[tree.team[barrier]] - self.tasks_s(barrier)
            yield Charge(Cause.FEW_TASKS, path, (sums.team_size(barrier) - 1) * elsewhere_s)
        for path in self.repeated[tree.team[barrier]]:
            if tree.parts[path] is Part.ALONE:
                cause, whole_s = Cause.ONE_THREAD, (sums.team_size(barrier) - 1) * self.busy_s(path)
                yield Charge(cause, path, whole_s - self.explained_s[path])
            else:
                rest_s = sums.uneven_work_s[path] - self.explained_s[path]
                yield Charge(Cause.UNEVEN_WORK, path, min(rest_s, sums.uneven_wait_s[barrier]))

    def without_a_place(self, barrier: int) -> Iterator[Charge]:
        sums, tree = self.sums, self.tree
        part, team, others = tree.parts[barrier], tree.team[barrier], sums.team_size(barrier) - 1
        cost = Cause.FORK_JOIN if part is Part.TEAM else Cause.BARRIER
        late_s = sums.uneven_start_s[team] * (self.first_barrier.get(team, team) == barrier)
        yield Charge(Cause.FORK_JOIN, team, late_s)
        # No division of the work can keep a team waiting longer than giving it all to one thread.
        most_s = others * self.work_within[team]
        if part in (Part.BARRIER, Part.SINGLE) and not self.preceding(barrier, Part.ALONE):
            own_s = others * self.busy_s(barrier) * (part is Part.SINGLE)
            yield Charge(Cause.UNEVEN_WORK, barrier, min(sums.uneven_wait_s[barrier] - late_s - own_s, most_s))
        yield Charge(cost, barrier, self.wake_s * sums.visits[barrier])
        yield Charge(Cause.VARYING_WORK, barrier, most_s)
        yield Charge(cost, barrier, float("inf"))

    def alone(self, barrier: int) -> list[int]:
        is_alone = self.tree.parts[barrier] is Part.SINGLE or self.tree.region(barrier).role is RegionRole.TEAM_MASKED
        return [barrier] * is_alone + self.preceding(barrier, Part.ALONE)

    def own_unevenness_s(self, barrier: int) -> float:
        return float(min(self.sums.uneven_work_s[barrier], self.sums.uneven_wait_s[barrier]))

    def preceding(self, barrier: int, part: Part) -> list[int]:
        return [path for path in self.before[barrier] if self.tree.parts[path] is part]

    def tasks_s(self, path: int) -> float:
        """The time of the tasks that ran directly under it."""
        roles = (RegionRole.TASK, RegionRole.TASKLOOP)
        tasks = [child for child in self.tree.children[path] if self.tree.region(child).role in roles]
        return float(self.sums.inclusive_s[tasks].sum())

    def busy_s(self, path: int) -> float:
        return float(self.sums.inclusive_s[path] - self.sums.wait_s[path])

    def without_section_s(self, path: int) -> float:
        """The time of the threads for which there is no section."""
        sums, tree = self.sums, self.tree
        named = [child for child in tree.children[path] if tree.region(child).role is RegionRole.SECTION]
        has_unnamed = self.busy_s(path) - sums.inclusive_s[named].sum() > _UNNAMED_SECTION * self.busy_s(path)
        sections = sums.visits[named].sum() / max(sums.executions[path], 1) + has_unnamed
        return float(sums.inclusive_s[path] * (1 - sections / sums.team_size(path)))
