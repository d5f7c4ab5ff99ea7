"""What Fortran code reads, writes and calls."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from opari_py.advice.source.listing import SiteListing
from opari_py.languages.fortran import statements
from opari_py.languages.fortran.outline import ProgramUnit
from opari_py.languages.fortran.source_file import FortranSourceFile
from opari_py.languages.fortran.statements import NAME, skeleton
from opari_py.languages.lexing import after_brackets
from opari_py.languages.site import Span
from opari_py.languages.sketch import Step
from opari_py.languages.source_file import names_in
from opari_py.tuning.code.model import Access, Argument, Call, Code, Effects, Routine, Variable

_OPERAND = re.compile(rf"\.[a-z]+\.|\d(?:\d|\.(?![a-z]+\.))*(?:[edq][-+]?\d+)?(?:_\w+)?|({NAME})(=(?!=))?")
_CONSTRUCT_NAME = re.compile(rf"^{NAME}:(?!:)")
_COUNTED = re.compile(rf"do\d*,?({NAME})=(?=[^=]*,)")
_ASSIGNMENT = re.compile(rf"{NAME}(?:\(\)|%{NAME})*=(?![=>])")
# A pointer assignment, and the call of an object's procedure.
_CHANGES_WHOLE = re.compile(rf"({NAME})(?:\(\)|%{NAME})*=>|call({NAME})(?:\(\))?%")
_ONLY_TESTS = re.compile(r"(?:if|elseif|do\d*,?while|selectcase|case)\(")
_NO_EFFECT = re.compile(r"(?:else|end|continue|casedefault|contains)[\w$]*|do\d*|format\(\)")
_JUMP = re.compile(r"cycle|exit|return|goto|(?:error)?stop")
_PRINTS = re.compile(r"print|write\((?:\*|\d+|output_unit|error_unit)[^)]*\)")
_RENAMING = re.compile(rf"use|(?:{NAME}:)?(?:associate|select)")
_DUMMIES = re.compile(r"(?:subroutine|function)[\w$*]+\(([^()]*)\)")
_BOUND_TO = re.compile(r"""(?i)\bname\s*=\s*['"](\w+)""")
# Statements that make a procedure callable by another name, and a name that stands alone as an argument.
_PROCEDURES = re.compile(r"(?:(?:module)?procedure|[\w%]+=>)(.*)")
_PASSED = re.compile(rf"(?<=[(,])\s*({NAME})\s*(?=[,)])")
_FLOATING = ("real", "doubleprecision", "complex", "doublecomplex")


def items_of(text: str) -> list[str]:
    """Cut at the commas outside brackets."""
    items, start, index = [], 0, 0
    while index < len(text):
        if text[index] == ",":
            items.append(text[start:index])
            start = index + 1
        index = after_brackets(text, index) if text[index] in "([" else index + 1
    return [*items, text[start:]] if text else []


class FortranCode(Code):
    file: FortranSourceFile

    def __init__(self, listing: SiteListing, of_modules: dict[str, list[Variable]]) -> None:
        super().__init__(listing)
        self._of_modules = of_modules
        self._known_statements: dict[tuple[str, int], Effects] = {}
        outline = self.file.outline
        self._starts = {each.unit: outline.item(each.first).start for each in outline.units}
        self.headings = {each.unit: outline.item(each.first) for each in outline.units if each.unit.heading}
        self.globals = [
            self._variable(name, unit, attributes)
            for unit, scope in self.file.declarations.scopes.items()
            if self._is_module(unit)
            for name, attributes in scope.attributes.items()
        ]

    @cached_property
    def routines(self) -> list[Routine]:
        outline, routines = self.file.outline, []
        for each in outline.units:
            if each.lasts and not each.unit.is_interface_body and not self._is_module(each.unit):
                first, last = outline.item(each.first), outline.item(each.lasts[-1])
                end = outline.item(each.unit.contains_at).start if each.unit.contains_at else last.start
                body = Span(first.end if each.unit.heading else first.start, end)
                dummies = _DUMMIES.search(first.text) if each.unit.heading else None
                parameters = tuple(self.variable(name, first.start) for name in items_of(dummies[1] if dummies else ""))
                name = each.unit.heading.name if each.unit.heading else ""
                routines.append(Routine(name, Span(first.start, last.end), body, parameters))
        return routines

    @cached_property
    def c_names(self) -> dict[str, str]:
        """What the procedures that are bound to C are called there."""
        source = self.file.outline.source
        bound = ((unit.heading, _BOUND_TO.search(source, item.start, item.end)) for unit, item in self.headings.items())
        return {heading.name: label[1] for heading, label in bound if heading and label}

    @cached_property
    def indirect_names(self) -> set[str]:
        texts = (item.text for _, item in self.file.outline.statements())
        listed = {name for text in texts if (found := _PROCEDURES.fullmatch(text)) for name in names_in(found[1])}
        passed = _PASSED.findall(self.file.code(Span(0, len(self.listing.text))))
        return listed | (set(passed) - self._variable_names)

    @cached_property
    def _variable_names(self) -> set[str]:
        scopes = self.file.declarations.scopes.values()
        return {name for scope in scopes for name, own in scope.attributes.items() if "external" not in own}

    @cached_property
    def renamed(self) -> list[tuple[str, str]]:
        """Each name that a USE statement gives, with the one that it stands for."""
        texts = (item.text for _, item in self.file.outline.statements() if item.text.startswith("use"))
        return [pair for text in texts for pair in re.findall(rf"[,:]({NAME})=>({NAME})", text)]

    def unit_at(self, offset: int) -> ProgramUnit | None:
        outline = self.file.outline
        around = (each for each in outline.units if self._starts[each.unit] <= offset)
        holding = [each for each in around if each.last is None or offset < outline.item(each.last).end]
        return max(holding, key=lambda each: each.first).unit if holding else None

    def variable(self, name: str, offset: int) -> Variable:
        unit = self.unit_at(offset)
        if declared := self.file.declarations.of(unit, name):
            owner, attributes = declared
            return self._variable(name, owner if attributes or unit is None else unit, attributes)
        if unit in self.headings and (result := self._result_of(unit)) and result[0] == name:
            return self._variable(name, unit, result[1])
        found = self._of_modules.get(name, [])
        shapes = {(each.rank, each.is_pointer, each.is_integer, each.is_constant) for each in found}
        return found[0] if len(shapes) == 1 else Variable(name)

    def _read(self, span: Span) -> Effects:
        effects = Effects()
        if self.file.hides_code(span):
            effects.unclear.append("the preprocessor or an included file may hide some of its code")
        for item in (each for each in self.file.items_within(span) if each.api is None):
            effects.extend(self._of_statement(item.text, item.start))
        renamed = (each for each in effects.accesses if each.name in self._other_names)
        effects.unclear += (f"{each.name} is another name for something" for each in renamed)
        return effects

    def end_of_construct(self, step: Step) -> int:
        following = self.file.items_within(Span(step.span.end, len(self.listing.text)))[:1]
        is_closed_there = any(item.text.startswith(("endif", "endselect")) for item in following)
        return following[0].end if step.has_body and not step.is_loop and is_closed_there else step.span.end

    def has_constant_size(self, array: Variable) -> bool:
        """An allocatable array counts as well: its copies are not on the stack."""
        if array.declared_at is None:
            return True
        routine = self.routine_at(array.declared_at)
        for item in self.file.items_within(routine.body) if routine else ():
            own = re.search(
                rf"(?:[,:)]|^(?:integer|real|doubleprecision|dimension)(?:\*\d+)?){array.name}(?![\w$])", item.text
            )
            if item.api is None and own and statements.is_declaration(item.text):
                has_own_shape = item.text.startswith("(", own.end())
                start = own.end() if has_own_shape else item.text.find("dimension(") + len("dimension")
                shape = item.text[start : after_brackets(item.text, start)] if item.text.startswith("(", start) else ""
                if shape:
                    is_fixed = not re.search(r"[(,]:|[:*][,)]", shape) and self.is_constant(shape, item.start)
                    return is_fixed or "allocatable" in item.text
        return False

    def returns_fraction(self, function: Routine) -> bool:
        unit = self.unit_at(function.body.start)
        result = self._result_of(unit) if unit in self.headings else None
        return result is not None and not self.variable(result[0], function.body.start).is_integer

    def is_initialised(self, unit: ProgramUnit, name: str) -> bool:
        """That saves a variable from one call to the next."""
        return name in self._initialised.get(unit, ())

    @cached_property
    def _initialised(self) -> dict[ProgramUnit | None, set[str]]:
        names: dict[ProgramUnit | None, set[str]] = {}
        for index, item in self.file.outline.statements():
            head, _, entities = skeleton(item.text).partition("::")
            if "parameter" not in head:
                found = re.findall(rf"({NAME})(?:\(\))?=", entities)
                names.setdefault(self.file.outline.unit_at(index), set()).update(found)
        return names

    @cached_property
    def _in_common(self) -> dict[ProgramUnit | None, dict[str, str]]:
        """Each unit's names in COMMON, with `()` for arrays. A unit with an EQUIVALENCE has none."""
        outline, names, overlaid = self.file.outline, defaultdict[ProgramUnit | None, dict[str, str]](dict), set()
        for index, item in outline.statements():
            if item.text.startswith("equivalence("):
                overlaid.add(outline.unit_at(index))
            elif item.text.startswith("common") and "=" not in item.text:
                entities = re.sub(r"^common|/\w*/", ",", skeleton(item.text))
                names[outline.unit_at(index)].update(re.findall(rf"({NAME})(\(\))?", entities))
        return {unit: own for unit, own in names.items() if unit not in overlaid}

    def _result_of(self, unit: ProgramUnit) -> tuple[str, set[str]] | None:
        """The name of a function's result, and the type that its heading gives it."""
        prefix, is_function, rest = self.headings[unit].text.partition("function")
        if not is_function or not unit.heading:
            return None
        named = re.search(rf"result\(({NAME})\)", rest)
        return named[1] if named else unit.heading.name, {each for each in ("integer", *_FLOATING) if each in prefix}

    @cached_property
    def _other_names(self) -> set[str]:
        """Those that USE, ASSOCIATE or SELECT gives to what has a name already."""
        texts = (item.text for _, item in self.file.outline.statements())
        return {name for text in texts if _RENAMING.match(text) for name in re.findall(rf"[,(:]({NAME})=>", text)}

    def _is_module(self, unit: ProgramUnit) -> bool:
        is_procedure = unit.heading is None or unit.heading.is_procedure
        return not is_procedure and unit in self.headings and not self.headings[unit].text.startswith("program")

    def _variable(self, name: str, owner: ProgramUnit, attributes: set[str]) -> Variable:
        # COMMON and EQUIVALENCE may give the same storage other names elsewhere.
        is_global = self._is_module(owner) or "aliased" in attributes
        kinds = {re.match("[a-z]*", each)[0] for each in attributes}  # type: ignore[index]
        has_type = bool(kinds & {*_FLOATING, "integer", "logical", "character", "type", "class"})
        is_integer = "integer" in kinds or (not has_type and name[0] in "ijklmn")
        common = self._in_common.get(owner, {})
        return Variable(
            name,
            "" if is_global else self.name,
            None if is_global else self._starts.get(owner, 0),
            is_known=True,
            rank=int("array" in attributes or "character" in kinds or bool(common.get(name))),
            common_in=(self.name, self._starts.get(owner, 0))
            if name in common and "pointer" not in attributes
            else None,
            is_pointer=bool(attributes & {"pointer", "aliased"}),
            is_reference="dummy" in attributes and "value" not in attributes,
            is_restricted=not attributes & {"pointer", "aliased", "target"},
            is_static="save" in attributes or owner.saves_all or self.is_initialised(owner, name),
            is_constant="parameter" in attributes,
            is_volatile="volatile" in attributes,
            may_be_absent=bool(attributes & {"allocatable", "optional", "pointer"}),
            is_number=is_integer or not has_type or bool(kinds.intersection(_FLOATING)),
            is_integer=is_integer,
        )

    def _of_statement(self, text: str, offset: int) -> Effects:
        """Kept, because the spans before and after each loop of a region hold the same statements."""
        if (text, offset) not in self._known_statements:
            effects = self._known_statements[text, offset] = Effects()
            if statements.is_declaration(text):
                self._bounds(text, offset, effects)
            elif not statements.is_preamble(text):
                self._statement(_CONSTRUCT_NAME.sub("", text), offset, effects)
        return self._known_statements[text, offset]

    def _bounds(self, declaration: str, offset: int, effects: Effects) -> None:
        """The size of an array may be worked out at each call."""
        for name in sorted(names_in(" ".join(re.findall(r"\(([^()]*)", declaration)))):
            variable = self.variable(name, offset)
            if variable.is_integer and not (variable.rank or variable.is_constant):
                effects.accesses.append(Access(variable, offset, hops=int(variable.is_pointer)))

    def _statement(self, text: str, offset: int, effects: Effects) -> None:
        shape = skeleton(text)
        if (action := statements.action_start(text)) and not statements.is_if_then(text):
            self._expression(text[2:action], offset, effects)
            self._statement(text[action:], offset + 1, effects)
        elif counted := _COUNTED.match(shape):
            self._expression(text[counted.end() :], offset, effects)
            effects.accesses.append(Access(self.variable(counted[1], offset), offset, reads=False, writes=True))
        elif _ASSIGNMENT.match(shape):
            target, end = self._designator(text, 0, offset)
            self._expression(text[len(target.name) : end] + "," + text[end + 1 :], offset, effects)
            effects.accesses.append(replace(target, reads=False, writes=True, value=text[end + 1 :]))
        elif _ONLY_TESTS.match(text):
            self._expression(text[text.index("(") : text.rindex(")")], offset, effects)
        elif text.startswith("call") and re.fullmatch(rf"call{NAME}(?:\(\))?", shape):
            name, _, rest = text[len("call") :].partition("(")
            effects.calls.append(Call(self.c_names.get(name, name), offset, self._arguments(rest[:-1], offset)))
            self._expression(rest, offset, effects)
        elif printing := _PRINTS.match(text):
            effects.calls.append(Call("printf", offset))
            self._expression(text[len("write") :], offset, effects)
            counters = re.findall(rf",({NAME})=", text[printing.end() :])
            effects.accesses += (Access(self.variable(name, offset), offset, writes=True) for name in counters)
        elif jump := _JUMP.match(text):
            is_named = jump[0] in ("cycle", "exit") and text != jump[0]
            effects.jumps.append(
                ("goto" if is_named else {"cycle": "continue", "exit": "break"}.get(text, jump[0]), offset)
            )
        elif not _NO_EFFECT.fullmatch(shape):
            if changed := _CHANGES_WHOLE.match(shape):
                effects.accesses.append(Access(self.variable(changed[1] or changed[2], offset), offset, writes=True))
            effects.unclear.append(
                f"the statement at line {self.listing.line(offset)} is of a kind that is not followed"
            )

    def _expression(self, text: str, offset: int, effects: Effects) -> None:
        for name, start in _names(text):
            variable, end = self.variable(name, offset), start + len(name)
            if text[end : end + 1] == "(" and not variable.rank:
                arguments = self._arguments(text[end + 1 : after_brackets(text, end) - 1], offset)
                effects.calls.append(Call(self.c_names.get(name, name), offset, arguments))
            elif not variable.is_constant:
                effects.accesses.append(self._designator(text, start, offset)[0])

    def _designator(self, text: str, start: int, offset: int) -> tuple[Access, int]:
        name = re.compile(NAME).match(text, start)
        assert name
        variable, index = self.variable(name[0], offset), name.end()
        subscripts: list[str] = []
        # A component may be a pointer.
        hops = int(variable.is_pointer)
        while text[index : index + 1] in ("(", "%"):
            if component := re.compile(rf"%{NAME}").match(text, index):
                hops, index = 2, component.end()
            else:
                end = after_brackets(text, index)
                subscripts, index = [*subscripts, *items_of(text[index + 1 : end - 1])], max(end, index + 1)
        is_whole = bool(variable.rank) and not subscripts
        return Access(variable, offset, subscripts=None if is_whole else tuple(subscripts), hops=hops), index

    def _arguments(self, text: str, offset: int) -> tuple[Argument, ...]:
        arguments = []
        for item in items_of(text):
            value = re.sub(rf"^{NAME}=(?!=)", "", item)
            is_designator = re.fullmatch(rf"{NAME}(?:\(\)|%{NAME})*", skeleton(value))
            arguments.append(Argument(item, self._designator(value, 0, offset)[0] if is_designator else None, True))
        return tuple(arguments)


def _names(text: str) -> Iterator[tuple[str, int]]:
    """Not those of components, keywords of arguments, kinds or operators."""
    for match in _OPERAND.finditer(text):
        if match[1] and not match[2] and text[match.start() - 1 : match.start()] != "%":
            yield match[1], match.start()
