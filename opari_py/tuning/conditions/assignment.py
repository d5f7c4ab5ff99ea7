"""Whether the program relies on which thread runs which iteration, or on how many threads there are.

OpenMP lets it do so only through thread numbers, through what threads keep for themselves, and between static loops
with no barrier between them (OpenMP 5.2, section 11.5.3).
"""

import re
from collections.abc import Iterator

from opari_py.advice.source.criticals import update_in
from opari_py.advice.source.listing import Unproved
from opari_py.languages.site import Span
from opari_py.languages.source_file import names_in
from opari_py.tuning.code import libraries
from opari_py.tuning.code.model import Access, Effects, Variable
from opari_py.tuning.conditions import barriers
from opari_py.tuning.conditions.counting import counting
from opari_py.tuning.conditions.flow import is_read_before_set
from opari_py.tuning.conditions.independence import INDEPENDENT, Subscripts
from opari_py.tuning.construct import LOOPS, Construct, constructs_of

ANY_THREAD = "any thread may run any iteration"
_SEVERAL_TO_ONE = re.compile(r"/|>>|%|&|\w[\[(]")
_ONE_BY_ONE = ("dynamic", "dynamic,1")
_FREEING = re.compile(r"(?:std::)?free\(|delete\b")
_GUARDS = ("atomic", "critical", "ordered")
_LOCKS = ("omp_set_lock", "omp_set_nest_lock")


def doubts_about_assignment(loop: Construct) -> Iterator[Unproved]:
    """For another schedule or grain size."""
    yield from doubts_about_sharing(loop, is_serial=False)
    is_static = loop.directive.has_leaf(*LOOPS) and not re.search("dynamic|guided", loop.argument("schedule"))
    if is_static and loop.team is not loop:
        yield from _chained(loop)


def doubts_about_sharing(loop: Construct, *, is_serial: bool) -> Iterator[Unproved]:
    """For any change in which iterations a thread gets. If it `is_serial`, one thread runs them all, in their order."""
    yield from doubts_about_threads(loop, ANY_THREAD)
    yield from _carried_values(loop)
    if not is_serial and loop.argument("schedule") not in _ONE_BY_ONE:
        yield from _shared_by_neighbours(loop)


def doubts_about_threads(construct: Construct, condition: str) -> Iterator[Unproved]:
    """What lets its code tell one thread from another, or wait for one."""
    program = construct.program
    if asked := sorted(filter(libraries.KNOWS_THREAD.fullmatch, construct.names)):
        yield Unproved(f"it calls {asked[0]}", condition)
    if kept := sorted(construct.names & program.threadprivate):
        yield Unproved(f"it uses the threadprivate {kept[0]}", condition)
    reached = [name for _, name in program.directives_reached(construct.code, construct.block)]
    polls = any(each.directive.has_clause("read", "acquire") for each in construct.inner)
    if polls or "flush" in (*reached, *(each.directive.name for each in construct.inner)):
        yield Unproved("it may wait for another thread's work", condition)


def chunk_of(loop: Construct) -> str:
    """Empty unless a clause says which iterations stay together."""
    return loop.argument("schedule").rpartition(":")[2].partition(",")[2] or loop.argument("grainsize")


def _carried_values(loop: Construct) -> Iterator[Unproved]:
    """Through a thread's own variables: into the loop, from one iteration to the next, and out of it."""
    code, whole, is_taskloop = loop.code, loop.surroundings, loop.directive.has_leaf("taskloop")
    before, after = Effects(), Effects()
    if loop.team is not loop and not is_taskloop:
        before, after = code.effects(Span(whole.start, loop.span.start)), code.effects(Span(loop.span.end, whole.end))
    copied = loop.listed("firstprivate") | (loop.team.listed("firstprivate") if loop.team else set())
    for variable in _own_variables(loop):
        name, accesses = variable.name, loop.effects.of(variable)
        is_renewed = name in loop.listed("private", "lastprivate")
        is_set_before = not is_renewed and any(each.writes for each in before.of(variable))
        is_read_first = _is_read_first(loop, accesses)
        if not any(each.writes and (not each.hops or loop.is_scratch(variable)) for each in accesses):
            if is_read_first and not is_renewed and _may_be_thread_number(loop, variable, is_set_before):
                yield Unproved(f"{name} may depend on the thread's number", ANY_THREAD)
        elif _only_accumulates(loop, variable):
            continue
        elif is_read_first and (is_set_before or name in copied or chunk_of(loop) or is_taskloop):
            yield Unproved(f"{name} carries a value from one iteration to the thread's next", ANY_THREAD)
        elif not is_renewed and is_read_before_set(code, _but_for_freeing(loop, after.of(variable))):
            yield Unproved(f"each thread uses its own {name} after the loop", ANY_THREAD)


