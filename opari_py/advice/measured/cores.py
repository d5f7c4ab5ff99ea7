"""Threads that had to wait for a core, and the option that gives them one."""

from collections.abc import Iterator
from math import floor

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.analysis.cores import allowed_cores
from opari_py.measurement.model import Run
from opari_py.wording import duration, plural, ranges

CODE = "shared-cores"
_CORES_FOR_A_RANK = {
    "open-mpi": "mpirun --map-by slot:PE={}",
    "hydra": "mpiexec -bind-to core:{} (with Intel MPI, I_MPI_PIN_DOMAIN=omp)",
    "slurm": "srun --cpus-per-task={}",
    "pals": "mpiexec --depth {} --cpu-bind depth",
    "flux": "flux run --cores-per-task={}",
}
_PINNING = ("OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET")
_SPREAD = "OMP_PLACES=cores OMP_PROC_BIND=spread"


def find(facts: Facts) -> Iterator[Finding]:
    if not (lack := facts.ledger.lack).matters:
        return
    run = facts.ledger.run
    reason, fix = _remedy(run, lack.process, facts.against_other_work)
    whose = f"rank {run.processes[lack.process].rank}: " * (len(run.processes) > 1)
    evidence = (
        f"threads ran for {duration(lack.cpu_s)}, and waited {duration(lack.seconds)} for a core",
        whose + reason,
    )
    message = "Threads had to wait for a core, so work and waiting both look longer than they are."
    yield Finding(CODE, None, lack.seconds, message, f"{fix} Then measure again.", evidence)


def _remedy(run: Run, number: int, against_other_work: str) -> tuple[str, str]:
    """Why that process lacked cores, and what to do."""
    process = run.processes[number]
    own = [thread for thread in run.threads if thread.process == number]
    neighbours = [
        thread
        for thread in run.threads
        if (other := run.processes[thread.process]).host == process.host
        if other.start_s < process.end_s and process.start_s < other.end_s
    ]
    threads, allowed, facts = plural(len(own), "thread"), allowed_cores(own), process.circumstances
    if facts is None:
        return threads, "Give each thread a core of its own."
    ranks_here = len({thread.process for thread in neighbours}) or 1

    def fewer(cores: float) -> str:
        return f"set OMP_NUM_THREADS={max(floor(cores), 1)}" + (" or start fewer ranks" if ranks_here > 1 else "")

    if facts.quota_cores and facts.quota_cores < min(len(neighbours), facts.cores or len(neighbours)):
        reason = f"{plural(len(neighbours), 'thread')} under a cgroup quota of {facts.quota_cores:g} cores"
        return (
            reason,
            f"Raise the quota (docker run --cpus, or a pod's limits.cpu), or {fewer(facts.quota_cores / ranks_here)}.",
        )
    if facts.cores and facts.cores < len(neighbours):
        reason = f"{plural(len(neighbours), 'thread')} on a machine with {plural(facts.cores, 'core')}"
        return reason, f"Run no more threads than there are cores: {fewer(facts.cores / ranks_here)}."

    places = {thread.usage.allowed_cores for thread in own if thread.usage}
    is_crowded = any(
        sum(each.usage.allowed_cores <= place for each in own if each.usage) > len(place) for place in places
    )
    if is_crowded or len(allowed_cores(neighbours)) < len(neighbours):
        reason = f"{threads} may use only {'core' if len(allowed) == 1 else 'cores'} {ranges(allowed)}"
        fixes = []
        if option := _CORES_FOR_A_RANK.get(facts.launcher or ""):
            fixes.append(f"Give each rank a core for each thread: {option.format(len(own))}.")
        if pinning := [f"{name}={value}" for name, value in facts.settings if name in _PINNING]:
            fixes.append(f"See that {' '.join(pinning)} gives each thread its own place, as {_SPREAD} does.")
        widen = f"Widen what taskset, the cpuset or the batch job allows, or {fewer(len(allowed))}."
        return reason, " ".join(fixes) or widen
    load = f"; the load average was {facts.load:g} at the start" if facts.load is not None else ""
    reason = f"{threads} may use {plural(len(allowed), 'core')}, so other work took them or they met on one{load}"
    return reason, f"{against_other_work[0].upper()}{against_other_work[1:]}."
