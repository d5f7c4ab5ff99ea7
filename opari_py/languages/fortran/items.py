"""What the reader makes of a file: statements, directives and preprocessor conditionals, in source order."""

from dataclasses import dataclass, field

from opari_py.diagnostics import Diagnostic
from opari_py.languages.site import MAX_NESTING, LineMarker, Span

# The preprocessor conditions under which a line is compiled, each with the value it must have.
Guard = frozenset[tuple[str, bool]]

# What the conditions of fypp begin with.
FYPP_CONDITION = ":"

BLANKS = " \t\r\f"


@dataclass(slots=True, eq=False)
class Item:
    """A statement or a directive, with all its continuation lines.

    `start` and `end` are at line boundaries, unless a semicolon puts another statement on the same line.
    """

    api: str | None  # None for a statement
    start: int
    end: int
    guard: Guard
    # Where its code stands, as start, end, start, end...: no sentinels, continuation marks or comments.
    pieces: list[int]
    # A statement's is in lower case, without its label and blanks, and with a quote for each character of a string.
    text: str = ""
    label: int = 0
    # It begins on a `!$` line.
    needs_openmp: bool = False
    # Why what the compiler reads may differ from `text`.
    doubt: str | None = None
    # Where it begins or ends depends on the preprocessor, or other code stands between its lines.
    is_ragged: bool = False

    def as_written(self, source: str, start: int = 0, stop: int | None = None) -> str:
        """`text[start:stop]` of a statement on one line, with the user's letter case and blanks."""
        code = "".join(source[first:end] for first, end in zip(self.pieces[::2], self.pieces[1::2], strict=True))
        offsets = [offset for offset, character in enumerate(code) if character not in BLANKS]
        kept = offsets[len(offsets) - len(self.text) :][start:stop]
        return code[kept[0] : kept[-1] + 1] if kept else ""


@dataclass(frozen=True, slots=True)
class ConditionalLine:
    """`keyword` is `if`, `else` or `endif`; an `#elif` is an `else`."""

    keyword: str
    # It bounds the text of a fypp macro, which is no part of the code around it.
    is_definition: bool = False


@dataclass(slots=True)
class Listing:
    items: list[Item | ConditionalLine] = field(default_factory=list)
    markers: list[LineMarker] = field(default_factory=list)
    branches: list[Span] = field(default_factory=list)
    warnings: list[tuple[int, Diagnostic]] = field(default_factory=list)
    # Fixed form: some statement has text past the last column.
    is_cut: bool = False
    # It is for fypp, and its substitutions are masked.
    is_template: bool = False

    def warn(self, offset: int, message: str, code: str) -> None:
        self.warnings.append((offset, Diagnostic("warning", message, code)))


def exclusive(one: Guard, other: Guard) -> bool:
    """No build compiles both."""
    return any((condition, not value) in other for condition, value in one)


class TooDeep(Exception):
    def __init__(self, offset: int) -> None:
        self.offset = offset


def check_depth(depth: int, offset: int, limit: int = MAX_NESTING) -> None:
    if depth > limit:
        raise TooDeep(offset)
