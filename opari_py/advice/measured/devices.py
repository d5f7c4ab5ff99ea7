"""Data that is copied to and from a device again and again."""

from collections.abc import Iterator

import numpy as np

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.analysis.causes import Cause
from opari_py.model.roles import RegionRole
from opari_py.wording import count, duration

_REPEATED = 3
# Copies of less are a kernel's arguments and results, which must travel.
_LEAST_BYTES = 1024
_KEEP_ON_DEVICE = {
    "openmp": "If you copy with 'target update' what the host reads or writes in between, map the data once, with "
    "'target data' around the loop that gets here.",
    "openacc": "If you copy with 'acc update' what the host reads or writes in between, copy the data once, with "
    "'acc data' around the loop that gets here.",
}
_NOT_HASHED = "whether the data had changed is not known; 'run --hash-transfers' tells"
_UPDATE_LESS = "Update only the part that has changed, and only when the other side reads it."


def find(facts: Facts) -> Iterator[Finding]:
    """Without hashes, all but each process's first visit is taken to repeat. With them, only what was unchanged."""
    ledger, sums = facts.ledger, facts.ledger.sums
    there, back = sums.metric("bytes_to_device"), sums.metric("bytes_from_device")
    transfer_s, hashing_s = sums.metric("transfer_s"), sums.metric("hashing_s")
    same_there, same_back = sums.metric("unchanged_bytes_to_device"), sums.metric("unchanged_bytes_from_device")
    unhashed = {ledger.run.regions[index] for index, metric in ledger.run.unknown if metric.startswith("unchanged_")}
    for loss in facts.by_region(transfer_s * ledger.width(Cause.DEVICE)):
        visits, region = loss.sum(sums.visits), loss.region
        processes = len(np.unique(sums.process_of[ledger.run.nodes.thread[np.isin(ledger.run.nodes.path, loss.paths)]]))
        if visits < _REPEATED * processes or loss.sum(there + back) < _LEAST_BYTES * visits:
            continue
        evidence = [
            f"{count(visits)} visits; each copies {count(loss.sum(there) / visits)} bytes to the device and "
            f"{count(loss.sum(back) / visits)} back, in {duration(loss.sum(transfer_s) / visits)}"
        ]
        if kernel_s := loss.sum(sums.metric("kernel_s")):
            evidence.append(f"its kernel runs for {duration(kernel_s / visits)}")
        is_update = region.role is RegionRole.DEVICE_UPDATE
        fix = _UPDATE_LESS if is_update else _KEEP_ON_DEVICE.get(region.group, _UPDATE_LESS)
        if loss.sum(hashing_s) and region not in unhashed:
            needless = loss.sum(same_there + same_back) / loss.sum(there + back)
            message = "Data that has not changed is copied between host and device."
            evidence.append(
                f"by their hashes, {count(loss.sum(same_there))} of the {count(loss.sum(there))} bytes to the device "
                f"were unchanged, and {count(loss.sum(same_back))} of the {count(loss.sum(back))} back"
            )
        else:
            needless = 1 - processes / visits
            message = "Data is copied between host and device on every visit."
            evidence.append(_NOT_HASHED if not loss.sum(hashing_s) else "some of its copies could not be hashed")
        if needless:
            yield Finding("repeated-transfer", loss.place, loss.seconds * needless, message, fix, tuple(evidence))
