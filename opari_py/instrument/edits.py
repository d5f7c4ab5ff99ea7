"""Inserts generated text into source text, and takes it out again.

An insertion of whole lines begins with a comment that says how many lines follow and what they replace, and ends with a
line marker. One within a line ends with a comment that says how many characters precede and what they replace. So
the compiler sees the user's line numbers, and the original can be had back byte for byte.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from opari_py.equivalence import Replacement
from opari_py.instrument.dialects import Dialect
from opari_py.languages.lexing import first_offset
from opari_py.languages.positions import Positions

# No quote, backslash, star or question mark: harmless in a comment, under any preprocessor.
_PLAIN = " !#$&()+,-./:;<=>@[]^{|}~"
_MAX_PADDING = 200
_HEADING = re.compile(
    r"(?:/\* |! )opari-py \+(?P<lines>\d{1,9})(?: pad (?P<padding>\d{1,3}))?(?: replaces <(?P<replaced>[^\n]*)>)?"
    r"(?: \*/)?\r?\n"
)
_TRAILER = re.compile(
    r"(?:(?P<is_c>/\*)|!) opari-py -(?P<length>\d{1,9})"
    r"(?: replaces <(?P<replaced>(?(is_c)[^*]*|[ \t]*))>)?(?(is_c) \*/|(?=\r?\n))"
)


@dataclass(frozen=True, slots=True)
class Edit:
    """`lines` take the place of the text from `start` to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]
    # False if nothing that the compiler reads stands before the next marker.
    ends_in_marker: bool = True


def as_replacements(
    text: str, edits: Iterable[Edit], dialect: Dialect, positions: Positions, path: str
) -> list[Replacement]:
    """Edits at one place are made in the order given. `path` is the file's name in line markers."""
    first_line = text[: text.find("\n") + 1]
    newline = "\r\n" if first_line.endswith("\r\n") else "\n"
    replacements = []
    for edit in settled(text, edits, dialect, positions):
        file, line, _ = positions.at(edit.end)
        marker = dialect.line_marker(line, path if file is None else file)
        lines = (*edit.lines, marker) if edit.ends_in_marker else edit.lines
        start_of_line = text[max(positions.line_start(edit.end), edit.end - _MAX_PADDING) : edit.end]
        padding = dialect.padding(start_of_line) if edit.end > first_offset(text) else 0
        heading = f"opari-py +{len(lines)}" + (f" pad {padding}" if padding else "")
        if edit.end > edit.start:
            heading += f" replaces <{quote(text[edit.start : edit.end], _PLAIN, 'latin-1')}>"
        inserted = newline.join((dialect.comment(heading), *lines, " " * padding))
        replacements.append(Replacement(edit.start, edit.end, inserted))
    return replacements


def settled(text: str, edits: Iterable[Edit], dialect: Dialect, positions: Positions) -> list[Edit]:
    """In order, at line boundaries where they can be, and as one where they meet."""
    return _merge(sorted((_settle(edit, text, dialect, positions) for edit in edits), key=lambda edit: edit.start))


def within_lines(text: str, edits: Iterable[Edit], dialect: Dialect) -> list[Replacement]:
    """Like `as_replacements`, but it adds no line and takes none away: the comment keeps replaced line ends."""
    replacements = []
    for edit in _merge(sorted(edits, key=lambda edit: edit.start)):
        code = " ".join((*edit.lines, ""))
        if edit.start == edit.end and not text[edit.start - 1].isspace():
            code = f" {code}"
        trailer = f"opari-py -{len(code)}"
        if edit.end > edit.start:
            replaced = quote(text[edit.start : edit.end], _PLAIN + "\\\t\r\n", "latin-1")
            trailer += f" replaces <{replaced}>"
        replacements.append(Replacement(edit.start, edit.end, code + dialect.comment(trailer)))
    return replacements


def with_replacements(text: str, replacements: Iterable[Replacement]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end, inserted in replacements:
        pieces += (text[done:start], inserted)
        done = end
    return "".join((*pieces, text[done:]))


def has_edits(text: str) -> bool:
    return "opari-py +" in text and _HEADING.search(text) is not None


def split_at_first_line(text: str) -> tuple[str, str]:
    """The lines that were inserted ahead of the user's first, without their line marker; and the rest."""
    heading = _HEADING.match(text, first_offset(text))
    if not heading or heading["replaced"]:
        return "", text
    *inserted, _marker, rest = text[heading.end() :].split("\n", int(heading["lines"]))
    return "".join(f"{line}\n" for line in inserted), rest


def undo_edits(text: str) -> str:
    return _undo_within_lines(_undo_whole_lines(text))


def _undo_within_lines(text: str) -> str:
    pieces: list[str] = []
    done = 0
    for trailer in _TRAILER.finditer(text):
        start = max(trailer.start() - int(trailer["length"]), done)
        pieces += (text[done:start], unquote(trailer["replaced"] or "", "latin-1"))
        done = trailer.end()
    return "".join((*pieces, text[done:]))


def _undo_whole_lines(text: str) -> str:
    pieces: list[str] = []
    done = 0
    while heading := _HEADING.search(text, done):
        pieces += (text[done : heading.start()], unquote(heading["replaced"] or "", "latin-1"))
        done = heading.end()
        for _ in range(min(int(heading["lines"]), len(text))):
            done = text.find("\n", done) + 1 or len(text)
        done += int(heading["padding"] or 0)
    return "".join((*pieces, text[done:]))


def _settle(edit: Edit, text: str, dialect: Dialect, positions: Positions) -> Edit:
    """Moves an edit across blanks to a line boundary, so that it breaks no line."""

    def boundary(offset: int) -> int:
        line_start = max(positions.line_start(offset), first_offset(text))
        if offset - line_start <= _MAX_PADDING and not text[line_start:offset].strip():
            return line_start
        line_end = text.find("\n", offset, offset + _MAX_PADDING)
        return line_end + 1 if line_end >= 0 and dialect.is_blank(text[offset:line_end]) else offset

    return replace(edit, start=boundary(edit.start), end=boundary(edit.end))


def _merge(edits: list[Edit]) -> list[Edit]:
    merged: list[Edit] = []
    for edit in edits:
        if merged and edit.start <= merged[-1].end:
            last = merged[-1]
            merged[-1] = Edit(last.start, max(last.end, edit.end), last.lines + edit.lines)
        else:
            merged.append(edit)
    return merged
