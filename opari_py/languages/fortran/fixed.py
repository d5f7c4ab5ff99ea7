"""Fixed source form."""

import re
from collections.abc import Collection

from opari_py.languages.fortran.items import Item
from opari_py.languages.fortran.reader import Reader

STANDARD_LENGTH = 72

# `c$pomp` fills column 6, so its continuation mark stands in column 7.
_DIRECTIVE = re.compile(r"[c*!]\$(omp|acc|pomp)(?:\t([1-9])?|([^\r\n]))", re.I)
# The label field, then column 6; or a tab, after which a digit marks a continuation.
_STATEMENT = re.compile(r"([cC*!]\$)?((?(1)[ \d]{3}|[ \d]{5}))([^\t\r\n])|([cC*!]\$)?([ \d]{0,5})\t([1-9])?")
_INDENTED_SENTINEL = re.compile(r"[ \t]+!\$(omp|acc|pomp)[ \t]+\w", re.I)
_SEQUENCE_FIELD = re.compile(r"\s*(?:\w*\d)?\s*")


class FixedReader(Reader):
    """`length` is the last column that counts, 0 for all; None if it is not known, and taken as 72."""

    def __init__(self, source: str, apis: Collection[str], length: int | None) -> None:
        super().__init__(source, apis)
        self._is_length_known = length is not None
        self._width = ((STANDARD_LENGTH if length is None else length) or len(source) + 6) - 6

    def read_line(self, start: int, end: int) -> None:
        if (indented := _INDENTED_SENTINEL.match(self.source, start, end)) and indented[1].lower() in self.apis:
            self._warn_of_indented_sentinel(start)
        head = _STATEMENT.match(self.source, start, end)
        if head is None:
            if (head := _DIRECTIVE.match(self.source, start, end)) and head[1].lower() in self.apis:
                self._read_directive(head, end)
            return
        field = 2 if head[3] else 5
        first = head.end()
        line = self.source[first:end].rstrip("\r\n")
        code = line[: self._width]
        item = self.resume(None, end) if (head[3] or head[6] or " ") not in " 0" else None
        if item is None:
            is_labelled = bool(head[field].strip())
            if not is_labelled and code.lstrip()[:1] in ("", "!"):
                return
            item = self.begin(None, start, end)
            item.needs_openmp = bool(head[field - 1])
            if is_labelled:
                self.add(item, head.start(field), head[field])
        item, first, code = self.split_code(item, first, code, self._width - len(code))
        self.add(item, first, code)
        if len(line) > self._width:
            self._note_overflow(item, self.code_before_comment(head.end(), end))

    def _read_directive(self, head: re.Match[str], end: int) -> None:
        api, first = head[1].lower(), head.end()
        whole = self.code_before_comment(first, end)
        code = whole[: self._width]
        if (head[2] or head[3] or " ") not in " 0":
            item = self.resume(api, end)
        else:
            item = self.begin(api, head.start(), end) if code.strip() else None
        if item is None:
            if code.strip():
                self.warn_of_lone_continuation(head.start())
            return
        self.add(item, first, code)
        self._note_overflow(item, whole)

    def _warn_of_indented_sentinel(self, offset: int) -> None:
        message = "in fixed form this is a comment, as it does not begin in column 1; for free form, see --fortran-form"
        self.listing.warn(offset, message, "indented-sentinel")

    def _note_overflow(self, item: Item, code: str) -> None:
        if not code[self._width :].strip():
            return
        self.listing.is_cut = True
        is_numbered = code[self._width - 1] == " " and _SEQUENCE_FIELD.fullmatch(code, self._width)
        if not (self._is_length_known or is_numbered):
            item.doubt = f"it has text past column {STANDARD_LENGTH}, which compiler options may count"
