"""Spreads the threads of a trace over the cores, in processes that inherit all that was known before."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from ctypes import c_bool, c_int64
from functools import partial
from multiprocessing import get_context
from os import getpid
from typing import Any, TypeVar

from opari_py.analysis.trace.reading import TracePass
from opari_py.crew.cores import follow_parent, usable_cores
from opari_py.diagnostics import Diagnostic
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress

Result = TypeVar("Result")

# Fewer are not worth a process.
RECORDS_PER_WORKER = 100_000
_PROGRESS_S = 0.1
_inherited: Callable[[int], Any]


class ThreadWorkers:
    """`readings` is how often the whole trace will be read, for showing progress."""

    def __init__(self, run: Run, progress: Progress, readings: int = 1) -> None:
        self._run, self._progress = run, progress
        records = sum(stream.records for stream in run.streams)
        self._count = min(usable_cores(), len(run.threads), records // RECORDS_PER_WORKER)
        self._total, self._context = readings * records, get_context("fork")
        self._done, self._is_given_up = self._context.RawValue(c_int64), self._context.RawValue(c_bool)
        self._reading, self._done_here = TracePass(run, self._note_progress, warn=None), 0
        self._reading.readings = readings
        self._problems: list[Diagnostic] = []

    def each(self, work: Callable[[TracePass, int], Result], threads: int) -> Iterator[Result]:
        """The results for threads from 0 up, in that order. Nothing else that `work` changes is sure to be seen."""
        tasks = partial(self._work_on, work)
        for result, problems in self._in_workers(tasks, threads) if self._count > 1 else map(tasks, range(threads)):
            for problem in problems:
                if problem not in self._problems:
                    self._problems.append(problem)
                    problem.show()
            yield result

    def _work_on(self, work: Callable[[TracePass, int], Result], thread: int) -> tuple[Result, list[Diagnostic]]:
        return work(self._reading, thread), self._reading.problems

    def _note_progress(self, done: int, _: int) -> None:
        if self._is_given_up.value:
            raise InterruptedError
        self._done.value += done - self._done_here  # a count that two workers lose is only missing from the bar
        self._done_here = done
        if self._count < 2:
            self._show_progress()

    def _show_progress(self) -> None:
        self._progress(min(self._done.value, self._total), self._total)

    def _in_workers(self, work: Callable[[int], Result], threads: int) -> Iterator[Result]:
        with ProcessPoolExecutor(self._count, self._context, _begin_worker, (getpid(), work)) as pool:
            try:
                pending = [pool.submit(_call_inherited, thread) for thread in range(threads)][::-1]
                while pending:
                    if wait(pending[-1:], _PROGRESS_S).done:
                        yield pending.pop().result()
                    self._show_progress()
            except BaseException:
                self._is_given_up.value = True
                pool.shutdown(cancel_futures=True)
                raise


def _begin_worker(parent: int, work: Callable[[int], Any]) -> None:
    global _inherited
    _inherited = work
    follow_parent(parent)


def _call_inherited(thread: int) -> Any:
    return _inherited(thread)
