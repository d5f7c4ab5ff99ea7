"""A run, as it was measured. Times are in seconds; moments count from the run's start."""

from dataclasses import dataclass, field, fields
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from opari_py.diagnostics import Diagnostic
from opari_py.measurement.circumstances import Circumstances
from opari_py.measurement.symbols import Code
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.model.census import Counted
from opari_py.model.descriptor import CYTHON
from opari_py.model.roles import RegionRole

Indices = NDArray[np.int32]
Counts = NDArray[np.int64]
Seconds = NDArray[np.float64]
Flags = NDArray[np.bool_]
_ELEMENT_TYPES: dict[object, type] = {Indices: np.int32, Counts: np.int64, Seconds: np.float64, Flags: np.bool_}

NO_PARENT = -1
NO_KEY = -1
NO_CALLER = -1
NO_FRAME, CALLERS_UNKNOWN = -1, -2


@dataclass(frozen=True, slots=True)
class Region:
    """A directive, a user region, a function or a library call. From `role` on, the fields are its descriptor's."""

    id: str
    group: str
    construct: str
    name: str
    function: str
    file: str
    line: int
    end_line: int
    role: RegionRole
    flags: tuple[str, ...] = ()
    clauses: tuple[str, ...] | None = None
    trips: int | None = None
    source: str | None = None
    build: str | None = None

    def has_clause(self, *names: str) -> bool:
        """False too if its clauses are not known."""
        return any(clause.partition("(")[0] in names for clause in self.clauses or ())

    @property
    def is_of_cython(self) -> bool:
        return CYTHON in self.flags

    @property
    def label(self) -> str:
        """What a person calls it: the construct, or the name of a user region, function or call."""
        if self.group not in ("openmp", "openacc"):
            return self.name or self.construct
        if self.group == "openacc":
            return f"acc {self.construct}"
        named = self.name and self.role is RegionRole.CRITICAL and not self.name.startswith(self.construct)
        return f"{self.construct}({self.name})" if named else self.construct

    @property
    def module(self) -> str:
        """The program or library of a construct that has neither probes nor debug information; else empty."""
        return self.file.rpartition("+0x")[0] if "by-address" in self.flags and not self.line else ""

    @property
    def place(self) -> str:
        """`file:first-last`, or as much of it as is known."""
        if not self.line:
            return f"{self.file} in {self.function}" if self.module and self.function else self.file
        return f"{self.file}:{self.line}" + (f"-{self.end_line}" if self.end_line > self.line else "")


@dataclass(frozen=True, slots=True)
class CallPath:
    """A region inside a parent path. Both are indices into the run's tuples, and a parent precedes its children."""

    parent: int
    region: int


@dataclass(frozen=True, slots=True)
class Clock:
    """Turns a process's ticks into moments of the run."""

    origin_ticks: int
    origin_s: float
    tick_s: float

    def moment(self, ticks: int) -> float:
        return self.origin_s + (ticks - self.origin_ticks) * self.tick_s

    def moments(self, ticks: Counts) -> Seconds:
        return self.origin_s + (ticks - self.origin_ticks) * self.tick_s


@dataclass(frozen=True, slots=True)
class Process:
    """One profile. `number` counts the processes of one rank in the order of their starts.

    `visit_cost_s` is what the probes of an empty visit cost, and `count_cost_s` of one that is only counted. `cpu_s`
    and `live_threads` cover its threads without probes too, and are known after a normal end. Its intervals
    count from `first_probe_s`, and the shortest is `interval_s` long; an older run has none, and 0 there.
    """

    rank: int
    number: int
    pid: int
    host: str
    program: str
    file: Path
    start_s: float
    end_s: float
    finished: bool
    clock: Clock
    visit_cost_s: float
    notes: tuple[str, ...]
    count_cost_s: float = 0.0
    cpu_s: float | None = None
    live_threads: int | None = None
    circumstances: Circumstances | None = None
    first_probe_s: float = 0.0
    interval_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Usage:
    """What the system says of a thread. `delay_s` is how long it was ready to run and had no core.

    Its times and `preemptions` are None if it was killed. `was_alive` is about the end of its process.
    """

    allowed_cores: frozenset[int]
    last_core: int | None
    was_alive: bool
    cpu_s: float | None = None
    delay_s: float | None = None
    preemptions: int | None = None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Workers send very many, and a dataclass's own way is several times slower."""
        return Usage, (self.allowed_cores, self.last_core, self.was_alive, self.cpu_s, self.delay_s, self.preemptions)


@dataclass(frozen=True, slots=True)
class Thread:
    """`number` is OpenMP's in the main thread's outermost teams; other threads follow. `process` is an index."""

    process: int
    rank: int
    number: int
    is_main: bool
    flush_s: float
    usage: Usage | None = None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Thread, (self.process, self.rank, self.number, self.is_main, self.flush_s, self.usage)


