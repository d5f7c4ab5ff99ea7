"""Separates code from comments, literals and preprocessor lines.

The result is a text of the same length in which only code is left, so that later passes find tokens and brackets
with regular expressions, and look only at the parts of a file that hold a directive.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from opari_py.languages.kinds import USER_MARKER
from opari_py.languages.lexing import MARKER, first_offset, line_marker
from opari_py.languages.site import LineMarker

_ANY_MARKER = r'\n# \d+ "'
_SPLICE = r"\\[ \t]*+\r?\n"
_COMMENT = rf"/\*(?>(?:[^*]++|\*(?!/))*)(?:\*/)?|//(?>(?:[^\\\n]++|{_SPLICE}|\\)*)"
_STRING = rf'"(?>(?:[^"\\\n]++|{_SPLICE}|\\.)*)"?'
_CHARACTER = rf"'(?>(?:[^'\\\n]++|{_SPLICE}|\\.)*)'?"
_NUMBER = r"(?<!\w)\d(?>(?:\w|'\w)*)"

_NOT_CODE = re.compile(rf"{_COMMENT}|{_STRING}|{_CHARACTER}|#|{_SPLICE}")
_RAW_PREFIX = re.compile(r"(?<![\w$])(?:u8|[uUL])?R\Z")
_RAW_OPENING = re.compile(r'"([^\s()\\]{0,16})\(')
_NUMBER_BEFORE = re.compile(r"(?<![\w'])\d[\w'.]*\Z")
_REST_OF_LINE = re.compile(rf"(?>(?:[^\n\\/\"'\d]++|{_SPLICE}|{_COMMENT}|{_STRING}|{_NUMBER}|{_CHARACTER}|[^\n])*)\n?")
_COMMENT_OR_LITERAL = re.compile(rf"({_STRING}|{_NUMBER}|{_CHARACTER})|{_COMMENT}")
_KEYWORD = re.compile(r"\s*([A-Za-z_]*)\s*")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class PreprocessorLine(NamedTuple):
    """From its `#` to the start of the next line. `text` follows the keyword, without comments or splices."""

    start: int
    end: int
    keyword: str
    text: str


@dataclass(frozen=True, slots=True)
class Lexed:
    """In `code`, a literal is a quote and blanks; comments and preprocessor lines are blanks."""

    code: str
    lines: tuple[PreprocessorLine, ...]
    markers: tuple[LineMarker, ...]


def clean(text: str) -> str:
    """Without line splices and comments."""
    if "\\" in text:
        text = re.sub(_SPLICE, "", text)
    return _COMMENT_OR_LITERAL.sub(lambda match: match[1] or " ", text) if "/" in text else text


def lex(text: str, *, preprocessed: bool = False, system_headers: frozenset[str] = frozenset()) -> Lexed:
    """In preprocessed text, what came from system headers is blanked too, but for those in `system_headers`."""
    return _lex(text, preprocessed, system_headers)


@lru_cache(maxsize=1)  # the scanner asks, and then the layout of a mirror
def _lex(text: str, preprocessed: bool, system_headers: frozenset[str]) -> Lexed:
    pieces: list[str] = []
    lines: list[PreprocessorLine] = []
    markers: list[LineMarker] = []
    system_files: set[str | None] = set()
    done = position = first_offset(text)
    pieces.append(" " * done)
    at_line_start = True
    while match := _NOT_CODE.search(text, position):
        start, end = match.span()
        kind = text[start]
        between = text[done:start]
        if kind in "#/":
            _, newline, tail = between.rpartition("\n")
            at_line_start = (at_line_start or bool(newline)) and not tail.strip()
        if kind == "#":
            if not at_line_start:
                position = end
                continue
            line = _preprocessor_line(text, start)
            end = line.end
            if marker := MARKER.match(line.text) if line.keyword in ("", "line") else None:
                markers.append(line_marker(marker, end, _ESCAPES))
                file = markers[-1].file
                # A user's file is flagged 3 as well, wherever a system macro expands; but not when it is entered.
                if preprocessed and {"1", "3"} <= set((marker[3] or "").split()) and file not in system_headers:
                    system_files.add(file)
                if file in system_files:
                    end = _next_marker(_ANY_MARKER if system_headers else USER_MARKER, text, end)
            else:
                lines.append(line)
        elif kind == "'" and _NUMBER_BEFORE.search(text, max(start - 80, 0), start):
            position = start + 1
            continue
        elif kind == '"' and text[start - 1] == "R":
            end = _raw_string_end(text, start) or end
        is_literal = kind in "\"'"
        at_line_start = at_line_start and not is_literal
        pieces += (between, ('"' if is_literal else "").ljust(end - start))
        done = position = end
    # A `#` that is left is no directive, and later passes use that character for their own marks.
    code = "".join((*pieces, text[done:])).replace("#", " ").replace("<%", "{ ").replace("%>", " }")
    return Lexed(code, tuple(lines), tuple(markers))


def _preprocessor_line(text: str, start: int) -> PreprocessorLine:
    rest = _REST_OF_LINE.match(text, start + 1)
    assert rest is not None
    content = clean(rest[0])
    keyword = _KEYWORD.match(content)
    assert keyword is not None
    return PreprocessorLine(start, rest.end(), keyword[1], content[keyword.end() :].strip())


def _next_marker(pattern: str, text: str, position: int) -> int:
    marker = re.compile(pattern).search(text, position - 1)
    return marker.start() + 1 if marker else len(text)


def _raw_string_end(text: str, quote: int) -> int | None:
    opening = _RAW_OPENING.match(text, quote)
    if not opening or not _RAW_PREFIX.search(text, max(quote - 3, 0), quote):
        return None
    closing = f'){opening[1]}"'
    found = text.find(closing, opening.end())
    return found + len(closing) if found >= 0 else len(text)
