"""The back end for POMP2: which directives it has events for, and how each is written."""

import re
from dataclasses import dataclass, field, replace
from functools import partial

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Association, Directive, Trait, parse
from opari_py.directives.spelling import unknown_clauses
from opari_py.directives.splitting import CannotSplit, Split, is_parallel_compound
from opari_py.instrument.back_end import Candidate, Refusal, Strategy
from opari_py.instrument.conditions import UnsteadyBounds
from opari_py.instrument.model import Status
from opari_py.instrument.naming import Label
from opari_py.instrument.native import native_candidates
from opari_py.instrument.nesting import Node
from opari_py.instrument.pomp2.options import Opari2Options
from opari_py.instrument.strategy import Splitter, choose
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
_MACROS = dict.fromkeys(("single", "critical", "ordered"), "guarded") | {"atomic": "around", "flush": "around"}
_CONTROLS = ("inst init", "inst finalize", "inst on", "inst off")
_NO_EVENTS = Refusal(Status.DISABLED, "POMP2 has no events for it")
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Pomp2Region(Strategy):
    """What a macro of templates/pomp2/ sees. `event` is the word in its POMP2 calls."""

    site: Site
    event: str = ""
    handle: Handle | None = None
    # Its closing barrier is made explicit, and gets events.
    has_barrier: bool = False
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


