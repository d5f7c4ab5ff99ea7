"""Makes one finding of those that price the same seconds."""

from collections.abc import Iterable
from dataclasses import replace

from opari_py.advice.measured import worthwhile
from opari_py.advice.model import Finding

# A change to the source would not mend what these have found, so its price would be a wrong one.
_NOT_THE_SOURCES_FAULT = ("late-start",)


def merged(measured: Iterable[Finding], from_source: Iterable[Finding], least_s: float) -> list[Finding]:
    """A finding from the source has the more exact words, so it takes in what the run found at its places."""
    from_run = [part for finding in measured for part in finding.parts or (finding,)]
    kept: list[Finding] = []
    for finding in sorted(from_source, key=lambda each: (not each.has_patch, -(each.lost_s or 0))):
        same = [each for each in from_run if _overlap(each, finding)]
        if any(each.code in _NOT_THE_SOURCES_FAULT for each in same):
            finding, same = replace(finding, lost_s=0.0, is_bound=False, priced={}), []
        from_run = [each for each in from_run if each not in same]
        for each in same:
            finding = _with_measured(finding, each)
        if (at := next((at for at, each in enumerate(kept) if _overlap(each, finding)), None)) is None:
            kept.append(finding)
        else:
            kept[at] = _with_other_change(kept[at], finding)
    return worthwhile(from_run, least_s) + kept


def _overlap(one: Finding, other: Finding) -> bool:
    return not one.priced.keys().isdisjoint(other.priced)


def _with_measured(finding: Finding, measured: Finding) -> Finding:
    priced = {**finding.priced, **measured.priced}
    return replace(
        finding,
        lost_s=sum(priced.values()),
        priced=priced,
        is_bound=finding.is_bound and measured.code != finding.code,
        evidence=(*measured.evidence, *finding.evidence) if not finding.also else finding.evidence,
        also=_codes(finding, measured),
        caller=finding.caller or measured.caller,
    )


def _with_other_change(finding: Finding, other: Finding) -> Finding:
    priced = {**other.priced, **finding.priced}
    evidence = f"{other.code} at {other.place} would save some of the same time. {other.fix}"
    return replace(
        finding,
        lost_s=sum(priced.values()),
        priced=priced,
        evidence=(*finding.evidence, evidence),
        also=_codes(finding, other),
        has_patch=finding.has_patch or other.has_patch,
    )


def _codes(finding: Finding, other: Finding) -> tuple[str, ...]:
    return tuple(code for code in dict.fromkeys((*finding.also, other.code, *other.also)) if code != finding.code)
