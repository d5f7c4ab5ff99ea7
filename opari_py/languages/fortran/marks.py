"""A directive or library call while its extent is being worked out."""

from dataclasses import dataclass, field

from opari_py.directives import Blanks, Directive, DirectiveSyntaxError, parse
from opari_py.directives.table import clause_rows
from opari_py.languages.fortran import fypp
from opari_py.languages.fortran.items import FYPP_CONDITION, Item, Listing
from opari_py.languages.site import Obstacle, Span, unparsed

WRAP_CAN = "`opari-py wrap` can do it"
RAGGED = Obstacle("needs-preprocessor", f"the preprocessor decides where its lines begin or end; {WRAP_CAN}")
BRANCHED = Obstacle("needs-preprocessor", f"it ends in another preprocessor branch; {WRAP_CAN}")


@dataclass(slots=True, eq=False)
class Mark:
    """`index`, `first` and `last` index the listing: the directive, and the first and last item of its code."""

    index: int
    item: Item
    directive: Directive
    first: int | None = None
    last: int | None = None
    block: Span | None = None
    closer: "Mark | None" = None
    # For an end directive: it closes something.
    is_claimed: bool = False
    loop_bodies: tuple[Span, ...] = ()
    has_heavy_iterations: bool = False
    # A statement can be put at the top of the innermost of `loop_bodies`.
    has_room_in_body: bool = False
    obstacle: Obstacle | None = None
    enclosure: str | None = None
    opacity: str | None = None
    is_conditional: bool = False
    statement: str = ""
    repairs: list[tuple[Span, str]] = field(default_factory=list)

    @property
    def end(self) -> int:
        return max(self.item.end, self.block.end if self.block else 0, self.closer.item.end if self.closer else 0)

    def obstruct(self, obstacle: Obstacle) -> None:
        self.obstacle = self.obstacle or obstacle

    def close(self, closer: "Mark") -> None:
        self.closer, closer.is_claimed = closer, True
        self.opacity = self.opacity or closer.opacity

    def run_to(self, closer: "Mark") -> None:
        """Its code is all that stands before that end directive."""
        self.close(closer)
        self.first, self.last, self.block = self.index + 1, closer.index - 1, Span(self.item.end, closer.item.start)
        self.ends_at(closer.item)

    def ends_at(self, item: Item) -> None:
        """Probes will follow `item`, so it must be compiled whenever the directive is."""
        if item.is_ragged:
            self.obstruct(RAGGED)
        elif item.guard < self.item.guard:
            self.is_conditional = True
            # The probes after it would need a line for the C preprocessor, which may not be run.
            if any(condition.startswith(FYPP_CONDITION) for condition, _ in self.item.guard - item.guard):
                self.obstruct(BRANCHED)
        elif item.guard != self.item.guard:
            self.obstruct(BRANCHED)


def parse_directives(listing: Listing, fixed: bool) -> dict[int, Mark]:
    """Every directive, end directives included, by its index."""
    marks: dict[int, Mark] = {}
    for index, item in enumerate(listing.items):
        if not isinstance(item, Item) or item.api is None:
            continue
        mark = _parse(index, item, item.api, Blanks.IGNORED if fixed else Blanks.OPTIONAL)
        directive = mark.directive
        if listing.is_template and fypp.SUBSTITUTION in item.text and _may_be_rewritten(directive):
            mark.opacity = fypp.WRITES_PART
        if index - 1 in marks and not directive.leaves and directive.name in clause_rows(item.api):
            missing = "a mark in column 6" if fixed else "an '&' at the end of the line above"
            listing.warn(item.start, f"'{directive.name}' is a clause: is {missing} missing?", "missing-ampersand")
            marks[index - 1].opacity = "the next line looks like its continuation"
        else:
            marks[index] = mark
    return marks


def _may_be_rewritten(directive: Directive) -> bool:
    """A lone directive stays as written, so that what stands in the brackets of its clauses does not matter."""
    return len(directive.leaves) > 1 or directive.is_end


def _parse(index: int, item: Item, api: str, blanks: Blanks) -> Mark:
    try:
        mark = Mark(index, item, parse(api, item.text.strip(), blanks), opacity=item.doubt)
    except DirectiveSyntaxError as error:
        hint = f"; {WRAP_CAN}" if item.doubt or item.is_ragged else ""
        obstacle = Obstacle("bad-directive", f"it does not parse: {error}{hint}")
        mark = Mark(index, item, unparsed(api, item.text), obstacle=obstacle)
    if item.is_ragged:
        mark.obstruct(RAGGED)
    return mark
