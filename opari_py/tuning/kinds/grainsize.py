"""Another `grainsize` for a taskloop whose tasks are too small or too few."""

from collections.abc import Iterator

from opari_py.tuning.conditions.assignment import doubts_about_assignment
from opari_py.tuning.construct import Construct
from opari_py.tuning.model import Change, ClauseEdit
from opari_py.tuning.profile import Profile
from opari_py.wording import duration

_SIZES = (1, 16, 256, 4096, 65536)
_GRAINS = ("grainsize", "num_tasks")


def find(loop: Construct, profile: Profile) -> Iterator[Change]:
    """The probes cannot always tell a task's work from the cost of making it, so every size is worth a trial."""
    if not (loop.directive.has_leaf("taskloop") and loop.is_on_host and loop.is_editable):
        return
    time_s = min(profile.busy_s(loop.place) * profile.threads, profile.wall_s)
    unproved = tuple(doubts_about_assignment(loop))
    for clause in (f"grainsize({size})" for size in _SIZES if str(size) != loop.argument("grainsize")):
        yield Change(
            "grainsize",
            loop.place,
            clause,
            f"Its tasks take up to {duration(time_s)}, and their size decides what making them costs.",
            time_s,
            (loop.claim("schedule"),),
            (ClauseEdit(loop.site, (clause,), _GRAINS),),
            alters=_GRAINS,
            unproved=unproved,
            reorders_sum=loop.sums_floating_point,
        )
