"""What the text of C and of Fortran have in common: brackets, and the preprocessor's lines."""

import re

from opari_py.languages.site import LineMarker

BYTE_ORDER_MARK = "\xef\xbb\xbf"
OPENERS = ("if", "ifdef", "ifndef")
ALTERNATIVES = ("elif", "elifdef", "elifndef", "else")
BRACKET = re.compile(r"[()\[\]]")
# What follows `#` or `#line`: a line, a file, and flags.
MARKER = re.compile(r'\s*(\d{1,10})(?:\s+"((?:[^"\\]|\\.)*)"([ \d]*))?')
_DEFINED = re.compile(r"(!?)defined\(?(\w+)\)?")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|(.))")


def first_offset(text: str) -> int:
    return len(BYTE_ORDER_MARK) if text.startswith(BYTE_ORDER_MARK) else 0


def after_brackets(code: str, start: int) -> int:
    """Where the first brackets from `start` on have closed; the end of the code if they never do."""
    depth = 0
    for bracket in BRACKET.finditer(code, start):
        depth += 1 if bracket[0] in "([" else -1
        if depth == 0:
            return bracket.end()
    return len(code)


def tested(keyword: str, text: str) -> tuple[str, bool]:
    """What an `#if` or its kin tests, and the value that it asks for. `#ifndef A` tests what `#if defined(A)` does."""
    text = "".join(text.split())
    if keyword.endswith("def"):
        return f"defined {text}", not keyword.endswith("ndef")
    defined = _DEFINED.fullmatch(text)
    return (f"defined {defined[2]}", not defined[1]) if defined else (text, True)


def line_marker(marker: re.Match[str], offset: int, escapes: dict[str, str]) -> LineMarker:
    """From a match of MARKER. After a backslash, a letter that is not in `escapes` stands for itself."""

    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 8) % 256) if escape[1] else escapes.get(escape[2], escape[2])

    return LineMarker(offset, int(marker[1]), marker[2] and _ESCAPE.sub(unescaped, marker[2]))
