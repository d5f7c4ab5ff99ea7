"""Whether a loop's result depends on what each thread keeps in its own variables."""

import re
from collections.abc import Iterator

from opari_py.advice.source.criticals import update_in
from opari_py.directives.splitting import default_of
from opari_py.languages.site import Span
from opari_py.languages.source_file import NAME, names_in
from opari_py.tuning.code import libraries
from opari_py.tuning.code.assignments import is_always_set, is_read_before_set
from opari_py.tuning.code.model import Access, Effects, Variable
from opari_py.tuning.code.program import Program
from opari_py.tuning.construct import Construct

_FREEING = re.compile(r"(?:std::)?free\(|delete\b")
_RESETTING = re.compile(rf"{NAME}\.(?:clear|assign|seed)\(")
_OWN_NAMES = re.compile(rf"(?:{NAME}:)?(?:block|associate\(.*\))")
_MEMBER = re.compile(rf"(?:\.|->|%){NAME}")


def values_tied_to_threads(loop: Construct) -> Iterator[str]:
    """Those that go into the loop, from one iteration to the thread's next, or out of the loop."""
    before, after = _code_around(loop)
    for variable in _own_variables(loop):
        name, accesses = variable.name, loop.effects.of(variable)
        is_renewed = name in loop.listed("private", "lastprivate")
        earlier = [] if is_renewed else [each for each in before.of(variable) if each.writes]
        changed = [each for each in accesses if each.writes]
        if variable.is_reference or not any(not each.hops or loop.is_scratch(variable) for each in changed):
            if not is_renewed:
                yield from _about_given_value(loop, variable, before.writes)
        elif _only_accumulates(loop, variable):
            continue
        elif _is_carried(loop, variable, earlier):
            yield f"{name} carries a value from one iteration to the thread's next"
        elif not is_renewed and is_read_before_set(loop.code, _but_for_freeing(loop, after.of(variable))):
            yield f"each thread uses its own {name} after the loop"
        elif _may_keep_earlier_value(loop, variable):
            yield f"the last iteration may leave {name} as an earlier one of its thread has set it"
    yield from _running_totals(loop)
    yield from _other_operations(loop)
    if loop.file.is_fortran and loop.team and loop.team is not loop:
        opened = loop.file.statements(Span(loop.surroundings.start, loop.span.start))
        if any(map(_OWN_NAMES.fullmatch, opened)):
            yield "a BLOCK or ASSOCIATE construct may give each thread variables of its own"


def _code_around(loop: Construct) -> tuple[Effects, Effects]:
    """What the same threads do before it, and after it. A serial loop around it brings them back to its start."""
    if loop.team is loop or loop.directive.has_leaf("taskloop"):
        return Effects(), Effects()
    code, whole = loop.code, loop.surroundings
    after = code.effects(Span(loop.span.end, whole.end))
    if rounds := [each for each in code.file.loops_around(loop.span) if whole.holds(each.span.start)]:
        after += code.effects(Span(rounds[0].span.start, loop.span.start))
    return loop.program.effects(code, Span(whole.start, loop.span.start)), after


def _own_variables(loop: Construct) -> Iterator[Variable]:
    """Those of which a thread has a copy that outlasts an iteration, and that OpenMP does not look after."""
    managed = {each.variable for each in loop.loops} | loop.listed("reduction", "linear")
    managed |= loop.team.listed("reduction") if loop.team else set()
    for variable in sorted({each.variable for each in loop.effects.accesses}, key=lambda each: each.name):
        declared_at = variable.declared_at or 0
        is_fresh = not loop.file.is_fortran and loop.block.holds(declared_at)
        # Each thread may have bound it to something else.
        is_bound_by_thread = variable.is_reference and variable.file == loop.code.name
        is_bound_by_thread &= loop.surroundings.holds(declared_at) or _is_parameter_of_orphan(loop, variable)
        if variable.name not in managed and not is_fresh and (loop.has_own_copy(variable) or is_bound_by_thread):
            yield variable


