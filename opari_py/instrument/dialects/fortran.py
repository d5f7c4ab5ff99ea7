"""Fortran, in free and fixed form."""

import re

from opari_py.instrument.dialects import Dialect, quoted_file
from opari_py.languages import fortran
from opari_py.languages.site import Scan

_SENTINEL = "!$omp "
_STANDARD_FIXED_LENGTH = 72
_LONG_LITERAL = re.compile(r"'([^']{41,})'")


class Fortran(Dialect):
    family = "fortran"
    template = "probes/fortran.j2"

    def __init__(self, fixed: bool, line_length: int | None) -> None:
        self.fixed = fixed
        self.line_length = line_length
        self.width = min(line_length or _STANDARD_FIXED_LENGTH, _STANDARD_FIXED_LENGTH)

    def scan(self, text: str) -> Scan:
        return fortran.scan(text, fixed=self.fixed, line_length=self.line_length)

    def comment(self, text: str) -> str:
        return f"! {text}"

    def line_marker(self, line: int, file: str) -> str:
        return f"# {line} {quoted_file(file)}"

    def lay_out(self, line: str, indent: str) -> list[str]:
        if line.startswith("#"):
            return [line]
        is_directive = line.startswith(_SENTINEL)
        first = _SENTINEL if is_directive else " " * 6
        later = first[:5] + "&"
        room = self.width - len(first) - 1
        text = line.removeprefix(_SENTINEL)
        pieces = _pieces(text, room)
        lines = [(later if number else first) + piece for number, piece in enumerate(pieces)]
        return lines if self.fixed else [*(line + "&" for line in lines[:-1]), lines[-1]]


def _pieces(text: str, room: int) -> list[str]:
    """Cuts between tokens. A long literal becomes a concatenation, since fixed form pads a short line with blanks."""
    text = _LONG_LITERAL.sub(lambda match: "//".join(f"'{part}'" for part in re.findall(".{1,40}", match[1])), text)
    pieces = [""]
    for token in re.findall(r"'[^']*'|[\w.]+|\s+|//|.", text):
        if len(pieces[-1]) + len(token) > room:
            pieces.append("")
        pieces[-1] += token
    return pieces
