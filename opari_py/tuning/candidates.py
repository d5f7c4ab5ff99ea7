"""The changes that are worth a trial, costliest first. Each has passed the check of every rewrite."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from dataclasses import replace

from opari_py.advice.source.listing import Unproved
from opari_py.equivalence import first_difference, first_difference_in_hoisted
from opari_py.tuning.code.program import Program
from opari_py.tuning.construct import constructs_of
from opari_py.tuning.editing import edits_of, overlap
from opari_py.tuning.kinds import (
    collapse,
    cut_off,
    data_region,
    grainsize,
    hoisting,
    merging,
    nowait,
    reduction,
    schedule,
    team_size,
    trip_count,
)
from opari_py.tuning.model import Change, Rejection
from opari_py.tuning.profile import Profile

# Of two that promise as much, the earlier is tried first.
KINDS = (
    reduction,
    cut_off,
    data_region,
    schedule,
    collapse,
    nowait,
    grainsize,
    trip_count,
    hoisting,
    merging,
    team_size,
)
# As shares of the run: what one change, and all of its kind together, must be able to save.
_LEAST_ALONE, _LEAST_TOGETHER = 0.001, 0.02


def candidates(
    program: Program, profile: Profile, changeable: Set[str], on_step: Callable[[], None] = lambda: None
) -> tuple[list[Change], list[Rejection]]:
    """`on_step` is called often, and may raise to end the work."""
    ran = [each for each in constructs_of(program) if each.place.file in changeable and profile.visits(each.place)]
    worthwhile: list[Change] = []
    for kind in KINDS:
        changes: list[Change] = []
        for construct in ran:
            on_step()
            changes += (each for each in kind.find(construct, profile) if each.bound_s >= _LEAST_ALONE * profile.wall_s)
        if sum(group[0].bound_s for group in alternatives(changes)) >= _LEAST_TOGETHER * profile.wall_s:
            worthwhile += changes
    passed, rejected = [], []
    for change in sorted(worthwhile, key=lambda each: -each.bound_s):
        on_step()
        if fault := fault_in(program, change):
            rejected.append(Rejection(change, f"the rewrite failed its check: {fault}"))
        else:
            passed.append(
                replace(change, unproved=tuple(dict.fromkeys((*change.unproved, *_as_last_resort(change, worthwhile)))))
            )
    return passed, rejected


def _as_last_resort(change: Change, others: list[Change]) -> Iterator[Unproved]:
    """Fewer threads would hide a lock's cost for good, where the user may be able to confirm the real remedy."""
    team = change.place
    for other in others if change.kind == "num_threads" else ():
        is_inside = other.place.file == team.file and team.line <= other.place.line <= team.end_line
        if is_inside and other.kind == "reduction" and other.unproved:
            reason = "fewer threads only hide what the updates cost"
            yield Unproved(reason, f"the reduction at line {other.place.line} cannot be made")


def alternatives(changes: list[Change]) -> Iterator[list[Change]]:
    """Those of one kind at one place that exclude each other."""
    groups = defaultdict(list)
    for change in changes:
        groups[change.kind, change.place, change.claims[0]].append(change)
    return iter(groups.values())


def fault_in(program: Program, change: Change) -> str | None:
    """A second opinion, from code that shares nothing with what wrote the change."""
    listing = program.codes[change.place.file].listing
    edits = edits_of(listing, [change])
    if overlap(edits):
        return "its edits overlap"
    if change.kind == "hoist":
        difference = first_difference_in_hoisted(listing.text, edits, listing.form)
    else:
        difference = first_difference(
            listing.text, edits, listing.form, is_patch=True, ignored=change.alters, added=change.adds
        )
    return difference and f"at line {listing.line(difference.offset)}, {difference.reason}"
