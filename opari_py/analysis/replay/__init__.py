"""What only the order of events shows: who waited for whom, the critical path, and where serial code lies.

One pass keeps the MPI calls and the arrivals at barriers, as arrays. Only then is the critical path known, so the
streams that it runs on are read again for its call paths.
"""

from dataclasses import dataclass

import numpy as np

from opari_py.analysis.call_tree import BARRIERS, CallTree, Part
from opari_py.analysis.replay.critical_path import Links, critical_path
from opari_py.analysis.replay.serial_code import SerialCode
from opari_py.analysis.replay.team_links import TeamLinks
from opari_py.analysis.replay.wait_states import Waits, wait_states
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.analysis.trace.reading import TracePass
from opari_py.diagnostics import Diagnostic
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import Seconds

# At the peak, as benchmarks/advising.py and benchmarks/reading.py show.
_BYTES_PER_CALL, _BYTES_PER_ARRIVAL = 250, 85


@dataclass(frozen=True, slots=True)
class Replay:
    """`serial_s` is the main threads' time outside teams, by its call path and that of the team before it."""

    waits: Waits
    critical_path: Seconds | None
    serial_s: dict[tuple[int, int], float]
    problems: tuple[Diagnostic, ...]


def megabytes_needed(tree: CallTree) -> tuple[float, float]:
    """For the wait states, and for the critical path as well."""
    nodes = (tree.run.whole or tree.run).nodes
    calls, arrivals = (int(nodes.visits[tree.where(*parts)[nodes.path]].sum()) for parts in ((Part.MPI,), BARRIERS))
    has_teams = len(tree.run.threads) > len(tree.run.processes)
    for_calls = calls * _BYTES_PER_CALL / 2**20
    return for_calls, for_calls + has_teams * arrivals * _BYTES_PER_ARRIVAL / 2**20


class Replayer:
    """Collects from a pass that has not begun yet; `replay` finishes the pass."""

    def __init__(self, tree: CallTree, reading: TracePass, *, with_path: bool) -> None:
        self._tree, self._reading = tree, reading
        self._mpi = reading.collect(MpiCollector(tree.run))
        self._mpi.keeps_calls = True
        self._serial, self._teams = SerialCode(tree), TeamLinks(tree) if with_path else None
        self._of_threads: set[int] = set()
        reading.collect(self)
        reading.readings += with_path

    def add(self, stream: int, batch: Batch) -> None:
        # A stream that only reports a device's work is no thread's own.
        if stream in self._of_threads or (batch.kind <= Kind.COUNT).any():
            self._of_threads.add(stream)
            self._serial.add(stream, batch)
            if self._teams:
                self._teams.add(stream, batch)

    def replay(self) -> Replay:
        self._reading.finish()
        waits, path = wait_states(self._tree, self._mpi), None
        if self._tree.run.within:
            waits = waits.pick(np.isin(waits.path, self._tree.run.nodes.path))
        if self._teams:
            links = Links.concatenate([*self._teams.links(), Links(waits.stream, waits.until_s, waits.cause)])
            path = critical_path(self._tree, links, sorted(self._of_threads) or [0], self._reading.batches)
        return Replay(waits, path, self._serial.seconds(), tuple(self._reading.problems))
