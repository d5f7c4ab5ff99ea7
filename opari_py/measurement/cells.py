"""The cells of a profile's file, and the numbers by which they name each other."""

import struct
from itertools import pairwise
from pathlib import Path
from zlib import crc32

import numpy as np

from opari_py.files import contents_or_nothing
from opari_py.measurement import layout
from opari_py.measurement.header import DamagedFile, Header
from opari_py.measurement.layout import Records
from opari_py.measurement.model import Counts, Indices

UNKNOWN = -2
_NO_NUMBERS = np.zeros(0, np.int64)
_read_heading = struct.Struct("<IIQ").unpack_from


class Cells:
    """A profile's cells, by tag."""

    def __init__(self, header: Header) -> None:
        try:
            data = header.stored.read()
        except OSError as error:
            raise DamagedFile(f"cannot be read: {error.strerror}") from error
        self.truncated = len(data) < header.size
        # The file of a process that has not finished may still change.
        self.checksum = None if header.finished or header.stored.size is not None else crc32(data)
        self.count = len(data) // layout.CELL_SIZE
        self._data = data[: self.count * layout.CELL_SIZE]
        self._rows = np.frombuffer(self._data, np.uint8).reshape(-1, layout.CELL_SIZE)
        self.tags = self.all(layout.PATH_CELL)["tag"].copy()
        self.tags[: layout.HEADER_CELLS] = 0
        used = self.tags.nonzero()[0]
        used = used[self.tags[used].argsort(kind="stable")]
        in_order = self.tags[used]
        ends = [*((in_order[1:] != in_order[:-1]).nonzero()[0] + 1).tolist(), len(used)] if len(used) else []
        self.by_tag = {int(in_order[start]): used[start:end] for start, end in pairwise([0, *ends])}

    def all(self, kind: np.dtype[np.void]) -> Records:
        return np.frombuffer(self._data, kind)

    def tagged(self, tag: int, kind: np.dtype[np.void]) -> tuple[Counts, Records]:
        """The numbers of the cells with that tag, and a copy of them."""
        if (numbers := self.by_tag.get(tag)) is None:
            return _NO_NUMBERS, np.empty(0, kind)
        return numbers, self.at(numbers, kind)

    def at(self, numbers: Records, kind: np.dtype[np.void]) -> Records:
        """A copy, with the last cell for a number that is too large. Rows of bytes are copied faster than records."""
        return np.ndarray(len(numbers), kind, self._rows.take(numbers, axis=0, mode="clip"))

    def texts(self, tag: int) -> list[tuple[int, int, bytes]]:
        """Cell number, id and text of each whole text with that tag."""
        found, data = [], self._data
        for number in self.by_tag[tag].tolist() if tag in self.by_tag else ():
            _, length, text_id = _read_heading(data, start := number * layout.CELL_SIZE)
            start += layout.TEXT_OFFSET
            if length <= layout.TEXT_ROOM:
                found.append((number, text_id, data[start : start + length]))
            elif (end := number + -(-length // layout.TEXT_ROOM)) <= self.count:
                found.append((number, text_id, self._rows[number:end, layout.TEXT_OFFSET :].tobytes()[:length]))
        return found

    def lookup(self) -> Indices:
        """A table from cell numbers to indices, to be filled in. Its last entry stands for any number too large."""
        return np.full(self.count + 1, UNKNOWN, np.int32)


def has_changed(profile: Path, checksum: int | None) -> bool:
    """Since it was read. Then its process is still running, and its files need not agree with each other."""
    return checksum is not None and crc32(contents_or_nothing(str(profile))) != checksum


def translate(table: Indices, numbers: Records) -> Indices:
    found: Indices = table.take(numbers, mode="clip")
    return found
