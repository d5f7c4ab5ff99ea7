"""How much of each MPI call's time was waiting for another rank. A profile cannot tell, but a trace can."""

from dataclasses import replace

import numpy as np

from opari_py.analysis.call_tree import CallTree, Part
from opari_py.analysis.path_sums import ratio, sum_by
from opari_py.analysis.replay import megabytes_needed
from opari_py.analysis.replay.wait_states import Waits, wait_states
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.analysis.trace.reading import TracePass
from opari_py.measurement.model import Run


def with_traced_waits(reading: TracePass, memory_mb: float) -> Run:
    """The run as it is, if it has no trace, no MPI call, or more of them than fit in that memory."""
    tree = CallTree(reading.run)
    if not reading.run.streams or Part.MPI not in tree.parts or megabytes_needed(tree)[0] > memory_mb:
        return reading.run
    calls = reading.collect(MpiCollector(reading.run))
    calls.keeps_calls = True
    reading.finish()
    return with_waits(reading.run, wait_states(tree, calls))


def with_waits(run: Run, waits: Waits) -> Run:
    """Those seconds move from the calls' own work to their waiting, which is then known."""
    nodes, count = run.nodes, len(run.threads)
    in_mpi = np.array([region.group == "mpi" for region in run.regions], np.bool_)[nodes.region]
    waiting = np.array([stream.thread for stream in run.streams], np.int64)[waits.stream]
    keys = np.concatenate((nodes.path.astype(np.int64) * count + nodes.thread, waits.path * np.int64(count) + waiting))
    cells, cell = np.unique(keys, return_inverse=True)
    of_node, of_wait = cell[: len(nodes)], cell[len(nodes) :]
    share = ratio(sum_by(of_wait, waits.seconds, len(cells)), sum_by(of_node, nodes.exclusive_s, len(cells)))
    moved_s = nodes.exclusive_s * np.minimum(share, 1)[of_node] * in_mpi
    is_cut = np.isin(nodes.thread, [stream.thread for stream in run.streams if stream.cut])
    nodes = replace(
        nodes,
        exclusive_s=nodes.exclusive_s - moved_s,
        wait_s=nodes.wait_s + moved_s,
        wait_unknown=np.where(in_mpi, is_cut, nodes.wait_unknown),
    )
    return replace(run, nodes=nodes)
