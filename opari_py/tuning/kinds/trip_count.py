"""An `if` clause, so that a loop with few iterations starts no team."""

from collections.abc import Iterator

from opari_py.tuning.conditions.counting import counting, has_steady_head, may_change
from opari_py.tuning.conditions.team_size import doubts_about_team_size
from opari_py.tuning.construct import LOOPS, Construct
from opari_py.tuning.model import Change, ClauseEdit
from opari_py.tuning.profile import Profile
from opari_py.wording import counted, duration

_THRESHOLDS = (20, 200, 2000, 20000)
_LEAST_SHARE = 0.1
_LEAST_FORKS = 20


def find(team: Construct, profile: Profile) -> Iterator[Change]:
    if not (team.directive.leaves[0].name == "parallel" and team.is_on_host and team.is_editable):
        return
    forks, time_s, bound_s = profile.executions(team.place), profile.time_s(team.place), profile.forking_s(team.place)
    if team.directive.has_clause("if") or profile.threads < 2 or forks < _LEAST_FORKS:
        return
    if bound_s < _LEAST_SHARE * time_s or not (length := _length(team)):
        return
    unproved = tuple(doubts_about_team_size(team, is_serial=True))
    more = ".gt." if team.listing.form.is_fixed else ">"
    for threshold in _THRESHOLDS:
        # Without the modifier, the clause would switch vectorising off as well.
        clause = f"if({'parallel: ' * team.directive.has_leaf('simd')}{length} {more} {threshold})"
        yield Change(
            "if",
            team.place,
            clause,
            f"It starts {counted(forks, 'team')}, which last {duration(time_s / forks)} on average.",
            bound_s,
            (team.claim("team"),),
            (ClauseEdit(team.site, (clause,)),),
            alters=("if",),
            timed_at=team.site,
            unproved=unproved,
            reorders_sum=team.sums_floating_point,
        )


def _length(team: Construct) -> str | None:
    """The trip count of its first worksharing loop, if that can be worked out before the team starts."""
    loop = next((each for each in (team, *team.inner) if each.directive.has_leaf(*LOOPS) and each.site.block), None)
    if loop is None or (loop is not team and team.code.level_of(loop.site.span.start, team.block)):
        return None
    # The product of several could overflow.
    head = counting(loop.loops[0], team.file.is_fortran) if len(loop.loops) == 1 else None
    if head is None or not has_steady_head(team.program, team.code, loop.loops[0]):
        return None
    names = team.code.names_behind(head.length)
    is_steady = not may_change(team.code, head.length, team.effects.writes) and not names & team.listed("private")
    # With a literal count, the clause would be `num_threads(1)` in disguise.
    return head.length if names and is_steady else None
