"""Collects a trace's messages and collectives, each with the MPI call that it happened in."""

from dataclasses import dataclass

import numpy as np

from opari_py.analysis.call_tree import CallTree, Part
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import Columns, Counts, Indices, Seconds


@dataclass(frozen=True, slots=True)
class Calls(Columns):
    """A stream's calls lie together, in their order."""

    stream: Indices
    path: Indices
    enter_s: Seconds


@dataclass(frozen=True, slots=True)
class Events(Columns):
    """`call` indexes the calls. The other columns are an event's details."""

    call: Counts
    kind: Indices
    subject: Counts
    path: Indices
    peer: Indices
    tag: Indices
    token: Counts


def _empty(*types: type) -> list[np.ndarray]:
    return [np.zeros(0, each) for each in types]


class MpiEvents:
    def __init__(self, tree: CallTree) -> None:
        self._is_mpi = tree.where(Part.MPI)
        # A call that a library's callback makes is part of the call around it.
        self._is_call = self._is_mpi & ~self._is_mpi[[*(path.parent for path in tree.run.paths), -1]]
        self._calls = [Calls(*_empty(np.int32, np.int32, np.float64))]
        self._events = [Events(*_empty(np.int64, np.int32, np.int64, np.int32, np.int32, np.int32, np.int64))]
        self._exits: list[Seconds] = _empty(np.float64)
        self._count = 0

    def add(self, stream: int, batch: Batch) -> None:
        if not (in_mpi := self._is_mpi[batch.path]).any():
            return
        is_call = self._is_call[batch.path] & batch.outermost
        enters = is_call & (batch.kind == Kind.ENTER)
        paths = batch.path[enters]
        self._calls.append(Calls(np.full(len(paths), stream, np.int32), paths, batch.time_s[enters]))
        self._exits.append(batch.time_s[is_call & (batch.kind == Kind.EXIT)])
        details = batch.details
        kind = batch.kind[details.row]
        kept = in_mpi[details.row] & (kind >= Kind.SEND) & (kind < Kind.PUT) & (kind != Kind.COLLECTIVE_BEGIN)
        self._events.append(
            Events(
                self._count - 1 + np.cumsum(enters)[details.row[kept]],
                kind[kept].astype(np.int32),
                details.subject[kept],
                batch.path[details.row[kept]],
                details.peer[kept],
                details.tag[kept],
                details.token[kept],
            )
        )
        self._count += len(paths)

    def tables(self) -> tuple[Calls, Seconds, Events]:
        """The calls, when each returned, and the events."""
        calls, exit_s = Calls.concatenate(self._calls), np.concatenate(self._exits)
        if len(exit_s) != len(calls):  # only damage does that, and then no call's end is certain
            exit_s = calls.enter_s
        return calls, exit_s, Events.concatenate(self._events)
