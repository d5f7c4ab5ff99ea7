"""One pass over a trace, from which any number of collectors take what they need."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

from opari_py.diagnostics import Diagnostic
from opari_py.measurement import trace
from opari_py.measurement.events import Batch
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress


class Collector(Protocol):
    def add(self, stream: int, batch: Batch) -> None:
        """Takes the next events of a stream. Streams come whole, and those of one process come together."""


Kept = TypeVar("Kept", bound=Collector)


class TracePass:
    """Whoever reads a stream first also feeds it to the collectors. A stream is known by its index in the run.

    `readings` is how often the whole trace will be read, for showing progress. With `streams`, those are the whole.
    """

    def __init__(
        self,
        run: Run,
        progress: Progress | None = None,
        warn: trace.Warn | None = Diagnostic.show,
        streams: Iterable[int] | None = None,
    ) -> None:
        self.run = run
        self.readings = 1
        self.streams_of_thread: dict[int, list[int]] = defaultdict(list)
        for number, stream in enumerate(run.streams):
            self.streams_of_thread[stream.thread].append(number)
        self.problems: list[Diagnostic] = []
        # Whether the stream that is being read has got to damage, after which only its regions' ends follow.
        self.is_past_damage = False
        self.collectors: dict[type, Collector] = {}
        self.progress, self._warn = progress, warn
        self._unread = set(range(len(run.streams)) if streams is None else streams)
        self._done, self._records = 0, sum(run.streams[number].records for number in self._unread)

    def collect(self, collector: Kept) -> Kept:
        """Adds a collector before the reading begins. If there is one of its class already, that one is shared."""
        shared = self.collectors.setdefault(type(collector), collector)
        assert isinstance(shared, type(collector))
        return shared

    def batches(self, stream: int) -> Iterator[Batch]:
        collectors = list(self.collectors.values()) if stream in self._unread else []
        self._unread.discard(stream)
        self.is_past_damage = False
        after, total = self._done + self.run.streams[stream].records, self.readings * self._records
        for batch in trace.batches(self.run, self.run.streams[stream], self._note_damage):
            for collector in collectors:
                collector.add(stream, batch)
            self._done += len(batch)
            if self.progress:
                self.progress(min(self._done, total), total)
            yield batch
        self._done = after

    def thread_batches(self, thread: int) -> Iterator[tuple[int, Batch]]:
        """Each with its stream."""
        return ((stream, batch) for stream in self.streams_of_thread[thread] for batch in self.batches(stream))

    def finish(self) -> None:
        """Reads what nobody has asked for, so that the collectors have seen everything."""
        for stream in sorted(self._unread):
            deque(self.batches(stream), maxlen=0)

    def _note_damage(self, problem: Diagnostic) -> None:
        self.is_past_damage = True
        self.note(problem)

    def note(self, problem: Diagnostic) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            if self._warn:
                self._warn(problem)
