"""One location's events, as Score-P would have recorded them."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import _otf2

from opari_py.analysis.call_tree import BARRIERS, PART_OF_ROLE
from opari_py.analysis.trace.device_work import NO_LAUNCH, DeviceLane
from opari_py.analysis.trace.locks import Turn
from opari_py.analysis.trace.spans import moment_ns
from opari_py.analysis.trace.teams import TeamMembers
from opari_py.measurement.events import Detail, Event, Kind, Role
from opari_py.measurement.model import Region
from opari_py.model.roles import RegionRole
from opari_py.output import scorep_terms as terms
from opari_py.output.exports.otf2.definitions import Attribute, Definitions


def _region_record(name: str) -> Any:
    """The library's function itself: its Python wrapper declares the prototype anew at every call."""
    function = _otf2.Config.conf.lib[f"OTF2_EvtWriter_{name}"]
    function.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint32)

    def record(*arguments: Any) -> None:
        if status := function(*arguments):
            raise _otf2.Error(_otf2.ErrorCode(status))

    return record


_ENTER, _LEAVE = _region_record("Enter"), _region_record("Leave")
_END = Event(0.0, 0, 0, False, 0, False, None)
# The waiting of these is a closing barrier.
_HAS_BARRIER = frozenset(role for role, part in PART_OF_ROLE.items() if part in BARRIERS) - {RegionRole.BARRIER}
# The work of these is a block that one thread runs at a time.
_HAS_BLOCK = frozenset((RegionRole.CRITICAL, RegionRole.ORDERED, RegionRole.SINGLE))
_MESSAGES = {
    Kind.SEND: (_otf2.EvtWriter_MpiSend, False),
    Kind.RECEIVE: (_otf2.EvtWriter_MpiRecv, False),
    Kind.SEND_START: (_otf2.EvtWriter_MpiIsend, True),
    Kind.RECEIVE_COMPLETE: (_otf2.EvtWriter_MpiIrecv, True),
}
_REQUESTS = {
    Kind.SEND_COMPLETE: _otf2.EvtWriter_MpiIsendComplete,
    Kind.RECEIVE_START: _otf2.EvtWriter_MpiIrecvRequest,
    Kind.REQUEST_CANCELLED: _otf2.EvtWriter_MpiRequestCancelled,
}
_TRANSFERS = {Kind.PUT: _otf2.EvtWriter_RmaPut, Kind.GET: _otf2.EvtWriter_RmaGet}

# A team's communicator, this thread's number in it, and the task's number; 0 is the implicit task.
_Task = tuple[int, int, int]


@dataclass(slots=True)
class _Frame:
    """Inside it are open `shared_work`, for a combined construct, and in that `part`, for a barrier or a block."""

    region: Region
    number: int
    outer_task: _Task | None
    shared_work: int | None = None
    part: int | None = None
    team: int | None = None
    is_task: bool = False


