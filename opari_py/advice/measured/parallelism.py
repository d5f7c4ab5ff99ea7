"""Parallel regions with less to do at once than there are threads."""

from collections.abc import Iterator

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.analysis.causes import Cause
from opari_py.wording import counted, duration

_WORDING = {
    Cause.ONE_THREAD: (
        "One thread works here while the rest of its team waits.",
        "If this work has independent parts, share it out with a worksharing loop or tasks. If the others touch none "
        "of its data before the next barrier, let them go on with single nowait.",
    ),
    Cause.FEW_SECTIONS: (
        "There are fewer sections than threads.",
        "If the sections have independent parts, make tasks of those, or run each section as a worksharing loop.",
    ),
    Cause.FEW_TASKS: (
        "Threads wait here with no task to run.",
        "If the tasks have independent parts, make more and smaller ones. If their order is free, make the long ones "
        "first, and move other work out of the thread that makes them.",
    ),
    Cause.TASK_WAIT: (
        "Threads wait here for tasks that others run, with none of their own.",
        "Make the tasks more even. If only later tasks need their results, replace the wait by depend clauses.",
    ),
    Cause.SMALL_TEAM: (
        "This region runs with fewer threads than the program has.",
        "Look at its num_threads and if clauses, and at calls of omp_set_num_threads before it.",
    ),
}


def find(facts: Facts) -> Iterator[Finding]:
    ledger, sums = facts.ledger, facts.ledger.sums
    nesting = {outer for outer, team in zip(ledger.tree.outermost_team, ledger.tree.team, strict=True) if outer != team}
    full_size = max(map(sums.team_size, set(ledger.tree.outermost_team)))
    for cause, (message, fix) in _WORDING.items():
        for loss in facts.losses(cause):
            worst = loss.worst(ledger.of(cause))
            # The threads that a team leaves idle may be those of nested teams, in it or elsewhere.
            if cause is Cause.SMALL_TEAM and nesting and (worst in nesting or sums.team_size(worst) >= full_size):
                continue
            times, noun = (sums.visits, "visit") if cause is Cause.TASK_WAIT else (sums.executions, "execution")
            evidence = [f"{counted(loss.sum(times), noun)} in a team of {sums.team_size(worst):.4g}"]
            if cause is Cause.SMALL_TEAM:
                evidence[0] += f", of {ledger.idle.team_of.max()} threads"
            elif cause is Cause.ONE_THREAD:
                evidence.append(f"it works for {duration(loss.sum(sums.inclusive_s) - loss.sum(sums.wait_s))} in all")
            yield Finding("limited-parallelism", loss.place, loss.seconds, message, fix, tuple(evidence))
