"""Explicit barriers next to an implicit one."""

from collections.abc import Iterator

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import SiteListing, Suggestion, Unproved, block_of
from opari_py.analysis.causes import Cause
from opari_py.instrument.conditions import why_barrier_stays
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site, Span

_END_IN_BARRIER = ("for", "do", "for simd", "do simd", "sections", "single", "workshare", "scope", "barrier")
_MAKE_NO_COPIES = ("shared", "num_threads", "proc_bind", "if")
_CAUSES = (Cause.BARRIER, Cause.VARYING_WORK)


def find(listing: SiteListing) -> Iterator[Suggestion]:
    repeats = {
        second: first
        for first, second in listing.neighbours()
        if _is_barrier(second.site) and _ends_in_barrier(listing, first.site)
    }
    for node in listing.nodes:
        if before := repeats.get(node):
            what = f"'{before.site.directive.name}' at line {listing.line(before.site.span.start)}"
            reason = why_barrier_stays(before)
            unproved = Unproved(reason, "that construct has done all its work at its own barrier") if reason else None
            yield _suggestion(listing, node, f"The team has just met, at the end of {what}.", unproved)
        elif _is_barrier(node.site) and node.around and _ends(listing, node.site, team := node.around[-1]):
            message = f"The team meets again at once, at the end of the region at line {listing.place(team.site).line}."
            reason = _keeps_alive(listing, team)
            unproved = Unproved(reason, "no task or other thread uses a thread's own variables") if reason else None
            yield _suggestion(listing, node, message, unproved)


def _is_barrier(site: Site) -> bool:
    return site.directive.api == "omp" and site.directive.name == "barrier"


def _ends_in_barrier(listing: SiteListing, site: Site) -> bool:
    return (
        site.directive.api == "omp"
        and site.directive.name in _END_IN_BARRIER
        and not any(part.has_clause("nowait") for part in site.directives)
        and not listing.doubt(site)
    )


def _ends(listing: SiteListing, barrier: Site, team: Node) -> bool:
    """A brace may follow only if it is the region's own, and not that of a loop or branch that is its statement."""
    file, block = listing.file, block_of(team.site)
    is_own_brace = file.is_fortran or file.code(block).lstrip().startswith("{")
    is_last = is_own_brace and file.is_empty(Span(barrier.end, block.end), "}")
    return team.site.directive.name == "parallel" and is_last


def _keeps_alive(listing: SiteListing, team: Node) -> str | None:
    """A thread's own variables end before the region's barrier, while others may still be using them."""
    directive, block = team.site.directive, block_of(team.site)
    copies = [each for each in directive.clauses if each.name not in _MAKE_NO_COPIES]
    if [each for each in copies if str(each).lower() not in ("default(none)", "default(shared)")]:
        return "it may keep a thread's private variables alive for other threads or for tasks"
    sites = [node.site for node in listing.within(block) if node.around[-1] is team]
    gaps = map(Span, (block.start, *(site.end for site in sites)), (site.span.start for site in sites))
    if not listing.file.is_fortran and not all(listing.file.is_empty(gap, "{") for gap in gaps):
        return "it may keep the region's local variables alive for other threads or for tasks"
    has_tasks = any(node.site.directive.has_leaf("task", "taskloop", "target") for node in listing.within(block))
    if listing.file.is_fortran and has_tasks and listing.file.loops_within(block):
        return "it may keep the private variables of DO loops alive for tasks"
    return listing.doubt(team.site)


def _suggestion(listing: SiteListing, node: Node, message: str, unproved: Unproved | None) -> Suggestion:
    site = node.site
    team = node.nearest("parallel")
    if team and any(each.site.directive.has_leaf("cancel") for each in listing.within(block_of(team.site))):
        unproved = unproved or Unproved("it is a cancellation point too", "no thread must notice a cancellation here")
    if reason := listing.doubt(site):
        unproved = unproved or Unproved(reason, "the compiler reads it as it is written here")
    finding = Finding("redundant-barrier", listing.place(site), None, message, "Remove this barrier.")
    edits = () if unproved else (listing.layout.rewritten(site.span),)
    return Suggestion(finding, (listing.place(site),), _CAUSES, edits).unless_proved(unproved)