class Recorder:
    def __init__(
        self, writer: Any, definitions: Definitions, teams: TeamMembers, location: int, for_scalasca: bool
    ) -> None:
        self.writer = writer
        self.definitions = definitions
        self.teams = teams
        self.location = location
        self.run = definitions.run
        self.ns = 0
        self.frames: list[_Frame] = []
        self.task: _Task | None = None
        self.switches_to_implicit_task = not for_scalasca
        # Scalasca would take a task for the implicit one if its number were that of the process.
        self.serial = definitions.locations[location].group
        self.numbers: dict[int, int] = {}

    def put(self, record: Any, *fields: Any) -> None:
        record(self.writer, None, self.ns, *fields)

    def record_thread(self, events: Iterator[Event], turns: Iterator[Turn]) -> None:
        """Scalasca needs one root for all call paths, so the program is a region around its main thread's events."""
        threads = self.run.threads
        if self.location >= len(threads) or not threads[self.location].is_main:
            self.record_events(events, turns)
            return
        process = self.run.processes[threads[self.location].process]
        first, program = next(events, None), self.definitions.program(process.program)
        self.ns = moment_ns(min(process.start_s, first.time_s) if first else process.start_s)
        self.put(_ENTER, program)
        self.record_events(chain([first] if first else [], events), turns)
        self.ns = max(self.ns, moment_ns(process.end_s))
        self.put(_LEAVE, program)

    def record_events(self, events: Iterator[Event], turns: Iterator[Turn]) -> None:
        on_host = ((place, event) for place, event in enumerate(events) if event.kind <= Kind.LAUNCH)
        turn = next(turns, None)
        for (place, event), (_, following) in pairwise(chain(on_host, [(0, _END)])):
            self.ns = max(self.ns, moment_ns(event.time_s))
            if turn and turn.place == place:
                self.record_turn(turn, ends_section=event.kind == Kind.EXIT)
                turn = next(turns, None)
            if event.kind == Kind.ENTER:
                self.enter(event, following)
            elif event.kind == Kind.EXIT:
                self.leave(event)
            elif event.kind <= Kind.WORK:
                self.change_part(event.waiting)
            elif event.kind == Kind.COUNT:
                self.put(_ENTER, self.number_of(event.path))
                self.put(_LEAVE, self.number_of(event.path))
            elif event.detail:
                self.record_detail(Kind(event.kind), event.detail)

    def record_turn(self, turn: Turn, ends_section: bool) -> None:
        """A critical section's lock is taken and freed outside its block."""
        if ends_section:
            self.change_part(None)
        record = _otf2.EvtWriter_ThreadAcquireLock if turn.is_taking else _otf2.EvtWriter_ThreadReleaseLock
        self.put(record, _otf2.PARADIGM_OPENMP, turn.lock, turn.order)

    def record_device(self, lane: DeviceLane) -> None:
        """OTF2 has no record for a launch, so each entry names its thread and its time in attributes."""
        attributes = _otf2.AttributeList_New()  # emptied by each record that it goes with
        for work in lane.operations(self.run):
            name = terms.name(work.region, work.what) if work.region else work.what
            number = self.definitions.region(
                work.region, name, "function" if work.what == "kernel" else "data transfer"
            )
            if work.launcher != NO_LAUNCH:
                _otf2.AttributeList_AddLocationRef(
                    attributes, Attribute.LAUNCHED_BY, self.definitions.reference(work.launcher)
                )
                _otf2.AttributeList_AddUint64(attributes, Attribute.LAUNCHED_AT, work.launch_ns)
            if work.size:
                _otf2.AttributeList_AddUint64(attributes, Attribute.BYTES, work.size)
            _otf2.EvtWriter_Enter(self.writer, attributes, work.begin_ns, number)
            self.ns = work.end_ns
            self.put(_LEAVE, number)
        _otf2.AttributeList_Delete(attributes)

    def number_of(self, path: int) -> int:
        if path not in self.numbers:
            region = self.run.region_at(path)
            # Scalasca expects a fork and a team at each region of exactly that name.
            what = "parallel (timed from outside)" if region.label == "parallel" else None
            role = "code" if what else terms.role(region)
            self.numbers[path] = self.definitions.region(region, terms.name(region, what), role)
        return self.numbers[path]

    def team_number(self, region: Region) -> int:
        return self.definitions.region(region, terms.name(region, "parallel"), "parallel")

    def enter(self, event: Event, following: Event) -> None:
        region = self.run.region_at(event.path)
        team = following.detail if following.kind == Kind.TEAM else None
        frame = _Frame(region, self.team_number(region) if team else self.number_of(event.path), self.task)
        if team:
            if inner := terms.shared_work(region):
                frame.shared_work = self.definitions.region(region, *inner)
            members = self.teams.threads(self.run.threads[self.location].process, team.peer, team.token)
            frame.team = self.definitions.team(members)
            self.task = (frame.team, members.index(self.location), 0)
            if event.role == Role.FORKER:
                self.put(_otf2.EvtWriter_ThreadFork, _otf2.PARADIGM_OPENMP, len(members))
            self.put(_otf2.EvtWriter_ThreadTeamBegin, frame.team)
        elif event.role == Role.TASK and self.task:
            # No probe stands where a task is created, so it is introduced where it starts.
            self.serial += 1
            frame.is_task, self.task = True, (*self.task[:2], self.serial)
            self.put(_otf2.EvtWriter_ThreadTaskCreate, *self.task)
            self.put(_otf2.EvtWriter_ThreadTaskSwitch, *self.task)
        self.put(_ENTER, frame.number)
        if frame.shared_work is not None:
            self.put(_ENTER, frame.shared_work)
        self.frames.append(frame)
        if event.waiting and following.kind != Kind.WORK:
            self.change_part(waiting=True)

    def change_part(self, waiting: bool | None) -> None:
        frame = self.frames[-1]
        if frame.part is not None:
            self.put(_LEAVE, frame.part)
        has_part = waiting is not None and frame.region.role in (_HAS_BARRIER if waiting else _HAS_BLOCK)
        role = "implicit barrier" if waiting else f"{frame.region.role} sblock"
        frame.part = self.definitions.region(frame.region, terms.name(frame.region, role), role) if has_part else None
        if frame.part is not None:
            self.put(_ENTER, frame.part)

    def leave(self, event: Event) -> None:
        if self.frames[-1].part is not None:
            self.change_part(None)
        frame = self.frames.pop()
        if frame.shared_work is not None:
            self.put(_LEAVE, frame.shared_work)
        self.put(_LEAVE, frame.number)
        if frame.is_task and self.task and frame.outer_task:
            self.put(_otf2.EvtWriter_ThreadTaskComplete, *self.task)
            if self.switches_to_implicit_task or frame.outer_task[2]:
                self.put(_otf2.EvtWriter_ThreadTaskSwitch, *frame.outer_task)
        if frame.team is not None:
            self.put(_otf2.EvtWriter_ThreadTeamEnd, frame.team)
            if event.role == Role.FORKER:
                self.put(_otf2.EvtWriter_ThreadJoin, _otf2.PARADIGM_OPENMP)
        self.task = frame.outer_task

    def record_detail(self, kind: Kind, detail: Detail) -> None:
        process, communicators = self.run.threads[self.location].process, self.definitions.communicators
        subject = communicators.index(process, detail.subject)
        has_peer = communicators.world_rank(process, detail.subject, detail.peer) is not None
        if kind == Kind.FLUSH:
            self.put(_otf2.EvtWriter_BufferFlush, moment_ns(detail.end_s))
        elif kind in _MESSAGES and has_peer:
            record, has_request = _MESSAGES[kind]
            self.put(record, detail.peer, subject, detail.tag, detail.size, *[detail.token] * has_request)
        elif kind in _REQUESTS:
            self.put(_REQUESTS[kind], detail.token)
        elif kind == Kind.COLLECTIVE_BEGIN:
            self.put(_otf2.EvtWriter_MpiCollectiveBegin)
        elif kind == Kind.COLLECTIVE_END and subject is not None:
            root = _otf2.UNDEFINED_UINT32 if detail.peer < 0 else detail.peer
            operation = _otf2.CollectiveOp(detail.detail)
            self.put(_otf2.EvtWriter_MpiCollectiveEnd, operation, subject, root, detail.size, detail.token)
        elif kind in _TRANSFERS and has_peer:
            self.serial += 1
            self.put(_TRANSFERS[kind], subject, detail.peer, detail.size, self.serial)
