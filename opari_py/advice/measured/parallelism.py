"""Parallel regions with less to do at once than there are threads."""

from collections.abc import Iterator

import numpy as np

from opari_py.advice.measured.facts import Facts, Loss
from opari_py.advice.model import Finding
from opari_py.analysis.call_tree import Part
from opari_py.analysis.causes import Cause
from opari_py.model.roles import RegionRole
from opari_py.wording import counted, duration

_MESSAGES = {
    Cause.ONE_THREAD: "One thread works here while the rest of its team waits.",
    Cause.FEW_SECTIONS: "There are fewer sections than threads.",
    Cause.FEW_TASKS: "Threads wait here with no task to run.",
    Cause.TASK_WAIT: "Threads wait here for tasks that others run, with none of their own.",
    Cause.SMALL_TEAM: "This region runs with fewer threads than the program has.",
}


def find(facts: Facts) -> Iterator[Finding]:
    ledger, sums = facts.ledger, facts.ledger.sums
    nesting = {outer for outer, team in zip(ledger.tree.outermost_team, ledger.tree.team, strict=True) if outer != team}
    full_size = max(map(sums.team_size, set(ledger.tree.outermost_team)))
    for cause, message in _MESSAGES.items():
        for loss in facts.losses(cause):
            worst = loss.worst(ledger.of(cause))
            # The threads that a team leaves idle may be those of nested teams, in it or elsewhere.
            if cause is Cause.SMALL_TEAM and nesting and (worst in nesting or sums.team_size(worst) >= full_size):
                continue
            # Smaller tasks are no cure where they are too small already.
            in_team = np.array(ledger.tree.team) == ledger.tree.team[worst]
            if cause in (Cause.FEW_TASKS, Cause.TASK_WAIT) and ledger.of(Cause.TASKING)[in_team].sum() > loss.seconds:
                continue
            times, noun = (sums.visits, "visit") if cause is Cause.TASK_WAIT else (sums.executions, "execution")
            evidence = [f"{counted(loss.sum(times), noun)} in a team of {sums.team_size(worst):.4g}"]
            if cause is Cause.SMALL_TEAM:
                evidence[0] += f", of {ledger.idle.team_of.max()} threads"
            elif cause is Cause.ONE_THREAD:
                evidence.append(f"it works for {duration(loss.sum(sums.inclusive_s) - loss.sum(sums.wait_s))} in all")
            fix = _fix(facts, cause, loss)
            yield Finding("limited-parallelism", loss.place, loss.seconds, message, fix, tuple(evidence))


def _fix(facts: Facts, cause: Cause, loss: Loss) -> str:
    region, tree = loss.region, facts.ledger.tree
    tasks = [tree.region(path) for path in tree.paths(Part.TASK) if tree.team[path] == tree.team[loss.paths[0]]]
    if cause is Cause.ONE_THREAD:
        means = "tasks" if facts.is_of_tasks(loss.paths[0]) else "a worksharing loop or tasks"
        fix = f"If this work has independent parts, share it out with {means}."
        if region.role is RegionRole.SINGLE and "nowait" not in region.flags:
            fix += " If the others touch none of its data before the next barrier, let them go on with nowait."
        return fix
    if cause is Cause.FEW_SECTIONS:
        return "If the sections have independent parts, make tasks of those, or run each section as a worksharing loop."
    if cause is Cause.SMALL_TEAM:
        own = [name for name in ("num_threads", "if") if region.clauses is None or region.has_clause(name)]
        if region.is_of_cython:
            return "Look at its num_threads and use_threads_if arguments, and at calls of openmp.omp_set_num_threads."
        return "Look at " + "".join(f"its {name} clause, and at " for name in own) + "calls of omp_set_num_threads."
    if not tasks:
        return "Cut the taskloop into more tasks, so that they end together. If it is short, give it more iterations."
    fix = "If the tasks have independent parts, make more and smaller ones."
    if any(task.has_clause("depend") for task in tasks):
        return f"{fix} Drop any dependence that the results do not need, and defer every task that has one."
    if cause is Cause.TASK_WAIT:
        return f"{fix} If only later tasks need their results, replace the wait by depend clauses."
    return f"{fix} If their order is free, make the long ones first. Spare their maker other work."
