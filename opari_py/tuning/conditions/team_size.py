"""Whether a parallel region computes the same with any number of threads."""

from collections.abc import Iterator

from opari_py.advice.source.listing import Unproved
from opari_py.languages.site import Span
from opari_py.tuning.code import libraries
from opari_py.tuning.conditions.assignment import doubts_about_sharing, doubts_about_threads
from opari_py.tuning.construct import LOOPS, WORKSHARING, Construct

ANY_SIZE = "the region computes the same with any number of threads"


def doubts_about_team_size(team: Construct, *, is_serial: bool) -> Iterator[Unproved]:
    yield from doubts_about_threads(team, ANY_SIZE)
    if team.directive.has_leaf("sections") or any(each.directive.has_leaf("sections") for each in team.inner):
        yield Unproved("its sections may wait for each other", ANY_SIZE)
    if any(each.directive.has_clause("filter") for each in team.inner):
        yield Unproved("a filter clause picks a thread by its number", ANY_SIZE)
    loops = [each for each in (team, *team.inner) if each.directive.has_leaf(*LOOPS) and each.site.block]
    for loop in loops:
        yield from (each._replace(condition=ANY_SIZE) for each in doubts_about_sharing(loop, is_serial=is_serial))
    if team.directive.name == "parallel":
        yield from _about_repeated_code(team)


def _about_repeated_code(team: Construct) -> Iterator[Unproved]:
    """What is outside all worksharing runs once for each thread."""
    once = [
        each for each in team.inner if each.directive.has_leaf(*WORKSHARING, "master", "masked") and each.site.block
    ]
    start = team.block.start
    for end, following in (*(each.span for each in once), (team.block.end, team.block.end)):
        if end >= start:
            effects = team.program.effects(team.code, Span(start, end))
            yield from team.unclear(effects, ANY_SIZE)
            if any(call.name in libraries.PRINTS for call in effects.calls):
                yield Unproved("every thread prints", ANY_SIZE)
            changed = [
                each for each in effects.writes if not team.is_private(each) or each.name in team.listed("reduction")
            ]
            if changed:
                yield Unproved(
                    f"every thread changes {changed[0].name} at line {team.line(changed[0].offset)}", ANY_SIZE
                )
            start = following
