"""What a rewrite must know of the expressions that a construct evaluates, in any language."""

from collections.abc import Set
from typing import NamedTuple, Protocol

from opari_py.languages.site import Site


class LoopControl(NamedTuple):
    """The head of a counted loop. `bounds` is all of it that is evaluated: its start, end and step."""

    counter: str
    declares_counter: bool
    bounds: str


class Expressions(Protocol):
    """Answers from one file's text, and errs on the side of doubt. Fortran's names come in lower case."""

    def loop_controls(self, site: Site) -> tuple[LoopControl, ...] | None:
        """One for each loop that the directive applies to; None if the text does not show them all."""

    def variables_in(self, site: Site, expression: str) -> set[str]:
        """The names in it, but for those that are known to be constants or routines."""

    def is_local(self, site: Site, name: str) -> bool:
        """Whether it holds numbers, belongs to this call of the site's function, and has no second name."""

    def may_have_variable_length(self, site: Site, name: str) -> bool:
        """Whether it may be one of C's variable-length arrays."""

    def why_unsteady(self, site: Site, expression: str, shared: Set[str], copied: Set[str]) -> str | None:
        """Why it might not have one value, and no effect, whichever thread evaluates it while the site's code runs.

        The directive lists the variables in `shared` as such, and gives each thread a copy of those in `copied`.
        """
