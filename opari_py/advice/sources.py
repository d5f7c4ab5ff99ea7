"""Adds what the sources show to what a run shows."""

from dataclasses import replace

from opari_py.advice.model import Advice, Finding, ranked
from opari_py.advice.pricing import Prices, has_measured, is_same_file
from opari_py.advice.remarks import Remarks
from opari_py.advice.source import Examined
from opari_py.analysis.ledger import Ledger
from opari_py.diagnostics import Diagnostic


def with_sources(advice: Advice, examined: Examined, remarks: Remarks) -> Advice:
    diagnostics = (*advice.diagnostics, *examined.diagnostics, *remarks.diagnostics)
    names = [source.name for source in examined.files]
    if not names:
        message = "holds no C, C++ or Fortran file with a directive"
        diagnostics += (Diagnostic("warning", message, "no-directives", examined.root),)
    if advice.run is None:
        unpriced = [each.finding for each in examined.suggestions] + [each.finding for each in remarks.found]
        return replace(advice, findings=ranked(unpriced), diagnostics=diagnostics)
    if names and not has_measured(advice.run, names):
        message = "the run measured none of these sources"
        diagnostics += (Diagnostic("warning", message, "other-sources", examined.root),)
    prices = Prices(Ledger(advice.run), names)
    findings = list(advice.findings)
    for finding in filter(None, (*map(prices.suggestion, examined.suggestions), *map(prices.remark, remarks.found))):
        # What the run found too keeps its measured price, and gains the source's more exact words.
        if (at := next((at for at, each in enumerate(advice.findings) if _is_same(each, finding)), None)) is None:
            findings.append(finding)
        else:
            findings[at] = replace(findings[at], fix=finding.fix, evidence=(*findings[at].evidence, *finding.evidence))
    return replace(advice, findings=ranked(findings), diagnostics=diagnostics)


def _is_same(one: Finding, other: Finding) -> bool:
    if one.code != other.code or not one.place or not other.place:
        return False
    return one.place.line == other.place.line and is_same_file(one.place.file, other.place.file)
