"""C and C++, as written and as the preprocessor leaves them."""

import os
import re

from opari_py.instrument.dialects import Dialect, quoted_file
from opari_py.languages import c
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

    def scan(self, text: str) -> Scan:
        return c.scan(text, preprocessed=False)

    def comment(self, text: str) -> str:
        return f"/* {text} */"

    def line_marker(self, line: int, file: str) -> str:
        return f"#line {line} " + quoted_file(file).replace("??", "?\\?")  # no trigraphs

    def lay_out(self, line: str, indent: str) -> list[str]:
        return [line if line.startswith("#") else indent + line]

    def prelude(self, text: str) -> tuple[int, list[str]]:
        # Nothing may precede the `module;` of a C++ module unit.
        module = _MODULE_LINE.search(text) if "module" in text else None
        return module.end() if module else self.first_offset(text), ["#include <opari_py.h>"]

    def is_blank(self, rest_of_line: str) -> bool:
        return _BLANK.fullmatch(rest_of_line) is not None


class PreprocessedC(C):
    def scan(self, text: str) -> Scan:
        return c.scan(text, preprocessed=True)

    def line_marker(self, line: int, file: str) -> str:
        return f"# {line} {quoted_file(file)}"

    def prelude(self, text: str) -> tuple[int, list[str]]:
        """The header's declarations, after the markers that name the file and its folder for the debugger."""
        with open(os.path.join(PACKAGE, "runtime", "include", "opari_py.h"), encoding="ascii") as header:
            probes = _DECLARATION.findall(header.read())
        # No macro is left to name the 64-bit type. An assembler name serves C and C++ alike.
        lines = [f'{declaration} __asm__("{name}") __attribute__((__nothrow__));' for declaration, name in probes]
        markers = _FIRST_MARKERS.match(text)
        return markers.end() if markers else 0, [line.replace("__UINT64_TYPE__", _UINT64) for line in lines]
