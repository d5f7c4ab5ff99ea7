"""The back end for opari-py's own probes in C, C++ and Fortran."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from opari_py.directives import Trait
from opari_py.instrument.back_end import Candidate, Refusal, Strategy
from opari_py.instrument.iteration_probes import IterationBodies
from opari_py.instrument.loop_shapes import divides_by_threads, literal_trips, polls
from opari_py.instrument.model import Status
from opari_py.instrument.naming import Label
from opari_py.instrument.nesting import Node, nest
from opari_py.instrument.strategy import Splitter, choose
from opari_py.languages.site import Obstacle, Site
from opari_py.languages.source_file import SourceFile
from opari_py.model.descriptor import CYTHON, IMPLIED
from opari_py.model.roles import RegionRole


class NativeBackEnd:
    """Without a `splitter`, no combined directive is rewritten."""

    def __init__(
        self,
        sites: Sequence[Site],
        labels: list[Label],
        family: str,
        splitter: Splitter | None,
        read_file: Callable[[], SourceFile] | None = None,
        by_iteration: bool = False,
    ) -> None:
        self.read_file = read_file and cache(read_file)
        self.bodies = IterationBodies(self.read_file(), sites) if by_iteration and self.read_file else None
        self.family = family
        self.splitter = splitter
        self.candidates = native_candidates(sites, labels, family)
        self.untied_ids: dict[Node, str] = {}

    def measure(self, candidate: Candidate[Site], refusal: Refusal | None) -> Strategy | Refusal:
        if refusal:
            return refusal
        node, descriptor = self.candidates[candidate], candidate.descriptor
        if IMPLIED in descriptor.flags:
            return Refusal(Status.DECLARATIVE)  # The user wrote none, so none is missing.
        strategy = self.with_loop_shape(choose(node, self.splitter), node.site)
        if CYTHON in descriptor.flags:
            # The loop inside has no probes, so the hooks must see its waiting, as in a combined construct.
            strategy = Strategy("combined_team") if descriptor.role is RegionRole.TEAM_LOOP else strategy
            strategy = replace(strategy, flags=(*strategy.flags, CYTHON))
        elif self.bodies and "outside" not in strategy.flags:
            body = self.bodies.of(node.site)
            if body or descriptor.role in (RegionRole.TEAM, RegionRole.TASK, RegionRole.TASKLOOP):
                strategy = replace(strategy, flags=(*strategy.flags, "iterations"), iteration_body=body)
        if "untied" in strategy.flags:
            self.untied_ids[node] = candidate.descriptor.probe_id(candidate.id)
        if Trait.SCHEDULES in candidate.directive.traits and (task := node.nearest("task", "taskloop", "parallel")):
            return replace(strategy, resumes=self.untied_ids.get(task))
        return strategy

    def with_loop_shape(self, strategy: Strategy, site: Site) -> Strategy:
        role = site.directive.role
        if self.read_file and role in (RegionRole.LOOP, RegionRole.TEAM_LOOP):
            trips = literal_trips(site, self.read_file())
            return strategy if trips is None else replace(strategy, trips=str(trips))
        if self.read_file and role is RegionRole.TEAM and divides_by_threads(site, self.read_file()):
            return replace(strategy, flags=(*strategy.flags, "spmd"))
        only_reads = role is RegionRole.FLUSH or (role is RegionRole.ATOMIC and site.directive.has_clause("read"))
        if self.read_file and only_reads and polls(site, self.read_file()):
            return replace(strategy, flags=(*strategy.flags, "polls"))
        return strategy


def native_candidates(sites: Sequence[Site], labels: list[Label], family: str) -> dict[Candidate[Site], Node]:
    """A candidate for each site of a C or Fortran file, with its place among the others."""
    return {_candidate(node, label, family): node for node, label in zip(nest(sites), labels, strict=True)}


def _candidate(node: Node, label: Label, family: str) -> Candidate[Site]:
    site, leaves = node.site, node.site.directive.leaves
    obstacle, enclosure = node.obstacle, node.enclosure
    # A directive that the compiler may not know is worth its warning wherever it stands.
    if foreign := next((leaf for leaf in leaves if leaf.only not in (None, family)), None):
        obstacle, enclosure = Obstacle("unknown-directive", f"this language has no '{foreign.name}' directive"), None
    elif not leaves:
        obstacle, enclosure = site.obstacle, None
    elif leaves[0].probes == "none" and not obstacle:
        enclosure = enclosure or f"'{leaves[0].name}' is part of the construct around it"
    return Candidate(site, site.directive, *label, obstacle, enclosure, site.closer.directive if site.closer else None)
