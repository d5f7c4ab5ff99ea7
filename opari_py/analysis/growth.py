"""Why a region's work itself takes longer on more threads. A cause is named only with evidence for it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opari_py.analysis.accesses import shared_line, streaming
from opari_py.analysis.cores import allowed_cores
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.lines import Lines
from opari_py.analysis.machine import Machine
from opari_py.analysis.views import thread_label
from opari_py.measurement.model import NO_PARENT, Region, Run, SampleState, Snapshot
from opari_py.measurement.samples import sampling_of
from opari_py.wording import count, duration, plural

NOT_KNOWN = "not-known"
# The share of a region's snapshots, or of its growth, that a cause must cover.
_COVERS = 0.3
# A loop is near the bandwidth between these shares of it. Far above, it runs from a cache.
_NEAR_BANDWIDTH = (0.7, 1.6)
# Memory that scales better than this share of the threads is not what they compete for.
_SATURATED = 0.8
_ONE_THREADS_FAULTS, _PAGE = 0.9, 4096


@dataclass(frozen=True, slots=True)
class Growth:
    """`cause` is a code, and `evidence` a sentence."""

    cause: str
    evidence: str


class _Side:
    """One run's figures for a parallel region, with all that is inside it."""

    def __init__(self, run: Run, region: Region) -> None:
        self.run, self.ledger = run, Ledger(run)
        teams = self.ledger.tree.outermost_team[:-1]
        self.paths = [
            path for path, team in enumerate(teams) if team != NO_PARENT and run.region_at(team).id == region.id
        ]
        self.work_s = float(self.ledger.sums.work_s[self.paths].sum())
        self.threads = [
            run.threads[index] for index in np.unique(run.nodes.thread[np.isin(run.nodes.path, self.paths)])
        ]
        self.sampling = sampling_of(run.processes)

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.ledger)

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        paths = set(self.paths)
        return [each for each in self.run.snapshots if each.path in paths]


def why_work_grows(fewest: Run, most: Run, region: Region, machine: Machine) -> Growth:
    """Of the runs with the fewest and the most threads. The first cause with evidence counts."""
    before, after = _Side(fewest, region), _Side(most, region)
    causes: tuple[Callable[[_Side, _Side, Machine], Growth | None], ...] = (
        _shared_cores, _shared_line, _kernel, _first_touch, _bandwidth,
    )  # fmt: skip
    if found := next(filter(None, (cause(before, after, machine) for cause in causes)), None):
        return found
    if not after.sampling:
        return Growth(NOT_KNOWN, "The threads had cores of their own, and without samples no more can be told.")
    return Growth(NOT_KNOWN, "The samples hold no evidence of shared cache lines, the kernel or the memory.")


def _shared_cores(before: _Side, after: _Side, machine: Machine) -> Growth | None:
    if after.ledger.lack.matters and after.ledger.lack.seconds >= _COVERS * (after.work_s - before.work_s):
        return Growth(
            "shared-cores", f"Its threads share cores: they waited {duration(after.ledger.lack.seconds)} for one."
        )
    by_host = Counter(after.run.processes[thread.process].host for thread in after.threads)
    cores = {machine.core_of(processor) for processor in allowed_cores(after.threads)}
    if len(by_host) == 1 and 0 < len(cores) < len(after.threads):
        return Growth("shared-cores", f"Its {len(after.threads)} threads share {plural(len(cores), 'core')}.")
    return None


def _shared_line(before: _Side, after: _Side, machine: Machine) -> Growth | None:
    found = shared_line(after.run, after.snapshots)
    if not found or found.share < _COVERS:
        return None
    spot = after.lines.own_spot(int(np.flatnonzero(after.run.samples.frame == found.frame)[0]))
    who = " and ".join(thread_label(after.run, after.run.threads[thread]) for thread in found.threads)
    where = f"in {spot.name} at {spot.place}, in {found.share:.0%} of the samples"
    if found.bytes_apart:
        what = f"{who} keep writing one cache line, {found.bytes_apart} bytes apart, {where}"
        return Growth("false-sharing", f"It is false sharing: {what}. Give each a variable of its own, or pad them.")
    return Growth("true-sharing", f"It is a shared variable: {who} keep writing the same address, {where}.")


def _kernel(before: _Side, after: _Side, machine: Machine) -> Growth | None:
    if not all(side.sampling and side.sampling.sources == {"perf"} for side in (before, after)):
        return None
    unsampled_s = [float(side.lines.unsampled_s[side.paths].sum()) for side in (before, after)]
    if unsampled_s[1] - after.ledger.lack.seconds - unsampled_s[0] < (after.work_s - before.work_s) / 2:
        return None
    lengths = " to ".join(map(duration, unsampled_s))
    return Growth(
        "kernel", f"Its time in the kernel or asleep grows from {lengths}; 'advise' on the last run says more."
    )


def _first_touch(before: _Side, after: _Side, machine: Machine) -> Growth | None:
    samples, run = after.run.samples, after.run
    faults = np.bincount(samples.thread, samples.amount * (samples.state == SampleState.FAULTS), len(run.threads))
    lasts = [thread.usage.last_core for thread in after.threads if thread.usage and thread.usage.last_core is not None]
    memories = set(map(machine.memory_of, lasts))
    if len(run.processes) > 1 or len(memories) < 2 or faults.max() * _PAGE < machine.cache_bytes():
        return None
    if faults.max() < _ONE_THREADS_FAULTS * faults.sum():
        return None
    (spot, _), *_ = after.lines.by_own_spot(samples.amount * (samples.state == SampleState.FAULTS)).most_common()
    return Growth(
        "first-touch",
        f"Its threads ran on {len(memories)} NUMA nodes, but {thread_label(run, run.threads[int(faults.argmax())])} "
        f"touched {faults.max() / faults.sum():.0%} of the memory first, most of it in {spot.name} at {spot.place}. "
        "Fill the arrays in a parallel loop with the same schedule.",
    )


def _bandwidth(before: _Side, after: _Side, machine: Machine) -> Growth | None:
    found = streaming(after.run, after.snapshots, 1 / after.sampling.rate) if after.sampling else None
    if not found or found.share < 1 - _COVERS or found.footprint < machine.cache_bytes():
        return None
    few, many = len(before.threads), len(after.threads)
    alone, together = machine.bandwidth(few), machine.bandwidth(many)
    is_near = _NEAR_BANDWIDTH[0] <= found.bytes_per_s / together <= _NEAR_BANDWIDTH[1]
    if not is_near or together / alone > _SATURATED * many / few:
        return None
    return Growth(
        "bandwidth",
        f"It is the memory's bandwidth: its loops move about {count(found.bytes_per_s)}B a second, and this machine "
        f"gave {count(together)}B to {many} threads, against {count(alone)}B to {few}.",
    )
