"""Critical sections that only update a variable."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import Listing, Suggestion, block_of
from opari_py.advice.source.syntax import NAME, names_in
from opari_py.analysis.causes import Cause
from opari_py.instrument.nesting import Node
from opari_py.languages.fortran.statements import skeleton
from opari_py.languages.site import Span

_PLACE = rf"(?P<x>\*?{NAME}(?:(?:\.|->|%){NAME}|\[[^=;]*?\]|\([^=;]*?\))*)"
_EXTREME = r"(?:std::)?[fad]?(?P<op>max|min)[fl01]?"
_UPDATES = [
    re.compile(pattern)
    for pattern in (
        rf"{_PLACE}(?P<op>[-+*/&|^])=(?P<e>.+)",
        rf"{_PLACE}(?P<op>[-+])(?P=op)(?P<e>)",
        rf"(?P<op>[-+])(?P=op){_PLACE}(?P<e>)",
        rf"{_PLACE}={_EXTREME}\((?P=x),(?P<e>.+)\)",
        rf"{_PLACE}={_EXTREME}\((?P<e>.+),(?P=x)\)",
        rf"{_PLACE}=(?P=x)(?P<op>[-+])(?P<loose>.+)",
        rf"{_PLACE}=(?P<loose>.+)(?P<op>\+)(?P=x)",
        rf"{_PLACE}=(?P=x)(?P<op>\*)(?P<tight>[^*].*)",
    )
]
_GUARDED = re.compile(rf"if\((?P<left>.+?)(?P<sign>[<>]=?|\.[lg][te]\.)(?P<right>.+)\){_PLACE}=(?P<e>[^=]+)")
# What binds less tightly than a sum, and than a product.
_LOOSER = {"loose": re.compile(r"[<>=?&|^,]|\.[a-z]+\."), "tight": re.compile(r"[-+/%<>=?&|^,]|\.[a-z]+\.")}


class _Update(NamedTuple):
    place: str
    operator: str
    operand: str

    @property
    def variable(self) -> str:
        return re.split(r"[^\w$]", self.place.removeprefix("*"))[0]


def find(listing: Listing) -> Iterator[Suggestion]:
    sections = listing.constructs("critical")
    # An atomic would not exclude another critical section that uses the variable.
    uses = Counter(name for node in sections for name in names_in(listing.syntax.code(block_of(node.site))))
    for node in sections:
        statements = listing.syntax.statements(block_of(node.site))
        updates = [update for update in map(_update, statements) if update]
        if not updates or len(updates) < len(statements) or node.site.opacity:
            continue
        if clauses := _reductions(listing, node, updates):
            line = listing.line((node.nearest("parallel") or node).site.span.start)
            code, message = "critical-to-reduction", "It only accumulates values that the region does not read."
            fix = f"Remove the critical directive, and add {clauses} to the directive at line {line}."
        elif len(updates) == 1 and uses[updates[0].variable] < 2:
            code, message = "critical-to-atomic", "It is one update of one variable, which the processor can do alone."
            needs_compare = updates[0].operator in ("max", "min") and not listing.syntax.is_fortran
            fix = f"If {updates[0].place} is a number, use '{'atomic compare' if needs_compare else 'atomic'}' instead."
            fix += " Calls in the statement are then no longer protected." * ("(" in updates[0].operand)
        else:
            continue
        place = listing.place(node.site)
        yield Suggestion(Finding(code, place, None, message, fix), (place,), (Cause.LOCK,))


def _update(statement: str) -> _Update | None:
    found = None
    if guarded := _GUARDED.fullmatch(statement):
        sides, is_less = (guarded["left"], guarded["right"]), guarded["sign"].startswith(("<", ".l"))
        if sides in ((guarded["x"], guarded["e"]), (guarded["e"], guarded["x"])):
            found = _Update(guarded["x"], "max" if is_less == (sides[0] == guarded["x"]) else "min", guarded["e"])
    elif match := next(filter(None, (pattern.fullmatch(statement) for pattern in _UPDATES)), None):
        parts = match.groupdict()
        name = next(name for name in ("e", *_LOOSER) if name in parts)
        if name == "e" or not _LOOSER[name].search(skeleton(parts[name]).replace("->", "")):
            found = _Update(match["x"], match["op"], parts[name])
    if not found or re.search(r"[@{}#]", statement) or found.place.startswith(("if(", "for(", "while(")):
        return None
    return None if found.variable in names_in(found.operand) else found


def _reductions(listing: Listing, node: Node, updates: list[_Update]) -> str:
    """The clauses, if the team does nothing else with these variables."""
    team = node.nearest("parallel", "task", "taskloop")
    if not team or not team.site.directive.has_leaf("parallel"):
        return ""
    whole, own = block_of(team.site), block_of(node.site)
    elsewhere = (Span(whole.start, own.start), Span(own.end, whole.end))
    used = set().union(*(names_in(listing.syntax.code(span)) for span in elsewhere))
    used = used.union(*(names_in(update.operand) for update in updates))
    operators = {update.place: update.operator.replace("-", "+") for update in updates}
    if len(operators) < len(updates) or any(
        update.place != update.variable or update.variable in used or update.operator == "/" for update in updates
    ):
        return ""
    return " ".join(f"reduction({operator}: {name})" for name, operator in operators.items())
