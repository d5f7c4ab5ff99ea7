"""Whether the iterations of a loop may run at the same time."""

import re
from collections.abc import Iterator, Sequence

from opari_py.advice.source.listing import Unproved
from opari_py.languages.lexing import after_brackets
from opari_py.languages.source_file import NAME, Loop, names_in
from opari_py.tuning.code import libraries
from opari_py.tuning.code.assignments import is_read_before_set
from opari_py.tuning.code.model import Access
from opari_py.tuning.conditions.counting import Counting, counting
from opari_py.tuning.construct import Construct

INDEPENDENT = "no iteration reads or writes what another one writes"
_WIDE_INTEGER = r"(?:std::|unsigned|long|int|size_t|ptrdiff_t|u?int64_t| )+"
_CAST = re.compile(rf"\({_WIDE_INTEGER}\)|static_cast<{_WIDE_INTEGER}>")
_MOST_SUBSTITUTIONS = 4


def doubts_about_independence(construct: Construct, loops: Sequence[Loop]) -> Iterator[Unproved]:
    """For a perfect nest of loops. The proof is that each iteration writes only elements that no other one touches."""
    code, program, innermost = construct.code, construct.program, loops[-1]
    effects = program.effects(code, innermost.span)
    yield from construct.unclear(effects, INDEPENDENT)
    for call in effects.calls:
        if call.name in libraries.PRINTS or libraries.KNOWS_THREAD.fullmatch(call.name):
            yield Unproved(f"it calls {call.name}", "the order of the iterations and their threads do not matter")
    for keyword, offset in effects.jumps:
        if keyword != "continue" and (keyword != "break" or code.loop_at(offset) == innermost):
            yield Unproved(f"line {construct.line(offset)} may leave the loop", "every iteration always runs")
    heads = [head for loop in loops if (head := counting(loop, code.file.is_fortran))]
    if len(heads) < len(loops):
        yield Unproved("a loop does not plainly count upwards", INDEPENDENT)
        return
    counters = {head.counter for head in heads}
    for variable in {each.variable for each in effects.writes if construct.is_private(each)}:
        is_fresh = innermost.span.holds(variable.declared_at or 0) and not code.file.is_fortran
        is_exempt = variable.name in counters or variable.name in construct.listed("reduction")
        if not (is_fresh or is_exempt) and is_read_before_set(code, effects.of(variable)):
            yield Unproved(f"{variable.name} may carry a value from one iteration to the next", INDEPENDENT)
    shared = [each for each in construct.shared(effects) if each.name not in counters]
    subscripts = Subscripts(construct, effects.accesses, counters)
    for write in (each for each in shared if each.writes):
        if not subscripts.is_owned(write, heads):
            reason = (
                f"several iterations may write the same part of {write.name} at line {construct.line(write.offset)}"
            )
            yield Unproved(reason, INDEPENDENT)
        elif other := next((each for each in shared if subscripts.may_meet(write, each, heads)), None):
            what = write.name if other.variable == write.variable else f"{other.name}, which may be {write.name},"
            yield Unproved(f"{what} is used at line {construct.line(other.offset)} with other subscripts", INDEPENDENT)


class Subscripts:
    """Those of one loop's accesses, with each private variable that is assigned once replaced by its value."""

    def __init__(self, construct: Construct, accesses: Sequence[Access], counters: set[str]) -> None:
        self._program = construct.program
        writes = [each for each in accesses if each.writes and each.name not in counters]
        self.changing = {each.name for each in writes} | counters
        self.repointed = {each.name for each in writes if each.variable.is_pointer and not each.hops}
        names = [each.name for each in writes]
        self._values = {
            each.name: each.value
            for each in writes
            if each.value and each.variable.is_scalar and names.count(each.name) == 1 and construct.is_private(each)
        }

    def of(self, access: Access) -> tuple[str, ...]:
        return tuple(map(self._expanded, access.subscripts or ()))

    def is_owned(self, access: Access, heads: Sequence[Counting]) -> bool:
        """Whether no two iterations give it the same subscripts. Rows behind pointers may be the same row."""
        told = {counter for subscript in self.of(access) for counter in self._counters_told(subscript, heads)}
        return access.hops < 2 and told >= {head.counter for head in heads}

    def may_meet(self, write: Access, other: Access, heads: Sequence[Counting]) -> bool:
        """Whether another iteration's access may be to what an owned write changes."""
        if not self._program.memory.may_overlap(write, other):
            return False
        if write.variable != other.variable or len(self.of(write)) != len(self.of(other)):
            return True
        alike = (mine for mine, theirs in zip(self.of(write), self.of(other), strict=True) if mine == theirs)
        told = {counter for subscript in alike for counter in self._counters_told(subscript, heads)}
        return not told >= {head.counter for head in heads}

    def _counters_told(self, subscript: str, heads: Sequence[Counting]) -> set[str]:
        """The counters whose values follow from the subscript's: `i + c`, or `i * n + j` where j runs over n values."""
        terms = [term for term in _terms(subscript) if names_in(term) & self.changing]
        if len(terms) == 1 and any(terms[0] == head.counter for head in heads):
            return {terms[0]}
        for inner in (head for head in heads if head.counter in terms and len(terms) == 2):
            factors = terms[terms[0] == inner.counter].split("*")
            is_row = inner.first == "1" if inner.includes_last else inner.first.isdigit()
            length = re.sub(r"-\d+$", "", inner.last.replace(" ", ""))
            if is_row and length in factors and not names_in(length) & self.changing:
                factors.remove(length)
                if outer := self._counters_told(_unbracketed("*".join(factors)), heads):
                    return {inner.counter, *outer}
        return set()

    def _expanded(self, subscript: str) -> str:
        for _ in range(_MOST_SUBSTITUTIONS):
            subscript = re.sub(
                NAME, lambda name: f"({self._values[name[0]]})" if name[0] in self._values else name[0], subscript
            )
        subscript = _CAST.sub("", subscript)
        return _unbracketed(re.sub(rf"(?<![\w$])\(({NAME})\)", r"\1", subscript))


def _terms(expression: str) -> list[str]:
    """What is added or subtracted outside any bracket. Anything that binds less tightly makes it one term."""
    terms, depth = [""], 0
    for character in expression:
        depth += (character in "([") - (character in ")]")
        if not depth and character in "<>&|^?:,=":
            return [expression]
        terms += [""] if not depth and character in "+-" else []
        terms[-1] += "" if not depth and character in "+-" else character
    return [_unbracketed(term) for term in terms if term]


def _unbracketed(expression: str) -> str:
    while expression.startswith("(") and after_brackets(expression, 0) == len(expression):
        expression = expression[1:-1]
    return expression
