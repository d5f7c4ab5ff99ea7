"""Joins lines into statements and directives. The two source forms differ only in how they lay out a line."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection

from opari_py.languages.fortran import fypp
from opari_py.languages.fortran.items import BLANKS, ConditionalLine, Item, Listing
from opari_py.languages.fortran.preprocessor import Group, Preprocessor
from opari_py.languages.lexing import first_offset

# A preprocessor line with its continuations, a C comment, or any other line.
ANY_LINE = (
    r"(?P<preprocessor>(?! {5}#)[ \t]*+#(?>(?:[^\n\\]++|\\\r?\n|\\)*)\n?)"
    r"|/\*(?s:.*?)(?:\*/|\Z).*\n?|(?P<line>.+\n?|\n)"
)
_SPECIAL = re.compile(r"""['"!;hH](?<!\D[hH])(?<!^[hH])""")
_HOLLERITH_COUNT = re.compile(r"(?:[(,/=.]|[(,/=] *\d+ *\*|^) *(\d{1,4})$")
_LABEL = re.compile(r"\d{1,5}")
_NOT_BLANK = re.compile(r"[^ \t\r\f]")
_BEFORE_COMMENT = re.compile(r"""(?>(?:[^!'"]++|'[^']*'|"[^"]*"|['"].*)*)""")
_CHOSEN = "the preprocessor chooses some of its clauses"


class Reader(ABC):
    # A source form may put two short cuts first: text with no group is passed over, and the group `plain` is a line's
    # code that is one whole statement, without label, string or comment.
    lines = re.compile(ANY_LINE)

    def __init__(self, source: str, apis: Collection[str]) -> None:
        self.listing = Listing(is_template=fypp.is_template(source))
        self.source = fypp.masked(source) if self.listing.is_template else source
        self.apis = apis
        # Free form: the item whose last line ended in an ampersand.
        self.continued: Item | None = None
        self._preprocessor = Preprocessor(self.source, self.listing)
        self._latest: dict[str | None, Item] = {}
        self._last: Item | None = None
        # The text of items that have several pieces.
        self._parts: dict[Item, list[str]] = {}
        # The preprocessor's lines since the last line of code.
        self._passed: list[tuple[str, Group | None, int]] = []
        # The groups that began between the lines of the last item, and are still open.
        self._inner: list[Group | None] = []
        # That of the string which is open at the end of the code read so far.
        self.quote = ""
        self._hollerith = 0

    @abstractmethod
    def read_line(self, start: int, end: int) -> None:
        """Calls `begin` or `resume` for the line, unless it is a comment, and then adds its code."""

    def read(self) -> Listing:
        for line in self.lines.finditer(self.source, first_offset(self.source)):
            kind = line.lastgroup
            if kind == "preprocessor":
                self.read_preprocessor_line(*line.span())
            elif kind is None or self._preprocessor.is_dead:
                continue
            elif kind == "plain" and self.continued is None:
                item = self.begin(None, line.start(), line.end())
                item.text = line[kind]
                item.pieces += line.span(kind)
            else:
                self.read_line(*line.span())
        self._settle()
        for item, parts in self._parts.items():
            item.text = "".join(parts)
        for entry in self.listing.items:
            if isinstance(entry, Item) and entry.api is None:
                _normalise(entry)
                if self.listing.is_template and fypp.SUBSTITUTION in entry.text:
                    entry.doubt = fypp.WRITES_PART
        self.listing.items = [
            entry for entry in self.listing.items if isinstance(entry, ConditionalLine) or entry.api or entry.text
        ]
        return self.listing

    def read_preprocessor_line(self, start: int, end: int) -> None:
        keyword, group = self._preprocessor.follow(start, end)
        if keyword != "line":
            self._passed.append((keyword, group, end))
        if group is None:
            return
        self.listing.items.append(ConditionalLine(keyword, group.is_definition))
        if keyword == "if":
            group.continued = self.continued
        elif keyword == "else":
            self.continued = group.continued
            if self._last and self._last.guard > group.outer:
                group.tails.append(self._last)

    def begin(self, api: str | None, start: int, end: int) -> Item:
        if self._passed or self._inner:
            self._settle()
        self.quote, self._hollerith = "", 0
        item = self._last = self._latest[api] = Item(api, start, end, self._preprocessor.guard, [])
        self.listing.items.append(item)
        return item

    def resume(self, api: str | None, end: int) -> Item | None:
        """The item that a continuation line belongs to."""
        item = self._latest.get(api)
        if item is None or self._last is None or (api and self._latest.get(None, item).start > item.start):
            return None
        if item is not self._last:
            self._last.is_ragged = item.is_ragged = True
        for keyword, group, _ in self._passed:
            item.doubt = _CHOSEN
            if keyword == "if":
                self._inner.append(group)
            elif group and group not in self._inner:
                for alternative in (item, *group.tails):
                    alternative.is_ragged = True
            elif keyword == "endif":
                self._inner.pop()
        self._passed.clear()
        item.end = end
        return item

    def _settle(self) -> None:
        """An item whose last line stands in a branch of its own ends with that branch's `#endif`."""
        for keyword, group, end in self._passed:
            if self._last and self._inner and keyword == "endif" and group is self._inner[-1]:
                self._inner.pop()
                self._last.end = end
        if self._last and self._inner:
            self._last.is_ragged = True
        self._passed.clear()
        self._inner.clear()

    def add(self, item: Item, start: int, text: str) -> None:
        if item.pieces:
            self._parts.setdefault(item, [item.text]).append(text)
        else:
            item.text = text
        item.pieces += (start, start + len(text))

    def code_before_comment(self, start: int, end: int) -> str:
        match = _BEFORE_COMMENT.match(self.source, start, end)
        return match[0].rstrip("\r\n") if match else ""

    def split_code(self, item: Item, start: int, code: str, padding: int = 0) -> tuple[Item, int, str]:
        """Masks strings, drops the comment, and begins a statement at each semicolon.

        Returns the line's last statement with its code, which is not yet added. `padding` is the number of blanks
        that the compiler appends to the line.
        """
        if not (self.quote or self._hollerith or _SPECIAL.search(code)):
            return item, start, code
        masked: list[str] = []
        first = position = 0
        while position < len(code):
            if self.quote or self._hollerith:
                stop = self._end_of_literal(code, position)
                masked.append(_NOT_BLANK.sub("'", code[position:stop]))
                position = stop
                continue
            special = _SPECIAL.search(code, position)
            masked.append(code[position : special.start() if special else None])
            if not special or special[0] == "!":
                break
            position = special.end()
            if special[0] == ";":
                following = _NOT_BLANK.search(code, position)
                if not following or following[0] == "!":
                    break
                self.add(item, start + first, "".join(masked))
                masked, first, previous = [], position, item
                item = self.begin(None, start + position, previous.end)
                previous.end, item.needs_openmp = item.start, previous.needs_openmp
            elif special[0] in "hH":
                count = _HOLLERITH_COUNT.search(code[max(position - 24, 0) : position - 1])
                is_label = count and count[0].strip().isdigit() and not item.pieces
                self._hollerith = int(count[1]) if count and not is_label else 0
                masked.append(special[0])
            else:
                self.quote = special[0]
                masked.append("'")
        self._hollerith = max(self._hollerith - padding, 0)
        return item, start + first, "".join(masked)

    def _end_of_literal(self, code: str, position: int) -> int:
        if self._hollerith:
            stop = min(position + self._hollerith, len(code))
            self._hollerith -= stop - position
            return stop
        stop = code.find(self.quote, position) + 1
        if stop:
            self.quote = ""
        return stop or len(code)

    def warn_of_lone_continuation(self, offset: int) -> None:
        message = "this line continues no directive, so the compiler ignores or rejects it; is an '&' missing above?"
        self.listing.warn(offset, message, "missing-ampersand")
        if self._last and self._last.api:
            self._last.doubt = "the next line looks like its continuation"


def _normalise(statement: Item) -> None:
    text = statement.text.lower().replace(" ", "")
    if not text.isprintable():
        text = text.translate(dict.fromkeys(map(ord, BLANKS)))
    if text[:1].isdigit() and (label := _LABEL.match(text)):
        statement.label, text = int(label[0]), text[label.end() :]
    statement.text = text
