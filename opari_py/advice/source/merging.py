"""Parallel regions, one straight after another, that one team could run."""

from collections.abc import Iterator

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import SiteListing, Suggestion, Unproved, block_of
from opari_py.advice.source.merge_conditions import ON_TEAM, SAME_FOR_ALL, inner_name, newly_shared, why_not_merged
from opari_py.analysis.causes import Cause
from opari_py.equivalence import Replacement
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site

# Each further region is checked against all before it, and saves ever less.
_MOST_IN_ONE = 16
_WORKSHARING = ("for", "do", "for simd", "do simd", "sections", "workshare")


def find(listing: SiteListing) -> Iterator[Suggestion]:
    for chain in _chains(listing):
        groups, unproved = _grouped(listing, chain)
        edits = tuple(edit for group in groups for edit in merged(listing, [node.site for node in group]))
        sites = [node.site for node in chain]
        finding = Finding(
            "mergeable-regions",
            listing.place(sites[0], sites[-1]),
            None,
            f"{len(sites)} parallel regions follow each other with nothing between, and each starts its own team.",
            "Make them one parallel region, with a worksharing construct or a barrier for each.",
            (f"at lines {', '.join(str(listing.line(site.span.start)) for site in sites)}",),
        )
        saves = tuple(map(listing.place, sites[1:]))
        yield Suggestion(finding, saves, (Cause.FORK_JOIN,), edits).unless_proved(*unproved)


def group_from(listing: SiteListing, first: Node) -> list[Node]:
    """The regions that are proved to be able to share its team, with itself; empty unless it is the first of them."""
    groups = (group for chain in _chains(listing) if first in chain for group in _grouped(listing, chain)[0])
    return next((group for group in groups if group[0] is first), [])


def _chains(listing: SiteListing) -> list[list[Node]]:
    chains: dict[Node, list[Node]] = {}
    for first, second in listing.neighbours():
        if _is_team(first.site) and _is_team(second.site):
            chains[second] = [*chains.pop(first, [first]), second]
    return list(chains.values())


def _grouped(listing: SiteListing, chain: list[Node]) -> tuple[list[list[Node]], list[Unproved | None]]:
    """The groups that can each be one region, and why they end where they do."""
    groups = [[chain[0]]]
    unproved: list[Unproved | None] = []
    for node in chain[1:]:
        why_not = why_not_merged(listing, [*groups[-1], node])
        if why_not or len(groups[-1]) == _MOST_IN_ONE:
            unproved.append(why_not)
            groups.append([])
        groups[-1].append(node)
    return [group for group in groups if len(group) > 1], unproved


def _is_team(site: Site) -> bool:
    is_parallel = site.directive.api == "omp" and site.directive.leaves[0].name == "parallel"
    return is_parallel and inner_name(site) in ("", *_WORKSHARING)


def merged(listing: SiteListing, sites: list[Site]) -> Iterator[Replacement]:
    layout, is_fortran, first, last = listing.layout, listing.file.is_fortran, sites[0], sites[-1]
    start = layout.line_start(first.span.start)
    opening = layout.directive(_team_directive(listing, sites), first.span)
    brace = layout.indent(block_of(first).start) + "{}" + layout.newline
    yield Replacement(start, start, opening + ("" if is_fortran else brace.format("{")))
    needs_barrier = False
    for site in sites:
        inner = inner_name(site)
        # The region's own barrier follows the last construct's.
        nowait = " nowait" * (site is last)
        clauses = [str(clause) for clause in site.directive.clauses if clause.name not in ON_TEAM]
        texts = [" ".join((inner, *clauses)) + nowait * (not is_fortran)] if inner else []
        yield layout.rewritten(site.span, *["barrier"] * needs_barrier, *texts)
        needs_barrier = not inner
        if is_fortran:
            texts = [f"end {inner}{nowait}"] * bool(inner and (site.closer or nowait)) + ["end parallel"] * bool(nowait)
            if site.closer:
                yield layout.rewritten(site.closer.span, *texts)
            else:
                yield Replacement(site.end, site.end, "".join(layout.directive(text, site.span) for text in texts))
    if not is_fortran:
        end = layout.next_line(last.end)
        yield Replacement(end, end, brace.format("}"))


def _team_directive(listing: SiteListing, sites: list[Site]) -> str:
    clauses = [str(each) for each in sites[0].directive.clauses if each.name in SAME_FOR_ALL]
    for clause, more in (("shared", newly_shared(listing, sites)), ("firstprivate", set())):
        if names := more.union(*(listing.variables(site.directive, clause) for site in sites)):
            clauses.append(f"{clause}({', '.join(sorted(names))})")
    return " ".join(("parallel", *clauses))
