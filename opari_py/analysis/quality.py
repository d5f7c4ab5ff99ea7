"""How far a run's figures can be trusted: what measuring cost, and what a kill left open."""

from dataclasses import dataclass

import numpy as np

from opari_py.measurement.model import Flags, Run, Thread

# Counting a throttled visit reads no clock; this is about its share of a timed visit's cost.
_UNTIMED_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class Overhead:
    """Thread-seconds. `probes_s` is an estimate: visits times what an empty visit cost in that process.

    `share` is the part of the wall time that the most burdened thread lost.
    """

    probes_s: float
    flush_s: float
    share: float


def overhead(run: Run) -> Overhead:
    nodes = run.nodes
    visits = np.bincount(nodes.thread, nodes.visits - (1 - _UNTIMED_SHARE) * nodes.untimed, len(run.threads))
    probes = visits * [run.processes[thread.process].visit_cost_s for thread in run.threads]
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
