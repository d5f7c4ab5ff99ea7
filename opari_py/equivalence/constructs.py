"""A text as a list of constructs, each placed by the user's code, so that two texts can be compared."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from opari_py.equivalence.c_statements import CStatements
from opari_py.equivalence.fortran_statements import FortranStatements
from opari_py.equivalence.reading import Reading, Replacement, SourceForm

WORKSHARING = ("for", "forsimd", "do", "dosimd", "sections", "single", "workshare", "scope")
# What may follow `parallel` in a name, and what else governs code. Names have no blanks here.
_PARTS = (*WORKSHARING, "loop", "masked", "master", "maskedtaskloop", "mastertaskloop")
_OTHERS = ("critical", "ordered", "atomic", "simd", "task", "taskgroup", "taskloop", "target", "teams")
_STAND_ALONE = r"barrier|section(?!s)|task(?:wait|yield|_?iteration)|target_?(?:update|enter|exit)|ordered(?=d[eo])"
_GOVERNING = "|".join(sorted((*_PARTS, *_OTHERS), key=len, reverse=True))
_TEAM = rf"parallel(?:{'|'.join(sorted(_PARTS, key=len, reverse=True))})?"
_KERNEL = rf"(?:target)?teamsdistribute(?:{_TEAM}|simd)?"
_NAME = re.compile(rf"(end)?(?:({_STAND_ALONE})|({_KERNEL}|{_TEAM}|{_GOVERNING}))?")
_BARE = re.compile(r"nowait|untied|mergeable|ordered(?!\()")
_WORD = re.compile(r"\w*")
_LISTS = ("private", "firstprivate", "shared")
_BLANKS = re.compile(r"\s*")
_BLOCK = re.compile(r"(?i)\s*(?:\w+\s*:\s*)?block\s*[\n;!]")
_LOOP = re.compile(r"(?:target|teams|parallel|masked|master)*(?:do|loop|simd|taskloop|distribute)")

# A clause's name, and its argument or one item of its list.
Clause = tuple[str, str]


@dataclass(slots=True, eq=False)
class Construct:
    """`start` and `end` are offsets in its own text; `first` and `last` are places in the user's code.

    A place is the offset, in the original, of the next character of code. `last` is None if the text does not tell.
    """

    name: str
    clauses: set[Clause]
    is_new: bool
    origin: int
    start: int
    first: int
    end: int | None = None
    last: int | None = None
    has_end_directive: bool = False

    @property
    def is_team(self) -> bool:
        return self.name.startswith("parallel")

    @property
    def waits(self) -> bool:
        """Whether it ends in a barrier."""
        return self.is_team or (self.name in WORKSHARING and ("nowait", "") not in self.clauses)


class TextPair:
    """The original and the rewritten text, read."""

    def __init__(self, original: str, replacements: Sequence[Replacement], form: SourceForm) -> None:
        self.form = form
        self.replacements = replacements
        before = Reading(original, form)
        pieces: list[str] = []
        kept_code: list[str] = []
        # Where each replacement begins and ends in the new text.
        self.spans: list[tuple[int, int]] = []
        done = length = 0
        for start, end, text in replacements:
            pieces += (original[done:start], text)
            kept_code += (before.code[done:start], " " * (end - start))
            length += start - done + len(text)
            self.spans.append((length - len(text), length))
            done = end
        self.code = "".join((*kept_code, before.code[done:]))
        after = Reading("".join((*pieces, original[done:])), form)
        after.macros = before.macros
        self.old = self._constructs(before, lambda offset: (offset, False), {})
        self.new = self._constructs(after, self._in_original, self._respelt(before, after))

    def place(self, offset: int) -> int:
        blanks = _BLANKS.match(self.code, offset)
        assert blanks
        return blanks.end()

    def folded_code(self, start: int, end: int | None) -> str:
        """In the letter case of the clauses."""
        return self.code[start:end].lower() if self.form.is_fortran else self.code[start:end]

    def text_beside(self, construct: Construct) -> str:
        """Without blanks, the replacement that holds a new directive."""
        text = self.replacements[bisect_right(self.spans, construct.start, key=lambda span: span[0]) - 1].text
        if self.form.is_fortran:
            text = text.replace("&", "").lower()
        return "".join(text.split())

    def _in_original(self, offset: int) -> tuple[int, bool]:
        """Also says whether the offset is in a replacement."""
        index = bisect_right(self.spans, offset, key=lambda span: span[0]) - 1
        if index < 0:
            return offset, False
        beyond = offset - self.spans[index][1]
        return (self.replacements[index].start, True) if beyond < 0 else (self.replacements[index].end + beyond, False)

    def _respelt(self, before: Reading, after: Reading) -> dict[int, int]:
        """For each `_Pragma` that stands word for word for the directive that it replaces, where that one began."""
        replaced = {}
        for written in before.directives:
            index = bisect_right(self.replacements, written.start, key=lambda each: each.start) - 1
            if index >= 0 and written.start < self.replacements[index].end:
                replaced[index, written.text] = written.start
        respelt = {}
        for written in after.directives if replaced else ():
            index = bisect_right(self.spans, written.start, key=lambda span: span[0]) - 1
            if written.is_operator and (index, written.text) in replaced and written.start < self.spans[index][1]:
                respelt[written.start] = replaced.pop((index, written.text))
        return respelt

    def _constructs(
        self, reading: Reading, in_original: Callable[[int], tuple[int, bool]], respelt: dict[int, int]
    ) -> list[Construct]:
        is_fortran = self.form.is_fortran
        statements = FortranStatements(reading.code, self.form) if is_fortran else CStatements(reading)
        found: list[Construct] = []
        unended: list[Construct] = []
        starts = [*(written.start for written in reading.directives), len(reading.code)]
        for written, following in zip(reading.directives, starts[1:], strict=True):
            is_end, name, governs_code, clauses = _parsed(written.text)
            origin, is_new = (respelt[written.start], False) if written.start in respelt else in_original(written.start)
            construct = Construct(name, set(clauses), is_new, origin, written.start, self.place(origin))
            if is_end and (openers := [each for each in reversed(unended) if each.name == name]):
                # One that has ended with its loop or BLOCK takes the end directive only if no other can.
                opener = next((each for each in openers if each.last in (None, construct.first)), openers[0])
                del unended[unended.index(opener) :]
                opener.clauses |= clauses
                opener.end, opener.last, opener.has_end_directive = written.end, construct.first, True
                continue
            found.append(construct)
            if is_end:
                construct.name = f"end{name}"
            elif governs_code:
                is_block = _BLOCK.match(reading.code, written.end, following)
                ends_with_code = not is_fortran or is_block or _LOOP.match(written.text)
                if ends_with_code and (end := statements.end_of(written.end)) and reading.shows(written.end, end):
                    construct.end, construct.last = end, self.place(in_original(end)[0])
                unended += [construct] if is_fortran else []
        return found


@lru_cache(maxsize=4096)
def _parsed(text: str) -> tuple[bool, str, bool, frozenset[Clause]]:
    """Whether it is an end directive, its name, whether it governs code, and its clauses."""
    name = _NAME.match(text)
    assert name
    return bool(name[1]), name[2] or name[3] or text, bool(name[3]), frozenset(_clauses(text[name.end() :]))


def _clauses(text: str) -> Iterator[Clause]:
    position = 0
    while position < len(text):
        word = _BARE.match(text, position) or _WORD.match(text, position)
        assert word
        position = word.end()
        if word.re is _BARE or not text.startswith("(", position):
            yield from [(word[0], "")] if word[0] else []
            position += not word[0]
            continue
        start, depth = position + 1, 0
        while position < len(text) and (depth := depth + (text[position] == "(") - (text[position] == ")")):
            position += 1
        argument = text[start:position]
        yield from ((word[0], item) for item in (argument.split(",") if word[0] in _LISTS else [argument]))
