"""From timings and source text to findings: `advise(run)` gives an `Advice`."""

from dataclasses import replace

from opari_py.advice import measured, summary
from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Advice, Finding, Place, ranked
from opari_py.analysis.efficiency import efficiencies
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.replay import Progress, replay
from opari_py.measurement.model import Run

__all__ = ["Advice", "Finding", "Place", "advise"]

LEAST_PERCENT = 2.0
LEAST_S = 0.01


def advise(run: Run, *, least_percent: float = LEAST_PERCENT, progress: Progress | None = None) -> Advice:
    """A loss is a finding from `least_percent` of the run's thread-seconds up."""
    ledger = Ledger(run)
    replayed = replay(ledger.tree, progress) if run.streams else None
    facts = Facts(ledger, replayed, max(least_percent / 100 * ledger.total_s, LEAST_S if least_percent else 0))
    time = {str(name): seconds for name, seconds in ledger.classes().items()}
    findings = ranked(measured.findings(facts))
    advice = Advice(run, findings, time, efficiencies(ledger), notes=tuple(summary.notes(ledger)))
    if not replayed:
        return advice
    return replace(
        advice,
        wait_states=summary.wait_states(ledger, replayed),
        critical_path=summary.steps(ledger, replayed),
        diagnostics=replayed.problems,
    )
