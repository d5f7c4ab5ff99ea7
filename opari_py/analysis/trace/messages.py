"""Pairs each send with its receive, by MPI's rule that messages on one channel match in the order of their posting."""

import math
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from os import SEEK_END
from tempfile import SpooledTemporaryFile

import numpy as np

from opari_py.analysis.grouping import combined, ordinals_within, partners
from opari_py.measurement.events import Kind
from opari_py.measurement.model import Columns, Counts, Flags, Indices, Run, Seconds

UNKNOWN = -1
PIECE_ROWS, SLICE_ROWS, SPOOL_BYTES = 256, 1 << 16, 1 << 22
_SENDS, _RECEIVES = (Kind.SEND, Kind.SEND_START), (Kind.RECEIVE, Kind.RECEIVE_COMPLETE)


@dataclass(frozen=True, slots=True)
class MpiEvents(Columns):
    """Sends, receives, changes of a request and ends of collectives. Whatever the trace does not tell is UNKNOWN.

    `communicator` indexes the run's, and `peer` is a rank of MPI_COMM_WORLD. The two calls are the event's own, by
    their number in the pass; in a matched message they are those of its request. `posted_s` is when the first began.
    """

    stream: Indices
    path: Indices
    time_s: Seconds
    kind: Indices
    communicator: Indices
    peer: Indices
    tag: Indices
    size: Counts
    token: Counts
    posting_call: Counts
    completing_call: Counts
    posted_s: Seconds


_NAMES = [field.name for field in fields(MpiEvents)]
_RECORD = np.dtype([(name, getattr(MpiEvents.empty(), name).dtype) for name in _NAMES])


def _events_in(data: bytes | bytearray) -> MpiEvents:
    records = np.frombuffer(data, _RECORD)
    return MpiEvents(*(records[name] for name in _NAMES))


def is_send(ends: MpiEvents) -> Flags:
    return np.isin(ends.kind, _SENDS)


class MessageMatcher:
    """Streams are read one after another, so the messages' ends wait in a temporary file.

    They are matched a slice of time at once, which keeps in memory only that slice and what is under way.
    """

    def __init__(self, run: Run) -> None:
        threads = [run.threads[stream.thread] for stream in run.streams]
        self._process = np.array([thread.process for thread in threads], np.int32)
        self._rank = np.array([thread.rank for thread in threads], np.int32)
        # Those of which only the start or only the end has been read. Another thread may have the other.
        self._open_requests = MpiEvents.empty()
        # For each piece of the file, its earliest posting, its offset and its size.
        self._pieces: list[tuple[float, int, int]] = []
        self._file = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, events: MpiEvents) -> None:
        is_blocking = np.isin(events.kind, (Kind.SEND, Kind.RECEIVE))
        self.add_ends(events if is_blocking.all() else self._with_whole_requests(events, is_blocking))

    def add_ends(self, ends: MpiEvents) -> None:
        """Such as `ends` gives."""
        order = np.argsort(ends.posted_s)
        records = np.rec.fromarrays([getattr(ends, name)[order] for name in _NAMES], _RECORD).view(np.ndarray)
        for first in range(0, len(ends), PIECE_ROWS):
            piece = records[first : first + PIECE_ROWS]
            self._pieces.append((piece["posted_s"][0], self._file.seek(0, SEEK_END), piece.nbytes))
            self._file.write(piece.tobytes())

    def ends(self) -> Iterator[MpiEvents]:
        """All sends and receives, in no order, for another matcher."""
        yield self._unfinished()
        self._file.seek(0)
        while data := self._file.read(SLICE_ROWS * _RECORD.itemsize):
            yield _events_in(data)

    def _unfinished(self) -> MpiEvents:
        """A send needs no completion to arrive: its request may have been freed."""
        return self._open_requests.pick(np.isin(self._open_requests.kind, (*_SENDS, *_RECEIVES)))

    def pairs(self) -> Iterator[tuple[MpiEvents, MpiEvents]]:
        """Sends and their receives, row by row. A send is dated at its start, and a receive at its completion."""
        pieces = sorted(self._pieces, reverse=True)
        waiting = self._unfinished()
        while True:
            data = bytearray()
            while pieces and len(data) < max(SLICE_ROWS, len(waiting)) * _RECORD.itemsize:
                _, offset, size = pieces.pop()
                self._file.seek(offset)
                data += self._file.read(size)
            ends = MpiEvents.concatenate([waiting, _events_in(data)])
            ends = ends.pick(np.lexsort((ends.token, ends.posting_call)))
            sends, receives = self._matches(ends, before_s=pieces[-1][0] if pieces else math.inf)
            yield ends.pick(sends), ends.pick(receives)
            if not pieces:
                return
            waiting = ends.pick(np.delete(np.arange(len(ends)), np.append(sends, receives)))

    def _with_whole_requests(self, events: MpiEvents, is_blocking: Flags) -> MpiEvents:
        """The blocking ends, and one for each request that these events make whole. Cancelled ones are dropped."""
        blocking = events.pick(is_blocking)
        events = MpiEvents.concatenate([self._open_requests, events.pick(~is_blocking)])
        is_start = np.isin(events.kind, (Kind.SEND_START, Kind.RECEIVE_START))
        rows = partners(combined(self._process[events.stream], events.token), is_start, ~is_start)
        self._open_requests = events.pick(np.delete(np.arange(len(events)), np.concatenate(rows)))
        starts, ends = map(events.pick, rows)
        sends = replace(starts, completing_call=ends.completing_call)
        receives = replace(ends, posting_call=starts.posting_call, posted_s=starts.posted_s)
        whole = (sends.pick(ends.kind == Kind.SEND_COMPLETE), receives.pick(ends.kind == Kind.RECEIVE_COMPLETE))
        return MpiEvents.concatenate([blocking, *whole])

    def _matches(self, ends: MpiEvents, before_s: float) -> tuple[Counts, Counts]:
        """The rows of sends and of their receives, among those that were posted before a moment."""
        sends, rank = is_send(ends), self._rank[ends.stream]
        sender, receiver = np.where(sends, rank, ends.peer), np.where(sends, ends.peer, rank)
        channel = combined(ends.communicator, sender, receiver, ends.tag)
        message = combined(channel, ordinals_within(2 * channel + sends, ends.posted_s))
        is_ready = (ends.posted_s < before_s) & (ends.peer != UNKNOWN)
        return partners(message, is_ready & sends, is_ready & ~sends)
