"""From timings and source text to findings: `advise(run)` gives an `Advice`."""

from opari_py.advice import measured
from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Advice, Finding, Place
from opari_py.analysis.efficiency import efficiencies
from opari_py.analysis.ledger import Ledger
from opari_py.measurement.model import Run

__all__ = ["Advice", "Finding", "Place", "advise"]

LEAST_PERCENT = 2.0
LEAST_S = 0.01


def advise(run: Run, *, least_percent: float = LEAST_PERCENT) -> Advice:
    """A loss is a finding from `least_percent` of the run's thread-seconds up."""
    ledger = Ledger(run)
    facts = Facts(ledger, max(least_percent / 100 * ledger.total_s, LEAST_S))
    findings = sorted(measured.findings(facts), key=lambda finding: -(finding.lost_s or 0))
    time = {str(name): seconds for name, seconds in ledger.classes().items()}
    return Advice(run, tuple(findings), time, efficiencies(ledger))
