"""Fortran, in both forms, for the rules."""

import re
from bisect import bisect_left
from functools import cached_property

from opari_py.advice.source.syntax import Loop, Syntax, names_in
from opari_py.instrument.dialects.fortran import Fortran
from opari_py.languages.fortran import scanner, statements
from opari_py.languages.fortran.items import Item
from opari_py.languages.fortran.outline import Outline
from opari_py.languages.fortran.statements import NAME, Kind
from opari_py.languages.site import Span

_COUNTER = re.compile(rf"(?:{NAME}:)?do\d*,?({NAME})=")
_TARGET = re.compile(rf"({NAME})=")
_IMPLIED_DO = re.compile(rf",({NAME})=[^=]*,")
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
        names = self.counters(span)
        for statement in self.statements(span):
            action = statement[statements.action_start(statement) :]
            if action.startswith(("call", "read(")) and "=" not in statements.skeleton(action):
                names |= names_in(action)
            elif target := _TARGET.match(action):
                names.add(target[1])
        return names

    def counters(self, span: Span) -> set[str]:
        """The variables of DO loops and implied ones. A parallel region makes them private throughout."""
        transfers = (each for each in self.statements(span) if re.search(r"(?:^|\))(?:read|write|print)", each))
        implied = {name for statement in transfers for name in _IMPLIED_DO.findall(statement)}
        return implied | {loop.variable for loop in self.loops_within(span) if loop.variable}
