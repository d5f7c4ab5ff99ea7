"""What Perfetto is to show, in neither of its formats: the ends of slices and of arrows, in order on each track."""

from enum import IntEnum

import numpy as np

from opari_py.analysis.trace.device_work import NO_LAUNCH, DeviceWork
from opari_py.analysis.trace.spans import moments_ns
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.layout import Records, record
from opari_py.measurement.model import Counts, Indices, Seconds

# These two are as encodings.c has them. A track and a naming are numbers of texts.
MARK = record(32, ns="i8", arrow="i8", track="i4", naming="i4", phase="u1")


class Phase(IntEnum):
    NOTHING = 0
    BEGIN = 1
    END = 2
    INSTANT = 3
    # Something for a launch's arrows to hold on to, outside any region.
    ANCHOR = 4
    # An arrow leaves the open slice; arrives in a mark of its own; or lands in the open slice.
    LEAVES = 5
    ARRIVES = 6
    LANDS = 7


class Naming(IntEnum):
    """Those of the call paths follow."""

    WAITING = 0
    FLUSH = 1
    LAUNCH = 2
    SENT = 3
    RECEIVED = 4


_PHASE_OF_KIND = np.zeros(256, np.uint8)
_PHASE_OF_KIND[[Kind.ENTER, Kind.FLUSH, Kind.EXIT, Kind.COUNT]] = Phase.BEGIN, Phase.BEGIN, Phase.END, Phase.INSTANT


def _marks(phases: Records, **columns: Records | int) -> Records:
    """Each row of `phases` holds some marks, or NOTHING in their place. A column may give one value for a row."""
    rows, slots = np.nonzero(phases)
    marks = np.zeros(len(rows), MARK)
    marks["phase"] = phases[rows, slots]
    for name, column in columns.items():
        marks[name] = np.broadcast_to(column, phases.shape)[rows, slots]
    return marks


class ThreadMarks:
    def __init__(self, track: int) -> None:
        self._track, self._is_waiting = track, False

    def of(self, batch: Batch) -> Records:
        """An event may end a wait, then mark itself, then begin a wait or end a flush."""
        kind, ns = batch.kind, moments_ns(batch.time_s)
        phases = np.zeros((len(batch), 3), np.uint8)
        times, namings = np.repeat(ns[:, None], 3, axis=1), np.full(phases.shape, Naming.WAITING, np.int32)
        phases[:, 1], namings[:, 1] = _PHASE_OF_KIND[kind], batch.path + len(Naming)

        changes = np.flatnonzero(kind <= Kind.WORK)
        takes_time = np.append(np.diff(ns[changes]) > 0, True)[: len(changes)]
        waits = np.append(self._is_waiting, batch.waiting[changes] & takes_time & (batch.depth[changes] > 0))
        phases[changes[waits[:-1]], 0], phases[changes[waits[1:]], 2] = Phase.END, Phase.BEGIN
        self._is_waiting = bool(waits[-1])

        flushes = batch.details.pick(kind[batch.details.row] == Kind.FLUSH)
        namings[flushes.row, 1:], phases[flushes.row, 2] = Naming.FLUSH, Phase.END
        times[flushes.row, 2] = moments_ns(flushes.end_s)
        launches = np.flatnonzero((kind == Kind.LAUNCH) & (batch.depth == 0))
        phases[launches, 1], namings[launches, 1] = Phase.ANCHOR, Naming.LAUNCH
        return _marks(phases, ns=times, naming=namings, track=self._track)


def of_messages(sender: Indices, sent_s: Seconds, receiver: Indices, received_s: Seconds, first_arrow: int) -> Records:
    """A send is dated at its call's very start and a receive at its end; moved a little, they are surely inside."""
    return _marks(
        np.tile((Phase.LEAVES, Phase.ARRIVES), (len(sender), 1)),
        ns=np.stack((moments_ns(sent_s) + 1, np.maximum(moments_ns(received_s), 3) - 2), axis=1),
        track=np.stack((sender, receiver), axis=1),
        naming=np.array((Naming.SENT, Naming.RECEIVED)),
        arrow=first_arrow + np.arange(len(sender))[:, None],
    )


def of_device(work: DeviceWork, track: int, naming: Counts, first_arrow: int) -> Records:
    phases = np.tile((Phase.LEAVES, Phase.BEGIN, Phase.LANDS, Phase.END), (len(work), 1))
    phases[work.launcher == NO_LAUNCH, ::2] = Phase.NOTHING
    landing_ns = np.maximum((work.begin_ns + work.end_ns) // 2, work.launch_ns)
    is_of_arrow = np.array((True, False, True, False))
    return _marks(
        phases,
        ns=np.stack((work.launch_ns, work.begin_ns, landing_ns, work.end_ns), axis=1),
        track=np.where(phases == Phase.LEAVES, work.launcher[:, None], track),
        naming=np.where(is_of_arrow, Naming.LAUNCH, naming[:, None]),
        arrow=first_arrow + np.arange(len(work))[:, None],
    )
