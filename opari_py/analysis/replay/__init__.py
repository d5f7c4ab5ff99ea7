"""What only the order of events shows: who waited for whom, the critical path, and where serial code lies.

One pass keeps the MPI calls and the arrivals at barriers, as arrays. Only then is the critical path known, so the
streams that it runs on are read again for its call paths. A crew divides the streams, and so the memory.
"""

from dataclasses import dataclass

import numpy as np

from opari_py import crew
from opari_py.analysis.call_tree import BARRIERS, CallTree, Part
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.replay.critical_path import Links, critical_path, last_stream
from opari_py.analysis.replay.division import Division
from opari_py.analysis.replay.serial_code import SerialCode
from opari_py.analysis.replay.team_links import TeamLinks
from opari_py.analysis.replay.wait_states import Waits, wait_states
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.analysis.trace.reading import TracePass
from opari_py.crew import Member
from opari_py.diagnostics import Diagnostic
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import Seconds
from opari_py.model.progress import Progress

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
    """For the wait states, and for the critical path as well. Ranks of MPI each need that for their own share."""
    run = tree.run.whole or tree.run
    owner = np.zeros(len(run.threads), np.int64)
    if crew.ranks() > 1 and run.streams:
        owner[[stream.thread for stream in run.streams]] = Division(run).of_stream
    calls, arrivals = (
        sum_by(owner[run.nodes.thread], run.nodes.visits * tree.where(*parts)[run.nodes.path], 1)
        for parts in ((Part.MPI,), BARRIERS)
    )
    has_teams = len(run.threads) > len(run.processes)
    for_calls = calls * _BYTES_PER_CALL / 2**20
    return float(for_calls.max()), float((for_calls + has_teams * arrivals * _BYTES_PER_ARRIVAL / 2**20).max())


class Replayer:
    """Alone, it collects from a pass that has not begun yet, and `replay` finishes that. A crew has its own passes."""

    def __init__(self, tree: CallTree, reading: TracePass, *, with_path: bool, with_serial: bool = True) -> None:
        self._job = _Job(tree, Division(tree.run), with_path, with_serial, reading.progress)
        self._reading = reading
        self._alone = _Share(self._job, reading) if self._job.division.size == 1 else None

    def replay(self) -> Replay:
        replay = self._alone.replay(Member()) if self._alone else crew.together(self._job, self._job.division.size)
        for problem in replay.problems:
            self._reading.note(problem)
        return replay


@dataclass(frozen=True)
class _Job:
    tree: CallTree
    division: Division
    with_path: bool
    with_serial: bool
    progress: Progress | None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"progress": None}

    def __call__(self, member: Member) -> Replay:
        progress = None if member.number else self.progress
        return _Share(self, TracePass(self.tree.run, progress, None, self.division.streams_of(member))).replay(member)


class _Share:
    """What one member collects."""

    def __init__(self, job: _Job, reading: TracePass) -> None:
        self._job, self._reading = job, reading
        self._mpi = reading.collect(MpiCollector(job.tree.run))
        self._mpi.keeps_calls = True
        self._serial, self._teams = SerialCode(job.tree), TeamLinks(job.tree) if job.with_path else None
        self._of_threads: set[int] = set()
        if job.with_path or job.with_serial:
            reading.collect(self)
        reading.readings += job.with_path

    def add(self, stream: int, batch: Batch) -> None:
        # A stream that only reports a device's work is no thread's own.
        if stream in self._of_threads or (batch.kind <= Kind.COUNT).any():
            self._of_threads.add(stream)
            self._serial.add(stream, batch)
            if self._teams:
                self._teams.add(stream, batch)

    def replay(self, member: Member) -> Replay:
        """Only the first member's result is whole."""
        self._reading.finish()
        tree, division, path = self._job.tree, self._job.division, None
        waits, links = wait_states(tree, self._mpi, division, member)
        if self._teams:
            if division.splits_process and member.size > 1:
                self._teams.share_rounds(member)
            links = Links.concatenate([*self._teams.links(), links])
            final = last_stream(tree.run, sorted(set().union(*member.share(self._of_threads))) or [0])
            path = critical_path(tree, links, final, self._reading.batches, division, member)
        waits = Waits.concatenate(member.gather(waits) or [waits])
        waits = waits.pick(np.argsort(waits.state, kind="stable"))
        if tree.run.within:
            waits = waits.pick(np.isin(waits.path, tree.run.nodes.path))
        problems = dict.fromkeys(each for of_member in member.gather(self._reading.problems) for each in of_member)
        return Replay(waits, path, self._serial.seconds(member), tuple(problems))
