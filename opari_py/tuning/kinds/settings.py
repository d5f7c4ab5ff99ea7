"""Environment variables that may help. They are no part of a patch, and are given beside it."""

import os
from collections.abc import Iterator

from opari_py.crew.cores import usable_cores
from opari_py.tuning.code.program import Program
from opari_py.tuning.conditions.assignment import doubts_about_assignment
from opari_py.tuning.construct import constructs_of
from opari_py.tuning.profile import Profile

# With fewer meetings of a team in a second, waking its threads costs next to nothing.
_LEAST_MEETINGS_A_SECOND = 200
_BINDING = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def find(program: Program, profile: Profile) -> Iterator[tuple[dict[str, str], str]]:
    """Each with its reason."""
    if profile.threads < 2:
        return
    ran = [each for each in constructs_of(program) if profile.visits(each.place)]
    meetings = sum(profile.executions(each.place) for each in ran if each.ends_in_barrier or each.team is each)
    policy = os.environ.get("OMP_WAIT_POLICY", "").lower()
    if meetings > _LEAST_MEETINGS_A_SECOND * profile.wall_s:
        if len(profile.run.threads) > usable_cores() and policy != "passive":
            yield {"OMP_WAIT_POLICY": "passive"}, "There are more threads than cores, so one that waits should sleep."
        elif policy != "active":
            yield {"OMP_WAIT_POLICY": "active"}, "Threads that keep their cores while they wait go on sooner."
    following = [each for each in ran if "runtime" in each.argument("schedule") and each.site.block]
    if following and not any(any(doubts_about_assignment(each)) for each in following):
        for schedule in ("static", "dynamic", "dynamic,64", "guided"):
            if os.environ.get("OMP_SCHEDULE", "").lower() != schedule:
                yield {"OMP_SCHEDULE": schedule}, "A loop takes its schedule from the environment."
    if os.environ.keys().isdisjoint(_BINDING) and len(profile.run.processes) == 1:
        yield {"OMP_PROC_BIND": "spread", "OMP_PLACES": "cores"}, "Bound threads keep their caches and their memory."
