"""Decides the `#if` branches that known macros decide, and hides the others from the scanners. No offset moves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from opari_py.languages.conditions import Macros, MacroTable
from opari_py.languages.lexing import ALTERNATIVES, OPENERS

_FORTRAN_LINE = re.compile(r"(?m)^(?! {5}#)[ \t]*+(#[ \t]*([a-z]+)((?>(?:[^\n\\]++|\\\r?\n|\\)*))\n?)")
_COMMENT_OR_SPLICE = re.compile(r"(?s)/\*.*?\*/|\\\r?\n")
_NOTHING_KNOWN = Macros()


class Decision(NamedTuple):
    """`condition` has this `value` at `offset`, where its `#if` begins."""

    offset: int
    condition: str
    value: bool


@dataclass(frozen=True, slots=True)
class Decided:
    """In `text`, each condition that is decided reads 0 or 1, and each branch that is not compiled is blank."""

    text: str
    decisions: tuple[Decision, ...]


@dataclass(slots=True)
class _Group:
    """An `#if` with its branches. None means that it is not known."""

    start: int
    is_taken: bool | None = False
    was_any_taken: bool | None = False

    def enter_branch(self, holds: bool | None) -> None:
        earlier = self.was_any_taken
        self.is_taken = False if earlier or holds is False else None if earlier is None else holds
        self.was_any_taken = True if earlier or holds else None if None in (earlier, holds) else False


def decide_branches(text: str, macros: Macros = _NOTHING_KNOWN, *, is_fortran: bool) -> Decided:
    table = MacroTable(macros)
    groups: list[_Group] = []
    decisions: list[Decision] = []
    pieces: list[str] = []
    done = 0
    depth_in_dead_branch = 0
    for start, end, keyword, rest in preprocessor_lines(text, is_fortran):
        opens = keyword in OPENERS
        ends_branch = keyword in (*ALTERNATIVES, "endif")
        if groups and groups[-1].is_taken is False:
            if depth_in_dead_branch or not ends_branch:
                depth_in_dead_branch += opens - (keyword == "endif")
                continue
            pieces.append(_blank(text[done:start]))
            done = start
        if opens:
            groups.append(_Group(start))
        elif not (groups and ends_branch):
            table.follow(keyword, rest, is_certain=all(group.is_taken for group in groups))
            continue
        line = text[start:end]
        if keyword == "endif":
            groups.pop()
        elif keyword == "else" or groups[-1].was_any_taken:
            groups[-1].enter_branch(True)
        else:
            condition = _as_condition(keyword, rest)
            value = table.holds(condition)
            groups[-1].enter_branch(value)
            constant = f"#{'if' if opens else 'elif'} {int(bool(value))}"
            if value is not None and len(constant) <= len(line.partition("\n")[0]):
                decisions += [Decision(groups[-1].start, condition, value)] if condition not in ("0", "1") else []
                line = constant + _blank(line[len(constant) :])
        pieces += (text[done:start], line)
        done = end
    return Decided("".join((*pieces, text[done:])), tuple(decisions))


def preprocessor_lines(text: str, is_fortran: bool) -> Iterator[tuple[int, int, str, str]]:
    """Of each: its start, its end, its keyword, and the rest without comments."""
    if is_fortran:
        for line in _FORTRAN_LINE.finditer(text):
            yield *line.span(1), line[2], _COMMENT_OR_SPLICE.sub("", line[3]).strip()
    else:
        from opari_py.languages.c.lexer import lex

        yield from lex(text).lines


def _as_condition(keyword: str, rest: str) -> str:
    if not keyword.endswith("def"):
        return rest
    return f"{'!' if keyword.endswith('ndef') else ''}defined({rest})"


def _blank(text: str) -> str:
    return re.sub(r"[^\r\n]+", lambda run: " " * len(run[0]), text)
