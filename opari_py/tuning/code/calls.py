"""What a call reads and writes, in the names of its caller."""

import re
from collections.abc import Iterator
from dataclasses import replace

from opari_py.languages.site import Span
from opari_py.languages.source_file import NAME, names_in
from opari_py.tuning.code import libraries
from opari_py.tuning.code.assignments import is_always_set, is_read_before_set
from opari_py.tuning.code.c import CProject
from opari_py.tuning.code.memory import Memory
from opari_py.tuning.code.model import Access, Argument, Call, Code, Effects, Routine, Routines, Variable

_NAMED_DEFAULT = re.compile(r"=\s*&?(?!true|false|nullptr|NULL)[A-Za-z_]")


class Calls:
    def __init__(self, routines: Routines, memory: Memory, c: CProject) -> None:
        self._routines, self._memory, self._c = routines, memory, c
        self._summaries: dict[tuple[str, Routine], Effects | None] = {}

    def effects(self, code: Code, span: Span) -> Effects:
        """With what its calls do, each at the place of its call. The calls that are left are to libraries."""
        own = code.effects(span)
        total = Effects() + replace(own, calls=[])
        for call in own.calls:
            called = self._of_call(code, call)
            if code.file.is_fortran and not called.unclear:
                # To pass a variable is not yet to read it. The callee shows whether it does.
                written = {each.variable for each in called.writes}
                for target in (each.target for each in call.arguments if each.target):
                    if target.variable in written and target in total.accesses:
                        total.accesses.remove(target)
            total.extend(called)
        return total

    def _of_call(self, code: Code, call: Call) -> Effects:
        defined = list(self._routines.get(call.name, ()))
        if not defined and code.file.is_fortran:  # Without BIND, its name in C has an underscore.
            defined = list(self._routines.get(f"{call.name}_", ()))
        defined = [each for each in defined if each[0] is code] or defined
        if defined:
            return sum((self._of_routine(call, *each) for each in defined), Effects())
        effects = Effects(calls=[call])
        if libraries.SLEEPS.fullmatch(call.name):
            return effects
        swapped = [each.target for each in call.arguments] + [call.receiver] * bool(call.receiver)
        if call.name == "swap" and not code.file.is_fortran and all(swapped):
            return effects + Effects([replace(each, offset=call.offset, writes=True) for each in swapped if each])
        for position, argument in enumerate(call.arguments):
            writes = position == libraries.WRITES_ARGUMENT.get(call.name) or call.name == "system_clock"
            is_pointer = argument.target and not argument.target.variable.is_scalar and not argument.target.subscripts
            is_pointer = is_pointer or position in libraries.READS_ARGUMENTS.get(call.name, ())
            if writes or is_pointer or (argument.is_address and not code.file.is_fortran):
                effects += _through(argument, call, Access(Variable(""), 0, writes=writes, subscripts=None, hops=1))
        is_known = call.name in libraries.WRITES_ARGUMENT or call.name in libraries.PRINTS or self._is_type(call.name)
        is_known |= bool(libraries.WITHOUT_EFFECT.fullmatch(call.name) or libraries.KNOWS_THREAD.fullmatch(call.name))
        if not (call.name in libraries.LOOKS if call.receiver else is_known):
            effects.unclear.append(f"it calls {call.name}, which the sources do not show")
            effects.accesses += _handed_over(code, call)
        return effects

    def _is_type(self, name: str) -> bool:
        return name in self._c.types.integers or name in self._c.types.floating

    def _of_routine(self, call: Call, code: Code, routine: Routine) -> Effects:
        key = code.name, routine
        if key not in self._summaries:
            self._summaries[key] = None
            self._summaries[key] = self.effects(code, routine.body)
        inside = self._summaries[key]
        if inside is None:
            # A recursion may write wherever its parameters lead. All else that it does is being collected.
            leading = [each for each in routine.parameters if each.is_pointer or each.is_reference]
            inside = Effects([Access(each, 0, writes=True, subscripts=None, hops=each.is_pointer) for each in leading])
        effects = Effects(
            calls=[each._replace(offset=call.offset) for each in inside.calls], unclear=inside.unclear[:1]
        )
        if len(call.arguments) < len(routine.parameters) and _NAMED_DEFAULT.search(
            code.file.code(Span(routine.span.start, routine.body.start))
        ):
            effects.unclear.append(f"it leaves an argument of {routine.name} to its default")
        has_keywords = any(re.match(rf"{NAME}=(?!=)", argument.text) for argument in call.arguments)
        for access in {replace(each, offset=call.offset, value="", member="") for each in inside.accesses}:
            variable = access.variable
            is_own = (
                variable.is_automatic and variable.file == code.name and routine.span.holds(variable.declared_at or 0)
            )
            if not is_own:
                effects.accesses.append(replace(access, subscripts=None if access.subscripts != () else ()))
            elif variable in routine.parameters and (access.hops or variable.is_reference):
                position = routine.parameters.index(variable)
                for argument in call.arguments if has_keywords else call.arguments[position : position + 1]:
                    is_variable = argument.target and argument.target.variable.is_scalar
                    reads = _needs_value(code, routine, inside.of(variable)) if is_variable else access.reads
                    effects += _through(argument, call, replace(access, reads=reads))
            elif access.hops and not self._memory.is_scratch(access, routine):
                # Where it leads is unknown. A recursive caller must not take it for its own variable of that name.
                through = variable if variable.is_pointer and access.hops == 1 else Variable(variable.name)
                effects.accesses.append(replace(access, variable=through, subscripts=None))
        # A method's members pass for globals, so any that it writes may belong to its object.
        changes_members = inside.unclear or any(not each.variable.is_automatic for each in effects.writes)
        if call.receiver and changes_members and not call.receiver.variable.is_read_only:
            effects.accesses.append(replace(call.receiver, offset=call.offset, writes=True))
        return effects


