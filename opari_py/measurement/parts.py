"""The profiles of some of a run's processes, which one worker reads. The parts are then joined in their order."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from opari_py.diagnostics import Diagnostic
from opari_py.measurement import layout
from opari_py.measurement.catalogue import Catalogue
from opari_py.measurement.cells import has_changed
from opari_py.measurement.header import DamagedFile, Header
from opari_py.measurement.model import (
    Busy,
    Clock,
    Columns,
    Condensed,
    Intervals,
    LockHolds,
    Nodes,
    Process,
    Run,
    Samples,
    Shares,
    Stream,
    Tallies,
    Thread,
    ThreadSums,
    Usage,
    Values,
)
from opari_py.measurement.profile_file import Depth, Lane, ProfileFile, read_profile
from opari_py.measurement.renumbering import Renumbering
from opari_py.measurement.stored import Stored
from opari_py.measurement.trace_index import index_chunks, unbroken
from opari_py.model import census
from opari_py.model.census import Counted

_LOSSES = {
    layout.LOST_PROFILE: "part of the profile could not be written",
    layout.LOST_TRACE: "part of the trace could not be written",
    layout.LOST_VISITS: "visits were dropped: no memory, a region never left, or a jump out of a signal handler",
    layout.LOST_METRICS: "a thread could not read its counters, so its metrics are missing or short",
}
_VISITS_PER_COST = 1024
# By their names in a Run.
_TABLES: dict[str, type[Columns]] = {
    "nodes": Nodes,
    "values": Values,
    "tallies": Tallies,
    "samples": Samples,
    "intervals": Intervals,
    "shares": Shares,
    "holds": LockHolds,
}
_RECORDS = ("streams", "snapshots", "loop_parts", "step_logs")
_KEPT_WHEN_CONDENSED = ("nodes", "values", "samples", "shares")


class Condense(NamedTuple):
    """What sums a part over its threads, and how much of the profiles that needs."""

    apply: Callable[[Run], Run]
    depth: Depth


class Source(NamedTuple):
    """A profile, and what only the whole run tells of it. `alive_ns` is 0 unless it was seen after its last probe."""

    header: Header
    trace: Stored
    clock: Clock
    was_replaced: bool
    alive_ns: int


@dataclass(slots=True)
class Part:
    """Its processes have their hosts' own clocks, and are not yet numbered within their ranks.

    `remarks` are what processes could not say themselves. They do not make the run incomplete.
    """

    ranks: int
    catalogue: Catalogue = field(default_factory=Catalogue)
    problems: list[Diagnostic] = field(default_factory=list)
    remarks: list[Diagnostic] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)
    boots: list[int] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    tables: dict[str, list[Any]] = field(
        default_factory=lambda: {name: [kind.empty()] for name, kind in _TABLES.items()}
    )
    records: dict[str, list[Any]] = field(default_factory=lambda: {name: [] for name in _RECORDS})
    census: dict[bytes, list[Counted]] = field(default_factory=dict)
    at_trace_limit: int = 0
    node_count: int = 0
    thread_sums: list[ThreadSums] = field(default_factory=list)
    busy: list[Busy] = field(default_factory=list)

    def warn(self, file: Path, message: str, code: str) -> None:
        self.problems.append(Diagnostic("warning", message, code, str(file)))

    def as_run(self, folder: Path) -> Run:
        """As far as it can be one by itself."""
        catalogue = self.catalogue
        tables: dict[str, Any] = {name: _joined(parts) for name, parts in self.tables.items()}
        records: dict[str, Any] = {name: tuple(each) for name, each in self.records.items()}
        return Run(
            folder=folder,
            started_ns=0,
            complete=not self.problems,
            problems=(*self.problems, *self.remarks),
            regions=tuple(catalogue.regions),
            paths=catalogue.paths,
            processes=tuple(self.processes),
            threads=tuple(self.threads),
            metrics=catalogue.metrics,
            frames=catalogue.frames,
            callers=catalogue.callers,
            folded_paths=frozenset(catalogue.folded_paths),
            folded_away=frozenset(catalogue.folded_away),
            condensed=Condensed(_joined(self.thread_sums), tuple(self.busy)) if self.thread_sums else None,
            **tables,
            **records,
        )

    def absorb(self, other: "Part") -> None:
        tables = self.catalogue.absorb(other.catalogue)
        offsets = {"thread": len(self.threads), "process": len(self.processes), "node": self.node_count}
        renumbered = Renumbering(tables | {"paths": tables["path"], "callers": tables["caller"]}, offsets).of
        for own, others in ((self.tables, other.tables), (self.records, other.records)):
            for name, each in others.items():
                own[name] += map(renumbered, each)
        self.busy += map(renumbered, other.busy)
        first = len(self.processes)
        self.threads += (
            Thread(first + each.process, each.rank, each.number, each.is_main, each.flush_s, each.usage)
            for each in other.threads
        )
        self.processes += other.processes
        self.boots += other.boots
        self.thread_sums += other.thread_sums
        self.problems += other.problems
        self.remarks += other.remarks
        self.census |= other.census
        self.at_trace_limit += other.at_trace_limit
        self.node_count += other.node_count

    def condense(self, condense: Condense) -> None:
        run = condense.apply(self.as_run(Path()))
        assert run.condensed
        self.tables = {name: [getattr(run, name)] for name in _KEPT_WHEN_CONDENSED}
        self.records, self.node_count = {}, len(run.nodes)
        self.thread_sums, self.busy = [run.condensed.threads], list(run.condensed.busy)

    def add(self, source: Source, depth: Depth) -> None:
        header, clock = source.header, source.clock
        since_s = (source.alive_ns - header.latest_ns) / 1e9
        alive_ticks = header.latest_ticks + round(since_s / clock.tick_s) if source.alive_ns else 0
        try:
            profile = read_profile(header, self.catalogue, clock.tick_s, alive_ticks, depth)
        except DamagedFile as damage:
            self.warn(header.file, f"{damage}; it is left out", "damaged-file")
            return
        process = Process(
            rank=header.rank,
            number=0,
            pid=header.pid,
            host=header.host,
            program=header.program,
            file=header.file,
            start_s=clock.moment(header.first_ticks) - (header.first_ns - header.loaded_ns) / 1e9,
            end_s=clock.moment(profile.end_ticks),
            # MPI_Abort may end in a plain exit().
            finished=(bool(header.finished) or source.was_replaced) and "aborted" not in profile.notes,
            clock=clock,
            visit_cost_s=header.visit_cost * clock.tick_s / _VISITS_PER_COST,
            notes=profile.notes,
            count_cost_s=header.count_cost * clock.tick_s / _VISITS_PER_COST,
            cpu_s=header.cpu_ns / 1e9 if header.finished and header.cpu_ns > 0 else None,
            live_threads=header.live_threads or None,
            circumstances=profile.circumstances,
            first_probe_s=clock.moment(header.first_ticks),
            interval_s=max(header.interval_ticks, 0) * clock.tick_s,
        )
        self.check(header, process, profile)
        self.add_census(header, profile.census)
        thread_of_lane = self.add_threads(profile.lanes, process)
        if header.chunk_size:
            self.add_streams(source, profile, thread_of_lane)
        threads, records = np.array(thread_of_lane, np.int32), profile.for_prediction
        by_lane = {
            "nodes": profile.nodes,
            "tallies": profile.tallies,
            "samples": profile.samples,
            "shares": profile.shares,
            "holds": records.holds,
        }
        table: Any
        for name, table in by_lane.items():
            if len(table.thread):
                self.tables[name].append(replace(table, thread=threads[table.thread]))
        of_lanes: dict[str, list[Any]] = {
            "snapshots": profile.snapshots,
            "loop_parts": records.loop_parts,
            "step_logs": records.step_logs,
        }
        for name, found in of_lanes.items():
            self.records[name] += (replace(each, thread=thread_of_lane[each.thread]) for each in found)
        if len(profile.intervals.process):
            self.tables["intervals"].append(
                replace(profile.intervals, process=profile.intervals.process + len(self.processes))
            )
        if len(profile.values.node):
            self.tables["values"].append(replace(profile.values, node=profile.values.node + np.int32(self.node_count)))
        self.node_count += len(profile.nodes.thread)
        self.processes.append(process)
        self.boots.append(header.boot)

    def add_census(self, header: Header, parts: tuple[bytes, ...]) -> None:
        try:
            self.census |= {part: census.decode(part) for part in parts if part not in self.census}
        except ValueError:
            self.warn(header.file, "its list of directives is corrupt, and is left out", "damaged-file")

    def add_streams(self, source: Source, profile: ProfileFile, thread_of_lane: list[int]) -> None:
        header, file = source.header, source.trace.file
        try:
            index = index_chunks(source.trace, header.version, header.chunk_size)
        except OSError as error:
            self.warn(file, f"cannot be read: {error.strerror}; it is left out", "damaged-file")
            return
        self.at_trace_limit += any(lane.trace_cut == layout.CUT_BY_LIMIT for lane in profile.lanes)
        any_short = False
        for lane, thread in zip(profile.lanes, thread_of_lane, strict=True):
            chunks = unbroken(index.get(lane.cell, {}))
            short = len(chunks) < lane.chunks
            any_short |= short
            cut = short or bool(lane.trace_cut)
            ends = (lane.end_ticks, profile.end_ticks)
            self.records["streams"].append(
                Stream(
                    thread, source.trace.container, chunks, profile.paths, *ends, cut, profile.checksum, profile.callers
                )
            )
        if any_short and not has_changed(header.file, profile.checksum):
            self.warn(file, "is truncated or corrupt; its threads are shown up to the damage", "damaged-file")

    def check(self, header: Header, process: Process, profile: ProfileFile) -> None:
        who = f"rank {process.rank}" if self.ranks > 1 else f"process {process.pid}"
        if not process.finished:
            self.warn(header.file, f"{who} ({process.program}) ended abnormally, or is still running", "abnormal-end")
        for note in profile.notes:
            kind, _, warning = note.partition(" ")
            if kind == "warning":
                code, _, message = warning.partition(" ")
                self.remarks.append(Diagnostic("warning", f"{who}: {message}", code, str(header.file)))
        # What was written may refer to what was not.
        if profile.damage and not header.lost & layout.LOST_PROFILE:
            self.warn(header.file, f"{profile.damage}; what could be read of {who} is shown", "damaged-file")
        for bit, loss in _LOSSES.items():
            if header.lost & bit:
                self.warn(header.file, f"{who}: {loss}", "data-dropped")

    def add_threads(self, lanes: tuple[Lane, ...], process: Process) -> list[int]:
        """Returns each lane's thread. Lanes that held one place in the team one after another are one thread."""
        first = len(self.threads)
        couriers = [place for place, lane in enumerate(lanes) if lane.member == layout.COURIER]
        if couriers and len(lanes) > 1:
            # No thread of the program's: its stream, which holds only work on devices, goes with the first thread.
            threads = self.add_threads((*lanes[: couriers[0]], *lanes[couriers[0] + 1 :]), process)
            return [*threads[: couriers[0]], first, *threads[couriers[0] :]]
        numbers, tick_s = list(_thread_numbers(lanes)), process.clock.tick_s
        lanes_of: dict[int, list[Lane]] = defaultdict(list)
        for number, lane in zip(numbers, lanes, strict=True):
            lanes_of[number].append(lane)
        index = {}
        for number, own in sorted(lanes_of.items()):
            index[number], last = len(self.threads), own[-1]
            flush_ticks, usage = (last.flush_ticks, last.usage) if len(own) == 1 else _together(own)
            thread = Thread(len(self.processes), process.rank, number, last.member == 0, flush_ticks * tick_s, usage)
            self.threads.append(thread)
        return [index[number] for number in numbers]


