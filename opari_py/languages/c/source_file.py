"""C and C++ as a `SourceFile`, which says what each answer means."""

import re
from collections.abc import Set
from contextlib import suppress
from functools import cached_property

from opari_py.languages.c.functions import Functions
from opari_py.languages.c.lexer import lex
from opari_py.languages.c.sketching import sketch
from opari_py.languages.c.statements import Statements
from opari_py.languages.c.tokens import Unclear
from opari_py.languages.c.unit import Unit
from opari_py.languages.reaching import reachable
from opari_py.languages.site import Site, Span
from opari_py.languages.sketch import Sketch
from opari_py.languages.source_file import NAME, Loop, LoopControl, Procedure, SourceFile, names_in

_NAME = re.compile(r"(?<![\w$.])(?<!->)[A-Za-z_$][\w$]*")
_ARITHMETIC = re.compile(r"(?:[\w\s*/%]|[-+](?![-+])|(?<![\w\s)])\s*\(|\))*")
_CONSTANT = re.compile(r"(?:\d\w*|[-+*/%()\s<])+")
_FOR = re.compile(r"\bfor\b")
_LOOP = re.compile(r"(?<![\w$])(?:for|while|do)(?![\w$])")
_ONCE = re.compile(r"while\s*\(\s*(?:0|false)\s*\)\s*;\Z")
_CHANGED = re.compile(
    rf"(?<![\w$.>])({NAME})\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--|[(,=]\s*&)\s*({NAME})(?![\w$\[.])"
)
_BRACED_IF = re.compile(r"(if\([^;{}]*\))\{([^;{}]*;)\}")
_COUNTED = re.compile(r"(?s)\s*([^=;]*?)(?<![\w$])([A-Za-z_$][\w$]*)\s*=([^;]*);(.*)")
_OVER_RANGE = re.compile(r"(?s)[^;]*?([A-Za-z_$][\w$]*)\s*:(?!:)([^;]*)")
_INTEGER = r"const|unsigned|signed|long|short|int|(?:std::)?(?:size|ptrdiff|u?int\d+)_t"
_NUMBER = rf"{_INTEGER}|float|double"
# A member function, such as `v.size()`, is taken to tell a size.
_CALLED = re.compile(r"(?<![\w$.])(?<!->)([A-Za-z_$][\w$]*)\s*\(")
_WITHOUT_EFFECT = re.compile(rf"{_NUMBER}|sizeof|f?min|f?max|[fl]?abs|floor|ceil|sqrt|pow|strlen|c?begin|c?end")
# The first name that such a declaration declares, and any more up to an initialiser.
_THREAD_LOCAL = re.compile(r"\b(?:_Thread_local|thread_local|__thread)\b[^;={(,]*?(\b\w+\s*(?:,[^;={(]*)?)[;={(\[]")


