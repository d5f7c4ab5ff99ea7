"""What a run and its descriptors say of a worksharing loop, so that advice fits it."""

from dataclasses import dataclass

import numpy as np

from opari_py.advice.measured.facts import Facts, Loss
from opari_py.analysis.schedules import schedule_of, written_schedule
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.wording import counted


@dataclass(frozen=True, slots=True)
class LoopFacts:
    """None for what is not known. `trips` is the most that one execution had, and `chunk` is 0 if none is given."""

    threads: int
    trips: int | None
    kind: str | None
    chunk: int | None
    is_set_at_run_time: bool
    is_of_cython: bool

    def __str__(self) -> str:
        words = [f"{counted(self.trips, 'iteration')} for {self.threads} threads"] if self.trips is not None else []
        if self.kind:
            in_force = self.kind + (f",{self.chunk}" if self.chunk else "")
            words.append(f"the schedule is {in_force}" + ", chosen at run time" * self.is_set_at_run_time)
        return "; ".join(words)

    def use(self, kind: str, chunk: int | str = "") -> str:
        """How this loop gets that schedule."""
        if self.is_set_at_run_time:
            return f"set OMP_SCHEDULE={kind}" + (f",{chunk}" if chunk else "")
        if self.is_of_cython:
            return f"give prange schedule='{kind}'" + (f", chunksize={chunk}" if chunk else "")
        return f"use schedule({kind}" + (f", {chunk})" if chunk else ")")


def loop_facts(facts: Facts, loss: Loss) -> LoopFacts:
    region, starts = loss.region, facts.ledger.run.tallies.of(TallyKind.LOOPS)
    starts = starts.pick(np.isin(starts.path, loss.paths))
    threads = round(max(map(facts.ledger.sums.team_size, loss.paths)))
    trips = int(starts.largest.max()) if len(starts) else region.trips
    is_set_at_run_time = written_schedule(region)[0] == "runtime"
    return LoopFacts(threads, trips, *schedule_of(region, starts), is_set_at_run_time, region.is_of_cython)
