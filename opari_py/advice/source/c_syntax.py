"""C and C++ for the rules."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from opari_py.advice.source.syntax import NAME, Loop, Syntax, names_in
from opari_py.languages.c.functions import Functions
from opari_py.languages.c.lexer import lex
from opari_py.languages.c.statements import Statements, takes_statement
from opari_py.languages.c.tokens import Unclear
from opari_py.languages.c.unit import read_unit
from opari_py.languages.site import Span

_LOOP = re.compile(r"(?<![\w$])(?:for|while|do)(?![\w$])")
_COUNTER = re.compile(rf"for\s*\([^;=]*?({NAME})\s*=[^;]*;")
_ONCE = re.compile(r"while\s*\(\s*(?:0|false)\s*\)\s*;\Z")
_CHANGED = re.compile(
    rf"(?<![\w$.>])({NAME})\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--|[(,=]\s*&)\s*({NAME})(?![\w$\[.])"
)
_COMMENT = re.compile(r"(?s)/\*.*?\*/|//[^\r\n]*")
_BRACED_IF = re.compile(r"(if\([^;{}]*\))\{([^;{}]*;)\}")


class CSyntax(Syntax):
    is_fortran = False

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._unit = read_unit(text, preprocessed=False)

    def _walker(self, offset: int) -> Statements:
        return Statements(self._unit, self._unit.conditionals.configuration(offset), assume=True)

    @cached_property
    def loops(self) -> list[Loop]:
        code, loops = self._unit.code, []
        for keyword in _LOOP.finditer(code):
            walker = self._walker(keyword.start())
            with suppress(Unclear):
                span = Span(keyword.start(), walker.statement(keyword.start()))
                header = code[
                    span.start : keyword.end() if keyword[0] == "do" else walker.bracketed(keyword.end(), "(")
                ]
                if keyword[0] != "do" or not _ONCE.search(code, max(span.start, span.end - 80), span.end):
                    counter = _COUNTER.match(header)
                    loops.append(Loop(span, header, counter[1] if counter else ""))
        return loops

    @cached_property
    def abbreviations(self) -> dict[str, set[str]]:
        return {name: names_in(" ".join(each.body for each in macros)) for name, macros in self._unit.macros.items()}

    @cached_property
    def procedures(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = defaultdict(set)
        for function in Functions(self._unit).all:
            names[function.short_name] |= names_in(self.code(function.body))
        return names

    def code(self, span: Span) -> str:
        return self._unit.code[span.start : span.end].replace("#", " ")

    def statements(self, span: Span) -> list[str]:
        # A declaration's two words must not run into one name.
        code = re.sub(r"\s+", "", re.sub(r"(?<=\w)\s+(?=\w)", "@", self._unit.code[span.start : span.end]))
        code = code[1:-1] if code.startswith("{") else code
        return [statement for statement in _BRACED_IF.sub(r"\1\2", code).split(";") if statement]

    def is_empty(self, span: Span, brackets: str = "") -> bool:
        if "".join(self._unit.code[span.start : span.end].split()) not in ("", brackets):
            return False
        lexed = lex(self.text[span.start : span.end])
        return not lexed.lines and not lexed.markers

    def begins_statement(self, offset: int) -> bool:
        before = self._walker(offset).previous(offset)
        if pragma := self._unit.pragmas.get(before.start):
            return not takes_statement(pragma) and self.begins_statement(before.start)
        return before.text in (";", "{", "}")

    def comments(self, directive: Span) -> list[str]:
        return _COMMENT.findall(self.text, *directive)

    def directive(self, text: str, like: Span) -> str:
        return f"{self.indent(like.start)}#pragma omp {text}{self.newline}"

    def assigned(self, span: Span) -> set[str]:
        return {before or after for before, after in _CHANGED.findall(self.code(span))}
