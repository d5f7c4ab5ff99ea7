"""Critical sections that only update a variable."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import SiteListing, Suggestion, block_of, provided
from opari_py.analysis.causes import Cause
from opari_py.instrument.nesting import Node
from opari_py.languages.fortran.statements import skeleton
from opari_py.languages.lexing import after_brackets
from opari_py.languages.site import Site, Span
from opari_py.languages.source_file import NAME, names_in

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
_CHOSEN = re.compile(
    rf"{_PLACE}=(?P<left>[^?]+?)(?P<sign>[<>]=?)(?P<right>[^?<>]+)\?(?P<chosen>[^?]+):(?P<other>[^?]+)"
)
_BRACKETED = re.compile(r"(?<![\w\])])\(((?:[\w$.]|\[[^][]*\]|(?<=\w)\([^()]*\))+)\)(?![\w(])")
# What binds less tightly than a sum, and than a product.
_LOOSER = {"loose": re.compile(r"[<>=?&|^,]|\.[a-z]+\."), "tight": re.compile(r"[-+/%<>=?&|^,]|\.[a-z]+\.")}


class Update(NamedTuple):
    place: str
    operator: str
    operand: str
    # `x = x - a + b` does not apply one operator to x and the rest.
    is_one_operation: bool = True

    @property
    def variable(self) -> str:
        return re.split(r"[^\w$]", self.place.removeprefix("*"))[0]


def find(listing: SiteListing) -> Iterator[Suggestion]:
    sections = listing.constructs("critical")
    # An atomic would not exclude another critical section that uses the variable.
    uses = Counter(name for node in sections for name in listing.file.names_reached(block_of(node.site)))
    for node in sections:
        statements = listing.file.statements(block_of(node.site))
        updates = [update for update in map(update_in, statements) if update]
        if not updates or len(updates) < len(statements) or node.site.opacity:
            continue
        if team := _reducing_team(listing, node, updates):
            code = "critical-to-reduction"
            message = "It only accumulates values that the region's own code does not read."
            fix = _reduction_fix(listing, team, updates)
        elif len(updates) == 1 and uses[updates[0].variable] < 2 and _suits_atomic(listing, node, updates[0]):
            code, message = "critical-to-atomic", "It is one update of one variable, which the processor can do alone."
            fix = _atomic_fix(listing, updates[0])
        else:
            continue
        place = listing.place(node.site)
        yield Suggestion(Finding(code, place, None, message, fix), (place,), (Cause.LOCK,))


def update_in(statement: str) -> Update | None:
    """What a statement without blanks does, if that is to combine one variable with a value that does not name it."""
    found = None
    if guarded := _GUARDED.fullmatch(_as_guarded(statement)):
        sides, is_less = (guarded["left"], guarded["right"]), guarded["sign"].startswith(("<", ".l"))
        if sides in ((guarded["x"], guarded["e"]), (guarded["e"], guarded["x"])):
            found = Update(guarded["x"], "max" if is_less == (sides[0] == guarded["x"]) else "min", guarded["e"])
    elif match := next(filter(None, (pattern.fullmatch(statement) for pattern in _UPDATES)), None):
        parts = match.groupdict()
        name = next(name for name in ("e", *_LOOSER) if name in parts)
        # In `max(x, a) + max(b, c)`, the last bracket is not that of the first call.
        is_whole = after_brackets(f"({parts[name]})", 0) == len(parts[name]) + 2
        if is_whole and (name == "e" or not _LOOSER[name].search(skeleton(parts[name]).replace("->", ""))):
            is_one_operation = (name, match["op"]) != ("loose", "-") or not re.search("[-+]", skeleton(parts[name]))
            found = Update(match["x"], match["op"], parts[name], is_one_operation)
    if not found or re.search(r"[@{}#]", statement) or found.place.startswith(("if(", "for(", "while(")):
        return None
    return None if found.variable in names_in(found.operand) else found


def _as_guarded(statement: str) -> str:
    """`x = a > x ? a : x` as `if (a > x) x = a`. Any other statement stays as it is."""
    plain = _BRACKETED.sub(r"\1", statement)
    plain = re.sub(r"=\(([^?]+)\)\?", r"=\1?", re.sub(r"=\((.+\?.+)\)$", r"=\1", plain))
    if not (choice := _CHOSEN.fullmatch(plain)):
        return statement
    place, left, sign, right, chosen, other = choice.group("x", "left", "sign", "right", "chosen", "other")
    if other == place:
        return f"if({left}{sign}{right}){place}={chosen}"
    return f"if({right}{sign}{left}){place}={other}" if chosen == place else statement


def _reducing_team(listing: SiteListing, node: Node, updates: list[Update]) -> Site | None:
    """The region, if neither it nor a function of this file that it calls does anything else with these variables."""
    around = node.nearest("parallel", "task", "taskloop")
    if not around or not around.site.directive.has_leaf("parallel"):
        return None
    file, team = listing.file, around.site
    whole, own = block_of(team), block_of(node.site)
    elsewhere = (Span(whole.start, own.start), Span(own.end, whole.end))
    used = set().union(*map(file.names_used, elsewhere), *(names_in(update.operand) for update in updates))
    # A threadprivate directive names it too; only a shared clause says nothing against a reduction.
    sites = (
        team,
        *(each.site for each in listing.within(whole)),
        *(each.site for each in listing.nodes if not each.site.directive.is_executable),
    )
    for part in (part for site in sites for part in site.directives):
        arguments = (part.argument, *(clause.arguments for clause in part.clauses if clause.name != "shared"))
        used |= names_in(file.fold(" ".join(each.text for each in arguments if each)))
    callees = file.names_reached(whole) - {team.function.rpartition("::")[2]}
    called = set().union(*(file.names_by_function.get(name, ()) for name in callees))
    for update in updates:
        name = update.variable
        may_be_seen = file.is_fortran or not listing.file.is_local(team, name)
        if update.place != name or update.operator == "/" or name in used or (may_be_seen and name in called):
            return None
    return team if len({update.place for update in updates}) == len(updates) else None


def _reduction_fix(listing: SiteListing, team: Site, updates: list[Update]) -> str:
    clauses = " ".join(f"reduction({update.operator.replace('-', '+')}: {update.place})" for update in updates)
    order = f"Remove the critical directive, and add {clauses} to the directive at line {listing.line(team.span.start)}"
    if shared := sorted(listing.variables(team.directive, "shared") & {update.place for update in updates}):
        order += f", taking {', '.join(shared)} out of its shared clause"
    conditions = [
        f"{update.place} is a number that no function called here, and no pointer, reads or writes"
        for update in updates
        if not listing.file.is_local(team, update.place)
    ]
    return provided((*conditions, *_about_calls(updates)), f"{order}.")


def _suits_atomic(listing: SiteListing, node: Node, update: Update) -> bool:
    return update.is_one_operation and not listing.file.is_whole_array(node.site, update.place)


def _atomic_fix(listing: SiteListing, update: Update) -> str:
    place, operator, operand, _ = update
    order = "Use 'atomic' instead."
    if operator in ("max", "min") and listing.file.is_fortran:
        order = f"Use 'atomic' instead, on '{place} = {operator}({place}, {operand})'."
    elif operator in ("max", "min"):
        sign = "<" if operator == "max" else ">"
        order = f"Use 'atomic compare' instead, on 'if ({place} {sign} {operand}) {{ {place} = {operand}; }}'."
    conditions = (f"{place} is a single number", "no critical section in another file uses it")
    return provided((*conditions, *_about_calls([update])), order)


def _about_calls(updates: list[Update]) -> list[str]:
    """Only the update itself stays protected."""
    may_call = any(re.search(r"[\w$]\(|\+\+|--", update.place + " " + update.operand) for update in updates)
    return ["several threads may work out the rest of the statement at once"] if may_call else []
