"""A loop's time under a schedule that it did not have."""

from dataclasses import replace

import numpy as np

from opari_py.analysis.call_tree import CallTree
from opari_py.analysis.prediction.costs import Costs
from opari_py.analysis.prediction.loops import Loop, chunk_cost_s
from opari_py.analysis.prediction.model import AS_IT_IS
from opari_py.analysis.prediction.process import ProcessModel
from opari_py.analysis.prediction.schedules import Schedule
from opari_py.analysis.schedules import KINDS
from opari_py.measurement.model import Run
from opari_py.measurement.tally_kinds import TallyKind

# Where no loop of the run fetched chunks: about what a cache line takes to pass between two cores.
_USUAL_CHUNK_S = 50e-9
_latest: list[tuple[Run, list[ProcessModel]]] = []


def schedule_seconds(run: Run, region_id: str, kind: str, chunk: int | None, threads: int) -> float | None:
    """The wall seconds of all visits of a loop under that schedule, in the process where they are most.

    None if the run does not show where the loop's costly iterations lie, or how many it has.
    """
    if kind not in KINDS.values() or threads < 1 or (chunk or 0) < 0:
        raise ValueError(f"no such schedule: {kind}, {chunk}, for {threads} threads")
    chunk_s = chunk_cost_s(run.tallies.of(TallyKind.CHUNKS)) or _USUAL_CHUNK_S
    by_process_s = []
    for model, loops in _loops(run, region_id):
        schedule = Schedule(kind, chunk or 0, model.work.is_llvm)
        for loop in loops:
            if not (loop.has_shape or schedule == loop.construct.schedule):
                return None
            if loop.iterations is None and not schedule.is_in_blocks:
                return None
        by_process_s.append(sum(_under(loop, schedule, threads, chunk_s) for loop in loops))
    return max(by_process_s, default=None)


def iteration_count(run: Run, region_id: str) -> float | None:
    """A loop's mean number of iterations in a visit; None if the run does not tell."""
    loops = [loop for _, each in _loops(run, region_id) for loop in each]
    if not loops or any(loop.iterations is None for loop in loops):
        return None
    weights = [loop.construct.executions for loop in loops]
    return float(np.average([loop.iterations or 0 for loop in loops], weights=weights))


def _under(loop: Loop, schedule: Schedule, threads: int, usual_chunk_s: float) -> float:
    old = loop.construct
    chunk_s = old.chunk_s or usual_chunk_s
    without_chunks = max(1 - old.measured_chunks * old.chunk_s / old.work_s, 0)
    visits = []
    for weight, costs in old.visits:
        fetching_s = costs.edges / costs.edges[-1] * schedule.chunks(costs.iterations, threads) * chunk_s
        visits.append((weight, Costs(costs.edges, costs.before_s * without_chunks + fetching_s)))
    new = replace(old, visits=tuple(visits), schedule=schedule, chunk_s=chunk_s)
    return new.run(np.zeros(threads), AS_IT_IS, ends_in_barrier=True)[1].total_s


def _loops(run: Run, region_id: str) -> list[tuple[ProcessModel, list[Loop]]]:
    """A caller asks about one run many times, so its models are kept."""
    if not _latest or _latest[0][0] is not run:
        tree = CallTree(run)
        _latest[:] = [(run, [ProcessModel(tree, process) for process in range(len(run.processes))])]
    found = [
        (
            model,
            [loop for team in model.teams for loop in team.loops if run.regions[loop.construct.region].id == region_id],
        )
        for model in _latest[0][1]
    ]
    return [(model, loops) for model, loops in found if loops]
