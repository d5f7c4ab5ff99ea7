"""How far a run's figures can be trusted: what measuring cost, and what a kill left open."""

from dataclasses import dataclass

import numpy as np

from opari_py.analysis.call_tree import Part, part_of
from opari_py.analysis.path_sums import sum_by
from opari_py.measurement.model import Flags, Run, Seconds, Thread
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.model.roles import RegionRole

# For a run that did not time it: what counting a throttled visit costs beside timing one.
_UNTIMED_SHARE = 0.2
# What a visit costs beside one with two probes. These have three; a team and a task take the long way, and a hook.
_WEIGHT_OF_PART = {Part.WORKSHARING: 1.5, Part.SINGLE: 1.5, Part.TEAM: 3.0, Part.TASK: 2.5}
_GUARDED = (RegionRole.CRITICAL, RegionRole.ORDERED, RegionRole.TASKGROUP)


@dataclass(frozen=True, slots=True)
class Overhead:
    """Thread-seconds. `probes_s` is an estimate: the probes that ran, times what they cost in that process.

    `share` is the part of the wall time that the most burdened thread lost.
    """

    probes_s: float
    flush_s: float
    share: float


def probed_visits(run: Run) -> tuple[Seconds, Seconds]:
    """For each thread, what its probes come to in plain visits that were timed, and that were counted."""
    nodes, count = run.nodes, len(run.threads)
    weights = [1.5 if each.role in _GUARDED else _WEIGHT_OF_PART.get(part_of(each), 1.0) for each in run.regions]
    # A thread that polls would only wait instead.
    weight = np.where(["polls" in each.flags and count > 1 for each in run.regions], 0.0, weights)[nodes.region]
    iterations, chunks = run.tallies.of(TallyKind.ITERATIONS), run.tallies.of(TallyKind.CHUNKS)
    timed = sum_by(nodes.thread, (nodes.visits - nodes.untimed) * weight, count)
    timed += sum_by(iterations.thread, iterations.count, count) * 2
    counted = sum_by(nodes.thread, nodes.untimed * weight, count) + sum_by(chunks.thread, chunks.count / 2, count)
    return timed, counted


def overhead(run: Run) -> Overhead:
    sums = run.condensed.threads if run.condensed else None
    timed, counted = probed_visits(run) if sums is None else (sums.timed, sums.counted)
    processes = [run.processes[thread.process] for thread in run.threads]
    probes = timed * [each.visit_cost_s for each in processes]
    probes += counted * [each.count_cost_s or _UNTIMED_SHARE * each.visit_cost_s for each in processes]
    flushes = np.array([thread.flush_s for thread in run.threads])
    worst = float((probes + flushes).max(initial=0))
    return Overhead(float(probes.sum()), float(flushes.sum()), min(worst / run.wall_s, 1))


@dataclass(frozen=True, slots=True)
class OpenPath:
    """The innermost call path that a thread was in when its process ended abnormally."""

    thread: Thread
    path: int


def open_paths(run: Run) -> list[OpenPath]:
    innermost: dict[int, int] = {}
    nodes = run.nodes
    for thread, path in zip(nodes.thread[nodes.open].tolist(), nodes.path[nodes.open].tolist(), strict=True):
        # A path comes after its parent.
        innermost[thread] = max(path, innermost.get(thread, path))
    found = [OpenPath(run.threads[thread], path) for thread, path in sorted(innermost.items())]
    return [entry for entry in found if not run.processes[entry.thread.process].finished]


def regions_where(run: Run, marked: Flags) -> set[int]:
    """The regions that have a marked node."""
    return set(np.unique(run.nodes.region[marked]).tolist())


def open_regions(run: Run) -> set[int]:
    """The regions that were open when a process ended abnormally."""
    died = np.array([not run.processes[thread.process].finished for thread in run.threads], np.bool_)
    return regions_where(run, run.nodes.open & died[run.nodes.thread])


def unended_user_regions(run: Run) -> set[int]:
    """Those that an exception, a jump or `exit` left without their closing probe. Their time may hold what followed."""
    finished = np.array([run.processes[thread.process].finished for thread in run.threads], np.bool_)
    marked = regions_where(run, run.nodes.cut_short | run.nodes.open & finished[run.nodes.thread])
    return {index for index in marked if run.regions[index].group == "user"}
