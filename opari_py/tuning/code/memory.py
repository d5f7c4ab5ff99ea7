"""Which names may mean the same memory."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from opari_py.languages.lexing import after_brackets
from opari_py.languages.site import Span
from opari_py.languages.source_file import NAME, names_in
from opari_py.tuning.code import libraries
from opari_py.tuning.code.c import CCode, CProject
from opari_py.tuning.code.model import Access, Code, Effects, Routine, Routines, Variable

_ADDRESS = re.compile(rf"(?P<of>&)?(?P<base>{NAME})(?P<subscripts>(?:\[[^][]*\])*)(?:(?:\+|-(?!>)).*)?")

_OPERAND = re.compile(rf"(?P<of>&)?(?<![\w.])(?P<name>{NAME})(?P<subscripts>(?:\[[^][]*\])*)")
_CALL = re.compile(rf"(?:\([^()]*\))?(?P<name>{NAME})\(")
_RETURN = re.compile(r"\breturn\b\s*(?P<value>[^;]*?)\s*;")
_START = re.compile(rf"{NAME}|&{NAME}(?:\[0\])+")


def _base_of(code: Code, address: str, offset: int) -> Variable | None:
    """The pointer or array into whose memory an expression points. A pointer stored there may lead anywhere."""
    if not (parts := _ADDRESS.fullmatch(address)) or "?" in address:
        return None
    base = code.variable(parts["base"], offset)
    dimensions = base.rank + base.is_pointer or int(base.is_container)
    is_table = base.is_pointer and not base.is_number and parts["subscripts"] and not parts["of"]
    return base if parts["subscripts"].count("[") < dimensions + bool(parts["of"]) and not is_table else None


def _is_made_of_numbers(code: Code, expression: str, offset: int) -> bool:
    for operand in _OPERAND.finditer(expression):
        variable = code.variable(operand["name"], offset)
        is_number = variable.is_number and operand["subscripts"].count("[") >= variable.rank + variable.is_pointer
        if operand["of"] or not (
            is_number or variable.is_constant or libraries.GIVES_FRACTION.fullmatch(variable.name)
        ):
            return False
    return True


def _returns_new_memory(code: Code, function: Routine) -> bool:
    """Whether it always does, and keeps no other pointer to that."""
    effects, results = code.effects(function.body), list(_RETURN.finditer(code.file.code(function.body)))
    for result in (each for each in results if not libraries.ALLOCATES.match(each["value"])):
        pointer = code.variable(result["value"], function.body.start + result.start())
        assigned = [each for each in effects.writes if each.variable == pointer and not each.hops]
        uses = [each.value for each in effects.writes if each not in assigned]
        uses += (each.text for call in effects.calls if call.name != "memset" for each in call.arguments)
        is_local = pointer.is_automatic and pointer not in function.parameters
        if not is_local or pointer.name in names_in(" ".join(uses)):
            return False
        if not (assigned and all(libraries.ALLOCATES.match(each.value) for each in assigned)):
            return False
    return bool(results)


class Memory:
    def __init__(self, codes: Mapping[str, Code], routines: Routines, c: CProject) -> None:
        self._codes, self._routines, self._c = codes, routines, c
        self._known_pointees: dict[Variable, frozenset[Variable] | None] = {}

    def may_overlap(self, one: Access, other: Access) -> bool:
        """Whether they may be to the same variable or allocation, whatever their subscripts."""
        is_in_doubt = one.name == other.name and not (one.variable.is_known and other.variable.is_known)
        if is_in_doubt or (one.variable == other.variable and one.hops == other.hops):
            return True
        if (
            one.variable.common_in
            and one.variable.common_in == other.variable.common_in
            and one.hops == other.hops == 1
        ):
            return False
        head, element = sorted((one, other), key=lambda each: each.hops)
        # A whole struct takes in the arrays that are its members.
        is_whole = head.variable.is_scalar and not (head.variable.is_container or head.member)
        if is_whole and head.variable == element.variable:
            return True
        if head.variable.is_container and head.subscripts == () and element.hops and not head.writes:
            return element.hops > 1  # It only finds its elements.
        mine, theirs = self._objects(one), self._objects(other)
        if mine is not None and theirs is not None:
            return bool(mine & theirs)
        if self._is_older(one, than=other) or self._is_older(other, than=one):
            return False
        return self._may_be_reached(one, mine, other) and self._may_be_reached(other, theirs, one)

    def is_confined(self, variable: Variable, code: Code, routine: Routine) -> bool:
        """Whether only the text of this routine can use it, and only during one call."""
        if not variable.is_automatic or variable.is_reference or not routine.span.holds(variable.declared_at or 0):
            return False
        if isinstance(code, CCode):
            return not (self._has_address_taken(variable) or code.has_other_name(variable, routine))
        contained = Span(routine.body.end, routine.span.end)
        return variable.is_restricted and variable.name not in code.file.names_used(contained)

    def owns_its_memory(self, variable: Variable) -> bool:
        """Whether it is a container, or a pointer that only ever gets new allocations."""
        return set(self._pointees(variable, frozenset()) or ()) == {
            Variable(f"*{variable.name}", variable.file, variable.declared_at)
        }

    def may_hold_address(self, variable: Variable) -> bool:
        """Whether an object or a table may be given that of other memory, as a view of an array is."""
        given = ((code, each) for code, each in self._uses(variable) if not libraries.ALLOCATES.match(each.value))
        return not all(_is_made_of_numbers(code, each.value, each.offset) for code, each in given)

    def is_scratch(self, access: Access, routine: Routine) -> bool:
        """Whether it is to memory that one call of the routine has allocated for itself."""
        objects = self._objects(access)
        return bool(objects) and all(
            each.is_automatic and each.file == access.variable.file and routine.body.holds(each.declared_at or 0)
            for each in objects or ()
        )

    def constant_length(self, variable: Variable) -> str | None:
        """How many elements a pointer of C leads to, if that is always the same constant."""
        objects = self._pointees(variable, frozenset())
        if objects is None or len(objects) > 1 or variable.rank:
            return None
        (target,), lengths = objects, set()
        owner = replace(target, name=target.name.removeprefix("*"))
        for code, access in self._uses(owner) if owner != target else ():
            if access.writes and not access.hops and (size := libraries.ALLOCATED_LENGTH.fullmatch(access.value)):
                lengths.add((code, access.offset, size[size.lastgroup or 0]))
            elif access.writes and not access.hops and access.value not in ("NULL", "nullptr", "0"):
                return None
        for code in (each for each in self._codes.values() if owner == target and isinstance(each, CCode)):
            places = (offset for offset, each in code.declarations.at.items() if each == target)
            lengths |= {(code, offset, code.extent(offset)) for offset in places}
        texts = {text for code, offset, text in lengths if text and code.is_constant(text, offset)}
        is_whole = self._points_to_start(variable, set())
        return texts.pop() if is_whole and len(texts) == len({text for *_, text in lengths if text}) == 1 else None

    def _points_to_start(self, pointer: Variable, seen: set[Variable]) -> bool:
        """Of an array or an allocation, and never into its middle."""
        seen.add(pointer)
        values = self._assigned_to(pointer)
        for code, value, offset in (*values, *(self.passed_to(pointer) or ())):
            if libraries.ALLOCATES.match(value):
                continue
            if not (_START.fullmatch(value) and (base := _base_of(code, value, offset))):
                return False
            if base.is_pointer and base not in seen and not self._points_to_start(base, seen):
                return False
        return True

    def _is_older(self, access: Access, than: Access) -> bool:
        """What a function is given was there before the variables and allocations of that call."""
        given, own = access.variable, than.variable
        is_direct = not access.hops if given.is_reference else access.hops == given.is_pointer == 1
        if not (is_direct and given.file == own.file and own.is_automatic):
            return False
        routine = self._codes[own.file].routine_at(own.declared_at or 0)
        if not routine or given not in routine.parameters or own in routine.parameters or own.is_reference:
            return False
        is_new = not than.hops or (than.hops == 1 and self.owns_its_memory(own))
        is_kept = not any(each.writes and not each.hops for _, each in self._uses(given))
        return is_new and (given.is_reference or (is_kept and not self._has_address_taken(given)))

    def _may_be_reached(self, access: Access, objects: frozenset[Variable] | None, by: Access) -> bool:
        variable = access.variable
        if objects is None:
            return not (variable.is_restricted and access.hops <= 1 and by.variable != variable)
        if not access.hops and self._is_fortran(variable):
            return not variable.is_restricted
        if access.hops or variable.is_reference:
            return True
        is_bound_to_it = by.variable.is_reference and not (by.hops and (by.variable.is_container or variable.is_number))
        is_array = bool(variable.rank) and not variable.is_pointer
        return is_array or self._has_address_taken(variable) or is_bound_to_it

    def _objects(self, access: Access) -> frozenset[Variable] | None:
        """The variables and allocations that it may touch, if they are known."""
        variable = access.variable
        if not access.hops:
            return None if variable.is_reference and not variable.is_restricted else frozenset((variable,))
        if variable.is_scalar and not variable.is_container:
            return None  # A typedef or a member hides the pointer.
        if access.hops == 1 and variable not in self._known_pointees:
            self._known_pointees[variable] = self._pointees(variable, frozenset())
        return self._known_pointees[variable] if access.hops == 1 else None

    def _pointees(self, variable: Variable, seen: frozenset[Variable]) -> frozenset[Variable] | None:
        if variable in seen:
            return frozenset()
        if variable.rank and not variable.is_pointer:
            return frozenset((variable,)) if seen else None
        if not variable.is_known or variable.is_reference or self._is_fortran(variable):
            return None
        if self._has_address_taken(variable) or (passed := self.passed_to(variable)) is None:
            return None
        if self._may_be_set_unseen(variable):
            return None
        values = self._assigned_to(variable)
        # A container owns its elements, and an allocation is known by the pointer that first gets it.
        own = frozenset((Variable(f"*{variable.name}", variable.file, variable.declared_at),))
        if not variable.is_pointer:
            return None if passed or (seen and not variable.is_container) else own
        found: frozenset[Variable] = frozenset()
        for code, value, offset in (*values, *passed):
            if libraries.ALLOCATES.match(value) or self._calls_allocator(value):
                found |= own
            elif (base := _base_of(code, value, offset)) and (
                more := self._pointees(base, seen | {variable})
            ) is not None:
                found |= more
            else:
                return None
        return found if values or passed else None

    def _calls_allocator(self, expression: str) -> bool:
        """One of the project's own, as `xmalloc` is."""
        call = _CALL.match(expression)
        if not call or after_brackets(expression, call.end() - 1) != len(expression):
            return False
        defined = self._routines.get(call["name"], ())
        return bool(defined) and all(_returns_new_memory(*each) for each in defined)

    def _may_be_set_unseen(self, pointer: Variable) -> bool:
        """By an initialiser outside all functions, or through a reference to it."""
        codes = (code for code in self._codes.values() if isinstance(code, CCode))
        if not pointer.is_pointer:
            return False
        if pointer.declared_at is None and any(pointer.name in code.initialised_globals for code in codes):
            return True
        writes = (write for _, effects in self._mentioning(pointer.name) for write in effects.writes)
        if any(each.variable.is_reference and each.value == pointer.name for each in writes):
            return True
        calls = (call for _, effects in self._mentioning(pointer.name) for call in effects.calls)
        return any(
            argument.text == pointer.name
            and (call.name == "tie" or (call.name, position) in self._references_to_pointers)
            for call in calls
            for position, argument in enumerate(call.arguments)
        )

    @cached_property
    def _references_to_pointers(self) -> set[tuple[str, int]]:
        """Each parameter by its function and position. `std::swap` has two."""
        routines = (routine for code in self._codes.values() for routine in code.routines)
        return {("swap", 0), ("swap", 1)} | {
            (routine.name, position)
            for routine in routines
            for position, each in enumerate(routine.parameters)
            if each.is_reference and not (each.is_number and each.is_scalar)
        }

    def passed_to(self, variable: Variable) -> list[tuple[Code, str, int]] | None:
        """What each call gives a parameter; nothing for any other variable. None if not all calls are known."""
        code = self._codes.get(variable.file)
        routine = code.routine_at(variable.declared_at) if code and variable.declared_at is not None else None
        if routine is None or variable not in routine.parameters:
            return []
        position, passed = routine.parameters.index(variable), []
        for caller, effects in self._mentioning(routine.name):
            calls = [call for call in effects.calls if call.name == routine.name]
            is_pointed_to = any(access.name == routine.name for access in effects.accesses)
            if is_pointed_to or any(len(call.arguments) != len(routine.parameters) for call in calls):
                return None
            passed += [(caller, call.arguments[position].text, call.offset) for call in calls]
        return passed or None

    def _has_address_taken(self, variable: Variable) -> bool:
        codes = [self._codes[variable.file]] if variable.file else self._codes.values()
        return any(variable.name in code.addressed for code in codes if isinstance(code, CCode))

    def _is_fortran(self, variable: Variable) -> bool:
        if variable.file:
            return self._codes[variable.file].file.is_fortran
        return variable.is_known and variable.name not in self._c.globals

    def _assigned_to(self, variable: Variable) -> list[tuple[Code, str, int]]:
        return [(code, each.value, each.offset) for code, each in self._uses(variable) if each.writes and not each.hops]

    def _uses(self, variable: Variable) -> Iterator[tuple[Code, Access]]:
        for code, effects in self._mentioning(variable.name):
            yield from ((code, access) for access in effects.of(variable))

    def _mentioning(self, name: str) -> Iterator[tuple[Code, Effects]]:
        return ((code, code.effects(routine.body)) for code, routine in self._users.get(name, ()))

    @cached_property
    def _users(self) -> Routines:
        """By each name, the routines whose text has it."""
        users = defaultdict(list)
        for code in self._codes.values():
            for routine in code.routines:
                for name in code.file.names_used(routine.body):
                    users[name].append((code, routine))
        return users