class Pomp2BackEnd:
    def __init__(
        self,
        sites: tuple[Site, ...],
        labels: list[Label],
        family: str,
        splitter: Splitter | None,
        options: Opari2Options,
    ) -> None:
        self.family = family
        self.splitter = splitter and partial(_split_on_trust, splitter, options)
        self.options = options
        self.candidates = native_candidates(sites, labels, family)
        self.handle_count = 0
        self._user_regions: dict[str, Handle] = {}
        self._parents: list[Handle] = []
        self._sections: list[Handle] = []
        # Blocks in which nothing gets events.
        self._hidden: list[Span] = []
        # The teams and tasks around the current site, each with whether it has events.
        self._around: list[tuple[Site, bool]] = []
        for candidate in self.candidates:
            if _has_own_call(candidate.site):
                candidate.has_own_call, candidate.obstacle, candidate.enclosure = True, None, None

    def measure(self, candidate: Candidate[Site], refusal: Refusal | None) -> Pomp2Region | Refusal:
        site, kind = candidate.site, _kind(candidate.site)
        if kind == "task" and self.removes_task(candidate):
            return Pomp2Region("removed", site=site)
        self._hidden = [block for block in self._hidden if block.end > site.span.start]
        if any(block.holds(site.span.start) for block in self._hidden):
            return refusal or Refusal(Status.ENCLOSED, "nothing in the construct around it has events")
        self._around = [outer for outer in self._around if outer[0].end > site.span.start]
        is_unshared = self._around[-1][1] if self._around else "saves-all" not in site.hints
        # In Fortran, tasks without events would share the variables of a team or task that they start.
        would_race = site.declarations is not None and kind in ("parallel", "task") and self._around and not is_unshared
        has_events = not refusal and kind not in self.options.disabled and not would_race
        region = self.region(candidate, kind) if kind and has_events else None
        self.enter(site, kind, has_events=region is not None)
        return replace(region, shares_variables=not is_unshared) if region else refusal or self.no_events(candidate)

    def enter(self, site: Site, kind: str | None, has_events: bool) -> None:
        """Notes what a construct means for the directives inside it."""
        directive = site.directive
        if not site.block:
            return
        if directive.has_leaf("parallel", "task", "taskloop"):
            self._around.append((site, has_events))
        # A measurement system cannot take events from threads that it has not seen begin.
        is_team = directive.api == "omp" and directive.has_leaf("parallel")
        # Fortran's variables for a team or task would fall under the clause.
        has_default = site.declarations is not None and directive.has_clause("default")
        is_closed = Trait.SEALED in directive.traits or kind in self.options.opaque
        if is_closed or (not has_events and (is_team or has_default)):
            self._hidden.append(site.block)

    def no_events(self, candidate: Candidate[Site]) -> Refusal:
        """A team without events is worth a warning, since nothing inside it is measured either."""
        if candidate.directive.api != "omp" or candidate.directive.leaves[0].name != "parallel":
            return _NO_EVENTS
        reason = (choose(self.candidates[candidate], self.splitter).reason or "").partition(": ")[2]
        return Refusal(Status.SKIPPED, reason or _NO_EVENTS.reason, "no-pomp2-event")

    def removes_task(self, candidate: Candidate[Site]) -> bool:
        """Also says what the options ask to be said of a task."""
        site, tasks = candidate.site, self.options.tasks
        if "abort" in tasks or "warn" in tasks:
            severity = "error" if "abort" in tasks else "warning"
            candidate.diagnostics.append(Diagnostic(severity, "a task directive, see --omp-task", "task"))
        if site.directive.has_clause("untied") and "abort" in self.options.untied:
            candidate.diagnostics.append(Diagnostic("error", "an untied task, see --omp-task-untied", "untied-task"))
        is_plain = site.form is Form.LINE and site.block is not None and not (site.obstacle or site.is_conditional)
        return "remove" in tasks and is_plain

    def region(self, candidate: Candidate[Site], kind: str) -> Pomp2Region | None:
        site, name = candidate.site, candidate.directive.name
        if kind == "locks":
            return Pomp2Region("lock", site=site)
        if kind == "user":
            return self.user_region(site, candidate.id)
        if site.opacity and name in _WITH_INNER_EVENTS:
            return None
        if name == "section":
            return self.section(site)
        if kind == "task":
            return self.task(candidate)
        # The conditions for a split, and for an explicit barrier, are the same as with native probes.
        native = choose(self.candidates[candidate], self.splitter)
        if kind == "parallel":
            return self.team(site, native.split)
        if name in _WORKSHARING:
            macro, has_barrier = "around", native.macro == "worksharing"
        else:
            macro, has_barrier = _MACROS.get(kind, kind), kind == "single" and _may_drop_barrier(site)
        handle = self.handle(site, _event(name).lower())
        return Pomp2Region(macro, site=site, event=_event(name), handle=handle, has_barrier=has_barrier)

    def handle(self, site: Site, region_type: str) -> Handle:
        self.handle_count += 1
        handle = Handle(self.handle_count, site, site, region_type)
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

    def user_region(self, site: Site, id: str) -> Pomp2Region:
        name = site.directive.name
        if name in _CONTROLS:
            return Pomp2Region("control", site=site, event=name.removeprefix("inst ").capitalize())
        if id not in self._user_regions:
            self._user_regions[id] = self.handle(site, "userRegion")
        if name == "inst end":
            self._user_regions[id].last = site
        macro = "user_begin" if name == "inst begin" else "user_end"
        return Pomp2Region(macro, site=site, handle=self._user_regions[id])

    def section(self, site: Site) -> Pomp2Region | None:
        while self._sections and self._sections[-1].site.end <= site.span.start:
            self._sections.pop()
        if not self._sections:
            return None
        self._sections[-1].sections += 1
        return Pomp2Region("master", site=site, event="Section", handle=self._sections[-1])

    def team(self, site: Site, split: Split | None) -> Pomp2Region | None:
        if len(site.directive.leaves) > 1 and split is None:
            return None
        inner = split.inner_name if split else ""
        event = _event(inner) if inner in _WORKSHARING and _WORKSHARING[inner] not in self.options.disabled else ""
        handle = self.handle(site, "parallel" + event.lower())
        has_barrier = "implicit barrier" not in self.options.disabled
        region = Pomp2Region("team", split=split, site=site, event=event, handle=handle, has_barrier=has_barrier)
        extra = f" copyin({self.options.tpd})" if self.options.tpd else ""
        return _with_variables(region, parse("omp", split.outer) if split else site.directive, extra)

    def task(self, candidate: Candidate[Site]) -> Pomp2Region:
        site, directive = candidate.site, candidate.directive
        if directive.has_clause("untied") and "keep" not in self.options.untied:
            directive = replace(directive, clauses=tuple(each for each in directive.clauses if each.name != "untied"))
            if "no-warn" not in self.options.untied:
                candidate.warn("this task is made tied; see --omp-task-untied", "untied-task")
        event = "Untied_task" if directive.has_clause("untied") else "Task"
        region = Pomp2Region("task", site=site, event=event, handle=self.handle(site, "task"))
        return _with_variables(region, directive, "")


def _split_on_trust(splitter: Splitter, options: Opari2Options, node: Node) -> Split:
    try:
        return splitter(node)
    except UnsteadyBounds as doubt:
        if not options.trust_bounds:
            raise CannotSplit(f"{doubt}; if all threads find the same bounds, give --trust-bounds") from None
        return doubt.split


def _has_own_call(site: Site) -> bool:
    """POMP2 has a call for `inst init` and `finalize`, and renames a lock routine even inside an expression."""
    is_control = site.directive.name in ("inst init", "inst finalize") and not site.enclosure
    return not site.obstacle and (is_control or "in-expression" in site.hints)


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
    if single.is_conditional and single.closer:  # other branches may share the end directive
        return False
    return not any(part.has_clause("nowait", "copyprivate") or unknown_clauses(part) for part in single.directives)


def _with_variables(region: Pomp2Region, directive: Directive, extra: str) -> Pomp2Region:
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
