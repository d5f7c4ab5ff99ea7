"""Whether an expression has a fraction, which an integer loses anew at every addition."""

import re

from opari_py.languages.lexing import after_brackets
from opari_py.languages.source_file import NAME
from opari_py.tuning.code import libraries
from opari_py.tuning.code.c_declarations import INTEGER
from opari_py.tuning.code.model import Code
from opari_py.tuning.code.program import Program

_PART = re.compile(rf"(?P<literal>(?:0x\w+|\.?\d[\w.]*))|(?P<name>{NAME})|\(")
_FRACTION = re.compile(r"(?i)(?!0x)\d*(?:\.|[ed][-+]?(?:\d|$))")
_INTEGER_CAST = re.compile(rf"\((?:(?:{INTEGER.pattern}) ?)+\)|static_cast<(?:(?:{INTEGER.pattern}) ?)+>")
_COMPARISON = re.compile(r"[=!]=|(?<![<>-])[<>](?![<>])")
_LIKE_ITS_ARGUMENTS = ("abs", "min", "max", "mod", "modulo", "merge", "sum", "product", "sign")


def may_have_fraction(program: Program, code: Code, expression: str, offset: int) -> bool:
    if "?" not in expression and _COMPARISON.search(re.sub(r"\([^()]*\)|static_cast<[^>]*>", "", expression)):
        return False
    position, is_cast = 0, False
    expression = expression.partition("?")[2] if re.match(r"[^()]*\?|\([^()]*\) ?\?", expression) else expression
    while part := _PART.search(expression, position):
        if cast := _INTEGER_CAST.match(expression, part.start()):
            position, is_cast = cast.end(), True
            continue
        opening = position = part.end() - (part[0] == "(")
        while expression.startswith(("(", "["), position) and not part["literal"]:
            position = max(after_brackets(expression, position), position + 1)
        if part["literal"]:
            has_fraction = bool(_FRACTION.match(part[0]))
        elif part["name"] and part[0] not in _LIKE_ITS_ARGUMENTS:
            has_fraction = _is_floating(program, code, part[0], offset)
        else:
            has_fraction = may_have_fraction(program, code, expression[opening + 1 : position - 1], offset)
        if has_fraction and not is_cast:
            return True
        is_cast = False
    return False


def _is_floating(program: Program, code: Code, name: str, offset: int) -> bool:
    if routines := program.routines_named(name):
        return any(owner.returns_fraction(routine) for owner, routine in routines)
    variable = code.variable(name, offset)
    if libraries.GIVES_FRACTION.fullmatch(name) or libraries.WITHOUT_EFFECT.fullmatch(name):
        return bool(libraries.GIVES_FRACTION.fullmatch(name)) and not variable.is_integer
    return variable.is_number and not variable.is_integer
