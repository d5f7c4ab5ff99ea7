"""Writes a recursive function's copy without tasks, and the lines that hand small problems to it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from opari_py.equivalence import Replacement
from opari_py.languages.fortran import statements
from opari_py.languages.lexing import after_brackets
from opari_py.languages.site import Site, Span
from opari_py.tuning.code.c import CCode
from opari_py.tuning.code.fortran import FortranCode
from opari_py.tuning.code.model import Call, Code, Routine
from opari_py.tuning.editing import edited, indented

_STORAGE = re.compile(r"\b(?:static|extern|inline)\s+")
_TIED_TO_ITS_PLACE = re.compile(r"\b(?:static|__func__|__FUNCTION__|__PRETTY_FUNCTION__|__LINE__|template)\b")
_CONDITIONAL = re.compile(r"(?m)^[ \t]*#[ \t]*(if|endif|define|undef)")
_RESULT = re.compile(r"result\((\w+)\)")
_LAST_COLUMN = 72


class SerialCopy(ABC):
    def __init__(self, code: Code, routine: Routine, calls: Sequence[Call]) -> None:
        self.code, self.routine, self.calls = code, routine, calls
        self.text, self.layout = code.listing.text, code.listing.layout
        self.name = self.unused(f"{routine.name}_serial")
        self.arguments = ", ".join(each.name for each in routine.parameters)

    @property
    @abstractmethod
    def is_possible(self) -> bool:
        """Whether a copy beside the function would do just what the function does."""

    @abstractmethod
    def guarded(self, removed: Sequence[Site], is_small: str) -> Iterator[Replacement]:
        """The copy, without these directives, and a test at the function's start."""

    def unused(self, name: str) -> str:
        while name in self.code.file.names:
            name += "_"
        return name

    def without(self, sites: Iterable[Site]) -> Iterator[Replacement]:
        for site in sites:
            for span in (site.span, *([site.closer.span] if site.closer else [])):
                yield Replacement(self.layout.line_start(span.start), span.end, "")

    def lines(self, *lines: str) -> str:
        return "".join(line + self.layout.newline for line in lines)


class CCopy(SerialCopy):
    code: CCode

    def __init__(self, code: CCode, routine: Routine, calls: Sequence[Call]) -> None:
        super().__init__(code, routine, calls)
        self._plain = plain = code.file.unit.code
        self._start = len(plain[: routine.span.start]) + re.search(r"[^\s#]|$", plain[slice(*routine.span)]).start()  # type: ignore[union-attr]
        self._opening = plain.index("{", routine.body.start - 1)
        named = re.compile(rf"\b{routine.name}\s*\(").search(plain, self._start, self._opening)
        self._named_at = named.start() if named else None
        self._end = plain.rindex("}", 0, routine.span.end) + 1

    @property
    def is_possible(self) -> bool:
        function, heading = self.code.file.definitions.at(self._opening), self._plain[self._start : self._opening]
        keywords = _CONDITIONAL.findall(self.text, self._start, self._end)
        commas = heading.count(",") + 1 == len(self.routine.parameters)
        return (
            self._named_at is not None
            and bool(function and not function.scopes and commas)
            and not re.search(r'::|[#="]|\.\.\.|\btemplate\b', heading)
            and not _TIED_TO_ITS_PLACE.search(self._plain, self._opening, self._end)
            and "static" not in self.code.names_behind(self._plain[self._opening : self._end])
            and not self._is_overloaded
            and keywords.count("if") * 2 == keywords.count("endif") * 2 == len(keywords)
            and self.code.has_own_lines(Span(self._start, self._end))
            and all(self._plain.startswith(self.routine.name, call.offset) for call in self.calls)
            and self.code.file.is_empty(Span(self._opening + 1, self.layout.next_line(self._opening + 1)))
        )

    def guarded(self, removed: Sequence[Site], is_small: str) -> Iterator[Replacement]:
        yield self._copy(removed)
        yield self._guard(is_small)

    def counting_depth(self, removed: Sequence[Site], depth: int) -> Iterator[Replacement]:
        """As `guarded`, for a function that must first be given its depth as a parameter."""
        assert self._named_at is not None
        name, level = self.routine.name, self.unused("depth")
        counting = self.unused(f"{name}_at_depth")
        yield self._copy(removed)
        heading = self.text[self._start : self._opening]
        if not re.search(r"\bstatic\b", heading) and not _STORAGE.search(heading):
            yield Replacement(self._start, self._start, "static ")
        for offset, argument in (
            (self._named_at, f"int {level}"),
            *((call.offset, f"{level} + 1") for call in self.calls),
        ):
            yield Replacement(offset + len(name), offset + len(name), counting[len(name) :])
            closing = after_brackets(self._plain, offset) - 1
            yield Replacement(closing, closing, f", {argument}")
        yield self._guard(f"{level} >= {depth}")
        call = f"{self._unit}{'return ' * self._has_result}{counting}({self.arguments}, 0);"
        end = self.layout.next_line(self._end)
        yield Replacement(end, end, self.lines("", heading + "{", call, "}"))

    @property
    def _is_overloaded(self) -> bool:
        """A call that seems recursive may then be to the other function."""
        types = set()
        for each in self.code.routines:
            if each.name == self.routine.name and len(each.parameters) == len(self.routine.parameters):
                listed = self._plain[each.span.start : each.body.start].partition("(")[2].rpartition(")")[0]
                names = {parameter.name for parameter in each.parameters}
                types.add(tuple(word for word in re.findall(r"\w+|\S", listed) if word not in names))
        return len(types) > 1

    @property
    def _has_result(self) -> bool:
        return not re.search(r"\bvoid\s*$", self._plain[self._start : self._named_at])

    @property
    def _unit(self) -> str:
        step = next(each for each in self.code.steps if each.span.start > self._opening)
        return self.layout.indent(step.span.start)

    def _copy(self, removed: Sequence[Site]) -> Replacement:
        assert self._named_at is not None
        start = self.layout.line_start(self._start)
        renamed = [
            Replacement(each, each + len(self.routine.name), self.name)
            for each in (self._named_at, *(call.offset for call in self.calls))
        ]
        storage = [
            Replacement(*each.span(), "") for each in _STORAGE.finditer(self._plain, self._start, self._named_at)
        ]
        edits = sorted(
            (Replacement(self._start, self._start, "static "), *storage, *renamed, *self.without(removed)),
            key=lambda each: each[:2],
        )
        above = self._above_comment(start)
        return Replacement(above, above, edited(self.text, edits, start, self._end) + self.lines("", ""))

    def _above_comment(self, start: int) -> int:
        """The comment that stands right above the function stays with it."""
        comment = re.search(
            r"(?m)(?:^[ \t]*//.*\n|^[ \t]*/\*(?:(?!\*/)(?s:.))*\*/[ \t\r]*\n)+\Z",
            self.text[max(start - 4000, 0) : start],
        )
        return (
            start - len(comment[0]) if comment and not self._plain[start - len(comment[0]) : start].strip() else start
        )

    def _guard(self, is_small: str) -> Replacement:
        unit, call, start = self._unit, f"{self.name}({self.arguments});", self.layout.next_line(self._opening + 1)
        if self._has_result:
            return Replacement(start, start, self.lines(f"{unit}if ({is_small})", f"{unit * 2}return {call}"))
        lines = (f"{unit}if ({is_small}) {{", f"{unit * 2}{call}", f"{unit * 2}return;", f"{unit}}}")
        return Replacement(start, start, self.lines(*lines))


