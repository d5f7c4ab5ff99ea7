"""Who sent what to whom: totals from the profile, and each message from the trace."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opari_py.measurement import trace
from opari_py.measurement.communicators import Communicators
from opari_py.measurement.events import Kind
from opari_py.measurement.model import NO_KEY, Run
from opari_py.model.roles import RegionRole

_POINT_TO_POINT = (
    Kind.SEND,
    Kind.RECEIVE,
    Kind.SEND_START,
    Kind.RECEIVE_START,
    Kind.RECEIVE_COMPLETE,
    Kind.REQUEST_CANCELLED,
)
_SLICE = 256


@dataclass(frozen=True, slots=True)
class Traffic:
    sender: int
    receiver: int
    messages: int
    bytes: int


def matrix(run: Run) -> list[Traffic]:
    """Point-to-point and one-sided traffic between each pair of ranks that had any. Collectives are not in it."""
    values = run.values
    rank = np.array([thread.rank for thread in run.threads], np.int64)[run.nodes.thread[values.node]]
    region = run.nodes.region[values.node]
    is_mpi = np.array([each.group == "mpi" for each in run.regions], np.bool_)[region] & (values.key != NO_KEY)
    fetches = np.array([each.role is RegionRole.MPI_GET for each in run.regions], np.bool_)[region]
    metric = np.array([*run.metrics, ""])[values.metric]
    fetched = is_mpi & fetches & (metric == "bytes_received")
    chosen = fetched | (is_mpi & (metric == "bytes_sent"))
    ends = np.stack((np.where(fetched, values.key, rank), np.where(fetched, rank, values.key)), axis=1)[chosen]
    pairs, row = np.unique(ends, axis=0, return_inverse=True)
    sums = np.zeros((len(pairs), 2), np.int64)
    np.add.at(sums, row.reshape(-1), np.stack((values.count[chosen], values.sum[chosen]), axis=1))
    return [Traffic(*pair, *amounts) for pair, amounts in zip(pairs.tolist(), sums.tolist(), strict=True)]


class End(NamedTuple):
    """One end of a message. `stream` indexes the run's streams, and `path` is the MPI call's.

    `time_s` is when the send began, or when the receive completed.
    """

    time_s: float
    stream: int
    path: int


class Message(NamedTuple):
    """An end is None if the trace lacks it."""

    send: End | None
    receive: End | None
    sender: int
    receiver: int
    tag: int
    size: int


class _Event(NamedTuple):
    time_s: float
    stream: int
    path: int
    kind: int
    subject: int
    peer: int
    tag: int
    size: int
    token: int


def messages(run: Run) -> Iterator[Message]:
    """Pairs each send with its receive, by MPI's rule that messages do not overtake. Holds only those under way."""
    communicators = Communicators(run)
    ranks = [run.threads[stream.thread].rank for stream in run.streams]
    processes = [run.threads[stream.thread].process for stream in run.streams]
    sends: dict[tuple[int | None, ...], deque[_Event]] = defaultdict(deque)
    receives: dict[tuple[int | None, ...], deque[_Event]] = defaultdict(deque)

    def message(channel: tuple[int | None, ...], send: _Event | None, receive: _Event | None) -> Message:
        _, sender, receiver, tag = (-1 if part is None else part for part in channel)
        size = max(end.size for end in (send, receive) if end)
        return Message(send and End(*send[:3]), receive and End(*receive[:3]), sender, receiver, tag, size)

    for event in _in_posting_order(heapq.merge(*(_events(run, number) for number in range(len(ranks)))), processes):
        process, rank = processes[event.stream], ranks[event.stream]
        peer = communicators.world_rank(process, event.subject, event.peer)
        is_send = event.kind in (Kind.SEND, Kind.SEND_START)
        channel = (communicators.index(process, event.subject), *((rank, peer) if is_send else (peer, rank)), event.tag)
        own, other = (sends, receives) if is_send else (receives, sends)
        if channel not in other:
            own[channel].append(event)
            continue
        partner = other[channel].popleft()
        if not other[channel]:
            del other[channel]
        yield message(channel, event, partner) if is_send else message(channel, partner, event)
    yield from (message(channel, event, None) for channel, events in sends.items() for event in events)
    yield from (message(channel, None, event) for channel, events in receives.items() for event in events)


def _events(run: Run, number: int) -> Iterator[_Event]:
    for batch in trace.batches(run, run.streams[number], lambda _: None):
        details = batch.details
        chosen = np.flatnonzero(np.isin(batch.kind[details.row], _POINT_TO_POINT))
        rows = details.row[chosen]
        columns = [batch.time_s[rows], np.full(len(rows), number), batch.path[rows], batch.kind[rows]]
        columns += (
            column[chosen] for column in (details.subject, details.peer, details.tag, details.size, details.token)
        )
        del batch, details
        for start in range(0, len(rows), _SLICE):
            yield from map(
                _Event._make, zip(*(column[start : start + _SLICE].tolist() for column in columns), strict=True)
            )


def _in_posting_order(events: Iterator[_Event], processes: list[int]) -> Iterator[_Event]:
    """Receives match in the order of their posting, not of their completion.

    So one that has completed is held back while an earlier one that might take the same message is still open.
    """
    posted: dict[int, dict[int, _Event]] = defaultdict(dict)
    for count, event in enumerate(events, 1):
        if event.kind in (Kind.SEND, Kind.SEND_START):
            yield event
            continue
        queue = posted[processes[event.stream]]
        if event.kind == Kind.REQUEST_CANCELLED:
            queue.pop(event.token, None)
        else:
            queue[-count if event.kind == Kind.RECEIVE else event.token] = event
        if event.kind != Kind.RECEIVE_START:
            yield from _released(queue)
    for queue in posted.values():
        yield from (event for event in queue.values() if event.kind != Kind.RECEIVE_START)


def _released(queue: dict[int, _Event]) -> list[_Event]:
    blocked: set[tuple[int, int, int]] = set()
    free = []
    for token, event in queue.items():
        subject, peer, tag = event.subject, event.peer, event.tag
        envelopes = ((subject, peer, tag), (subject, -1, tag), (subject, peer, -1), (subject, -1, -1))
        if event.kind == Kind.RECEIVE_START or not blocked.isdisjoint(envelopes):
            blocked.add((subject, max(peer, -1), max(tag, -1)))  # wildcards are negative
        else:
            free.append(token)
    return [queue.pop(token) for token in free]
