"""Pairs a directive with its code, in every configuration that raw text allows."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from opari_py.directives import Association, Directive, Trait
from opari_py.languages.c.statements import WRAP_CAN, Statements
from opari_py.languages.c.tokens import Unclear, Undecided
from opari_py.languages.c.unit import Unit
from opari_py.languages.site import MAX_NESTING, Span

_MAX_CONFIGURATIONS = 128
_FOR = re.compile(r"\bfor\b")
# Keywords, and what compilers turn into a few instructions.
LIGHT_CALLS = (
    "if|switch|return|sizeof|int|long|float|double|unsigned|size_t|f?abs[fl]?|f?min[fl]?|f?max[fl]?|"
    "(?:sqrt|floor|ceil|exp|log|pow|sin|cos|tan|fma)[fl]?|omp_get_\\w+|[A-Z_0-9]+"
)
_HEAVY = re.compile(rf"(?<!\w)(?!(?:{LIGHT_CALLS})\b)\w++\s*+\(")


@dataclass(frozen=True, slots=True)
class StructuredBlock:
    span: Span
    loop_bodies: tuple[Span, ...] = ()
    has_heavy_iterations: bool = False
    ends_in_macro: bool = False


def find_block(unit: Unit, directive: Directive, span: Span, *, holds_sites: Callable[[Span], bool]) -> StructuredBlock:
    """Raises Unclear."""

    def read(walker: Statements) -> StructuredBlock:
        start = walker.next(span.end).start
        if directive.association is Association.SEPARATOR:
            return StructuredBlock(Span(start, _section_end(walker, span.end)))
        is_loop = directive.association is Association.LOOP and Trait.VARIANTS not in directive.traits
        head = walker.skip_directives(span.end)
        if is_loop and head.text not in ("for", "{", "[", "_Pragma") and not (unit.is_raw and _may_be_macro(head.text)):
            raise Unclear("unbalanced", "no for loop follows it")
        block = StructuredBlock(
            Span(start, walker.statement(span.end, is_loop=is_loop)), ends_in_macro=walker.ends_in_macro
        )
        if is_loop and head.text == "for" and (directive.name == "taskloop" or holds_sites(block.span)):
            bodies = _loop_bodies(walker, head.end, directive.loop_depth)
            is_heavy = len(bodies) == directive.loop_depth and _is_heavy(unit, bodies[-1])
            return replace(block, loop_bodies=bodies, has_heavy_iterations=is_heavy)
        return block

    blocks = in_every_configuration(unit, span.start, read)
    if len(blocks) == 1:
        return blocks[0]
    ends = {block.span.end for block in blocks}
    if len(ends) > 1:
        ends = {_after_branch(unit, end, span.start) for end in ends}
    if len(ends) > 1:
        raise Unclear("needs-wrap", f"where it ends depends on the preprocessor{WRAP_CAN}")
    whole = Span(min(block.span.start for block in blocks), ends.pop())
    bodies = [block.loop_bodies[-1] for block in blocks if block.loop_bodies]
    shared_body = (Span(min(body.start for body in bodies), max(body.end for body in bodies)),) if bodies else ()
    return StructuredBlock(whole, shared_body, ends_in_macro=any(block.ends_in_macro for block in blocks))


def in_every_configuration(
    unit: Unit, offset: int, read: Callable[[Statements], StructuredBlock]
) -> list[StructuredBlock]:
    """The distinct results of `read`, trying both values of each condition that it asks about."""
    pending = [unit.conditionals.configuration(offset)]
    results: dict[StructuredBlock, None] = {}
    for _ in range(_MAX_CONFIGURATIONS):
        configuration = pending.pop()
        try:
            results[read(Statements(unit, configuration))] = None
        except Undecided as question:
            pending += (configuration | {question.args[0]: value} for value in (True, False))
        except Unclear as error:
            if len(configuration) > len(unit.conditionals.configuration(offset)) and error.args[0] == "unbalanced":
                raise Unclear("needs-wrap", f"in some configuration, {error.args[1]}{WRAP_CAN}") from None
            raise
        if not pending:
            return list(results)
    raise Unclear("needs-wrap", f"where it ends depends on too many conditions{WRAP_CAN}")


def _may_be_macro(word: str) -> bool:
    return word[:1].isidentifier() and word not in ("while", "do", "if", "switch", "return", "else")


def _after_branch(unit: Unit, end: int, directive: int) -> int:
    """Moves an end that is last in its branch to behind the `#endif`."""
    blank = re.compile(r"\s*")
    while (match := blank.match(unit.code, end)) and (conditional := unit.conditionals.owners.get(match.end())):
        if match.end() == conditional.span.start or conditional.span.holds(directive):
            break
        end = conditional.endif.end
    return end


def _section_end(walker: Statements, position: int) -> int:
    while (token := walker.next(position)).text != "}":
        pragma = walker.unit.pragmas.get(token.start)
        if pragma and pragma.directives[0].association is Association.SEPARATOR:
            break
        if not token.text or token.start in walker.unit.includes:
            raise walker.unexpected(token)
        position = walker.close(token.start) if token.text in ("(", "[", "{") else token.end
    return position


def _loop_bodies(walker: Statements, position: int, depth: int | None) -> tuple[Span, ...]:
    """If `depth` is not known, the nest is followed as far as it goes."""
    bodies: list[Span] = []
    while len(bodies) < min(depth or MAX_NESTING, MAX_NESTING):
        start = walker.bracketed(position, "(")
        bodies.append(Span(start, walker.statement(start)))
        inner = _FOR.search(walker.code, *bodies[-1])
        if not inner:
            break
        position = inner.end()
    return tuple(bodies)


def _is_heavy(unit: Unit, body: Span) -> bool:
    for mark in re.compile("#").finditer(unit.code, *body):
        pragma = unit.pragmas.get(mark.start())
        # The first must lead the body; the others leave it without reaching its end.
        if pragma and pragma.directives[0].name in ("task iteration", "cancel", "cancellation point"):
            return False
    return _HEAVY.search(unit.code, *body) is not None
