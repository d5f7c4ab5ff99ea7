"""The part of each MPI call that was spent waiting for another rank to get to its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from opari_py.analysis.call_tree import CallTree
from opari_py.analysis.grouping import combined, dense, latest_so_far, latest_within, ordinals_within
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.replay.critical_path import Links
from opari_py.analysis.replay.division import Division, sent_in_rounds, sent_to
from opari_py.analysis.trace.messages import UNKNOWN, MessageMatcher, MpiEvents, is_send
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.crew import Member
from opari_py.measurement.communicators import Communicators
from opari_py.measurement.model import Columns, Counts, Flags, Indices, Seconds
from opari_py.model.roles import RegionRole


class WaitState(IntEnum):
    LATE_SENDER = 0
    LATE_RECEIVER = 1
    COLLECTIVE_WAIT = 2


@dataclass(frozen=True, slots=True)
class Waits(Columns):
    """`stream` waited `count` times, for `seconds` in all, in the call at `path`, until `cause` got to its own call."""

    state: Indices
    stream: Indices
    path: Indices
    cause: Indices
    caller: Indices
    count: Counts
    seconds: Seconds


@dataclass(frozen=True, slots=True)
class _Needs(Columns):
    """The `call` of a `stream` needs a call that the stream `cause` began at `time_s`."""

    stream: Indices
    call: Counts
    cause: Indices
    time_s: Seconds


@dataclass(frozen=True, slots=True)
class _Entries(Columns):
    """A rank's call of a collective, which is its communicator's with that `ordinal`."""

    communicator: Indices
    ordinal: Counts
    stream: Indices
    call: Counts
    path: Indices
    enter_s: Seconds
    is_root: Flags


class _LastNeeded:
    """A call waits once, for the last of the calls that it needs. Of two at one time, it is the later stream's."""

    def __init__(self, calls: int) -> None:
        self.time_s, self.cause = np.full(calls, -np.inf), np.full(calls, UNKNOWN, np.int32)

    def add(self, needs: _Needs) -> None:
        self.cause[needs.call[needs.time_s > self.time_s[needs.call]]] = UNKNOWN
        np.maximum.at(self.time_s, needs.call, needs.time_s)
        is_last = needs.time_s == self.time_s[needs.call]
        np.maximum.at(self.cause, needs.call[is_last], needs.cause[is_last])


def wait_states(tree: CallTree, collected: MpiCollector, division: Division, member: Member) -> tuple[Waits, Links]:
    """Those of the member's own streams, which it has `collected`."""
    return _WaitFinder(tree, collected, division, member).waits()


def _ranks_in(known: Communicators, communicator: Indices, world_rank: Counts) -> Counts:
    """Each row's rank in its communicator, which may order the ranks in any way."""
    ranks = np.zeros(len(communicator), np.int64)
    for index in np.unique(communicator).tolist():
        members, rows = np.array(known.all[index].groups[0]), communicator == index
        by_world_rank = np.argsort(members)
        ranks[rows] = by_world_rank.take(np.searchsorted(members[by_world_rank], world_rank[rows]), mode="clip")
    return ranks


