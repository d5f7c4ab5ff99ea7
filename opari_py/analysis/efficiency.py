"""The efficiencies of the POP centre of excellence, in its multiplicative scheme for hybrid codes."""

import numpy as np

from opari_py.analysis.ledger import Ledger
from opari_py.analysis.path_sums import ratio


def efficiencies(ledger: Ledger) -> dict[str, float]:
    """Empty without useful work or a known number of threads. The `mpi_` factors are there only if it called MPI."""
    wall_s, useful_s = ledger.run.wall_s, ledger.useful_by_thread()
    if useful_s.max(initial=0) <= 0 or ledger.hides_threads:
        return {}
    whole = _factors(float(useful_s.mean()), float(useful_s.max()), wall_s)
    if not ledger.has_mpi:
        return whole | {f"openmp_{name}": value for name, value in whole.items()}
    # To MPI, all that a process does between its calls is useful.
    threads = ledger.sums.threads_of
    outside_s = (wall_s - ratio(ledger.mpi_by_process(), threads)) * (threads > 0)
    mpi = _factors(float(np.average(outside_s, weights=threads)), float(outside_s.max()), wall_s)
    return (
        whole
        | {f"mpi_{name}": value for name, value in mpi.items()}
        | {f"openmp_{name}": whole[name] / mpi[name] for name in whole}
    )


def _factors(mean_s: float, largest_s: float, wall_s: float) -> dict[str, float]:
    return {"parallel": mean_s / wall_s, "load_balance": mean_s / largest_s, "communication": largest_s / wall_s}
