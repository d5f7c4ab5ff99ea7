"""Spreads the threads of a trace over a crew."""

import mmap
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from opari_py import crew
from opari_py.analysis.trace.reading import TracePass
from opari_py.diagnostics import Diagnostic
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress

Result = TypeVar("Result")

# Fewer are not worth a process.
RECORDS_PER_WORKER = 100_000


class _Reader:
    """What a worker reads with. Forked workers share its count of events, and its word on whether to go on."""

    def __init__(self, run: Run, readings: int) -> None:
        self.run, self.readings = run, readings
        self.done, self.is_given_up = np.frombuffer(mmap.mmap(-1, 16), np.int64).reshape(2, 1)
        self.show_progress: Callable[[], None] = lambda: None
        self._reading, self._done_here = TracePass(run, self._note_progress, warn=None), 0
        self._reading.readings = readings

    def __reduce__(self) -> tuple[type, tuple[Run, int]]:
        return _Reader, (self.run, self.readings)

    def work_on(self, work: Callable[[TracePass, int], Result], thread: int) -> tuple[Result, list[Diagnostic]]:
        return work(self._reading, thread), self._reading.problems

    def _note_progress(self, done: int, _: int) -> None:
        if self.is_given_up[0]:
            raise InterruptedError
        self.done += done - self._done_here  # a count that two workers lose is only missing from the bar
        self._done_here = done
        self.show_progress()


class ThreadWorkers:
    """`readings` is how often the whole trace will be read, for showing progress."""

    def __init__(self, run: Run, progress: Progress, readings: int = 1) -> None:
        records = sum(stream.records for stream in run.streams)
        self._size = crew.size_for(len(run.threads), records // RECORDS_PER_WORKER)
        self._progress, self._total, self._reader = progress, readings * records, _Reader(run, readings)
        self._problems: list[Diagnostic] = []
        if self._size < 2:
            self._reader.show_progress = self._show_progress

    def each(self, work: Callable[[TracePass, int], Result], threads: int) -> Iterator[Result]:
        """The results for threads from 0 up, in that order. Nothing else that `work` changes is sure to be seen."""
        tasks = partial(self._reader.work_on, work)
        results = crew.spread(tasks, range(threads), self._size, self._show_progress, self._give_up)
        for result, problems in results:
            for problem in problems:
                if problem not in self._problems:
                    self._problems.append(problem)
                    problem.show()
            self._show_progress()
            yield result

    def _give_up(self) -> None:
        self._reader.is_given_up[0] = True

    def _show_progress(self) -> None:
        self._progress(min(int(self._reader.done[0]) * crew.ranks(), self._total), self._total)
