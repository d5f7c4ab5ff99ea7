"""Free source form."""

import re

from opari_py.languages.fortran.items import BLANKS, Item
from opari_py.languages.fortran.reader import ANY_LINE, Reader

_START = re.compile(r"[ \t\f]*+(?:!\$(p?omp|acc)|(!\$)(?=[ \t&])[ \t]*+)?", re.I)
_COMMENT_LINES = r"(?>(?:[ \t]*+(?:!(?!\$).*+)?\r?\n)+)"
# A digit before an H may begin a Hollerith constant.
_PLAIN_LINE = r"""[ \t]*+(?P<plain>[A-Za-z](?>(?:[ \t]*+(?:[^\s\d'"!;&]++|\d(?![hH])))*))[ \t]*+\r?\n"""
_AMPERSAND = re.compile(r"[ \t]*&")


class FreeReader(Reader):
    lines = re.compile(f"{_PLAIN_LINE}|{_COMMENT_LINES}|{ANY_LINE}")

    def read_line(self, start: int, end: int) -> None:
        head = _START.match(self.source, start, end)
        assert head
        if head[1]:
            if head[1].lower() in self.apis:
                self._read_directive(head[1].lower(), start, head.end(), end)
            return
        first = head.end()
        code = self.source[first:end].rstrip(" \t\r\n")
        if not code or code[0] == "!":
            return
        if code[0] == "#":
            self.read_preprocessor_line(start, end)
            return
        item = self.resume(None, end) if self._is_continuing(None) else None
        if item is None:
            if head[2] and code[0] == "&":
                return
            item = self.begin(None, start, end)
            item.needs_openmp = bool(head[2])
        if code[0] == "&":
            first, code = first + 1, code[1:]
        ends_in_ampersand = code.endswith("&")
        item, first, code = self.split_code(item, first, code)
        code = code.rstrip(BLANKS)
        is_continued = ends_in_ampersand if self.quote else code.endswith("&")
        self.add(item, first, code[:-1] if is_continued else code)
        self.continued = item if is_continued else None

    def _read_directive(self, api: str, start: int, first: int, end: int) -> None:
        mark = _AMPERSAND.match(self.source, first, end)
        item: Item | None = self.resume(api, end) if self._is_continuing(api) else None
        code = self.code_before_comment(mark.end() if mark else first, end).rstrip(BLANKS)
        if item is None:
            if mark and not code and mark[0] != "&":
                code = " &"  # the sentinel stands alone, and the directive follows on the next line
            elif mark:
                self.warn_of_lone_continuation(start)
                return
            if code[:1] not in (" ", "\t"):
                return
            item = self.begin(api, start, end)
        self.add(item, first, code.removesuffix("&"))
        if self.continued is None or self.continued.api:
            self.continued = item if code.endswith("&") else None

    def _is_continuing(self, api: str | None) -> bool:
        if self.continued is None or self.continued.api == api:
            return self.continued is not None
        # A directive amid a statement is a comment to compilers that do not know it; the reverse is an error.
        self.continued.is_ragged |= self.continued.api is not None
        return False
