"""Finds directives in their three spellings: `#pragma`, `_Pragma` and attributes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Association, Directive, DirectiveSyntaxError, parse
from opari_py.languages.c.lexer import Lexed, clean
from opari_py.languages.lexing import after_brackets
from opari_py.languages.site import Form, Obstacle, Span, unparsed

_SENTINEL = re.compile(r"(?s)\s*(omp|pomp|acc)\b(.*)")
_NEAR_SENTINEL = re.compile(r"((?i:[omp]{2,3}|openmp))\s+|(?=parallel\s+for\b)")
_OPERATOR = re.compile(r'_Pragma(?<!\w_Pragma)\s*\(\s*(?:L|u8|[uU])?(")\s*\)')
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
_ATTRIBUTE = re.compile(r"\[\s*\[(?:[^\[\];]{0,200},)?\s*(?:using\s+(?:__)?omp(?:__)?\s*:|(?:__)?omp(?:__)?\s*::)")
_ATTRIBUTE_DIRECTIVE = re.compile(r"\b(?:__)?(?:directive|decl)(?:__)?\s*\(")
_SINGLE_DIRECTIVE = re.compile(r"\[\s*\[[\w\s:]+\($")


@dataclass(frozen=True, slots=True)
class Pragma:
    """Only an attribute can hold several directives; `is_alone` says that it holds one and nothing else."""

    span: Span
    form: Form
    directives: tuple[Directive, ...]
    obstacle: Obstacle | None = None
    is_alone: bool = True

    @property
    def takes_statement(self) -> bool:
        return any(each.association is not Association.NONE and not each.is_end for each in self.directives)

    @property
    def is_transparent(self) -> bool:
        """Whether the compiler reads on as if it were not there."""
        is_for_compiler = any(each.api != "pomp" and each.is_executable for each in self.directives)
        return not (is_for_compiler or self.takes_statement)


def find_pragmas(text: str, lexed: Lexed) -> list[Pragma]:
    found = [*_lines(lexed), *_operators(text, lexed.code), *_attributes(text, lexed.code)]
    return sorted(found, key=lambda pragma: pragma.span)


def misspelt_sentinels(lexed: Lexed) -> Iterator[tuple[int, Diagnostic]]:
    """Lines that were surely meant for OpenMP, and that the compiler will pass over."""
    for line in lexed.lines:
        if line.keyword == "pragma" and (match := _NEAR_SENTINEL.match(line.text)) and match[1] != "omp":
            with suppress(DirectiveSyntaxError):
                if (meant := parse("omp", line.text[match.end() :])).leaves:
                    message = f"this is no OpenMP directive; did you mean '#pragma omp {meant.name}'?"
                    yield line.start, Diagnostic("warning", message, "unknown-directive")


def _pragma(span: Span, form: Form, api: str, texts: list[str], is_alone: bool = True) -> Pragma:
    try:
        return Pragma(span, form, tuple(parse(api, text.strip()) for text in texts), None, is_alone)
    except DirectiveSyntaxError as error:
        return Pragma(span, form, (unparsed(api, texts[0]),), Obstacle("bad-directive", f"it does not parse: {error}"))


def _lines(lexed: Lexed) -> Iterator[Pragma]:
    for line in lexed.lines:
        if line.keyword == "pragma" and (match := _SENTINEL.match(line.text)):
            yield _pragma(Span(line.start, line.end), Form.LINE, match[1], [match[2]])


def _operators(text: str, code: str) -> Iterator[Pragma]:
    for operator in _OPERATOR.finditer(code):
        literal = _STRING.match(clean(text[operator.start(1) : operator.end()]))
        if literal and (match := _SENTINEL.match(clean(re.sub(r'\\(["\\])', r"\1", literal[1])))):
            yield _pragma(Span(*operator.span()), Form.OPERATOR, match[1], [match[2]])


def _attributes(text: str, code: str) -> Iterator[Pragma]:
    position = 0
    while "omp" in code and (attribute := _ATTRIBUTE.search(code, position)):
        start = attribute.start()
        position = after_brackets(code, start)
        spans = [
            Span(match.end(), after_brackets(code, match.end() - 1) - 1)
            for match in _ATTRIBUTE_DIRECTIVE.finditer(code, start, position)
        ]
        if spans:
            is_alone = bool(_SINGLE_DIRECTIVE.match(code[start : spans[0].start]))
            is_alone &= "".join(code[spans[0].end : position].split()) == ")]]"
            texts = [" ".join(clean(text[span.start : span.end]).splitlines()) for span in spans]
            yield _pragma(Span(start, position), Form.ATTRIBUTE, "omp", texts, is_alone)
