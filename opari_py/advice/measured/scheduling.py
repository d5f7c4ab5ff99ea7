"""Loops whose chunks are so small that handing them out costs much beside their work."""

from collections.abc import Iterator

from opari_py.advice.measured.facts import Facts
from opari_py.advice.measured.imbalance import ANY_THREAD
from opari_py.advice.measured.loops import loop_facts
from opari_py.advice.measured.overheads import NOTABLE
from opari_py.advice.model import Finding
from opari_py.analysis.causes import Cause
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.wording import counted, duration

# With this many chunks for each thread, a dynamic schedule still evens the work out.
_CHUNKS_PER_THREAD = 16


def find(facts: Facts) -> Iterator[Finding]:
    ledger = facts.ledger
    for loss in facts.losses(Cause.SCHEDULING):
        if loss.seconds < NOTABLE * loss.sum(ledger.sums.inclusive_s):
            continue
        loop, chunks = loop_facts(facts, loss), loss.sum(ledger.sums.tally(TallyKind.CHUNKS, "count"))
        evidence = (
            f"{counted(chunks, 'chunk')}; fetching one takes {duration(loss.seconds / chunks)}, and the rest of its "
            f"time is {duration(loss.sum(ledger.of(Cause.WORK)) / chunks)}",
            str(loop),
        )
        size = (loop.trips or 0) // (_CHUNKS_PER_THREAD * loop.threads)
        fix = f"If the iterations cost about the same, {loop.use('static')}."
        if loop.kind == "static":
            written = "prange's arguments" if loop.is_of_cython else "the clause"
            fix = f"{ANY_THREAD}, drop the chunk size from {'OMP_SCHEDULE' if loop.is_set_at_run_time else written}."
        elif size > 2 * (loop.chunk or 1):
            fix += f" If not, {loop.use(loop.kind or 'dynamic', size)}."
        message = "The iterations are handed out in pieces so small that fetching them costs much of the time."
        yield Finding("scheduling-overhead", loss.place, loss.seconds, message, fix, tuple(filter(None, evidence)))
