"""Collects a trace's MPI calls, and the messages and collectives that happened in them."""

from dataclasses import dataclass

import numpy as np

from opari_py.analysis.grouping import combined
from opari_py.analysis.trace.messages import UNKNOWN, MessageMatcher, MpiEvents
from opari_py.measurement.communicators import Communicators
from opari_py.measurement.events import Batch, Details, Kind
from opari_py.measurement.model import NO_PARENT, Columns, Indices, Run, Seconds


@dataclass(frozen=True, slots=True)
class MpiCalls(Columns):
    """A stream's calls lie together, in their order."""

    stream: Indices
    path: Indices
    enter_s: Seconds
    caller: Indices


class MpiCollector:
    """`messages` takes bounded memory. The calls and collectives do not, and are kept only if `keeps_calls` is set."""

    def __init__(self, run: Run) -> None:
        self.messages = MessageMatcher(run)
        self.keeps_calls = False
        self._run, self.communicators = run, Communicators(run)
        self._is_mpi = np.array([*(run.regions[path.region].group == "mpi" for path in run.paths), False])
        # A call that a library's callback makes is part of the call around it.
        self._is_call = self._is_mpi & ~self._is_mpi[[*(path.parent for path in run.paths), NO_PARENT]]
        self._calls, self._exits, self._collectives = [MpiCalls.empty()], [np.zeros(0)], [MpiEvents.empty()]
        self._count, self._latest_enter_s = 0, 0.0

    def add(self, stream: int, batch: Batch) -> None:
        is_call = self._is_call[batch.path] & batch.outermost
        enters = np.flatnonzero(is_call & (batch.kind == Kind.ENTER))
        enter_s = np.append(self._latest_enter_s, batch.time_s[enters])
        if self.keeps_calls and is_call.any():
            caller = self._run.streams[stream].callers.take(batch.caller_number[enters], mode="clip")
            self._calls.append(
                MpiCalls(np.full(len(enters), stream, np.int32), batch.path[enters], enter_s[1:], caller)
            )
            self._exits.append(batch.time_s[is_call & (batch.kind == Kind.EXIT)])
        kinds = batch.kind[batch.details.row]
        if (is_kept := (kinds >= Kind.SEND) & (kinds < Kind.PUT) & (kinds != Kind.COLLECTIVE_BEGIN)).any():
            details, kind = batch.details.pick(is_kept), kinds[is_kept].astype(np.int32)
            path, time_s = batch.path[details.row], batch.time_s[details.row]
            entered = np.searchsorted(enters, details.row)
            # A filter may have left an event without its call.
            call = np.where(self._is_mpi[path], self._count - 1 + entered, UNKNOWN)
            posted_s = np.where(call == UNKNOWN, time_s, enter_s[entered])
            envelope = (*self._in_world(stream, details, kind), details.tag)
            streams = np.full(len(kind), stream, np.int32)
            events = MpiEvents(
                streams, path, time_s, kind, *envelope, details.size, details.token, call, call, posted_s
            )
            self.messages.add(events.pick(kind != Kind.COLLECTIVE_END))
            if self.keeps_calls:
                self._collectives.append(events.pick((kind == Kind.COLLECTIVE_END) & (call != UNKNOWN)))
        self._count, self._latest_enter_s = self._count + len(enters), enter_s[-1]

    def calls(self) -> tuple[MpiCalls, Seconds, MpiEvents]:
        """The calls, when each returned, and the ends of the collectives among them."""
        calls, exit_s = MpiCalls.concatenate(self._calls), np.concatenate(self._exits)
        if len(exit_s) != len(calls):  # only damage does that, and then no call's end is certain
            exit_s = calls.enter_s
        return calls, exit_s, MpiEvents.concatenate(self._collectives)

    def _in_world(self, stream: int, details: Details, kind: Indices) -> tuple[Indices, Indices]:
        """Each event's communicator among all of the run's, and its peer as a rank of MPI_COMM_WORLD."""
        known, thread = self.communicators, self._run.threads[self._run.streams[stream].thread]
        _, examples, row = np.unique(combined(details.subject, details.peer), return_index=True, return_inverse=True)
        found = [
            UNKNOWN if number is None else number
            for subject, peer in zip(details.subject[examples].tolist(), details.peer[examples].tolist(), strict=True)
            for number in (known.index(thread.process, subject), known.world_rank(thread.process, subject, peer))
        ]
        communicator, peer = np.array(found, np.int32).reshape(-1, 2)[row].T
        # The root of an inter-communicator's collective names no peer.
        peer[(kind == Kind.COLLECTIVE_END) & (details.peer < 0)] = thread.rank
        return communicator, peer
