"""Offsets to files, lines and columns, as the compiler counts them."""

from bisect import bisect_right
from itertools import accumulate, count
from operator import add
from typing import NamedTuple

from opari_py.languages.site import LineMarker


class Position(NamedTuple):
    """`file` is None for the file itself, and otherwise as a line marker names it."""

    file: str | None
    line: int
    column: int


class Positions:
    def __init__(self, text: str, markers: tuple[LineMarker, ...]) -> None:
        lengths = map(len, text.split("\n")[:-1])
        self._line_starts: list[int] = list(map(add, accumulate(lengths, initial=0), count()))
        self._markers = [LineMarker(0, 1, None)]
        for marker in markers:
            self._markers.append(marker if marker.file is not None else marker._replace(file=self._markers[-1].file))
        self._marker_offsets = [marker.offset for marker in self._markers]

    def line_start(self, offset: int) -> int:
        return self._line_starts[bisect_right(self._line_starts, offset) - 1]

    def at(self, offset: int) -> Position:
        marker = self._markers[bisect_right(self._marker_offsets, offset) - 1]
        started = bisect_right(self._line_starts, offset)
        lines = started - bisect_right(self._line_starts, marker.offset)
        return Position(marker.file, marker.line + lines, offset - self._line_starts[started - 1] + 1)
