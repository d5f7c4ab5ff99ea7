"""What part each call path plays in a team."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import IntEnum, auto

import numpy as np

from opari_py.measurement.model import NO_PARENT, Flags, Region, Run
from opari_py.model.roles import RegionRole


class Part(IntEnum):
    WORK = auto()
    TEAM = auto()
    # A team that is timed on its forking thread alone.
    UNSEEN_TEAM = auto()
    WORKSHARING = auto()
    # Worksharing without a closing barrier.
    NOWAIT = auto()
    SINGLE = auto()
    # One thread's work without a closing barrier.
    ALONE = auto()
    BARRIER = auto()
    LOCK = auto()
    # Synchronisation whose waiting cannot be told from its work.
    ATOMIC = auto()
    TASK = auto()
    TASK_WAIT = auto()
    # A taskloop without probes in its iterations. Other threads that run them seem to wait.
    UNSEEN_TASKS = auto()
    MPI = auto()
    DEVICE = auto()
    # Host code between two transfers.
    DEVICE_DATA = auto()
    COMPILER = auto()


TEAMS = (Part.TEAM, Part.UNSEEN_TEAM)
BARRIERS = (Part.TEAM, Part.WORKSHARING, Part.SINGLE, Part.BARRIER)

_ROLES_OF_PART = {
    Part.TEAM: (RegionRole.TEAM, RegionRole.TEAM_LOOP, RegionRole.TEAM_SECTIONS, RegionRole.TEAM_MASKED),
    Part.UNSEEN_TEAM: (RegionRole.LEAGUE,),
    Part.WORKSHARING: (RegionRole.LOOP, RegionRole.SECTIONS, RegionRole.WORKSHARE, RegionRole.WORKSHARING),
    Part.SINGLE: (RegionRole.SINGLE,),
    Part.ALONE: (RegionRole.MASKED,),
    Part.BARRIER: (RegionRole.BARRIER,),
    Part.LOCK: (RegionRole.CRITICAL, RegionRole.ORDERED, RegionRole.LOCK_WAIT),
    Part.ATOMIC: (RegionRole.ATOMIC, RegionRole.FLUSH, RegionRole.LOCK_TOUCH),
    Part.TASK: (RegionRole.TASK,),
    Part.TASK_WAIT: (RegionRole.TASKWAIT, RegionRole.TASKGROUP, RegionRole.TASKLOOP),
    Part.DEVICE: (RegionRole.KERNEL, RegionRole.DEVICE_MAP, RegionRole.DEVICE_UPDATE, RegionRole.DEVICE_CALL),
    Part.DEVICE_DATA: (RegionRole.DEVICE_DATA,),
    Part.COMPILER: (RegionRole.COMPILER,),
}
PART_OF_ROLE = {role: part for part, roles in _ROLES_OF_PART.items() for role in roles}
_WITHOUT_BARRIER = {Part.WORKSHARING: Part.NOWAIT, Part.SINGLE: Part.ALONE}
_FROM_OUTSIDE = {Part.TEAM: Part.UNSEEN_TEAM, Part.WORKSHARING: Part.WORK, Part.SINGLE: Part.WORK}


def part_of(region: Region) -> Part:
    """What its role comes to, given how it was measured."""
    part = Part.MPI if region.group == "mpi" else PART_OF_ROLE.get(region.role, Part.WORK)
    if "outside" in region.flags and region.role is RegionRole.TASKLOOP:
        return Part.UNSEEN_TASKS
    if "nowait" in region.flags and part in _WITHOUT_BARRIER:
        return _WITHOUT_BARRIER[part]
    return _FROM_OUTSIDE.get(part, part) if "outside" in region.flags else part


def passing_through(run: Run, is_wanted: Callable[[Region], bool]) -> Flags:
    """The call paths that have such a region on them, with a last entry for NO_PARENT."""
    passes = [False] * (len(run.paths) + 1)
    for index, path in enumerate(run.paths):
        passes[index] = passes[path.parent] or is_wanted(run.regions[path.region])
    return np.array(passes)


class CallTree:
    """Each list has an entry for each call path, and a last one, at NO_PARENT, for time outside any region.

    `team` is the innermost team's path, the path itself included, and `outermost_team` the outermost's.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.size = len(run.paths) + 1
        by_region = [part_of(region) for region in run.regions]
        self.parts = [*(by_region[path.region] for path in run.paths), Part.WORK]
        self.children: dict[int, list[int]] = defaultdict(list)
        self.team = [NO_PARENT] * self.size
        self.outermost_team = [NO_PARENT] * self.size
        for index, path in enumerate(run.paths):
            self.children[path.parent].append(index)
            self.team[index] = index if self.parts[index] in TEAMS else self.team[path.parent]
            outer = self.outermost_team[path.parent]
            self.outermost_team[index] = self.team[index] if outer == NO_PARENT else outer
        entered_s = np.zeros(self.size)
        np.maximum.at(entered_s, run.nodes.path, run.nodes.entered_s)
        self._entered_s: list[float] = entered_s.tolist()
        self._inside: dict[tuple[Part, ...], dict[int, list[int]]] = {}

    def region(self, path: int) -> Region:
        return self.run.region_at(path)

    def where(self, *parts: Part) -> Flags:
        return np.isin(self.parts, parts)

    def with_role(self, *roles: RegionRole) -> Flags:
        return np.array([*(self.run.regions[path.region].role in roles for path in self.run.paths), False])

    def with_flag(self, flag: str) -> Flags:
        return np.array([*(flag in self.run.regions[path.region].flags for path in self.run.paths), False])

    def paths(self, *parts: Part) -> list[int]:
        return [path for path, part in enumerate(self.parts[:-1]) if part in parts]

    def above(self, path: int) -> Iterator[int]:
        """The paths around one, innermost first."""
        while path != NO_PARENT and (path := self.run.paths[path].parent) != NO_PARENT:
            yield path

    def source_of(self, path: int) -> Region | None:
        """The innermost region on a path that has a place in the source."""
        return next((region for region in reversed(self.run.regions_along(path)) if region.file), None)

    def next_barrier(self, path: int) -> int:
        """Where a thread that is held up in `path` keeps its team waiting; NO_PARENT outside a team."""
        return self._next(path, BARRIERS) if self.team[path] != NO_PARENT else NO_PARENT

    def next_wait(self, path: int) -> int:
        """Likewise, where deferred work that `path` began is waited for."""
        return self._next(path, (*BARRIERS, Part.TASK_WAIT))

    def order(self, path: int) -> tuple[float, int]:
        """A profile knows when each path was last entered, which gives their order in the last round."""
        return self._entered_s[path], self.region(path).line

    def _next(self, path: int, parts: tuple[Part, ...]) -> int:
        """The first of those that came later inside the one around it, in whichever function; or else that one."""
        if parts not in self._inside:
            self._inside[parts] = defaultdict(list)
            for each in sorted(self.paths(*parts), key=self.order):
                if self.parts[each] is not Part.TEAM:
                    self._inside[parts][self._around(each, parts)].append(each)
        around = self._around(path, parts)
        candidates = self._inside[parts][around]
        later = bisect_right(candidates, self.order(path), key=self.order)
        return candidates[later] if later < len(candidates) else around

    def _around(self, path: int, parts: tuple[Part, ...]) -> int:
        return next((outer for outer in self.above(path) if self.parts[outer] in parts), NO_PARENT)
