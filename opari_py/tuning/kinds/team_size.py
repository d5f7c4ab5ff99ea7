"""Fewer threads where they get in each other's way, or the usual number for a region that asks for another."""

from collections.abc import Iterable, Iterator

from opari_py.advice.source.listing import Unproved
from opari_py.analysis.causes import Cause
from opari_py.tuning.conditions.independence import doubts_about_independence
from opari_py.tuning.conditions.team_size import doubts_about_team_size
from opari_py.tuning.construct import LOOPS, Construct
from opari_py.tuning.kinds import trip_count
from opari_py.tuning.model import Change, ClauseEdit
from opari_py.tuning.profile import Profile
from opari_py.wording import duration, plural

_LEAST_SHARE = 0.2
_OF_LOCKS = (Cause.LOCK, Cause.BEHIND_LOCK)
_IN_THE_WAY = (*_OF_LOCKS, Cause.FORK_JOIN, Cause.BARRIER, Cause.NO_CORE)


def find(team: Construct, profile: Profile) -> Iterator[Change]:
    if not (team.directive.leaves[0].name == "parallel" and team.is_on_host and team.is_editable):
        return
    time_s, asked = profile.time_s(team.place), team.argument("num_threads")
    # Against the cost of short teams an `if` does as well, and still suits a larger input.
    causes = _OF_LOCKS if any(trip_count.find(team, profile)) else _IN_THE_WAY
    lost_s = min(time_s, profile.lost_within_s(team.place, *causes))
    size = round(profile.visits(team.place) / max(profile.executions(team.place), 1))
    if asked and team.code.is_constant(asked, team.site.span.start) and size != profile.usual_threads:
        reason = f"It runs on {plural(size, 'thread')}, where the program is given {profile.usual_threads}."
        yield _change(team, None, reason, time_s, _about_a_second_thread(team) if size == 1 else ())
    if lost_s > _LEAST_SHARE * time_s and size > 1:
        reason = f"Its threads lose {duration(lost_s)} of its {duration(time_s)} to locks, barriers and forks."
        for fewer in sorted({max(min(size, profile.usual_threads) // part, 1) for part in (2, 4, size)}, reverse=True):
            yield _change(team, fewer, reason, lost_s, ())


def _change(team: Construct, threads: int | None, reason: str, bound_s: float, more: Iterable[Unproved]) -> Change:
    """It is not timed at its region: a team of another size also changes what the next one costs to start."""
    unproved = [*doubts_about_team_size(team, is_serial=threads == 1), *more]
    # A team of one thread is not active, and does not count (OpenMP 5.2, section 5.2).
    if team.program.threadprivate and threads != 1:
        condition = "no thread needs its threadprivate values from one region to the next"
        unproved.append(Unproved("threadprivate values last only between teams of one size", condition))
    clauses = (f"num_threads({threads})",) if threads else ()
    return Change(
        "num_threads",
        team.place,
        clauses[0] if clauses else "no num_threads clause",
        reason,
        bound_s,
        (team.claim("team"),),
        (ClauseEdit(team.site, clauses, ("num_threads",)),),
        alters=("num_threads",),
        unproved=tuple(unproved),
        reorders_sum=team.sums_floating_point,
    )


def _about_a_second_thread(team: Construct) -> Iterator[Unproved]:
    """A region of one thread has never had to be free of races."""
    if team.directive.has_leaf(*LOOPS) and team.loops:
        yield from doubts_about_independence(team, team.loops)
    else:
        yield Unproved("it has only ever run on one thread", "several threads may run the region")
