"""Which member of a crew reads which streams, and how rows get to the member that needs them."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from opari_py import crew
from opari_py.crew import Member
from opari_py.measurement.model import Columns, Counts, Indices, Run

Table = TypeVar("Table", bound=Columns)

# Fewer are not worth a process.
RECORDS_PER_MEMBER = 500_000
NOBODY = -1


class Division:
    """Each member has streams that follow one another. A rank stays whole, and so does a process beside others."""

    def __init__(self, run: Run) -> None:
        threads = [run.threads[stream.thread] for stream in run.streams]
        has_mpi = any(region.group == "mpi" for region in run.regions)
        self.splits_process = not has_mpi and len(run.processes) == 1
        if self.splits_process:
            keys = [stream.thread for stream in run.streams]
        else:
            keys = [thread.rank if has_mpi else thread.process for thread in threads]
        unit = np.unique(keys, return_inverse=True)[1]
        records = np.bincount(unit, [stream.records + 1 for stream in run.streams])
        self.size = crew.size_for(len(records), int(records.sum()) // RECORDS_PER_MEMBER)
        middles = (np.cumsum(records) - records / 2) / records.sum()
        self.of_stream: Counts = (middles * self.size).astype(np.int64)[unit]
        # The last entry stands for a rank that is not known.
        self._of_rank = np.full(max(process.rank for process in run.processes) + 2, NOBODY)
        self._of_rank[[thread.rank for thread in threads]] = self.of_stream

    def of_rank(self, ranks: Indices) -> Counts:
        return self._of_rank[np.clip(ranks, -1, len(self._of_rank) - 1)]

    def streams_of(self, member: Member) -> list[int]:
        streams: list[int] = np.flatnonzero(self.of_stream == member.number).tolist()
        return streams


def sent_to(member: Member, rows: Table, owners: Counts) -> Table:
    """The rows that all members have for this one, in the members' order. Those for NOBODY are dropped."""
    if member.size == 1:
        return rows.pick(owners == 0) if owners.any() else rows
    order = np.argsort(owners, kind="stable")
    parts = np.split(order, np.searchsorted(owners[order], np.arange(member.size)))[1:]
    return type(rows).concatenate(member.exchange([rows.pick(part) for part in parts]))


def sent_in_rounds(member: Member, kind: type[Table], pieces: Iterable[tuple[Table, Counts]]) -> Iterator[Table]:
    """The same for a piece at a time, which bounds the memory. Members may have any number of pieces."""
    remaining = iter(pieces)
    while any(member.share((piece := next(remaining, None)) is not None)):
        yield sent_to(member, *piece or (kind.empty(), np.zeros(0, np.int64)))
