"""`collapse` for a nest whose outer loop has too few iterations, or too uneven ones."""

from collections.abc import Iterator
from itertools import pairwise

from opari_py.advice.source.listing import Unproved
from opari_py.languages.site import Span
from opari_py.languages.source_file import Loop
from opari_py.tuning.conditions.assignment import doubts_about_assignment
from opari_py.tuning.conditions.counting import counting, has_steady_head, may_change
from opari_py.tuning.conditions.flow import is_read_after
from opari_py.tuning.conditions.independence import doubts_about_independence
from opari_py.tuning.construct import LOOPS, Construct
from opari_py.tuning.kinds.schedule import LEAST_WAITING
from opari_py.tuning.model import Change, ClauseEdit
from opari_py.tuning.profile import Profile
from opari_py.wording import duration

_MOST_MORE_LOOPS = 2


def find(loop: Construct, profile: Profile) -> Iterator[Change]:
    depth = loop.directive.loop_depth
    if not (loop.directive.has_leaf(*LOOPS) and loop.is_on_host and loop.is_editable and depth):
        return
    time_s, waiting_s = profile.busy_s(loop.place), profile.waiting_s(loop.place)
    if waiting_s <= LEAST_WAITING * time_s or loop.directive.has_clause("ordered", "linear"):
        return
    for deeper in range(depth + 1, depth + 1 + _MOST_MORE_LOOPS):
        nest = loop.file.loops_within(loop.block)[:deeper]
        if len(nest) < deeper or not _is_perfect(loop, nest) or not _is_rectangular(loop, nest):
            return
        clause = f"collapse({deeper})"
        yield Change(
            "collapse",
            loop.place,
            clause,
            f"Its threads wait for each other for {duration(waiting_s)} of its {duration(time_s)}, "
            "and the loop inside has more iterations to share.",
            waiting_s,
            (loop.claim("collapse"),),
            (ClauseEdit(loop.site, (clause,), ("collapse",)),),
            alters=("collapse",),
            timed_at=loop.timed_site,
            unproved=(
                *doubts_about_independence(loop, nest),
                *_about_counters(loop, nest[depth:]),
                *_about_early_bounds(loop, nest[depth:]),
                *doubts_about_assignment(loop),
            ),
            reorders_sum=loop.sums_floating_point,
        )


def _is_perfect(loop: Construct, nest: list[Loop]) -> bool:
    for outer, inner in pairwise(nest):
        steps = [step for step in loop.code.steps if outer.span.start < step.span.start < outer.span.end]
        if not steps or not all(inner.span.holds(step.span.start) for step in steps):
            return False
    return not loop.listing.within(Span(nest[0].span.start, nest[-1].span.start))


def _is_rectangular(loop: Construct, nest: list[Loop]) -> bool:
    """The bounds of all its loops are then evaluated once, before the first."""
    heads = [counting(each, loop.file.is_fortran) for each in nest]
    is_fixed = all(head and not may_change(loop.code, head.bounds, loop.effects.writes) for head in heads)
    counters, spans = {each.variable for each in nest}, [loop.code.head_of(each) for each in nest]
    steps = (each for each in loop.code.effects(loop.block).writes if each.name in counters)
    is_fixed &= all(any(span.holds(each.offset) for span in spans) for each in steps)
    return is_fixed and all(has_steady_head(loop.program, loop.code, each) for each in nest)


def _about_early_bounds(loop: Construct, joining: list[Loop]) -> Iterator[Unproved]:
    """They are then worked out even if the outer loop is empty, when `rows[0]` may not exist."""
    for access in (each for inner in joining for each in loop.code.effects(loop.code.head_of(inner)).accesses):
        if access.hops and not loop.file.is_fortran and (access.subscripts or access.variable.is_container):
            yield Unproved(
                f"an inner bound reads an element of {access.name}", "that exists even if the outer loop is empty"
            )


def _about_counters(loop: Construct, joining: list[Loop]) -> Iterator[Unproved]:
    for name, counter in ((each.variable, loop.code.counter_of(each)) for each in joining):
        ends_with_loop = name in loop.listed("private") or (loop.team is loop and loop.has_own_copy(counter))
        is_declared_inside = loop.block.holds(counter.declared_at or 0)
        if not (ends_with_loop or is_declared_inside) and is_read_after(loop.program, loop.code, counter, loop.span):
            yield Unproved(f"{name} would become private to the loop", f"{name} is not read after the loop")
