"""Fortran as a `SourceFile`, which says what each answer means."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cached_property

from opari_py.languages.fortran import statements
from opari_py.languages.fortran.declarations import Declarations
from opari_py.languages.fortran.items import Item
from opari_py.languages.fortran.marks import Mark
from opari_py.languages.fortran.outline import Outline, ProgramUnit
from opari_py.languages.fortran.sketching import sketch
from opari_py.languages.fortran.statements import NAME, StatementKind
from opari_py.languages.site import Site, Span
from opari_py.languages.sketch import Sketch
from opari_py.languages.source_file import Loop, LoopControl, Procedure, SourceFile, names_in

_COUNTED = re.compile(rf"(?:{NAME}:)?do\d*,?({NAME})=(.+)")
_TARGET = re.compile(rf"({NAME})=")
_INDEX = re.compile(rf",({NAME})=(?=[^=]*,)|[(,:]({NAME})=(?=[^=,]*:)")
_HAS_INDEX = re.compile(r"(?:^|\))(?:read|write|print|forall)|concurrent\(|\(/|\[")
_STATEMENT_FUNCTION = re.compile(rf"({NAME})\([\w$,]*\)=")
_MACRO = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|.)*)")
_PREPROCESSOR_LINE = re.compile(r"(?m)^[ \t]*#")
_REFERENCE = re.compile(rf"(?<![\w$%.])({NAME})(?![\w$]*=(?!=))(\(?)")
_ARITHMETIC = re.compile(r"[\w$%(),:=+*/-]*")
# Intrinsic procedures without effects. The first three read nothing but an array's shape.
_SHAPES = ("size", "lbound", "ubound")
_PURE = frozenset(
    (*_SHAPES, "min", "max", "min0", "max0", "mod", "modulo", "abs", "int", "nint", "real", "dble", "merge", "sign")
) | {"sqrt", "exp", "log", "sin", "cos", "tan", "sum", "dot_product", "maxval", "minval", "cmplx", "conjg"}
_KEYWORDS = ("if", "elseif", "dowhile", "selectcase", "case", "where", "elsewhere")
_SHAPE_OF = re.compile(rf"(?<![\w$%])(?:{'|'.join(_SHAPES)})\(({NAME})(?=[,)])")
_OTHER_NAMES = frozenset(("aliased", "pointer", "target", "volatile"))


class FortranSourceFile(SourceFile):
    is_fortran = True

    def __init__(self, outline: Outline, marks: list[Mark]) -> None:
        self.outline = outline
        self.marks = {mark.item.start: mark for mark in marks}
        self.declarations = Declarations(outline)
        self._items = [item for item in outline.items if isinstance(item, Item)]

    def items_within(self, span: Span) -> list[Item]:
        first, last = (bisect_left(self._items, offset, key=lambda item: item.start) for offset in span)
        return self._items[first:last]

    @cached_property
    def loops(self) -> list[Loop]:
        outline, loops = self.outline, []
        for construct in outline.opened.values():
            if construct.kind in statements.LOOPS and construct.last is not None:
                first, last = outline.item(construct.first), outline.item(construct.last)
                counted = _COUNTED.fullmatch(first.text)
                header = f"do {counted[1]}={counted[2]}" if counted else first.text
                loops.append(Loop(Span(first.start, last.end), header, counted[1] if counted else ""))
        return loops

    @cached_property
    def functions(self) -> list[Procedure]:
        item = self.outline.item
        return [
            Procedure(heading.name, Span(item(each.first).end, item(each.lasts[-1]).end))
            for each in self.outline.units
            if each.lasts and (heading := each.unit.heading) and heading.is_procedure
        ]

    @cached_property
    def _macros(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = defaultdict(set)
        for name, body in _MACRO.findall(self.outline.source.lower()):
            names[name] |= names_in(body)
        return names

    @cached_property
    def abbreviations(self) -> dict[str, set[str]]:
        names = defaultdict(set, self._macros)
        # A statement function looks like an assignment to an array, and stands before its unit's first loop.
        past_first_loop = set()
        for index, item in enumerate(self.outline.items):
            if (unit := self.outline.unit_at(index)) in past_first_loop or not isinstance(item, Item):
                continue
            if index in self.outline.opened and self.outline.opened[index].kind is StatementKind.DO:
                past_first_loop.add(unit)
            elif (head := _STATEMENT_FUNCTION.match(item.text)) and "array" not in self._attributes(unit, head[1]):
                names[head[1]] = names[head[1]] | names_in(item.text)
        return names

    def is_whole_array(self, site: Site, designator: str) -> bool:
        return ":" in designator or "array" in self._attributes(self._unit(site), designator)

    def hides_code(self, span: Span) -> bool:
        is_included = any(statement.startswith("include'") for statement in self.statements(span))
        has_macro = self.declarations.has_header or not names_in(self.code(span)).isdisjoint(self._macros)
        return is_included or has_macro or bool(_PREPROCESSOR_LINE.search(self.outline.source, *span))

    def sketch(self) -> Sketch:
        return sketch(self.outline)

    def code(self, span: Span) -> str:
        written = (item.as_written(self.outline.source) for item in self.items_within(span) if item.api is None)
        return "\n".join(written).lower()

    def statements(self, span: Span) -> list[str]:
        found = [item.text for item in self.items_within(span) if item.api is None]
        if len(found) == 3 and statements.is_if_then(found[0]) and found[2] == "endif":
            return [found[0].removesuffix("then") + found[1]]
        return found

    def is_empty(self, span: Span, brackets: str = "") -> bool:
        return not self.items_within(span) and not _PREPROCESSOR_LINE.search(self.outline.source, *span)

    def assigned(self, span: Span) -> set[str]:
        names = self.implied_counters(span) | {loop.variable for loop in self.loops_within(span) if loop.variable}
        for statement in self.statements(span):
            action = statement[statements.action_start(statement) :]
            if action.startswith(("call", "read(")) and "=" not in statements.skeleton(action):
                names |= names_in(action)
            elif target := _TARGET.match(action):
                names.add(target[1])
        return names

    def implied_counters(self, span: Span) -> set[str]:
        holders = filter(_HAS_INDEX.search, self.statements(span))
        return {listed or ranged for statement in holders for listed, ranged in _INDEX.findall(statement)}

    def loop_controls(self, site: Site) -> tuple[LoopControl, ...] | None:
        mark, depth = self.marks[site.span.start], site.directive.loop_depth
        if mark.first is None or mark.last is None or depth is None:
            return None
        loops = (self.outline.opened.get(index) for index in range(mark.first, mark.last))
        heads = [self.outline.item(loop.first) for loop in loops if loop and loop.kind is StatementKind.DO][:depth]
        counted = [
            match for head in heads if head.guard <= mark.item.guard and (match := _COUNTED.fullmatch(head.text))
        ]
        if len(counted) < depth or heads[0] is not self.outline.item(mark.first) or any(head.doubt for head in heads):
            return None
        return tuple(LoopControl(match[1], False, match[2]) for match in counted)

    def variables_in(self, site: Site, expression: str) -> set[str]:
        unit = self._unit(site)
        references = _REFERENCE.findall(_compact(expression))
        names = {name for name, bracket in references if not (bracket and self._is_pure(unit, name))}
        numbers = {name for name, expansion in self._macros.items() if not expansion}
        return {name for name in names - numbers if "parameter" not in self._attributes(unit, name)}

    def is_local(self, site: Site, name: str) -> bool:
        unit = self._unit(site)
        owner, attributes = self.declarations.of(unit, name) or (None, set())
        is_plain = not attributes & _OTHER_NAMES and not attributes & {"type()", "class()"}
        return unit is not None and owner is unit and is_plain and not self._is_associated(name)

    def why_unsteady(self, site: Site, expression: str, shared: Set[str], copied: Set[str]) -> str | None:
        unit, expression = self._unit(site), _compact(expression)
        if not _ARITHMETIC.fullmatch(expression):
            return f"'{expression}' is more than arithmetic"
        if called := next(self._calls(unit, expression), None):
            return f"'{called}' may be a function, which each thread would call"
        by_value = self.variables_in(site, _SHAPE_OF.sub("(0", expression))
        for name in sorted(self.variables_in(site, expression) - copied):
            if name in self._macros or any(name in expansion for expansion in self._macros.values()):
                return f"a macro hides what '{name}' is, or what becomes of it"
            declared = self.declarations.of(unit, name)
            if name not in shared and (declared is None or self._is_threadprivate(name, declared[1])):
                return f"'{name}' may be threadprivate"
            if self._may_change(site, name, by_value=name in by_value):
                return f"'{name}' may change while the construct runs"
        return None

    def _unit(self, site: Site) -> ProgramUnit | None:
        return self.outline.unit_at(self.marks[site.span.start].index)

    def _attributes(self, unit: ProgramUnit | None, name: str) -> set[str]:
        declared = self.declarations.of(unit, name)
        return declared[1] if declared else set()

    def _is_pure(self, unit: ProgramUnit | None, name: str) -> bool:
        return name in _PURE and not self.declarations.is_redefined(unit, name)

    def _calls(self, unit: ProgramUnit | None, text: str) -> Iterator[str]:
        """The names before a bracket that are not known to be arrays or intrinsic. A component may be either."""
        for is_component, name in re.findall(rf"(%)?(?<![\w$])({NAME})\(", text):
            is_known = name in _KEYWORDS or self._is_pure(unit, name) or "array" in self._attributes(unit, name)
            if is_component or not is_known:
                yield name

    def _is_threadprivate(self, name: str, attributes: set[str]) -> bool:
        lists = (each.directive.argument for each in self.marks.values() if each.directive.name == "threadprivate")
        items = {item.lower() for arguments in lists if arguments for item in arguments.groups[-1]}
        return name in items or ("aliased" in attributes and any(item.startswith("/") for item in items))

    def _may_change(self, site: Site, name: str, *, by_value: bool) -> bool:
        """Without `by_value`, only its shape matters."""
        unit, mark = self._unit(site), self.marks[site.span.start]
        owner, attributes = self.declarations.of(unit, name) or (None, {"aliased"})
        has_fixed_shape = "array" in attributes and not attributes & {"allocatable", "pointer"}
        if ("in" in attributes and not attributes & _OTHER_NAMES) or (has_fixed_shape and not by_value):
            return False
        if (attributes & _OTHER_NAMES and owner) or self._is_associated(name):
            return True
        assert mark.first is not None and mark.last is not None
        # The heads of the loops are not part of the code that runs meanwhile.
        heads = (site.directive.loop_depth or 0) if self.loop_controls(site) else 0
        code = [item.text for item in self.outline.statements_in(mark.first, mark.last)[heads:]]
        is_reachable = unit is None or owner is not unit or unit.contains_at is not None
        word = re.escape(name)
        if not by_value:
            code = [re.sub(rf"^{word}\(", "(", text) for text in code]
        target = re.compile(rf"(?:^(?:{NAME}:)?do\d*,?|^|,){word}(?:\(\)|%{NAME})*=(?!=)")
        for text in code:
            action = text[statements.action_start(text) :]
            is_assignment = "=" in statements.skeleton(action) or action.startswith(("end", "else", "if(", "continue"))
            may_call = not is_assignment or any(self._calls(unit, re.sub(r"^[\w$%]+(?=\(.*=)", "", action)))
            may_call |= action != text and any(self._calls(unit, text[: -len(action)]))
            if text.startswith("include'") or target.search(statements.skeleton(action)):
                return True
            if may_call and (is_reachable or re.search(rf"(?:[(,=)]|call){word}(?![\w$])", text)):
                return True
        return False

    def _is_associated(self, name: str) -> bool:
        """An ASSOCIATE or SELECT TYPE construct of this file gives it a second name, or makes it one."""
        texts = (item.text for item in self._items if "=>" in item.text)
        pattern = re.compile(rf"(?:associate|selecttype)\((?:.*[,>])?{re.escape(name)}(?![\w$])")
        return any(map(pattern.search, texts))


def _compact(expression: str) -> str:
    return "".join(expression.lower().split())
