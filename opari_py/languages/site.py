"""What a language's scanner finds. Offsets count bytes: text is decoded as Latin-1, so that every byte survives."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Association, Clause, Directive

if TYPE_CHECKING:
    from opari_py.languages.source_file import SourceFile

MAX_NESTING = 256


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end

    def without(self, holes: "list[Span]") -> "list[Span]":
        """What lies before, between and after the holes, which are in order."""
        edges = [self.start, *(edge for hole in holes for edge in hole), self.end]
        return list(map(Span, edges[::2], edges[1::2]))


class Form(Enum):
    """How the directive is written."""

    LINE = auto()  # `#pragma omp` or `!$omp`, on lines of its own
    OPERATOR = auto()  # `_Pragma("omp ...")`
    ATTRIBUTE = auto()  # `[[omp::directive(...)]]`
    CALL = auto()  # a call to a library routine


class Obstacle(NamedTuple):
    """Why a directive must be left as it is. Faults in the source and limits of raw text alike."""

    code: str
    reason: str


@dataclass(frozen=True, slots=True)
class Closer:
    """A Fortran end directive."""

    span: Span
    directive: Directive


@dataclass(frozen=True, slots=True)
class Site:
    """A directive or library call, and the code it applies to.

    A probe may be inserted at either end of `span`, `block`, `closer.span` and each of `loop_bodies`.
    """

    directive: Directive
    span: Span
    function: str
    form: Form = Form.LINE
    # The associated code; for a separator, up to the next one.
    block: Span | None = None
    closer: Closer | None = None
    # For a loop directive, the inside of its loop, of the first loop in that, and so on, as deep as `loop_depth`.
    loop_bodies: tuple[Span, ...] = ()
    # Each iteration of the innermost of `loop_bodies` reaches its end, and calls something or holds a loop.
    has_heavy_iterations: bool = False
    obstacle: Obstacle | None = None
    # Why no probe may stand here, if the language knows a reason that the directives around do not show.
    enclosure: str | None = None
    # Why the construct can be timed only from outside, without rewriting it.
    opacity: str | None = None
    # It stands in a preprocessor branch, and its code ends after that branch.
    is_conditional: bool = False
    # Words for the language's templates.
    hints: frozenset[str] = frozenset()
    # Fortran: the statement that holds a call, for templates that write it anew, less what `repairs` write of it.
    statement: str = ""
    # Fortran: a place where its program unit can take another declaration, if one is certain.
    declarations: int | None = None
    # Fortran: lines that must replace these spans, before or after the site, to make room for its probes.
    repairs: tuple[tuple[Span, str], ...] = ()
    # Tells a function from earlier ones of the same name, in ids.
    overload: str = ""

    @property
    def directives(self) -> tuple[Directive, ...]:
        """With Fortran's end directive, which may have clauses too."""
        return (self.directive, self.closer.directive) if self.closer else (self.directive,)

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return tuple(clause for directive in self.directives for clause in directive.clauses)

    @property
    def end(self) -> int:
        return max(self.span.end, self.block.end if self.block else 0, self.closer.span.end if self.closer else 0)


class LineMarker(NamedTuple):
    """The line that begins at `offset` is `line` of `file`; None keeps the file."""

    offset: int
    line: int
    file: str | None


@dataclass(frozen=True, slots=True)
class Scan:
    """`sites` are in source order, and hold no end directives. `warnings` pair an offset with a placeless message."""

    sites: tuple[Site, ...] = ()
    markers: tuple[LineMarker, ...] = ()
    # From each `#if` to the line after each of its `#else`, `#elif` and `#endif`: a line marker in a skipped branch has
    # no effect. Conditionals in which no probe can land may be left out.
    branches: tuple[Span, ...] = ()
    warnings: tuple[tuple[int, Diagnostic], ...] = ()
    # Makes the `SourceFile`, which only rewrites and advice need. None if the file could not be read.
    source_file: "Callable[[], SourceFile] | None" = None


def unparsed(api: str, text: str) -> Directive:
    """Stands for a directive that does not parse, under its first word."""
    name = next(iter(text.replace("(", " ").lower().split()), api)[:40]
    return Directive(api, name, (), Association.NONE, frozenset())
