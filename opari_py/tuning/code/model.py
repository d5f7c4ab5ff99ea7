"""Variables, accesses and calls, in words that serve C and Fortran alike."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from opari_py.advice.source.criticals import update_in
from opari_py.advice.source.listing import SiteListing
from opari_py.directives import Association
from opari_py.languages.reaching import reachable
from opari_py.languages.site import Span
from opari_py.languages.sketch import Step
from opari_py.languages.source_file import Loop, names_in


@dataclass(frozen=True, slots=True)
class Variable:
    """`declared_at` is None unless it belongs to a function; the others are the same in every file.

    One whose declaration was not found has only its name, and may be anything.
    """

    name: str
    file: str = ""
    declared_at: int | None = None
    is_known: bool = field(default=False, compare=False)
    # The dimensions of an array; those of Fortran count as one.
    rank: int = field(default=0, compare=False)
    is_pointer: bool = field(default=False, compare=False)
    # A reference, a dummy argument that is not passed by value, or a Fortran name that shares storage.
    is_reference: bool = field(default=False, compare=False)
    # No other name reaches what it points to: C's `restrict`, and Fortran's rule for arguments.
    is_restricted: bool = field(default=False, compare=False)
    # A vector or array of C++'s library, whose elements are apart from each other and from all else.
    is_container: bool = field(default=False, compare=False)
    # A `std::vector<bool>`, whose neighbouring elements share a word.
    is_packed: bool = field(default=False, compare=False)
    # The file and offset of the unit whose COMMON statement names it, if nothing there gives it a second name.
    common_in: tuple[str, int] | None = field(default=None, compare=False)
    is_static: bool = field(default=False, compare=False)
    # It has one value in every thread and call, so that its uses are of no interest.
    is_constant: bool = field(default=False, compare=False)
    # It is `const`, but may differ between threads, or be a second name for what is not.
    is_read_only: bool = field(default=False, compare=False)
    # A stream of C++, which every use changes.
    is_stream: bool = field(default=False, compare=False)
    # It is volatile or of an atomic type, so that one thread may watch it while another writes.
    is_volatile: bool = field(default=False, compare=False)
    # Fortran's `allocatable`, `optional` or `pointer`.
    may_be_absent: bool = field(default=False, compare=False)
    # The rest are about its elements, if it has any.
    is_number: bool = field(default=False, compare=False)
    is_integer: bool = field(default=False, compare=False)
    # These two also hold for numbers in a container, or behind several pointers.
    has_fraction: bool = field(default=False, compare=False)
    is_unsigned: bool = field(default=False, compare=False)

    @property
    def is_automatic(self) -> bool:
        return self.declared_at is not None and not self.is_static

    @property
    def is_scalar(self) -> bool:
        return self.is_known and not (self.rank or self.is_pointer)


@dataclass(frozen=True, slots=True)
class Access:
    """`hops` counts the pointers that lead from the variable to the memory. `subscripts` is None for any part of it."""

    variable: Variable
    offset: int
    reads: bool = True
    writes: bool = False
    subscripts: tuple[str, ...] | None = ()
    hops: int = 0
    # For a plain assignment, the expression that is assigned.
    value: str = ""
    # That of a struct, if only one is used.
    member: str = ""

    @property
    def name(self) -> str:
        return self.variable.name


class Argument(NamedTuple):
    """`target` is what the callee would change by writing to its parameter; None if the text does not show that."""

    text: str
    target: Access | None
    is_address: bool = False


class Call(NamedTuple):
    name: str
    offset: int
    arguments: tuple[Argument, ...] = ()
    receiver: Access | None = None


class Routine(NamedTuple):
    """`span` takes in the heading, and `body` begins after that."""

    name: str
    span: Span
    body: Span
    parameters: tuple[Variable, ...]


@dataclass(slots=True)
class Effects:
    """`unclear` has the reasons why there may be more to the code than this. `jumps` pairs a keyword with its place."""

    accesses: list[Access] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    jumps: list[tuple[str, int]] = field(default_factory=list)
    unclear: list[str] = field(default_factory=list)

    def __add__(self, other: "Effects") -> "Effects":
        return Effects(
            self.accesses + other.accesses,
            self.calls + other.calls,
            self.jumps + other.jumps,
            self.unclear + other.unclear,
        )

    def extend(self, other: "Effects") -> None:
        self.accesses += other.accesses
        self.calls += other.calls
        self.jumps += other.jumps
        self.unclear += other.unclear

    @property
    def writes(self) -> list[Access]:
        return [access for access in self.accesses if access.writes]

    def of(self, variable: Variable) -> list[Access]:
        return [access for access in self.accesses if access.variable == variable]


class Code(ABC):
    """One file. What it does not understand it reports as unclear, and never leaves out."""

    def __init__(self, listing: SiteListing) -> None:
        self.listing = listing
        self.name = listing.source.name
        self.file = listing.file
        self._known_effects: dict[Span, Effects] = {}

    @property
    @abstractmethod
    def routines(self) -> list[Routine]: ...

    @property
    @abstractmethod
    def indirect_names(self) -> set[str]:
        """Among these are all the functions that it lets other code call without naming them."""

    @abstractmethod
    def variable(self, name: str, offset: int) -> Variable:
        """What the name means there."""

    def effects(self, span: Span) -> Effects:
        """Those of the text itself, without what its calls do."""
        if span not in self._known_effects:
            self._known_effects[span] = self._read(span)
        return self._known_effects[span]

    @abstractmethod
    def _read(self, span: Span) -> Effects: ...

    @abstractmethod
    def has_constant_size(self, array: Variable) -> bool:
        """Whether its declaration gives it the same number of elements for every input."""

    @abstractmethod
    def returns_fraction(self, function: Routine) -> bool: ...

    def returns_unsigned(self, function: Routine) -> bool:
        return False

    def is_constant(self, expression: str, offset: int) -> bool:
        return all(self.is_named_constant(name, offset) for name in names_in(expression))

    def names_behind(self, expression: str) -> set[str]:
        """Its own, and those in the macros that it uses."""
        return reachable(names_in(expression), lambda name: self.file.abbreviations.get(name, ()))

    def spelt_out(self, statement: str) -> str:
        """With its macros expanded."""
        return statement

    def is_named_constant(self, name: str, offset: int) -> bool:
        return self.variable(name, offset).is_constant

    def routine_at(self, offset: int) -> Routine | None:
        """The innermost."""
        return max(
            (each for each in self.routines if each.span.holds(offset)), key=lambda each: each.span, default=None
        )

    @cached_property
    def steps(self) -> list[Step]:
        return self.file.sketch().steps

    def steps_around(self, offset: int) -> list[Step]:
        """Outermost first."""
        routine = self.routine_at(offset)
        first, last = (
            bisect_left(self.steps, each, key=lambda step: step.span.start)
            for each in (routine.span.start if routine else 0, offset + 1)
        )
        return [step for step in self.steps[first:last] if step.span.holds(offset)]

    def level_of(self, offset: int, within: Span) -> Step | None:
        """The innermost loop or branch around it that begins `within`."""
        around = [step for step in self.steps_around(offset) if step.has_body and within.holds(step.span.start)]
        return around[-1] if around else None

    def end_of_construct(self, step: Step) -> int:
        """Where it ends, with the END statement that Fortran's steps leave out."""
        return step.span.end

    def has_own_lines(self, span: Span) -> bool:
        """Whether lines can be put right before and after it."""
        layout = self.listing.layout
        rest = self.listing.text[span.end : layout.next_line(span.end)].strip()
        is_closed = not rest or re.fullmatch(r"//.*(?<!\\)|/\*(?:(?!\*/).)*\*/", rest)
        return not self.listing.text[layout.line_start(span.start) : span.start].strip() and bool(is_closed)

    def indent_for(self, offset: int, like: Span) -> str:
        """That of a new directive before this code: none if the one at `like` stands at the margin."""
        return self.listing.layout.indent(like.start) and self.listing.layout.indent(offset)

    def head_of(self, loop: Loop) -> Span:
        """A span holds each Fortran statement that begins in it."""
        return Span(loop.span.start, loop.span.start + (1 if self.file.is_fortran else len(loop.header)))

    def counter_of(self, loop: Loop) -> Variable:
        return self.variable(loop.variable, self.head_of(loop).end)

    def loop_at(self, offset: int) -> Loop | None:
        """The innermost."""
        return next(reversed(self.file.loops_around(Span(offset, offset))), None)

    def statement_at(self, offset: int) -> str:
        """Without blanks, and with its `if` where the two keep a maximum or minimum. Empty in any other head."""
        around = self.steps_around(offset)
        for step in around[-2:]:
            statements = self.file.statements(step.span) if step.words[0] == "if" else []
            if len(statements) == 1 and update_in(statements[0]):
                return statements[0]
        return "".join(self.file.statements(around[-1].span)[:1]) if around and not around[-1].has_body else ""

    def jumps_between_constructs(self, span: Span) -> list[tuple[str, int]]:
        """Those that may pass over a directive there."""
        loops = [
            node.site.block
            for node in self.listing.within(span)
            if node.site.directive.association is Association.LOOP and node.site.block
        ]
        return [
            (keyword, offset)
            for keyword, offset in self.effects(span).jumps
            if not any(loop.holds(offset) for loop in loops)
            if keyword not in ("break", "continue")
            or not (loop := self.loop_at(offset))
            or self.listing.within(loop.span)
        ]


# By a name.
Routines = Mapping[str, Sequence[tuple[Code, Routine]]]
