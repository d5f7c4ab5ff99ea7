"""Reads a run's trace, a stream at a time and in bounded memory.

Times never go back within a stream, and every ENTER gets its EXIT: what was open at the end is closed there.
"""

from collections.abc import Callable, Iterator
from ctypes import c_bool, c_char_p, c_uint32, c_void_p
from dataclasses import fields
from pathlib import Path

import numpy as np

from opari_py.compiled import c_function
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement import layout
from opari_py.measurement.cells import UNKNOWN, has_changed, translate
from opari_py.measurement.events import Batch, Detail, Details, Event, Kind
from opari_py.measurement.layout import Records
from opari_py.measurement.model import NO_PARENT, Chunk, Counts, Flags, Indices, Run, Stream

BATCH_RECORDS = 1 << 15
_MOST_PAYLOADS = 4
_READ_AHEAD = bytes(32)  # as unpacking.c wants it
_IS_KNOWN = np.isin(np.arange(256), list(Kind))
_DEPTH_STEP = np.zeros(256, np.int32)
_DEPTH_STEP[[Kind.ENTER, Kind.EXIT]] = 1, -1

Warn = Callable[[Diagnostic], None]


def streams(run: Run) -> tuple[Stream, ...]:
    """The run's streams; raises OpariError if it was not traced."""
    if not run.streams:
        message = "this run has no trace; make one with 'opari-py run --trace' or OPARI_PY_TRACE=1"
        raise OpariError(message, "no-trace", str(run.folder))
    return run.streams


def batches(run: Run, stream: Stream, warn: Warn = Diagnostic.show) -> Iterator[Batch]:
    """A stream's events as arrays. At a corrupt event `warn` is called, and the stream ends there.

    That of a process that is still running ends without a warning, where it goes beyond what its profile knew.
    """
    decoder = _Decoder(run, stream)
    for records in _read(stream):
        if records is None:
            decoder.corrupt = True
        elif len(batch := decoder.decode(records)):
            yield batch
        if decoder.corrupt and not has_changed(stream.file.with_suffix(".profile"), stream.checksum):
            message = f"is corrupt; thread {run.threads[stream.thread].number} is shown up to the damage"
            warn(Diagnostic("warning", message, "damaged-file", str(stream.file)))
        if decoder.corrupt:
            break
    if decoder.open:
        yield decoder.close()


def events(run: Run, stream: Stream, warn: Warn = Diagnostic.show) -> Iterator[Event]:
    """A stream's events one by one."""
    for batch in batches(run, stream, warn):
        yield from events_in(batch)


def events_in(batch: Batch) -> Iterator[Event]:
    details: list[Detail | None] = [None] * len(batch)
    for row, *values in zip(*(getattr(batch.details, field.name).tolist() for field in fields(Details)), strict=True):
        details[row] = Detail(*values)
    columns = (batch.time_s, batch.kind, batch.path, batch.waiting, batch.role, batch.visit)
    return map(Event._make, zip(*(column.tolist() for column in columns), details, strict=True))


def _read(stream: Stream) -> Iterator[Records | None]:
    """None stands for a damaged block."""
    for chunk in stream.chunks:
        records = _records_of(stream.file, chunk)
        if records is None:
            yield None
            return
        while len(records):
            # A batch takes its last event's payloads with it.
            following = records["kind"][BATCH_RECORDS : BATCH_RECORDS + _MOST_PAYLOADS]
            whole = BATCH_RECORDS + int(np.cumprod(following == layout.PAYLOAD).sum())
            yield records[:whole]
            records = records[whole:]


