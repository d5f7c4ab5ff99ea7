"""Rebuilds the graphs of a process's tasks from the steps that its threads logged."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from opari_py.analysis.call_tree import BARRIERS, Part
from opari_py.analysis.prediction.task_graph import Act, Graph, Task, Taskloop
from opari_py.analysis.prediction.work import LOOPS, Work, is_task
from opari_py.measurement.model import NO_PARENT, StepLog
from opari_py.measurement.prediction_records import TASK_FINAL, TASK_GOES_ON, TASK_UNDEFERRED, StepKind
from opari_py.model.roles import RegionRole as Role

_DEPENDENCES = (StepKind.READS, StepKind.WRITES, StepKind.EXCLUDES)


@dataclass(slots=True)
class _Root:
    """What one thread does between its first task and the next barrier."""

    task: Task
    host: int
    began_s: float
    worked_until_s: float


@dataclass(slots=True)
class _Running:
    """A task on a thread's stack. An implicit one has no `task` until it makes another."""

    task: Task | None
    is_piece: bool = False
    goes_on: bool = False
    making: Task | None = None
    taskloop: Taskloop | None = None


@dataclass(slots=True)
class _Thread:
    stack: list[_Running] = field(default_factory=lambda: [_Running(None)])
    root: _Root | None = None
    path: int = NO_PARENT
    moment_s: float = 0.0
    is_waiting: bool = True


@dataclass(slots=True)
class _Uses:
    """Of one address among siblings: the latest that may run together, and those before them."""

    kind: int
    latest: list[Task]
    earlier: list[Task]


def read_graphs(work: Work) -> list[Graph]:
    """Those that were logged whole, in their order."""
    logs = [log for log in work.run.step_logs if work.is_mine[log.thread] and len(log.kind)]
    return _Reader(work).read(logs) if logs else []


