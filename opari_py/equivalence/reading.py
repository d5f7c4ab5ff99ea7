"""Finds a text's OpenMP directives, and blanks out all that is not code."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

_SPLICE = r"\\[ \t]*\r?\n"
_C_COMMENT = rf"/\*(?s:.*?)\*/|//(?>(?:{_SPLICE}|[^\n])*)"
_C_STRING = rf'"(?>(?:{_SPLICE}|\\.|[^"\\\n])*)"'
# Each choice begins with a literal, so the engine passes quickly over all other characters.
_C_NOT_CODE = re.compile(
    rf"""{_C_COMMENT}|R"([^\s(]*)\((?s:.*?)\)\1"|{_C_STRING}
    |'(?<![0-9a-fA-F]')(?>(?:\\.|[^'\\\n])*)'|'(?<=u8')(?>(?:\\.|[^'\\\n])*)'
    |\#(?P<line>(?>(?:[^\n\\/"]++|{_SPLICE}|{_C_COMMENT}|{_C_STRING}|[^\n])*))
    |_Pragma\s*\(\s*L?(?P<operator>{_C_STRING})\s*\)
    |\[\[\s*(?:using\s+omp\s*:|omp\s*::)\s*(?:directive\s*\((?P<attribute>[^;]*?)\)|[^;]*?)\s*\]\]""",
    re.VERBOSE,
)
_C_NOISE = re.compile(rf"({_C_STRING})|{_C_COMMENT}")
_C_LINE = re.compile(
    r"(?s)#\s*(?:pragma\s+omp\b(?P<directive>.*)|define\s+(?P<macro>\w+)|(?P<unseen>if|el|endif|incl))"
)
# These begin at the end of the line before, which is found much faster than `^`.
_FREE_NOT_CODE = re.compile(r"(?i)\n[ \t]*+(?:!\$omp(?P<directive>[^\n]*)|(?:!(?!\$[ \t&])|#)[^\n]*)")
_FIXED_NOT_CODE = re.compile(r"(?i)\n(?:[!c*]\$omp(?P<directive>[^\n]*)|(?:[!c*](?!\$[ \t\d])|[ \t]*[!#](?!\$))[^\n]*)")
_FORTRAN_UNSEEN = re.compile(r"(?i)\n[ \t]*+(?:#|include\b)[ \t]*(?:if|el|endif|incl|def|:|['\"])")
_FORTRAN_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|!.*""")
_LONG_LINE = re.compile(r"(?m)^[^\n]{73,}")
_SENTINEL = len("!$omp")
_CARD_WIDTH = 72


class SourceForm(NamedTuple):
    """`last_column` is that of fixed form, if the compiler is known to read no further."""

    is_fortran: bool = False
    is_fixed: bool = False
    last_column: int | None = None


class Replacement(NamedTuple):
    """`text` takes the place of the original from `start` to `end`."""

    start: int
    end: int
    text: str


class Written(NamedTuple):
    """A directive without its sentinel, comments and blanks; in Fortran, in lower case."""

    start: int
    end: int
    text: str
    is_operator: bool = False


class Reading:
    def __init__(self, text: str, form: SourceForm) -> None:
        self.directives: list[Written] = []
        self.macros: set[str] = set()
        # Where the preprocessor chooses or brings in text.
        self.unseen: list[int] = []
        if form.is_fortran:
            pattern = _FIXED_NOT_CODE if form.is_fixed else _FREE_NOT_CODE
            # With one more line end in front, a match starts at the offset that its line has in the file.
            text = "\n" * 4 + text[3:] if text.startswith("\xef\xbb\xbf") else "\n" + text
            lines = list(pattern.finditer(text))
            self.directives += _joined(lines, form)
            self.unseen += (line.start() for line in _FORTRAN_UNSEEN.finditer(text))
            self.code = _blanked(text, lines)[1:]
            if form.is_fixed:
                self.code = _LONG_LINE.sub(lambda line: _cut(line[0], 0, form).ljust(len(line[0])), self.code)
        else:
            self.code = _C_NOT_CODE.sub(self._blank_c, re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text)

    def shows(self, start: int, end: int) -> bool:
        """Whether the compiler reads just this text there, whatever the preprocessor is told."""
        return bisect_left(self.unseen, start) == bisect_left(self.unseen, end)

    def _blank_c(self, match: re.Match[str]) -> str:
        if match.lastgroup is None:  # a comment or a literal
            return ("" if match[0][0] in "/[" else "0").ljust(len(match[0]))
        directive = match["attribute"]
        if match["operator"]:
            content = re.sub(r"\\(.)", r"\1", match["operator"][1:-1]).strip()
            directive = content[len("omp") :] if re.match(r"omp\b", content) else None
        elif match["line"] and not match[0][2:3].isdigit() and (line := _C_LINE.match(_without_noise(match[0]))):
            directive = line["directive"]
            if line["macro"]:
                self.macros.add(line["macro"])
            elif line["unseen"]:
                self.unseen.append(match.start())
        if directive is not None:
            text = "".join(_without_noise(directive).split())
            self.directives.append(Written(*match.span(), text, is_operator=bool(match["operator"])))
        return " " * len(match[0])


def _blanked(text: str, lines: list[re.Match[str]]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in map(re.Match.span, lines):
        pieces += (text[done:start], "\n".ljust(end - start))
        done = end
    return "".join((*pieces, text[done:]))


def _without_noise(text: str) -> str:
    if "\\" in text or "/" in text:
        return _C_NOISE.sub(lambda match: match[1] or " ", re.sub(_SPLICE, "", text))
    return text


def _joined(lines: list[re.Match[str]], form: SourceForm) -> Iterator[Written]:
    """Each directive with its continuation lines."""
    current: Written | None = None
    goes_on = False
    for line in lines:
        if (text := line["directive"]) is None:
            continue
        if form.is_fixed:
            goes_on = text[:1].strip() not in ("", "0")
            text = _cut(text, _SENTINEL, form)[1:]
        text = "".join(_FORTRAN_COMMENT.sub(lambda match: match[1] or "", text).lower().split())
        if current and goes_on:
            current = Written(current.start, line.end() - 1, current.text + text.strip("&"))
        else:
            if current:
                yield current
            current = Written(line.start(), line.end() - 1, text.strip("&"))
        goes_on = text.endswith("&")
    if current:
        yield current


def _cut(text: str, skipped: int, form: SourceForm) -> str:
    """What is read of a fixed-form line after `skipped` columns. A card's number past column 72 never is."""
    width = _CARD_WIDTH if form.last_column is None else form.last_column
    is_wide = not width or (form.last_column is None and re.search(r"[(),]", text[width - skipped :]))
    return text if is_wide else text[: width - skipped]
