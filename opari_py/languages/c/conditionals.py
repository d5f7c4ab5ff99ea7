"""The `#if` ... `#endif` structure of raw text."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from opari_py.languages.c.lexer import PreprocessorLine
from opari_py.languages.lexing import ALTERNATIVES, OPENERS, tested
from opari_py.languages.site import Span

# Which conditions hold, by their text.
Configuration = dict[str, bool]


class Branch(NamedTuple):
    """Taken if `condition` has `value` and no earlier branch was. An `#else` has no condition."""

    line: PreprocessorLine
    condition: str | None
    value: bool


@dataclass(eq=False, slots=True)
class Conditional:
    branches: list[Branch]
    parent: "BranchPlace | None"
    endif: PreprocessorLine = field(init=False)

    @property
    def span(self) -> Span:
        return Span(self.branches[0].line.start, self.endif.end)

    def to_branch_ends(self) -> list[Span]:
        """From its start to the line after each `#else`, `#elif` and `#endif`."""
        return [Span(self.span.start, line.end) for line in (*(each.line for each in self.branches[1:]), self.endif)]

    def bodies(self) -> list[Span]:
        ends = [*(branch.line.start for branch in self.branches[1:]), self.endif.start]
        return [Span(branch.line.end, end) for branch, end in zip(self.branches, ends, strict=True)]


class BranchPlace(NamedTuple):
    conditional: Conditional
    branch: int


class Conditionals:
    def __init__(self, lines: tuple[PreprocessorLine, ...], length: int) -> None:
        self.all: list[Conditional] = []
        # The conditional that each `#if`, `#else` or `#endif` belongs to, by the offset of its `#`.
        self.owners: dict[int, Conditional] = {}
        self._offsets = [0]
        self._places: list[BranchPlace | None] = [None]
        for line in lines:
            self._read(line)
        place = self._places[-1]
        while place:
            place.conditional.endif = PreprocessorLine(length, length, "endif", "")
            place = place.conditional.parent

    def _read(self, line: PreprocessorLine) -> None:
        place = self._places[-1]
        if line.keyword in OPENERS:
            conditional = Conditional([_branch(line)], place)
            self.all.append(conditional)
            place = BranchPlace(conditional, 0)
        elif place and line.keyword in ALTERNATIVES:
            conditional = place.conditional
            conditional.branches.append(_branch(line))
            place = BranchPlace(conditional, place.branch + 1)
        elif place and line.keyword == "endif":
            conditional = place.conditional
            conditional.endif = line
            place = conditional.parent
        else:
            return
        self.owners[line.start] = conditional
        self._offsets.append(line.end)
        self._places.append(place)

    def place(self, offset: int) -> BranchPlace | None:
        return self._places[bisect_right(self._offsets, offset) - 1]

    def configuration(self, offset: int) -> Configuration:
        """What must hold for the text at `offset` to be compiled."""
        known = {"0": False, "1": True}
        place = self.place(offset)
        while place:
            for number, branch in enumerate(place.conditional.branches[: place.branch + 1]):
                if branch.condition is not None:
                    known.setdefault(branch.condition, branch.value == (number == place.branch))
            place = place.conditional.parent
        return known

    def dead_spans(self) -> list[Span]:
        """The bodies of `#if 0`."""
        return [
            body
            for conditional in self.all
            for branch, body in zip(conditional.branches, conditional.bodies(), strict=True)
            if branch.condition == "0"
        ]


def _branch(line: PreprocessorLine) -> Branch:
    return Branch(line, None, True) if line.keyword == "else" else Branch(line, *tested(line.keyword, line.text))
