"""The heads of counted loops."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from opari_py.languages.source_file import NAME, Loop
from opari_py.tuning.code.fortran import items_of
from opari_py.tuning.code.model import Access, Code
from opari_py.tuning.code.program import Program

_C_HEAD = re.compile(
    rf"(?s)for\s*\([^=;]*?(?P<counter>{NAME})\s*=(?P<first>[^;,]+);\s*(?P=counter)\s*(?P<test><=?)(?P<last>[^;<>=&|?]+);"
    r"\s*(?:(?P=counter)\s*\+\+|\+\+\s*(?P=counter)|(?P=counter)\s*\+=(?P<step>[^;,]+))\s*\)"
)
_SIZE = re.compile(rf"(?<![\w.>%])(?:{NAME}\.size\(\)|(?:size|[lu]bound)\({NAME}(?:,\d)?\))")
_ATOM = re.compile(r"[\w$.%]+(?:\(\))?")


class Counting(NamedTuple):
    """A loop that counts upwards from `first` to `last`, which are expressions as `step` is."""

    counter: str
    first: str
    last: str
    includes_last: bool
    step: str

    @property
    def bounds(self) -> str:
        return f"{self.first} , {self.last} , {self.step}"

    @property
    def length(self) -> str:
        """About the number of iterations, as a person would write it."""
        distance = self.last if self.first in ("0", "1") else f"{self.last} - {_bracketed(self.first)}"
        return distance if self.step == "1" else f"{_bracketed(distance)} / {_bracketed(self.step)}"


def counting(loop: Loop, is_fortran: bool) -> Counting | None:
    if is_fortran:
        first, last, step, *_ = (*items_of(loop.header.partition("=")[2]), "1", "", "")
        return Counting(loop.variable, first, last, True, step) if loop.variable and not step.startswith("-") else None
    # Members are written with arrows, which must not be taken for comparisons.
    head = _C_HEAD.fullmatch(loop.header.replace("->", "\0"))
    if head is None or re.search(r'["#]', loop.header):
        return None
    first, last, step = (
        " ".join((head[name] or "1").split()).replace("\0", "->") for name in ("first", "last", "step")
    )
    return Counting(head["counter"], first, last, head["test"] == "<=", step)


def has_steady_head(program: Program, code: Code, loop: Loop) -> bool:
    """Whether working out its bounds once more, or once less, has no effect."""
    effects = program.effects(code, code.head_of(loop))
    return not effects.unclear and all(write.name == loop.variable for write in effects.writes)


def may_change(code: Code, expression: str, writes: Iterable[Access]) -> bool:
    """The size of an array stays the same when its elements are written."""
    of_values, names = code.names_behind(_SIZE.sub("", expression)), code.names_behind(expression)
    return any(each.name in (of_values if each.subscripts else names) for each in writes)


def _bracketed(expression: str) -> str:
    return expression if _ATOM.fullmatch(expression) else f"({expression})"
