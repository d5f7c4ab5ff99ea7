"""Tells where a place in preprocessed text comes from."""

import os
import re
from collections.abc import Iterator

_MARKER = rb'# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\r?\n'


class Line:
    """The line that holds `position`."""

    def __init__(self, text: bytes, position: int) -> None:
        start = text.rfind(b"\n", 0, position) + 1
        end = text.find(b"\n", position)
        self.text = text[start : end if end >= 0 else None].strip()
        marker = re.compile(_MARKER).match(text, text.rfind(b"\n# ", 0, start) + 1)
        self.file = os.fsdecode(re.sub(rb"\\(.)", rb"\1", marker[2])) if marker else ""
        self.number = int(marker[1]) + text.count(b"\n", marker.end(), start) if marker else 0
        self.is_system = bool(marker and b"3" in marker[3])


def lines_matching(directive: bytes, text: bytes) -> Iterator[Line]:
    """The lines that begin with the pattern of a directive."""
    for match in re.finditer(directive, text):
        line = Line(text, match.start())
        if line.text.startswith(match[0].strip()):
            yield line
