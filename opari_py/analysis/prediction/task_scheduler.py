"""Runs a graph of tasks on any number of threads, as an OpenMP library would."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count, islice
from typing import Any

from opari_py.analysis.prediction.model import WhatIf
from opari_py.analysis.prediction.task_graph import Act, Task
from opari_py.measurement.model import NO_PARENT

# A waiting thread looks at so many of the oldest tasks for one that it may run.
_LOOKED_AT = 16
# For its span, a taskloop without a clause is cut into at most so many tasks.
_MOST_FOR_SPAN = 4096


# A stretch of work that an event follows from: its region, its seconds, and what that followed from.
_Chain = tuple[int, float, Any] | None


@dataclass(eq=False, slots=True)
class _Wait:
    """Tasks that one thread may have to wait for: a task's children, or a group."""

    unfinished: int = 0
    ready: list["_Job"] = field(default_factory=list)
    waiter: "_Thread | None" = None


@dataclass(eq=False, slots=True)
class _Job:
    """A task in one simulation. `groups` ends with the innermost that it is in."""

    task: Task
    parent: "_Job | None"
    member_of: tuple[_Wait, ...]
    groups: list[_Wait]
    acts: Iterator[tuple[Act, Any, int]]
    children: _Wait = field(default_factory=_Wait)
    awaits: _Wait | None = None
    unmet: int = 0
    successors: list["_Job"] = field(default_factory=list)
    is_done: bool = False


@dataclass(eq=False, slots=True)
class _Thread:
    stack: list[_Job] = field(default_factory=list)


