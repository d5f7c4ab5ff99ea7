"""Explicit barriers next to an implicit one."""

from collections.abc import Iterator

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import Listing, Suggestion, block_of, directives_of, no_patch
from opari_py.analysis.causes import Cause
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site, Span

_END_IN_BARRIER = ("for", "do", "for simd", "do simd", "sections", "single", "workshare", "scope", "barrier")
_MAKE_NO_COPIES = ("shared", "num_threads", "proc_bind", "if")
_CAUSES = (Cause.BARRIER, Cause.VARYING_WORK)


def find(listing: Listing) -> Iterator[Suggestion]:
    repeats = {
        second: first.site
        for first, second in listing.neighbours()
        if _is_barrier(second.site) and _ends_in_barrier(listing, first.site)
    }
    for node in listing.nodes:
        if before := repeats.get(node):
            what = f"'{before.directive.name}' at line {listing.line(before.span.start)}"
            yield _suggestion(listing, node, f"The team has just met, at the end of {what}.", None)
        elif _is_barrier(node.site) and node.around and _ends(listing, node.site, team := node.around[-1]):
            message = f"The team meets again at once, at the end of the region at line {listing.place(team.site).line}."
            yield _suggestion(listing, node, message, _keeps_alive(listing, team))


def _is_barrier(site: Site) -> bool:
    return site.directive.api == "omp" and site.directive.name == "barrier"


def _ends_in_barrier(listing: Listing, site: Site) -> bool:
    return (
        site.directive.api == "omp"
        and site.directive.name in _END_IN_BARRIER
        and not any(part.has_clause("nowait") for part in directives_of(site))
        and not listing.doubt(site)
    )


def _ends(listing: Listing, barrier: Site, team: Node) -> bool:
    rest = Span(barrier.end, block_of(team.site).end)
    return team.site.directive.name == "parallel" and listing.syntax.is_empty(rest, "}")


def _keeps_alive(listing: Listing, team: Node) -> str | None:
    """A thread's own variables end before the region's barrier, while others may still be using them."""
    directive, block = team.site.directive, block_of(team.site)
    copies = [each for each in directive.clauses if each.name not in _MAKE_NO_COPIES]
    if [each for each in copies if str(each).lower() not in ("default(none)", "default(shared)")]:
        return "it may keep a thread's private variables alive for other threads or for tasks"
    sites = [node.site for node in listing.within(block) if node.around[-1] is team]
    gaps = map(Span, (block.start, *(site.end for site in sites)), (site.span.start for site in sites))
    if not listing.syntax.is_fortran and not all(listing.syntax.is_empty(gap, "{") for gap in gaps):
        return "it may keep the region's local variables alive for other threads or for tasks"
    return listing.doubt(team.site)


def _suggestion(listing: Listing, node: Node, message: str, obstacle: str | None) -> Suggestion:
    site = node.site
    team = node.nearest("parallel")
    if team and any(each.site.directive.has_leaf("cancel") for each in listing.within(block_of(team.site))):
        obstacle = obstacle or "it is a cancellation point too"
    obstacle = obstacle or listing.doubt(site)
    evidence = (no_patch(obstacle),) if obstacle else ()
    finding = Finding("redundant-barrier", listing.place(site), None, message, "Remove this barrier.", evidence)
    return Suggestion(finding, (listing.place(site),), _CAUSES, () if obstacle else (listing.rewritten(site.span),))
