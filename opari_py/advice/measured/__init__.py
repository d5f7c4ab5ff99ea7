"""Findings from a run. A rule is a module with `find(facts)`, which yields every loss of its kind, however small."""

from collections import defaultdict
from dataclasses import replace

from opari_py.advice.measured import (
    compiling,
    cores,
    devices,
    imbalance,
    inside,
    locks,
    mpi,
    overheads,
    parallelism,
    scheduling,
    serial,
    unmeasured,
)
from opari_py.advice.measured.callers import with_callers
from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.wording import duration

RULES = (
    cores,
    imbalance,
    locks,
    parallelism,
    overheads,
    scheduling,
    serial,
    unmeasured,
    mpi,
    devices,
    compiling,
    inside,
)
# A thread without a core holds up all that wait for it, so these may be no more than its echo.
_WAITING_FOR_THREADS = (imbalance, locks, overheads, mpi)
_PLACES_NAMED = 3


def findings(facts: Facts) -> list[Finding]:
    lack = facts.ledger.lack
    found: list[Finding] = []
    for rule in RULES:
        least_s = lack.felt_s if rule in _WAITING_FOR_THREADS else 0
        found += (_with_its_price(each) for each in rule.find(facts) if _price(each) >= least_s)
    return [with_callers(facts, each) for each in worthwhile(found, facts.least_s)]


def worthwhile(found: list[Finding], least_s: float) -> list[Finding]:
    """Losses that are too small on their own make one finding for each kind, if they matter together."""
    large: list[Finding] = []
    small: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in found:
        is_large = _price(finding) >= least_s or finding.code == cores.CODE
        (large if is_large else small[finding.code, finding.message]).append(finding)
    return large + [_together(alike) for alike in small.values() if sum(map(_price, alike)) >= least_s]


def _with_its_price(finding: Finding) -> Finding:
    kind = "fork-join-overhead" if finding.code == "late-start" else finding.code
    return replace(finding, priced={(kind, finding.place.region): _price(finding)}) if finding.place else finding


def _price(finding: Finding) -> float:
    return finding.lost_s or 0.0


def _together(alike: list[Finding]) -> Finding:
    first, *others = sorted(alike, key=_price, reverse=True)
    named = ", ".join(f"{each.place or 'unmarked code'} ({duration(_price(each))})" for each in others[:_PLACES_NAMED])
    spread = f"{duration(_price(first))} of it is lost here, and the rest at {named}"
    spread += ", ..." * (len(others) > _PLACES_NAMED)
    evidence, lost_s = (spread, *first.evidence), sum(map(_price, alike))
    return replace(first, lost_s=lost_s, evidence=evidence, other_places=len(others), parts=tuple(alike))
