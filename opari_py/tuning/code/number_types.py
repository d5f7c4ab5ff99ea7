"""What the type of an expression means for a reduction of integers."""

import re
from collections.abc import Iterator

from opari_py.languages.lexing import after_brackets
from opari_py.languages.source_file import NAME, names_in
from opari_py.tuning.code import libraries
from opari_py.tuning.code.c_declarations import INTEGER
from opari_py.tuning.code.model import Code, Variable
from opari_py.tuning.code.program import Program

_PART = re.compile(rf"(?P<literal>(?:0x\w+|\.?\d[\w.]*))|(?P<name>{NAME})|\(")
_FRACTION = re.compile(r"(?i)(?!0x)\d*(?:\.|[ed][-+]?(?:\d|$))")
_INTEGER_CAST = re.compile(rf"\((?:(?:{INTEGER.pattern}) ?)+\)|static_cast<(?:(?:{INTEGER.pattern}) ?)+>")
_COMPARISON = re.compile(r"[=!]=|(?<![<>-])[<>](?![<>])")
_LIKE_ITS_ARGUMENTS = (
    "abs",
    "min",
    "max",
    "mod",
    "modulo",
    "merge",
    "sum",
    "product",
    "sign",
    "maxval",
    "minval",
    "dot_product",
)

_GIVES_SIZE = ("sizeof", "strlen", "size", "length")


def may_have_fraction(program: Program, code: Code, expression: str, offset: int) -> bool:
    """An integer loses that anew at every addition."""
    operands = _operands(code, expression, offset)
    return any(_FRACTION.match(each) or _is_floating(program, code, each, offset) for each in operands)


def may_be_unsigned(program: Program, code: Code, expression: str, offset: int) -> bool:
    """Compared with that, the least signed integer, from which a maximum starts, counts as huge."""
    for name in () if code.file.is_fortran else _operands(code, expression, offset):
        variable, routines = code.variable(name, offset), program.routines_named(name)
        if variable.is_unsigned or (name in _GIVES_SIZE and not variable.is_number):
            return True
        if any(owner.returns_unsigned(routine) for owner, routine in routines):
            return True
    return False


def _operands(code: Code, expression: str, offset: int) -> Iterator[str]:
    """The names and literals that decide its type."""
    if "?" not in expression and _COMPARISON.search(re.sub(r"\([^()]*\)|static_cast<[^>]*>", "", expression)):
        return
    position, is_cast = 0, False
    expression = expression.partition("?")[2] if re.match(r"[^()]*\?|\([^()]*\) ?\?", expression) else expression
    while part := _PART.search(expression, position):
        if cast := _INTEGER_CAST.match(expression, part.start()):
            position, is_cast = cast.end(), True
            continue
        opening = position = part.end() - (part[0] == "(")
        while expression.startswith(("(", "["), position) and not part["literal"]:
            position = max(after_brackets(expression, position), position + 1)
        if is_cast:
            is_cast = False
        elif part[0] == "(" or part[0] in _LIKE_ITS_ARGUMENTS:
            yield from _operands(code, expression[opening + 1 : position - 1], offset)
        elif not expression.startswith((".size(", ".length("), position):
            yield part[0]
            yield from _behind_auto(code, code.variable(part[0], offset))


def _behind_auto(code: Code, variable: Variable) -> Iterator[str]:
    """A local variable whose type does not tell has that of its first value."""
    routine = code.routine_at(variable.declared_at) if variable.declared_at is not None else None
    if routine and variable.is_pointer and not variable.is_number:
        for write in code.effects(routine.body).of(variable):
            if write.offset == variable.declared_at and variable.name not in names_in(write.value):
                yield from _operands(code, write.value, write.offset)


def _is_floating(program: Program, code: Code, name: str, offset: int) -> bool:
    if routines := program.routines_named(name):
        return any(owner.returns_fraction(routine) for owner, routine in routines)
    variable = code.variable(name, offset)
    if libraries.GIVES_FRACTION.fullmatch(name) or libraries.WITHOUT_EFFECT.fullmatch(name):
        return bool(libraries.GIVES_FRACTION.fullmatch(name)) and not variable.is_integer
    return variable.has_fraction or (variable.is_number and not variable.is_integer)
