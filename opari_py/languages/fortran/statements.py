"""Recognises statements by their text. Blanks are gone from it, so one set of patterns serves both forms."""

import re
from enum import Enum, auto
from typing import NamedTuple

from opari_py.languages.lexing import BRACKET, after_brackets

NAME = r"[a-z_$][\w$]*"

_INNERMOST = re.compile(r"\([^()\[\]]*+\)")
_FLAT = re.compile(rf"(?>(?:[^()\[\]]++|{_INNERMOST.pattern})*)")
TYPE = r"(?:integer|real|complex|logical|character|doubleprecision|doublecomplex|byte|type|class)(?:\*\d+|\*?\(\))?"
_PREFIXES = re.compile(rf"impure|pure|simple|elemental|non_recursive|recursive|module|attributes\(\)|{TYPE}")
_PROCEDURE = rf"(?:subroutine({NAME})(?:\(\))?|function({NAME})(?:\*\d+)?\(\))(?:result\(\)|bind\(\))*"
_HEADING = re.compile(rf"((?>(?:{_PREFIXES.pattern})*)){_PROCEDURE}")
_HEADING_WITH_MACROS = re.compile(rf"([\w$()*]{{0,200}}?){_PROCEDURE}")
_DECLARATION = re.compile(
    rf"[^=]*::.*|(?:{TYPE}|use|import|implicit|parameter|dimension|common|equivalence|external|intrinsic|save|"
    r"namelist|allocatable|pointer|target|optional|intent|value|volatile|procedure|interface|abstract|enum)[^=]*"
)


class StatementKind(Enum):
    DO = auto()
    CONCURRENT = auto()
    BLOCK = auto()
    MASK = auto()  # where and forall
    INTERFACE = auto()
    UNIT = auto()


LOOPS = (StatementKind.DO, StatementKind.CONCURRENT)


class Heading(NamedTuple):
    """The first statement of a program unit. `is_pure` is None if the statement does not tell."""

    name: str
    is_procedure: bool = False
    is_pure: bool | None = False
    is_kernel: bool = False


class Opening(NamedTuple):
    kind: StatementKind
    # Of a DO statement: the label of its last statement, and where that stands in the text.
    label: int = 0
    label_span: tuple[int, int] = (0, 0)


_MAY_OPEN = re.compile(rf"(?:{NAME}:)?(?:do|block$|where\(|forall\()|interface|abstractinterface")
_DO = re.compile(rf"(?:{NAME}:)?do(\d{{0,5}}),?(?:(concurrent\(\)[^=]*)|while\(\)|{NAME}=[^,]+,.+|)")
_OTHER_OPENINGS = (
    (re.compile(rf"(?:{NAME}:)?block"), StatementKind.BLOCK),
    (re.compile(rf"(?:{NAME}:)?(?:where|forall)\(\)"), StatementKind.MASK),
    (re.compile(rf"(?:abstract)?interface(?:{NAME}(?:\(\))?)?"), StatementKind.INTERFACE),
)
_END = re.compile(
    r"end(?:(do)|(block)|(where|forall)|(interface)|(subroutine|function|program|module|submodule|procedure|$))"
    r"[\w$]*(?(4)(?:\(.*\))?)"
)
_ENDED = (StatementKind.DO, StatementKind.BLOCK, StatementKind.MASK, StatementKind.INTERFACE, StatementKind.UNIT)
_PROGRAM_UNIT = re.compile(rf"(?:program|module|submodule\(\)|blockdata)({NAME})|blockdata")
_SEPARATE_PROCEDURE = re.compile(rf"moduleprocedure({NAME})")
_IF_THEN = re.compile(rf"(?:{NAME}:)?if\(\)then")
_JUMP = re.compile(
    r"goto|assign\d|(?:cycle|exit|return)[\w$]*$|if\(.*\)\d+,\d+|call.*[(,][*&]\d|\w+\((?:.*,)?(?:err|end|eor)=\d"
)
_PREAMBLE = re.compile(r"(?:use|import|implicit|parameter|format|entry)[^=]*|use[^=,]*,.*")
# Executable, though they may begin like a declaration: a named construct, and the guards of SELECT TYPE.
_NO_DECLARATION = re.compile(rf"{NAME}:(?!:)|(?:(?:type|class)is\(\)|classdefault)[\w$]*$")
_SELECT = re.compile(rf"(?:{NAME}:)?select(?:case|type|rank)\(\)")


