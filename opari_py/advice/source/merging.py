"""Parallel regions, one straight after another, that one team could run."""

import re
from collections.abc import Iterator

from opari_py.advice.model import Finding
from opari_py.advice.source.fortran_syntax import FortranSyntax
from opari_py.advice.source.listing import Edit, Listing, Suggestion, block_of, no_patch
from opari_py.advice.source.syntax import names_in
from opari_py.analysis.causes import Cause
from opari_py.directives import Association, Clause
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site, Span

# Each further region is checked against all before it, and saves ever less.
_MOST_IN_ONE = 16
_WORKSHARING = ("for", "do", "for simd", "do simd", "sections", "workshare")
_TEAM_CLAUSES = ("shared", "default", "num_threads", "proc_bind")
_COPIED = ("firstprivate", "lastprivate", "reduction")
_WORKSHARING_CLAUSES = (*_COPIED, "private", "schedule", "collapse", "ordered", "safelen", "simdlen")
_SETS_CONTROL_VARIABLE = re.compile(r"omp_set_(?!lock|nest_lock)")
_CONSTANT_SCHEDULE = re.compile(r"[a-z\s:]+(?:,\s*\d+)?", re.IGNORECASE)


def find(listing: Listing) -> Iterator[Suggestion]:
    chains: dict[Node, list[Site]] = {}
    for first, second in listing.neighbours():
        if _is_team(first.site) and _is_team(second.site):
            chains[second] = chains.pop(first, [first.site])
            chains[second].append(second.site)
    for chain in chains.values():
        groups = [[chain[0]]]
        reasons: list[str] = []
        for site in chain[1:]:
            reason = _obstacle(listing, [*groups[-1], site])
            if reason or len(groups[-1]) == _MOST_IN_ONE:
                reasons += filter(None, [reason])
                groups.append([])
            groups[-1].append(site)
        edits = tuple(edit for group in groups if len(group) > 1 for edit in _merged(listing, group))
        lines = ", ".join(str(listing.line(site.span.start)) for site in chain)
        finding = Finding(
            "mergeable-regions",
            listing.place(chain[0], chain[-1]),
            None,
            f"{len(chain)} parallel regions follow each other with nothing between, and each starts its own team.",
            "Make them one parallel region, with a worksharing construct or a barrier for each.",
            (f"at lines {lines}", *map(no_patch, dict.fromkeys(reasons))),
        )
        yield Suggestion(finding, tuple(map(listing.place, chain[1:])), (Cause.FORK_JOIN,), edits)


def _inner(site: Site) -> str:
    return site.directive.name.removeprefix("parallel").strip()


def _is_team(site: Site) -> bool:
    directive = site.directive
    return directive.api == "omp" and directive.leaves[0].name == "parallel" and _inner(site) in ("", *_WORKSHARING)


def _obstacle(listing: Listing, sites: list[Site]) -> str | None:
    """Why one team might compute something else than these do."""
    for site in sites:
        if reason := listing.doubt(site) or _clause_obstacle(listing, site) or _code_obstacle(listing, site):
            return f"at line {listing.line(site.span.start)}, {reason}"
    for name in ("num_threads", "proc_bind", "default"):
        if len({_argument(site, name) for site in sites}) > 1:
            return f"their {name} clauses differ"
    syntax, last = listing.syntax, sites[-1]
    if not isinstance(syntax, FortranSyntax):
        rest = Span(last.end, _next_line(listing, last.end))
        return None if syntax.is_empty(rest) and _is_closed(listing, rest) else "more code follows on their last line"
    if any(loop.span.end <= last.end for loop in syntax.loops_around(last.span)) or not _ends_line(listing, last):
        return "their last statement ends something else too"
    counters = set().union(*(syntax.counters(block_of(site)) for site in sites))
    for site in sites:
        own = syntax.counters(block_of(site)) | listing.variables(site.directive, "private")
        listed = listing.variables(site.directive, "shared", *_COPIED)
        chunks = names_in(" ".join(each.text.lower() for each in site.directive.arguments_of("schedule")))
        if shared := counters & (((names_in(syntax.code(block_of(site))) | chunks) - own) | listed):
            return f"the loop variable {min(shared)} would become private where it is shared now"
    return None


def _argument(site: Site, clause: str) -> str:
    texts = [each.text.lower() for each in site.directive.arguments_of(clause)]
    return texts[0] if texts else "shared" * (clause == "default")


