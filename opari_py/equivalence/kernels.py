"""Checks that `teams distribute` around `parallel for` has become one directive over both loops."""

import re

from opari_py.equivalence.constructs import Clause, Construct, TextPair

_C_HEAD = re.compile(r"for\([^;{}]*?\b([\w$]+)=[^;{}]*;[^;{}]*;[^;{}()]*\)")
_FORTRAN_HEAD = re.compile(r"(?i)\d*(?:\w+:)?do\d*,?([\w$]+)=[^=;\n]*")
_CLOSING = re.compile(r"(?i)\}?|\d*(?:enddo\w*|continue)")
_OF_INNER = ("private", "reduction", "safelen", "simdlen", "shared")


def why_kernel_differs(texts: TextPair, outer: Construct, inner: Construct, new: Construct) -> str | None:
    head = _FORTRAN_HEAD if texts.form.is_fortran else _C_HEAD
    before = head.fullmatch(_code(texts, outer.first, inner.first).removesuffix("{"))
    own = head.match(_code(texts, inner.first, inner.last))
    is_known = outer.last is not None and inner.last is not None
    if not (before and own and is_known and _CLOSING.fullmatch(_code(texts, inner.last or 0, outer.last))):
        return "its loops hold more than each other"
    if (new.first, new.last, new.has_end_directive) != (outer.first, outer.last, outer.has_end_directive):
        return "it would govern other code"
    if _reduced(outer.clauses) != _reduced(inner.clauses) or any(name not in _OF_INNER for name, _ in inner.clauses):
        return "a clause of one loop would apply to both"
    # The counters of both loops are private anyway.
    counters = {("private", each[1].lower() if texts.form.is_fortran else each[1]) for each in (before, own)}
    if {each for each in outer.clauses - inner.clauses - counters if each[0] == "private"}:
        return "a team's variable would become each thread's"
    wanted = outer.clauses | {each for each in inner.clauses if each[0] not in ("reduction", "shared")}
    changed = ((wanted | {("collapse", "2")}) ^ new.clauses) - counters
    return f"its '{min(changed)[0]}' clause would change" if changed else None


def _code(texts: TextPair, start: int, end: int | None) -> str:
    """Without comments, and with a blank only between two words of C."""
    code = texts.code[start:end]
    if texts.form.is_fortran:
        return re.sub(r"&\s*&?|[^\S\n]", "", re.sub(r"!.*", "", code)).strip()
    return re.sub(r"(?<![\w\s])\s+|\s+(?![\w\s])", "", code)


def _reduced(clauses: set[Clause]) -> set[Clause]:
    """Each variable with its operator."""
    reductions = (argument.partition(":") for name, argument in clauses if name == "reduction")
    return {(operator, item) for operator, _, items in reductions for item in items.split(",")}
