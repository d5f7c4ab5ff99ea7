"""Whether the program relies on which thread runs which iteration, or on how many threads there are.

OpenMP lets it do so only through thread numbers, through what threads keep for themselves, and between static loops
with no barrier between them (OpenMP 5.2, section 11.5.3).
"""

import re
from collections.abc import Iterator

from opari_py.advice.source.listing import Unproved
from opari_py.languages.source_file import names_in
from opari_py.tuning.conditions import barriers
from opari_py.tuning.conditions.counting import counting
from opari_py.tuning.conditions.independence import INDEPENDENT, Subscripts
from opari_py.tuning.conditions.own_values import values_tied_to_threads
from opari_py.tuning.conditions.polling import LOCKS, may_wait_for_others
from opari_py.tuning.construct import LOOPS, Construct, constructs_of

ANY_THREAD = "any thread may run any iteration"
_SEVERAL_TO_ONE = re.compile(r"/|>>|%|&|\w[\[(]")
_ONE_BY_ONE = ("dynamic", "dynamic,1")
_ROUNDED = re.compile(r"/|>>|\w\(")


def doubts_about_assignment(loop: Construct) -> Iterator[Unproved]:
    """For another schedule or grain size."""
    yield from doubts_about_sharing(loop, is_serial=False)
    is_static = loop.directive.has_leaf(*LOOPS) and not re.search("dynamic|guided", loop.argument("schedule"))
    if is_static and loop.team is not loop:
        yield from _chained(loop)


def doubts_about_sharing(loop: Construct, *, is_serial: bool) -> Iterator[Unproved]:
    """For any change in which iterations a thread gets. If it `is_serial`, one thread runs them all, in their order."""
    yield from doubts_about_threads(loop, ANY_THREAD)
    yield from (Unproved(reason, ANY_THREAD) for reason in values_tied_to_threads(loop))
    if not is_serial and loop.argument("schedule") not in _ONE_BY_ONE:
        yield from _shared_by_neighbours(loop)
        yield from _shared_in_calls(loop)


def doubts_about_threads(construct: Construct, condition: str) -> Iterator[Unproved]:
    """What lets its code tell one thread from another, or wait for one."""
    program = construct.program
    if told := program.telling_threads_apart(construct.names):
        yield Unproved(f"it {'uses the threadprivate' if told in program.threadprivate else 'calls'} {told}", condition)
    elif construct.effects.unclear and (told := program.telling_threads_apart(program.names_behind_pointers)):
        yield Unproved(f"it may reach {told} through a pointer, a lambda or an operator", condition)
    if may_wait_for_others(construct):
        yield Unproved("it may wait for another thread's work", condition)


def _shared_by_neighbours(loop: Construct) -> Iterator[Unproved]:
    """Iterations that plainly touch the same element work only while one thread runs them all, in their order."""
    effects = loop.code.effects(loop.block)
    if loop.names.intersection(LOCKS):
        return
    counters = {each.variable for each in loop.loops}
    subscripts = Subscripts(loop, effects.accesses, counters)
    shared = [each for each in loop.shared(effects) if not loop.is_guarded(each.offset)]
    shared = [each for each in shared if not (loop.has_own_copy(each.variable) and loop.is_scratch(each.variable))]
    for write in (each for each in shared if each.writes and each.subscripts is not None):
        own = [each for each in subscripts.of(write) if names_in(each) & counters]
        is_plain = any(not _SEVERAL_TO_ONE.search(each) for each in own)
        is_updated = any(
            each.reads and each.subscripts == write.subscripts
            for each in shared
            if each.variable == write.variable and each.hops == write.hops
        )
        is_fixed = (
            not any(names_in(each) & subscripts.changing for each in subscripts.of(write))
            and write.name not in subscripts.repointed
        )
        line = loop.line(write.offset)
        if write.variable.is_packed or (not is_plain and is_updated and (own or is_fixed)):
            yield Unproved(f"several iterations may update the same part of {write.name} at line {line}", INDEPENDENT)
        others = (subscripts.of(each) for each in shared if each.variable == write.variable and each.subscripts)
        if any(_is_shifted(subscripts.of(write), other, counters) for other in others) and _has_unit_steps(loop):
            reason = f"an iteration uses the part of {write.name} that its neighbour writes at line {line}"
            yield Unproved(reason, INDEPENDENT)


def _shared_in_calls(loop: Construct) -> Iterator[Unproved]:
    """A chunk's size may be chosen to keep together the iterations that update one element, as a bitmap's word."""
    if loop.chunk in ("", "1"):
        return
    for code, routine in (found for name in sorted(loop.names) for found in loop.program.routines_named(name)):
        effects = code.effects(routine.body)
        values = {each.name: each.value for each in effects.writes if each.variable.is_scalar}
        guards = [Construct(loop.program, code, node).span for node in code.listing.within(routine.body)]
        for write in effects.writes:
            is_shared = write.hops or write.variable.is_reference or not write.variable.is_automatic
            is_updated = write.reads or write.name in names_in(write.value)
            is_rounded = any(_ROUNDED.search(values.get(each, each)) for each in write.subscripts or ())
            if is_shared and is_updated and is_rounded and not any(span.holds(write.offset) for span in guards):
                reason = f"several iterations may update the same part of {write.name} in {routine.name}"
                yield Unproved(reason, INDEPENDENT)


def _is_shifted(one: tuple[str, ...], other: tuple[str, ...], counters: set[str]) -> bool:
    """As `a[i]` and `a[i - 1]` are."""
    pairs = [(mine, theirs) for mine, theirs in zip(one, other, strict=False) if mine != theirs]
    bases = [{re.sub(r"[-+]\d+$", "", each) for each in pair} for pair in pairs]
    return all(len(each) == 1 for each in bases) and any(each <= counters for each in bases)


def _has_unit_steps(loop: Construct) -> bool:
    heads = (counting(each, loop.file.is_fortran) for each in loop.loops)
    return all(head is None or head.step == "1" for head in heads)


def _chained(loop: Construct) -> Iterator[Unproved]:
    """With no barrier between them, two static loops may count on giving a thread the same iterations."""
    condition = "no code that may run beside this loop counts on its schedule"
    own = barriers.team_effects(loop, [loop.span])
    for forwards in (False, True) if not loop.ends_in_barrier else (False,):
        spans = barriers.until_barrier(loop, forwards=forwards)
        nodes = [node for span in spans for node in loop.listing.within(span)]
        called = [name for span in spans for _, name in loop.program.directives_reached(loop.code, span)]
        if forwards or any(node.site.directive.has_leaf(*LOOPS) for node in nodes) or set(called) & set(LOOPS):
            beside = barriers.team_effects(loop, spans)
            if pair := next(iter(barriers.clashes(loop, own, beside)), None):
                yield Unproved(f"with no barrier between them, {barriers.race(loop, pair).reason}", condition)
            elif beside.accesses or beside.unclear:
                yield from loop.unclear(own + beside, condition)
        edge = loop.surroundings.end if forwards else loop.surroundings.start
        if loop.team is None and any(edge in span for span in spans) and (forwards or _has_nowait_elsewhere(loop)):
            yield Unproved("its caller may run another loop with no barrier between the two", condition)


def _has_nowait_elsewhere(orphan: Construct) -> bool:
    teams = list(orphan.calling_teams())
    loops = (each for each in constructs_of(orphan.program) if each.directive.leaves[0].name in LOOPS)
    hurried = (each for each in loops if not each.ends_in_barrier)
    return any(each.team is None or any(each.team.node is team.node for team in teams) for each in hurried)
