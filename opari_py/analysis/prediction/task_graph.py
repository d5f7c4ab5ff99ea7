"""Tasks as a graph: what each does in order, and which others it waits for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from itertools import pairwise
from typing import Any

from opari_py.measurement.model import NO_PARENT

# Without a clause, LLVM's library makes so many tasks of a taskloop for each thread, and GCC's makes one.
_LLVM_TASKS_EACH = 10
_AT_ONCE_S = 100e-6


class Act(IntEnum):
    """What a task does next, and what comes with it."""

    WORK = auto()  # seconds
    SPAWN = auto()  # a Task
    TASKLOOP = auto()  # a Taskloop
    TASKWAIT = auto()
    BEGIN_GROUP = auto()
    END_GROUP = auto()
    LOCK = auto()  # the lock, and the region that takes it
    UNLOCK = auto()  # the lock


@dataclass(eq=False, slots=True)
class Task:
    """An explicit task, or what an implicit one does from its first task on. `after` are its dependences.

    The acts' third part is the region of the lock that is held meanwhile, or NO_PARENT.
    """

    region: int = NO_PARENT
    acts: list[tuple[Act, Any, int]] = field(default_factory=list)
    after: set["Task"] = field(default_factory=set)
    is_undeferred: bool = False
    is_final: bool = False
    ended_s: float | None = None

    @property
    def work_s(self) -> float:
        return float(sum(value for act, value, _ in self.acts if act is Act.WORK))

    def wait_for_children(self) -> None:
        """A thread that waits right after making a task gets to it before an idle one does."""
        if [act for act, _, _ in self.acts[-2:]] == [Act.SPAWN, Act.WORK] and self.acts[-1][1] < _AT_ONCE_S:
            self.acts[-2:] = self.acts[-1], self.acts[-2]
        self.acts.append((Act.TASKWAIT, None, NO_PARENT))

    def family(self) -> Iterator["Task"]:
        """Itself, and all that descend from it."""
        pending = [self]
        while pending:
            yield (task := pending.pop())
            for act, value, _ in task.acts:
                pending += (value,) if act is Act.SPAWN else value.pieces if act is Act.TASKLOOP else ()


@dataclass(eq=False, slots=True)
class Taskloop:
    """`pieces` are what was timed: its iterations, or the tasks that it had."""

    region: int
    trips: int
    began_s: float
    has_group: bool
    grainsize: int = 0
    num_tasks: int = 0
    pieces: list[Task] = field(default_factory=list)

    def tasks(self, threads: int, is_llvm: bool) -> list[Task]:
        """As a team of that size would make them."""
        asked = max(self.trips // self.grainsize, 1) if self.grainsize else self.num_tasks
        count, pieces = min(asked or threads * (_LLVM_TASKS_EACH if is_llvm else 1), self.trips), self.pieces
        if len(pieces) < self.trips and not asked and all(act is Act.WORK for p in pieces for act, _, _ in p.acts):
            return self._cut_anew(count)
        count = min(count, len(pieces))
        edges = [n * (len(pieces) // count) + min(n, len(pieces) % count) for n in range(count + 1)] if count else []
        return [Task(self.region, [act for each in pieces[a:b] for act in each.acts]) for a, b in pairwise(edges)]

    def _cut_anew(self, count: int) -> list[Task]:
        """The iterations of one timed task are taken to cost the same."""
        pieces_s, tasks, first = [each.work_s for each in self.pieces], [], 0
        for number in range(count if pieces_s else 0):
            size = self.trips // count + (number < self.trips % count)
            low, high = (edge * len(pieces_s) / self.trips for edge in (first, first + size))
            touched = range(int(low), min(int(high) + 1, len(pieces_s)))
            seconds = sum(pieces_s[at] * (min(high, at + 1) - max(low, at)) for at in touched)
            tasks.append(Task(self.region, [(Act.WORK, seconds, NO_PARENT)]))
            first += size
        return tasks


@dataclass(frozen=True)
class Graph:
    """The tasks of one phase of a team. `host` is the call path whose code made the first, in each of `roots`."""

    host: int
    roots: tuple[Task, ...]

    @cached_property
    def work_s(self) -> dict[int, float]:
        """Of its explicit tasks, by region."""
        work_s: dict[int, float] = defaultdict(float)
        for root in self.roots:
            for task in root.family():
                work_s[task.region] += task.work_s * (task is not root)
        return {region: seconds for region, seconds in work_s.items() if seconds}
