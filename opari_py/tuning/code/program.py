"""All of a project's sources: what a call does, and which names may mean the same memory."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from opari_py.advice.source.listing import SiteListing, block_of
from opari_py.instrument.model import Source
from opari_py.instrument.nesting import Node
from opari_py.languages.c.source_file import CSourceFile
from opari_py.languages.c.unit import Macro
from opari_py.languages.reaching import reachable
from opari_py.languages.site import Span
from opari_py.languages.source_file import NAME, names_in
from opari_py.tuning.code import libraries
from opari_py.tuning.code.c import CCode, CProject
from opari_py.tuning.code.c_declarations import FLOATING, INTEGER, NumberTypes
from opari_py.tuning.code.fortran import FortranCode
from opari_py.tuning.code.model import Access, Argument, Call, Code, Effects, Routine, Variable

_TYPEDEF = re.compile(r"\btypedef\s+([\w\s]+?)\s+(\w+)\s*;")


class Program:
    def __init__(self, sources: Iterable[Source]) -> None:
        listings = [listing for listing in map(SiteListing, sources) if listing.is_readable]
        files = [listing.file for listing in listings if isinstance(listing.file, CSourceFile)]
        macros: dict[str, list[Macro]] = defaultdict(list)
        for name, definitions in (item for file in files for item in file.unit.macros.items()):
            macros[name] += definitions
        self._c = CProject(dict(macros), _number_types(files))
        of_modules: dict[str, list[Variable]] = {}
        self.codes: dict[str, Code] = {}
        for listing in listings:
            code = FortranCode(listing, of_modules) if listing.file.is_fortran else CCode(listing, self._c)
            self.codes[code.name] = code
            for variable in code.globals:
                (of_modules if listing.file.is_fortran else self._c.globals).setdefault(variable.name, []).append(
                    variable
                )
        self._summaries: dict[tuple[str, Routine], Effects | None] = {}
        self._own: dict[tuple[str, Routine], Effects] = {}

    def effects(self, code: Code, span: Span) -> Effects:
        """With what its calls do, each at the place of its call. The calls that are left are to libraries."""
        own = code.effects(span)
        return sum((self._of_call(code, call) for call in own.calls), replace(own, calls=[]))

    def names_reached(self, code: Code, span: Span) -> set[str]:
        """In its text, and in every macro and function of the project that it may use."""
        return reachable(names_in(code.file.code(span)), lambda name: self._names_in.get(name, ()))

    def names_in_calls(self, code: Code, span: Span) -> set[str]:
        """Only those in the functions that it calls."""
        called = {name for call in code.effects(span).calls for name in self._names_in.get(call.name, ())}
        return reachable(called, lambda name: self._names_in.get(name, ()))

    def routines_named(self, name: str) -> list[tuple[Code, Routine]]:
        return self._routines.get(name, [])

    def calling_teams(self, routine: Routine | None) -> Iterator[tuple[Code, Node]]:
        """The parallel regions that may call it."""
        return ((code, node) for code, node, names in self._teams if routine is None or routine.name in names)

    @cached_property
    def _teams(self) -> list[tuple[Code, Node, set[str]]]:
        teams = ((code, node) for code in self.codes.values() for node in code.listing.constructs("parallel"))
        return [(code, node, self.names_reached(code, block_of(node.site))) for code, node in teams]

    def directives_reached(self, code: Code, span: Span) -> Iterator[tuple[Routine, str]]:
        """The functions that it may call, each with the names of its directives."""
        for name in self.names_reached(code, span):
            for other, routine in self._routines.get(name, ()):
                yield from ((routine, node.site.directive.name) for node in other.listing.within(routine.body))

    @cached_property
    def threadprivate(self) -> set[str]:
        """Of a common block, every name that stands in a statement with it."""
        names: set[str] = set()
        for code in self.codes.values():
            directives = (node.site.directive for node in code.listing.nodes)
            lists = [each.argument.text for each in directives if each.name == "threadprivate" and each.argument]
            names |= names_in(code.file.fold(" ".join(lists)))
            names |= code.file.threadprivate if isinstance(code.file, CSourceFile) else set()
        for code in (each for each in self.codes.values() if each.file.is_fortran):
            commons = (
                each for each in code.file.statements(Span(0, len(code.listing.text))) if each.startswith("common")
            )
            names = names.union(*(listed for each in commons if (listed := names_in(each)) & names))
        return names - {"common"}

    def may_overlap(self, one: Access, other: Access) -> bool:
        """Whether they may be to the same variable or allocation, whatever their subscripts."""
        if one.variable == other.variable and one.hops == other.hops:
            return True
        mine, theirs = self._objects(one), self._objects(other)
        if mine is not None and theirs is not None:
            return bool(mine & theirs)
        return self._may_be_reached(one, mine, other) and self._may_be_reached(other, theirs, one)

    def is_confined(self, variable: Variable, code: Code, routine: Routine) -> bool:
        """Whether only the text of this routine can use it, and only during one call."""
        if not variable.is_automatic or variable.is_reference or not routine.span.holds(variable.declared_at or 0):
            return False
        if not code.file.is_fortran:
            return not self._has_address_taken(variable)
        contained = Span(routine.body.end, routine.span.end)
        return variable.is_restricted and variable.name not in code.file.names_used(contained)

    def owns_its_memory(self, variable: Variable) -> bool:
        """Whether it is a container, or a pointer that only ever gets new allocations."""
        return set(self._pointees(variable, frozenset()) or ()) == {
            Variable(f"*{variable.name}", variable.file, variable.declared_at)
        }

    def constant_length(self, variable: Variable) -> str | None:
        """How many elements a pointer of C leads to, if that is always the same constant."""
        objects = self._pointees(variable, frozenset())
        if objects is None or len(objects) > 1:
            return None
        (target,), lengths = objects, set()
        owner = replace(target, name=target.name.removeprefix("*"))
        for code, access in self._uses(owner) if owner != target else ():
            if access.writes and not access.hops and (size := libraries.ALLOCATED_LENGTH.fullmatch(access.value)):
                lengths.add((code, access.offset, size["count"] or size["before"] or size["after"]))
            elif access.writes and not access.hops and access.value not in ("NULL", "nullptr", "0"):
                return None
        for code in (each for each in self.codes.values() if owner == target and isinstance(each, CCode)):
            places = (offset for offset, each in code.declarations.at.items() if each == target)
            lengths |= {(code, offset, code.extent(offset)) for offset in places}
        texts = {text for code, offset, text in lengths if text and code.is_constant(text, offset)}
        is_whole = all(re.fullmatch(NAME, text) for _, text, _ in self._passed_to(variable) or ())
        return texts.pop() if is_whole and len(texts) == len({text for *_, text in lengths if text}) == 1 else None

    def _may_be_reached(self, access: Access, objects: frozenset[Variable] | None, by: Access) -> bool:
        variable = access.variable
        if objects is None:
            return not (variable.is_restricted and access.hops <= 1 and by.variable != variable)
        if access.hops or variable.is_reference:
            return True
        if self._is_fortran(variable):
            return not variable.is_restricted
        return bool(variable.rank) or self._has_address_taken(variable) or by.variable.is_reference

    def _objects(self, access: Access) -> frozenset[Variable] | None:
        """The variables and allocations that it may touch, if they are known."""
        variable = access.variable
        if not access.hops:
            return None if variable.is_reference and not variable.is_restricted else frozenset((variable,))
        return self._pointees(variable, frozenset()) if access.hops == 1 else None

    def _pointees(self, variable: Variable, seen: frozenset[Variable]) -> frozenset[Variable] | None:
        if variable in seen:
            return frozenset()
        if variable.rank and not variable.is_pointer:
            return frozenset((variable,)) if seen else None
        if not variable.is_known or variable.is_reference or self._is_fortran(variable):
            return None
        if self._has_address_taken(variable) or (passed := self._passed_to(variable)) is None:
            return None
        values = [
            (code, each.value, each.offset) for code, each in self._uses(variable) if each.writes and not each.hops
        ]
        # A container owns its elements, and an allocation is known by the pointer that first gets it.
        own = frozenset((Variable(f"*{variable.name}", variable.file, variable.declared_at),))
        if not variable.is_pointer:
            return None if passed else own
        found: frozenset[Variable] = frozenset()
        for code, value, offset in (*values, *passed):
            base = re.fullmatch(rf"&?({NAME})(?:[-+\[].*)?", value)
            if libraries.ALLOCATES.match(value):
                found |= own
            elif base and (more := self._pointees(code.variable(base[1], offset), seen | {variable})) is not None:
                found |= more
            else:
                return None
        return found if values or passed else None

    def _passed_to(self, variable: Variable) -> list[tuple[Code, str, int]] | None:
        """What each call gives a parameter; nothing for any other variable. None if not all calls are known."""
        code = self.codes.get(variable.file)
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
        address = re.compile(rf"(?<![\w\])&])\s*&[\s(]*{re.escape(variable.name)}\b(?!\s*\[)|\)&{variable.name}\b")
        codes = [self.codes[variable.file]] if variable.file else self.codes.values()
        return any(address.search(code.file.unit.code) for code in codes if isinstance(code, CCode))

    def _is_fortran(self, variable: Variable) -> bool:
        if variable.file:
            return self.codes[variable.file].file.is_fortran
        return variable.is_known and variable.name not in self._c.globals

    def _uses(self, variable: Variable) -> Iterator[tuple[Code, Access]]:
        for code, effects in self._mentioning(variable.name):
            yield from ((code, access) for access in effects.of(variable))

    def _mentioning(self, name: str) -> Iterator[tuple[Code, Effects]]:
        for code, routine in (each for found in self._routines.values() for each in found):
            if name in code.file.names and name in code.file.names_used(routine.body):
                yield code, self._own_effects(code, routine)

    def _own_effects(self, code: Code, routine: Routine) -> Effects:
        if (code.name, routine) not in self._own:
            self._own[code.name, routine] = code.effects(routine.body)
        return self._own[code.name, routine]

    @cached_property
    def _routines(self) -> dict[str, list[tuple[Code, Routine]]]:
        routines = defaultdict(list)
        for code in self.codes.values():
            for routine in code.routines:
                routines[routine.name].append((code, routine))
        return dict(routines)

    @cached_property
    def _names_in(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = defaultdict(set)
        for code in self.codes.values():
            for name, used in (*code.file.abbreviations.items(), *code.file.names_by_function.items()):
                names[name] |= used
            for name, label in code.c_names.items() if isinstance(code, FortranCode) else ():
                names[name].add(label)
        return names

    def _of_call(self, code: Code, call: Call) -> Effects:
        defined = self._routines.get(call.name, [])
        defined = [each for each in defined if each[0] is code] or defined
        if defined:
            return sum((self._of_routine(code, call, *each) for each in defined), Effects())
        effects = Effects(calls=[call])
        for position, argument in enumerate(call.arguments):
            writes = position == libraries.WRITES_ARGUMENT.get(call.name)
            is_pointer = argument.target and not argument.target.variable.is_scalar and not argument.target.subscripts
            if writes or is_pointer:
                effects += _through(argument, call, Access(Variable(""), 0, writes=writes, subscripts=None, hops=1))
        is_known = call.name in libraries.WRITES_ARGUMENT or call.name in libraries.PRINTS or self._is_type(call.name)
        is_known |= bool(libraries.WITHOUT_EFFECT.fullmatch(call.name) or libraries.KNOWS_THREAD.fullmatch(call.name))
        if not (call.name in libraries.LOOKS if call.receiver else is_known):
            effects.unclear.append(f"it calls {call.name}, which the sources do not show")
            effects.accesses += _handed_over(code, call)
        return effects

    def _is_type(self, name: str) -> bool:
        return name in self._c.types.integers or name in self._c.types.floating

    def _of_routine(self, caller: Code, call: Call, code: Code, routine: Routine) -> Effects:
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
        has_keywords = any(re.match(rf"{NAME}=(?!=)", argument.text) for argument in call.arguments)
        for access in {replace(each, offset=call.offset, value="") for each in inside.accesses}:
            variable = access.variable
            is_own = (
                variable.is_automatic and variable.file == code.name and routine.span.holds(variable.declared_at or 0)
            )
            if not is_own:
                effects.accesses.append(replace(access, subscripts=None if access.subscripts != () else ()))
            elif variable in routine.parameters and (access.hops or variable.is_reference):
                position = routine.parameters.index(variable)
                for argument in call.arguments if has_keywords else call.arguments[position : position + 1]:
                    effects += _through(argument, call, access)
            elif access.hops and not self._is_scratch(access, routine):
                effects.accesses.append(replace(access, subscripts=None))
        return effects

    def _is_scratch(self, access: Access, routine: Routine) -> bool:
        """Whether it is to memory that this call has allocated for itself."""
        objects = self._objects(access)
        return bool(objects) and all(
            each.is_automatic and each.file == access.variable.file and routine.body.holds(each.declared_at or 0)
            for each in objects or ()
        )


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
    changeable = (each for each in targets if each and not each.variable.is_constant)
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


def _number_types(files: list[CSourceFile]) -> NumberTypes:
    meanings: dict[str, set[str]] = defaultdict(set)
    for meaning, name in (found for file in files for found in _TYPEDEF.findall(file.unit.code)):
        meanings[name] |= set(meaning.split())
    words = {name: reachable((name,), lambda each: meanings.get(each, ())) for name in meanings}
    numbers = {name: found for name, found in words.items() if not found & {"struct", "union", "enum"}}
    floating = {name for name, found in numbers.items() if any(map(FLOATING.fullmatch, found))}
    return NumberTypes(
        {name for name, found in numbers.items() if any(map(INTEGER.fullmatch, found))} - floating, floating
    )
