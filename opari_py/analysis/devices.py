"""The work on devices, for each directive, device and queue."""

from dataclasses import dataclass

import numpy as np

from opari_py.measurement import devices
from opari_py.measurement.model import Run
from opari_py.model.metrics import DEVICE_METRICS, Adding
from opari_py.model.roles import DEVICE_DIRECTIVES

# As reports name them.
FIGURES = tuple(metric.name for metric in DEVICE_METRICS.values())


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
    rows = np.flatnonzero(np.isin(values.metric, [n for n, name in enumerate(run.metrics) if name in DEVICE_METRICS]))
    node = values.node[rows]
    process = np.array([thread.process for thread in run.threads])[nodes.thread[node]]
    columns = (nodes.region[node], process, *(each[rows] for each in (values.key, values.metric, values.sum)))
    sums: dict[tuple[int, int, int], dict[str, int]] = {}
    for region, owner, key, metric, total, largest in zip(
        *(column.tolist() for column in (*columns, values.largest[rows])), strict=True
    ):
        amounts, name = sums.setdefault((region, owner, key), {}), run.metrics[metric]
        before = amounts.get(name, 0)
        amounts[name] = max(before, largest) if DEVICE_METRICS[name].adding is Adding.PEAK else before + total
    found = [
        DeviceRow(region, owner, *devices.split_key(key), _shown(amounts))
        for (region, owner, key), amounts in sorted(sums.items())
    ]
    return sorted(found, key=lambda row: -row.busy_s)


def _shown(amounts: dict[str, int]) -> dict[str, float]:
    return {metric.name: metric.shown(amounts[name]) for name, metric in DEVICE_METRICS.items() if name in amounts}


def is_seen_only_from_host(run: Run) -> bool:
    """Target directives ran, and no device said anything of them."""
    offloads = any(region.group == "openmp" and region.role in DEVICE_DIRECTIVES for region in run.regions)
    return offloads and not run.unknown and not set(run.metrics) & set(DEVICE_METRICS)
