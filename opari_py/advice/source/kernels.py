"""`teams distribute` around `parallel for`, which compilers may have to run in generic mode."""

import re
from collections.abc import Iterator

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import Edit, Listing, Suggestion, block_of, no_patch
from opari_py.advice.source.syntax import Loop, names_in
from opari_py.analysis.causes import Cause
from opari_py.directives import Directive
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site, Span

_OUTER = ("target teams distribute", "teams distribute")
_INNER = ("parallel for", "parallel do", "parallel for simd", "parallel do simd")
# Each of these means on the combined construct what it meant before. Data-sharing clauses are checked apart.
_OUTER_CLAUSES = (
    *("map", "defaultmap", "device", "is_device_ptr", "has_device_addr", "depend", "nowait"),
    *("num_teams", "thread_limit", "shared", "private", "reduction"),
)
_INNER_CLAUSES = ("private", "reduction", "safelen", "simdlen", "shared")
_PLAIN_BOUNDS = re.compile(r"for\([^()\[\]]*\)|do[^()\[\]]*")


def find(listing: Listing) -> Iterator[Suggestion]:
    for node in listing.constructs("parallel"):
        outer, inner = node.around[-1].site if node.around else None, node.site
        if not outer or outer.directive.name not in _OUTER or inner.directive.name not in _INNER:
            continue
        if not outer.loop_bodies or not _is_last(listing, node, outer.loop_bodies[-1]):
            continue
        is_alone = listing.syntax.is_empty(Span(outer.loop_bodies[-1].start, inner.span.start), "{")
        obstacle = None if is_alone else "the statements before the inner loop would have to move into it"
        obstacle = obstacle or listing.doubt(outer) or listing.doubt(inner) or _clause_obstacle(listing, outer, inner)
        obstacle = obstacle or _loop_obstacle(listing, outer, node)
        name = f"{outer.directive.name} {inner.directive.name}"
        finding = Finding(
            "split-kernel",
            listing.place(outer),
            None,
            "Each team's first thread runs the outer loop and wakes the others for every inner one.",
            f"Write one directive, '{name}', with both loops collapsed: all threads then work from the start.",
            (f"'{inner.directive.name}' at line {listing.place(inner).line} is the only parallel part of its body",)
            + ((no_patch(obstacle),) if obstacle else ()),
        )
        edits = () if obstacle else tuple(_combined(listing, outer, inner, name))
        yield Suggestion(finding, (listing.place(outer),), (Cause.DEVICE,), edits)


def _is_last(listing: Listing, node: Node, body: Span) -> bool:
    """Whether the body ends in this construct, and holds no other and no loop before it."""
    syntax, inner = listing.syntax, node.site
    before = Span(body.start, inner.span.start)
    if syntax.loops_within(before) or listing.within(before):
        return False
    return syntax.is_empty(Span(inner.end, body.end), "}")


def _reductions(listing: Listing, directive: Directive) -> set[tuple[str, ...]]:
    return {
        (*arguments.modifiers, listing.syntax.fold("".join(item.split())))
        for arguments in directive.arguments_of("reduction")
        for item in arguments.groups[-1]
    }


def _clause_obstacle(listing: Listing, outer: Site, inner: Site) -> str | None:
    for site, allowed in ((outer, _OUTER_CLAUSES), (inner, _INNER_CLAUSES)):
        if other := next((clause for clause in site.directive.clauses if clause.name not in allowed), None):
            return f"{other.name} would mean something else on the combined directive"
    if any(not each.text.isdigit() or int(each.text[:9]) < 2 for each in outer.directive.arguments_of("num_teams")):
        return "with one team, the outer loop's order may matter"
    if _reductions(listing, outer.directive) != _reductions(listing, inner.directive):
        return "their reductions differ"
    counters = {loop.variable for loop in listing.syntax.loops_within(block_of(outer))[:2]}
    private = listing.variables(inner.directive, "private")
    if of_team := listing.variables(outer.directive, "private") - private - counters:
        return f"a team's threads share their copy of {min(of_team)}"
    if both := (private | counters) & listing.variables(outer.directive, "map", "shared", "is_device_ptr"):
        return f"{min(both)} cannot be both private and mapped or shared"
    return None


def _loop_obstacle(listing: Listing, outer: Site, node: Node) -> str | None:
    syntax, body = listing.syntax, block_of(node.site)
    loops: list[Loop] = syntax.loops_within(block_of(outer))[:2]
    if (
        outer.directive.loop_depth != 1
        or len(loops) < 2
        or not all(loop.variable for loop in loops)
        or loops[1].span.start != body.start
    ):
        return "its loops are not written out"
    bounds = names_in(loops[1].header) - {loops[1].variable}
    changing = (
        syntax.assigned(body) | {loops[0].variable} | listing.variables(node.site.directive, "reduction", "private")
    )
    if bounds & changing or not _PLAIN_BOUNDS.fullmatch("".join(loops[1].header.split())):
        return "the inner loop's bounds may differ between the outer one's iterations"
    declared = (re.search(rf"\w\s+{re.escape(loop.variable)}\s*=", loop.header) for loop in loops)
    if node.site.directive.has_leaf("simd") and (syntax.is_fortran or not all(declared)):
        return "simd would copy the loop variables back to the host"
    if "omp_" in syntax.code(body):
        return "its body asks which team or thread runs it"
    nested = (each.site.directive.name for each in listing.within(body))
    if other := next((name for name in nested if name not in ("atomic", "simd")), None):
        return f"it holds '{other}'"
    return None


def _combined(listing: Listing, outer: Site, inner: Site, name: str) -> Iterator[Edit]:
    private = listing.variables(outer.directive, "private") | listing.variables(inner.directive, "private")
    private -= {loop.variable for loop in listing.syntax.loops_within(block_of(outer))[:2]}
    clauses = [str(clause) for clause in outer.directive.clauses if clause.name != "private"]
    clauses += (str(clause) for clause in inner.directive.clauses if clause.name in ("safelen", "simdlen"))
    clauses += [f"private({', '.join(sorted(private))})"] * bool(private)
    yield listing.rewritten(outer.span, " ".join((name, "collapse(2)", *clauses)))
    yield listing.rewritten(inner.span)
    if inner.closer:
        yield listing.rewritten(inner.closer.span)
    if outer.closer:
        yield listing.rewritten(outer.closer.span, " ".join((f"end {name}", *map(str, outer.closer.directive.clauses))))
