"""Finds the DO loop of a loop directive, and the statements of `atomic` and `dispatch`."""

import re
from itertools import islice

from opari_py.directives import Association, Trait
from opari_py.languages.fortran import statements
from opari_py.languages.fortran.items import Item
from opari_py.languages.fortran.marks import BRANCHED, WRAP_CAN, Mark
from opari_py.languages.fortran.outline import ControlConstruct, Outline
from opari_py.languages.fortran.statements import LOOPS, StatementKind
from opari_py.languages.fortran.walk import following, optional_closer
from opari_py.languages.site import Obstacle, Span

_END_IF = re.compile(r"endif[\w$]*")
_EMPTY = re.compile(r"continue|enddo[\w$]*")
# The longest atomic construct: `if`, assignment, `else`, assignment, `end if`, with a statement before and after.
_MAX_ATOMIC_STATEMENTS = 7
NO_LOOP = Obstacle("no-loop", f"no DO loop follows it; if a macro holds the loop, {WRAP_CAN}")
HIDDEN_END = Obstacle("needs-preprocessor", f"the DO and END DO statements around it do not match; {WRAP_CAN}")


def pair_loops(outline: Outline, marks: dict[int, Mark]) -> None:
    """Last first: of several directives on one loop, the innermost takes the first end directive."""
    for mark in reversed(marks.values()):
        if mark.directive.is_end:
            continue
        if mark.directive.association is Association.LOOP:
            _pair_loop(outline, marks, mark)
        elif mark.directive.association is Association.STATEMENT:
            _pair_statement(outline, marks, mark)


def _first_statement(outline: Outline, marks: dict[int, Mark], mark: Mark) -> tuple[int | None, list[Mark]]:
    """The statement that the directive applies to, and the other directives that apply to it first."""
    between: list[Mark] = []
    for index in following(outline, mark.index):
        if outline.item(index).api is None:
            return index, between
        other = marks.get(index)
        if other and not _is_alternative(other, mark):
            between.append(other)
    return None, between


def _is_alternative(other: Mark, mark: Mark) -> bool:
    """No compiler takes both for one loop, so their conditions must exclude each other."""
    return (
        other.directive.api == mark.directive.api
        and Trait.TRANSFORMS not in other.directive.traits
        and not other.item.guard <= mark.item.guard
    )


def _pair_loop(outline: Outline, marks: dict[int, Mark], mark: Mark) -> None:
    first, between = _first_statement(outline, marks, mark)
    loop = outline.opened.get(first) if first is not None else None
    if loop is None or loop.kind not in LOOPS:
        mark.obstruct(NO_LOOP)
    elif loop.last is None:
        mark.obstruct(BRANCHED if loop.original.lasts else HIDDEN_END)
    else:
        _cover(outline, marks, mark, loop.first, loop.last, between)
        if loop.unit.is_unbalanced and not mark.closer:
            mark.obstruct(HIDDEN_END)
        if not any(Trait.TRANSFORMS in other.directive.traits for other in between):
            _find_bodies(outline, mark, loop)


def _pair_statement(outline: Outline, marks: dict[int, Mark], mark: Mark) -> None:
    first, between = _first_statement(outline, marks, mark)
    if first is None or statements.ending(outline.item(first).text):
        mark.obstruct(Obstacle("unbalanced", "no statement follows it"))
        return
    later = (index for index in following(outline, first) if outline.item(index).api in (None, mark.directive.api))
    nearby = [first, *islice(later, _MAX_ATOMIC_STATEMENTS)]
    last: int | None = first
    if statements.is_if_then(outline.item(first).text):
        last = next((index for index in nearby if _END_IF.fullmatch(outline.item(index).text)), None)
    if mark.directive.has_clause("capture"):
        count = next((count for count, index in enumerate(nearby) if index in marks), 0)
        if count and optional_closer(outline, marks, mark, nearby[count - 1]):
            last = nearby[count - 1]
        elif not mark.directive.has_clause("compare"):
            last = None
    if last is None:
        mark.obstruct(Obstacle("unbalanced", f"it has no 'end {mark.directive.name}'"))
    else:
        _cover(outline, marks, mark, first, last, between)


def _cover(outline: Outline, marks: dict[int, Mark], mark: Mark, first: int, last: int, between: list[Mark]) -> None:
    """Gives the directive its code, which takes in the end directives of those between."""
    final = outline.item(last)
    for other in between:
        other.enclosure = f"no probe may stand between '{mark.directive.name}' and its code"
        if other.closer and other.closer.item.end > final.end:
            final = other.closer.item
    mark.first, mark.last, mark.block = first, last, Span(outline.item(first).start, final.end)
    # An end directive after a shared label belongs to the outermost loop.
    closer = None if loops_ended_with(outline, mark) else optional_closer(outline, marks, mark, last)
    if closer:
        mark.close(closer)
        if closer.item.end < final.end:
            mark.opacity = "its end directive stands inside another construct"
    mark.ends_at(closer.item if closer and closer.item.end > final.end else final)


def loops_ended_with(outline: Outline, mark: Mark) -> list[ControlConstruct]:
    """The loops around the directive that end with its last statement, innermost first."""
    loops = []
    scope = outline.scopes[mark.index]
    while scope and scope.opening.label and mark.last in scope.original.lasts:
        loops.append(scope)
        scope = scope.parent
    return loops


def _find_bodies(outline: Outline, mark: Mark, loop: ControlConstruct) -> None:
    depth = mark.directive.loop_depth
    nest = [loop]
    while depth and len(nest) < depth and (inner := _first_loop_in(outline, nest[-1])):
        nest.append(inner)
    if len(nest) != depth:
        return
    mark.loop_bodies = tuple(_body(outline, each) for each in nest)
    mark.has_room_in_body = nest[-1].kind is StatementKind.DO and _is_plain(outline.item(nest[-1].first), mark)
    if mark.directive.has_leaf("taskloop"):
        mark.has_heavy_iterations = _is_heavy(outline, mark, nest[-1])


def _first_loop_in(outline: Outline, loop: ControlConstruct) -> ControlConstruct | None:
    inner = (outline.opened.get(index) for index in range(loop.first + 1, loop.last or 0))
    return next((each for each in inner if each and each.kind in LOOPS and each.last), None)


def _body(outline: Outline, loop: ControlConstruct) -> Span:
    last = outline.item(loop.last or loop.first)
    return Span(outline.item(loop.first).end, last.start if _EMPTY.fullmatch(last.text) else last.end)


def _is_plain(statement: Item, mark: Mark) -> bool:
    """It has its lines to itself, and is compiled whenever the directive is."""
    return statement.guard == mark.item.guard and not statement.is_ragged and not statement.needs_openmp


def _is_heavy(outline: Outline, mark: Mark, loop: ControlConstruct) -> bool:
    """Probes fit at both ends of the body, no jump can pass them, and there is enough work between them."""
    assert loop.last
    first, *body, last = outline.statements_in(loop.first, loop.last)
    if loop.kind is not StatementKind.DO or outline.scopes[loop.last] is not loop or not _EMPTY.fullmatch(last.text):
        return False
    if not (_is_plain(first, mark) and _is_plain(last, mark)):
        return False
    if any(statements.may_jump(statement.text) for statement in body):
        return False
    calls = (statement.text.startswith("call", statements.action_start(statement.text)) for statement in body)
    return any(calls) or _first_loop_in(outline, loop) is not None
