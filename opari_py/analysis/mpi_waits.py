"""How much of each MPI call's time was waiting for another rank. A profile cannot tell, but a trace can."""

from dataclasses import replace

import numpy as np

from opari_py.analysis.call_tree import CallTree, Part
from opari_py.analysis.path_sums import ratio, sum_by
from opari_py.analysis.replay import Replayer, megabytes_needed
from opari_py.analysis.replay.wait_states import Waits
from opari_py.analysis.trace.reading import TracePass
from opari_py.measurement.model import Counts, Run, Seconds


def with_traced_waits(reading: TracePass, memory_mb: float) -> Run:
    """The run as it is, if it has no whole trace, no MPI call, or more of them than fit in that memory."""
    tree = CallTree(reading.run)
    if not reading.run.has_whole_trace or Part.MPI not in tree.parts or megabytes_needed(tree)[0] > memory_mb:
        return reading.run
    return with_waits(reading.run, Replayer(tree, reading, with_path=False, with_serial=False).replay().waits)


def with_waits(run: Run, waits: Waits) -> Run:
    """Those seconds move from the calls' own work to their waiting, which is then known."""
    nodes, count = run.nodes, len(run.threads)
    in_mpi = np.array([region.group == "mpi" for region in run.regions], np.bool_)[nodes.region]
    waiting = np.array([stream.thread for stream in run.streams], np.int64)[waits.stream]
    of_wait = waits.path * np.int64(count) + waiting
    moved_s = in_mpi * _waited_s(nodes.path * np.int64(count) + nodes.thread, nodes.exclusive_s, of_wait, waits.seconds)
    nodes = replace(
        nodes,
        exclusive_s=nodes.exclusive_s - moved_s,
        wait_s=nodes.wait_s + moved_s,
        wait_unknown=nodes.wait_unknown & ~in_mpi,
    )
    shares, callers = run.shares, len(run.callers) + 1
    of_share = (shares.path * np.int64(count) + shares.thread) * callers + shares.caller
    moved_s = _waited_s(of_share, shares.exclusive_s, of_wait * callers + waits.caller, waits.seconds)
    shares = replace(shares, exclusive_s=shares.exclusive_s - moved_s, wait_s=shares.wait_s + moved_s)
    return replace(run, nodes=nodes, shares=shares)


def _waited_s(keys: Counts, work_s: Seconds, keys_of_waits: Counts, waits_s: Seconds) -> Seconds:
    """Each row's part of the waits with its key, which is at most its work."""
    cells, cell = np.unique(np.concatenate((keys, keys_of_waits)), return_inverse=True)
    of_row, of_wait = cell[: len(keys)], cell[len(keys) :]
    share = ratio(sum_by(of_wait, waits_s, len(cells)), sum_by(of_row, work_s, len(cells)))
    return work_s * np.minimum(share, 1)[of_row]