class _WaitFinder:
    """A call's number means something only to the member that has its stream."""

    def __init__(self, tree: CallTree, collected: MpiCollector, division: Division, member: Member) -> None:
        self.tree, self.collected, self.division, self.member = tree, collected, division, member
        self.calls, self.exit_s, self.collectives = collected.calls()

    def waits(self) -> tuple[Waits, Links]:
        # Each kind of wait counts from where the kind before it ended.
        from_s = self.calls.enter_s.copy()
        found = [self._waits(state, needed, from_s) for state, needed in zip(WaitState, self._needed(), strict=True)]
        return Waits.concatenate([waits for waits, _ in found]), Links.concatenate([links for _, links in found])

    def _needed(self) -> Iterator[_LastNeeded]:
        senders, receivers = _LastNeeded(len(self.calls)), _LastNeeded(len(self.calls))
        for needs in sent_in_rounds(self.member, _Needs, self._of_sends(self._received_here(), senders)):
            # A send that returned before the receive was posted did not wait for it.
            receivers.add(needs.pick(needs.time_s < self.exit_s[needs.call]))
        yield from (senders, receivers)
        del senders, receivers
        others = _LastNeeded(len(self.calls))
        others.add(self._of_collectives())
        others.add(self._of_ends())
        yield others

    def _of_sends(self, messages: MessageMatcher, senders: _LastNeeded) -> Iterator[tuple[_Needs, Counts]]:
        """What the calls that ended the sends need, and whose they are. What the receives need goes to `senders`."""
        for sends, receives in messages.pairs():
            calls = (sends.posting_call, sends.completing_call, receives.posting_call, receives.completing_call)
            if not (is_known := np.minimum.reduce(calls) != UNKNOWN).all():
                sends, receives = sends.pick(is_known), receives.pick(is_known)
            senders.add(_Needs(receives.stream, self._probed(receives.completing_call), sends.stream, sends.posted_s))
            posted = receives.posting_call
            needs = _Needs(sends.stream, sends.completing_call, self.calls.stream[posted], self.calls.enter_s[posted])
            yield needs, self.division.of_stream[sends.stream]

    def _received_here(self) -> MessageMatcher:
        """Both ends of each message whose receiver is this member's."""
        if self.member.size == 1:
            return self.collected.messages
        pieces = (
            (ends, np.where(is_send(ends), self.division.of_rank(ends.peer), self.member.number))
            for ends in self.collected.messages.ends()
        )
        messages = MessageMatcher(self.tree.run)
        for ends in sent_in_rounds(self.member, MpiEvents, pieces):
            messages.add_ends(ends)
        return messages

    def _waits(self, state: WaitState, needed: _LastNeeded, from_s: Seconds) -> tuple[Waits, Links]:
        """Moves `from_s` on to the end of each wait."""
        waiting = np.flatnonzero(np.minimum(needed.time_s, self.exit_s) > from_s)
        until_s = np.minimum(needed.time_s[waiting], self.exit_s[waiting])
        seconds, from_s[waiting] = until_s - from_s[waiting], until_s
        calls, cause = self.calls, needed.cause[waiting]
        keys = (calls.stream[waiting], calls.path[waiting], cause, calls.caller[waiting])
        _, examples, row, counts = np.unique(combined(*keys), True, True, True)
        states = np.full(len(counts), state, np.int32)
        stream, path, causes, caller = (column[examples] for column in keys)
        waits = Waits(states, stream, path, causes, caller, counts, sum_by(row, seconds, len(counts)))
        return waits, Links(keys[0], until_s, cause)

    def _probed(self, receives: Counts) -> Counts:
        """A receive straight after a blocking probe finds its message there: the probe did the waiting."""
        before = np.maximum(receives - 1, 0)
        same_stream = self.calls.stream[before] == self.calls.stream[receives]
        return np.where(
            self.tree.with_role(RegionRole.MPI_PROBE)[self.calls.path[before]] & same_stream, before, receives
        )

    def _of_collectives(self) -> _Needs:
        """For each call of a blocking collective that depends on another. A scan needs the lower ranks."""
        tree, ends = self.tree, self.collectives.pick(self.collectives.communicator != UNKNOWN)
        threads = [tree.run.threads[stream.thread] for stream in tree.run.streams]
        process, rank = np.array([(thread.process, thread.rank) for thread in threads]).T
        ordinal = ordinals_within(combined(ends.communicator, process[ends.stream]), ends.posted_s)
        is_root = ends.peer == rank[ends.stream]
        own = _Entries(ends.communicator, ordinal, ends.stream, ends.posting_call, ends.path, ends.posted_s, is_root)
        met = sent_to(self.member, own, (own.communicator + ordinal) % self.member.size)

        instance, path, is_root = dense(combined(met.communicator, met.ordinal)), met.path, met.is_root
        from_root = tree.with_role(RegionRole.MPI_ONE_TO_ALL)[path]
        awaited = latest_within(instance, np.where(from_root & ~is_root, -np.inf, met.enter_s))
        depends = np.where(from_root, is_root[awaited], is_root | ~tree.with_role(RegionRole.MPI_ALL_TO_ONE)[path])
        if len(scans := np.flatnonzero(tree.with_role(RegionRole.MPI_PREFIX)[path])):
            own_rank = _ranks_in(self.collected.communicators, met.communicator[scans], rank[met.stream[scans]])
            awaited[scans] = scans[latest_so_far(instance[scans], own_rank, met.enter_s[scans])]
        needs = _Needs(met.stream, met.call, met.stream[awaited], met.enter_s[awaited]).pick(depends)
        return sent_to(self.member, needs, self.division.of_stream[needs.stream])

    def _of_ends(self) -> _Needs:
        """MPI_Finalize is a collective too, of all ranks."""
        calls = self.calls
        call = np.flatnonzero(self.tree.with_role(RegionRole.MPI_FINALIZE)[calls.path])
        own = zip(calls.enter_s[call].tolist(), calls.stream[call].tolist(), strict=True)
        last_s, last = max(self.member.share(max(own, default=(-np.inf, UNKNOWN))))
        call = call[last_s < self.exit_s[call]]
        return _Needs(calls.stream[call], call, np.full(len(call), last, np.int32), np.full(len(call), last_s))
