"""The part of each MPI call that was spent waiting for another rank to get to its own."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from opari_py.analysis.call_tree import CallTree
from opari_py.analysis.grouping import combined, dense, latest_so_far, latest_within, ordinals_within
from opari_py.analysis.trace.messages import UNKNOWN
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.measurement.communicators import Communicators
from opari_py.measurement.model import Columns, Counts, Indices, Seconds
from opari_py.model.roles import RegionRole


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
    caller: Indices


def wait_states(tree: CallTree, collected: MpiCollector) -> Waits:
    return _WaitFinder(tree, collected).waits()


def _ranks_in(known: Communicators, communicator: Indices, world_rank: Counts) -> Counts:
    """Each row's rank in its communicator, which may order the ranks in any way."""
    ranks = np.zeros(len(communicator), np.int64)
    for index in np.unique(communicator).tolist():
        members, rows = np.array(known.all[index].groups[0]), communicator == index
        by_world_rank = np.argsort(members)
        ranks[rows] = by_world_rank.take(np.searchsorted(members[by_world_rank], world_rank[rows]), mode="clip")
    return ranks


class _WaitFinder:
    def __init__(self, tree: CallTree, collected: MpiCollector) -> None:
        self.tree, self.messages = tree, collected.messages
        self.calls, self.exit_s, self.collectives = collected.calls()

    def waits(self) -> Waits:
        # For each message, the calls that began and ended its send, and those that began and ended its receive.
        slices = [
            np.stack((sends.posting_call, sends.completing_call, receives.posting_call, receives.completing_call))
            for sends, receives in self.messages.pairs()
        ]
        sent, send_ended, posted, received = np.hstack([each[:, (each != UNKNOWN).all(axis=0)] for each in slices])
        enter_s = self.calls.enter_s
        late_senders, accounted_s = self._waits(WaitState.LATE_SENDER, self._probed(received), sent, enter_s)
        # A send that returned before the receive was posted did not wait for it.
        blocked = enter_s[posted] < self.exit_s[send_ended]
        late_receivers, _ = self._waits(WaitState.LATE_RECEIVER, send_ended[blocked], posted[blocked], accounted_s)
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
        waits = Waits(
            states,
            calls.stream[waiting],
            calls.path[waiting],
            seconds,
            until_s,
            calls.stream[awaited],
            calls.caller[waiting],
        )
        return waits.pick(seconds > 0), ended_s

    def _probed(self, receives: Counts) -> Counts:
        """A receive straight after a blocking probe finds its message there: the probe did the waiting."""
        before = np.maximum(receives - 1, 0)
        same_stream = self.calls.stream[before] == self.calls.stream[receives]
        return np.where(
            self.tree.with_role(RegionRole.MPI_PROBE)[self.calls.path[before]] & same_stream, before, receives
        )

    def _collectives(self) -> tuple[Counts, Counts]:
        """Each call of a blocking collective that depends on another, and that other. A scan needs the lower ranks."""
        run, ends = self.tree.run, self.collectives.pick(self.collectives.communicator != UNKNOWN)
        threads = [run.threads[stream.thread] for stream in run.streams]
        process, rank = np.array([(thread.process, thread.rank) for thread in threads])[ends.stream].T
        call, path, enter_s, is_root = ends.posting_call, ends.path, ends.posted_s, ends.peer == rank
        instance = dense(combined(ends.communicator, ordinals_within(combined(ends.communicator, process), enter_s)))
        from_root = self.tree.with_role(RegionRole.MPI_ONE_TO_ALL)[path]
        awaited = latest_within(instance, np.where(from_root & ~is_root, -np.inf, enter_s))
        depends = np.where(from_root, is_root[awaited], is_root | ~self.tree.with_role(RegionRole.MPI_ALL_TO_ONE)[path])
        if len(scans := np.flatnonzero(self.tree.with_role(RegionRole.MPI_PREFIX)[path])):
            own_rank = _ranks_in(Communicators(run), ends.communicator[scans], rank[scans])
            awaited[scans] = scans[latest_so_far(instance[scans], own_rank, enter_s[scans])]
        return call[depends], call[awaited[depends]]

    def _ends(self) -> tuple[Counts, Counts]:
        """MPI_Finalize is a collective too, of all ranks."""
        call = np.flatnonzero(self.tree.with_role(RegionRole.MPI_FINALIZE)[self.calls.path])
        last = call[latest_within(np.zeros(len(call), np.int64), self.calls.enter_s[call])]
        depends = self.calls.enter_s[last] < self.exit_s[call]
        return call[depends], last[depends]
