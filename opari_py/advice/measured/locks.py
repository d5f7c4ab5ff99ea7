"""Critical sections, locks, ordered regions and atomics that threads queue for."""

from collections.abc import Iterator

import numpy as np

from opari_py.advice.measured import hot_lines
from opari_py.advice.measured.facts import Facts, Loss
from opari_py.advice.model import Finding
from opari_py.analysis.call_tree import Part, part_of
from opari_py.analysis.causes import Cause
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.views import thread_label
from opari_py.model.roles import RegionRole
from opari_py.wording import count, counted, duration

# A wait shorter than this many empty visits is mostly the probes' own time.
_ABOVE_PROBES = 3
_SHORT_HOLD_S = 1e-6

_FIXES = {
    RegionRole.ORDERED: "Move all that needs no order out of the ordered block, or store the results and use them "
    "after the loop. If any thread may run any iteration, schedule(static, 1) lets neighbouring ones run side by side.",
    RegionRole.FLUSH: "If it only publishes one variable, an atomic read or write of that is cheaper.",
}
# By the atomic's clause.
_ATOMIC_FIXES = {
    "read": "If a loop reads it again and again, read it once before. Keep it off a cache line that is written.",
    "write": "If only the last value matters, let each thread write once. Keep it off the cache line of other data.",
    "compare": "If a plain read shows that the value would not change, skip the atomic.",
    "capture": "If it hands out numbers, take several at a time.",
}
_UPDATE_FIX = (
    "If it accumulates, and nothing reads the variable before the region ends, let each thread sum on its own and add "
    "its result once, as a reduction does."
)
_SHORT_FIX = (
    "If nothing reads its data before the region ends, use a reduction, or let each thread collect its updates and add "
    "them once. If it updates one number, and all other uses of that can be atomic too, use an atomic."
)
_LONG_FIX = "Move all that touches no shared data out of it. If it guards unrelated data, give those separate {}."


def find(facts: Facts) -> Iterator[Finding]:
    yield from _contention(facts)
    yield from _spin_waits(facts)


def _contention(facts: Facts) -> Iterator[Finding]:
    ledger, sums = facts.ledger, facts.ledger.sums
    for loss in facts.losses(Cause.LOCK):
        visits, timed = loss.sum(sums.visits), max(loss.sum(sums.timed_visits), 1)
        if loss.seconds < _ABOVE_PROBES * sums.visit_cost_s * timed or sums.threads_of.max() < 2:
            continue
        role = loss.region.role
        held_s = (loss.sum(sums.inclusive_s) - loss.sum(sums.wait_s)) / timed
        evidence = [f"{counted(visits, 'visit')}, each blocked for {duration(loss.seconds / max(visits, 1))}"]
        if role in (RegionRole.CRITICAL, RegionRole.ORDERED):
            evidence[0] += f" and then inside for {duration(held_s)}"
        if timed < visits:
            evidence.append(f"it was throttled: the price is scaled up from the {count(timed)} visits that were timed")
        if (behind_s := loss.sum(ledger.of(Cause.BEHIND_LOCK))) > 0.1 * loss.seconds:
            evidence.append(f"those that got through first wait another {duration(behind_s)} at the next barrier")
        evidence += _holders_lines(facts, loss)
        is_short = (held_s if role is RegionRole.CRITICAL else loss.seconds / max(visits, 1)) < _SHORT_HOLD_S
        general = _SHORT_FIX if is_short else _LONG_FIX.format("names" if role is RegionRole.CRITICAL else "locks")
        message = (
            "Threads compete for the same memory here."
            if part_of(loss.region) is Part.ATOMIC
            else "Threads pass here one at a time" + (", and very often." if is_short else ", and the others queue.")
        )
        if role is RegionRole.ATOMIC:
            general = next((fix for name, fix in _ATOMIC_FIXES.items() if loss.region.has_clause(name)), _UPDATE_FIX)
        yield Finding("lock-contention", loss.place, loss.seconds, message, _FIXES.get(role, general), tuple(evidence))


def _holders_lines(facts: Facts, loss: Loss) -> list[str]:
    """From samples. No region is open while a lock is held, so there it is all who worked meanwhile."""
    if not (lines := facts.lines) or part_of(loss.region) is not Part.LOCK:
        return []
    is_lock = loss.region.role is RegionRole.LOCK_WAIT
    paths = [facts.ledger.run.paths[path].parent for path in loss.paths] if is_lock else loss.paths
    blamed_s = lines.samples.lock_s * lines.on_paths(paths, with_inner=True)
    return hot_lines.while_others_waited(
        lines, blamed_s, "the working threads were in" if is_lock else "its holder was in"
    )


def _spin_waits(facts: Facts) -> Iterator[Finding]:
    run, nodes = facts.ledger.run, facts.ledger.run.nodes
    for loss in facts.losses(Cause.POLLING):
        visits = sum_by(nodes.thread, nodes.visits * np.isin(nodes.path, loss.paths), len(run.threads))
        most = thread_label(run, run.threads[int(visits.argmax())])
        yield Finding(
            "spin-wait",
            loss.place,
            loss.seconds,
            "Threads spin here, waiting for another thread to change what they read.",
            "The time is lost where that other thread works. Even out the stages, or let it hand over smaller pieces "
            "sooner.",
            (f"{counted(visits.sum(), 'read')}, {visits.max() / visits.sum():.0%} of them by {most}",),
        )
