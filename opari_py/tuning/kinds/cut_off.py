"""A cut-off for a recursion that makes a task of every call: small problems go to a serial copy of the function.

Running each task at the place where it is made is one of the orders that OpenMP allows, so any threshold is safe.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from opari_py.advice.source.listing import Unproved
from opari_py.equivalence import Replacement
from opari_py.tuning.code.assignments import is_read_before_set
from opari_py.tuning.code.model import Access, Call, Routine, Variable
from opari_py.tuning.conditions.assignment import doubts_about_threads
from opari_py.tuning.conditions.flow import is_read_after
from opari_py.tuning.construct import Construct
from opari_py.tuning.model import Change, Claim, ClauseEdit
from opari_py.tuning.profile import Profile
from opari_py.tuning.serial_copies import CCopy, serial_copy
from opari_py.wording import counted

_LEAST_TASKS = 1000
# What making and running a task costs at most.
_TASK_S = 2e-6
_AT_ONCE = "a task may run at once, where it is made"
_ONLY_ABOUT_TASKS = ("task", "taskwait", "taskgroup", "taskyield")
_NEED_THE_TASK = ("detach", "in_reduction", "task_reduction", "depend", "allocate")
_DEPTHS = (16, 12, 8, 5, 3)
_LEVELS_LEFT = (4, 8, 12, 16, 20, 25)
_SIZES = (16, 128, 1024, 8192, 65536)


class _Measure(NamedTuple):
    """A problem is small where `test` holds with one of the `thresholds` after it. The mildest comes first."""

    test: str
    thresholds: tuple[int, ...]


def find(first: Construct, profile: Profile) -> Iterator[Change]:
    code, routine = first.code, first.code.routine_at(first.site.span.start)
    if first.directive.name != "task" or routine is None or not first.is_on_host:
        return
    inside = [first.beside(node) for node in first.listing.within(routine.body)]
    tasks = [each for each in inside if each.directive.name == "task"]
    ran = [each for each in tasks if profile.visits(each.place)]
    calls = [call for call in code.effects(routine.body).calls if call.name == routine.name and not call.receiver]
    calls = [call for call in calls if len(call.arguments) == len(routine.parameters)]
    made = sum(profile.visits(each.place) for each in ran)
    if ran[0].node is not first.node or not calls or made < _LEAST_TASKS:
        return

    unproved = tuple(doubt for task in tasks if task.site.block for doubt in _doubts(task, routine))

    def change(where: str, clauses: tuple[ClauseEdit, ...] = (), text: tuple[Replacement, ...] = ()) -> Change:
        return Change(
            "cut-off",
            first.place,
            f"no tasks in {routine.name} {where}",
            f"The recursion of {routine.name} makes {counted(made, 'task')}.",
            min(profile.wall_s, made * _TASK_S / profile.threads),
            (Claim(routine.span),),
            clauses,
            text,
            alters=("final",),
            adds=("critical", "atomic", "simd", "flush"),
            unproved=unproved,
        )

    copy, measure = serial_copy(code, routine, calls), _measure(first, routine, calls)
    removed = [each.site for each in inside if each.directive.name in _ONLY_ABOUT_TASKS]
    can_copy = copy.is_possible and all(_does_without_task(each, routine) for each in inside)
    can_copy &= not _may_inherit_tasks(first, routine)
    free = [each.site for each in tasks if each.is_editable and not each.directive.has_clause("final", "if")]
    for is_small in (f"{measure.test} {threshold}" for threshold in measure.thresholds) if measure else ():
        if can_copy:
            yield change(f"where {is_small}", text=tuple(copy.guarded(removed, is_small)))
        elif free:
            yield change(f"where {is_small}", clauses=tuple(ClauseEdit(site, (f"final({is_small})",)) for site in free))
    if measure is None and can_copy and isinstance(copy, CCopy):
        for depth in _DEPTHS:
            yield change(f"from a depth of {depth}", text=tuple(copy.counting_depth(removed, depth)))


def _does_without_task(construct: Construct, routine: Routine) -> bool:
    """Whether a directive of the function can be left out of its copy, or can stay in it."""
    directive = construct.directive
    if directive.name not in _ONLY_ABOUT_TASKS:
        return directive.has_leaf("critical", "atomic", "simd")
    is_removable = not construct.listing.doubt(construct.site) and not directive.has_clause(*_NEED_THE_TASK)
    return is_removable and not (directive.name == "task" and _changes_its_copies(construct, routine))


def _may_inherit_tasks(first: Construct, routine: Routine) -> bool:
    """Whether another function that it calls may return before its tasks end, which this one must then wait for."""
    names = first.program.names_reached(first.code, routine.body) - {routine.name}
    for code, callee in (found for name in names for found in first.program.routines_named(name)):
        inside = [Construct(first.program, code, node) for node in code.listing.within(callee.body)]
        waits = [each.span.start for each in inside if each.directive.name == "taskwait" and not each.directive.clauses]
        for task in (each for each in inside if each.directive.name == "task" or each.directive.has_clause("nogroup")):
            levels = (code.level_of(start, callee.body) for start in waits if start >= task.span.end)
            is_awaited = any(level is None or level.span.holds(task.span.start) for level in levels)
            if not (is_awaited or task.node.nearest("taskgroup", "parallel")):
                return True
    return False


def _changes_its_copies(task: Construct, routine: Routine) -> bool:
    """Whether, without the task, other code would see what it does to its own variables, or it what others do."""
    # What `alloca` gives a task would last as long as the whole call.
    if not task.site.block or "alloca" in task.file.names_used(task.block):
        return True
    code, copied = task.code, task.listed("private", "firstprivate")
    # A statement that is not followed, as ALLOCATE or WHERE, may change any of them.
    if task.file.is_fortran and code.effects(task.block).unclear:
        return True
    changed = {each.variable for each in task.effects.writes if not (each.hops and each.variable.is_pointer)}
    for variable in changed.union(_changed_by_other_names(task)):
        is_local = variable.is_automatic and routine.span.holds(variable.declared_at or 0)
        is_listed = variable.name in copied and variable == code.variable(variable.name, task.span.start)
        is_copy = is_listed or (is_local and task.argument("default") != "shared")
        is_outer = variable.name not in task.listed("shared") and not task.block.holds(variable.declared_at or 0)
        has_value = variable.name not in task.listed("private")
        if is_copy and is_outer and has_value and is_read_before_set(code, task.effects.of(variable)):
            return True
        if is_copy and is_outer and is_read_after(task.program, code, variable, task.span):
            return True
    return False


def _changed_by_other_names(task: Construct) -> Iterator[Variable]:
    """The variables that it may write through a pointer or reference which it makes."""
    effects, text = task.effects, task.file.code(task.block)
    binds = any(
        each.variable.is_reference and task.block.holds(each.variable.declared_at or 0) for each in effects.writes
    )
    accesses = [] if task.file.is_fortran else task.code.effects(task.block).accesses
    subscripted = {(each.variable, each.offset) for each in accesses if each.hops}
    for access in accesses:
        variable = access.variable
        decays = not variable.is_pointer and len(access.subscripts or ()) < variable.rank
        decays &= (variable, access.offset) not in subscripted
        if binds or decays or re.search(rf"(?<![\w&])&\s*{re.escape(variable.name)}\b", text):
            whole = Access(variable, access.offset, subscripts=None)
            if effects.unclear or any(task.program.memory.may_overlap(whole, each) for each in effects.writes):
                yield variable


def _doubts(task: Construct, routine: Routine) -> Iterator[Unproved]:
    yield from doubts_about_threads(task, _AT_ONCE)
    if task.directive.has_clause("detach"):
        yield Unproved("it may end only after code that follows it", _AT_ONCE)
    before = task.file.code(routine.body._replace(end=task.site.span.start))
    holds_lock = len(re.findall(r"omp_set_\w*lock", before)) > len(re.findall(r"omp_unset_\w*lock", before))
    if task.node.nearest("critical") or holds_lock:
        yield Unproved("it may be made while a lock is held", _AT_ONCE)


def _measure(first: Construct, routine: Routine, calls: Sequence[Call]) -> _Measure | None:
    """An integer parameter, or the distance between two, that every recursive call moves the same way."""
    writes = first.code.effects(routine.body).writes
    values = {each.name: each.value for each in writes if each.value and each.subscripts == ()}
    passed = {
        parameter.name: [call.arguments[position].text for call in calls]
        for position, parameter in enumerate(routine.parameters)
        if parameter.is_scalar and parameter.is_integer
    }
    less, at_least = (".lt.", ".ge.") if first.listing.form.is_fixed else ("<", ">=")
    for name, arguments in passed.items():
        if all(re.fullmatch(rf"{name}-\d+", values.get(each, each)) for each in arguments):
            return _Measure(f"{name} {less}", _LEVELS_LEFT)
        if all(re.match(rf"\(?{name}(?:/\d|>>\d|-[a-zA-Z(])", values.get(each, each)) for each in arguments):
            return _Measure(f"{name} {less}", _SIZES)
    for (low, lows), (high, highs) in pairwise(passed.items()):
        keeps_one_end = all((one == low) != (other == high) for one, other in zip(lows, highs, strict=True))
        if keeps_one_end and low in lows and high in highs:
            return _Measure(f"{high} - {low} {less}", _SIZES)
    for name, arguments in passed.items():
        if all(values.get(each, each) in (f"{name}+1", f"1+{name}") for each in arguments):
            return _Measure(f"{name} {at_least}", _DEPTHS)
    return None