def skeleton(text: str) -> str:
    """The text with every outermost bracket emptied."""
    if _FLAT.fullmatch(text):
        return _INNERMOST.sub("()", text) if "(" in text else text
    parts, depth, kept = [], 0, 0
    for bracket in BRACKET.finditer(text):
        if bracket[0] in "([":
            depth += 1
            if depth == 1:
                parts.append(text[kept : bracket.end()])
        elif depth:
            depth -= 1
            kept = bracket.start()
    return "".join(parts) + ("" if depth else text[kept:])


def opening(text: str) -> Opening | None:
    """The construct that the statement opens, among those that matter here."""
    if not _MAY_OPEN.match(text):
        return None
    shape = skeleton(text)
    if loop := _DO.fullmatch(shape):
        return Opening(StatementKind.CONCURRENT if loop[2] else StatementKind.DO, int(loop[1] or 0), loop.span(1))
    return next((Opening(kind) for pattern, kind in _OTHER_OPENINGS if pattern.fullmatch(shape)), None)


def ending(text: str) -> StatementKind | None:
    match = _END.fullmatch(text)
    return _ENDED[match.lastindex - 1] if match and match.lastindex else None


def heading(text: str, *, is_outermost: bool) -> Heading | None:
    """Only for places where a program unit may begin: elsewhere `real functions(n)` declares an array."""
    shape = skeleton(text)
    if is_outermost and (unit := _PROGRAM_UNIT.fullmatch(shape)):
        return Heading(unit[1] or "")
    if match := _HEADING.fullmatch(shape):
        prefixes = set(_PREFIXES.findall(match[1]))
        is_pure = "impure" not in prefixes and not prefixes.isdisjoint(("pure", "simple", "elemental"))
        is_kernel = "attributes()" in prefixes and "attributes(host)" not in text
        return Heading(match[2] or match[3], True, is_pure, is_kernel)
    if is_outermost or shape.startswith(("end", "procedure", "final")):
        return None
    if match := _SEPARATE_PROCEDURE.fullmatch(shape):
        return Heading(match[1], True, None)
    match = _HEADING_WITH_MACROS.fullmatch(shape)
    return Heading(match[2] or match[3], True, None) if match else None


def is_declaration(text: str) -> bool:
    shape = skeleton(text)
    return bool(_DECLARATION.fullmatch(shape)) and not _NO_DECLARATION.match(shape)


def is_preamble(text: str) -> bool:
    """It may precede an IMPLICIT statement."""
    shape = skeleton(text)
    return bool(_PREAMBLE.fullmatch(shape)) and not _NO_DECLARATION.match(shape)


def is_if_then(text: str) -> bool:
    return bool(_IF_THEN.fullmatch(skeleton(text)))


def is_select(text: str) -> bool:
    return "select" in text and bool(_SELECT.fullmatch(skeleton(text)))


def action_start(text: str) -> int:
    """Where the statement that a logical IF controls begins; 0 for any other statement."""
    if not text.startswith("if("):
        return 0
    end = after_brackets(text, 0)
    return end if text[end : end + 1].isalpha() else 0


def may_jump(text: str) -> bool:
    return bool(_JUMP.match(text, action_start(text)))


def may_jump_to(text: str, label: int) -> bool:
    return may_jump(text) and bool(re.search(rf"(?<!\d)0*{label}(?!\d)", text))
