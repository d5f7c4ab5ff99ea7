"""One location's events, as Score-P would have recorded them. This looks up their numbers, and records.c writes."""

from collections.abc import Iterator
from ctypes import c_bool, c_int, c_size_t, c_uint32, c_uint64, c_void_p, cast
from functools import cache
from typing import Any

import _otf2
import numpy as np

from opari_py.analysis.call_tree import BARRIERS, PART_OF_ROLE
from opari_py.analysis.grouping import combined
from opari_py.analysis.trace.locks import Turns
from opari_py.analysis.trace.spans import moment_ns, moments_ns
from opari_py.compiled import c_function
from opari_py.measurement.events import Batch, Details, Kind
from opari_py.measurement.layout import Records, record
from opari_py.measurement.model import Counts, Region
from opari_py.model.roles import RegionRole
from opari_py.output import scorep_terms as terms
from opari_py.output.exports.otf2.definitions import Definitions
from opari_py.output.exports.otf2.survey import Survey, Uses

# The functions, a step and these constants are as records.c has them.
_FUNCTIONS = (
    "Enter Leave ThreadTeamBegin ThreadTeamEnd ThreadFork ThreadJoin ThreadTaskCreate ThreadTaskSwitch "
    "ThreadTaskComplete ThreadAcquireLock ThreadReleaseLock MpiSend MpiRecv MpiIsend MpiIrecv MpiIsendComplete "
    "MpiIrecvRequest MpiRequestCancelled BufferFlush MpiCollectiveBegin MpiCollectiveEnd RmaPut RmaGet"
)
# fmt: off
_STEP = record(
    56, ns="i8", size="i8", token="i8", path="i4", subject="i4", peer="i4", tag="i4", lock="u4", order="u4",
    kind="u1", role="u1", waiting="u1", turn="u1",
)
# fmt: on
_NONE, _LEFT_OUT = -1, 0
_TAKES, _FREES = 1, 2

# The waiting of these is a closing barrier.
_HAS_BARRIER = frozenset(role for role, part in PART_OF_ROLE.items() if part in BARRIERS) - {RegionRole.BARRIER}
# The work of these is a block that one thread runs at a time.
_HAS_BLOCK = frozenset((RegionRole.CRITICAL, RegionRole.ORDERED, RegionRole.SINGLE))
_NEEDS_PEER = np.isin(
    np.arange(256), (Kind.SEND, Kind.RECEIVE, Kind.SEND_START, Kind.RECEIVE_COMPLETE, Kind.PUT, Kind.GET)
)


@cache
def _library() -> Records:
    """The functions' addresses in this process."""
    functions = (_otf2.Config.conf.lib[f"OTF2_EvtWriter_{name}"] for name in _FUNCTIONS.split())
    return np.array([cast(function, c_void_p).value for function in functions], np.uintp)


