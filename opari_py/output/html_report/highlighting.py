"""Splits source text into lines of coloured pieces."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.token import Token, is_token_subtype

# A line is its pieces, each a style's letter followed by text.
Line = list[str]

PLAIN, DIRECTIVE = "p", "d"
_LEXERS = {"c": "cpp", "fortran-free": "fortran", "fortran-fixed": "fortranfixed", "python": "python"}
_STYLES = (
    (Token.Comment.Preproc, "k"),
    (Token.Comment.PreprocFile, "s"),
    (Token.Comment, "c"),
    (Token.Keyword, "k"),
    (Token.Literal.String, "s"),
    (Token.Literal.Number, "s"),
)
_DIRECTIVE = re.compile(r"(?:\s*#\s*(?:pragma\s+)?|\s*!\$|[c*]\$)(?:p?omp|acc)\b", re.IGNORECASE)


def plain(lines: list[str]) -> list[Line]:
    return [[(DIRECTIVE if _DIRECTIVE.match(line) else PLAIN) + line] for line in lines]


def highlighted(lines: list[str], language: str) -> list[Line]:
    coloured: list[Line] = [[]]
    for style, pieces in groupby(_pieces("\n".join([*lines, ""]), language), key=lambda piece: piece[0]):
        first, *others = "".join(text for _, text in pieces).split("\n")
        coloured[-1].append(style + first)
        coloured += ([style + text] for text in others)
    # A lexer that drops or adds anything must not change what is shown.
    if ["".join(piece[1:] for piece in line) for line in coloured[:-1]] != lines:
        return plain(lines)
    return [
        whole if whole[0][0] == DIRECTIVE else [piece for piece in pieces if piece[1:]]
        for whole, pieces in zip(plain(lines), coloured, strict=False)
    ]


def _pieces(text: str, language: str) -> Iterator[tuple[str, str]]:
    for _, token, piece in get_lexer_by_name(_LEXERS[language]).get_tokens_unprocessed(text):
        yield _style(token), piece


@cache
def _style(token: Any) -> str:
    return next((style for family, style in _STYLES if is_token_subtype(token, family)), PLAIN)
