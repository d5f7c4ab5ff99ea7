"""Findings from a run. A rule is a module with `find(facts)`, which yields every loss of its kind, however small."""

from collections import defaultdict
from dataclasses import replace

from opari_py.advice.measured import devices, imbalance, locks, mpi, overheads, parallelism, serial
from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.wording import duration

RULES = (imbalance.find, locks.find, parallelism.find, overheads.find, serial.find, mpi.find, devices.find)
_PLACES_NAMED = 3


def findings(facts: Facts) -> list[Finding]:
    """Losses that are too small on their own make one finding for each kind, if they matter together."""
    large: list[Finding] = []
    small: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in (finding for rule in RULES for finding in rule(facts)):
        (large if _price(finding) >= facts.least_s else small[finding.code, finding.message]).append(finding)
    return large + [_together(alike) for alike in small.values() if sum(map(_price, alike)) >= facts.least_s]


def _price(finding: Finding) -> float:
    return finding.lost_s or 0.0


def _together(alike: list[Finding]) -> Finding:
    first, *others = sorted(alike, key=_price, reverse=True)
    named = ", ".join(f"{each.place or 'unmarked code'} ({duration(_price(each))})" for each in others[:_PLACES_NAMED])
    spread = f"{duration(_price(first))} of it is lost here, and the rest at {named}"
    spread += ", ..." * (len(others) > _PLACES_NAMED)
    return replace(first, lost_s=sum(map(_price, alike)), evidence=(spread, *first.evidence), other_places=len(others))
