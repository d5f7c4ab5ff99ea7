"""Whether a variable takes a value out of a stretch of code."""

from opari_py.languages.site import Span
from opari_py.tuning.code.assignments import is_read_before_set
from opari_py.tuning.code.model import Code, Variable
from opari_py.tuning.code.program import Program


def is_read_after(program: Program, code: Code, variable: Variable, span: Span) -> bool:
    """Whether other code may use the value that it has at the end of `span`."""
    routine = code.routine_at(span.start)
    if routine is None or not program.memory.is_confined(variable, code, routine):
        return True
    loops = code.file.loops_around(span)
    later = code.effects(Span(span.end, routine.body.end)).of(variable)
    in_next_round = code.effects(Span(loops[0].span.start, span.start)).of(variable) if loops else []
    is_listed = any(
        variable.name in code.listing.variables(node.site.directive, "firstprivate", "reduction")
        for node in code.listing.within(routine.body)
        if not span.holds(node.site.span.start)
    )
    return is_listed or is_read_before_set(code, later) or is_read_before_set(code, in_next_round)
