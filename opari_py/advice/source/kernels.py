"""`teams distribute` around `parallel for`, which compilers may have to run in generic mode."""

import re
from collections.abc import Iterator

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import SiteListing, Suggestion, Unproved, block_of
from opari_py.analysis.causes import Cause
from opari_py.directives import Directive
from opari_py.directives.splitting import CannotSplit
from opari_py.equivalence import Replacement
from opari_py.instrument.conditions import proven_split
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site, Span
from opari_py.languages.source_file import NAME, Loop, names_in

_OUTER = ("target teams distribute", "teams distribute")
_INNER = ("parallel for", "parallel do", "parallel for simd", "parallel do simd")
# Each of these means on the combined construct what it meant before. Data-sharing clauses are checked apart.
_OUTER_CLAUSES = (
    *("map", "defaultmap", "device", "is_device_ptr", "has_device_addr", "depend", "nowait"),
    *("num_teams", "thread_limit", "shared", "private", "reduction"),
)
_INNER_CLAUSES = ("private", "reduction", "safelen", "simdlen", "shared")
# A compiler may work out a combined kernel's bounds on the host, where a device's pointer cannot be followed.
_MORE_THAN_ARITHMETIC = re.compile(r"[\[.%]|->|[\w)]\s*\(|(?:^|[^\w\s)*])\s*\*")
_SUBSCRIPTS = r"(?:\[(?:[^][]|\[[^][]*\])*\]|\((?:[^()]|\([^()]*\))*\))+"
_ELEMENT = re.compile(rf"(?<![\w$])(?=({NAME})({_SUBSCRIPTS})(?:[.%]{NAME})*((?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)?)")
_CONDITION = (
    "the outer loop's iterations may run in any order, the inner loop's bounds are the same in all of them, and each "
    "variable stays as shared or private as it is"
)


def find(listing: SiteListing) -> Iterator[Suggestion]:
    for node in listing.constructs("parallel"):
        outer, inner = node.around[-1].site if node.around else None, node.site
        if not outer or outer.directive.name not in _OUTER or inner.directive.name not in _INNER:
            continue
        if not outer.loop_bodies or not _is_last(listing, node, outer.loop_bodies[-1]):
            continue
        is_alone = listing.file.is_empty(Span(outer.loop_bodies[-1].start, inner.span.start), "{")
        obstacle = None if is_alone else "the statements before the inner loop would have to move into it"
        obstacle = obstacle or listing.doubt(outer) or listing.doubt(inner) or _clause_obstacle(listing, outer, inner)
        obstacle = obstacle or _loop_obstacle(listing, outer, node) or _body_obstacle(listing, outer, inner)
        name = f"{outer.directive.name} {inner.directive.name}"
        finding = Finding(
            "split-kernel",
            listing.place(outer),
            None,
            "Each team's first thread runs the outer loop and wakes the others for every inner one.",
            f"Write one directive, '{name}', with both loops collapsed: all threads then work from the start.",
            (f"'{inner.directive.name}' at line {listing.place(inner).line} is the only parallel part of its body",),
        )
        edits = () if obstacle else tuple(_combined(listing, outer, inner, name))
        unproved = Unproved(obstacle, _CONDITION) if obstacle else None
        yield Suggestion(finding, (listing.place(outer),), (Cause.DEVICE,), edits).unless_proved(unproved)


def _is_last(listing: SiteListing, node: Node, body: Span) -> bool:
    """Whether the body ends in this construct, and holds no other and no loop before it."""
    file, inner = listing.file, node.site
    before = Span(body.start, inner.span.start)
    if file.loops_within(before) or listing.within(before):
        return False
    return file.is_empty(Span(inner.end, body.end), "}")


def _reductions(listing: SiteListing, directive: Directive) -> set[tuple[str, ...]]:
    return {
        (*arguments.modifiers, listing.file.fold("".join(item.split())))
        for arguments in directive.arguments_of("reduction")
        for item in arguments.groups[-1]
    }