def _clause_obstacle(listing: Listing, site: Site) -> str | None:
    movable = _WORKSHARING_CLAUSES if _inner(site) not in ("", "workshare") else ()
    for clause in site.directive.clauses:
        arguments = clause.arguments
        if clause.name not in (*_TEAM_CLAUSES, *movable):
            return f"its {clause.name} clause would apply to the other regions too"
        if arguments and {"task", "inscan"} & set(arguments.modifiers):
            return f"its {clause} needs the region to itself"
    if _argument(site, "default") not in ("shared", "none"):
        return "its default clause would keep values from one region to the next"
    if (threads := _argument(site, "num_threads")) and not threads.isdigit():
        return "its number of threads may change between the regions"
    schedule = _argument(site, "schedule")
    if schedule and not _CONSTANT_SCHEDULE.fullmatch(schedule):
        return "each thread would evaluate its chunk size"
    return None


def _code_obstacle(listing: Listing, site: Site) -> str | None:
    syntax, block = listing.syntax, block_of(site)
    if any(node.site.directive.has_leaf("cancel", "cancellation point") for node in listing.within(block)):
        return "cancelling it would cancel the others"
    if _SETS_CONTROL_VARIABLE.search(syntax.code(block)):
        return "what it sets with omp_set_* would hold for the others"
    if site.directive.association is Association.LOOP:
        # Each thread would read the bounds for itself, while others have begun.
        loops = syntax.loops_within(block)[: site.directive.loop_depth]
        bounds = set().union(*(names_in(loop.header) for loop in loops)) - {loop.variable for loop in loops}
        changed = syntax.assigned(block) | listing.variables(site.directive, "lastprivate", "reduction")
        if not loops or bounds & changed:
            return "its loop's bounds may change while it runs"
    elif syntax.is_fortran and (not site.closer or re.match(r"(?:\w+:)?block$", "".join(syntax.statements(block)[:1]))):
        return "a BLOCK construct would end the merged region"
    return None


def _ends_line(listing: Listing, site: Site) -> bool:
    return listing.text[site.end - 1] == "\n"


def _next_line(listing: Listing, offset: int) -> int:
    return listing.text.find("\n", offset - 1) + 1 or len(listing.text)


def _is_closed(listing: Listing, rest: Span) -> bool:
    """Whether the next line begins outside any comment."""
    text = listing.text[rest.start : rest.end].rstrip()
    return text.count("/*") == text.count("*/") and not text.endswith("\\")


def _merged(listing: Listing, sites: list[Site]) -> Iterator[Edit]:
    syntax, first, last = listing.syntax, sites[0], sites[-1]
    start = syntax.line_start(first.span.start)
    opening = syntax.directive(_team_directive(listing, sites), first.span)
    brace = syntax.indent(block_of(first).start) + "{}" + syntax.newline
    yield Edit(Span(start, start), opening + ("" if syntax.is_fortran else brace.format("{")))
    needs_barrier = False
    for site in sites:
        inner = _inner(site)
        # The region's own barrier follows the last construct's.
        nowait = " nowait" * (site is last)
        clauses = [str(clause) for clause in site.directive.clauses if clause.name not in _TEAM_CLAUSES]
        texts = [" ".join((inner, *clauses)) + nowait * (not syntax.is_fortran)] if inner else []
        yield listing.rewritten(site.span, *["barrier"] * needs_barrier, *texts)
        needs_barrier = not inner
        if syntax.is_fortran:
            texts = [f"end {inner}{nowait}"] * bool(inner and (site.closer or nowait)) + ["end parallel"] * bool(nowait)
            if site.closer:
                yield listing.rewritten(site.closer.span, *texts)
            else:
                yield Edit(Span(site.end, site.end), "".join(syntax.directive(text, site.span) for text in texts))
    if not syntax.is_fortran:
        end = _next_line(listing, last.end)
        yield Edit(Span(end, end), brace.format("}"))


def _team_directive(listing: Listing, sites: list[Site]) -> str:
    first = sites[0].directive
    clauses: list[Clause | str] = [each for each in first.clauses if each.name in _TEAM_CLAUSES[1:]]
    # What a worksharing construct copies from or to must be shared in the team.
    listed = ("shared", *_COPIED) if _argument(sites[0], "default") == "none" else ("shared",)
    shared = sorted(set().union(*(listing.variables(site.directive, *listed) for site in sites)))
    return " ".join(("parallel", *map(str, clauses), *[f"shared({', '.join(shared)})"] * bool(shared)))
