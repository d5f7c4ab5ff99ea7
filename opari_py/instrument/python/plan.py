"""Decides, for each directive of a Python module, whether it is measured and how, or why not. Edits nothing."""

from collections import Counter
from dataclasses import dataclass, replace

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Trait
from opari_py.directives.spelling import misspelt_clauses, nearest_directive
from opari_py.instrument.model import Entry, Source, Status
from opari_py.instrument.python.strategy import Strategy, choose, is_jitted
from opari_py.instrument.selection import Selection
from opari_py.languages.python.model import Dialect, Site, Translator
from opari_py.languages.site import Obstacle
from opari_py.model.descriptor import Descriptor, region_id

_USER_ENDS = ("inst end", "inst altend")
_SWITCHES = ("inst on", "inst off")


@dataclass(frozen=True, slots=True)
class Probe:
    site: Site
    id: str
    descriptor: Descriptor
    strategy: Strategy


@dataclass(frozen=True, slots=True)
class Plan:
    entries: tuple[Entry, ...]
    probes: tuple[Probe, ...]
    warnings: tuple[Diagnostic, ...]


def make_plan(sites: tuple[Site, ...], source: Source, selection: Selection) -> Plan:
    planner = _Planner(sites, source, selection)
    for index in range(len(sites)):
        planner.visit(index)
    return Plan(tuple(planner.entries), tuple(planner.probes), tuple(planner.warnings))


def _region_name(site: Site) -> str:
    argument = site.directive.argument
    return argument.text if argument else ""


