"""What a run and its descriptors say of a worksharing loop, so that advice fits it."""

from dataclasses import dataclass

import numpy as np

from opari_py.advice.measured.facts import Facts, Loss
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.wording import counted

# By their numbers in omp_sched_t.
_KINDS = {1: "static", 2: "dynamic", 3: "guided", 4: "auto"}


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
    written = next((clause for clause in region.clauses or () if clause.startswith("schedule(")), "static")
    kind, _, chunk = written.lower().removeprefix("schedule(").removesuffix(")").rpartition(":")[2].partition(",")
    if len(starts):
        size, number = divmod(int(starts.detail[starts.count.argmax()]), 256)
        return LoopFacts(
            threads, int(starts.largest.max()), _KINDS.get(number), size, kind == "runtime", region.is_of_cython
        )
    is_known = region.clauses is not None and kind in _KINDS.values()
    size_written = int(chunk) if chunk.isdecimal() else None if chunk else 0
    return LoopFacts(
        threads, region.trips, kind if is_known else None, size_written, kind == "runtime", region.is_of_cython
    )
