"""A file made ready for walking: its code, with a `#` at each thing that a walker must stop at."""

import re
from dataclasses import dataclass, field

from opari_py.diagnostics import Diagnostic
from opari_py.languages.c.conditionals import Conditional, Conditionals
from opari_py.languages.c.lexer import lex
from opari_py.languages.c.pragmas import Pragma, find_pragmas, misspelt_sentinels
from opari_py.languages.site import LineMarker, Span

_DEFINITION = re.compile(r"(?s)(\w+)(\([^)]*\))?(.*)")


@dataclass(frozen=True, slots=True)
class Macro:
    takes_arguments: bool
    body: str
    parameters: tuple[str, ...] = ()


@dataclass(slots=True)
class Unit:
    code: str
    is_raw: bool
    conditionals: Conditionals
    # Each by the offset of its `#` in `code`.
    pragmas: dict[int, Pragma] = field(default_factory=dict)
    includes: set[int] = field(default_factory=set)
    # The definitions that the file itself gives each macro.
    macros: dict[str, list[Macro]] = field(default_factory=dict)
    markers: tuple[LineMarker, ...] = ()
    warnings: tuple[tuple[int, Diagnostic], ...] = ()
    # What walkers have worked out, where it holds in every configuration.
    closings: dict[int, int] = field(default_factory=dict)
    neutral: dict[tuple[Conditional, str], bool] = field(default_factory=dict)
    shapes: dict[str, "str | None"] = field(default_factory=dict)


def read_unit(text: str, *, preprocessed: bool, system_headers: frozenset[str] = frozenset()) -> Unit:
    lexed = lex(text, preprocessed=preprocessed, system_headers=system_headers)
    conditionals = Conditionals(lexed.lines, len(text))
    unit = Unit(
        lexed.code, not preprocessed, conditionals, markers=lexed.markers, warnings=tuple(misspelt_sentinels(lexed))
    )
    dead = conditionals.dead_spans()
    pragmas = find_pragmas(text, lexed)
    includes = [line for line in lexed.lines if line.keyword in ("include", "include_next", "embed")]
    marks = [pragma.span for pragma in pragmas] + [Span(line.start, line.end) for line in includes]
    marks += (Span(start, start + 1) for start in conditionals.owners)
    unit.code = _overwrite(_overwrite(lexed.code, marks, "#"), dead, " ")
    unit.pragmas = {pragma.span.start: pragma for pragma in pragmas if unit.code[pragma.span.start] == "#"}
    unit.includes = {line.start for line in includes}
    for line in lexed.lines if unit.is_raw else ():
        if line.keyword == "define" and (definition := _DEFINITION.match(line.text)):
            parameters = tuple(re.findall(r"\w+|\.\.\.", definition[2] or ""))
            macro = Macro(bool(definition[2]), definition[3].strip(), parameters)
            unit.macros.setdefault(definition[1], []).append(macro)
    return unit


def _overwrite(code: str, spans: list[Span], first: str) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if done <= start < end:
            pieces += (code[done:start], first.ljust(end - start))
            done = end
    return "".join((*pieces, code[done:]))
