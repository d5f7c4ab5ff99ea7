"""What `report --by device` prints: a row for each directive, device and queue."""

from collections.abc import Iterator
from typing import Any

from opari_py.analysis.devices import DeviceRow, by_device, is_seen_only_from_host
from opari_py.measurement import devices
from opari_py.measurement.model import Run
from opari_py.model.metrics import MetricUnit, metric_named
from opari_py.wording import amount_text, duration, plural

TITLES = {
    "launches": "launches",
    "kernel_s": "kernel",
    "transfers": "copies",
    "transfer_s": "transfer",
    "bytes_to_device": "to_dev",
    "unchanged_bytes_to_device": "same_to",
    "bytes_from_device": "from_dev",
    "unchanged_bytes_from_device": "same_from",
    "allocations": "allocs",
    "peak_device_bytes": "peak",
}
FIELDS = ("rank", "process", "device", "queue")


def fields(run: Run, row: DeviceRow) -> dict[str, Any]:
    """`device` is a number, `host` or `unknown`; `queue` is a number, `default` or None."""
    process = run.processes[row.process]
    queue = {devices.NO_QUEUE: None, devices.DEFAULT_QUEUE: "default"}.get(row.queue, row.queue)
    device = devices.shown_device(row.device)
    return dict(zip(FIELDS, (process.rank, process.number, device, queue), strict=True))


def where(run: Run, row: DeviceRow) -> str:
    """Such as `1:0 q2`, for queue 2 of rank 1's device 0."""
    about = fields(run, row)
    rank = f"{about['rank']}:" if run.processes[-1].rank else ""
    queue = "" if about["queue"] is None else " q" + str(about["queue"]).removesuffix("default")
    return f"{rank}{about['device']}{queue}" + "+" * (row.queue == devices.LAST_QUEUE)


def cell(row: DeviceRow, figure: str) -> str:
    return amount_text(figure, row.figures[figure]) if figure in row.figures else "-"


def notes(run: Run) -> Iterator[str]:
    """Why figures are missing, or larger than in a plain run."""
    if "hashing_ns" in run.metrics:
        spent = sum(row.figures.get("hashing_s", 0) for row in by_device(run))
        yield f"Hashing the copies took {duration(spent)}, which is in the directives' times, but not in the devices'."
    if is_seen_only_from_host(run):
        yield "Target directives are timed from the host only; 'opari-py doctor' says why."
    if untimed := {region for region, metric in run.unknown if metric_named(metric).unit is MetricUnit.SECONDS}:
        used = (device for process in run.processes for device in devices.devices_of(process).values())
        is_cuda = any(device.timing == "waited" and device.type.startswith("sm_") for device in used)
        remedy = "; set CUDA_LAUNCH_BLOCKING=1" if is_cuda else ""
        yield f"The device gave no times for the work of {plural(len(untimed), 'directive')}{remedy}."
