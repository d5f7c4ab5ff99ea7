"""A first reading. OTF2 wants a team's members at its fork and a lock's holders in order, and the processes that
write must agree on the numbers of regions."""

from typing import NamedTuple

import numpy as np

from opari_py.analysis.trace.device_work import DeviceCollector
from opari_py.analysis.trace.locks import Holdings, LockFinder, LockOrder
from opari_py.analysis.trace.reading import TracePass
from opari_py.analysis.trace.teams import Stays, TeamMembers, stays_in
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import Counts, Run
from opari_py.output.each_thread import ThreadWorkers


class Uses(NamedTuple):
    """How often a call path was entered or counted, was a team, waited, and went on to work."""

    entries: int
    teams: int
    waits: int
    works: int


class _OfThread(NamedTuple):
    uses: Counts
    stays: Stays
    holdings: Holdings
    on_devices: list[tuple[int, Batch]]


class Survey:
    def __init__(self, run: Run, workers: ThreadWorkers) -> None:
        self._finder, self._uses = LockFinder(run), np.zeros((len(Uses._fields), len(run.paths) + 1), np.int64)
        self.devices, self.teams = DeviceCollector(run), TeamMembers(run)
        holdings = []
        for thread, found in enumerate(workers.each(self._of_thread, len(run.threads))):
            self._uses += found.uses
            self.teams.add(thread, found.stays)
            holdings.append(found.holdings)
            for stream, batch in found.on_devices:
                self.devices.add(stream, batch)
        self.locks = LockOrder(run, holdings)

    def uses(self) -> list[Uses]:
        """By call path."""
        return [Uses(*counts) for counts in self._uses.T[1:].tolist()]

    def _of_thread(self, reading: TracePass, thread: int) -> _OfThread:
        uses, stays, on_devices = np.zeros_like(self._uses), [Stays.empty()], []
        for stream, batch in reading.thread_batches(thread):
            kind = batch.kind
            is_entry = (kind == Kind.ENTER) | (kind == Kind.COUNT)
            waits = batch.waiting & ((kind == Kind.ENTER) | (kind == Kind.WAIT))
            for counts, rows in zip(uses, (is_entry, kind == Kind.TEAM, waits, kind == Kind.WORK), strict=True):
                counts += np.bincount(batch.path[rows] + 1, minlength=len(counts))
            stays.append(stays_in(batch))
            self._finder.add(batch)
            if (is_of_device := kind >= Kind.LAUNCH).any():
                on_devices.append((stream, batch.only(is_of_device)))
        return _OfThread(uses, Stays.concatenate(stays), self._finder.end_thread(), on_devices)