class TaskScheduler:
    """Tasks are tied. A thread that waits in one runs its children, and with LLVM's library any of its descendants.

    Without `threads` there are as many as can be used, and the time is the graph's span.
    """

    def __init__(self, threads: int | None, is_llvm: bool, what_if: WhatIf, with_locks: bool = True) -> None:
        self._threads, self._is_llvm, self._what_if, self._with_locks = threads, is_llvm, what_if, with_locks
        self._idle = threads or float("inf")
        self._now_s, self._order = 0.0, count()
        self._events: list[tuple[float, int, _Thread, _Chain]] = []
        self._chain: _Chain = None
        self._ready: dict[_Job, None] = {}
        self._queue: deque[_Job] = deque()
        self._jobs: dict[Task, _Job] = {}
        self._in_line: dict[object, deque[_Thread]] = {}
        self._root_factor = 1.0

    def run(self, roots: Sequence[Task], root_factor: float = 1.0) -> float:
        """The seconds until all have ended. The roots' own work takes `root_factor` of its time."""
        self._root_factor = root_factor
        for root in roots:
            self._make_ready(_Job(root, None, (), [_Wait()], iter(root.acts)))
        while True:
            self._employ_idle_threads()
            if not self._events:
                return self._now_s
            self._now_s, _, thread, self._chain = heappop(self._events)
            self._go_on(thread)

    def critical_path(self) -> dict[int, float]:
        """After `run`: the seconds, by region, of the chain of explicit tasks' work that led to the end."""
        seconds: dict[int, float] = defaultdict(float)
        chain = self._chain
        while chain:
            region, each_s, chain = chain
            seconds[region] += each_s
        return {region: each_s for region, each_s in seconds.items() if each_s}

    def _wake(self, thread: _Thread, after_s: float = 0.0, region: int = NO_PARENT) -> None:
        chain = self._chain if region == NO_PARENT else (region, after_s, self._chain)
        heappush(self._events, (self._now_s + after_s, next(self._order), thread, chain))

    def _employ_idle_threads(self) -> None:
        while self._idle and self._ready:
            if (job := self._queue.popleft()) in self._ready:
                del self._ready[job]
                self._idle -= 1
                self._wake(_Thread([job]))

    def _go_on(self, thread: _Thread) -> None:
        """Until the thread works, or has to wait."""
        while thread.stack:
            job = thread.stack[-1]
            if job.awaits and job.awaits.unfinished:
                if not (other := self._take_for(job, job.awaits)):
                    job.awaits.waiter = thread
                    return
                thread.stack.append(other)
                continue
            job.awaits = None
            if (step := next(job.acts, None)) is None:
                self._finish(thread.stack.pop())
            elif not self._act(thread, job, *step):
                return
        self._idle += 1

    def _act(self, thread: _Thread, job: _Job, act: Act, value: Any, lock_region: int) -> bool:
        """Whether the thread goes on at once."""
        what_if = self._what_if
        if act is Act.WORK:
            factor = what_if.factor_of(job.task.region) * (self._root_factor if job.parent is None else 1)
            if lock_region not in (NO_PARENT, job.task.region):
                factor *= what_if.factor_of(lock_region)
            if what_if.balances(job.task.region) and lock_region == NO_PARENT:
                factor /= self._threads or 1
            self._wake(thread, value * factor, job.task.region if job.parent else NO_PARENT)
            return False
        if act is Act.SPAWN:
            job.awaits = _Wait() if value.is_undeferred else None
            self._spawn(job, value, job.awaits)
        elif act is Act.TASKLOOP:
            job.awaits = _Wait() if value.has_group else None
            for task in value.tasks(self._threads or min(value.trips, _MOST_FOR_SPAN), self._is_llvm):
                self._spawn(job, task, job.awaits)
        elif act is Act.TASKWAIT:
            job.awaits = job.children
        elif act is Act.BEGIN_GROUP:
            job.groups = [*job.groups, _Wait()]
        elif act is Act.END_GROUP:
            # An implicit task may have begun the group before its first task, where the graph begins.
            if len(job.groups) > 1 or job.parent is None:
                job.awaits, job.groups = job.groups[-1], job.groups[:-1] or [_Wait()]
        elif self._with_locks and not what_if.balances(lock_region):
            return self._lock(thread, value) if act is Act.LOCK else self._unlock(value)
        return True

    def _lock(self, thread: _Thread, lock: object) -> bool:
        if lock in self._in_line:
            self._in_line[lock].append(thread)
            return False
        self._in_line[lock] = deque()
        return True

    def _unlock(self, lock: object) -> bool:
        if line := self._in_line.get(lock):
            self._wake(line.popleft())
        else:
            self._in_line.pop(lock, None)
        return True

    def _spawn(self, parent: _Job, task: Task, also: _Wait | None) -> None:
        waits = (parent.children, parent.groups[-1], *([also] if also else []))
        job = self._jobs[task] = _Job(task, parent, waits, parent.groups[-1:], iter(task.acts))
        for wait in waits:
            wait.unfinished += 1
        for earlier in filter(None, map(self._jobs.get, task.after)):
            if not earlier.is_done:
                earlier.successors.append(job)
                job.unmet += 1
        if not job.unmet:
            self._make_ready(job)

    def _make_ready(self, job: _Job) -> None:
        self._ready[job] = None
        self._queue.append(job)
        for wait in job.member_of:
            wait.ready.append(job)
            self._rouse(wait)
        above = job.parent
        while self._is_llvm and above and not self._idle:
            if above.awaits:
                self._rouse(above.awaits)
            above = above.parent

    def _rouse(self, wait: _Wait) -> None:
        if wait.waiter:
            self._wake(wait.waiter)
            wait.waiter = None

    def _take_for(self, job: _Job, wait: _Wait) -> _Job | None:
        """A task to run meanwhile: the newest of those that it waits for, or else of its children."""
        for ready in (wait.ready, job.children.ready):
            while ready:
                if (other := ready.pop()) in self._ready:
                    del self._ready[other]
                    return other
        while self._queue and self._queue[0] not in self._ready:
            self._queue.popleft()
        for other in islice(self._queue, _LOOKED_AT * self._is_llvm):
            if other in self._ready and _descends(other, job):
                del self._ready[other]
                return other
        return None

    def _finish(self, job: _Job) -> None:
        job.is_done = True
        for later in job.successors:
            later.unmet -= 1
            if not later.unmet:
                self._make_ready(later)
        for wait in job.member_of:
            wait.unfinished -= 1
            if not wait.unfinished:
                self._rouse(wait)


def _descends(job: _Job, ancestor: _Job) -> bool:
    above = job.parent
    while above and above is not ancestor:
        above = above.parent
    return above is not None
