"""Fortran, in both forms, for the rules."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from opari_py.advice.source.syntax import Loop, Syntax, names_in
from opari_py.instrument.dialects.fortran import Fortran
from opari_py.languages.fortran import scanner, statements
from opari_py.languages.fortran.declarations import Declarations
from opari_py.languages.fortran.items import Item
from opari_py.languages.fortran.outline import Outline, Unit
from opari_py.languages.fortran.statements import NAME, Kind
from opari_py.languages.site import Span

_COUNTER = re.compile(rf"(?:{NAME}:)?do\d*,?({NAME})=")
_TARGET = re.compile(rf"({NAME})=")
_INDEX = re.compile(rf",({NAME})=(?=[^=]*,)|[(,:]({NAME})=(?=[^=,]*:)")
_HAS_INDEX = re.compile(r"(?:^|\))(?:read|write|print|forall)|concurrent\(|\(/|\[")
_STATEMENT_FUNCTION = re.compile(rf"({NAME})\([\w$,]*\)=")
_MACRO = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|.)*)")
_INCLUDE = re.compile(r"(?m)^[ \t]*#[ \t:]*include")
_PREPROCESSOR_LINE = re.compile(r"(?m)^[ \t]*#")
_COMMENT = re.compile(r"(?im)^[ \t]*[!c*]\$omp[^!\r\n]*(![^\r\n]*)|^[ \t]*(!(?!\$)[^\r\n]*)")
_KEYWORD = re.compile(r"(\((?:[^()]|\([^()]*\))*\))|\w+")


class FortranSyntax(Syntax):
    is_fortran = True

    def __init__(self, text: str, fixed: bool) -> None:
        """Raises TooDeep."""
        super().__init__(text)
        self._dialect = Fortran(fixed, None)
        self._outline = Outline(text, scanner.read(text, fixed=fixed))
        self._items = [item for item in self._outline.items if isinstance(item, Item)]
        self._starts = [item.start for item in self._items]
        self._declarations = Declarations(self._outline)

    def _within(self, span: Span) -> list[Item]:
        return self._items[bisect_left(self._starts, span.start) : bisect_left(self._starts, span.end)]

    @cached_property
    def loops(self) -> list[Loop]:
        outline, loops = self._outline, []
        for construct in outline.opened.values():
            if construct.kind in (Kind.DO, Kind.CONCURRENT) and construct.last is not None:
                first, last = outline.item(construct.first), outline.item(construct.last)
                counter = _COUNTER.match(first.text)
                header = f"do {first.text[counter.start(1) :]}" if counter else first.text
                loops.append(Loop(Span(first.start, last.end), header, counter[1] if counter else ""))
        return loops

    @cached_property
    def _units(self) -> dict[Item, Unit | None]:
        items = enumerate(self._outline.items)
        return {item: self._outline.unit_at(index) for index, item in items if isinstance(item, Item) and not item.api}

    @cached_property
    def _macros(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = defaultdict(set)
        for name, body in _MACRO.findall(self.text.lower()):
            names[name] |= names_in(body)
        return names

    @cached_property
    def abbreviations(self) -> dict[str, set[str]]:
        names = defaultdict(set, self._macros)
        # A statement function looks like an assignment to an array, and stands before its unit's first loop.
        past_first_loop = set()
        for item, unit in self._units.items():
            if _COUNTER.match(item.text) and statements.opening(item.text):
                past_first_loop.add(unit)
            head = unit not in past_first_loop and _STATEMENT_FUNCTION.match(item.text)
            if head and not self._is_array(unit, head[1]):
                names[head[1]] = names[head[1]] | names_in(item.text)
        return names

    @cached_property
    def procedures(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = defaultdict(set)
        for item, unit in self._units.items():
            if unit and unit.heading and unit.heading.is_procedure:
                names[unit.heading.name] |= names_in(item.as_written(self.text).lower())
        return names

    def is_array(self, span: Span, name: str) -> bool:
        """Whether the file declares it as one for the code there."""
        return any(self._is_array(self._units.get(item), name) for item in self._within(span))

    def _is_array(self, unit: Unit | None, name: str) -> bool:
        declared = self._declarations.of(unit, name)
        return declared is not None and "array" in declared[1]

    def hides_code(self, span: Span) -> bool:
        """Whether the compiler may read statements there that the text does not show."""
        is_included = any(statement.startswith("include'") for statement in self.statements(span))
        has_macro = bool(_INCLUDE.search(self.text)) or not names_in(self.code(span)).isdisjoint(self._macros)
        return is_included or has_macro or bool(_PREPROCESSOR_LINE.search(self.text, *span))

    def code(self, span: Span) -> str:
        return "\n".join(item.as_written(self.text).lower() for item in self._within(span) if item.api is None)

    def statements(self, span: Span) -> list[str]:
        found = [item.text for item in self._within(span) if item.api is None]
        if len(found) == 3 and statements.is_if_then(found[0]) and found[2] == "endif":
            return [found[0].removesuffix("then") + found[1]]
        return found

    def is_empty(self, span: Span, brackets: str = "") -> bool:
        return not self._within(span) and not _PREPROCESSOR_LINE.search(self.text, *span)

    def begins_statement(self, offset: int) -> bool:
        return True

    def comments(self, directive: Span) -> list[str]:
        return [after or alone for after, alone in _COMMENT.findall(self.text[directive.start : directive.end])]

    def directive(self, text: str, like: Span) -> str:
        sentinel = self.text[like.start : like.end].lstrip()[:5]
        if sentinel.isupper():
            text = _KEYWORD.sub(lambda word: word[1] or word[0].upper(), text)
        lines = self._dialect.lay_out(f"!$omp {text}", self.indent(like.start))
        return "".join(line.replace("!$omp", sentinel, 1) + self.newline for line in lines)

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
        """Those of implied DO loops, FORALL and DO CONCURRENT; perhaps also the keyword of an argument."""
        holders = filter(_HAS_INDEX.search, self.statements(span))
        return {listed or ranged for statement in holders for listed, ranged in _INDEX.findall(statement)}
