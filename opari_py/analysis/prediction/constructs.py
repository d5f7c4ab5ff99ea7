"""Work that a team divides. A loop, `sections`, `single` and the team's own code are all loops of some shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from opari_py.analysis.prediction.costs import Costs
from opari_py.analysis.prediction.model import Limit, Times, WhatIf
from opari_py.analysis.prediction.queueing import Hold, by_lock, finish_in_turns
from opari_py.analysis.prediction.schedules import IN_BLOCKS, Schedule
from opari_py.measurement.model import Seconds

# Of the simulation of its locks, over all visits.
_MOST_STEPS = 20_000
# So many iterations divide evenly among any number of threads, to a thousandth.
COUNTLESS = 1 << 22


@dataclass(frozen=True, slots=True)
class Construct:
    """Each of `visits` stands for so many executions. `holds` are for one iteration, as are the costs that hold them.

    `scarcity` names the loss where there are too few iterations. With EVERY_THREAD, each thread is an iteration.
    `chunk_s` is what handing out one chunk takes, and `measured_chunks` how many the costs of all visits include.
    """

    path: int
    region: int
    visits: tuple[tuple[float, Costs], ...]
    schedule: Schedule = IN_BLOCKS
    holds: tuple[Hold, ...] = ()
    scarcity: Limit = Limit.FEW_ITERATIONS
    chunk_s: float = 0.0
    measured_chunks: float = 0.0

    @property
    def executions(self) -> float:
        return sum(weight for weight, _ in self.visits)

    @property
    def work_s(self) -> float:
        return sum(weight * costs.total_s for weight, costs in self.visits)

    @property
    def regions(self) -> set[int]:
        return {self.region, *(hold.region for hold in self.holds)}

    def run(self, clocks_s: Seconds, what_if: WhatIf, ends_in_barrier: bool) -> tuple[Seconds, Times]:
        """From each thread's time since the last barrier, summed over the run, to the same after this construct.

        The times say by how much, and why, the last thread is now later than before.
        """
        threads, start_s = len(clocks_s), clocks_s / self.executions
        visits, holds = self._changed(threads, what_if)
        schedule = IN_BLOCKS if what_if.balances(self.region) else self.schedule
        # By thread: with perfect sharing, with even iterations, with the real ones, with chunks, and with locks.
        stages_s = np.zeros((5, threads))
        even_s: dict[int, Seconds] = {}
        shares_counter = self.chunk_s and not schedule.steals
        for weight, costs in visits:
            done_s = np.empty((5, threads))
            done_s[0] = start_s + costs.total_s / threads
            if costs.iterations not in even_s:
                even_s[costs.iterations] = schedule.finish(Costs.even(costs.iterations, 1), np.zeros(threads))
            done_s[1] = start_s + even_s[costs.iterations] * costs.total_s
            done_s[2] = schedule.finish(costs, start_s)
            # Chunks come from one counter, so only one thread at a time can fetch one.
            fetching_s = schedule.chunks(costs.iterations, threads) * self.chunk_s if shares_counter else 0
            done_s[3:] = np.maximum(done_s[2], min(fetching_s, costs.total_s / 2))
            if holds and threads > 1:
                in_turns_s = finish_in_turns(schedule, costs, holds, start_s, _MOST_STEPS / len(visits))
                done_s[4] = in_turns_s if in_turns_s.max() > done_s[3].max() else done_s[3]
            stages_s += weight * (done_s.max(axis=1, keepdims=True) if ends_in_barrier else done_s)
        return stages_s[-1], self._explained(stages_s.max(axis=1) - clocks_s.max(), holds)

    def _explained(self, later_s: Seconds, holds: Sequence[Hold]) -> Times:
        later_s = np.minimum.accumulate(np.maximum(later_s, 0)[::-1])[::-1]
        work, few, uneven, scheduling, lock = np.diff(later_s, prepend=0).tolist()
        times = Times()
        times[self.region, self.scarcity if self.scarcity is Limit.EVERY_THREAD else Limit.WORK] += work
        times[self.region, self.scarcity] += few
        times[self.region, Limit.UNEVEN if self.scarcity is Limit.FEW_ITERATIONS else self.scarcity] += uneven
        times[self.region, Limit.SCHEDULING] += scheduling
        if holds:
            times[busiest(holds).region, Limit.LOCK] += lock
        return times

    def _changed(self, threads: int, what_if: WhatIf) -> tuple[list[tuple[float, Costs]], list[Hold]]:
        visits = list(self.visits)
        if self.scarcity is Limit.EVERY_THREAD and not what_if.balances(self.region):
            visits = [(weight, _for_each_of(threads, costs)) for weight, costs in visits]
        own = what_if.factor_of(self.region)
        holds = [replace(each, each_s=each.each_s * own * what_if.factor_of(each.region)) for each in self.holds]
        saved_s = own * sum(each.total_s for each in self.holds) - sum(each.total_s for each in holds)
        if own != 1 or saved_s:
            visits = [
                (weight, costs.scaled(max(own - saved_s * costs.iterations / (costs.total_s or 1), 0)))
                for weight, costs in visits
            ]
        holds = [each for each in holds if not what_if.balances(each.region)]
        if what_if.balances(self.region):
            each = sum(weight * costs.iterations for weight, costs in visits) / self.executions / COUNTLESS
            # However its other work is shared, each thread still takes its turn at a lock.
            each = threads / COUNTLESS if self.scarcity is Limit.EVERY_THREAD else each
            holds = [replace(hold, count=hold.count * each) for hold in holds]
            visits = [(weight, Costs.even(COUNTLESS, costs.total_s)) for weight, costs in visits]
        return visits, holds


def busiest(holds: Sequence[Hold]) -> Hold:
    """The longest of those of the lock that is held longest."""
    held_s = by_lock(holds)
    return max(holds, key=lambda hold: (held_s[hold.lock], hold.total_s))


def _for_each_of(threads: int, measured: Costs) -> Costs:
    """A further thread does what a typical one did. The first often has duties of its own."""
    each_s = np.diff(measured.before_s)
    typical_s = np.median(each_s[1:] if len(each_s) > 1 else each_s)
    return Costs.of_each(np.append(each_s, np.full(threads, typical_s))[:threads])
