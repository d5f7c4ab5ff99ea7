"""The places from which a program calls MPI."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding, Place
from opari_py.analysis.call_tree import Part
from opari_py.analysis.caller_names import Reach
from opari_py.analysis.path_sums import ratio, sum_by
from opari_py.measurement.model import NO_CALLER, Nodes, Seconds, Shares


class ByRank(NamedTuple):
    visits: Seconds
    seconds: Seconds


@dataclass(slots=True)
class CallSite:
    """One call in the source. `by_rank` has its figures on each call path, and `whole_s` those paths' time."""

    place: Place
    reach: Reach
    callers: list[int] = field(default_factory=list)
    by_rank: dict[int, ByRank] = field(default_factory=dict)
    whole_s: dict[int, float] = field(default_factory=dict)

    @property
    def paths(self) -> list[int]:
        return list(self.by_rank)

    @property
    def shares_of_paths(self) -> Seconds:
        own_s = np.array([ranks.seconds.sum() for ranks in self.by_rank.values()])
        return ratio(own_s, np.array(list(self.whole_s.values())))

    def name_in(self, finding: Finding) -> Finding:
        if not (self.reach.name or self.reach.place):
            return finding
        where = () if self.reach.line else (f"it is called from {self.reach}; with -g this would be a line",)
        return replace(finding, caller=self.reach, evidence=(*finding.evidence, *where))


def call_sites(facts: Facts) -> list[CallSite]:
    """A call without a line of its own takes that of the nearest region around it."""
    run, tree = facts.ledger.run, facts.ledger.tree
    rank, is_mpi = np.array([thread.rank for thread in run.threads]), tree.where(Part.MPI)

    def by_rank(rows: Nodes | Shares) -> Seconds:
        figures = (rows.visits, rows.exclusive_s + rows.wait_s)
        return np.stack([sum_by(rank[rows.thread], each, rank.max() + 1) for each in figures])

    all_nodes, all_shares = run.nodes.pick(is_mpi[run.nodes.path]), run.shares.pick(is_mpi[run.shares.path])
    sites: dict[tuple[Place, Reach], CallSite] = {}
    for path in np.unique(all_nodes.path).tolist():
        whole, shares = by_rank(all_nodes.pick(all_nodes.path == path)), all_shares.pick(all_shares.path == path)
        callers = defaultdict(list, {Reach(): [NO_CALLER]})
        for caller in np.unique(shares.caller).tolist():
            callers[facts.callers.reach(path, caller)].append(caller)
        figures = {reach: by_rank(shares.pick(np.isin(shares.caller, each))) for reach, each in callers.items()}
        figures[Reach()] += np.maximum(whole - by_rank(shares), 0)
        for reach in (reach for reach, each in figures.items() if each[0].any() or len(figures) == 1):
            place = _place(facts, path, reach)
            site = sites.setdefault((place, reach), CallSite(place, reach))
            site.callers += callers[reach]
            site.by_rank[path], site.whole_s[path] = ByRank(*figures[reach]), float(whole[1].sum())
    return list(sites.values())


def _place(facts: Facts, path: int, reach: Reach) -> Place:
    call, around = facts.ledger.tree.region(path), facts.ledger.tree.source_of(path)
    place = replace(Place.of(around or call), label=call.name)
    if not reach.line:
        return place
    return replace(place, file=reach.file, line=reach.line, end_line=reach.line, function=reach.function)