class Chunk(NamedTuple):
    """Where some records of a stream lie in its file. Without a `packed_size` they are stored as they are."""

    offset: int
    records: int
    packed_size: int = 0
    checksum: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Stream:
    """The events of one thread, which opari_py.measurement.trace reads. `thread` is an index.

    A thread whose place in the team passed from one system thread to another may have more than one stream.
    So may a process's first thread: the extra one holds only the work on devices that helper threads reported.
    `cut` says that events are missing at its end. `checksum` is of the profile, if its process had not finished.
    """

    thread: int
    file: Path
    chunks: tuple[Chunk, ...]
    paths: Indices
    end_ticks: int
    latest_ticks: int
    cut: bool
    checksum: int | None = None
    callers: Indices = field(default_factory=lambda: np.full(1, NO_CALLER, np.int32))

    @property
    def records(self) -> int:
        """An upper bound on its events, for showing progress."""
        return sum(chunk.records for chunk in self.chunks)


@cache
def _empty_columns(table: Any) -> tuple[NDArray[Any], ...]:
    return tuple(np.zeros(0, _ELEMENT_TYPES[column.type]) for column in fields(table))


@dataclass(frozen=True, slots=True)
class Columns:
    """A table as arrays of one length."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def pick(self, rows: Counts | Flags | slice) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def empty(cls) -> Self:
        table: type = cls
        return cls(*_empty_columns(table))

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))


@dataclass(frozen=True, slots=True)
class Nodes(Columns):
    """A row for each thread and call path. A pair may have several rows, which add up.

    `visits` includes `untimed`, those that throttling only counted. `min_s` and `max_s` are NaN where no whole visit
    was timed. `startup_s` is the time from a team's fork until this member began, ahead of its visit;
    `forking_s` is the same for the forking thread, and part of its exclusive time. `open` marks what had not been left
    when its process ended, and `cut_short` what was once closed only by the end of a region around it. `entered_s` is
    when it was last entered, on its process's own clock. `in_own_construct` and `in_own_group` mark a row whose path is
    folded, and lacks a region of that class that was open around it.
    """

    thread: Indices
    path: Indices
    region: Indices
    visits: Counts
    untimed: Counts
    inclusive_s: Seconds
    exclusive_s: Seconds
    wait_s: Seconds
    min_s: Seconds
    max_s: Seconds
    startup_s: Seconds
    forking_s: Seconds
    wait_unknown: Flags
    cut_short: Flags
    open: Flags
    entered_s: Seconds
    in_own_construct: Flags
    in_own_group: Flags


@dataclass(frozen=True, slots=True)
class Values(Columns):
    """A row for each node, metric and key (a peer's rank, a device and its queue, or NO_KEY): how many amounts were
    added, their sum and the largest."""

    node: Indices
    metric: Indices
    key: Indices
    count: Counts
    sum: Counts
    largest: Counts


@dataclass(frozen=True, slots=True)
class Tallies(Columns):
    """A row for each thread, call path and kind. The path is NO_PARENT outside any region."""

    thread: Indices
    path: Indices
    kind: Indices
    count: Counts
    seconds: Seconds
    amount: Seconds
    largest: Counts
    detail: Seconds

    def of(self, *kinds: TallyKind) -> "Tallies":
        return self.pick(np.isin(self.kind, kinds))


class SampleState(IntEnum):
    """IDLE is a team's member between teams. The last two are counts, and no times."""

    WORK = 0
    WAIT = 1
    IDLE = 2
    FAULTS = 3
    LOST = 4


@dataclass(frozen=True, slots=True)
class Frame:
    """A place in a sampled call stack. `caller` is an earlier frame's index, NO_FRAME or CALLERS_UNKNOWN."""

    caller: int
    code: Code


@dataclass(frozen=True, slots=True)
class Samples(Columns):
    """A row for each thread, call path, innermost frame and SampleState. `amount` is CPU seconds, or a count.

    `lock_s` is the row's share of what other threads waited for a lock meanwhile, and `barrier_s` for anything else.
    """

    thread: Indices
    path: Indices
    frame: Indices
    state: Indices
    amount: Seconds
    barrier_s: Seconds
    lock_s: Seconds


@dataclass(frozen=True, slots=True)
class Snapshot:
    """One sample with its registers, which `scale` asks for. `moment_s` is by its host's monotonic clock."""

    thread: int
    path: int
    frame: int
    moment_s: float
    registers: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Intervals(Columns):
    """What a process's threads did in a region between two moments, which count from its first probe.

    The region is NO_PARENT for the main thread's time outside any. Rows may overlap, and then add up.
    """

    process: Indices
    region: Indices
    start_s: Seconds
    end_s: Seconds
    work_s: Seconds
    wait_s: Seconds
    visits: Counts


@dataclass(frozen=True, slots=True)
class Caller:
    """The calls that led to a region, innermost first, as indices of frames; and the label that Kokkos gave it.

    `body` is the frame of the function that the compiler made of a team's block, or NO_FRAME.
    """

    label: str
    frames: tuple[int, ...]
    body: int


@dataclass(frozen=True, slots=True)
class Shares(Columns):
    """The part of a thread's figures for a call path that came from one caller, where that is known."""

    thread: Indices
    path: Indices
    caller: Indices
    visits: Counts
    inclusive_s: Seconds
    exclusive_s: Seconds
    wait_s: Seconds


@dataclass(frozen=True, slots=True, eq=False)
class LoopPart:
    """One thread's part in a visit of a loop, in bins of so many `iterations`. The visit stands for `weight` visits.

    `forked_at` and `number` tell the visit from others. `keys` rise with the place of each bin's chunk in the loop if
    `is_by_chunk`, and otherwise with time. Unless it `is_probed`, bins hold whole chunks with any waiting in them, and
    `iterations` is how far those moved the loop's counter.
    """

    thread: int
    path: int
    forked_at: int
    number: int
    member: int
    size: int
    weight: int
    iterations: Counts
    seconds: Seconds
    keys: NDArray[np.uint64]
    is_by_chunk: bool
    is_probed: bool


@dataclass(frozen=True, slots=True, eq=False)
class StepLog:
    """What a thread did while its team had tasks, in order. `is_cut` says that it went on after the log was full.

    `path` is the innermost call path after a step, and less than NO_PARENT where it has not changed. The `value` of an
    exit is the path that was left. Moments are by the process's own clock.
    """

    thread: int
    is_cut: bool
    moment_s: Seconds
    kind: Indices
    is_waiting: Flags
    path: Indices
    value: Counts


@dataclass(frozen=True, slots=True)
class LockHolds(Columns):
    """How often and how long a thread held the lock at an address, which it took on that call path."""

    thread: Indices
    path: Indices
    lock: Counts
    count: Counts
    seconds: Seconds


@dataclass(frozen=True, slots=True)
class ThreadSums(Columns):
    """A row for each thread: its time in regions, and its probes as so many timed and counted visits."""

    own_s: Seconds
    timed: Seconds
    counted: Seconds


@dataclass(frozen=True, slots=True, eq=False)
class Busy:
    """How long each of some threads was busy in the row of a view that has this call path."""

    path: int
    seconds: NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Condensed:
    """What is left of each thread when a run's tables are summed over the threads, for the text of one view."""

    threads: ThreadSums
    busy: tuple[Busy, ...]


@dataclass(frozen=True, slots=True)
class Run:
    """All processes of one run. `problems` says why it is not complete, and anything else that a reader should know.

    `unknown` pairs a region's index with a device metric of which only a part was measured, and which is left out.
    If this is only the time `within` a region, `whole` is the run that it was cut from. `census` has each
    directive of the program and what became of it, if the wrapper built it. Of `unlisted_files`, it has only those that
    were visited. `folded_paths` also hold visits that had more regions around them, which are among `folded_away`.
    """

    folder: Path
    started_ns: int
    complete: bool
    problems: tuple[Diagnostic, ...]
    regions: tuple[Region, ...]
    paths: tuple[CallPath, ...]
    processes: tuple[Process, ...]
    threads: tuple[Thread, ...]
    metrics: tuple[str, ...]
    nodes: Nodes
    values: Values
    streams: tuple[Stream, ...]
    unknown: frozenset[tuple[int, str]] = frozenset()
    tallies: Tallies = field(default_factory=Tallies.empty)
    within: str | None = None
    whole: "Run | None" = None
    census: tuple[Counted, ...] = ()
    unlisted_files: tuple[str, ...] = ()
    samples: Samples = field(default_factory=Samples.empty)
    frames: tuple[Frame, ...] = ()
    snapshots: tuple[Snapshot, ...] = ()
    intervals: Intervals = field(default_factory=Intervals.empty)
    callers: tuple[Caller, ...] = ()
    shares: Shares = field(default_factory=Shares.empty)
    loop_parts: tuple[LoopPart, ...] = ()
    step_logs: tuple[StepLog, ...] = ()
    holds: LockHolds = field(default_factory=LockHolds.empty)
    condensed: Condensed | None = None
    folded_paths: frozenset[int] = frozenset()
    folded_away: frozenset[int] = frozenset()

    @property
    def has_whole_trace(self) -> bool:
        """Only then do sums over the trace stand for the run."""
        return bool(self.streams) and not any(stream.cut for stream in self.streams)

    @property
    def wall_s(self) -> float:
        """From the first process's start to the last one's end."""
        return max(process.end_s for process in self.processes) - min(process.start_s for process in self.processes)

    def region_at(self, path: int) -> Region:
        """A call path's innermost region."""
        return self.regions[self.paths[path].region]

    def regions_along(self, path: int) -> list[Region]:
        """A call path's regions, outermost first."""
        regions = []
        while path != NO_PARENT:
            regions.append(self.region_at(path))
            path = self.paths[path].parent
        return regions[::-1]
