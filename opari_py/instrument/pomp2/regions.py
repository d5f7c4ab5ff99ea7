"""Chooses, among the planned probes, those that POMP2 has events for, and how each is written."""

import re
from dataclasses import dataclass, field, replace

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Association, Directive, Trait, parse
from opari_py.directives.spelling import unknown_clauses
from opari_py.directives.splitting import Split, is_parallel_compound
from opari_py.instrument.conditions import ABOUT_BOUNDS
from opari_py.instrument.plan import Plan, Probe
from opari_py.instrument.pomp2.options import Options
from opari_py.languages.site import Form, Site, Span

_WORKSHARING = {
    "for": "for",
    "for simd": "for",
    "do": "for",
    "do simd": "for",
    "sections": "sections",
    "workshare": "workshare",
}
_PLAIN = ("parallel", "single", "master", "critical", "ordered", "atomic", "barrier", "flush", "task", "taskwait")
_WITH_INNER_EVENTS = ("parallel", "single", "master", "critical", "ordered", "task", "section")
_MACROS = {"critical": "guarded", "ordered": "guarded", "atomic": "around", "flush": "around"}
_CONTROLS = ("inst init", "inst finalize", "inst on", "inst off")
_MODIFIER = re.compile(r"\s*(?:parallel|task|strict)\s*:(?!:)", re.I)


