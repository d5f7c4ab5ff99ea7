"""Names, in a finding about a region, the callers that most of its loss comes from."""

from dataclasses import replace

import numpy as np

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.analysis.callers import CallerRow
from opari_py.wording import counted, duration

# The figure that a kind of loss goes with, and its words. Other kinds go with the region's time.
_WAITING = ("wait_s", "the waiting")
_VISITS = ("visits", "the visits")
_MEASURES = {
    "load-imbalance": _WAITING,
    "lock-contention": _WAITING,
    "fork-join-overhead": _VISITS,
    "late-start": _VISITS,
    "barrier-overhead": _VISITS,
}
_NAMED, _NOTABLE = 3, 0.1


def with_callers(facts: Facts, finding: Finding) -> Finding:
    """A region with one caller and no label needs no more than its own place."""
    run, place = facts.ledger.run, finding.place
    if not place or not place.region or finding.caller or not len(run.shares):
        return finding
    regions = [(at, run.regions[path.region]) for at, path in enumerate(run.paths)]
    paths = [at for at, region in regions if region.id == place.region and region.label == place.label]
    wanted = np.isin(run.shares.path, paths)
    callers = np.unique(run.shares.caller[wanted]).tolist()
    if len(callers) < 2 and not any(run.callers[each].label for each in callers):
        return finding
    figure, words = _MEASURES.get(finding.code, ("inclusive_s", "its time"))
    whole = float(getattr(run.nodes, figure)[np.isin(run.nodes.path, paths)].sum())
    rows = sorted(facts.callers.rows(wanted), key=lambda row: -getattr(row, figure))
    if not whole or not rows or (len(rows) == 1 and not rows[0].reach.label):
        return finding
    named = [rows[0], *(row for row in rows[1:_NAMED] if getattr(row, figure) >= _NOTABLE * whole)]
    evidence = (f"{getattr(row, figure) / whole:.0%} of {words} {_comes_from(row)}" for row in named)
    return replace(finding, caller=rows[0].reach, evidence=(*finding.evidence, *evidence))


def _comes_from(row: CallerRow) -> str:
    source = f"is in the kernel {row.reach}" if row.reach.label else f"comes from {row.reach}"
    return f"{source} ({counted(row.visits, 'visit')}, {duration(row.inclusive_s)})"