def _but_for_freeing(loop: Construct, accesses: list[Access]) -> list[Access]:
    return [each for each in accesses if not _FREEING.match(loop.code.statement_at(each.offset))]


def _own_variables(loop: Construct) -> Iterator[Variable]:
    """Those of which a thread has a copy that outlasts an iteration, and that OpenMP does not look after."""
    managed = {each.variable for each in loop.loops} | loop.listed("reduction", "linear")
    managed |= loop.team.listed("reduction") if loop.team else set()
    for variable in sorted({each.variable for each in loop.effects.accesses}, key=lambda each: each.name):
        is_fresh = not loop.file.is_fortran and loop.block.holds(variable.declared_at or 0)
        if variable.name not in managed and not is_fresh and loop.has_own_copy(variable):
            yield variable


def _is_read_first(loop: Construct, accesses: list[Access]) -> bool:
    """An array that is written first is taken for scratch space."""
    if accesses[0].variable.is_scalar:
        return is_read_before_set(loop.code, accesses)
    elements = [each for each in accesses if each.subscripts != ()]
    is_pointer_set = accesses[0].variable.is_pointer and not is_read_before_set(loop.code, accesses)
    return not is_pointer_set and min(elements or accesses, key=lambda each: (each.offset, not each.reads)).reads


def _may_be_thread_number(loop: Construct, variable: Variable, is_set_before: bool) -> bool:
    """An orphan may also get it as an argument."""
    names = loop.program.names_reached(loop.code, loop.surroundings) if is_set_before else set()
    if loop.team is None and (is_set_before or variable.is_integer):
        names = names.union(*(team.names for team in _calling_teams(loop)))
    return any(map(libraries.KNOWS_THREAD.fullmatch, names)) and _derives_from_thread(loop, variable)


def _derives_from_thread(loop: Construct, variable: Variable) -> bool:
    """It does not if it is assigned once, from what all threads share."""
    writes = [each for each in loop.code.effects(loop.surroundings).of(variable) if each.writes and not each.hops]
    if len(writes) != 1 or not writes[0].value or loop.code.level_of(writes[0].offset, loop.surroundings):
        return True
    sources = [loop.code.variable(name, writes[0].offset) for name in names_in(writes[0].value)]
    return any(not each.is_known or (loop.has_own_copy(each) and not each.is_constant) for each in sources)


def _only_accumulates(loop: Construct, variable: Variable) -> bool:
    """Whether the loop adds to it, and the team then adds up its threads' parts; or the like for another operator."""
    code, operators = loop.code, set()
    merging = [
        each.block
        for each in map(loop.beside, loop.listing.within(loop.surroundings))
        if each.directive.has_leaf("atomic", "critical") and each.site.block
    ]
    accesses = code.effects(Span(loop.block.start, loop.surroundings.end)).of(variable)
    for access in accesses:
        update = update_in(code.statement_at(access.offset))
        if update is None:
            return False
        if loop.block.holds(access.offset):
            is_part = update.variable == variable.name
        else:
            is_part = re.match(rf"{re.escape(variable.name)}(?:\[.*\]|\(.*\))?$", update.operand) is not None
            is_part &= any(block.holds(access.offset) for block in merging)
        if not is_part:
            return False
        operators.add(update.operator.replace("-", "+"))
    return len(operators) == 1 and not loop.block.holds(accesses[-1].offset)


def _shared_by_neighbours(loop: Construct) -> Iterator[Unproved]:
    """Iterations that plainly touch the same element work only while one thread runs them all, in their order."""
    effects = loop.code.effects(loop.block)
    if loop.names.intersection(_LOCKS):
        return
    guarded = [each.block for each in loop.inner if each.directive.has_leaf(*_GUARDS) and each.site.block]
    counters = {each.variable for each in loop.loops}
    subscripts = Subscripts(loop, effects.accesses, counters)
    shared = [each for each in loop.shared(effects) if not any(block.holds(each.offset) for block in guarded)]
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
        if not is_plain and is_updated and (own or is_fixed):
            yield Unproved(f"several iterations may update the same part of {write.name} at line {line}", INDEPENDENT)
        others = (subscripts.of(each) for each in shared if each.variable == write.variable and each.subscripts)
        if any(_is_shifted(subscripts.of(write), other, counters) for other in others) and _has_unit_steps(loop):
            reason = f"an iteration uses the part of {write.name} that its neighbour writes at line {line}"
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
    teams = list(_calling_teams(orphan))
    loops = (each for each in constructs_of(orphan.program) if each.directive.leaves[0].name in LOOPS)
    hurried = (each for each in loops if not each.ends_in_barrier)
    return any(each.team is None or any(each.team.node is team.node for team in teams) for each in hurried)


def _calling_teams(orphan: Construct) -> Iterator[Construct]:
    teams = orphan.program.calling_teams(orphan.code.routine_at(orphan.site.span.start))
    return (Construct(orphan.program, code, node) for code, node in teams)
