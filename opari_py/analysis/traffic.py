"""How many messages and bytes went from rank to rank, from the profile."""

from dataclasses import dataclass

import numpy as np

from opari_py.measurement.model import NO_KEY, Run
from opari_py.model.roles import RegionRole


@dataclass(frozen=True, slots=True)
class Traffic:
    sender: int
    receiver: int
    messages: int
    bytes: int


def matrix(run: Run) -> list[Traffic]:
    """Point-to-point and one-sided traffic between each pair of ranks that had any. Collectives are not in it."""
    values = run.values
    rank = np.array([thread.rank for thread in run.threads], np.int64)[run.nodes.thread[values.node]]
    region = run.nodes.region[values.node]
    is_mpi = np.array([each.group == "mpi" for each in run.regions], np.bool_)[region] & (values.key != NO_KEY)
    fetches = np.array([each.role is RegionRole.MPI_GET for each in run.regions], np.bool_)[region]
    metric = np.array([*run.metrics, ""])[values.metric]
    fetched = is_mpi & fetches & (metric == "bytes_received")
    chosen = fetched | (is_mpi & (metric == "bytes_sent"))
    ends = np.stack((np.where(fetched, values.key, rank), np.where(fetched, rank, values.key)), axis=1)[chosen]
    pairs, row = np.unique(ends, axis=0, return_inverse=True)
    sums = np.zeros((len(pairs), 2), np.int64)
    np.add.at(sums, row.reshape(-1), np.stack((values.count[chosen], values.sum[chosen]), axis=1))
    return [Traffic(*pair, *amounts) for pair, amounts in zip(pairs.tolist(), sums.tolist(), strict=True)]
