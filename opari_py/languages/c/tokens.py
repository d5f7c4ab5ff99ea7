"""Reads tokens and matches brackets, as one configuration of the preprocessor would deliver them."""

import re
from typing import NamedTuple, Self

from opari_py.languages.c.conditionals import Conditional, Configuration
from opari_py.languages.c.unit import Unit

_TOKEN = re.compile(r"\s*+([\w$\x80-\xff]++|::|.)?")
_WORD_BEFORE = re.compile(r"[\w$\x80-\xff]+\Z")
_BRACKETS = {"(": re.compile(r"[()#]"), "[": re.compile(r"[\[\]#]"), "{": re.compile(r"[{}#]")}


class Token(NamedTuple):
    """`text` is empty at either end of the file, and `#` for a directive or an `#include`."""

    text: str
    start: int
    end: int

    @property
    def is_word(self) -> bool:
        first = self.text[:1]
        return first.isalpha() or first in ("_", "$") or first > "\x7f"


class Unclear(Exception):
    """The end of a construct cannot be found. The arguments are an Obstacle's."""


class Undecided(Exception):
    """The walk met a condition that the configuration leaves open; the argument is that condition."""


class Tokens:
    """With `assume`, a condition that is open is taken to select the first branch that asks about it."""

    def __init__(self, unit: Unit, configuration: Configuration, *, assume: bool = False) -> None:
        self.unit = unit
        self.code = unit.code
        self.configuration = configuration
        self.assume = assume

    @classmethod
    def at(cls, unit: Unit, offset: int) -> Self:
        """For the first configuration that compiles the text at `offset`."""
        return cls(unit, unit.conditionals.configuration(offset), assume=True)

    def next(self, position: int) -> Token:
        while True:
            match = _TOKEN.match(self.code, position)
            assert match is not None
            text = match[1] or ""
            start = match.end() - len(text)
            if text != "#":
                return Token(text, start, match.end())
            if pragma := self.unit.pragmas.get(start):
                return Token(text, start, pragma.span.end)
            if start not in self.unit.conditionals.owners:
                return Token(text, start, start + 1)
            position = self.cross(start)

    def cross(self, line: int) -> int:
        """Where compiled text goes on after a conditional's line."""
        conditional = self.unit.conditionals.owners[line]
        for branch in conditional.branches if line == conditional.span.start else ():
            if branch.condition is not None and branch.condition not in self.configuration:
                if not self.assume:
                    raise Undecided(branch.condition)
                self.configuration[branch.condition] = branch.value
            if branch.condition is None or self.configuration[branch.condition] == branch.value:
                return branch.line.end
        return conditional.endif.end

    def previous(self, position: int) -> Token:
        """The token before; across a conditional that has ended, that of its last branch."""
        code = self.code
        while True:
            while position > 0 and (stripped := code[max(position - 256, 0) : position].rstrip()) == "":
                position = max(position - 256, 0)
            if position == 0:
                return Token("", 0, 0)
            end = max(position - 256, 0) + len(stripped)
            conditional = self.unit.conditionals.owners.get(end - 1)
            if conditional is None:
                word = _WORD_BEFORE.search(stripped[-80:])
                text = word[0] if word else "::" if stripped.endswith("::") else stripped[-1]
                return Token(text, end - len(text), end)
            position = end - 1 if end - 1 == conditional.endif.start else conditional.span.start

    def close(self, opening: int) -> int:
        """The offset just after the bracket that closes the one at `opening`."""
        if known := self.unit.closings.get(opening):
            return known
        bracket = self.code[opening]
        brackets = _BRACKETS[bracket]
        owners = self.unit.conditionals.owners
        open_at = [opening]
        last_choice = -1
        position = opening + 1
        while match := brackets.search(self.code, position):
            start, position = match.span()
            if match[0] == bracket:
                open_at.append(start)
            elif match[0] != "#":
                opened = open_at.pop()
                if opened > last_choice:
                    self.unit.closings[opened] = position
                if not open_at:
                    return position
            elif conditional := owners.get(start):
                if start == conditional.span.start and self._is_neutral(conditional, bracket):
                    position = conditional.endif.end
                else:
                    position, last_choice = self.cross(start), start
        raise Unclear("unbalanced", f"a '{bracket}' is never closed")

    def open(self, closing: int) -> int:
        """The offset of the `(` that the `)` at `closing` closes, if it is near; else -1."""
        depth = 0
        for offset in range(closing, max(closing - 4000, -1), -1):
            depth += (self.code[offset] == ")") - (self.code[offset] == "(")
            if depth == 0:
                return offset
        return -1

    def _is_neutral(self, conditional: Conditional, bracket: str) -> bool:
        """Whether every branch closes just the brackets that it opens."""
        key = (conditional, bracket)
        if key not in self.unit.neutral:
            self.unit.neutral[key] = all(self._is_balanced(*body, bracket) for body in conditional.bodies())
        return self.unit.neutral[key]

    def _is_balanced(self, start: int, end: int, bracket: str) -> bool:
        depth = 0
        for found in _BRACKETS[bracket].findall(self.code, start, end):
            depth += 1 if found == bracket else -(found != "#")
            if depth < 0:
                return False
        return depth == 0
