"""Adds what the sources show to what a run shows."""

from dataclasses import replace

from opari_py.advice.merging import merged
from opari_py.advice.model import Advice, ranked
from opari_py.advice.pricing import Prices, has_measured, places_of
from opari_py.advice.remarks import Remarks
from opari_py.advice.source import Examined
from opari_py.analysis.ledger import Ledger
from opari_py.diagnostics import Diagnostic
from opari_py.wording import plural


def with_sources(advice: Advice, examined: Examined, remarks: Remarks) -> Advice:
    diagnostics = (*advice.diagnostics, *examined.diagnostics, *remarks.diagnostics)
    names = [source.name for source in examined.files]
    if not names:
        message = "holds no C, C++ or Fortran file with a directive"
        diagnostics += (Diagnostic("warning", message, "no-directives", examined.root),)
    is_measured = advice.run is not None and has_measured(advice.run, names)
    if advice.run and names and not is_measured:
        message = "the run measured none of these sources"
        diagnostics += (Diagnostic("warning", message, "other-sources", examined.root),)
    if advice.run is None or not is_measured:
        unpriced = [each.finding for each in examined.suggestions] + [each.finding for each in remarks.found]
        return replace(advice, findings=ranked((*advice.findings, *unpriced)), diagnostics=diagnostics)

    prices = Prices(Ledger(advice.run), names)
    suggestions = [each for each in examined.suggestions if prices.has_run(each.saves)]
    remarked = [each for each in remarks.found if each.finding.is_done or prices.has_run(places_of(each))]
    priced = filter(None, (*map(prices.suggestion, suggestions), *map(prices.remark, remarked)))
    notes = advice.notes
    if left_out := len(examined.suggestions) + len(remarks.found) - len(suggestions) - len(remarked):
        what = plural(left_out, "finding")
        notes += (f"Left out: {what} about code that this run did not measure. 'advise --no-run' shows all.",)
    findings = ranked(merged(advice.findings, priced, advice.least_s))
    return replace(advice, findings=findings, notes=notes, diagnostics=diagnostics)
