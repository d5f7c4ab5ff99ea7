"""The message matrix, and the MPI calls behind it."""

import heapq
from dataclasses import asdict

import numpy as np

from opari_py.analysis.totals import Totals
from opari_py.analysis.traffic import matrix
from opari_py.measurement.model import Run
from opari_py.output.html_report.packing import Block

MOST_CELLS_A_SIDE = 256
HEAVIEST_PAIRS = 100


def traffic(run: Run) -> Block | None:
    """None for a run without MPI."""
    if not any(region.group == "mpi" for region in run.regions):
        return None
    pairs = matrix(run)
    table = np.array([(each.sender, each.receiver, each.messages, each.bytes) for each in pairs], np.int64)
    senders, receivers, messages, sizes = table.reshape(-1, 4).T
    ranks = 1 + int(max(run.processes[-1].rank, senders.max(initial=0), receivers.max(initial=0)))
    block = -(-ranks // MOST_CELLS_A_SIDE)
    side = -(-ranks // block)
    cells = np.zeros((2, side, side), np.int64)
    for sums, amounts in zip(cells, (messages, sizes), strict=True):
        np.add.at(sums, (senders // block, receivers // block), amounts)
    return {
        "ranks": ranks,
        "block": block,
        "side": side,
        "messages": cells[0].ravel(),
        "bytes": cells[1].ravel(),
        "pair_count": len(pairs),
        "pairs": [asdict(pair) for pair in heapq.nlargest(HEAVIEST_PAIRS, pairs, key=lambda pair: pair.bytes)],
        "calls": _calls(run),
    }


def _calls(run: Run) -> list[Block]:
    """By call path, which is all that ties an MPI call to the source."""
    totals = Totals(run, run.nodes.path)
    return [
        {"path": path, "visits": figures.visits, "time_s": figures.own_s, "metrics": figures.metrics}
        for row, path in enumerate(totals.keys.tolist())
        if run.regions[run.paths[path].region].group == "mpi"
        for figures in totals.figures(slice(row, row + 1))
    ]
