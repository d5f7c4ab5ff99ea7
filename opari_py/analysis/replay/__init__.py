"""What only the order of events shows: who waited for whom, the critical path, and where serial code lies.

The trace is read twice, a batch at a time. Only MPI's events and the arrivals at barriers are kept, as arrays.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from opari_py.analysis.call_tree import BARRIERS, CallTree, Part
from opari_py.analysis.replay.critical_path import CriticalPath, Links, critical_path
from opari_py.analysis.replay.mpi_events import MpiEvents
from opari_py.analysis.replay.serial_code import SerialCode
from opari_py.analysis.replay.team_links import TeamLinks
from opari_py.analysis.replay.wait_states import Waits, wait_states
from opari_py.diagnostics import Diagnostic
from opari_py.measurement import trace
from opari_py.measurement.events import Batch, Kind

Progress = Callable[[int, int], None]

# At the peak, as benchmarks/advising.py and benchmarks/reading.py show.
_BYTES_PER_CALL, _BYTES_PER_ARRIVAL = 250, 85


@dataclass(frozen=True, slots=True)
class Replay:
    """`serial_s` is the main threads' time outside teams, by its call path and that of the team before it."""

    waits: Waits
    critical_path: CriticalPath | None
    serial_s: dict[tuple[int, int], float]
    problems: tuple[Diagnostic, ...]


def megabytes_needed(tree: CallTree) -> tuple[float, float]:
    """For the wait states, and for the critical path as well."""
    nodes = tree.run.nodes
    calls, arrivals = (int(nodes.visits[tree.where(*parts)[nodes.path]].sum()) for parts in ((Part.MPI,), BARRIERS))
    has_teams = len(tree.run.threads) > len(tree.run.processes)
    for_calls = calls * _BYTES_PER_CALL / 2**20
    return for_calls, for_calls + has_teams * arrivals * _BYTES_PER_ARRIVAL / 2**20


def replay(tree: CallTree, progress: Progress | None = None, *, with_path: bool = True) -> Replay:
    run = tree.run
    total, done = (1 + with_path) * sum(stream.records for stream in run.streams), 0
    problems: dict[Diagnostic, None] = {}

    def read(number: int) -> Iterable[Batch]:
        nonlocal done
        for batch in trace.batches(run, run.streams[number], problems.setdefault):
            done += len(batch)
            if progress:
                progress(done, total)
            yield batch

    mpi, teams, serial = MpiEvents(tree), TeamLinks(tree), SerialCode(tree)
    # A stream that only reports a device's work is no thread's own.
    of_threads: set[int] = set()
    for number in range(len(run.streams)):
        for batch in read(number):
            if number not in of_threads and not (batch.kind <= Kind.COUNT).any():
                continue
            of_threads.add(number)
            for collector in (mpi, teams, serial) if with_path else (mpi, serial):
                collector.add(number, batch)
    waits = wait_states(tree, mpi)
    path = None
    if with_path:
        links = Links.concatenate([*teams.links(), Links(waits.stream, waits.until_s, waits.cause)])
        path = critical_path(tree, links, sorted(of_threads) or [0], read)
    return Replay(waits, path, serial.seconds(), tuple(problems))
