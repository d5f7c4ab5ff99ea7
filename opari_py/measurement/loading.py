"""Joins the profiles in a run folder into one Run."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement import layout
from opari_py.measurement.alignment import aligned
from opari_py.measurement.catalogue import Catalogue
from opari_py.measurement.cells import has_changed
from opari_py.measurement.devices import without_short_figures
from opari_py.measurement.folder import files_by_run, find_run
from opari_py.measurement.functions import resolve_functions
from opari_py.measurement.header import DamagedFile, Header, clocks_by_boot, read_header
from opari_py.measurement.model import (
    Clock,
    Intervals,
    LockHolds,
    LoopPart,
    Nodes,
    Process,
    Run,
    Samples,
    Shares,
    Snapshot,
    StepLog,
    Stream,
    Tallies,
    Thread,
    Usage,
    Values,
)
from opari_py.measurement.profile_file import Lane, ProfileFile, read_profile
from opari_py.measurement.trace_index import index_chunks, unbroken
from opari_py.measurement.watch import last_seen_alive, process_key
from opari_py.model import census
from opari_py.model.census import Counted
from opari_py.model.progress import Progress
from opari_py.wording import plural

_LOSSES = {
    layout.LOST_PROFILE: "part of the profile could not be written",
    layout.LOST_TRACE: "part of the trace could not be written",
    layout.LOST_VISITS: "visits were dropped: no memory, a region never left, or a jump out of a signal handler",
    layout.LOST_METRICS: "a thread could not read its counters, so its metrics are missing or short",
}
_VISITS_PER_COST = 1024


def load(
    run: str | os.PathLike[str] | None = None, *, token: str | None = None, progress: Progress | None = None
) -> Run:
    """Reads a run folder; by default the newest under `opari-py-runs`.

    Of several runs in one folder it reads the newest, or the one with that token. A damaged or missing part is named
    in `Run.problems`; OpariError is raised only if nothing can be read.
    """
    folder = find_run(run)
    runs = {name: files for name, files in files_by_run(folder).items() if _profiles(files)}
    files = runs[token or max(runs, key=lambda name: _started_ns(runs[name]))]
    builder = _RunBuilder(folder, last_seen_alive(files))
    headers = builder.read_headers(_profiles(files))
    for done, header in enumerate(headers, 1):
        builder.add(header)
        if progress:
            progress(done, len(headers))
    result = builder.finish()
    if len(runs) > 1 and token is None:
        message = f"holds {len(runs)} runs; only the newest is shown"
        return replace(result, problems=(*result.problems, Diagnostic("warning", message, "several-runs", str(folder))))
    return result


def _profiles(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix == ".profile"]


def _started_ns(files: list[Path]) -> int:
    first = _profiles(files)[0]
    try:
        return read_header(first).started_ns
    except (DamagedFile, OpariError):
        return first.lstat().st_mtime_ns


class _RunBuilder:
    def __init__(self, folder: Path, alive_ns: dict[str, int]) -> None:
        self.folder = folder
        self.alive_ns = alive_ns
        self.catalogue = Catalogue()
        self.problems: list[Diagnostic] = []
        self.processes: list[Process] = []
        self.threads: list[Thread] = []
        self.nodes: list[Nodes] = []
        self.values: list[Values] = []
        self.tallies: list[Tallies] = []
        self.samples: list[Samples] = []
        self.intervals: list[Intervals] = []
        self.snapshots: list[Snapshot] = []
        self.shares: list[Shares] = []
        self.loop_parts: list[LoopPart] = []
        self.step_logs: list[StepLog] = []
        self.holds: list[LockHolds] = []
        self.streams: list[Stream] = []
        # What processes could not say themselves. It does not make the run incomplete.
        self.remarks: list[Diagnostic] = []
        self.census: dict[bytes, list[Counted]] = {}
        self.node_count = 0
        self.per_rank: Counter[int] = Counter()
        self.ranks = 0
        self.started_ns = 0
        self.clocks: dict[int, Clock] = {}
        self.aligned_boots: set[int] = set()
        self.at_trace_limit: set[Path] = set()
        self.last_image: dict[tuple[str, int, int], Header] = {}

    def warn(self, file: Path, message: str, code: str) -> None:
        self.problems.append(Diagnostic("warning", message, code, str(file)))

    def read_headers(self, files: list[Path]) -> list[Header]:
        headers = []
        for file in files:
            try:
                headers.append(read_header(file))
            except DamagedFile as damage:
                self.warn(file, f"{damage}; it is left out", "damaged-file")
        headers.sort(key=lambda header: (header.rank, header.started_ns))
        self.ranks = max((header.ranks for header in headers), default=0)
        self.started_ns = min((header.started_ns for header in headers), default=0)
        self.clocks = clocks_by_boot(headers, self.started_ns)
        self.last_image = {(header.host, header.pid, header.birth): header for header in headers}
        return headers

    def add(self, header: Header) -> None:
        clock = self.clocks[header.boot]
        # A process that went on as another measured program did not die.
        was_replaced = self.last_image[header.host, header.pid, header.birth] is not header
        names = (process_key(header.host, header.pid, header.birth), header.file.name)
        alive_ns = 0 if header.finished or was_replaced else max(self.alive_ns.get(name, 0) for name in names)
        alive_ticks = header.latest_ticks + round((alive_ns - header.latest_ns) / 1e9 / clock.tick_s) if alive_ns else 0
        try:
            profile = read_profile(header, self.catalogue, clock.tick_s, alive_ticks)
        except DamagedFile as damage:
            self.warn(header.file, f"{damage}; it is left out", "damaged-file")
            return
        clock = self.align(header, profile.notes)
        process = Process(
            rank=header.rank,
            number=self.per_rank[header.rank],
            pid=header.pid,
            host=header.host,
            program=header.program,
            file=header.file,
            start_s=clock.moment(header.first_ticks) - (header.first_ns - header.loaded_ns) / 1e9,
            end_s=clock.moment(profile.end_ticks),
            # MPI_Abort may end in a plain exit().
            finished=(bool(header.finished) or was_replaced) and "aborted" not in profile.notes,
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
            self.add_streams(header, profile, thread_of_lane)
        threads = np.array(thread_of_lane, np.int32)
        self.nodes.append(replace(profile.nodes, thread=threads[profile.nodes.thread]))
        self.tallies.append(replace(profile.tallies, thread=threads[profile.tallies.thread]))
        self.samples.append(replace(profile.samples, thread=threads[profile.samples.thread]))
        self.intervals.append(replace(profile.intervals, process=profile.intervals.process + len(self.processes)))
        self.snapshots += (replace(each, thread=thread_of_lane[each.thread]) for each in profile.snapshots)
        self.shares.append(replace(profile.shares, thread=threads[profile.shares.thread]))
        self.values.append(replace(profile.values, node=profile.values.node + np.int32(self.node_count)))
        records = profile.for_prediction
        self.loop_parts += (replace(each, thread=thread_of_lane[each.thread]) for each in records.loop_parts)
        self.step_logs += (replace(each, thread=thread_of_lane[each.thread]) for each in records.step_logs)
        self.holds.append(replace(records.holds, thread=threads[records.holds.thread]))
        self.node_count += len(profile.nodes)
        self.processes.append(process)
        self.per_rank[header.rank] += 1

    def add_census(self, header: Header, parts: tuple[bytes, ...]) -> None:
        try:
            self.census |= {part: census.decode(part) for part in parts if part not in self.census}
        except ValueError:
            self.warn(header.file, "its list of directives is corrupt, and is left out", "damaged-file")

    def whole_census(self) -> tuple[tuple[Counted, ...], tuple[str, ...]]:
        """Also the files that bring no list, as a mirror's. Their directives count as far as they were visited."""
        listed = [each for part in self.census.values() for each in part]
        visited = [
            Counted(region.file, region.line, region.construct)
            for region in self.catalogue.regions
            if region.group in ("openmp", "openacc") and region.line and "by-address" not in region.flags
        ]
        unlisted = {each.file for each in visited} - {each.file for each in listed}
        return (census.merged((*listed, *visited)), tuple(sorted(unlisted))) if listed else ((), ())

    def align(self, header: Header, notes: tuple[str, ...]) -> Clock:
        """A host is aligned once, by its lowest rank: the others read the same clock."""
        if header.rank == 0:
            self.aligned_boots.add(header.boot)
        elif header.boot not in self.aligned_boots and self.per_rank[0]:
            root = max((process for process in self.processes if process.rank == 0), key=lambda one: len(one.notes))
            if clock := aligned(self.clocks[header.boot], root.clock, notes):
                self.clocks[header.boot] = clock
                self.aligned_boots.add(header.boot)
        return self.clocks[header.boot]

    def add_streams(self, header: Header, profile: ProfileFile, thread_of_lane: list[int]) -> None:
        file = header.file.with_suffix(".trace")
        try:
            index = index_chunks(file, header.version, header.chunk_size)
        except OSError as error:
            self.warn(file, f"cannot be read: {error.strerror}; it is left out", "damaged-file")
            return
        any_short = False
        for lane, thread in zip(profile.lanes, thread_of_lane, strict=True):
            chunks = unbroken(index.get(lane.cell, {}))
            short = len(chunks) < lane.chunks
            any_short |= short
            cut = short or bool(lane.trace_cut)
            if lane.trace_cut == layout.CUT_BY_LIMIT:
                self.at_trace_limit.add(file)
            ends = (lane.end_ticks, profile.end_ticks)
            self.streams.append(
                Stream(thread, file, chunks, profile.paths, *ends, cut, profile.checksum, profile.callers)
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
        numbers = list(_thread_numbers(lanes))
        lanes_of: dict[int, list[Lane]] = defaultdict(list)
        for number, lane in zip(numbers, lanes, strict=True):
            lanes_of[number].append(lane)
        index = {}
        for number, lane in sorted(dict(zip(numbers, lanes, strict=True)).items()):
            index[number] = len(self.threads)
            flush_s = sum(each.flush_ticks for each in lanes_of[number]) * process.clock.tick_s
            usage = _together([each.usage for each in lanes_of[number] if each.usage])
            self.threads.append(Thread(len(self.processes), process.rank, number, lane.member == 0, flush_s, usage))
        return [index[number] for number in numbers]

    def remark_on_unmeasured_mpi(self) -> None:
        programs = {
            process.program
            for process in self.processes
            if "uses-mpi" in process.notes and "measures-mpi" not in process.notes
        }
        for program in sorted(programs):
            message = (
                f"{program} uses MPI, but its calls were not measured, and their time counts as its own work; "
                "link it through 'opari-py wrap' with its MPI compiler, or start a script with 'opari-py run'"
            )
            self.remarks.append(Diagnostic("warning", message, "no-mpi", str(self.folder)))

    def finish(self) -> Run:
        if not self.processes:
            first = self.problems[0]
            raise OpariError(first.message.replace("it is left out", "no profile is left"), first.code, first.file)
        if missing := _missing_ranks(sorted(self.per_rank), self.ranks):
            self.warn(self.folder, f"no profile of rank {missing} (of {self.ranks})", "missing-rank")
        self.remark_on_unmeasured_mpi()
        if self.catalogue.folded_paths:
            message = (
                "regions nest in too many orders, so some call paths were folded and lack regions around them; "
                "each region's figures are whole, and OPARI_PY_PATHS raises the bound"
            )
            self.remarks.append(Diagnostic("note", message, "folded-paths", str(self.folder)))
        if self.at_trace_limit:
            message = (
                f"the trace of {plural(len(self.at_trace_limit), 'process')} reached its limit and stops "
                "early; the profile is whole, and OPARI_PY_TRACE_LIMIT raises the limit"
            )
            self.remarks.append(Diagnostic("warning", message, "trace-limit", str(self.folder)))
        self.catalogue.distinguish_ids()
        nodes = Nodes.concatenate(self.nodes)
        # A call of MPI waits and works as one; only a trace tells the two apart.
        in_mpi = np.array([region.group == "mpi" for region in self.catalogue.regions], np.bool_)[nodes.region]
        nodes = replace(nodes, wait_unknown=nodes.wait_unknown | in_mpi)
        finished = np.array([self.processes[thread.process].finished for thread in self.threads], np.bool_)
        settled = without_short_figures(
            self.catalogue.metrics, Values.concatenate(self.values), nodes.region, finished[nodes.thread]
        )
        if settled.lost:
            message = f"a device never reported on {settled.lost} of its kernels and copies; those times are left out"
            self.warn(self.folder, message, "data-dropped")
        # Aligning a host's clock may have moved the first start.
        start_s = min(process.start_s for process in self.processes)
        directives, unlisted_files = self.whole_census()
        return Run(
            folder=self.folder,
            started_ns=self.started_ns + round(start_s * 1e9),
            complete=not self.problems,
            problems=(*self.problems, *self.remarks),
            regions=resolve_functions(self.catalogue.regions, self.catalogue.code),
            paths=self.catalogue.paths,
            processes=tuple(_counted_from(start_s, process) for process in self.processes),
            threads=tuple(self.threads),
            metrics=settled.metrics,
            nodes=nodes,
            values=settled.values,
            streams=tuple(sorted(self.streams, key=lambda stream: stream.thread)),
            unknown=settled.unknown,
            tallies=Tallies.concatenate(self.tallies),
            census=directives,
            unlisted_files=unlisted_files,
            samples=Samples.concatenate(self.samples),
            frames=self.catalogue.frames,
            snapshots=tuple(self.snapshots),
            intervals=Intervals.concatenate(self.intervals),
            callers=self.catalogue.callers,
            shares=Shares.concatenate(self.shares),
            loop_parts=tuple(self.loop_parts),
            step_logs=tuple(self.step_logs),
            holds=LockHolds.concatenate(self.holds),
            folded_paths=frozenset(self.catalogue.folded_paths),
            folded_away=frozenset(self.catalogue.folded_away),
        )


def _together(usages: list[Usage]) -> Usage | None:
    """Of the system's threads that held one place in the team, in that order."""
    if len(usages) < 2 or any(each.cpu_s is None for each in usages):
        return next((each for each in usages if each.cpu_s is None), usages[0] if usages else None)
    return replace(
        usages[-1],
        cpu_s=sum(each.cpu_s or 0 for each in usages),
        delay_s=sum(each.delay_s or 0 for each in usages),
        preemptions=sum(each.preemptions or 0 for each in usages),
    )


def _counted_from(start_s: float, process: Process) -> Process:
    clock = replace(process.clock, origin_s=process.clock.origin_s - start_s)
    moments = {name: getattr(process, name) - start_s for name in ("start_s", "first_probe_s", "end_s")}
    return replace(process, clock=clock, **moments)


def _thread_numbers(lanes: tuple[Lane, ...]) -> Iterator[int]:
    unused = max((lane.member for lane in lanes), default=-1) + 1
    for lane in lanes:
        if lane.member >= 0:
            yield lane.member
        else:
            yield max(unused, 0)
            unused = max(unused, 0) + 1


def _missing_ranks(present: list[int], ranks: int) -> str:
    """Such as `1, 4-7`."""
    bounds = [-1, *(rank for rank in present if rank < ranks), ranks]
    gaps = [(low + 1, high - 1) for low, high in pairwise(bounds) if high - low > 1]
    return ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in gaps)