def _about_given_value(loop: Construct, variable: Variable, before: list[Access]) -> Iterator[str]:
    """For a variable that the loop leaves as it is, though perhaps not what it leads to."""
    name, program = variable.name, loop.program
    earlier = [each for each in before if each.variable == variable]
    is_parameter = _is_parameter_of_orphan(loop, variable)
    given = list(_own_arguments(program, variable, set())) if is_parameter else []
    names = program.names_reached(loop.code, loop.surroundings) if earlier or given else set()
    names = names.union(*(team.names for team in loop.calling_teams() if earlier or given))
    if program.telling_threads_apart(names) and (given or not _is_same_for_all(loop, variable, before)):
        yield f"{name} may depend on the thread's number"
    elif earlier and _is_set_by_some_threads(loop, max(earlier, key=lambda each: each.offset)):
        yield f"each thread may have another value in {name}"
    elif _updates_one_place(loop, variable):
        is_lent = any(each.is_known and (not each.is_pointer or program.memory.owns_its_memory(each)) for each in given)
        if is_lent or any(_may_lead_to_own_data(loop, each) for each in earlier if not each.hops):
            yield f"what {name} leads to carries a value from one iteration to the thread's next"


def _is_parameter_of_orphan(loop: Construct, variable: Variable) -> bool:
    routine = loop.code.routine_at(loop.span.start)
    return loop.team is None and routine is not None and variable in routine.parameters


def _own_arguments(program: Program, parameter: Variable, seen: set[Variable]) -> Iterator[Variable]:
    """The variables and functions behind a parameter that may differ between the threads that call."""
    seen.add(parameter)
    if (passed := program.memory.passed_to(parameter)) is None:
        yield Variable(parameter.name)
    for code, text, offset in passed or ():
        regions = (Construct(program, code, node) for node in code.listing.constructs("parallel"))
        teams, routine = [each for each in regions if each.span.holds(offset)], code.routine_at(offset)
        for source in (code.variable(name, offset) for name in sorted(names_in(_MEMBER.sub("", text)))):
            if not teams and routine and source in routine.parameters:
                yield from _own_arguments(program, source, seen) if source not in seen else ()
            elif not source.is_known or source.name in program.threadprivate or f"{source.name}(" in text:
                yield Variable(source.name)
            elif teams[-1].has_own_copy(source) if teams else source.is_automatic:
                yield source


def _is_same_for_all(loop: Construct, variable: Variable, before: list[Access]) -> bool:
    """Whether these writes assign it once, from what is the same for all threads."""
    writes = [each for each in before if each.variable == variable and (not each.hops or loop.is_scratch(variable))]
    if len(writes) != 1 or not writes[0].value or loop.code.level_of(writes[0].offset, loop.surroundings):
        return False
    offset, program = writes[0].offset, loop.program
    names, earlier = loop.code.names_behind(writes[0].value), [each for each in before if each.offset < offset]
    if (
        _is_set_by_some_threads(loop, writes[0])
        or names & program.threadprivate
        or any(map(program.routines_named, names))
    ):
        return False
    sources = (loop.code.variable(name, offset) for name in names)
    return all(_is_same_for_all(loop, each, earlier) if loop.has_own_copy(each) else each.is_known for each in sources)


def _is_set_by_some_threads(loop: Construct, write: Access) -> bool:
    """Inside a construct, or by one thread after the other."""
    constructs = map(loop.beside, loop.listing.within(loop.surroundings))
    holders = [each for each in constructs if each.span.holds(write.offset)]
    is_own = not write.hops or loop.is_scratch(write.variable)
    return is_own and bool(holders) and not any(write.name in each.listed("copyprivate", "private") for each in holders)


def _updates_one_place(loop: Construct, variable: Variable) -> bool:
    """Whether several iterations may read and write the same part of what it leads to."""
    changing = {each.name for each in loop.effects.writes} | {each.variable for each in loop.loops}
    parts = (each for each in loop.effects.of(variable) if each.hops or variable.is_reference)
    fixed = [each for each in parts if not names_in(" ".join(each.subscripts or ())) & changing]
    fixed = [each for each in fixed if not loop.is_guarded(each.offset)]
    return any(each.writes for each in fixed) and min(fixed, key=lambda each: (each.offset, not each.reads)).reads


def _may_lead_to_own_data(loop: Construct, assignment: Access) -> bool:
    """A function may have allocated it."""
    value = _MEMBER.sub("", assignment.value)
    for source in (loop.code.variable(name, assignment.offset) for name in names_in(value)):
        is_addressed = bool(source.rank or re.search(rf"&{source.name}\b", value)) or value == source.name
        is_storage = loop.is_scratch(source) if source.is_pointer else is_addressed and loop.has_own_copy(source)
        if is_storage or f"{source.name}(" in value:
            return True
    return False


