"""What the accelerator adapters record: devices, queues, and which figures have gaps.

The runtime's side is runtime/devices/devices.h.
"""

from dataclasses import dataclass, replace

import numpy as np

from opari_py.measurement.model import Flags, Indices, Process, Values

SLOTS = 1024
# The last two slots are no numbers.
_WORDS = {SLOTS - 1: "host", SLOTS - 2: "unknown"}
NO_QUEUE, DEFAULT_QUEUE, LAST_QUEUE = -1, -2, 1024
_LACKS, _AWAITS = "lacks_", "awaits_"


@dataclass(frozen=True, slots=True)
class Device:
    """`timing` is `traced` by the device, `blocking` where a call lasts as long as its work, or else `waited`."""

    api: str
    timing: str
    type: str


def devices_of(process: Process) -> dict[int, Device]:
    """Those that it used, by number."""
    notes = ([*note.split(" ", 4), ""][1:5] for note in process.notes if note.startswith("device "))
    return {int(words[0]): Device(*words[1:]) for words in notes if words[3:] and words[0].isdecimal()}


def split_key(key: int) -> tuple[int, int]:
    """The device and the queue that a metric's key stands for."""
    code, device = divmod(key, SLOTS)
    return device, (NO_QUEUE, DEFAULT_QUEUE)[code] if code in (0, 1) else code - 2


def shown_device(device: int) -> int | str:
    return _WORDS.get(device, device)


def device_name(device: int) -> str:
    return f"{_WORDS[device]} device" if device in _WORDS else f"device {device}"


def queue_name(queue: int) -> str:
    if queue < 0:
        return "default queue" if queue == DEFAULT_QUEUE else ""
    return f"queue {queue}" + " and above" * (queue == LAST_QUEUE)


def lane_name(device: int, queue: int) -> str:
    return f"{device_name(device)} {queue_name(queue)}".rstrip()


@dataclass(frozen=True, slots=True)
class Settled:
    """`unknown` pairs a region with a metric that was left out for it. `lost` counts records that never came."""

    metrics: tuple[str, ...]
    values: Values
    unknown: frozenset[tuple[int, str]]
    lost: int


def without_short_figures(metrics: tuple[str, ...], values: Values, region: Indices, finished: Flags) -> Settled:
    """Leaves out each region's figures that would be too small, and the marks that say which those are.

    `region` and `finished` are by node. A process that died keeps the times that had arrived, like its other figures.
    """
    marks = {index: name for index, name in enumerate(metrics) if name.startswith((_LACKS, _AWAITS))}
    if not marks:
        return Settled(metrics, values, frozenset(), 0)
    of_row = region[values.node]
    kept = ~np.isin(values.metric, list(marks))
    unknown, lost = set(), 0
    for index, mark in marks.items():
        rows = (values.metric == index) & (finished[values.node] | mark.startswith(_LACKS))
        open_counts = np.bincount(of_row[rows], values.sum[rows])
        gaps, name = np.flatnonzero(open_counts > 0), mark.partition("_")[2]
        unknown |= {(each, name) for each in gaps.tolist()}
        lost += int(open_counts[gaps].sum()) if mark.startswith(_AWAITS) else 0
        if name in metrics:
            kept &= ~((values.metric == metrics.index(name)) & np.isin(of_row, gaps))
    used, renumbered = np.unique(values.metric[kept], return_inverse=True)
    remaining = replace(values.pick(kept), metric=renumbered.astype(np.int32))
    return Settled(tuple(metrics[index] for index in used.tolist()), remaining, frozenset(unknown), lost)
