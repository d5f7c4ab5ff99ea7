"""One file as its scanner has read it: what rewrites and advice ask about the code around its directives."""

import re
import sys
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Set
from functools import cached_property
from typing import NamedTuple

from opari_py.languages.reaching import reachable
from opari_py.languages.site import Site, Span
from opari_py.languages.sketch import Sketch

NAME = r"[A-Za-z_$][\w$]*"
_FREE_NAME = re.compile(rf"(?<![\w$]){NAME}")


class Loop(NamedTuple):
    """`header` is its code up to the body. `variable` is empty unless it counts."""

    span: Span
    header: str
    variable: str


class LoopControl(NamedTuple):
    """The head of a counted loop. `bounds` is all of it that is evaluated: its start, end and step."""

    counter: str
    declares_counter: bool
    bounds: str


class Procedure(NamedTuple):
    """`name` has no scopes before it."""

    name: str
    body: Span


def names_in(code: str) -> set[str]:
    """Keywords and members too: it is only ever asked whether a name may be in use."""
    return set(_FREE_NAME.findall(code))


class SourceFile(ABC):
    """Answers from one file's text, and errs on the side of doubt. Fortran's names come in lower case."""

    is_fortran = False

    @property
    @abstractmethod
    def loops(self) -> list[Loop]:
        """In the order of their starts."""

    @property
    @abstractmethod
    def functions(self) -> list[Procedure]: ...

    @abstractmethod
    def sketch(self) -> Sketch: ...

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
    def assigned(self, span: Span) -> set[str]:
        """The plain variables that may change there."""

    @property
    @abstractmethod
    def abbreviations(self) -> dict[str, set[str]]:
        """The names in each macro and statement function, which are compiled as part of the code that uses them."""

    @abstractmethod
    def loop_controls(self, site: Site) -> tuple[LoopControl, ...] | None:
        """One for each loop that the directive applies to; None if the text does not show them all."""

    @abstractmethod
    def variables_in(self, site: Site, expression: str) -> set[str]:
        """The names in it, but for those that are known to be constants or routines."""

    @abstractmethod
    def is_local(self, site: Site, name: str) -> bool:
        """Whether it holds numbers, belongs to this call of the site's function, and has no second name."""

    @abstractmethod
    def why_unsteady(self, site: Site, expression: str, shared: Set[str], copied: Set[str]) -> str | None:
        """Why it might not have one value, and no effect, whichever thread evaluates it while the site's code runs.

        The directive lists the variables in `shared` as such, and gives each thread a copy of those in `copied`.
        """

    def why_bounds_unsteady(self, site: Site, bounds: str, shared: Set[str], copied: Set[str]) -> str | None:
        """As `why_unsteady`, for the bounds of a loop."""
        return self.why_unsteady(site, bounds, shared, copied)

    def begins_statement(self, offset: int) -> bool:
        """Whether what stands here is one of a list of statements, and not the body of another."""
        return True

    def may_have_variable_length(self, site: Site, name: str) -> bool:
        """Whether it may be one of C's variable-length arrays."""
        return False

    def hides_code(self, span: Span) -> bool:
        """Whether Fortran's compiler may read statements there that the text does not show."""
        return False

    def is_whole_array(self, site: Site, designator: str) -> bool:
        """Whether an assignment to it sets several elements, as it can in Fortran."""
        return False

    def implied_counters(self, span: Span) -> set[str]:
        """Those of implied DO loops, FORALL and DO CONCURRENT; perhaps also the keyword of an argument."""
        return set()

    @cached_property
    def names_by_function(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = defaultdict(set)
        for name, body in self.functions:
            names[name] |= names_in(self.code(body))
        return names

    @cached_property
    def names(self) -> set[str]:
        return names_in(self.code(Span(0, sys.maxsize)))

    def may_be_macro(self, name: str) -> bool:
        """For a name in a clause. A variable would be named in the code as well."""
        return name in self.abbreviations or not names_in(name) <= self.names

    def names_used(self, span: Span) -> set[str]:
        """The names in its code, and in the macros and statement functions that it uses."""
        return reachable(names_in(self.code(span)), lambda name: self.abbreviations.get(name, ()))

    def names_reached(self, span: Span) -> set[str]:
        """Also those in the functions of this file that it may call."""
        macros, functions = self.abbreviations, self.names_by_function
        return reachable(names_in(self.code(span)), lambda name: (*macros.get(name, ()), *functions.get(name, ())))

    def fold(self, text: str) -> str:
        return text.lower() if self.is_fortran else text

    def loops_around(self, span: Span) -> list[Loop]:
        """Outermost first."""
        before = bisect_left(self.loops, span.start, key=_start)
        candidates = self._nests[before - 1] if before else ()
        return [loop for loop in candidates if span.start < loop.span.end]

    def loops_within(self, span: Span) -> list[Loop]:
        first, last = (bisect_left(self.loops, offset, key=_start) for offset in span)
        return self.loops[first:last]

    @cached_property
    def _nests(self) -> list[tuple[Loop, ...]]:
        """Each loop, after those around it."""
        nests: list[tuple[Loop, ...]] = [()]
        for loop in self.loops:
            nests.append((*(outer for outer in nests[-1] if loop.span.start < outer.span.end), loop))
        return nests[1:]


def _start(loop: Loop) -> int:
    return loop.span.start
