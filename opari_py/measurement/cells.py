"""The cells of a profile's file, and the numbers by which they name each other."""

from pathlib import Path
from zlib import crc32

import numpy as np

from opari_py.files import contents_or_nothing
from opari_py.measurement import layout
from opari_py.measurement.header import DamagedFile, Header
from opari_py.measurement.layout import Records
from opari_py.measurement.model import Counts, Indices

UNKNOWN = -2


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
        self.tags = self.all(layout.PATH_CELL)["tag"].copy()
        self.tags[: layout.HEADER_CELLS] = 0

    def all(self, kind: np.dtype[np.void]) -> Records:
        return np.frombuffer(self._data, kind)

    def tagged(self, tag: int, kind: np.dtype[np.void]) -> tuple[Counts, Records]:
        """The numbers of the cells with that tag, and a copy of them."""
        numbers = np.flatnonzero(self.tags == tag)
        # Rows of bytes are copied many times faster than records.
        rows = np.frombuffer(self._data, np.uint8).reshape(-1, layout.CELL_SIZE)[numbers]
        return numbers, rows.view(kind).reshape(-1)

    def texts(self, tag: int) -> list[tuple[int, int, bytes]]:
        """Cell number, id and text of each whole text with that tag."""
        numbers, cells = self.tagged(tag, layout.TEXT_CELL)
        found = []
        for number, text_id, length in zip(
            numbers.tolist(), cells["id"].tolist(), cells["length"].tolist(), strict=True
        ):
            start = number * layout.CELL_SIZE + layout.TEXT_OFFSET
            if length <= layout.TEXT_ROOM:
                found.append((number, text_id, self._data[start : start + length]))
            elif (end := number + -(-length // layout.TEXT_ROOM)) <= self.count:
                starts = range(start, end * layout.CELL_SIZE, layout.CELL_SIZE)
                text = b"".join(self._data[at : at + layout.TEXT_ROOM] for at in starts)
                found.append((number, text_id, text[:length]))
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
