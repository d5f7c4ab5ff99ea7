"""Tells where a place in preprocessed text comes from."""

import os

from opari_py.precompiled import pattern

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Iterator

_MARKER = rb'# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\r?\n'
_ENTERS = rb'\n# 1 "((?:[^"\\\n]|\\.)*)" 1'
EXECUTABLE_DIRECTIVE = rb"#pragma (?:p?omp|acc) (?!declare|threadprivate|requires|assumes|begin|end|routine)"


class Line:
    """The line that holds `position`."""

    def __init__(self, text: bytes, position: int) -> None:
        start = text.rfind(b"\n", 0, position) + 1
        end = text.find(b"\n", position)
        self.text = text[start : end if end >= 0 else None].strip()
        marker = pattern(_MARKER).match(text, text.rfind(b"\n# ", 0, start) + 1)
        self.file = _path(marker[2]) if marker else ""
        self.number = int(marker[1]) + text.count(b"\n", marker.end(), start) if marker else 0
        self.is_system = bool(marker and b"3" in marker[3])


def lines_matching(directive: bytes, text: bytes) -> "Iterator[Line]":
    """The lines that begin with the pattern of a directive."""
    for match in pattern(directive).finditer(text):
        line = Line(text, match.start())
        if line.text.startswith(match[0].strip()):
            yield line


def first_file(text: bytes) -> str | None:
    """The file that a line marker at the very start names."""
    marker = pattern(rb'#(?:line)? (?:\d+ )?"((?:[^"\\\n]|\\.)*)"').match(text)
    return _path(marker[1]) if marker else None


def files_entered(text: bytes) -> set[str]:
    return set(map(_path, set(pattern(_ENTERS).findall(text))))


def system_files(text: bytes) -> set[str]:
    return set(map(_path, set(pattern(_ENTERS + b" 3").findall(text))))


def _path(quoted: bytes) -> str:
    """Clang writes a byte outside ASCII in octal."""
    escape = rb"\\(?:([0-3][0-7]{2})|(.))"
    return os.fsdecode(pattern(escape).sub(lambda found: found[2] or bytes([int(found[1], 8)]), quoted))
