"""What a trace holds."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from opari_py.measurement.model import Columns, Counts, Flags, Indices, Seconds


class Kind(IntEnum):
    """The numbers from 32 up are those of runtime/include/opari_py_adapter.h, which says what details each has."""

    ENTER = 1
    EXIT = 2
    WAIT = 3
    WORK = 4
    COUNT = 5
    # Follows the ENTER of a forker or member. subject: its number; detail: the team's size; peer and token together
    # name this team within the process.
    TEAM = 6
    # The buffer was written from `begin_s` to `end_s`; no region is charged for that.
    FLUSH = 7
    SEND = 32
    RECEIVE = 33
    SEND_START = 34
    SEND_COMPLETE = 35
    RECEIVE_START = 36
    RECEIVE_COMPLETE = 37
    REQUEST_CANCELLED = 38
    COLLECTIVE_BEGIN = 39
    COLLECTIVE_END = 40
    PUT = 41
    GET = 42
    LOCK_TAKEN = 43
    LOCK_FREED = 44
    # For these `path` is the call path that asked for the work.
    LAUNCH = 64
    KERNEL = 65
    TO_DEVICE = 66
    FROM_DEVICE = 67


class Role(IntEnum):
    """How a thread is in a region. A FORKER's ENTER is the fork, and its EXIT the join."""

    PLAIN = 0
    TASK = 1
    ITERATION = 2
    FORKER = 3
    MEMBER = 4


@dataclass(frozen=True, slots=True)
class Details(Columns):
    """A row for each event of a batch from TEAM up; `row` is its place in the batch. Unused times are NaN."""

    row: Counts
    subject: Counts
    detail: Counts
    peer: Indices
    tag: Indices
    size: Counts
    token: Counts
    begin_s: Seconds
    end_s: Seconds


@dataclass(frozen=True, slots=True)
class Batch(Columns):
    """Consecutive events of one stream.

    `path` is the call path that the event is about: entered, left, counted, or else the innermost. `within`, `depth`
    and `waiting` are the thread's state from the event until the next; `within` is NO_PARENT outside any region.
    For ENTER and EXIT, `outermost` says that the region is not open further out on this thread. `visit` is false for
    an ENTER that only goes on with an earlier visit.
    """

    time_s: Seconds
    kind: NDArray[np.uint8]
    path: Indices
    within: Indices
    depth: Indices
    waiting: Flags
    role: NDArray[np.uint8]
    visit: Flags
    outermost: Flags
    details: Details
    # For the ENTER of an MPI call, its caller's place in the stream's `callers`.
    caller_number: NDArray[np.uint16]

    def only(self, is_kept: Flags) -> Self:
        details = self.details.pick(is_kept[self.details.row])
        details = replace(details, row=np.cumsum(is_kept)[details.row] - 1)
        columns = {each.name: getattr(self, each.name)[is_kept] for each in fields(self) if each.name != "details"}
        return type(self)(**columns, details=details)


class Detail(NamedTuple):
    subject: int
    detail: int
    peer: int
    tag: int
    size: int
    token: int
    begin_s: float
    end_s: float


class Event(NamedTuple):
    """One row of a batch. `kind` and `role` compare equal to the members of Kind and Role."""

    time_s: float
    kind: int
    path: int
    waiting: bool
    role: int
    visit: bool
    detail: Detail | None
