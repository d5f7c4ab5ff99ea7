"""A metric's unit, and how its amounts add up. Adapters record metrics by name, so this is where a name is read."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cache


class MetricUnit(StrEnum):
    SECONDS = auto()
    BYTES = auto()
    COUNT = auto()


class Adding(Enum):
    SUM = auto()  # an amount belongs to one region, so amounts add up over regions too
    PEAK = auto()  # a high-water mark, of which the largest counts
    NESTED = auto()  # a counter's reading includes the regions inside, so it adds up over threads and visits only


@dataclass(frozen=True, slots=True)
class Metric:
    """`name` is the one that reports show. A time is recorded in nanoseconds, and shown in seconds."""

    name: str
    unit: MetricUnit
    adding: Adding

    @property
    def divisor(self) -> float:
        """Turns a recorded amount into one in its unit."""
        return 1e9 if self.unit is MetricUnit.SECONDS else 1

    def shown(self, recorded: float) -> float:
        return recorded / self.divisor if self.unit is MetricUnit.SECONDS else int(recorded)


# What the accelerator adapters record, by the names that they give.
DEVICE_METRICS = {
    "launches": Metric("launches", MetricUnit.COUNT, Adding.SUM),
    "kernel_ns": Metric("kernel_s", MetricUnit.SECONDS, Adding.SUM),
    "transfers": Metric("transfers", MetricUnit.COUNT, Adding.SUM),
    "transfer_ns": Metric("transfer_s", MetricUnit.SECONDS, Adding.SUM),
    "bytes_to_device": Metric("bytes_to_device", MetricUnit.BYTES, Adding.SUM),
    "bytes_from_device": Metric("bytes_from_device", MetricUnit.BYTES, Adding.SUM),
    "allocations": Metric("allocations", MetricUnit.COUNT, Adding.SUM),
    "peak_device_bytes": Metric("peak_device_bytes", MetricUnit.BYTES, Adding.PEAK),
    "unchanged_bytes_to_device": Metric("unchanged_bytes_to_device", MetricUnit.BYTES, Adding.SUM),
    "unchanged_bytes_from_device": Metric("unchanged_bytes_from_device", MetricUnit.BYTES, Adding.SUM),
    "hashing_ns": Metric("hashing_s", MetricUnit.SECONDS, Adding.SUM),
}


@cache
def metric_named(name: str) -> Metric:
    """By its recorded or its shown name. One that is not listed follows the rules of opari_py_adapter.h."""
    if listed := [metric for recorded, metric in DEVICE_METRICS.items() if name in (recorded, metric.name)]:
        return listed[0]
    adding = Adding.PEAK if name.startswith("peak_") else Adding.SUM if name.startswith("bytes_") else Adding.NESTED
    if name.endswith(("_ns", "_s")):
        return Metric(name.rpartition("_")[0] + "_s", MetricUnit.SECONDS, adding)
    return Metric(name, MetricUnit.BYTES if "bytes" in name or "memory" in name else MetricUnit.COUNT, adding)
