"""Follows the preprocessor's lines, and those of fypp, without evaluating them."""

import re
from collections import Counter
from dataclasses import dataclass, field

from opari_py.languages.fortran.items import FYPP_CONDITION, Guard, Item, Listing, check_depth
from opari_py.languages.lexing import ALTERNATIVES, MARKER, OPENERS, line_marker, tested
from opari_py.languages.site import MAX_NESTING, Span

_LINE = re.compile(r"[ \t]*#[ \t]*(:?)[ \t]*([a-z]*)(.*)", re.S)
_NOISE = re.compile(r"/\*.*?(?:\*/|\Z)|\\\r?\n", re.S)
# Flang's preprocessor writes `#line "file" 3`.
_NAME_FIRST = re.compile(r'^\s*(".*")\s+(\d+)\s*$')
_NAME = re.compile(r"\w+")
# fypp may repeat, move or drop the text in these, so each counts as a branch with a condition of its own.
_FYPP_BLOCKS = ("for", "def", "call", "block", "mute")
_FYPP_KEYWORDS = {
    **dict.fromkeys(_FYPP_BLOCKS, "if"),
    **dict.fromkeys((f"end{name}" for name in _FYPP_BLOCKS), "endif"),
    **dict.fromkeys(("nextarg", "contains"), "elif"),
}
_FYPP_ASSIGNED = re.compile(r"[\w\s,()]*?(?==|\bin\b|$)")
_NEVER = frozenset({("0", True), ("1", False)})
_MAX_CONDITIONS = 8 * MAX_NESTING  # each #elif adds one


@dataclass(slots=True, eq=False)
class Group:
    """An `#if` with its branches."""

    start: int
    outer: Guard
    rest: Guard  # what holds if no branch so far is taken
    is_definition: bool = False
    # For the reader: what was being continued at the `#if`, and the last item of each finished branch.
    continued: Item | None = None
    tails: list[Item] = field(default_factory=list)


class Preprocessor:
    def __init__(self, source: str, listing: Listing) -> None:
        self.guard: Guard = frozenset()
        self.is_dead = False
        self._source = source
        self._listing = listing
        self._groups: list[Group] = []
        self._definitions: Counter[str] = Counter()

    def follow(self, start: int, end: int) -> tuple[str, Group | None]:
        """Takes in one line. Returns `if`, `else` or `endif` with its group, or else `line` or `other`."""
        match = _LINE.match(self._source, start, end)
        fypp, keyword, rest = match.groups() if match else ("", "", "")
        is_definition = bool(fypp) and keyword == "def"
        if fypp:
            keyword, rest = self._as_conditional(keyword, rest, start)
        if keyword in ("", "line"):
            if not self.is_dead and (marker := MARKER.match(_NAME_FIRST.sub(r" \2 \1", rest))):
                self._listing.markers.append(line_marker(marker, end, {}))
            return "line", None
        if keyword in ("define", "undef") and (name := _NAME.search(rest)):
            self._definitions[name[0]] += 1
        if keyword in OPENERS:
            self._groups.append(Group(start, self.guard, self.guard, is_definition))
            check_depth(len(self._groups), start)
        elif not self._groups or keyword not in (*ALTERNATIVES, "endif"):
            return "other", None
        elif not fypp:  # fypp counts lines itself, and may put a branch in the middle of a line
            self._listing.branches.append(Span(self._groups[-1].start, end))
        group = self._groups[-1]
        if keyword == "endif":
            self.guard = self._groups.pop().outer
        elif keyword == "else":
            self.guard = group.rest
        else:
            condition, value = self._condition(keyword, rest)
            self.guard = group.rest | {(condition, value)}
            group.rest |= {(condition, not value)}
            check_depth(len(self.guard), start, _MAX_CONDITIONS)
        self.is_dead = not self.guard.isdisjoint(_NEVER)
        self.guard -= {("1", True), ("0", False)}
        return "else" if keyword.startswith("el") else keyword.removesuffix("def").removesuffix("n"), group

    def _as_conditional(self, keyword: str, rest: str, offset: int) -> tuple[str, str]:
        """A control line of fypp, in the words of the C preprocessor."""
        if keyword in ("set", "del", "for") and (assigned := _FYPP_ASSIGNED.match(rest)):
            self._definitions.update(_NAME.findall(assigned[0]))
        if keyword in _FYPP_KEYWORDS:
            return _FYPP_KEYWORDS[keyword], f"{FYPP_CONDITION}{offset}"
        return keyword or "other", FYPP_CONDITION + "~".join(rest.split())  # blanks separate its words

    def _condition(self, keyword: str, text: str) -> tuple[str, bool]:
        """Equal for two lines only if they test the same thing."""
        text, value = tested(keyword, _NOISE.sub("", text))
        redefinitions = sum(self._definitions[name] for name in _NAME.findall(text))
        return f"{text} {redefinitions}" if redefinitions else text, value
