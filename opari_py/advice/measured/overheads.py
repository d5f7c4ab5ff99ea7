"""Teams, barriers and tasks that cost much beside the work in them."""

from collections.abc import Iterator

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.analysis.causes import Cause
from opari_py.analysis.ledger import Ledger
from opari_py.measurement.model import Region
from opari_py.model.roles import RegionRole
from opari_py.wording import count, duration

# An overhead below this share of a construct's time is the fair price of running in parallel.
NOTABLE = 0.1
# Fewer executions say more about the making of threads than about the construct.
_FREQUENT = 20
# A thread that spins starts within a few microseconds; one that takes longer was asleep, or had no core.
_ASLEEP_S = 10e-6
_NO_CORE_S = 100e-6
_WORTHY_TASK_S = 50e-6
_LITTLE_WORK_S = 100e-6


def find(facts: Facts) -> Iterator[Finding]:
    yield from _forks(facts)
    yield from _barriers(facts)
    yield from _tasks(facts)


def _forks(facts: Facts) -> Iterator[Finding]:
    sums = facts.ledger.sums
    for loss in facts.losses(Cause.FORK_JOIN):
        forks, visits, whole_s = loss.sum(sums.executions), loss.sum(sums.visits), loss.sum(sums.inclusive_s)
        if forks < _FREQUENT or loss.seconds < NOTABLE * whole_s:
            continue
        work_s = max(whole_s - loss.sum(sums.wait_s) - loss.sum(sums.forking_s), 0) / visits
        each_s = loss.seconds / visits
        evidence = f"{count(forks)} forks; each costs a thread {duration(each_s)}, for {duration(work_s)} inside"
        # No library takes so long to start a team.
        if work_s > _LITTLE_WORK_S and each_s > _NO_CORE_S:
            code, message = (
                "late-start",
                "Threads start long after the fork, as they do when they have to wait for a core.",
            )
            fix = "Give each thread a core of its own: stop other jobs, use fewer threads, or set OMP_PROC_BIND=spread."
        else:
            code, message = "fork-join-overhead", "A team is started and joined very often, for little work each time."
            fix = _fewer_forks(loss.region) + _slow_waking(loss.sum(sums.starting_s) / visits)
        yield Finding(code, loss.place, loss.seconds, message, fix, (evidence,))


def _fewer_forks(region: Region) -> str:
    fix = "If a loop further out has independent iterations, parallelise that. If every thread can count its rounds, "
    if region.is_of_cython:
        fix, condition = f"{fix}put one 'with parallel():' around it.", "use_threads_if"
    else:
        fix, condition = f"{fix}open one parallel region around it, with the serial parts under single.", "An if clause"
    return fix if region.has_clause("if") else f"{fix} {condition} keeps small cases serial."


def without_core_s(ledger: Ledger) -> float:
    """What the forks cost that are too slow to be the library's fault."""
    sums, lost_s = ledger.sums, ledger.of(Cause.FORK_JOIN)
    return float(lost_s[(sums.executions >= _FREQUENT) & (lost_s > _NO_CORE_S * sums.visits)].sum())


def _slow_waking(wake_s: float) -> str:
    if wake_s >= _NO_CORE_S:
        return f" Threads take {duration(wake_s)} to get going: see first that each has a core to itself."
    if wake_s > _ASLEEP_S:
        return f" Threads take {duration(wake_s)} to get going: if each has a core, set OMP_WAIT_POLICY=active."
    return ""


def _barriers(facts: Facts) -> Iterator[Finding]:
    sums = facts.ledger.sums
    for loss in facts.losses(Cause.BARRIER):
        executions, visits = loss.sum(sums.executions), max(loss.sum(sums.visits), 1)
        if executions < _FREQUENT or loss.seconds < NOTABLE * loss.sum(sums.inclusive_s):
            continue
        fix = (
            "If no data that one thread writes is used by another on its other side, drop it; else do more work "
            "between two."
            if loss.region.role is RegionRole.BARRIER
            else "If the code after it touches no data that another thread uses in it, add nowait. If each iteration "
            "of the next loop needs only its own one here, fuse the two."
        )
        if loss.region.is_of_cython:
            fix = "If each iteration of the next prange needs only its own one here, fuse the two."
        yield Finding(
            "barrier-overhead",
            loss.place,
            loss.seconds,
            "The team meets at this barrier very often, with little work in between.",
            fix + _slow_waking(loss.seconds / visits),
            (f"{count(executions)} executions; a thread waits {duration(loss.sum(sums.wait_s) / visits)} at each",),
        )


def _tasks(facts: Facts) -> Iterator[Finding]:
    handling = facts.ledger.handling
    for loss in facts.losses(Cause.TASKING):
        tasks, mean_s = loss.sum(handling.tasks), handling.tiny_tasks[loss.worst(handling.tasks)]
        if tasks < _FREQUENT or loss.seconds < NOTABLE * tasks * mean_s:
            continue
        each_s = loss.seconds / tasks
        # What is left of a task's time after an estimate of its handling.
        length = f"of {duration(mean_s)}" if mean_s > facts.ledger.sums.visit_cost_s else "too short to time"
        if loss.region.role is not RegionRole.TASK:
            how = "make the taskloop's tasks fewer and larger"
            how += "" if loss.region.has_clause("grainsize", "num_tasks") else ", with grainsize"
        elif loss.region.has_clause("if", "final"):
            how = (
                "below some size, call a version without directives; a task that its clause keeps from being deferred "
            )
            how += "is still made"
        else:
            how = "end a recursion in plain calls below some size, or let one task do the work of many"
        yield Finding(
            "tiny-tasks",
            loss.place,
            loss.seconds,
            "These tasks are too short to pay for being made and scheduled.",
            f"Give each task {duration(_WORTHY_TASK_S)} of work or more: {how}.",
            (f"{count(tasks)} tasks {length}; making and fetching one takes {duration(each_s)}",),
        )
