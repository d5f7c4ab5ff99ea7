"""Threads that wait at a barrier for others with more work."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from opari_py.advice.measured import hot_lines
from opari_py.advice.measured.facts import Facts, Loss
from opari_py.advice.measured.loops import LoopFacts, loop_facts
from opari_py.advice.model import Finding
from opari_py.analysis.call_tree import Part, part_of
from opari_py.analysis.causes import Cause
from opari_py.analysis.views import thread_label
from opari_py.measurement.model import Region
from opari_py.model.roles import RegionRole
from opari_py.wording import counted, duration

# Less than this share of a construct's time is the machine's noise as often as not.
NOTABLE = 0.1
# A thread with less than this share of the busiest one's work had nothing to do.
_NOTHING = 0.01
# Under this much work in a visit, handing out iterations at run time costs about what it gains.
_SHORT_VISIT_S = 1e-3
# Up to this many iterations for each thread, some thread gets a whole one more than another under any schedule.
_FEW_TRIPS = 1.5
_LOOPS_COMPARED, _MANY_LOOPS = 10, 4
_SHARE_WORK = (Part.TEAM, Part.WORKSHARING, Part.NOWAIT)
# Code may count on a static schedule: through nowait, threadprivate data or the thread's number.
ANY_THREAD = "If any thread may run any of the iterations"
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
        evidence += _lines(facts, loss.paths if has_work else teams, busy if is_steady else {})
        if not has_work:
            message = "Threads reach this point at different times: the work before it is uneven."
        elif executions == 1:
            message = "Some threads take longer here, and the others wait for them."
        elif is_steady:
            message = "The same threads take longer each time, and the others wait for them."
        else:
            message = "The threads' totals are alike, but in each execution some wait for others."
        visit_s = whole_s / max(loss.sum(sums.visits), 1)
        if loss.region.role in (RegionRole.LOOP, RegionRole.TEAM_LOOP):
            loop = loop_facts(facts, loss)
            fix = _fix_for_loop(facts, loss.region, loop, list(busy.values()), is_steady, visit_s)
            evidence += filter(None, [str(loop)])
        else:
            fix = _fix(facts, loss)
        if is_steady and busy and slow_thread and slow_thread[0] == max(busy, key=busy.__getitem__):
            evidence.append(slow_thread[1])
            fix = f"{_SLOW_THREAD} If not: {fix[0].lower()}{fix[1:]}"
        yield Finding("load-imbalance", loss.place, loss.seconds, message, fix, tuple(evidence))


def _lines(facts: Facts, paths: list[int], busy: dict[int, float]) -> list[str]:
    """From samples. `busy` is empty unless the same thread is the slow one each time."""
    if not (lines := facts.lines):
        return []
    if busy:
        run = facts.ledger.run
        return hot_lines.of_slow_thread(
            lines, paths, busy, thread_label(run, run.threads[max(busy, key=busy.__getitem__)])
        )
    blamed_s = lines.samples.barrier_s * lines.on_paths(paths, with_inner=True)
    return hot_lines.while_others_waited(lines, blamed_s, "the late threads were in")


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


def _fix(facts: Facts, loss: Loss) -> str:
    """For anything but a loop."""
    if loss.region.role in (RegionRole.SECTIONS, RegionRole.TEAM_SECTIONS):
        return "If the longest section has independent parts, split it, or make tasks of them."
    if loss.region.is_of_cython and loss.region.role is RegionRole.BARRIER:
        return f"{ANY_THREAD} of this prange, and they are many, give it schedule='dynamic'."
    if facts.is_of_tasks(loss.paths[0]):
        return "If the longer threads' work before this barrier has independent parts, make tasks of them."
    return "If any thread may do any of the work before this barrier, divide it more evenly among them."


def _fix_for_loop(
    facts: Facts, region: Region, loop: LoopFacts, busy: list[float], is_steady: bool, visit_s: float
) -> str:
    more = (
        "raise the number in its collapse clause, or share out a longer loop"
        if region.has_clause("collapse")
        else "run one prange over the product of both ranges, or make the inner loop the prange"
        if region.is_of_cython
        else "add collapse(2), or share out the inner loop instead"
    )
    more = f"If it holds a loop with independent iterations, {more}."
    if loop.trips is not None and loop.trips <= _FEW_TRIPS * loop.threads:
        return f"No schedule can even out so few iterations. {more}"
    noise = f"{facts.against_other_work}."
    if not is_steady and visit_s < _SHORT_VISIT_S:
        if region.role is RegionRole.TEAM_LOOP or "nowait" in region.flags or region.is_of_cython:
            return f"Give each execution more work. Against jitter, {noise}"
        nowait = "If the code after it touches no data that another thread uses in it, add nowait."
        return f"{nowait} Against jitter, {noise}"
    if loop.kind == "dynamic":
        if loop.chunk and loop.chunk > 1:
            return f"Its chunks of {loop.chunk} are too large to even the work out: make them smaller."
        return f"Single iterations are long. If their order is free, put the longest first. {more}"

    dynamic = loop.use("dynamic")
    if loop.kind is None and region.clauses is None:
        dynamic += " if it has no such clause yet"
    if not is_steady:
        return f"{ANY_THREAD} and their cost varies, {dynamic}. If not, {noise}"
    if busy and min(busy) < _NOTHING * max(busy) and loop.trips is None:
        return (
            f"Some threads did next to nothing. With fewer iterations than threads, no schedule helps. {more} "
            f"If it has many, and any thread may run any of them, {dynamic}."
        )
    steps = [later - earlier for earlier, later in pairwise(busy)]
    if len(busy) > 2 and (min(steps) > 0 or max(steps) < 0) and loop.kind == "static" and not loop.chunk:
        return f"The cost rises or falls along the loop. {ANY_THREAD}, {loop.use('static', 1)}, or {dynamic}."
    chunk_size = "chunksize" if region.is_of_cython else "chunk size"
    return f"{ANY_THREAD}, {dynamic}, with a {chunk_size} if iterations are short."
