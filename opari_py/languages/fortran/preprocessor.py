"""Follows the preprocessor's lines, without evaluating them."""

import re
from collections import Counter
from dataclasses import dataclass, field

from opari_py.languages.fortran.items import Guard, Item, Listing, check_depth
from opari_py.languages.site import MAX_NESTING, LineMarker

_LINE = re.compile(r"[ \t]*#[ \t]*([a-z]*)(.*)", re.S)
_MARKER = re.compile(r'\s*(\d{1,10})(?:\s+"((?:[^"\\]|\\.)*)")?')
_ESCAPE = re.compile(r"\\([0-7]{1,3}|.)")
_NOISE = re.compile(r"/\*.*?(?:\*/|\Z)|\\\r?\n|\s+", re.S)
_DEFINED = re.compile(r"(!?)defined\(?(\w+)\)?")
_NAME = re.compile(r"\w+")
_NEVER = frozenset({("0", True), ("1", False)})
_MAX_CONDITIONS = 8 * MAX_NESTING  # each #elif adds one


@dataclass(slots=True, eq=False)
class Group:
    """An `#if` with its branches."""

    outer: Guard
    rest: Guard  # what holds if no branch so far is taken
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
        keyword, rest = match.groups() if match else ("", "")
        if keyword in ("", "line"):
            self._mark(rest, end)
            return "line", None
        if keyword in ("define", "undef") and (name := _NAME.search(rest)):
            self._definitions[name[0]] += 1
        if keyword in ("if", "ifdef", "ifndef"):
            self._groups.append(Group(self.guard, self.guard))
            check_depth(len(self._groups), start)
        elif not self._groups or keyword not in ("elif", "elifdef", "elifndef", "else", "endif"):
            return "other", None
        else:
            self._listing.branch_ends.append(end)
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

    def _condition(self, keyword: str, text: str) -> tuple[str, bool]:
        """Equal for two lines only if they test the same thing."""
        text, value = _NOISE.sub("", text), True
        if keyword.endswith("def"):
            text, value = f"defined {text}", not keyword.endswith("ndef")
        elif match := _DEFINED.fullmatch(text):
            text, value = f"defined {match[2]}", not match[1]
        redefinitions = sum(self._definitions[name] for name in _NAME.findall(text))
        return f"{text} {redefinitions}" if redefinitions else text, value

    def _mark(self, text: str, offset: int) -> None:
        if not self.is_dead and (match := _MARKER.match(text)):
            file = match[2] and _ESCAPE.sub(_unescape, match[2])
            self._listing.markers.append(LineMarker(offset, int(match[1]), file))


def _unescape(match: re.Match[str]) -> str:
    return chr(int(match[1], 8) % 256) if match[1][0] in "01234567" else match[1]