@dataclass(eq=False, slots=True)
class Handle:
    """A region that the measurement system is told of. `last` is the site that ends it."""

    number: int
    site: Site
    last: Site
    region_type: str
    sections: int = 0
    ctc: str = ""
    # For a team or a task: the teams and tasks that it starts in its own code.
    children: list["Handle"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Region:
    """What a template sees. `macro` names it, and `event` is the word in its POMP2 calls."""

    site: Site
    macro: str
    event: str = ""
    handle: Handle | None = None
    # Its closing barrier is made explicit, and gets events.
    has_barrier: bool = False
    split: Split | None = None
    # For a team or a task: the directive anew, with variables for the expressions that POMP2 wants to know.
    rewritten: str = ""
    condition: str | None = None
    threads: str | None = None
    marker: str = ""
    # Fortran: other threads would share a variable of its program unit, since no clause of ours makes that private.
    shares_variables: bool = False

    @property
    def directive(self) -> Directive:
        return self.site.directive


@dataclass(slots=True)
class Chooser:
    options: Options
    regions: list[Region] = field(default_factory=list)
    handles: list[Handle] = field(default_factory=list)
    diagnostics: list[tuple[int, Diagnostic]] = field(default_factory=list)
    _user_regions: dict[str, Handle] = field(default_factory=dict)
    _parents: list[Handle] = field(default_factory=list)
    _sections: list[Handle] = field(default_factory=list)

    def choose(self, sites: tuple[Site, ...], plan: Plan) -> None:
        probes = {id(probe.site): probe for probe in plan.probes}
        hidden: list[Span] = []
        # The teams and tasks around the site, each with whether it has events.
        parents: list[tuple[Site, bool]] = []
        is_on = True
        for site in sites:
            name, probe = site.directive.name, probes.get(id(site))
            is_on = name == "instrument" or (is_on and name != "noinstrument")
            kind = _kind(site)
            if kind == "task" and not self.admit_task(site):
                continue
            hidden = [block for block in hidden if block.end > site.span.start]
            if any(block.holds(site.span.start) for block in hidden):
                continue
            parents = [parent for parent in parents if parent[0].end > site.span.start]
            has_parent = bool(parents) and parents[-1][1]
            # In Fortran, tasks without events would share the variables of a team or task that they start.
            would_race = site.declarations is not None and kind in ("parallel", "task") and parents and not has_parent
            region = None
            if is_on and kind and kind not in self.options.disabled and not would_race:
                region = self.region(site, kind, probe) if probe else self.unplanned(site, kind)
            if region:
                self.regions.append(
                    replace(region, shares_variables=not has_parent if parents else "saves-all" in site.hints)
                )
            if site.block and site.directive.has_leaf("parallel", "task", "taskloop"):
                parents.append((site, region is not None))
            is_unseen_team = not region and site.directive.api == "omp" and site.directive.has_leaf("parallel")
            if is_unseen_team and probe:
                self.report_team(site, probe)
            # A measurement system cannot take events from threads that it has not seen begin.
            hides = is_unseen_team or Trait.SEALED in site.directive.traits or kind in self.options.opaque
            # Fortran's variables for a team or task would fall under the clause.
            hides |= not region and site.declarations is not None and site.directive.has_clause("default")
            if site.block and hides:
                hidden.append(site.block)

    def say(self, site: Site, severity: str, message: str, code: str) -> None:
        self.diagnostics.append((site.span.start, Diagnostic(severity, message, code)))

    def report_team(self, site: Site, probe: Probe) -> None:
        if site.directive.leaves[0].name == "parallel":
            reason = (probe.strategy.reason or "").partition(": ")[2] or "POMP2 has no events for it"
            if reason.startswith(ABOUT_BOUNDS):
                reason += "; if all threads find the same bounds, give --trust-bounds"
            self.say(site, "warning", f"'{site.directive.name}' is left as it is: {reason}", "no-pomp2-event")

    def admit_task(self, site: Site) -> bool:
        tasks, untied = self.options.tasks, self.options.untied
        if "abort" in tasks or "warn" in tasks:
            self.say(site, "error" if "abort" in tasks else "warning", "a task directive, see --omp-task", "task")
        if site.directive.has_clause("untied") and "abort" in untied:
            self.say(site, "error", "an untied task, see --omp-task-untied", "untied-task")
        if "remove" in tasks and site.form is Form.LINE and site.block and not (site.obstacle or site.is_conditional):
            self.regions.append(Region(site, "removed"))
            return False
        return True

    def unplanned(self, site: Site, kind: str) -> Region | None:
        """POMP2 has calls for these, where the plan has no probes."""
        if site.directive.name in ("inst init", "inst finalize") and not (site.obstacle or site.enclosure):
            return Region(site, "control", site.directive.name.removeprefix("inst ").capitalize())
        if kind == "locks" and "in-expression" in site.hints and not site.obstacle:
            return Region(site, "lock")
        return None

    def region(self, site: Site, kind: str, probe: Probe) -> Region | None:
        name = site.directive.name
        if kind == "locks":
            return Region(site, "lock")
        if kind == "user":
            return self.user_region(site, probe)
        if site.opacity and name in _WITH_INNER_EVENTS:
            return None
        if name == "section":
            return self.section(site)
        if kind == "parallel":
            return self.team(site, probe.strategy.split)
        if kind == "task":
            return self.task(site)
        event = _event(name)
        handle = self.handle(site, event.lower())
        if name in _WORKSHARING:
            return Region(site, "worksharing", event, handle, probe.strategy.macro == "worksharing")
        return Region(site, _MACROS.get(kind, kind), event, handle, kind == "single" and _may_drop_barrier(site))

    def handle(self, site: Site, region_type: str) -> Handle:
        handle = Handle(len(self.handles) + 1, site, site, region_type)
        self.handles.append(handle)
        if region_type.endswith("sections"):
            self._sections.append(handle)
        if region_type.startswith(("parallel", "task")) and region_type != "taskwait":
            self._parents = [parent for parent in self._parents if parent.site.end > site.span.start]
            around = [each for each in self._parents if each.site.block and each.site.block.holds(site.span.start)]
            # Alternatives under #if end together.
            for parent in (each for each in around if each.site.end == around[-1].site.end):
                parent.children.append(handle)
            self._parents.append(handle)
        return handle

    def user_region(self, site: Site, probe: Probe) -> Region | None:
        name = site.directive.name
        if name in _CONTROLS:
            return Region(site, "control", name.removeprefix("inst ").capitalize())
        if name == "inst begin" and probe.id not in self._user_regions:
            self._user_regions[probe.id] = self.handle(site, "userRegion")
        handle = self._user_regions.get(probe.id)
        if handle is None:
            return None
        if name == "inst end":
            handle.last = site
        return Region(site, "user_begin" if name == "inst begin" else "user_end", "", handle)

    def section(self, site: Site) -> Region | None:
        while self._sections and self._sections[-1].site.end <= site.span.start:
            self._sections.pop()
        if not self._sections:
            return None
        self._sections[-1].sections += 1
        return Region(site, "section", "Section", self._sections[-1])

    def team(self, site: Site, split: Split | None) -> Region | None:
        if len(site.directive.leaves) > 1 and split is None:
            return None
        inner = split.inner_name if split else ""
        event = _event(inner) if inner in _WORKSHARING and _WORKSHARING[inner] not in self.options.disabled else ""
        handle = self.handle(site, "parallel" + event.lower())
        has_barrier = "implicit barrier" not in self.options.disabled
        region = Region(site, "team", event, handle, has_barrier, split)
        extra = f" copyin({self.options.tpd})" if self.options.tpd else ""
        return _with_variables(region, parse("omp", split.outer) if split else site.directive, extra)

    def task(self, site: Site) -> Region:
        directive = site.directive
        if directive.has_clause("untied") and "keep" not in self.options.untied:
            directive = replace(directive, clauses=tuple(each for each in directive.clauses if each.name != "untied"))
            if "no-warn" not in self.options.untied:
                self.say(site, "warning", "this task is made tied; see --omp-task-untied", "untied-task")
        event = "Untied_task" if directive.has_clause("untied") else "Task"
        return _with_variables(Region(site, "task", event, self.handle(site, "task")), directive, "")


def _kind(site: Site) -> str | None:
    """As --disable names it; None if POMP2 has no events for it."""
    directive = site.directive
    if directive.api == "pomp":
        return "user" if directive.name.startswith("inst ") else None
    if directive.api == "routine":
        return None if directive.name.endswith("_with_hint") else "locks"
    if directive.api != "omp" or (directive.name == "ordered" and directive.association is Association.NONE):
        return None
    if is_parallel_compound(directive):
        return "parallel"
    if directive.name == "section":
        return "sections"
    return directive.name if directive.name in _PLAIN else _WORKSHARING.get(directive.name)


def _event(name: str) -> str:
    return name.removesuffix(" simd").capitalize()


def _may_drop_barrier(single: Site) -> bool:
    parts = (single.directive, single.closer.directive) if single.closer else (single.directive,)
    if single.is_conditional and single.closer:  # other branches may share the end directive
        return False
    return not any(part.has_clause("nowait", "copyprivate") or unknown_clauses(part) for part in parts)


def _with_variables(region: Region, directive: Directive, extra: str) -> Region:
    """Moves the expressions of `if` and `num_threads` ahead of the directive, so that each is evaluated once."""
    assert region.handle
    expressions: dict[str, str] = {}
    words = [directive.name]
    for clause in directive.clauses:
        arguments = clause.arguments
        if clause.name not in ("if", "num_threads") or not arguments or any(len(each) > 1 for each in arguments.groups):
            words.append(str(clause))
            continue
        modifier = match[0] if (match := _MODIFIER.match(arguments.text)) else ""
        expressions[clause.name] = arguments.text.removeprefix(modifier)
        words.append(f"{clause.name}({modifier}pomp2_{clause.name}_{region.handle.number})")
    rewritten = " ".join(words) + extra
    return replace(region, rewritten=rewritten, condition=expressions.get("if"), threads=expressions.get("num_threads"))
