"""The conditions under which one team may run several parallel regions. What they do not allow gets no patch.

1. Each combined directive may be split: `instrument/conditions.py` decides that.
2. Each clause is the same for all regions, or can stand on a worksharing construct, or is `firstprivate`.
3. No region leaves anything behind in the team: no cancellation, no setting, no task that uses a private copy.
4. What becomes private in the whole team is used by no region that shares it now. That is a `firstprivate` variable,
   which may not move inwards since late threads would copy a changed value, and the counter of a Fortran loop.
"""

import re
from collections.abc import Iterator

from opari_py.advice.source.listing import SiteListing, Unproved, block_of
from opari_py.directives import Association
from opari_py.directives.splitting import CannotSplit, default_of
from opari_py.instrument.conditions import UnsteadyBounds, proven_split
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site, Span
from opari_py.languages.source_file import Loop

SAME_FOR_ALL = ("num_threads", "proc_bind", "default")
ON_TEAM = (*SAME_FOR_ALL, "shared", "firstprivate")
WRITTEN_BACK = ("lastprivate", "reduction")
_ON_WORKSHARING = (*WRITTEN_BACK, "private", "schedule", "collapse", "ordered", "safelen", "simdlen")
_OWN_VARIABLES = ("parallel", "task", "taskloop", "target", "teams")
_SETTER = re.compile(r"(?:omp|kmp)_set_(?!lock|nest_lock)")
_BLOCK = re.compile(r"(?:\w+:)?block")

_KEEP_CLAUSES = "each clause can be given to its own region alone"
_KEEP_TEXT = "the compiler reads nothing in the regions that the text does not show"
_KEEP_PLACE = "the merged region can end where the last one does"


def inner_name(site: Site) -> str:
    return site.directive.name.removeprefix("parallel").strip()


def why_not_merged(listing: SiteListing, nodes: list[Node]) -> Unproved | None:
    """None if one team computes the same. All but the last have passed already."""
    for node in nodes if len(nodes) == 2 else nodes[-1:]:
        if unproved := next(doubts_about_region(listing, node), None):
            return unproved._replace(reason=f"at line {listing.line(node.site.span.start)}, {unproved.reason}")
    return next(_about_all(listing, [node.site for node in nodes]), None)


def newly_shared(listing: SiteListing, sites: list[Site]) -> set[str]:
    """What the team must list under `default(none)`: the originals that a worksharing construct copies or imitates."""
    if default_of(sites[0].directive) != "none":
        return set()
    names: set[str] = set()
    for site in sites:
        counters = {loop.variable for loop in _associated_loops(listing, site)}
        names |= listing.variables(site.directive, "private") - counters
        names |= listing.variables(site.directive, *WRITTEN_BACK)
    return names - _team_counters(listing, sites)


def doubts_about_region(
    listing: SiteListing, node: Node, moving: tuple[str, ...] = (), *, has_steady_bounds: bool = False
) -> Iterator[Unproved]:
    """What keeps it from sharing a team. The caller sees to the clauses that are `moving` to that team.

    A caller that knows the other files may have proved that its loop `has_steady_bounds`.
    """
    site, file = node.site, listing.file
    directive, block = site.directive, block_of(site)
    if reason := listing.doubt(site):
        yield Unproved(reason, _KEEP_TEXT)
    if file.hides_code(block):
        yield Unproved("an included file or a macro may hide a DO loop or a use of its variable", _KEEP_TEXT)
    allowed = ON_TEAM if inner_name(site) in ("", "workshare") else (*ON_TEAM, *_ON_WORKSHARING)
    for clause in directive.clauses:
        if clause.name not in (*allowed, *moving):
            yield Unproved(f"its {clause.name} clause would apply to the other regions too", _KEEP_CLAUSES)
        if clause.name != "schedule" and clause.arguments and "/" in clause.arguments.text:
            yield Unproved(f"its {clause.name} clause may hide variables in a common block", _KEEP_CLAUSES)
    if default_of(directive) not in ("shared", "none"):
        yield Unproved("its default clause would keep values from one region to the next", _KEEP_CLAUSES)
    if not all(each.text.strip().isdigit() for each in directive.arguments_of("num_threads")):
        yield Unproved("its number of threads is no literal", "the regions always have the same number of threads")
    if inner_name(site):
        try:
            proven_split(node, file)
        except CannotSplit as error:
            if not (has_steady_bounds and isinstance(error, UnsteadyBounds)):
                yield Unproved(str(error), "every thread gets the same bounds and clauses, with no side effect")
    inside = [each.site.directive for each in listing.within(block)]
    if any(each.has_leaf("cancel", "cancellation point") for each in inside):
        yield Unproved("cancelling it would cancel the others", "no region but the last is ever cancelled")
    if any(map(_SETTER.match, file.names_reached(block))):
        yield Unproved("what it sets with omp_set_* would hold for the others", "no region changes OpenMP's settings")
    if directive.has_clause("private") and any(each.has_leaf("task", "taskloop", "target") for each in inside):
        yield Unproved("its private variables would end before its tasks", "no task shares a private variable")
    if directive.has_clause("private") and any(each.site.directive.has_leaf(*_OWN_VARIABLES) for each in node.around):
        yield Unproved("the construct around it would have to give it the originals of its variables", _KEEP_CLAUSES)
    has_block = file.is_fortran and directive.association is not Association.LOOP
    if has_block and (not site.closer or _BLOCK.fullmatch("".join(file.statements(block)[:1]))):
        yield Unproved("a BLOCK construct would end the merged region", _KEEP_PLACE)