class _Planner:
    def __init__(self, sites: tuple[Site, ...], source: Source, selection: Selection) -> None:
        self.sites = sites
        self.source = source
        self.selection = selection
        self.is_switched_off = False
        self.offloading = {
            site.scope for site in sites if site.dialect is Dialect.NUMBA and Trait.DEVICE in site.directive.traits
        }
        self.ordinals: Counter[tuple[str, str]] = Counter()
        self.around: list[Site] = []
        self.begins: dict[str, Probe | None] = {}
        self.entries: list[Entry] = []
        self.probes: list[Probe] = []
        self.warnings: list[Diagnostic] = []

    def warn(self, site: Site, code: str, message: str) -> None:
        self.warnings.append(Diagnostic("warning", message, code, self.source.shown_path, site.line, site.column))

    def visit(self, index: int) -> None:
        site = self.sites[index]
        directive = site.directive
        self.around = [outer for outer in self.around if outer.last >= site.line]
        if directive.api == "pomp" and directive.name in ("noinstrument", "instrument"):
            self.is_switched_off = directive.name == "noinstrument"
        if directive.is_end and site.obstacle:
            self.warn(site, site.obstacle.code, f"'{directive}' is left as it is: {site.obstacle.reason}")
        elif directive.name in _USER_ENDS:
            self.end_user_region(site)
        else:
            self.decide(self.with_its_end(index) if directive.name == "inst begin" else site)

    def with_its_end(self, index: int) -> Site:
        """A user region may end in another block, where its probes stand apart as they do in C."""
        site = self.sites[index]
        name = _region_name(site)
        if not name:
            return replace(site, obstacle=site.obstacle or Obstacle("bad-directive", "a user region needs a name"))
        if site.is_closed:
            return site
        ends = (end for end in self.sites[index:] if end.directive.name == "inst end" and _region_name(end) == name)
        end = next(ends, None)
        if end is None:
            return replace(site, obstacle=site.obstacle or Obstacle("unbalanced", "it has no 'inst end'"))
        # Whatever lies between the two may suspend or leave.
        site = replace(site, end_line=end.line, suspends=site.scope.can_suspend, escapes=True)
        if is_jitted(end):
            return replace(site, obstacle=Obstacle("jump-out", "it ends in another block, which numba compiles"))
        return replace(site, obstacle=site.obstacle or end.obstacle, enclosure=site.enclosure or end.enclosure)

    def end_user_region(self, site: Site) -> None:
        if _region_name(site) not in self.begins:
            self.warn(site, "unbalanced", f"'{site.directive}' has no 'inst begin'")
        begin = self.begins.get(_region_name(site))
        # A region within one block ends in a `finally`, however it is left.
        if begin and not begin.site.is_closed and not (site.obstacle or site.enclosure):
            self.probes.append(Probe(site, begin.id, begin.descriptor, Strategy("user_end")))

    def decide(self, site: Site) -> None:
        directive = site.directive
        id, descriptor = self.label(site)
        for message in misspelt_clauses(directive):
            self.warn(site, "unknown-clause", message)
        status, reason = self.verdict(site, id, descriptor)
        probe = None
        if status is Status.MEASURED:
            strategy = choose(site)
            descriptor, reason = replace(descriptor, flags=strategy.flags), strategy.reason
            self.probes.append(probe := Probe(site, id, descriptor, strategy))
        if probe or site.dialect is Dialect.NUMBA:
            self.around.append(site)
        if directive.name == "inst begin":
            self.begins[_region_name(site)] = probe
        if probe and directive.name in _SWITCHES:
            status = Status.DECLARATIVE
        self.entries.append(Entry(id, descriptor, status, reason, tuple(map(str, directive.clauses))))

    def label(self, site: Site) -> tuple[str, Descriptor]:
        directive = site.directive
        group = "user" if directive.api == "pomp" else "openmp"
        construct = name = kind = directive.name.lower()
        if directive.name == "inst begin":
            construct, name, kind = "user", _region_name(site), f"user {_region_name(site)}"
        elif directive.name == "critical" and directive.argument:
            name = f"critical({directive.argument.text})"
        elif site.is_prange:
            name = "prange"
        key = (site.scope.name, kind)
        id = region_id(self.source.name, *key, self.ordinals[key])
        self.ordinals[key] += 1
        place = (self.source.name, site.line, site.end_line)
        return id, Descriptor(group, construct, name, site.scope.name, *place, role=directive.role)

    def verdict(self, site: Site, id: str, descriptor: Descriptor) -> tuple[Status, str | None]:
        directive = site.directive
        if directive.leaves and not directive.is_executable:
            return Status.DECLARATIVE, None
        if self.is_switched_off:
            return Status.DISABLED, "in a noinstrument section"
        if refusal := self.selection.refusal(directive, id, descriptor):
            return Status.DISABLED, refusal
        if any(outer.dialect is Dialect.NUMBA for outer in self.around):
            return Status.ENCLOSED, "numba compiles the construct around it as a whole"
        if site.dialect is Dialect.NUMBA and directive.name.partition(" ")[0] in ("task", "taskloop"):
            return Status.ENCLOSED, "its time is in the parallel region that calls its function"
        if site.enclosure:
            return Status.ENCLOSED, site.enclosure
        if site.dialect is Dialect.OMP4PY and directive.name == "section" and site.header is None:
            return Status.ENCLOSED, "no probe may stand around it, nor in it as it is written"
        if obstacle := self.obstacle(site):
            self.warn(site, obstacle.code, f"'{directive.name}' is left as it is: {obstacle.reason}")
            return Status.SKIPPED, obstacle.reason
        return Status.MEASURED, None

    def obstacle(self, site: Site) -> Obstacle | None:
        directive = site.directive
        if site.obstacle:
            return site.obstacle
        if not directive.leaves:
            return Obstacle("unknown-directive", f"unknown directive{nearest_directive(directive)}")
        if self.around and site.last > self.around[-1].last:
            return Obstacle("unbalanced", f"it ends after the construct that begins on line {self.around[-1].line}")
        if site.scope.translator is Translator.CLOSED:
            return Obstacle("compiled-function", "its function is compiled for a place where no probe can run")
        if is_jitted(site) and (site.escapes or site.suspends):
            return Obstacle("jump-out", "control may jump out of it, and numba allows no 'try' to catch that")
        if is_jitted(site) and self.offloading and site.scope not in self.offloading:
            return Obstacle("device-code", "a target region may call its function")
        return None
