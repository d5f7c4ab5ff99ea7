"""Offsets to files, lines and columns, as the compiler counts them."""

import re
from bisect import bisect_right
from typing import NamedTuple

from opari_py.languages.site import LineMarker

_NEWLINE = re.compile("\n")


class Position(NamedTuple):
    """`file` is None for the file itself, and otherwise as a line marker names it."""

    file: str | None
    line: int
    column: int


class Positions:
    def __init__(self, text: str, markers: tuple[LineMarker, ...]) -> None:
        self._line_starts = [0, *(match.end() for match in _NEWLINE.finditer(text))]
        self._markers = [LineMarker(0, 1, None)]
        for marker in markers:
            self._markers.append(marker if marker.file is not None else marker._replace(file=self._markers[-1].file))
        self._marker_offsets = [marker.offset for marker in self._markers]

    def line_start(self, offset: int) -> int:
        return self._line_starts[bisect_right(self._line_starts, offset) - 1]

    def at(self, offset: int) -> Position:
        marker = self._markers[bisect_right(self._marker_offsets, offset) - 1]
        lines = bisect_right(self._line_starts, offset) - bisect_right(self._line_starts, marker.offset)
        return Position(marker.file, marker.line + lines, offset - self.line_start(offset) + 1)
