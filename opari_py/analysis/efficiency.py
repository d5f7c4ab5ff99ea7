"""The efficiencies of the POP centre of excellence, in its multiplicative scheme for hybrid codes."""

import numpy as np

from opari_py.analysis.causes import TimeClass
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.path_sums import ratio

# With more of the thread time unknown, a single figure would claim too much.
MOST_UNKNOWN = 0.02


def efficiencies(ledger: Ledger) -> dict[str, float | None]:
    """None for those that the run cannot support. The `mpi_` factors are there only if it called MPI."""
    wall_s, useful_s = ledger.run.wall_s, ledger.useful_by_thread()
    if useful_s.max(initial=0) <= 0 or not is_certain(ledger):
        models = ("", "mpi_", "openmp_") if ledger.has_mpi else ("", "openmp_")
        return {model + name: None for model in models for name in _factors(1, 1, 1)}
    whole = _factors(float(useful_s.mean()), float(useful_s.max()), wall_s)
    if not ledger.has_mpi:
        return {model + name: value for model in ("", "openmp_") for name, value in whole.items()}
    # To MPI, all that a process does between its calls is useful.
    threads = ledger.sums.threads_of
    outside_s = (wall_s - ratio(ledger.mpi_by_process(), threads)) * (threads > 0)
    mpi = _factors(float(np.average(outside_s, weights=threads)), float(outside_s.max()), wall_s)
    return {
        **whole,
        **{f"mpi_{name}": value for name, value in mpi.items()},
        **{f"openmp_{name}": whole[name] / mpi[name] for name in whole},
    }


def efficiency_range(ledger: Ledger) -> tuple[float, float] | None:
    """The parallel efficiency if none of the unknown time is useful, and if all is. None if even that is not known."""
    if is_certain(ledger) or ledger.lack.matters or ledger.hides_threads or not ledger.total_s:
        return None
    time = ledger.classes()
    useful_s, unknown_s = time[TimeClass.USEFUL], time[TimeClass.UNKNOWN]
    return useful_s / ledger.total_s, min((useful_s + unknown_s) / ledger.total_s, 1.0)


def is_certain(ledger: Ledger) -> bool:
    is_known = ledger.classes()[TimeClass.UNKNOWN] <= MOST_UNKNOWN * ledger.total_s
    return is_known and not ledger.hides_threads and not ledger.lack.matters


def _factors(mean_s: float, largest_s: float, wall_s: float) -> dict[str, float]:
    return {"parallel": mean_s / wall_s, "load_balance": mean_s / largest_s, "communication": largest_s / wall_s}