def _records_of(path: Path, chunk: Chunk) -> Records | None:
    """The file is opened for each chunk, so that any number of streams may be read side by side."""
    with path.open("rb") as file:
        file.seek(chunk.offset)
        data = file.read(chunk.packed_size or chunk.records * layout.EVENT.itemsize)
    if not chunk.packed_size:
        return np.frombuffer(data, layout.EVENT, len(data) // layout.EVENT.itemsize)
    records = np.empty(chunk.records, layout.EVENT)
    unpack = c_function("unpack_records", c_bool, c_char_p, c_uint32, c_uint32, c_void_p, c_uint32)
    return records if unpack(data + _READ_AHEAD, len(data), chunk.checksum, records.ctypes.data, len(records)) else None


class _Decoder:
    """Carries a thread's state from one batch to the next."""

    def __init__(self, run: Run, stream: Stream) -> None:
        self.stream = stream
        self.clock = run.processes[run.threads[stream.thread].process].clock
        self.open: list[tuple[int, int]] = []  # the path cell and flags of each ENTER not yet left
        self.within = NO_PARENT
        self.waiting = False
        self.ticks = 0
        self.corrupt = False

    def decode(self, records: Records) -> Batch:
        positions = np.flatnonzero(records["kind"] != layout.PAYLOAD)
        heads = records if len(positions) == len(records) else records.take(positions)
        ticks, kind, flags, subject = (
            np.ascontiguousarray(heads[name]) for name in ("time", "kind", "flags", "subject")
        )
        named = translate(self.stream.paths, subject)
        depth = len(self.open) + np.cumsum(_DEPTH_STEP[kind], dtype=np.int32)
        # An adapter's event has no flags and changes no state, so one of an unknown kind can be left out.
        foreign = ~_IS_KNOWN[kind] & (kind >= Kind.SEND) & (flags == 0)
        wrong = ~(_IS_KNOWN[kind] | foreign) | (depth < 0) | (np.diff(ticks, prepend=self.ticks) < 0)
        wrong |= (kind <= Kind.COUNT) & (
            (named == UNKNOWN) | ((named == NO_PARENT) != ((depth == 0) & (kind == Kind.EXIT)))
        )
        wrong |= ticks > self.stream.latest_ticks
        if wrong.any():
            self.corrupt = True
            return self.decode(records[: positions[wrong.argmax()]])
        if foreign.any():
            return self.decode(records[positions[0] :][np.repeat(~foreign, np.diff(positions, append=len(records)))])

        # Only the first four kinds say where the thread is; the others leave it where it was.
        latest = np.maximum.accumulate(np.where(kind <= Kind.WORK, np.arange(1, len(kind) + 1), 0))
        states = np.concatenate(([self.within], named), dtype=np.int32)
        within = states[latest]
        waiting = np.concatenate(([self.waiting], flags & layout.EVENT_WAITING != 0))[latest]
        before = np.concatenate(([self.within], within[:-1]), dtype=np.int32)[: len(kind)]
        path = np.where((kind == Kind.COUNT) | (kind >= Kind.LAUNCH), np.maximum(named, NO_PARENT), within)
        path = np.where(kind == Kind.EXIT, before, path)
        if len(kind):
            self._note_open(kind == Kind.ENTER, depth, subject, flags)
            self.within, self.waiting, self.ticks = int(within[-1]), bool(waiting[-1]), int(ticks[-1])
        return Batch(
            time_s=self.clock.moments(ticks),
            kind=kind,
            path=path,
            within=within,
            depth=depth,
            waiting=waiting,
            role=flags >> layout.EVENT_ROLE_SHIFT,
            visit=flags & layout.EVENT_VISIT != 0,
            outermost=flags & layout.EVENT_OUTERMOST != 0,
            details=self._details(records, positions, np.flatnonzero(kind >= Kind.TEAM)),
            caller_number=heads["detail"],
        )

    def _note_open(self, entering: Flags, depth: Indices, subject: Records, flags: Records) -> None:
        least_from_here = np.minimum.accumulate(depth[::-1])[::-1]
        del self.open[int(least_from_here[0]) - bool(entering[0] and depth[0] == least_from_here[0]) :]
        never_left = entering & (depth == least_from_here)
        self.open += zip(subject[never_left].tolist(), flags[never_left].tolist(), strict=True)

    def _details(self, records: Records, positions: Counts, rows: Counts) -> Details:
        at = positions[rows]
        length = np.append(positions, len(records))[rows + 1] - at

        def payload(number: int, name: str) -> Records:
            return np.where(length > number, records[name].take(at + number, mode="clip"), 0)

        heads, token, begin, end = records.take(at), payload(1, "time"), payload(3, "time"), payload(4, "time")
        flush = heads["kind"] == Kind.FLUSH
        begin, end = np.where(flush, heads["time"], begin), np.where(flush, heads["time"] + token, end)
        return Details(
            row=rows,
            subject=heads["subject"].astype(np.int64),
            detail=heads["detail"].astype(np.int64),
            peer=payload(1, "subject").astype(np.int32),
            tag=payload(2, "subject").astype(np.int32),
            size=payload(2, "time"),
            token=token,
            begin_s=np.where(begin != 0, self.clock.moments(begin), np.nan),
            end_s=np.where(end != 0, self.clock.moments(end), np.nan),
        )

    def close(self) -> Batch:
        """The exits that the program never reached."""
        cells, flags = zip(*self.open, strict=True)
        records = np.zeros(len(cells), layout.EVENT)
        records["time"] = self.ticks if self.corrupt or self.stream.cut else max(self.ticks, self.stream.end_ticks)
        records["kind"] = Kind.EXIT
        records["subject"] = (0, *cells[:-1])[::-1]
        records["flags"] = np.array(flags[::-1]) & ~layout.EVENT_WAITING
        return self.decode(records)
