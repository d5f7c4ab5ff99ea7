"""Tells time that only passed to other code from time that was lost or gained."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from opari_py.analysis.matching import MatchedFunction
from opari_py.analysis.run_times import RunTimes
from opari_py.analysis.verdicts import CHANGES, Change, Judge, Verdict

# Something is called faster only if this much of its gain did not just go elsewhere.
_LEAST_KEPT = 0.5


class Pool:
    """The code among which time may have moved between two versions.

    Where a function's regions came or went, time may have passed between them, the code around them, and other such
    functions. A throttled region gives time to the code around it too. A change in a part of the pool counts only as
    far as the pool has changed with it.
    """

    def __init__(self, base: Sequence[RunTimes], new: Sequence[RunTimes], functions: list[MatchedFunction]) -> None:
        self._sides, self._runs = (base, new), (*base, *new)
        self._regrouped = {id for function in functions if function.regrouped for id in function.whole.ids}
        loose = self._regrouped.union(*(times.throttled for times in self._runs))
        self._members = loose.union(*(times.holders(loose) for times in self._runs))

    def unless_moved(self, change: Change, ids: set[str], judge: Judge) -> Change:
        """`change` is that of the time inside the regions `ids`; without any, of the time outside all."""
        may_have_moved = not self._regrouped.isdisjoint(ids) if ids else None in self._members
        if change.verdict not in CHANGES or not may_have_moved:
            return change
        # Regions of other functions inside these count too, since what they gained or lost is part of the change.
        members = self._members.union(*(times.beneath(ids) for times in self._runs))
        before_s, after_s = (median(times.own_s(members) for times in side) for side in self._sides)
        is_kept = judge.size_verdict(median(change.base), after_s - before_s) is change.verdict
        if change.verdict is Verdict.FASTER:
            is_kept = is_kept and (after_s - before_s) / change.change_s >= _LEAST_KEPT
        return change if is_kept else replace(change, verdict=Verdict.MOVED)
