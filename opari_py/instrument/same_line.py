"""Places the probes of a C or C++ mirror on the user's own lines, so that the mirror needs no line numbers.

A `#pragma` line has no room for a probe, so it becomes `_Pragma`. Each insertion that follows a statement begins with a
macro or a brace, and each that replaces a line begins in its first column. Clang would otherwise take it for misleading
indentation.
"""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from opari_py.instrument.back_end import Strategy
from opari_py.instrument.dialects import Dialect
from opari_py.instrument.edits import Edit
from opari_py.instrument.plan import Probe
from opari_py.instrument.render import Piece, Rendering, expand_native, logical_lines, nested, placed
from opari_py.instrument.templates import ANCHOR_MARK
from opari_py.languages.c.conditionals import Conditionals
from opari_py.languages.c.lexer import clean, lex
from opari_py.languages.lexing import first_offset
from opari_py.languages.positions import Positions
from opari_py.languages.site import Form, Site, Span

_DIRECTIVE = f"{ANCHOR_MARK}directive{ANCHOR_MARK}"
_THIS_LINE = '" OPARI_PY_LINE "'
_PRAGMA = re.compile(r"\s*#\s*pragma\s*")
_LITERAL_OR_BLANKS = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|\s+""")
_PREPROCESSOR_LINE = re.compile(r"(?s)(?:[^\S\n]|/\*(?:(?!\*/).)*\*/|\\\s*\n)*(?:#|%:)")
_ROUND_BRACKET = re.compile(r"(?:(?<!\w)(\w++)\s*+)?\(|\)")
_ALL_BUT_ROUND_BRACKETS = bytes(range(256)).translate(None, b"()")
_USUAL_BRACKET_DEPTH = 12
_MACRO_WITH_LINE = re.compile(r"#\s*define\s+(\w+)(?:.*\\\r?\n)*.*__LINE__")


class SameLineEdits(NamedTuple):
    """`apart` are those that need lines of their own. `definitions` go ahead of all code."""

    within: list[Edit]
    apart: list[Edit]
    definitions: list[str]


class SameLineRenderer:
    def __init__(
        self, text: str, dialect: Dialect, positions: Positions, probes: Sequence[Probe[Site, Strategy]]
    ) -> None:
        self.text = text
        self.dialect = dialect
        self.positions = positions
        self.probes = probes
        self.lexed = lex(text)
        # Each `#pragma` with probes, by the offset after its line end: with its indentation, and without that end.
        self.pragmas = {
            probe.site.span.end: self.without_line_end(probe.site.span)
            for probe in probes
            if probe.site.form is Form.LINE
        }
        self.pragma_starts = {span.start for span in self.pragmas.values()}
        self.guards: Counter[str] = Counter()
        self.definitions: list[str] = []

    def without_line_end(self, span: Span) -> Span:
        line_start = max(self.positions.line_start(span.start), first_offset(self.text))
        start = span.start if self.text[line_start : span.start].strip() else line_start
        return Span(start, span.start + len(self.text[span.start : span.end].removesuffix("\n").removesuffix("\r")))

    def suits(self, name: str) -> bool:
        """Whether the file surely means the same in this form."""
        return not (self.counts_continued_lines() or self.has_pragma_in_macro() or self.guards_recur(name))

    def counts_continued_lines(self) -> bool:
        """All of a `_Pragma` is on one line, which would change `__LINE__` on a directive's later lines."""
        counting = {"__LINE__", *_MACRO_WITH_LINE.findall(self.text)}
        continued = (self.text[start:end].partition("\n")[2] for start, end in self.pragmas.values())
        return any(counting.intersection(re.findall(r"\w+", later_lines)) for later_lines in continued)

    def has_pragma_in_macro(self) -> bool:
        """GCC moves a `#pragma` out of a macro's arguments, but leaves a `_Pragma` there."""
        starts = sorted(self.pragma_starts)
        if not any(_may_leave_bracket_open(self.lexed.code[start:end]) for start, end in pairwise((0, *starts))):
            return False
        macros = {line.text.partition("(")[0] for line in self.lexed.lines if line.keyword == "define"}
        opened: list[re.Match[str]] = []
        for bracket in _ROUND_BRACKET.finditer(self.lexed.code):
            if bracket[0] != ")":
                opened.append(bracket)
            elif opened and (opening := opened.pop()):
                first = bisect_left(starts, opening.end())
                if first < len(starts) and starts[first] < bracket.start():
                    # In a function's arguments it would stand in the braces of a lambda.
                    is_in_braces = "{" in self.lexed.code[opening.end() : starts[first]]
                    name = opening[1] or ""
                    if name in macros or name.isupper() or not is_in_braces:
                        return True
        return False

    def guards_recur(self, name: str) -> bool:
        """A file that includes itself would leave its guards set."""
        includes_itself = rf"#\s*include.*(?:__FILE__|[\"</]{re.escape(os.path.basename(name))}[\">])"
        return any(probe.site.is_conditional for probe in self.probes) and bool(re.search(includes_itself, self.text))

    def edits(self) -> SameLineEdits:
        result = SameLineEdits([], [], self.definitions)
        for edit in nested(map(self.render, self.probes)):
            is_apart = edit.start == edit.end and self.has_no_room(edit.start)
            (result.apart if is_apart else result.within).append(edit)
        return result

    def has_no_room(self, offset: int) -> bool:
        """Between two lines of the preprocessor, such as the `#endif` that ends a construct and the next `#if`."""
        line = _PREPROCESSOR_LINE.match(self.text, offset) if self.text[offset - 1] == "\n" else None
        return line is not None and offset not in self.pragma_starts

    def branches(self) -> list[Span]:
        """Of every conditional, also those that the macros of one build decide."""
        return [span for each in Conditionals(self.lexed.lines, len(self.text)).all for span in each.to_branch_ends()]

    def render(self, probe: Probe[Site, Strategy]) -> tuple[Site, Rendering]:
        site = self.on_its_lines(probe.site)
        expanded = self.expand(probe)
        opening, closing = placed(site, expanded)
        if site.form is Form.LINE and _DIRECTIVE in expanded:
            opening.insert(1, (site.span, clean(self.text[site.span.start : site.span.end])))
        opening, closing = _spelt(opening), _spelt(closing)
        if last_line := self.last_line(probe, site):
            # The probes that end a loop's body run in each iteration.
            index = -1 if site.loop_bodies else 0
            closing[index] = (closing[index][0], f"{last_line} {closing[index][1]}".rstrip())
        if site.is_conditional:
            opening, closing = self.guarded(probe.id, site, opening, closing)
        return site, Rendering(_as_edits(opening), _as_edits(closing))

    def on_its_lines(self, site: Site) -> Site:
        """What follows a `#pragma` with probes stays on its line."""

        def trimmed(span: Span) -> Span:
            return Span(span.start, self.pragmas.get(span.end, span).end)

        return replace(
            site,
            span=self.pragmas[site.span.end] if site.form is Form.LINE else site.span,
            block=site.block and trimmed(site.block),
            loop_bodies=tuple(map(trimmed, site.loop_bodies)),
        )

    def expand(self, probe: Probe[Site, Strategy]) -> str:
        site, descriptor = probe.site, probe.descriptor
        length = descriptor.end_line - descriptor.line if _ends_with_directive(site) else 0
        expanded = expand_native(self.dialect, probe, "", f"{_THIS_LINE}|+{length}")
        if site.form is not Form.LINE and "\n" in self.text[site.span.start : site.span.end]:
            # A probe that follows this directive stands on a later line than the region's.
            before, directive, after = expanded.partition(_DIRECTIVE)
            return before + directive + after.replace(_THIS_LINE, str(descriptor.line))
        return expanded

    def last_line(self, probe: Probe[Site, Strategy], site: Site) -> str | None:
        """The probe that tells the region's last line, if this site ends there."""
        descriptor, end = probe.descriptor, probe.site.end
        if _ends_with_directive(site) or not descriptor.line < descriptor.end_line == self.positions.at(end - 1).line:
            return None
        if end not in self.pragmas and self.has_no_room(end):
            return f"opari_py_last_line(0x{probe.id}U, {descriptor.end_line});"
        distance = descriptor.end_line - self.positions.at(self.pragmas[end].start if end in self.pragmas else end).line
        if distance:
            return f"opari_py_last_line(0x{probe.id}U, __LINE__ {'+' if distance > 0 else '-'} {abs(distance)});"
        return f"OPARI_PY_LAST_LINE(0x{probe.id}U);"

    def guarded(
        self, id: str, site: Site, opening: list[Piece], closing: list[Piece]
    ) -> tuple[list[Piece], list[Piece]]:
        """Makes probes outside the directive's preprocessor branch depend on that branch being taken.

        The branch has no line to spare for a `#define`, so it brings back a definition that was put aside at the top.
        """
        self.guards[id] += 1
        macro = f"OPARI_PY_IF_{id}" + (f"_{self.guards[id]}" if self.guards[id] > 1 else "")
        self.definitions += (
            f"#undef {macro}",
            f"#define {macro}(probes) probes",
            f'#pragma push_macro("{macro}")',
            f"#undef {macro}",
            f"#define {macro}(probes)",
        )

        def guard(pieces: list[Piece]) -> list[Piece]:
            return [
                (span, f"{macro}({text})" if span.start > site.span.end and text else text) for span, text in pieces
            ]

        taken = (Span(site.span.start, site.span.start), _operator(f'#pragma pop_macro("{macro}")'))
        return [taken, *guard(opening)], guard(closing)


def _may_leave_bracket_open(code: str) -> bool:
    brackets = code.encode("latin-1").translate(None, _ALL_BUT_ROUND_BRACKETS)
    for _ in range(_USUAL_BRACKET_DEPTH):
        brackets = brackets.replace(b"()", b"")
    return b"(" in brackets


def _ends_with_directive(site: Site) -> bool:
    return site.block is None and site.directive.api != "pomp"


@lru_cache(maxsize=256)
def _operator(pragma: str) -> str:
    content = _LITERAL_OR_BLANKS.sub(lambda match: match[1] or " ", _PRAGMA.sub("", pragma, count=1).strip())
    return '_Pragma("{}")'.format(content.replace("\\", "\\\\").replace('"', '\\"'))


def _spelt(pieces: Iterable[Piece]) -> list[Piece]:
    """Each piece as one line."""

    def joined(text: str) -> str:
        return " ".join(_operator(line) if _PRAGMA.match(line) else line for line in logical_lines(text))

    return [(span, joined(text)) for span, text in pieces]


def _as_edits(pieces: Iterable[Piece]) -> list[Edit]:
    return [Edit(*span, (text,) if text else ()) for span, text in pieces if text or span.end > span.start]