def _clause_obstacle(listing: SiteListing, outer: Site, inner: Site) -> str | None:
    for site, allowed in ((outer, _OUTER_CLAUSES), (inner, _INNER_CLAUSES)):
        if other := next((clause for clause in site.directive.clauses if clause.name not in allowed), None):
            return f"{other.name} would mean something else on the combined directive"
    if any(not each.text.isdigit() or int(each.text[:9]) < 2 for each in outer.directive.arguments_of("num_teams")):
        return "with one team, the outer loop's order may matter"
    if _reductions(listing, outer.directive) != _reductions(listing, inner.directive):
        return "their reductions differ"
    counters = {loop.variable for loop in listing.file.loops_within(block_of(outer))[:2]}
    private = listing.variables(inner.directive, "private")
    if of_team := listing.variables(outer.directive, "private") - private - counters:
        return f"a team's threads share their copy of {min(of_team)}"
    others = " ".join(
        str(clause.arguments and clause.arguments.text)
        for clause in outer.directive.clauses
        if clause.name != "private"
    )
    if both := (private | counters) & names_in(listing.file.fold(others)):
        return f"{min(both)} cannot be both private and in another clause"
    return None


def _loop_obstacle(listing: SiteListing, outer: Site, node: Node) -> str | None:
    file, body = listing.file, block_of(node.site)
    loops: list[Loop] = file.loops_within(block_of(outer))[:2]
    outer_controls, inner_controls = (file.loop_controls(site) for site in (outer, node.site))
    if not outer_controls or not inner_controls or len(loops) < 2 or loops[1].span.start != body.start:
        return "its loops are not written out"
    controls = (outer_controls[0], inner_controls[0])
    counters = {control.counter for control in controls}
    if len(counters) < 2 or counters != {loop.variable for loop in loops}:
        return "its loops have no two counters"
    try:
        proven_split(node, file)
    except CannotSplit as error:
        return str(error)
    changing = file.assigned(body) | counters | listing.variables(node.site.directive, "reduction", "private")
    for control in controls:
        names = file.variables_in(outer, control.bounds)
        is_plain = not _MORE_THAN_ARITHMETIC.search(control.bounds) and not names & changing
        # Fortran's bounds are steady by the split. A name that a C function does not declare may be a macro.
        if not is_plain or not (file.is_fortran or all(file.is_local(outer, name) for name in names)):
            return f"the bounds of the loop over {control.counter} are not plain variables that keep their values"
    if node.site.directive.has_leaf("simd") and not all(control.declares_counter for control in controls):
        return "simd would copy the loop variables back to the host"
    return None


def _body_obstacle(listing: SiteListing, outer: Site, inner: Site) -> str | None:
    file, body = listing.file, block_of(inner)
    if file.hides_code(block_of(outer)):
        return "an included file or a macro may hide some of its code"
    if any(name.startswith("omp_") for name in file.names_reached(body)):
        return "its body asks which team or thread runs it"
    nested = (each.site.directive.name for each in listing.within(body))
    if other := next((name for name in nested if name not in ("atomic", "simd")), None):
        return f"it holds '{other}'"
    # A host runs one team, whose barriers keep the outer iterations in order.
    counter, code = file.loops_within(block_of(outer))[0].variable, re.sub(r"[^\S\n]+", "", file.code(body))
    elements = _ELEMENT.findall(code)
    for array, subscripts, operator in (each for each in elements if each[2]):
        uses = [each[1] for each in elements if each[0] == array]
        writes_the_same = operator == "=" and len(uses) == 1 and counter not in file.names_used(body)
        is_apart = set(uses) == {subscripts} and counter in names_in(subscripts)
        if not (writes_the_same or is_apart or array in listing.variables(inner.directive, "private", "reduction")):
            return f"one outer iteration may use an element of {array} that another writes"
    return None


def _combined(listing: SiteListing, outer: Site, inner: Site, name: str) -> Iterator[Replacement]:
    private = listing.variables(outer.directive, "private") | listing.variables(inner.directive, "private")
    private -= {loop.variable for loop in listing.file.loops_within(block_of(outer))[:2]}
    clauses = [str(clause) for clause in outer.directive.clauses if clause.name != "private"]
    clauses += (str(clause) for clause in inner.directive.clauses if clause.name in ("safelen", "simdlen"))
    clauses += [f"private({', '.join(sorted(private))})"] * bool(private)
    yield listing.layout.rewritten(outer.span, " ".join((name, "collapse(2)", *clauses)))
    yield listing.layout.rewritten(inner.span)
    if inner.closer:
        yield listing.layout.rewritten(inner.closer.span)
    if outer.closer:
        yield listing.layout.rewritten(
            outer.closer.span, " ".join((f"end {name}", *map(str, outer.closer.directive.clauses)))
        )
