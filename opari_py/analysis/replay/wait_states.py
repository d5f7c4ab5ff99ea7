"""The part of each MPI call that was spent waiting for another rank to get to its own."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from opari_py.analysis.call_tree import CallTree
from opari_py.analysis.replay.keys import combined, dense, latest_within, ordinals_within, partners
from opari_py.analysis.replay.mpi_events import MpiEvents
from opari_py.measurement.communicators import Communicators
from opari_py.measurement.events import Kind
from opari_py.measurement.model import Columns, Counts, Flags, Indices, Seconds
from opari_py.model.roles import RegionRole

_UNKNOWN = -1


class WaitState(IntEnum):
    LATE_SENDER = 0
    LATE_RECEIVER = 1
    COLLECTIVE_WAIT = 2


@dataclass(frozen=True, slots=True)
class Waits(Columns):
    """`stream` waited for `seconds`, in the call at `path`, until the stream `cause` got to its own call."""

    state: Indices
    stream: Indices
    path: Indices
    seconds: Seconds
    until_s: Seconds
    cause: Indices

    def where(self, chosen: Flags) -> "Waits":
        return Waits(*(getattr(self, field.name)[chosen] for field in fields(self)))


def wait_states(tree: CallTree, collected: MpiEvents) -> Waits:
    return _Finder(tree, collected).waits()


class _Finder:
    def __init__(self, tree: CallTree, collected: MpiEvents) -> None:
        self.tree, run = tree, tree.run
        self.calls, self.exit_s, self.events = collected.tables()
        threads = [run.threads[stream.thread] for stream in run.streams]
        stream = self.calls.stream[self.events.call]
        self.process = np.array([thread.process for thread in threads], np.int32)[stream]
        self.rank = np.array([thread.rank for thread in threads], np.int32)[stream]
        self.communicator, self.peer = self._in_world()

    def waits(self) -> Waits:
        sends, receives, posts = self._messages()
        enter_s, call = self.calls.enter_s, self.events.call
        late_senders, accounted_s = self._waits(
            WaitState.LATE_SENDER, self._probed(call[receives]), call[sends], enter_s
        )
        # A send that returned before the receive was posted did not wait for it.
        ends = self._other_end(Kind.SEND_START, Kind.SEND_COMPLETE)[sends]
        blocked = enter_s[call[posts]] < self.exit_s[call[ends]]
        late_receivers, _ = self._waits(WaitState.LATE_RECEIVER, call[ends[blocked]], call[posts[blocked]], accounted_s)
        collectives = [
            self._waits(WaitState.COLLECTIVE_WAIT, *pairs, enter_s)[0] for pairs in (self._collectives(), self._ends())
        ]
        return Waits.concatenate([late_senders, late_receivers, *collectives])

    def _waits(self, state: WaitState, waiting: Counts, awaited: Counts, from_s: Seconds) -> tuple[Waits, Seconds]:
        """A call waits once, for the last of the calls that it needs. Also returns when each call's wait ended."""
        calls = self.calls
        last = latest_within(waiting, calls.enter_s[awaited]) == np.arange(len(waiting))
        waiting, awaited = waiting[last], awaited[last]
        until_s = np.minimum(calls.enter_s[awaited], self.exit_s[waiting])
        seconds = until_s - from_s[waiting]
        ended_s = from_s.copy()
        ended_s[waiting] = np.maximum(until_s, from_s[waiting])
        states = np.full(len(waiting), state, np.int32)
        waits = Waits(states, calls.stream[waiting], calls.path[waiting], seconds, until_s, calls.stream[awaited])
        return waits.where(seconds > 0), ended_s

    def _in_world(self) -> tuple[Indices, Indices]:
        """Each event's communicator among all of the run's, and its peer as a rank of MPI_COMM_WORLD."""
        known, columns = Communicators(self.tree.run), (self.process, self.events.subject, self.events.peer)
        _, examples, kind = np.unique(combined(*columns), return_index=True, return_inverse=True)
        found = [
            _UNKNOWN if number is None else number
            for process, subject, peer in zip(*(column[examples].tolist() for column in columns), strict=True)
            for number in (known.index(process, subject), known.world_rank(process, subject, peer))
        ]
        return np.array(found[::2], np.int32)[kind], np.array(found[1::2], np.int32)[kind]

    def _other_end(self, kind: Kind, other: Kind) -> Counts:
        """For each event of that kind its request's other event, if the trace has it; for the rest, itself."""
        events = self.events
        rows, found = partners(combined(self.process, events.token), events.kind == kind, events.kind == other)
        ends = np.arange(len(events))
        ends[rows] = found
        return ends

    def _messages(self) -> tuple[Counts, Counts, Counts]:
        """Each message's send, its receive, and the posting of that. On a channel, they match in order of posting."""
        events = self.events
        posts = self._other_end(Kind.RECEIVE_COMPLETE, Kind.RECEIVE_START)
        is_send = np.isin(events.kind, (Kind.SEND, Kind.SEND_START))
        is_receive = np.isin(events.kind, (Kind.RECEIVE, Kind.RECEIVE_COMPLETE))
        rows = np.flatnonzero((is_send | is_receive) & (self.peer != _UNKNOWN))
        rows = rows[np.argsort(posts[rows], kind="stable")]
        is_send, rank, peer = is_send[rows], self.rank[rows], self.peer[rows]
        ends = np.where(is_send, rank, peer), np.where(is_send, peer, rank)
        channel = combined(self.communicator[rows], *ends, events.tag[rows])
        place = ordinals_within(2 * channel + is_send, self.calls.enter_s[events.call[posts[rows]]])
        receives, sends = partners(combined(channel, place), ~is_send, is_send)
        return rows[sends], rows[receives], posts[rows[receives]]

    def _probed(self, receives: Counts) -> Counts:
        """A receive straight after a blocking probe finds its message there: the probe did the waiting."""
        before = np.maximum(receives - 1, 0)
        same_stream = self.calls.stream[before] == self.calls.stream[receives]
        return np.where(
            self.tree.with_role(RegionRole.MPI_PROBE)[self.calls.path[before]] & same_stream, before, receives
        )

    def _collectives(self) -> tuple[Counts, Counts]:
        """Each call of a blocking collective that depends on another, and that other."""
        events = self.events
        rows = np.flatnonzero((events.kind == Kind.COLLECTIVE_END) & (self.communicator != _UNKNOWN))
        call, path, communicator = events.call[rows], events.path[rows], self.communicator[rows]
        enter_s = self.calls.enter_s[call]
        instance = dense(combined(communicator, ordinals_within(combined(communicator, self.process[rows]), enter_s)))
        # The root of an inter-communicator's collective names no peer.
        is_root = (self.peer[rows] == self.rank[rows]) | (events.peer[rows] < 0)
        from_root = self.tree.with_role(RegionRole.MPI_ONE_TO_ALL)[path]
        awaited = latest_within(instance, np.where(from_root & ~is_root, -np.inf, enter_s))
        depends = np.where(from_root, is_root[awaited], is_root | ~self.tree.with_role(RegionRole.MPI_ALL_TO_ONE)[path])
        depends &= ~self.tree.with_role(RegionRole.MPI_PREFIX)[path] | (enter_s[awaited] < self.exit_s[call])
        return call[depends], call[awaited[depends]]

    def _ends(self) -> tuple[Counts, Counts]:
        """MPI_Finalize is a collective too, of all ranks."""
        call = np.flatnonzero(self.tree.with_role(RegionRole.MPI_FINALIZE)[self.calls.path])
        last = call[latest_within(np.zeros(len(call), np.int64), self.calls.enter_s[call])]
        depends = self.calls.enter_s[last] < self.exit_s[call]
        return call[depends], last[depends]
