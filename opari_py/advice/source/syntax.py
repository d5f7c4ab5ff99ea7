"""What the rules need to know of the code between the directives, in either language."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from opari_py.languages.site import Span

NAME = r"[A-Za-z_$][\w$]*"
_FREE_NAME = re.compile(rf"(?<![\w$]){NAME}")


@dataclass(frozen=True, slots=True)
class Loop:
    """`header` is its code up to the body. `variable` is empty unless it counts."""

    span: Span
    header: str
    variable: str


def names_in(code: str) -> set[str]:
    """Keywords and members too: it is only ever asked whether a name may be in use."""
    return set(_FREE_NAME.findall(code))


class Syntax(ABC):
    """Text is Latin-1, as the scanners hold it. Names come out in the case in which they compare."""

    is_fortran: bool

    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"

    @property
    @abstractmethod
    def loops(self) -> list[Loop]:
        """In the order of their starts."""

    @abstractmethod
    def code(self, span: Span) -> str:
        """Without comments, strings and directives."""

    @abstractmethod
    def statements(self, span: Span) -> list[str]:
        """Without blanks. An `if` and a single statement under it are one."""

    @abstractmethod
    def is_empty(self, span: Span, brackets: str = "") -> bool:
        """Whether it holds only comments, and in C perhaps those brackets. A preprocessor line counts as something."""

    @abstractmethod
    def begins_statement(self, offset: int) -> bool:
        """Whether what stands here is one of a list of statements, and not the body of another."""

    @abstractmethod
    def comments(self, directive: Span) -> list[str]: ...

    @abstractmethod
    def directive(self, text: str, like: Span) -> str:
        """The lines of an OpenMP directive, laid out like the one at `like`."""

    @abstractmethod
    def assigned(self, span: Span) -> set[str]:
        """The plain variables that may change there."""

    @property
    @abstractmethod
    def abbreviations(self) -> dict[str, set[str]]:
        """The names in each macro and statement function, which are compiled as part of the code that uses them."""

    @property
    @abstractmethod
    def procedures(self) -> dict[str, set[str]]:
        """The names in each function of this file."""

    def names_used(self, span: Span) -> set[str]:
        """The names in its code, and in the macros and statement functions that it uses."""
        return _closure(names_in(self.code(span)), self.abbreviations)

    def names_reached(self, span: Span) -> set[str]:
        """Also those in the functions of this file that it may call."""
        return _closure(names_in(self.code(span)), self.abbreviations, self.procedures)

    def fold(self, text: str) -> str:
        return text.lower() if self.is_fortran else text

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def next_line(self, offset: int) -> int:
        """Where the first line begins that does not begin before `offset`."""
        return self.text.find("\n", offset - 1) + 1 or len(self.text)

    def indent(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : offset + 200]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def whole_lines(self, span: Span) -> Span:
        return Span(self.line_start(span.start), span.end)

    def loops_around(self, span: Span) -> list[Loop]:
        """Outermost first."""
        before = bisect_left(self.loops, span.start, key=_start)
        candidates = self._nests[before - 1] if before else ()
        return [loop for loop in candidates if span.start < loop.span.end]

    def loops_within(self, span: Span) -> list[Loop]:
        return self.loops[
            bisect_left(self.loops, span.start, key=_start) : bisect_left(self.loops, span.end, key=_start)
        ]

    @cached_property
    def _nests(self) -> list[tuple[Loop, ...]]:
        """Each loop, after those around it."""
        nests: list[tuple[Loop, ...]] = [()]
        for loop in self.loops:
            nests.append((*(outer for outer in nests[-1] if loop.span.start < outer.span.end), loop))
        return nests[1:]


def _closure(names: set[str], *definitions: dict[str, set[str]]) -> set[str]:
    pending = names
    while pending := {each for name in pending for table in definitions for each in table.get(name, ())} - names:
        names = names | pending
    return names


def _start(loop: Loop) -> int:
    return loop.span.start
