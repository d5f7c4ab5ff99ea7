"""What part each call path plays in a team."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum, auto

import numpy as np

from opari_py.measurement.model import NO_PARENT, Flags, Region, Run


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
    MPI = auto()
    DEVICE = auto()
    # Host code between two transfers.
    DEVICE_DATA = auto()


TEAMS = (Part.TEAM, Part.UNSEEN_TEAM)
BARRIERS = (Part.TEAM, Part.WORKSHARING, Part.SINGLE, Part.BARRIER)

_BY_FIRST_WORD = {
    word: part
    for part, words in {
        Part.TEAM: "parallel",
        Part.UNSEEN_TEAM: "teams",
        Part.WORKSHARING: "for do sections workshare scope",
        Part.SINGLE: "single",
        Part.ALONE: "master masked",
        Part.BARRIER: "barrier",
        Part.LOCK: "critical ordered omp_set_lock omp_set_nest_lock",
        Part.ATOMIC: "atomic flush omp_unset_lock omp_unset_nest_lock omp_test_lock omp_test_nest_lock",
        Part.TASK: "task",
        Part.TASK_WAIT: "taskwait taskgroup taskloop",
        Part.DEVICE: "target",
    }.items()
    for word in words.split()
}
_WITHOUT_BARRIER = {Part.WORKSHARING: Part.NOWAIT, Part.SINGLE: Part.ALONE}
_FROM_OUTSIDE = {Part.TEAM: Part.UNSEEN_TEAM, Part.WORKSHARING: Part.WORK, Part.SINGLE: Part.WORK}


def part_of(region: Region) -> Part:
    if region.group == "mpi":
        return Part.MPI
    if region.group not in ("openmp", "openacc"):
        return Part.WORK
    if region.construct in ("target data", "data", "host_data"):
        return Part.DEVICE_DATA
    if region.group == "openacc":
        return Part.DEVICE
    part = _BY_FIRST_WORD.get(region.construct.partition(" ")[0], Part.WORK)
    if "nowait" in region.flags and part in _WITHOUT_BARRIER:
        return _WITHOUT_BARRIER[part]
    return _FROM_OUTSIDE.get(part, part) if "outside" in region.flags else part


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

    def region(self, path: int) -> Region:
        return self.run.regions[self.run.paths[path].region]

    def where(self, *parts: Part) -> Flags:
        return np.isin(self.parts, parts)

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
        """Where a thread that is held up in `path` keeps its team waiting; NO_PARENT outside a team.

        A profile has no order, so this is the first barrier further down in the same function, or else the one that
        closes the construct around.
        """
        return self._next(path, BARRIERS) if self.team[path] != NO_PARENT else NO_PARENT

    def next_wait(self, path: int) -> int:
        """Likewise, where deferred work that `path` began is waited for."""
        return self._next(path, (*BARRIERS, Part.TASK_WAIT))

    def _next(self, path: int, parts: tuple[Part, ...]) -> int:
        for outer in (*self.above(path), NO_PARENT):
            here = self.region(path)
            later = [
                (region.line, sibling)
                for sibling in self.children[outer]
                if self.parts[sibling] in parts and self.parts[sibling] is not Part.TEAM
                if (region := self.region(sibling)).line > here.line
                and (region.file, region.function) == (here.file, here.function)
            ]
            if later:
                return min(later)[1]
            if self.parts[outer] in parts:
                return outer
            path = outer
        return NO_PARENT