class CSourceFile(SourceFile):
    def __init__(self, text: str, unit: Unit, functions: Functions) -> None:
        self._text = text
        self.unit = unit
        self.definitions = functions

    @cached_property
    def loops(self) -> list[Loop]:
        code, loops = self.unit.code, []
        for keyword in _LOOP.finditer(code):
            walker = Statements.at(self.unit, keyword.start())
            with suppress(Unclear):
                span = Span(keyword.start(), walker.statement(keyword.start()))
                header = "do" if keyword[0] == "do" else code[span.start : walker.bracketed(keyword.end(), "(")]
                if keyword[0] != "do" or not _ONCE.search(code, max(span.start, span.end - 80), span.end):
                    control = _control(header.partition("(")[2][:-1]) if keyword[0] == "for" else None
                    loops.append(Loop(span, header, control.counter if control else ""))
        return loops

    @cached_property
    def abbreviations(self) -> dict[str, set[str]]:
        return {name: names_in(" ".join(each.body for each in macros)) for name, macros in self.unit.macros.items()}

    @cached_property
    def functions(self) -> list[Procedure]:
        return [Procedure(function.short_name, function.body) for function in self.definitions.all]

    def sketch(self) -> Sketch:
        return sketch(self._text, self.unit.code, self.definitions)

    def code(self, span: Span) -> str:
        return self.unit.code[span.start : span.end].replace("#", " ")

    def statements(self, span: Span) -> list[str]:
        # A declaration's two words must not run into one name.
        code = re.sub(r"\s+", "", re.sub(r"(?<=\w)\s+(?=\w)", "@", self.unit.code[span.start : span.end]))
        code = code[1:-1] if code.startswith("{") else code
        return [statement for statement in _BRACED_IF.sub(r"\1\2", code).split(";") if statement]

    def is_empty(self, span: Span, brackets: str = "") -> bool:
        if "".join(self.unit.code[span.start : span.end].split()) not in ("", brackets):
            return False
        lexed = lex(self._text[span.start : span.end])
        return not lexed.lines and not lexed.markers

    def begins_statement(self, offset: int) -> bool:
        before = Statements.at(self.unit, offset).previous(offset)
        if pragma := self.unit.pragmas.get(before.start):
            return not pragma.takes_statement and self.begins_statement(before.start)
        return before.text in (";", "{", "}")

    def assigned(self, span: Span) -> set[str]:
        return {before or after for before, after in _CHANGED.findall(self.code(span))}

    def loop_controls(self, site: Site) -> tuple[LoopControl, ...] | None:
        depth = site.directive.loop_depth
        if site.block is None or depth is None:
            return None
        walker = Statements.at(self.unit, site.span.start)
        controls, position = [], site.block.start
        for level in range(depth):
            keyword = (_FOR.search if level else _FOR.match)(self.unit.code, position, site.block.end)
            if keyword is None:
                return None
            try:
                position = walker.bracketed(keyword.end(), "(")
            except Unclear:
                return None
            head = self.unit.code[keyword.end() : position].strip()[1:-1]
            # A `#` is where the preprocessor chooses among heads.
            if "#" in self.unit.code[site.block.start : position] or not (control := _control(head)):
                return None
            controls.append(control)
        return tuple(controls)

    def variables_in(self, site: Site, expression: str) -> set[str]:
        macros = self.unit.macros
        names = reachable(
            _NAME.findall(expression), lambda name: _NAME.findall(" ".join(each.body for each in macros.get(name, ())))
        )
        return {name for name in names if not self._is_constant(name)}

    def is_local(self, site: Site, name: str) -> bool:
        return self._is_automatic(site, name, _NUMBER) and not self._has_alias(site, name)

    def may_have_variable_length(self, site: Site, name: str) -> bool:
        function = self.definitions.at(site.span.start)
        declarator = re.compile(rf"(?:(?:\w\s|[,*])\s*{re.escape(name)}\s*|\btypedef\b[^;\[]*)((?:\[[^]]*\]\s*)+)")
        sizes = declarator.findall(self.unit.code, function.span.start if function else 0, site.span.start)
        return any(self.variables_in(site, each) for each in sizes)

    def why_unsteady(self, site: Site, expression: str, shared: Set[str], copied: Set[str]) -> str | None:
        if not _ARITHMETIC.fullmatch(expression) or re.search(r"(?:^|[-+*/%(])\s*\*", expression):
            return f"'{expression.strip()}' is more than arithmetic on plain variables"
        for name in sorted(self.variables_in(site, expression) - copied):
            if not self._is_automatic(site, name, _INTEGER):
                return f"'{name}' is not known to be an integer of this function's own"
            assert site.block
            if self._has_alias(site, name) or self._holds(site.block, _word(name)):
                return f"'{name}' may change while the construct runs"
        return None

    def why_bounds_unsteady(self, site: Site, bounds: str, shared: Set[str], copied: Set[str]) -> str | None:
        """Only what the file shows counts. A bound that is unsteady unseen would already fail with GCC and Clang."""
        assert site.block
        macros, names = self.unit.macros, self.variables_in(site, bounds) - copied
        text = " ".join((bounds, *(macro.body for name in sorted(names) for macro in macros.get(name, ()))))
        for name in _CALLED.findall(text):
            if not (name in macros or name.isupper() or _WITHOUT_EFFECT.fullmatch(name)):
                return f"'{name}' may be a function with effects"
        if own := names & self.threadprivate:
            return f"'{min(own)}' is threadprivate"
        if changed := names & self.assigned(site.block):
            return f"'{min(changed)}' may change while the construct runs"
        return None

    @cached_property
    def threadprivate(self) -> set[str]:
        directives = (each for pragma in self.unit.pragmas.values() for each in pragma.directives)
        listed = (each.argument.text for each in directives if each.name == "threadprivate" and each.argument)
        return names_in(" ".join((*listed, *_THREAD_LOCAL.findall(self.unit.code))))

    def _is_constant(self, name: str) -> bool:
        macros = self.unit.macros.get(name)
        return macros is not None and all(_CONSTANT.fullmatch(macro.body) for macro in macros)

    def _is_automatic(self, site: Site, name: str, type_words: str) -> bool:
        """A parameter of such a type, or an automatic variable of a block that is still open at the site."""
        function = self.definitions.at(site.span.start)
        if function is None or name in self.unit.macros:
            return False
        before = self.unit.code[function.span.start : site.span.start]
        closed = 1
        while closed:
            before, closed = re.subn(r"\{[^{}]*\}", ";", before)
        word = re.escape(name)
        if re.search(rf"\b(?:static|extern|_Thread_local|thread_local|__thread)\b[^;{{]*\b{word}\b[^;{{]*;", before):
            return False
        of_type = rf"(?>(?:(?:{type_words})\s+)+)"
        return bool(re.search(rf"(?:[(,]\s*{of_type}|[;{{]\s*{of_type}(?:[^;(){{}}]*,\s*)?){word}\s*[=,;)]", before))

    def _has_alias(self, site: Site, name: str) -> bool:
        """Whether a macro, pointer, reference or lambda of its function can stand for it."""
        function, word = self.definitions.at(site.span.start), _word(name)
        assert function
        alias = rf"&[\s(]*{word}|&\s*\w+\s*[={{(]\s*{word}|ref\s*\(\s*{word}|\[\s*&"
        in_macro = any(re.search(word, macro.body) for macros in self.unit.macros.values() for macro in macros)
        # C++ may bind a reference to an argument or an initialiser.
        passed = rf"(?:(?<!\w)(?!(?:if|while|switch)\b)\w+\s*[({{]|[=>]\s*\{{)(?:[^;(){{}}]*,)?\s*{word}\s*[,)}}]"
        return in_macro or self._holds(function.body, alias) or self._holds(Span(function.body.start, site.end), passed)

    def _holds(self, span: Span, pattern: str) -> bool:
        return re.compile(pattern).search(self.unit.code, *span) is not None


def _word(name: str) -> str:
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"


def _control(head: str) -> LoopControl | None:
    if counted := _COUNTED.fullmatch(head):
        declaration, counter, start, rest = counted.groups()
        rest = re.sub(rf"(?<![\w$.>]){re.escape(counter)}(?![\w$])", " ", rest)
        return LoopControl(counter, bool(declaration.strip()), f"{start};{rest}")
    ranged = _OVER_RANGE.fullmatch(head)
    return LoopControl(ranged[1], True, ranged[2]) if ranged else None
