"""Evaluates a preprocessor condition, as far as the macros in it are known."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from opari_py.resources import shipped

_NAME_OR_TEST = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))|\b([A-Za-z_]\w*)")
# Compilers define these themselves, and C++ has words for operators and truth values.
_BUILT_IN = re.compile(r"_\w*|linux|unix|i386|true|false|and|or|not")
_DEFINITION = re.compile(r"(?s)(\w+)(\(?)(.*)")
_UNKNOWN = "unknown"
_MAX_EXPANSION_DEPTH = 8
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


@dataclass(frozen=True, slots=True)
class Macros:
    """What a command line says of macros. In `values`, None stands for one that is undefined.

    `uncertain` ones may or may not be defined. If `is_complete`, all others are undefined, but for the compiler's own.
    """

    values: tuple[tuple[str, str | None], ...] = ()
    uncertain: frozenset[str] = frozenset()
    is_complete: bool = False

    def shared_with(self, other: "Macros") -> "Macros":
        """What holds in both of two compilations."""
        differing = {name for name, _ in set(self.values) ^ set(other.values)}
        return Macros(
            tuple(pair for pair in self.values if pair[0] not in differing),
            self.uncertain | other.uncertain | differing,
            self.is_complete and other.is_complete,
        )


class MacroTable:
    """The macros at one line of a file."""

    def __init__(self, macros: Macros) -> None:
        self.values = dict(macros.values)
        self.uncertain = set(macros.uncertain)
        self.is_complete = macros.is_complete

    def follow(self, keyword: str, rest: str, *, is_certain: bool) -> None:
        """Takes in a preprocessor line. Without `is_certain`, it may stand in a branch that is not compiled."""
        if keyword in ("include", "include_next", "import"):
            # A header may define any macro. One that the command or the file has named is taken to stay as it is.
            self.is_complete = False
        elif keyword == "pragma" and (popped := re.match(r'pop_macro\s*\(\s*"(\w+)', rest)):
            self._forget(popped[1])
        elif keyword in ("define", "undef") and (definition := _DEFINITION.match(rest)):
            name, takes_arguments, body = definition.groups()
            # A macro that stands for itself is defined, and has no known value.
            self.values[name] = None if keyword == "undef" else name if takes_arguments else body
            if not is_certain:
                self._forget(name)

    def _forget(self, name: str) -> None:
        self.values.pop(name, None)
        self.uncertain.add(name)

    def holds(self, condition: str) -> bool | None:
        """None if that depends on what is not known."""
        value = _evaluate(self._expand(condition, 0))
        return None if value is None else bool(value)

    def _expand(self, text: str, depth: int) -> str:
        def replacement(match: re.Match[str]) -> str:
            name = match[1] or match[2] or match[3]
            is_undefined = self.is_complete and name not in self.uncertain and not _BUILT_IN.fullmatch(name)
            if not (name in self.values or is_undefined) or depth > _MAX_EXPANSION_DEPTH:
                return _UNKNOWN
            value = self.values.get(name)
            if value is None:
                return "0"
            return f" {self._expand(value, depth + 1)} " if match[3] else "1"

        return _NAME_OR_TEST.sub(replacement, text)


@cache
def _evaluate(expression: str) -> int | None:
    if expression.strip() in ("0", "1", _UNKNOWN):
        return None if _UNKNOWN in expression else int(expression)
    from lark import UnexpectedInput

    try:
        value: int | None = _parser().parse(expression)
    except UnexpectedInput:  # such as a call of a macro, or a rare operator
        return None
    return value


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark.open(shipped("grammar", "condition.lark"), start="either", parser="lalr", transformer=_Arithmetic())


class _Arithmetic:
    """A method for each rule of the grammar. None is an unknown value."""

    def or_(self, operands: list[int | None]) -> int | None:
        return 1 if any(operands) else None if None in operands else 0

    def and_(self, operands: list[int | None]) -> int | None:
        return 0 if 0 in operands else None if None in operands else 1

    def binary(self, parts: list[Any]) -> int | None:
        left, sign, right = parts
        return None if left is None or right is None else int(_OPERATORS[sign](left, right))

    def not_(self, operands: list[int | None]) -> int | None:
        return None if operands[0] is None else int(not operands[0])

    def negative(self, operands: list[int | None]) -> int | None:
        return None if operands[0] is None else -operands[0]

    def number(self, tokens: list[str]) -> int:
        digits = tokens[0].lower().rstrip("l")
        return int(digits, 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10)

    def unknown(self, _tokens: list[str]) -> None:
        return None
