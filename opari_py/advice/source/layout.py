"""Writes directives in the style of those that a file has."""

import re

from opari_py.equivalence import Replacement
from opari_py.instrument.dialects import Dialect
from opari_py.languages.site import Span

_COMMENTS = {
    "c": re.compile(r"(?s)(/\*.*?\*/)|(//[^\r\n]*)"),
    "fortran": re.compile(r"(?im)^[ \t]*[!c*]\$omp[^!\r\n]*(![^\r\n]*)|^[ \t]*(!(?!\$)[^\r\n]*)"),
}
_KEYWORD = re.compile(r"(\((?:[^()]|\([^()]*\))*\))|\w+")


class DirectiveLayout:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self.dialect = dialect
        self.newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def next_line(self, offset: int) -> int:
        """Where the first line begins that does not begin before `offset`."""
        return self.text.find("\n", offset - 1) + 1 or len(self.text)

    def indent(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : offset + 200]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def directive(self, text: str, like: Span, indent: str | None = None, api: str = "omp") -> str:
        """The lines of a directive, laid out like the one at `like`, and by default as far to the right."""
        indent = self.indent(like.start) if indent is None else indent
        if self.dialect.family == "c":
            return f"{indent}#pragma {api} {text}{self.newline}"
        sentinel = self.text[like.start : like.end].lstrip()[:5]
        if sentinel.isupper():
            text = _KEYWORD.sub(lambda word: word[1] or word[0].upper(), text)
        lines = self.dialect.lay_out(f"!$omp {text}", indent)
        return "".join(line.replace("!$omp", sentinel, 1) + self.newline for line in lines)

    def rewritten(self, old: Span, *texts: str) -> Replacement:
        """Puts other directives, or none, in a directive's place. Its comments stay."""
        comments = map("".join, _COMMENTS[self.dialect.family].findall(self.text[old.start : old.end]))
        lines = [self.indent(old.start) + each + self.newline for each in comments]
        lines += (self.directive(text, old) for text in texts)
        return Replacement(self.line_start(old.start), old.end, "".join(lines))