def _is_carried(loop: Construct, variable: Variable, earlier: list[Access]) -> bool:
    """Without a value to start from, only a chunk that begins by setting it could count on that."""
    copied = loop.listed("firstprivate") | (loop.team.listed("firstprivate") if loop.team else set())
    if loop.team and default_of(loop.team.directive) == "firstprivate":
        copied |= {variable.name} - loop.listed("private") - loop.team.listed("private")
    accesses = loop.effects.of(variable)
    first = min(accesses, key=lambda each: each.offset)
    if _RESETTING.match(loop.code.statement_at(first.offset)):
        return False
    is_given = variable.name in copied or _is_parameter_of_orphan(loop, variable)
    has_start = bool(earlier) or is_given or _is_constructed(loop, variable)
    if not (has_start or loop.chunk or loop.directive.has_leaf("taskloop")):
        return False
    if variable.is_scalar and not variable.is_container:
        return is_read_before_set(loop.code, accesses)
    if variable.is_pointer and not is_read_before_set(loop.code, accesses):
        return False
    if variable.is_pointer and any(each.writes and each.reads and not each.hops for each in accesses):
        return True
    elements = [each for each in accesses if each.subscripts != ()] or accesses
    if min(elements, key=lambda each: (each.offset, not each.reads)).reads:
        return True
    # An array that is written first is scratch space, unless it was filled for a purpose and is read elsewhere too.
    is_filled = variable.name in copied or any(each.subscripts != () or variable.rank for each in earlier)
    written = {each.subscripts for each in elements if each.writes}
    return is_filled and None not in written and any(each.subscripts not in (None, *written) for each in elements)


def _is_constructed(loop: Construct, variable: Variable) -> bool:
    """An object of C++ has a value from its declaration on."""
    is_object = variable.is_scalar and not variable.is_number and not loop.file.is_fortran
    return is_object and not re.search(rf"&\s*{variable.name}\b", loop.file.code(loop.block))


def _may_keep_earlier_value(loop: Construct, variable: Variable) -> bool:
    if variable.name not in loop.listed("lastprivate") or "conditional:" in loop.argument("lastprivate"):
        return False
    return not (loop.loops and is_always_set(loop.code, loop.effects.of(variable), loop.loops[-1].span))


def _but_for_freeing(loop: Construct, accesses: list[Access]) -> list[Access]:
    return [each for each in accesses if not _FREEING.match(loop.code.statement_at(each.offset))]


def _only_accumulates(loop: Construct, variable: Variable) -> bool:
    """Whether the loop adds to it, and the team then adds up its threads' parts; or the like for another operator."""
    code, operators = loop.code, set()
    merging = [
        each.block
        for each in map(loop.beside, loop.listing.within(loop.surroundings))
        if each.directive.has_leaf("atomic", "critical") and each.site.block
        if not each.node.nearest("master", "masked", "single", "sections")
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


def _other_operations(loop: Construct) -> Iterator[str]:
    """A thread's part must grow by the operator that joins the parts, or it matters where they are cut."""
    for name in (each for each in loop.reductions if loop.code.variable(each, loop.block.start).is_container):
        yield f"the order of the elements of {name} may follow the threads' shares"
    for write in loop.code.effects(loop.block).writes:
        operator = loop.reductions.get(write.name)
        if operator not in ("+", "^") or write.variable != loop.code.variable(write.name, loop.block.start):
            continue
        update, name = update_in(loop.code.statement_at(write.offset)), re.escape(write.name)
        if update and update.variable == write.name:
            is_other = update.operator.replace("-", "+") != operator
        else:
            is_scaled = bool(re.search(rf"\b{name}(?:\*|<<)|\*{name}\b", write.value))
            is_other = is_scaled or bool(
                write.value and write.subscripts == () and write.name not in names_in(write.value)
            )
        if is_other:
            yield f"line {loop.line(write.offset)} changes {write.name} by another operation than its reduction's"


def _running_totals(loop: Construct) -> Iterator[str]:
    """Inside the loop, a reduction's variable holds only what this thread has added so far."""
    effects = loop.code.effects(loop.block)
    for access in (each for each in effects.accesses if each.reads and each.name in loop.reductions):
        update = update_in(loop.code.statement_at(access.offset))
        if update and update.variable == access.name:
            continue
        for step in loop.code.steps_around(access.offset)[-1:]:
            uses = [each.offset for each in effects.writes if each.name != access.name]
            uses += (call.offset for call in effects.calls if call.name in libraries.PRINTS)
            # A test of a maximum that guards nothing else only saves work.
            if any(map(step.span.holds, uses)) or (step.has_body and access.name in loop.summed):
                yield f"line {loop.line(access.offset)} uses the thread's part of {access.name}"
