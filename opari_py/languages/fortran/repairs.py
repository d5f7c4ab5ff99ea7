"""Library calls, and the rewriting that makes room for probes where a label or a logical IF leaves none."""

import re

from opari_py.directives import routine_call
from opari_py.directives.table import directive_rows
from opari_py.languages.fortran import statements
from opari_py.languages.fortran.items import Item
from opari_py.languages.fortran.loops import loops_ended_with
from opari_py.languages.fortran.marks import RAGGED, Mark
from opari_py.languages.fortran.outline import ControlConstruct, Outline, ProgramUnit
from opari_py.languages.site import Obstacle, Span

IN_EXPRESSION = "no probe may stand inside a Fortran expression"

_SUBROUTINE = re.compile(r"\bcall(\w+)\(")
_FUNCTION = re.compile(r"(?<![\w$%])(\w+)\(")
_RENAME = re.compile(r"(\w+)=>(omp_\w*lock\w*)")
_WHOLE_CALL = re.compile(r"(?:call|[\w$%()]+=)(\w+)\(\)")
_SHARED_LABEL = Obstacle("shared-label", "its last statement also ends the loop around it, which cannot be rewritten")
_SHARED_LINE = Obstacle("shared-line", "it shares a '!$' line with another statement")
_NOT_REWRITABLE = Obstacle("shared-line", "it has a label or a condition, and cannot be rewritten")


def find_calls(outline: Outline) -> list[Mark]:
    marks = []
    # For each program unit, the routines that it knows by other names.
    renamed: dict[ProgramUnit | None, dict[str, str]] = {}
    for index, item in enumerate(outline.items):
        if not isinstance(item, Item) or ("omp_" not in item.text and not renamed) or item.api:
            continue
        unit = outline.unit_at(index)
        if item.text.startswith("use") and (renames := _RENAME.findall(item.text)):
            renamed.setdefault(unit, {}).update(renames)
            continue
        aliases = renamed.get(unit and unit.host, {}) | renamed.get(unit, {})
        called = (name for pattern in (_SUBROUTINE, _FUNCTION) for name in pattern.findall(item.text))
        name = next((name for name in called if aliases.get(name, name) in directive_rows("routine")), None)
        if name and index not in outline.headings:
            mark = Mark(index, item, routine_call(aliases.get(name, name)), last=index)
            marks.append(_call(outline.source, mark, name))
    return marks


def _call(source: str, mark: Mark, name: str) -> Mark:
    item = mark.item
    action = statements.action_start(item.text)
    shape = statements.skeleton(item.text[action:])
    if not ((whole := _WHOLE_CALL.fullmatch(shape)) and whole[1] == name):
        mark.enclosure = IN_EXPRESSION
        if _can_restate(source, item) and not _shares_conditional_line(source, item, mark):
            mark.statement = f"{item.label or ''} {item.as_written(source)}".lstrip()
        return mark
    if item.is_ragged:
        mark.obstruct(RAGGED)
    if _can_restate(source, item):
        mark.statement = item.as_written(source, action)
    if action or item.label:
        if not mark.statement:
            mark.obstruct(_NOT_REWRITABLE)
        head = f"{item.as_written(source, 0, action)} then" if action else "continue"
        mark.repairs.append((Span(item.start, item.end), _line(item, head, item.label)))
        if action:
            mark.repairs.append((Span(item.end, item.end), _line(item, "end if")))
    return mark


def make_room(outline: Outline, marks: list[Mark]) -> None:
    """Where code ends with the last statement of a labelled loop around it, that loop gets an END DO instead."""
    freed: set[ControlConstruct] = set()
    for mark in marks:
        if mark.last is None or mark.closer or mark.enclosure:
            continue
        last = outline.items[mark.last]
        if isinstance(last, Item) and _shares_conditional_line(outline.source, last, mark):
            mark.obstruct(_SHARED_LINE)
        if not (loops := loops_ended_with(outline, mark)):
            continue
        if freed.intersection(loops) or not _can_free(outline, mark, loops):
            mark.obstruct(_SHARED_LABEL)
            continue
        freed.update(loops)
        for loop in loops:
            item = outline.item(loop.first)
            control = item.as_written(outline.source, loop.opening.label_span[1]).lstrip(", ")
            mark.repairs.append((Span(item.start, item.end), _line(item, f"do {control}", item.label)))
            mark.repairs.append((Span(mark.end, mark.end), _line(item, "end do")))


def declaration_points(
    outline: Outline, directives: dict[int, Mark], marks: list[Mark]
) -> dict[ProgramUnit, int | None]:
    """For the units that hold one of `marks`."""
    wanted = {outline.unit_at(mark.index) for mark in marks}
    units = (each for each in outline.units if each.unit in wanted and not each.twin)
    return {construct.unit: _declaration_point(outline, directives, construct) for construct in units}


def _declaration_point(outline: Outline, directives: dict[int, Mark], unit: ControlConstruct) -> int | None:
    """The first place after the IMPLICIT statements that every build compiles."""
    first = unit.first
    while first and outline.scopes[first - 1] is unit:
        first -= 1
    has_implicit = False
    for index in range(first, unit.last or first):
        item, mark = outline.items[index], directives.get(index)
        if not isinstance(item, Item) or index in outline.headings:
            continue
        has_implicit |= item.text.startswith("implicit")
        # An include file may hold the IMPLICIT statement, or else statement functions.
        is_early = not has_implicit if item.text.startswith("include'") else statements.is_preamble(item.text)
        if item.api:
            is_early = not (mark and mark.directive.is_executable)
        if is_early:
            continue
        if item.guard <= outline.item(unit.first).guard:
            return item.start
        if not statements.is_declaration(item.text):
            break
    return None


def _can_free(outline: Outline, mark: Mark, loops: list[ControlConstruct]) -> bool:
    heads = [outline.item(loop.first) for loop in loops]
    if mark.is_conditional or any(head.guard != mark.item.guard for head in heads):
        return False
    if not all(_can_restate(outline.source, head) for head in heads):
        return False
    # A jump to the label from outside the innermost loop would become a jump into it.
    innermost = mark.first if mark.first in outline.opened else loops[0].first
    outside = outline.statements_in(loops[-1].first, innermost or 0)
    return not any(statements.may_jump_to(statement.text, loops[0].opening.label) for statement in outside)


def _can_restate(source: str, statement: Item) -> bool:
    """Folding it anew would not keep the blanks of a Hollerith constant or a continued string."""
    if statement.doubt or statement.is_ragged or "h'" in statement.text:
        return False
    if "\0" in source[statement.start : statement.end]:  # templates mark places with it
        return False
    return "'" not in statement.text or "\n" not in source[statement.start : statement.end - 1]


def _shares_conditional_line(source: str, last: Item, mark: Mark) -> bool:
    """Breaking such a line would take the sentinel from its second half."""
    is_followed = source[last.end - 1] == ";"
    return last.needs_openmp and (is_followed or (last is mark.item and source[last.start - 1] == ";"))


def _line(like: Item, text: str, label: int = 0) -> str:
    """As templates write a statement."""
    return ("!$ " if like.needs_openmp else "") + (f"{label} " if label else "") + text