def _needs_value(code: Code, routine: Routine, to_parameter: list[Access]) -> bool:
    """Whether the routine may read the variable that it is given, or leave it as it is."""
    to_variable = (each for each in to_parameter if each.hops or each.variable.is_reference)
    accesses = [replace(each, subscripts=(), hops=0) for each in to_variable]
    return is_read_before_set(code, accesses) or not is_always_set(code, accesses, routine.body)


def _handed_over(code: Code, call: Call) -> Iterator[Access]:
    """What an unknown function may change: its object, and each argument that is more than a number's value."""
    called = code.variable(call.name, call.offset)
    is_object = called.is_known and not (call.receiver or code.file.is_fortran)
    targets = [call.receiver, Access(called, call.offset) if is_object else None]
    for argument in (each for each in call.arguments if each.target):
        assert argument.target
        variable = argument.target.variable
        if argument.is_address or not (variable.is_number and (variable.is_scalar or argument.target.subscripts)):
            hops = argument.target.hops + (variable.is_pointer and not argument.is_address)
            targets.append(replace(argument.target, hops=hops))
    changeable = (each for each in targets if each and not (each.variable.is_constant or each.variable.is_read_only))
    return (replace(each, offset=call.offset, reads=True, writes=True) for each in changeable)


def _through(argument: Argument, call: Call, inside: Access) -> Effects:
    """What an access to a parameter, or to what it points to, is to the caller."""
    target = argument.target
    if target is None:
        is_value = (argument.is_address and not inside.hops) or not names_in(argument.text)
        unknown = Access(Variable(argument.text), call.offset, inside.reads, inside.writes, None, 2)
        return Effects([] if is_value else [unknown])
    if target.variable.is_constant:
        return Effects()
    is_itself = (inside.subscripts == () and not inside.hops) or (argument.is_address and target.variable.is_scalar)
    is_array = target.variable.rank and not target.variable.is_pointer
    hops = max(target.hops + inside.hops - bool(argument.is_address or (is_array and not target.hops)), target.hops)
    subscripts = target.subscripts if is_itself else None
    return Effects([Access(target.variable, call.offset, inside.reads, inside.writes, subscripts, hops)])
