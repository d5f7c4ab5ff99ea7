"""Loop heads and steady expressions in C and C++. `languages/expressions.py` says what each answer means."""

import re
from collections.abc import Set

from opari_py.languages.c.functions import Functions
from opari_py.languages.c.statements import Statements
from opari_py.languages.c.tokens import Unclear
from opari_py.languages.c.unit import Unit
from opari_py.languages.expressions import LoopControl
from opari_py.languages.site import Site, Span

_NAME = re.compile(r"(?<![\w$.])(?<!->)[A-Za-z_$][\w$]*")
_ARITHMETIC = re.compile(r"(?:[\w\s*/%]|[-+](?![-+])|(?<![\w\s)])\s*\(|\))*")
_CONSTANT = re.compile(r"(?:\d\w*|[-+*/%()\s<])+")
_FOR = re.compile(r"\bfor\b")
_COUNTED = re.compile(r"(?s)\s*([^=;]*?)(?<![\w$])([A-Za-z_$][\w$]*)\s*=([^;]*);(.*)")
_OVER_RANGE = re.compile(r"(?s)[^;]*?([A-Za-z_$][\w$]*)\s*:(?!:)([^;]*)")
_INTEGER = r"const|unsigned|signed|long|short|int|(?:std::)?(?:size|ptrdiff|u?int\d+)_t"
_NUMBER = rf"{_INTEGER}|float|double"


class CExpressions:
    def __init__(self, unit: Unit, functions: Functions) -> None:
        self.unit = unit
        self.functions = functions

    def loop_controls(self, site: Site) -> tuple[LoopControl, ...] | None:
        depth = site.directive.loop_depth
        if site.block is None or depth is None:
            return None
        walker = Statements(self.unit, self.unit.conditionals.configuration(site.span.start), assume=True)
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
        names: set[str] = set()
        pending = set(_NAME.findall(expression))
        while pending:
            names.add(name := pending.pop())
            pending |= {word for macro in self.unit.macros.get(name, ()) for word in _NAME.findall(macro.body)} - names
        return {name for name in names if not self._is_constant(name)}

    def is_local(self, site: Site, name: str) -> bool:
        return self._is_automatic(site, name, _NUMBER) and not self._has_alias(site, name)

    def may_have_variable_length(self, site: Site, name: str) -> bool:
        function = self.functions.at(site.span.start)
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

    def _is_constant(self, name: str) -> bool:
        macros = self.unit.macros.get(name)
        return macros is not None and all(_CONSTANT.fullmatch(macro.body) for macro in macros)

    def _is_automatic(self, site: Site, name: str, type_words: str) -> bool:
        """A parameter of such a type, or an automatic variable of a block that is still open at the site."""
        function = self.functions.at(site.span.start)
        if function is None or name in self.unit.macros:
            return False
        before = self.unit.code[function.span.start : site.span.start]
        closed = 1
        while closed:
            before, closed = re.subn(r"\{[^{}]*\}", ";", before)
        word = re.escape(name)
        if re.search(rf"\b(?:static|extern|_Thread_local|thread_local|__thread)\b[^;{{]*\b{word}\b[^;{{]*;", before):
            return False
        of_type = rf"(?:(?:{type_words})\s+)++"
        return bool(re.search(rf"(?:[(,]\s*{of_type}|[;{{]\s*{of_type}(?:[^;(){{}}]*,\s*)?){word}\s*[=,;)]", before))

    def _has_alias(self, site: Site, name: str) -> bool:
        """Whether a macro, pointer, reference or lambda of its function can stand for it."""
        function, word = self.functions.at(site.span.start), _word(name)
        assert function
        alias = rf"&[\s(]*{word}|&\s*\w+\s*[={{(]\s*{word}|ref\s*\(\s*{word}|\[\s*&"
        in_macro = any(re.search(word, macro.body) for macros in self.unit.macros.values() for macro in macros)
        return in_macro or self._holds(function.body, alias)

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
