"""Perfetto's two formats. What marks have in common is encoded here, once, and encodings.c joins those pieces."""

import json
from collections import defaultdict
from ctypes import c_size_t, c_void_p
from typing import NamedTuple, Protocol

import numpy as np

from opari_py.compiled import c_function
from opari_py.measurement.layout import Records

# What encodings.c adds to a mark's texts, at most. It may use a track's text twice.
_OWN_BYTES = 256


class Label(NamedTuple):
    name: str
    category: str
    arguments: tuple[tuple[str, str | int], ...] | None = None


class Encoding(Protocol):
    function: str
    closing: bytes

    def opening(self, processes: list[str]) -> bytes:
        """Names the processes, which are numbered from 1."""

    def title(self, pid: int, tid: int, name: str) -> bytes:
        """Names a track."""

    def track(self, pid: int, tid: int) -> bytes:
        """What puts a mark on that track."""

    def naming(self, label: Label) -> bytes:
        """What gives a mark that label."""

    def new_names(self) -> bytes:
        """What must come before the namings that were made since the last call."""


class Texts:
    def __init__(self, texts: list[bytes]) -> None:
        self._texts = texts
        self.lengths = np.array([len(text) for text in texts], np.int64)
        self._joined = np.frombuffer(b"".join(texts), np.uint8)
        self.table = np.stack((self._joined.ctypes.data + np.cumsum(self.lengths) - self.lengths, self.lengths), axis=1)

    def __reduce__(self) -> tuple[type, tuple[list[bytes]]]:
        """The table holds addresses."""
        return Texts, (self._texts,)


class Encoder:
    """For marks that follow one another. Slices of only one track may be open between calls."""

    def __init__(self, encoding: Encoding, tracks: Texts, namings: Texts) -> None:
        self._tracks, self._namings = tracks, namings
        self._function = c_function(encoding.function, c_size_t, c_void_p, c_size_t, *[c_void_p] * 4)
        # How many slices are open, and when each began.
        self._open = np.zeros(1, np.int64)

    def encode(self, marks: Records) -> memoryview:
        tracks, namings = self._tracks, self._namings
        size = len(marks) * (_OWN_BYTES + 2 * tracks.lengths.max()) + namings.lengths[marks["naming"]].sum()
        data = np.empty(size, np.uint8)
        self._open = np.append(self._open[: 1 + self._open[0]], np.empty(len(marks), np.int64))
        arrays = (tracks.table, namings.table, self._open, data)
        return data[: self._function(marks.ctypes.data, len(marks), *(each.ctypes.data for each in arrays))].data


class Json:
    """The Trace Event format. Every event but the first begins with its comma."""

    function = "perfetto_json"
    closing = b"\n]}\n"

    def opening(self, processes: list[str]) -> bytes:
        titles = b"".join(self._title("process", b'"pid":%d' % pid, name) for pid, name in enumerate(processes, 1))
        return b'{"displayTimeUnit":"ns","traceEvents":[' + titles.removeprefix(b",")

    def title(self, pid: int, tid: int, name: str) -> bytes:
        return self._title("thread", self.track(pid, tid), name)

    def _title(self, what: str, track: bytes, name: str) -> bytes:
        return f',\n{{"ph":"M",{track.decode()},"name":"{what}_name","args":{json.dumps({"name": name})}}}'.encode()

    def track(self, pid: int, tid: int) -> bytes:
        return b'"pid":%d,"tid":%d' % (pid, tid)

    def naming(self, label: Label) -> bytes:
        arguments = {"args": dict(label.arguments)} if label.arguments is not None else {}
        return json.dumps({"name": label.name, "cat": label.category, **arguments}, separators=(",", ":"))[
            1:-1
        ].encode()

    def new_names(self) -> bytes:
        return b""


def _varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode(errors="replace") if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


class Protobuf:
    """Track events, by the field numbers of perfetto_trace.proto. All packets share one sequence's texts."""

    function = "perfetto_protobuf"
    closing = b""

    _PACKET = 1
    _SEQUENCE, _INTERNED, _SEQUENCE_FLAGS, _DESCRIPTOR = 10, 12, 13, 60
    _STATE_CLEARED, _NEEDS_STATE = 1, 2
    _UUID, _PROCESS, _THREAD = 1, 3, 4
    _PID, _TID, _THREAD_NAME, _PROCESS_NAME = 1, 2, 5, 6
    _CATEGORY, _ANNOTATION, _NAME, _TRACK = 3, 4, 10, 11
    _ANNOTATION_NAME, _ANNOTATION_NUMBER, _ANNOTATION_TEXT = 1, 4, 17
    _CATEGORIES, _NAMES, _ANNOTATION_NAMES, _ANNOTATION_TEXTS = 1, 2, 3, 29

    def __init__(self) -> None:
        self._interned: dict[int, dict[str, int]] = defaultdict(dict)
        self._new: list[bytes] = []

    def _packet(self, content: bytes) -> bytes:
        return _field(self._PACKET, _field(self._SEQUENCE, 1) + content)

    def _descriptor(self, uuid: int, kind: int, content: bytes) -> bytes:
        return self._packet(_field(self._DESCRIPTOR, _field(self._UUID, uuid) + _field(kind, content)))

    def opening(self, processes: list[str]) -> bytes:
        return self._packet(_field(self._SEQUENCE_FLAGS, self._STATE_CLEARED)) + b"".join(
            self._descriptor(pid, self._PROCESS, _field(self._PID, pid) + _field(self._PROCESS_NAME, name))
            for pid, name in enumerate(processes, 1)
        )

    def title(self, pid: int, tid: int, name: str) -> bytes:
        thread = _field(self._PID, pid) + _field(self._TID, tid) + _field(self._THREAD_NAME, name)
        return self._descriptor(tid, self._THREAD, thread)

    def track(self, pid: int, tid: int) -> bytes:
        return _field(self._TRACK, tid)

    def _intern(self, table: int, text: str) -> int:
        known = self._interned[table]
        if text not in known:
            known[text] = len(known) + 1
            self._new.append(_field(table, _field(1, known[text]) + _field(2, text)))
        return known[text]

    def _annotation(self, name: str, value: str | int) -> bytes:
        named = _field(self._ANNOTATION_NAME, self._intern(self._ANNOTATION_NAMES, name))
        if isinstance(value, int):
            return named + _field(self._ANNOTATION_NUMBER, value)
        return named + _field(self._ANNOTATION_TEXT, self._intern(self._ANNOTATION_TEXTS, value))

    def naming(self, label: Label) -> bytes:
        name = _field(self._NAME, self._intern(self._NAMES, label.name))
        category = _field(self._CATEGORY, self._intern(self._CATEGORIES, label.category))
        annotations = (_field(self._ANNOTATION, self._annotation(*each)) for each in label.arguments or ())
        return name + category + b"".join(annotations)

    def new_names(self) -> bytes:
        new, self._new = b"".join(self._new), []
        return self._packet(_field(self._SEQUENCE_FLAGS, self._NEEDS_STATE) + _field(self._INTERNED, new))
