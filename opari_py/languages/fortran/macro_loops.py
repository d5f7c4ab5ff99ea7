"""Finds the code of a loop directive whose DO or END DO a macro hides, from the directives around it."""

import re
from collections import defaultdict
from collections.abc import Collection

from opari_py.directives import Association, Trait
from opari_py.languages.fortran.items import Item, exclusive
from opari_py.languages.fortran.loops import HIDDEN_END, NO_LOOP
from opari_py.languages.fortran.marks import Mark
from opari_py.languages.fortran.outline import Outline, ProgramUnit
from opari_py.languages.fortran.walk import closes, next_statement

# A name, perhaps with arguments; or a line that fypp evaluates.
_MACRO_USE = re.compile(r"(?s)[\w$]+\s*(?:\([^=]*\))?|[$@]:.*")


def pair_macro_loops(outline: Outline, marks: dict[int, Mark]) -> None:
    # By unit, the loop directives that have no end directive so far.
    unclosed: dict[ProgramUnit | None, list[Mark]] = defaultdict(list)
    for mark in marks.values():
        if mark.closer or mark.is_claimed:
            continue
        pending = unclosed[outline.unit_at(mark.index)]
        if not mark.directive.is_end:
            pending += [mark] if mark.directive.association is Association.LOOP else []
            continue
        openers = [each for each in pending if each.directive.api == mark.directive.api and closes(mark, each)]
        pending[:] = (each for each in pending if each not in openers)
        hidden = [opener for opener in openers if _has_hidden_loop(outline, opener)]
        # Of two such loops, one may stand in the other, and the end directive may be that of either.
        if openers and hidden == openers[-1:] and not exclusive(hidden[0].item.guard, mark.item.guard):
            _end_at_directive(hidden[0], mark)
    _enclose_in_sealed_constructs(marks.values())


def _has_hidden_loop(outline: Outline, mark: Mark) -> bool:
    if mark.obstacle != NO_LOOP:
        return mark.obstacle == HIDDEN_END
    first = next_statement(outline, mark.index)
    return first is not None and _may_be_macro(outline.item(first), outline.source)


def _may_be_macro(statement: Item, source: str) -> bool:
    is_keyword = statement.text in ("continue", "return", "stop", "exit", "cycle") or statement.text.startswith("end")
    return not is_keyword and _MACRO_USE.fullmatch(statement.as_written(source)) is not None


def _end_at_directive(mark: Mark, closer: Mark) -> None:
    mark.obstacle, mark.loop_bodies, mark.has_heavy_iterations = None, (), False
    mark.has_room_in_body = False
    mark.opacity = "a macro hides where its loop begins or ends"
    mark.run_to(closer)


def _enclose_in_sealed_constructs(marks: Collection[Mark]) -> None:
    """Wherever such a loop ends, it does so within the construct around it, and casts no doubt on what follows."""
    sealed: Mark | None = None
    for mark in marks:
        if sealed and mark.item.start < sealed.end:
            if mark.obstacle == NO_LOOP:
                mark.obstacle, mark.enclosure = None, f"no probe may stand inside '{sealed.directive.name}'"
        elif Trait.SEALED in mark.directive.traits and mark.block and not mark.obstacle:
            sealed = mark