def read_part(ranks: int, condense: Condense | None, sources: list[Source]) -> Part:
    part = Part(ranks)
    for source in sources:
        part.add(source, condense.depth if condense else Depth.ALL)
    if condense:
        part.condense(condense)
    else:
        part.tables = {name: [_joined(tables)] for name, tables in part.tables.items()}
    return part


def _joined(tables: list[Any]) -> Any:
    """Empties the list, and lets go of each column once it is copied, so that a large run is not held twice."""
    kind = type(tables[0])
    columns = [[getattr(table, column.name) for table in tables] for column in fields(kind)]
    tables.clear()
    return kind(*(np.concatenate(columns.pop(0)) for _ in fields(kind)))


def _together(lanes: list[Lane]) -> tuple[int, Usage | None]:
    """The time in flushes and the usage of the system's threads that held one place in the team, in that order."""
    flush_ticks, usages = sum(each.flush_ticks for each in lanes), [each.usage for each in lanes if each.usage]
    if len(usages) < 2 or any(each.cpu_s is None for each in usages):
        return flush_ticks, next((each for each in usages if each.cpu_s is None), usages[0] if usages else None)
    return flush_ticks, replace(
        usages[-1],
        cpu_s=sum(each.cpu_s or 0 for each in usages),
        delay_s=sum(each.delay_s or 0 for each in usages),
        preemptions=sum(each.preemptions or 0 for each in usages),
    )


def _thread_numbers(lanes: tuple[Lane, ...]) -> Iterator[int]:
    unused = max((lane.member for lane in lanes), default=-1) + 1
    for lane in lanes:
        if lane.member >= 0:
            yield lane.member
        else:
            yield max(unused, 0)
            unused = max(unused, 0) + 1