class Recorder:
    """Defines all that the threads' records name, so that `record` changes no definition."""

    def __init__(self, definitions: Definitions, survey: Survey, for_scalasca: bool) -> None:
        self._definitions, self._survey, self._for_scalasca = definitions, survey, for_scalasca
        self._run = run = definitions.run
        self._programs = [definitions.program(process.program) for process in run.processes]
        regions = [self._regions_for(run.region_at(path), uses) for path, uses in enumerate(survey.uses())]
        self._regions = np.array(regions, np.int32)
        self._teams = np.array([definitions.team(members) for members in survey.teams.line_ups()], np.int32)

    def _regions_for(self, region: Region, uses: Uses) -> tuple[int, int, int, int, int]:
        """Itself, as a team, the worksharing inside that, its barrier, and its block."""

        def define(what: str | None, role: str) -> int:
            return self._definitions.region(region, terms.name(region, what), role)

        plain = team = shared_work = barrier = block = _NONE
        if uses.teams:
            plain = team = define("parallel", "parallel")
            if inner := terms.shared_work(region):
                shared_work = self._definitions.region(region, *inner)
        if uses.entries > uses.teams:
            # Scalasca expects a fork and a team at each region of exactly that name.
            is_unseen_team = region.label == "parallel"
            plain = (
                define("parallel (timed from outside)", "code") if is_unseen_team else define(None, terms.role(region))
            )
        if uses.waits and region.role in _HAS_BARRIER:
            barrier = define("implicit barrier", "implicit barrier")
        if uses.works and region.role in _HAS_BLOCK:
            block = define(f"{region.role} sblock", f"{region.role} sblock")
        return plain, team, shared_work, barrier, block

    def record(self, writer: Any, location: int, batches: Iterator[tuple[int, Batch]]) -> int:
        """Returns the time of its last record. A missing rank's location has none."""
        if location >= len(self._run.threads):
            return 0
        thread = self._run.threads[location]
        process = self._run.processes[thread.process]
        # Scalasca needs one root for all call paths, so the program is a region around its main thread's events.
        program = self._programs[thread.process] if thread.is_main else _NONE
        start = c_function("otf2_start", c_void_p, *[c_void_p] * 3, c_uint32, c_uint64, c_uint32, c_bool)
        # Scalasca would take a task for the implicit one if its number were that of the process.
        tables = (_library().ctypes.data, writer, self._regions.ctypes.data)
        state = start(*tables, program, moment_ns(process.start_s), thread.process, not self._for_scalasca)
        if not state:
            raise MemoryError
        turns, done, last_ns = self._survey.locks.turns(location), 0, np.zeros(1, np.uint64)
        try:
            for _, batch in batches:
                own = turns.pick(slice(*np.searchsorted(turns.place, (done, done + len(batch)))))
                steps = self._steps(location, batch, own, done)
                c_function("otf2_record", None, c_void_p, c_void_p, c_size_t)(state, steps.ctypes.data, len(steps))
                done += len(batch)
        finally:
            finish = c_function("otf2_finish", c_int, c_void_p, c_uint64, c_void_p)
            status = finish(state, moment_ns(process.end_s), last_ns.ctypes.data)
        if status < 0:
            raise MemoryError
        if status:
            raise _otf2.Error(_otf2.ErrorCode(status))
        return int(last_ns[0])

    def _steps(self, thread: int, batch: Batch, turns: Turns, first_place: int) -> Records:
        steps = np.zeros(len(batch), _STEP)
        steps["ns"] = moments_ns(batch.time_s)
        for name in ("path", "kind", "role", "waiting"):
            steps[name] = getattr(batch, name)
        rows = turns.place - first_place
        steps["turn"][rows] = np.where(turns.is_taking, _TAKES, _FREES)
        steps["lock"][rows], steps["order"][rows] = turns.lock, turns.order
        details, kind = batch.details, batch.kind[batch.details.row]
        flushes = details.pick(kind == Kind.FLUSH)
        steps["token"][flushes.row] = moments_ns(flushes.end_s)
        self._add_teams(steps, thread, details.pick(kind == Kind.TEAM))
        self._add_messages(steps, thread, details.pick((kind >= Kind.SEND) & (kind <= Kind.GET)))
        return steps

    def _add_teams(self, steps: Records, thread: int, seats: Details) -> None:
        teams = self._survey.teams
        line_up = teams.line_up_in(self._run.threads[thread].process, seats.peer, seats.token)
        distinct, which = np.unique(line_up, return_inverse=True)
        places = [(len(members), members.index(thread)) for members in map(teams.line_ups().__getitem__, distinct)]
        steps["subject"][seats.row] = self._teams[line_up]
        steps["size"][seats.row], steps["peer"][seats.row] = np.array(places, np.int64).reshape(-1, 2)[which].T

    def _add_messages(self, steps: Records, thread: int, details: Details) -> None:
        subject, world_rank = self._in_world(self._run.threads[thread].process, details)
        rows, kind = details.row, steps["kind"][details.row]
        is_collective = kind == Kind.COLLECTIVE_END
        is_unknown = np.where(is_collective, subject == _NONE, _NEEDS_PEER[kind] & (world_rank == _NONE))
        steps["kind"][rows[is_unknown]] = _LEFT_OUT
        steps["subject"][rows], steps["peer"][rows] = subject, np.maximum(details.peer, _NONE)
        steps["tag"][rows] = np.where(is_collective, details.detail, details.tag)
        steps["size"][rows], steps["token"][rows] = details.size, details.token

    def _in_world(self, process: int, details: Details) -> Counts:
        """Two rows: each event's communicator or window, and its peer in MPI_COMM_WORLD."""
        known = self._definitions.communicators
        _, examples, row = np.unique(combined(details.subject, details.peer), return_index=True, return_inverse=True)
        found = [
            _NONE if number is None else number
            for subject, peer in zip(details.subject[examples].tolist(), details.peer[examples].tolist(), strict=True)
            for number in (known.index(process, subject), known.world_rank(process, subject, peer))
        ]
        return np.array(found, np.int64).reshape(-1, 2)[row].T
