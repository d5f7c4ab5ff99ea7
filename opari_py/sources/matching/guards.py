"""The preprocessor's conditions under which a directive is compiled, in a spelling that can be compared."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from opari_py.languages.branches import preprocessor_lines
from opari_py.languages.lexing import ALTERNATIVES, OPENERS, after_brackets
from opari_py.languages.site import Span

_DEFINED = re.compile(r"\bdefined\s+(\w+)")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_OPERAND = re.compile(r"\w+(?:\(\w+\))?")


class Guard(NamedTuple):
    """The code in `span` is compiled only if all `conditions` hold."""

    span: Span
    conditions: frozenset[str]


def read_guards(text: str, is_fortran: bool) -> Iterator[Guard]:
    """One for each branch. What tests no macro but `_OPENMP` is left out, since every directive depends on that."""
    # For each open `#if`: where its current branch starts, what that asks for, and what the next one takes for granted.
    groups: list[tuple[int, set[str], set[str]]] = []
    for start, end, keyword, rest in preprocessor_lines(text, is_fortran):
        granted: set[str] = set()
        if groups and keyword in (*ALTERNATIVES, "endif"):
            first, asked, granted = groups.pop()
            if conditions := frozenset(each for each in asked if set(_NAME.findall(each)) - {"defined", "_OPENMP"}):
                yield Guard(Span(first, start), conditions)
        if keyword in (*OPENERS, *ALTERNATIVES):
            test = f"defined({rest})" if keyword.endswith("def") else _DEFINED.sub(r"defined(\1)", rest)
            test, holds = "".join(test.split()), not keyword.endswith("ndef")
            groups.append((end, granted | _terms(test, holds), granted | _terms(test, not holds)))


def _terms(test: str, holds: bool) -> set[str]:
    """What must all be true for `test` to have the value `holds`."""
    terms, pending = set(), [(test, holds)]
    while pending:
        test, holds = pending.pop()
        operator = "||" if len(_split(test, "||")) > 1 else "&&"
        parts = _split(test, operator)
        if len(parts) > 1 and (operator == "&&") == holds:
            pending += ((part, holds) for part in parts)
        elif _is_bracketed(test):
            pending.append((test[1:-1], holds))
        elif test.startswith("!") and (_is_bracketed(test[1:]) or _OPERAND.fullmatch(test, 1)):
            pending.append((test[1:], not holds))
        elif holds:
            terms.add(f"({test})" if len(parts) > 1 else test)
        else:
            terms.add(f"!{test}" if _OPERAND.fullmatch(test) else f"!({test})")
    return terms


def _is_bracketed(test: str) -> bool:
    return test.startswith("(") and after_brackets(test, 0) == len(test)


def _split(test: str, operator: str) -> list[str]:
    """At each `operator` that is in no brackets."""
    parts: list[str] = []
    for piece in test.split(operator):
        if parts and parts[-1].count("(") > parts[-1].count(")"):
            parts[-1] += operator + piece
        else:
            parts.append(piece)
    return parts
