"""From timings and source text to findings: `advise(run)` gives an `Advice`."""

from dataclasses import replace
from math import ceil

from opari_py.advice import measured, summary
from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Advice, Finding, Place, ranked
from opari_py.analysis.efficiency import efficiencies
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.replay import Progress, megabytes_needed, replay
from opari_py.measurement.model import Run

__all__ = ["Advice", "Finding", "Place", "advise"]

LEAST_PERCENT = 2.0
LEAST_S = 0.01
MEMORY_MB = 400


def advise(
    run: Run, *, least_percent: float = LEAST_PERCENT, memory_mb: float = MEMORY_MB, progress: Progress | None = None
) -> Advice:
    """A loss is a finding from `least_percent` of the run's thread-seconds up. `memory_mb` is for the trace."""
    ledger = Ledger(run)
    for_waits_mb, for_all_mb = megabytes_needed(ledger.tree)
    has_room = run.streams and for_waits_mb <= memory_mb
    replayed = replay(ledger.tree, progress, with_path=for_all_mb <= memory_mb) if has_room else None
    notes = list(summary.notes(ledger))
    if run.streams and for_all_mb > memory_mb:
        left_out = "The critical path is" if has_room else "The wait states and the critical path are"
        notes.append(f"{left_out} left out of so long a trace; 'advise --memory {ceil(for_all_mb)}' gives all.")
    facts = Facts(ledger, replayed, max(least_percent / 100 * ledger.total_s, LEAST_S if least_percent else 0))
    time = {str(name): seconds for name, seconds in ledger.classes().items()}
    findings = ranked(measured.findings(facts))
    advice = Advice(run, findings, time, efficiencies(ledger), notes=tuple(notes))
    if not replayed:
        return advice
    return replace(
        advice,
        wait_states=summary.wait_states(ledger, replayed),
        critical_path=summary.steps(ledger, replayed),
        diagnostics=replayed.problems,
    )
