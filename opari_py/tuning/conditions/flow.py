"""Whether a variable brings a value into a stretch of code, or takes one out of it."""

from opari_py.languages.site import Span
from opari_py.languages.source_file import names_in
from opari_py.tuning.code.model import Access, Code, Variable
from opari_py.tuning.code.program import Program


def is_read_before_set(code: Code, accesses: list[Access]) -> bool:
    """Whether one of these accesses to a variable may read what none of the others has assigned."""
    assignments = [
        each for each in accesses if each.writes and not each.reads and each.subscripts == () and not each.hops
    ]
    assignments = [each for each in assignments if each.name not in names_in(each.value)]
    reaches = [_reach(code, each) for each in assignments]
    return any(each.reads and not any(reach.holds(each.offset) for reach in reaches) for each in accesses)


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


def _reach(code: Code, assignment: Access) -> Span:
    """The code that can only run after it: the rest of the innermost branch or loop that holds it."""
    offset = assignment.offset
    around = [step for step in code.steps_around(offset) if step.has_body]
    # The head of a loop runs even if its body does not.
    if around and around[-1].is_loop and _is_counter(code, assignment, around[-1].span):
        around.pop()
    return Span(offset + 1, around[-1].span.end if around else len(code.listing.text))


def _is_counter(code: Code, assignment: Access, span: Span) -> bool:
    loop = next(iter(code.file.loops_within(span)), None)
    is_in_head = loop is not None and (code.file.is_fortran or assignment.offset < loop.span.start + len(loop.header))
    return loop is not None and is_in_head and loop.variable == assignment.name
