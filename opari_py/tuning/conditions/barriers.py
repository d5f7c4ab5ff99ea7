"""What a team may run at the same time if a barrier is gone, and whether that is safe."""

import re
from collections.abc import Iterator, Sequence, Set

from opari_py.advice.source.listing import Unproved
from opari_py.directives import Association
from opari_py.directives.splitting import WRITTEN_BACK
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Span
from opari_py.languages.source_file import NAME
from opari_py.tuning.code import libraries
from opari_py.tuning.code.model import Access, Effects, Variable
from opari_py.tuning.construct import COPYING_CLAUSES, Construct

UNRELATED = "the code up to the next barrier does not use what the code since the last one writes, nor the reverse"
_CLOCKS = frozenset(("omp_get_wtime", "now", "clock", "clock_gettime", "gettimeofday", "system_clock", "cpu_time"))
_STORED = re.compile(rf"(?P<of>&)?(?P<name>{NAME})(?:(?P<data>\.data\(\))|(?P<element>\[|->))?")
_HARMLESS = ("for", "do", "simd", "sections", "section", "single", "workshare", "barrier", "atomic", "critical")


def until_barrier(construct: Construct, *, forwards: bool, removed: Set[Node] = frozenset()) -> list[Span]:
    """The team's code that may run after the construct, or before it, with no barrier between.

    A barrier counts if it always runs when the construct does. Those of the `removed` constructs do not.
    """
    code, whole = construct.code, construct.surroundings
    waiting = [
        each
        for each in map(construct.beside, construct.listing.within(whole))
        if each.ends_in_barrier and each.node not in removed and each.node.around == construct.node.around
    ]
    has_jumps = bool(code.jumps_between_constructs(whole))
    levels = [
        step for step in code.steps_around(construct.site.span.start) if step.has_body and whole.holds(step.span.start)
    ]
    spans: list[Span] = []
    here = construct.span
    for level in (*reversed(levels), None):
        room = level.span if level else whole
        ends = [
            each.site.end for each in waiting if not has_jumps and code.level_of(each.site.span.start, whole) == level
        ]
        if forwards and (later := [end for end in ends if end > here.end]):
            return [*spans, Span(here.end, later[0])]
        if not forwards and (earlier := [end for end in ends if end <= here.start]):
            spans.append(Span(earlier[-1], here.start))
            break
        spans.append(Span(here.end, room.end) if forwards else Span(room.start, here.start))
        if level and level.is_loop:  # The next round, or the one before.
            others = [end for end in ends if end != construct.site.end]
            spans.append(
                Span(room.start, min(others, default=room.end))
                if forwards
                else Span(max(others, default=room.start), room.end)
            )
        here = room
    if has_jumps:
        return [whole]
    # A construct in a branch may not have run. If it has, its own barrier has ended it.
    finished = [] if forwards else [each.span for each in waiting]
    return [part for span in spans for part in _without(span, finished)]


def _without(span: Span, holes: Sequence[Span]) -> list[Span]:
    return span.without([hole for hole in holes if span.start <= hole.start and hole.end <= span.end])


def team_effects(construct: Construct, spans: Sequence[Span]) -> Effects:
    """Only those on what the team shares, with what clauses copy in and write back."""
    total, published = Effects(), _published(construct)
    for span in spans:
        effects = construct.program.effects(construct.code, span)
        inside = [construct.beside(node) for node in construct.listing.within(span)]
        for each in inside:
            if not all(leaf.name in (*_HARMLESS, "master", "masked") for leaf in each.directive.leaves):
                effects.unclear.append(f"it holds '{each.directive.name}'")
        if reached := next(construct.program.directives_reached(construct.code, span), None):
            effects.unclear.append(f"{reached[0].name} holds '{reached[1]}'")
        effects.accesses = [
            each for each in effects.accesses if each.variable in published or not _is_private(construct, inside, each)
        ]
        for each in inside:
            for name in each.listed(*COPYING_CLAUSES) - each.listed("private"):
                variable = construct.code.variable(name, each.site.span.start)
                writes = name in each.listed(*WRITTEN_BACK)
                effects.accesses.append(Access(variable, each.site.span.start, writes=writes, subscripts=None))
            variables = (construct.code.variable(name, each.span.start) for name in sorted(each.read_by_clauses))
            reads = (Access(variable, each.span.start) for variable in variables if variable.is_known)
            effects.accesses += (read for read in reads if not (construct.team or construct).is_private(read))
        total += effects
    return total


def clashes(construct: Construct, one: Effects, other: Effects) -> list[tuple[Access, Access]]:
    """The pairs that would race."""
    pairs = ((mine, theirs) for mine in one.accesses for theirs in other.accesses if mine.writes or theirs.writes)
    return [pair for pair in pairs if construct.program.memory.may_overlap(*pair)]


def doubts_about_overlap(construct: Construct, before: Effects, after: Effects) -> Iterator[Unproved]:
    """All but the clashes."""
    yield from construct.unclear(before + after, UNRELATED)
    earlier, later = ({call.name for call in each.calls} for each in (before, after))
    if earlier & libraries.PRINTS and later & libraries.PRINTS:
        yield Unproved("both sides of the barrier print", "the order of the output does not matter")


def reads_clock(construct: Construct, spans: Sequence[Span]) -> bool:
    """Outside worksharing loops, where that may be to time the code before."""
    loops = [
        node.site
        for span in spans
        for node in construct.listing.within(span)
        if node.site.directive.association is Association.LOOP
    ]
    calls = (call for span in spans for call in construct.program.effects(construct.code, span).calls)
    timed = (call.offset for call in calls if call.name in _CLOCKS)
    return any(not any(loop.span.start <= offset < loop.end for loop in loops) for offset in timed)


def race(construct: Construct, pair: tuple[Access, Access]) -> Unproved:
    first, second = pair
    names = first.name if first.name == second.name else f"{first.name} or {second.name}, which may be the same,"
    lines = f"lines {construct.line(first.offset)} and {construct.line(second.offset)}"
    return Unproved(f"{names} is used at {lines}, and written at one of them", UNRELATED)


def _published(construct: Construct) -> set[Variable]:
    """The threads' own variables whose address they store where others can use it."""
    code, owner = construct.code, construct.team or construct
    effects = code.effects(construct.surroundings)
    if code.file.is_fortran:
        targets = (each.variable for each in effects.accesses if not each.variable.is_restricted)
        return {each for each in targets if not each.is_pointer}
    published = set()
    for write in (each for each in effects.writes if not owner.is_private(each)):
        if stored := _STORED.match(write.value):
            variable = code.variable(stored["name"], write.offset)
            if stored["of"] or stored["data"] or not (variable.is_scalar or stored["element"]):
                published.add(variable)
    return published


def _is_private(construct: Construct, inside: Sequence[Construct], access: Access) -> bool:
    holders = [each for each in inside if each.site.block and each.block.holds(access.offset)]
    return (holders[-1] if holders else construct.team or construct).is_private(access)