def _about_all(listing: SiteListing, sites: list[Site]) -> Iterator[Unproved]:
    last = sites[-1]
    for name in SAME_FOR_ALL:
        if len({_argument(site, name) for site in sites}) > 1:
            yield Unproved(f"their {name} clauses differ", f"one {name} clause suits all the regions")
    if "runtime" in _argument(last, "schedule"):
        yield Unproved("a function may set the schedule that the next reads", "no region calls omp_set_schedule")
    if not listing.file.is_fortran and "::" in last.function and newly_shared(listing, sites):
        yield Unproved("a member of a class cannot be listed as shared", _KEEP_CLAUSES)
    if not _ends_its_line(listing, last):
        yield Unproved("their last line holds or ends something else too", _KEEP_PLACE)
    for site in sites:
        for name in sorted(listing.variables(site.directive, "firstprivate")):
            if not _is_confined(listing, site, name, sites):
                reason = f"the copy of {name} cannot be made later, and other code may use the original"
                yield Unproved(reason, f"no region, and no function that one calls, changes {name}")
    counters = _team_counters(listing, sites)
    for site in sites:
        listed = listing.variables(site.directive, "shared", "firstprivate", *WRITTEN_BACK)
        for name in sorted(counters - (_own_counters(listing, site) - listed)):
            if name in listing.names_used(site) or not listing.file.is_local(site, name):
                reason = f"the loop variable {name} would become private where it is shared now"
                yield Unproved(reason, f"no region reads {name} outside a loop that it counts")


def _argument(site: Site, clause: str) -> str:
    texts = ["".join(each.text.lower().split()) for each in site.directive.arguments_of(clause)]
    return texts[0] if texts else "shared" * (clause == "default")


def _ends_its_line(listing: SiteListing, site: Site) -> bool:
    """So that the merged region can end on a line of its own, outside any comment."""
    file = listing.file
    if file.is_fortran:
        ends_loop = any(loop.span.end <= site.end for loop in file.loops_around(site.span))
        return listing.text[site.end - 1] == "\n" and not ends_loop
    rest = Span(site.end, listing.layout.next_line(site.end))
    text = listing.text[rest.start : rest.end].rstrip()
    return file.is_empty(rest) and text.count("/*") == text.count("*/") and not text.endswith("\\")


def _is_confined(listing: SiteListing, owner: Site, name: str, sites: list[Site]) -> bool:
    """Whether only that region can see the variable, and only reads it."""
    file, others = listing.file, [site for site in sites if site is not owner]
    return (
        listing.file.is_local(owner, name)
        and name not in file.assigned(block_of(owner)) | listing.variables(owner.directive, *WRITTEN_BACK)
        and not any(name in listing.names_used(site) for site in others)
        # A name in capitals that this file does not define may be a header's macro, which can name anything.
        and (file.is_fortran or not any(_may_use_foreign_macro(listing, site) for site in sites))
        # A contained procedure sees its host's variables.
        and not (file.is_fortran and any(name in file.names_reached(block_of(site)) for site in others))
    )


def _may_use_foreign_macro(listing: SiteListing, site: Site) -> bool:
    file = listing.file
    return any(name.isupper() and name not in file.abbreviations for name in file.names_used(block_of(site)))


def _associated_loops(listing: SiteListing, site: Site) -> list[Loop]:
    if site.directive.association is not Association.LOOP or not site.block:
        return []
    return listing.file.loops_within(site.block)[: site.directive.loop_depth or 1]


def _sequential_loops(listing: SiteListing, site: Site) -> set[Loop]:
    sites = (site, *(node.site for node in listing.within(block_of(site))))
    associated = {loop for each in sites for loop in _associated_loops(listing, each)}
    return {loop for loop in listing.file.loops_within(block_of(site)) if loop.variable} - associated


def _team_counters(listing: SiteListing, sites: list[Site]) -> set[str]:
    """Fortran makes a sequential loop's counter private in the whole team (OpenMP 5.2, section 5.1.1)."""
    if not listing.file.is_fortran:
        return set()
    counters = {loop.variable for site in sites for loop in _sequential_loops(listing, site)}
    return counters.union(*(listing.file.implied_counters(block_of(site)) for site in sites))


def _own_counters(listing: SiteListing, site: Site) -> set[str]:
    """What is certain to be private throughout this region already."""
    block = block_of(site)
    loops = set(_associated_loops(listing, site))
    if not any(map(_BLOCK.fullmatch, listing.file.statements(block))):  # a BLOCK may declare a namesake
        nested = [node.site.block for node in listing.within(block) if node.site.directive.has_leaf(*_OWN_VARIABLES)]
        sequential = _sequential_loops(listing, site)
        loops |= {loop for loop in sequential if not any(each and each.holds(loop.span.start) for each in nested)}
    return {loop.variable for loop in loops} | listing.variables(site.directive, "private")
