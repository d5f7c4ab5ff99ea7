"""The work on devices, for each directive, device and queue."""

from dataclasses import dataclass

import numpy as np

from opari_py.analysis.totals import shown_name
from opari_py.measurement import devices
from opari_py.measurement.model import Run

# As reports name them.
FIGURES = tuple(map(shown_name, devices.METRICS))
_PEAK = "peak_device_bytes"


@dataclass(frozen=True, slots=True)
class DeviceRow:
    """`region` and `process` are indices. A figure that is not known is absent."""

    region: int
    process: int
    device: int
    queue: int
    figures: dict[str, float]

    @property
    def busy_s(self) -> float:
        return self.figures.get("kernel_s", 0) + self.figures.get("transfer_s", 0)


def by_device(run: Run) -> list[DeviceRow]:
    """The costliest first."""
    values, nodes = run.values, run.nodes
    rows = np.flatnonzero(np.isin(values.metric, [n for n, name in enumerate(run.metrics) if name in devices.METRICS]))
    node = values.node[rows]
    process = np.array([thread.process for thread in run.threads])[nodes.thread[node]]
    columns = (nodes.region[node], process, *(each[rows] for each in (values.key, values.metric, values.sum)))
    sums: dict[tuple[int, int, int], dict[str, int]] = {}
    for region, owner, key, metric, total, largest in zip(
        *(column.tolist() for column in (*columns, values.largest[rows])), strict=True
    ):
        amounts, name = sums.setdefault((region, owner, key), {}), run.metrics[metric]
        amounts[name] = max(amounts.get(name, 0), largest) if name == _PEAK else amounts.get(name, 0) + total
    found = [
        DeviceRow(region, owner, *devices.split_key(key), _shown(amounts))
        for (region, owner, key), amounts in sorted(sums.items())
    ]
    return sorted(found, key=lambda row: -row.busy_s)


def _shown(amounts: dict[str, int]) -> dict[str, float]:
    named = ((name, amounts[name]) for name in devices.METRICS if name in amounts)
    return {shown_name(name): amount / 1e9 if name.endswith("_ns") else amount for name, amount in named}


def is_seen_only_from_host(run: Run) -> bool:
    """Target directives ran, and no device said anything of them."""
    offloads = any(region.group == "openmp" and "target" in region.construct for region in run.regions)
    return offloads and not run.unknown and not set(run.metrics) & set(devices.METRICS)