class FortranCopy(SerialCopy):
    """It stands after the procedure; inside it if that is an external one, whose copy would have no interface."""

    code: FortranCode

    def __init__(self, code: FortranCode, routine: Routine, calls: Sequence[Call]) -> None:
        super().__init__(code, routine, calls)
        self._unit = code.unit_at(routine.body.start)
        self._items = [item for item in code.file.items_within(routine.span) if item.api is None]

    @property
    def is_possible(self) -> bool:
        unit, texts = self._unit, [item.text for item in self._items]
        lasting = any(text.startswith(("entry", "data")) and "=" not in text for text in texts)
        lasting |= any(
            each.variable.is_static and each.variable.file for each in self.code.effects(self.routine.body).accesses
        )
        is_fixed = self.code.listing.form.is_fixed
        widths = [len(line.rstrip()) for line in self._copy(()).splitlines() if self.name in line.lower()]
        return (
            unit is not None
            and unit.contains_at is None
            and (unit.host is not None or "implicitnone" in texts)
            and not (lasting or "bind(" in texts[0] or self.code.file.hides_code(self.routine.span))
            and ("function" not in texts[0].partition(self.routine.name)[0] or bool(_RESULT.search(texts[0])))
            and (not is_fixed or max(widths) <= _LAST_COLUMN)
            and texts[-1] != "end"
        )

    def guarded(self, removed: Sequence[Site], is_small: str) -> Iterator[Replacement]:
        body = (item for item in self.code.file.items_within(self.routine.body))
        first = next(
            each
            for each in body
            if each.api or not (statements.is_declaration(each.text) or statements.is_preamble(each.text))
        )
        indent, outer = self.layout.indent(self._items[1].start), self.layout.indent(self.routine.span.start)
        unit = indent.removeprefix(outer) or "  "
        result, call = _RESULT.search(self._items[0].text), f"{self.name}({self.arguments})"
        lines = (
            (f"if ({is_small}) then", ""),
            (f"{result[1]} = {call}" if result else f"call {call}", unit),
            ("return", unit),
            ("end if", ""),
        )
        guard = (each for line, more in lines for each in self.layout.dialect.lay_out(line, indent + more))
        yield Replacement(first.start, first.start, self.lines(*guard))
        if self._unit and self._unit.host:
            yield Replacement(self.routine.span.end, self.routine.span.end, self.lines("") + self._copy(removed))
        else:
            nested = () if self.code.listing.form.is_fixed else indented(self.code.listing, *self.routine.span, unit)
            contains = self.lines(*self.layout.dialect.lay_out("contains", outer))
            yield Replacement(self._items[-1].start, self._items[-1].start, contains + self._copy(removed, nested))

    def _copy(self, removed: Sequence[Site], more: Iterable[Replacement] = ()) -> str:
        gone = list(self.without(removed))
        words = re.compile(rf"""(?i)'[^'\n]*'|"[^"\n]*"|(?<![\w$%])({self.routine.name})(?![\w$])""")
        pieces = (piece for item in self._items for piece in zip(item.pieces[::2], item.pieces[1::2], strict=True))
        names = (word for piece in pieces for word in words.finditer(self.text, *piece) if word[1])
        suffix = self.name[len(self.routine.name) :]
        edits = [
            *gone,
            *(Replacement(word.end(), word.end(), suffix.upper() if word[1].isupper() else suffix) for word in names),
        ]
        edits += (each for each in more if not any(line.start <= each.start < line.end for line in gone))
        return edited(self.text, sorted(edits, key=lambda each: each[:2]), *self.routine.span)


def serial_copy(code: Code, routine: Routine, calls: Sequence[Call]) -> SerialCopy:
    """`calls` are those of the routine to itself."""
    if isinstance(code, CCode):
        return CCopy(code, routine, calls)
    assert isinstance(code, FortranCode)
    return FortranCopy(code, routine, calls)
