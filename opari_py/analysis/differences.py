"""What, beside the program, differs between two series of runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from os.path import basename
from statistics import median

from opari_py.analysis.cores import allowed_cores, lack_of_cores
from opari_py.measurement.circumstances import Circumstances
from opari_py.measurement.model import Run, Thread
from opari_py.wording import plural, variants

# Threads of one side waited for a core this much more of their time than the other's.
_OTHER_LOAD = 0.05
# A thread without a core holds up its team, and comes back to a cold cache.
_COST_OF_LACK = 2
# One run alone would say nothing of their scatter.
_LEAST_CALM = 2


@dataclass(frozen=True, slots=True)
class Difference:
    """`what` is a stable word, and `base` and `new` are for people."""

    what: str
    base: str
    new: str


def _circumstances(run: Run) -> list[Circumstances]:
    return [process.circumstances for process in run.processes if process.circumstances]


def _threads_by_host(run: Run) -> list[list[Thread]]:
    threads = defaultdict(list)
    for thread in run.threads:
        threads[run.processes[thread.process].host].append(thread)
    return list(threads.values())


# A run that did not record one gives no value, and then nothing is said of it.
_FACTS: dict[str, Callable[[Run], Iterable[str | None]]] = {
    "host": lambda run: (process.host for process in run.processes),
    "machine": lambda run: (each.machine for each in _circumstances(run)),
    "allowed cores": lambda run: (
        plural(len(cores), "core") for cores in map(allowed_cores, _threads_by_host(run)) if cores
    ),
    "ranks": lambda run: [str(len({process.rank for process in run.processes}))],
    "threads": lambda run: [str(len(run.threads))],
    "OpenMP library": lambda run: (each.library and basename(each.library) for each in _circumstances(run)),
    "settings": lambda run: (" ".join(map("=".join, each.settings)) or "none" for each in _circumstances(run)),
    "build": lambda run: (region.build for region in run.regions),
    "tracing": lambda run: ["on" if run.streams else "off"],
}


def differences(base: Sequence[Run], new: Sequence[Run]) -> tuple[Difference, ...]:
    found = []
    for what, values_of in _FACTS.items():
        before, after = (sorted({value for run in runs for value in values_of(run) if value}) for runs in (base, new))
        if before and after and before != after:
            found.append(Difference(what, variants(before), variants(after)))
    if shares := _other_load(base, new):
        found.append(Difference("load", *(f"{share:.0%} waiting for cores" for share in shares)))
    return tuple(found)


def _other_load(base: Sequence[Run], new: Sequence[Run]) -> tuple[float, float] | None:
    """The share of their time for which each side's threads lacked a core; None unless those differ."""
    if not _has_accounts(base, new):
        return None
    before, after = (median(lack_of_cores(run).felt_s / _thread_s(run) for run in runs) for runs in (base, new))
    return (before, after) if abs(after - before) >= _OTHER_LOAD else None


def disturbance_s(base: Sequence[Run], new: Sequence[Run]) -> float:
    """How much longer other processes may have made the new runs than the base's. Below 0, the other way round."""
    return _extra_delay_s(base, new) - _extra_delay_s(new, base) if _other_load(base, new) else 0.0


def is_loaded(runs: Sequence[Run]) -> bool:
    """Whether a lack of cores shaped half of them or more."""
    return _has_accounts(runs) and 2 * sum(lack_of_cores(run).matters for run in runs) >= len(runs)


def undisturbed(runs: Sequence[Run]) -> Sequence[Run]:
    """Without those that a lack of cores shaped, if enough others are left. Their times play no part in the choice."""
    if not _has_accounts(runs):
        return runs
    calm = [run for run in runs if not lack_of_cores(run).matters]
    return calm if len(calm) >= _LEAST_CALM else runs


def _extra_delay_s(calm: Sequence[Run], loaded: Sequence[Run]) -> float:
    # A program that starts more threads than it has cores is to blame itself.
    if median(map(_threads_per_core, loaded)) > max(median(map(_threads_per_core, calm)), 1):
        return 0.0
    calm_s, loaded_s = (median(lack_of_cores(run).felt_s for run in runs) for runs in (calm, loaded))
    calm_wall_s, loaded_wall_s = (median(run.wall_s for run in runs) for runs in (calm, loaded))
    # Under the same load, a program that takes longer also waits longer for cores.
    beyond_its_share_s = loaded_s - calm_s * loaded_wall_s / calm_wall_s
    return max(min(loaded_s - calm_s, _COST_OF_LACK * beyond_its_share_s), 0.0)


def _threads_per_core(run: Run) -> float:
    unmeasured = max(sum(process.live_threads or 0 for process in run.processes) / len(run.threads), 1)
    return unmeasured * max(len(threads) / (len(allowed_cores(threads)) or inf) for threads in _threads_by_host(run))


def _thread_s(run: Run) -> float:
    return len(run.threads) * run.wall_s


def _has_accounts(*series: Sequence[Run]) -> bool:
    return all(run.wall_s > 0 and any(thread.usage for thread in run.threads) for runs in series for run in runs)
