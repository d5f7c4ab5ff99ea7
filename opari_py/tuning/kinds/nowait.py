"""`nowait` on the worksharing constructs whose barrier holds threads up and protects nothing."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opari_py.advice.source.listing import Unproved
from opari_py.equivalence import Replacement
from opari_py.instrument.conditions import why_barrier_stays
from opari_py.languages.site import Span
from opari_py.tuning.code.model import Access
from opari_py.tuning.conditions import barriers
from opari_py.tuning.conditions.counting import counting
from opari_py.tuning.construct import LOOPS, WORKSHARING, Construct
from opari_py.tuning.model import Change, Claim, ClauseEdit
from opari_py.tuning.profile import Profile
from opari_py.wording import duration

_LEAST_WAITING = 0.02


class _Removal(NamedTuple):
    """`in_step` has the loops that must then give each thread the same iterations."""

    construct: Construct
    unproved: tuple[Unproved, ...]
    in_step: tuple[Construct, ...]


def find(team: Construct, profile: Profile) -> Iterator[Change]:
    """All that are proved make one change, since each proof counts on the barriers that the others leave."""
    if team.directive.name != "parallel" or not (team.is_on_host and team.is_editable):
        return
    least_s = _LEAST_WAITING * profile.time_s(team.place)
    waits = [each for each in team.inner if each.node.around[-1] is team.node and _may_lose_barrier(each)]
    proved: list[_Removal] = []
    for construct in sorted(waits, key=lambda each: -profile.waiting_s(each.place)):
        if profile.waiting_s(construct.place) <= least_s:
            break
        if not (removal := _removal(construct, proved)).unproved:
            proved.append(removal)
        elif (alone := _removal(construct, [])).unproved:
            yield _change(team, [alone], profile)
    if proved:
        yield _change(team, sorted(proved, key=lambda each: each.construct.span), profile)


def _may_lose_barrier(construct: Construct) -> bool:
    is_worksharing = construct.directive.leaves[0].name in WORKSHARING and construct.ends_in_barrier
    assert construct.team
    # The team's own barrier follows the last one.
    is_last = construct.file.is_empty(Span(construct.site.end, construct.team.block.end), "}")
    is_worksharing &= not is_last or bool(construct.code.level_of(construct.site.span.start, construct.team.block))
    return is_worksharing and construct.is_editable and not why_barrier_stays(construct.node)


def _removal(construct: Construct, others: Sequence[_Removal]) -> _Removal:
    removed = {construct.node, *(each.construct.node for each in others)}
    earlier = [*barriers.until_barrier(construct, forwards=False, removed=removed), construct.span]
    later = barriers.until_barrier(construct, forwards=True, removed=removed)
    before, after = barriers.team_effects(construct, earlier), barriers.team_effects(construct, later)
    unproved = list(barriers.doubts_about_overlap(construct, before, after))
    if barriers.reads_clock(construct, later):
        unproved.append(Unproved("the code after it reads a clock", "that does not time the construct"))
    in_step: list[Construct] = []
    for pair in barriers.clashes(construct, before, after):
        if not (loops := _same_thread(construct, pair)):
            unproved.append(barriers.race(construct, pair))
            break
        in_step += loops
    return _Removal(construct, tuple(unproved), tuple(in_step))


def _same_thread(construct: Construct, pair: tuple[Access, Access]) -> list[Construct]:
    """Their two loops, if static schedules make one thread do both accesses (OpenMP 5.2, section 11.5.3)."""
    team, loops, shapes = construct.team, [], set()
    assert team
    changing = {each.name for each in team.effects.writes} | team.listed("private")
    for access in pair:
        holders = [each for each in team.inner if each.site.block and each.block.holds(access.offset)]
        loop = holders[0] if len(holders) == 1 else None
        if not loop or loop.directive.name not in LOOPS or len(loop.loops) != 1 or not loop.is_editable:
            return []
        head, schedule = counting(loop.loops[0], loop.file.is_fortran), loop.argument("schedule") or "static"
        subscripts = access.subscripts or ()
        if not head or not re.fullmatch(r"static(,\d+)?", schedule) or head.counter not in subscripts:
            return []
        if loop.code.variable(head.counter, access.offset) != loop.code.counter_of(loop.loops[0]):
            return []
        is_moved = access.hops > 1 or (access.hops and access.name in _repointed(team))
        if is_moved or changing & loop.code.names_behind(head.bounds):
            return []
        shapes.add((head._replace(counter=""), schedule, subscripts.index(head.counter), access.variable))
        loops.append(loop)
    return loops if len(shapes) == 1 else []


def _repointed(team: Construct) -> set[str]:
    return {each.name for each in team.effects.writes if each.variable.is_pointer and not each.hops}


def _change(team: Construct, removals: Sequence[_Removal], profile: Profile) -> Change:
    constructs = [each.construct for each in removals]
    in_step = {loop.node: loop for each in removals for loop in each.in_step}.values()
    edits = [ClauseEdit(loop.site, ("schedule(static)",)) for loop in in_step if not loop.argument("schedule")]
    edits += (ClauseEdit(each.site, ("nowait",)) for each in constructs if not team.file.is_fortran)
    waiting_s = sum(profile.waiting_s(each.place) for each in constructs)
    lines = ", ".join(str(each.place.line) for each in constructs)
    # A reduction's result is written at its construct's end, which the proof has not seen.
    guards = (Claim(each.span) for each in team.inner if each.directive.has_leaf("atomic", "critical"))
    return Change(
        "nowait",
        constructs[0].place,
        "nowait" + f" at lines {lines}" * (len(constructs) > 1),
        f"The threads wait for {duration(waiting_s)} where the code after the barrier could begin.",
        waiting_s,
        (
            Claim(team.span, "barriers"),
            *(each.claim(aspect) for each in in_step for aspect in ("schedule", "collapse")),
            *guards,
        ),
        tuple(edits),
        tuple(_end_directive(each) for each in constructs if team.file.is_fortran),
        alters=("nowait", "schedule"),
        timed_at=team.site,
        unproved=tuple(doubt for each in removals for doubt in each.unproved),
    )


def _end_directive(construct: Construct) -> Replacement:
    site, layout, text = construct.site, construct.listing.layout, f"end {construct.directive.name} nowait"
    if site.closer:
        return layout.rewritten(site.closer.span, text)
    return Replacement(site.end, site.end, layout.directive(text, site.span))
