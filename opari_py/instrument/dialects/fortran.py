"""Fortran, in free and fixed form."""

import re
from collections.abc import Collection

from opari_py.equivalence import SourceForm
from opari_py.instrument.dialects import Dialect
from opari_py.languages.fortran import scanner
from opari_py.languages.site import Scan

# As templates write a line: a sentinel, a label, and the code.
_LINE = re.compile(r"(!\$(?:omp)? )?(?:(\d+) )?(.*)")
_LITERAL = re.compile(r"""(?:'[^']*')+|(?:"[^"]*")+""")
_TOKEN = re.compile(rf"{_LITERAL.pattern}|[\w$.]+\(?|\s+|//|\*\*|[<>=/]=|=>|::|\(/|/\)|.")
_STATEMENT = re.compile(rf"(?:{_LITERAL.pattern}|[^;])+")
_BLANK = re.compile(r"[\s;]*(?:!.*)?\s*")
_FIXED_TAB = re.compile(r"[^\t]{0,5}\t[1-9]?")
_FIXED_WIDTH = 72
# Below the standard's 132, which leaves room for macros to grow.
_FREE_WIDTH = 100
_MIN_WIDTH = 40


class Fortran(Dialect):
    """`apis` are the sentinels that the compiler heeds."""

    family = "fortran"
    template = "probes/fortran.j2"

    def __init__(self, fixed: bool, line_length: int | None, apis: Collection[str]) -> None:
        self.fixed = fixed
        self.line_length = line_length
        self.apis = apis
        self.form = SourceForm(is_fortran=True, is_fixed=fixed, last_column=line_length)
        usual = _FIXED_WIDTH if fixed else _FREE_WIDTH
        self.width = max(min(line_length or usual, usual), _MIN_WIDTH)

    def scan(self, text: str) -> Scan:
        return scanner.scan(text, fixed=self.fixed, line_length=self.line_length, apis=self.apis)

    def comment(self, text: str) -> str:
        return f"! {text}"

    def is_blank(self, rest_of_line: str) -> bool:
        return _BLANK.fullmatch(rest_of_line) is not None

    def padding(self, start_of_line: str) -> int:
        tab = _FIXED_TAB.match(start_of_line) if self.fixed else None
        return len(start_of_line) + (6 - tab.end() if tab else 0)

    def lay_out(self, line: str, indent: str) -> list[str]:
        parts = _LINE.fullmatch(line)
        if line.startswith("#") or parts is None:
            return [line]
        sentinel, label, code = parts.groups("")
        if self.fixed:
            first = f"{sentinel.strip()}{label:>{5 - len(sentinel.strip())}} "
            later = f"{sentinel.strip():5}&"
        else:
            indent = indent.expandtabs(2)[: self.width // 4]
            first = f"{indent}{sentinel}{label}{' ' * bool(label)}"
            later = f"{indent}{sentinel or '  '}&"
        pieces = _fold(code, self.width - max(len(first), len(later)) - (not self.fixed))
        if len(pieces) == 1:
            return [first + code]
        statements = _STATEMENT.findall(line)
        if len(statements) > 1:  # gfortran takes no continuation after a semicolon
            separate = (statements[0], *(sentinel + statement.strip() for statement in statements[1:]))
            return [part for statement in separate for part in self.lay_out(statement, indent)]
        lines = [first + pieces[0], *(later + piece for piece in pieces[1:])]
        return lines if self.fixed else [*(line + "&" for line in lines[:-1]), lines[-1]]


def _fold(code: str, room: int) -> list[str]:
    """Cuts between tokens, so that a preprocessor still sees whole names and whole strings."""
    if len(code) <= room:
        return [code]

    def concatenation(literal: re.Match[str]) -> str:
        quote, most = literal[0][0], room - len("''//")
        if len(literal[0]) - len("''") <= most:
            return literal[0]
        parts, rest, most = [], literal[0][1:-1], max(most, len(2 * quote))
        while rest:
            length = most - rest.count(quote, 0, most) % 2  # A doubled quote stays whole.
            parts.append(rest[:length])
            rest = rest[length:]
        return "//".join(quote + part + quote for part in parts)

    pieces = [""]
    for token in _TOKEN.findall(_LITERAL.sub(concatenation, code)):
        if pieces[-1].strip() and len(pieces[-1]) + len(token) > room:
            pieces.append("")
        pieces[-1] += token
        while len(pieces[-1]) > room:
            pieces[-1:] = pieces[-1][:room], pieces[-1][room:]
    return pieces
