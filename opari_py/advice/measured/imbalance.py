"""Threads that wait at a barrier for others with more work."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from opari_py.advice.measured.facts import Facts, Loss
from opari_py.advice.model import Finding
from opari_py.analysis.call_tree import Part, part_of
from opari_py.analysis.causes import Cause
from opari_py.analysis.views import thread_label
from opari_py.model.roles import RegionRole
from opari_py.wording import counted, duration

# Less than this share of a construct's time is the machine's noise as often as not.
NOTABLE = 0.1
# A thread with less than this share of the busiest one's work had nothing to do.
_NOTHING = 0.01
# Under this much work in a visit, handing out iterations at run time costs about what it gains.
_SHORT_VISIT_S = 1e-3
_LOOPS_COMPARED, _MANY_LOOPS = 10, 4
_SHARE_WORK = (Part.TEAM, Part.WORKSHARING, Part.NOWAIT)
# Code may count on a static schedule: through nowait, threadprivate data or the thread's number.
_ANY_THREAD = "If any thread may run any of the iterations"
_SLOW_THREAD = "See first whether that thread is just slower: its core may be shared, or its memory on another socket."


def find(facts: Facts) -> Iterator[Finding]:
    ledger, sums = facts.ledger, facts.ledger.sums
    uneven_s = ledger.of(Cause.UNEVEN_WORK)
    slow_thread = _slow_thread(facts)
    for loss in facts.losses(Cause.UNEVEN_WORK, Cause.VARYING_WORK):
        has_work = part_of(loss.region) not in (Part.BARRIER, Part.SINGLE)
        teams = list({ledger.tree.team[path] for path in loss.paths})
        whole_s = loss.sum(sums.inclusive_s) if has_work else float(sums.inclusive_s[teams].sum())
        if loss.seconds < NOTABLE * whole_s and (has_work or loss.seconds < facts.least_s):
            continue
        is_steady = loss.sum(uneven_s) > loss.seconds / 2
        busy = sums.busy_by_thread(loss.worst(uneven_s)) if has_work else {}
        executions = max(loss.sum(sums.executions), 1)
        evidence = [f"{counted(executions, 'execution')}; a thread waits {duration(_per_visit(facts, loss))} in each"]
        if busy:
            most, least = (ledger.run.threads[choose(busy, key=busy.__getitem__)] for choose in (max, min))
            evidence.append(
                f"{thread_label(ledger.run, most)} works {duration(max(busy.values()))}, "
                f"{thread_label(ledger.run, least)} {duration(min(busy.values()))}"
            )
        if not has_work:
            message = "Threads reach this point at different times: the work before it is uneven."
        elif is_steady:
            message = "The same threads take longer each time, and the others wait for them."
        else:
            message = "The threads' totals are alike, but in each execution some wait for others."
        visit_s = whole_s / max(loss.sum(sums.visits), 1)
        fix = _fix(loss, list(busy.values()), is_steady, visit_s)
        if is_steady and busy and slow_thread and slow_thread[0] == max(busy, key=busy.__getitem__):
            evidence.append(slow_thread[1])
            fix = f"{_SLOW_THREAD} If not: {fix[0].lower()}{fix[1:]}"
        yield Finding("load-imbalance", loss.place, loss.seconds, message, fix, tuple(evidence))


def _slow_thread(facts: Facts) -> tuple[int, str] | None:
    """A thread that is a little behind in loop after loop is more likely slow than overloaded."""
    sums = facts.ledger.sums
    uneven_s, last = facts.ledger.of(Cause.UNEVEN_WORK), Counter[int]()
    for loss in sorted(facts.by_region(uneven_s), key=lambda loss: -loss.seconds)[:_LOOPS_COMPARED]:
        busy = sums.busy_by_thread(loss.worst(uneven_s))
        if part_of(loss.region) in _SHARE_WORK and min(busy.values()) > max(busy.values()) / 2:
            last[max(busy, key=busy.__getitem__)] += 1
    for thread, loops in last.most_common(1):
        if loops >= _MANY_LOOPS and loops >= 0.8 * last.total():
            name = thread_label(facts.ledger.run, facts.ledger.run.threads[thread])
            return thread, f"{name} is the last in {loops} of the {last.total()} loops that are most uneven"
    return None


def _per_visit(facts: Facts, loss: Loss) -> float:
    return loss.seconds / max(loss.sum(facts.ledger.sums.visits), 1)


def _fix(loss: Loss, busy: list[float], is_steady: bool, visit_s: float) -> str:
    if loss.region.role in (RegionRole.SECTIONS, RegionRole.TEAM_SECTIONS):
        return "If the longest section has independent parts, split it, or make tasks of them."
    if loss.region.role not in (RegionRole.LOOP, RegionRole.TEAM_LOOP):
        return "If any thread may do any of the work before this barrier, divide it evenly, as with schedule(dynamic)."
    if not is_steady:
        noise = "pin the threads (OMP_PROC_BIND=close OMP_PLACES=cores) and keep other jobs off their cores."
        if visit_s < _SHORT_VISIT_S:
            nowait = "If the code after it touches no data that another thread uses in it, add nowait."
            return f"{nowait} Against jitter, {noise}"
        return f"{_ANY_THREAD} and their cost varies, use schedule(dynamic) or schedule(guided). If not, {noise}"
    steps = [later - earlier for earlier, later in pairwise(busy)]
    is_slope = len(busy) > 2 and (min(steps) > 0 or max(steps) < 0)
    fix = (
        f"The cost rises or falls along the loop. {_ANY_THREAD}, use schedule(static, 1), or schedule(dynamic)."
        if is_slope
        else f"{_ANY_THREAD}, use schedule(dynamic), with a chunk size if iterations are short."
    )
    if busy and min(busy) < _NOTHING * max(busy):
        fix += " Some threads did next to nothing: if it has few iterations, and an inner loop with independent ones, "
        fix += "add collapse."
    return fix