class _Reader:
    def __init__(self, work: Work) -> None:
        self.work, self.tree = work, work.tree
        self.roots: list[_Root] = []
        self.by_token: dict[int, Task] = {}
        self.uses: dict[tuple[Task, int], _Uses] = {}
        self.exclusions: dict[Task, list[tuple[Task, int]]] = defaultdict(list)
        self.held: dict[Task, list[tuple[object, int]]] = defaultdict(list)
        self.taskloops: dict[int, list[Taskloop]] = defaultdict(list)
        self.pieces: list[tuple[int, float, Task]] = []

    def read(self, logs: list[StepLog]) -> list[Graph]:
        threads = [_Thread() for _ in logs]
        owner = np.concatenate([np.full(len(log.kind), number) for number, log in enumerate(logs)])
        # A step that a probe dates back must still follow the thread's earlier ones.
        moments_s = np.concatenate([np.maximum.accumulate(log.moment_s) for log in logs])
        columns = [
            np.concatenate([getattr(log, name) for log in logs]) for name in ("kind", "path", "value", "is_waiting")
        ]
        order = np.argsort(moments_s, kind="stable")
        for number, moment_s, kind, path, value, is_waiting in zip(
            *(column[order].tolist() for column in (owner, moments_s, *columns)), strict=True
        ):
            thread = threads[number]
            self._advance(thread, moment_s)
            thread.path, thread.is_waiting = path if path >= NO_PARENT else thread.path, is_waiting
            self._step(thread, kind, value)
        for thread, log in zip(threads, logs, strict=True):
            if not log.is_cut and self.work.run.complete:
                self._end_root(thread)
        self._hand_out_pieces()
        return self._graphs(min((float(log.moment_s[-1]) for log in logs if log.is_cut), default=np.inf))

    def _advance(self, thread: _Thread, moment_s: float) -> None:
        seconds, thread.moment_s = moment_s - thread.moment_s, moment_s
        if (task := thread.stack[-1].task) is None:
            return
        if thread.is_waiting and self.tree.parts[thread.path] not in (Part.MPI, Part.DEVICE):
            return
        lock_region = held[-1][1] if (held := self.held.get(task)) else NO_PARENT
        if task.acts and task.acts[-1][0] is Act.WORK:
            seconds += task.acts.pop()[1]
        task.acts.append((Act.WORK, seconds, lock_region))
        if thread.root and task is thread.root.task:
            thread.root.worked_until_s = moment_s

    def _step(self, thread: _Thread, kind: int, value: int) -> None:
        running = thread.stack[-1]
        if kind in (StepKind.ENTER, StepKind.EXIT, StepKind.SWITCH):
            self._probe(thread, kind, value if kind == StepKind.EXIT else thread.path)
        elif kind == StepKind.OPEN:
            thread.stack, thread.root = [_Running(None)], None
        elif kind == StepKind.CREATE:
            parent = self._maker(thread)
            running.making = self.by_token[value] = Task(is_undeferred=parent.is_final, is_final=parent.is_final)
            parent.acts.append((Act.SPAWN, running.making, NO_PARENT))
        elif kind == StepKind.TRAITS:
            running.goes_on |= bool(value & TASK_GOES_ON)
            if running.making:
                running.making.is_undeferred |= bool(value & TASK_UNDEFERRED)
                running.making.is_final |= bool(value & TASK_FINAL)
        elif kind in _DEPENDENCES and running.task and running.making:
            self._depend(running.task, running.making, kind, value)
        elif kind == StepKind.RUN:
            thread.stack.append(_Running(self.by_token.get(value) or Task()))
        elif kind == StepKind.PIECE:
            thread.stack.append(_Running(piece := Task(self.work.region_of(thread.path)), is_piece=True))
            self.pieces.append((id(thread), thread.moment_s, piece))
        elif kind in (StepKind.RETURN, StepKind.PIECE_END):
            if len(thread.stack) > 1 and running.task and running.is_piece == (kind == StepKind.PIECE_END):
                thread.stack.pop()
                if not running.goes_on:
                    running.task.ended_s = thread.moment_s
        elif kind == StepKind.LOCK:
            self._lock(running.task, value, self.work.region_of(thread.path))
        elif kind == StepKind.UNLOCK:
            self._unlock(running.task, value)
        else:
            self._taskloop(thread, kind, value)

    def _probe(self, thread: _Thread, kind: int, path: int) -> None:
        """`path` is the one that was entered, left, or changed its state."""
        if path < 0:
            return
        task, region = thread.stack[-1].task, self.tree.region(path)
        if kind == StepKind.EXIT and len(thread.stack) == 1 and self._ends_root(path):
            self._end_root(thread)
        elif task is None:
            return
        elif region.role is Role.TASK and task.region == NO_PARENT and kind == StepKind.ENTER:
            task.region = self.work.region_of(path)
        elif region.role is Role.TASKWAIT and kind == StepKind.ENTER:
            task.wait_for_children()
        elif region.role is Role.TASKGROUP and kind == StepKind.ENTER:
            task.acts.append((Act.BEGIN_GROUP, None, NO_PARENT))
        elif region.role is Role.TASKGROUP and kind == StepKind.SWITCH and self._awaits_group(thread):
            task.acts.append((Act.END_GROUP, None, NO_PARENT))
        elif region.role is Role.CRITICAL and kind == StepKind.SWITCH and not thread.is_waiting:
            self._lock(task, region.name, self.work.region_of(path))
        elif region.role is Role.CRITICAL and kind == StepKind.EXIT:
            self._unlock(task, region.name)

    def _awaits_group(self, thread: _Thread) -> bool:
        """A thread also waits while it makes a task that has dependences."""
        return thread.is_waiting and thread.stack[-1].making is None

    def _ends_root(self, left: int) -> bool:
        tree = self.tree
        is_barrier = tree.parts[left] in BARRIERS and tree.team[left] == tree.outermost_team[left]
        return is_barrier or tree.region(left).role is Role.SECTION

    def _end_root(self, thread: _Thread) -> None:
        if thread.root:
            thread.root.task.ended_s = thread.root.worked_until_s
        thread.stack[0], thread.root = _Running(None), None

    def _maker(self, thread: _Thread) -> Task:
        running = thread.stack[-1]
        if running.task is None:
            paths = (thread.path, *self.tree.above(thread.path)) if thread.path != NO_PARENT else ()
            hosts = (self.work.host[path] for path in paths)
            host = next((each for each in hosts if self._may_host_root(each)), NO_PARENT)
            running.task = Task(self.work.region_of(host))
            thread.root = _Root(running.task, host, thread.moment_s, thread.moment_s)
            self.roots.append(thread.root)
        return running.task

    def _may_host_root(self, path: int) -> bool:
        return path == self.tree.outermost_team[path] or not is_task(self.tree.region(path))

    def _depend(self, parent: Task, task: Task, kind: int, address: int) -> None:
        uses = self.uses.setdefault((parent, address), _Uses(kind, [], []))
        if kind == StepKind.WRITES or kind != uses.kind:
            uses.kind, uses.earlier, uses.latest = kind, uses.latest, []
        uses.latest.append(task)
        task.after.update(each for each in uses.earlier if each is not task)
        if kind == StepKind.EXCLUDES:
            self.exclusions[task].append((parent, address))

    def _lock(self, task: Task | None, lock: object, region: int) -> None:
        if task:
            if all(lock != other for other, _ in self.held[task]):
                task.acts.append((Act.LOCK, lock, region))
            self.held[task].append((lock, region))

    def _unlock(self, task: Task | None, lock: object) -> None:
        held = self.held[task] if task else []
        if task and (entry := next((each for each in reversed(held) if each[0] == lock), None)):
            held.remove(entry)
            if all(lock != other for other, _ in held):
                task.acts.append((Act.UNLOCK, lock, entry[1]))

    def _taskloop(self, thread: _Thread, kind: int, value: int) -> None:
        running = thread.stack[-1]
        if kind == StepKind.CREATED:
            running.making = None
        elif kind == StepKind.TRIPS and thread.path != NO_PARENT and is_task(region := self.tree.region(thread.path)):
            index = self.work.region_of(thread.path)
            running.taskloop = Taskloop(index, value, thread.moment_s, not region.has_clause("nogroup"))
            self._maker(thread).acts.append((Act.TASKLOOP, running.taskloop, NO_PARENT))
            self.taskloops[index].append(running.taskloop)
        elif kind == StepKind.GRAINSIZE and running.taskloop:
            running.taskloop.grainsize = value
        elif kind == StepKind.NUM_TASKS and running.taskloop:
            running.taskloop.num_tasks = value

    def _hand_out_pieces(self) -> None:
        """Each to the latest visit of its taskloop. A thread's pieces stay together, as a task's iterations do."""
        for _, began_s, piece in sorted(self.pieces, key=lambda each: each[:2]):
            visits = self.taskloops[piece.region]
            if later := bisect_right(visits, began_s, key=lambda each: each.began_s):
                visits[later - 1].pieces.append(piece)

    def _graphs(self, cut_s: float) -> list[Graph]:
        """All tasks of a phase end before any of the next is made."""
        for task, locks in self.exclusions.items():
            task.acts[:0] = [(Act.LOCK, lock, task.region) for lock in locks]
            task.acts += [(Act.UNLOCK, lock, task.region) for lock in locks]
        phases: list[list[_Root]] = []
        ends_s: list[float] = []
        is_whole: list[bool] = []
        for root in self.roots:
            if root.host == NO_PARENT or self.tree.team[root.host] != self.tree.outermost_team[root.host]:
                continue
            moments_s = [task.ended_s for task in root.task.family()]
            if not phases or root.began_s >= ends_s[-1]:
                phases.append([])
                ends_s.append(root.worked_until_s)
                is_whole.append(True)
            phases[-1].append(root)
            ends_s[-1] = max(ends_s[-1], root.worked_until_s, *filter(None, moments_s))
            is_whole[-1] &= None not in moments_s
        return [
            Graph(roots[0].host, tuple(task for root in roots for task in self._parts(root)))
            for roots, end_s, whole in zip(phases, ends_s, is_whole, strict=True)
            if whole and end_s < cut_s
        ]

    def _parts(self, root: _Root) -> list[Task]:
        """In a worksharing loop, what follows a `taskwait` is taken for another iteration, which any thread may run."""
        if self.tree.region(root.host).role not in LOOPS:
            return [root.task]
        parts = [Task(root.task.region)]
        for act in root.task.acts:
            parts[-1].acts.append(act)
            parts += [Task(root.task.region)] if act[0] is Act.TASKWAIT else []
        return parts
