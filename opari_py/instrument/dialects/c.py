"""C and C++, as written and as the preprocessor leaves them."""

import os
import re

from opari_py.instrument.dialects import Dialect
from opari_py.languages.c.scanner import Scanner
from opari_py.languages.lexing import first_offset
from opari_py.languages.site import Scan
from opari_py.resources import PACKAGE

_BLANK = re.compile(r"\s*(?:/\*(?:(?!\*/).)*\*/\s*)?(?://.*(?<![\\\s]))?\s*")
_FIRST_MARKERS = re.compile(r'(?:# \d+ ".*\n(?:# \d+ ".*//"\r?\n)?)?')
_MODULE_LINE = re.compile(r"(?m)^[ \t]*module[ \t]*;.*\n")
_DECLARATION = re.compile(r"(?m)^OPARI_PY_PROBE (\w+ (\w+)\(.*\));")
_UINT64 = "__typeof__(0x100000000U)"


class C(Dialect):
    family = "c"
    template = "probes/c.j2"

    def __init__(self, is_preprocessed: bool = False, system_headers: frozenset[str] = frozenset()) -> None:
        self.is_preprocessed = is_preprocessed
        self.system_headers = system_headers

    def scan(self, text: str) -> Scan:
        return Scanner(text, preprocessed=self.is_preprocessed, system_headers=self.system_headers).scan()

    def comment(self, text: str) -> str:
        return f"/* {text} */"

    def line_marker(self, line: int, file: str) -> str:
        """A system header stays one, or the compiler would begin to warn of it."""
        marker = super().line_marker(line, file)
        return f"{marker} 3" if file in self.system_headers else marker

    def spell_marker(self, line: int, quoted: str) -> str:
        if self.is_preprocessed:
            return super().spell_marker(line, quoted)
        return f"#line {line} " + quoted.replace("??", "?\\?")  # no trigraphs

    def lay_out(self, line: str, indent: str) -> list[str]:
        return [line if line.startswith("#") else indent + line]

    def prelude(self, text: str) -> tuple[int, list[str]]:
        if self.is_preprocessed:
            return _declarations(text)
        # Nothing may precede the `module;` of a C++ module unit.
        module = _MODULE_LINE.search(text) if "module" in text else None
        return module.end() if module else first_offset(text), ["#include <opari_py.h>"]

    def is_blank(self, rest_of_line: str) -> bool:
        return _BLANK.fullmatch(rest_of_line) is not None


def _declarations(text: str) -> tuple[int, list[str]]:
    """The header's declarations, after the markers that name the file and its folder for the debugger."""
    with open(os.path.join(PACKAGE, "runtime", "include", "opari_py.h"), encoding="ascii") as header:
        probes = _DECLARATION.findall(header.read())
    # No macro is left to name the 64-bit type. An assembler name serves C and C++ alike.
    lines = [f'{declaration} __asm__("{name}") __attribute__((__nothrow__));' for declaration, name in probes]
    markers = _FIRST_MARKERS.match(text)
    return markers.end() if markers else 0, [line.replace("__UINT64_TYPE__", _UINT64) for line in lines]
