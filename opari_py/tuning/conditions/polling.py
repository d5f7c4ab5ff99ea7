"""Whether code waits, by its own means, for what another thread does."""

import re
from collections.abc import Iterator

from opari_py.advice.source.criticals import update_in
from opari_py.languages.site import Span
from opari_py.tuning.code.model import Code
from opari_py.tuning.code.program import Program
from opari_py.tuning.construct import Construct

LOCKS = ("omp_set_lock", "omp_set_nest_lock")
_LOOKS_AT_SHARED = re.compile(rf"load|_*atomic_load\w*|{'|'.join(LOCKS)}")


def may_wait_for_others(construct: Construct) -> bool:
    program = construct.program
    reached = [name for _, name in program.directives_reached(construct.code, construct.block)]
    if "flush" in (*reached, *(each.directive.name for each in construct.inner)):
        return True
    if any(each.directive.has_clause("read", "acquire") for each in construct.inner):
        return True
    signals = {each.variable for each in construct.effects.writes if each.variable.is_volatile}
    for code, span in _code_reached(program, construct.code, construct.block):
        for loop in (each for each in code.file.loops_within(span) if not each.variable):
            effects = program.effects(code, loop.span)
            watched = {each.variable for each in effects.accesses} - {each.variable for each in effects.writes}
            if watched & signals or _looks_at_shared_data(program, code, loop.span):
                return True
    return False


def _code_reached(program: Program, code: Code, span: Span) -> Iterator[tuple[Code, Span]]:
    yield code, span
    for name in program.names_reached(code, span):
        yield from ((owner, routine.body) for owner, routine in program.routines_named(name))


def _looks_at_shared_data(program: Program, code: Code, span: Span) -> bool:
    """In one of the ways that are allowed while another thread writes."""
    if any(_LOOKS_AT_SHARED.fullmatch(call.name) for call in program.effects(code, span).calls):
        return True
    parts = _code_reached(program, code, span)
    return any(
        _takes_a_value(Construct(program, owner, node)) for owner, part in parts for node in owner.listing.within(part)
    )


def _takes_a_value(guard: Construct) -> bool:
    """Whether an `atomic` or `critical` lets the thread learn something, and does not only store or update."""
    if guard.directive.name != "critical" or not guard.site.block:
        return guard.directive.has_clause("read", "capture")
    effects = guard.code.effects(guard.block)
    kept = (each for each in effects.writes if each.variable.is_automatic and each.variable.is_scalar)
    outer = (each for each in kept if not guard.block.holds(each.variable.declared_at or 0))
    return bool(effects.jumps) or any(not update_in(guard.code.statement_at(each.offset)) for each in outer)
