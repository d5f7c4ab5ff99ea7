"""Decides, for each directive, whether it is measured and how, or why not. Edits nothing."""

from dataclasses import dataclass, replace

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Trait
from opari_py.directives.spelling import misspelt_clauses, nearest_directive
from opari_py.instrument.model import Entry, Status
from opari_py.instrument.naming import Label, as_unicode
from opari_py.instrument.nesting import Node, nest
from opari_py.instrument.selection import Selection
from opari_py.instrument.strategy import Splitter, Strategy, choose
from opari_py.languages.site import Obstacle, Site
from opari_py.model.descriptor import Descriptor

_USER_ENDS = ("inst end", "inst altend")
_SWITCHES = ("inst on", "inst off")
_REJECTED = Obstacle("fallback", "the compiler fails with its probes, so it is NOT MEASURED")


@dataclass(frozen=True, slots=True)
class Probe:
    """A site that gets probes. `resumes` is the id of the untied task that goes on after it."""

    site: Site
    id: str
    descriptor: Descriptor
    strategy: Strategy
    resumes: str | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    """`warnings` pair an offset with a message that has no place yet."""

    entries: tuple[Entry, ...]
    probes: tuple[Probe, ...]
    warnings: tuple[tuple[int, Diagnostic], ...]


def make_plan(
    sites: tuple[Site, ...], labels: list[Label], selection: Selection, family: str, splitter: Splitter | None = None
) -> Plan:
    """`family` is `c` or `fortran`."""
    return _Planner(nest(sites), labels, selection, family, splitter).plan()


class _Planner:
    def __init__(
        self, nodes: list[Node], labels: list[Label], selection: Selection, family: str, splitter: Splitter | None
    ) -> None:
        self.splitter = splitter
        self.labels = dict(zip(nodes, labels, strict=True))
        self.selection = selection
        self.family = family
        self.is_switched_off = False
        self.begins: dict[Node, Node] = {}
        self.entries: list[Entry] = []
        self.probes: dict[Node, Probe] = {}
        self.warnings: list[tuple[int, Diagnostic]] = []

    def plan(self) -> Plan:
        self.pair_user_regions()
        for node in self.labels:
            name = node.site.directive.name
            if name in ("noinstrument", "instrument") and node.site.directive.api == "pomp":
                self.is_switched_off = name == "noinstrument"
            if name not in _USER_ENDS:
                self.decide(node)
            elif begin := self.probes.get(self.begins.get(node, node)):
                self.probes[node] = Probe(node.site, begin.id, begin.descriptor, Strategy("user_end"))
        return Plan(tuple(self.entries), tuple(self.probes.values()), tuple(self.warnings))

    def warn(self, node: Node, code: str, message: str) -> None:
        self.warnings.append((node.site.span.start, Diagnostic("warning", as_unicode(message), code)))

    def pair_user_regions(self) -> None:
        """Links each end to the latest begin of its name. Begins that one end closes are one region."""
        latest: dict[str, list[Node]] = {}
        closed: set[Node] = set()
        for node, label in self.labels.items():
            directive = node.site.directive
            if directive.name != "inst begin" and directive.name not in _USER_ENDS:
                continue
            name = label.descriptor.name
            key = name.lower() if self.family == "fortran" else name
            begins = latest.get(key, [])
            if not (directive.argument and directive.argument.text):
                node.obstacle = Obstacle("bad-directive", "a user region needs a name")
                if directive.name in _USER_ENDS:
                    self.warn(node, *node.obstacle)
            elif directive.name == "inst begin":
                if begins and begins[0] not in closed and begins[0].site.function == node.site.function:
                    self.labels[node] = label._replace(id=self.labels[begins[0]].id)
                    begins.append(node)
                else:
                    latest[key] = [node]
            elif not begins:
                self.warn(node, "unbalanced", f"'{directive}' has no 'inst begin'")
            else:
                self.begins[node] = begins[0]
                self.link(node, begins, closed)
        for node in self.labels:
            if node.site.directive.name == "inst begin" and node not in closed:
                node.obstacle = node.obstacle or Obstacle("unbalanced", "it has no 'inst end'")

    def link(self, end: Node, begins: list[Node], closed: set[Node]) -> None:
        for begin in begins:
            begin.obstacle = begin.obstacle or end.obstacle
            begin.enclosure = begin.enclosure or end.enclosure
            if end.site.directive.name == "inst end":
                closed.add(begin)
                id, descriptor = self.labels[begin]
                self.labels[begin] = Label(id, replace(descriptor, end_line=self.labels[end].descriptor.end_line))

    def decide(self, node: Node) -> None:
        directive = node.site.directive
        id, descriptor = self.labels[node]
        for message in misspelt_clauses(directive):
            self.warn(node, "unknown-clause", message)
        status, reason = self.verdict(node)
        if status is Status.MEASURED:
            strategy = choose(node, self.splitter)
            descriptor, reason = replace(descriptor, flags=strategy.flags), strategy.reason
            self.probes[node] = Probe(node.site, id, descriptor, strategy, self.resumed_task(node))
            if directive.name in _SWITCHES:
                status = Status.DECLARATIVE
        clauses = tuple(as_unicode(str(clause)) for clause in directive.clauses)
        if node.site.closer:
            clauses += tuple(as_unicode(str(clause)) for clause in node.site.closer.directive.clauses)
        self.entries.append(Entry(id, descriptor, status, reason and as_unicode(reason), clauses))

    def verdict(self, node: Node) -> tuple[Status, str | None]:
        directive = node.site.directive
        if directive.leaves and not directive.is_executable:
            return Status.DECLARATIVE, None
        if self.is_switched_off:
            return Status.DISABLED, "in a noinstrument section"
        if refusal := self.selection.refusal(directive, *self.labels[node]):
            return Status.DISABLED, refusal
        if foreign := next((leaf for leaf in directive.leaves if leaf.only not in (None, self.family)), None):
            return self.skip(node, Obstacle("unknown-directive", f"this language has no '{foreign.name}' directive"))
        if not directive.leaves:
            unknown = Obstacle("unknown-directive", f"unknown directive{nearest_directive(directive)}")
            return self.skip(node, node.site.obstacle or unknown)
        if node.enclosure:
            return Status.ENCLOSED, node.enclosure
        if self.labels[node].id in self.selection.rejected:
            return self.skip(node, _REJECTED)
        if node.obstacle:
            return self.skip(node, node.obstacle)
        if directive.leaves[0].probes == "none":
            return Status.ENCLOSED, f"'{directive.leaves[0].name}' is part of the construct around it"
        return Status.MEASURED, None

    def skip(self, node: Node, obstacle: Obstacle) -> tuple[Status, str]:
        self.warn(node, obstacle.code, f"'{node.site.directive.name}' is left as it is: {obstacle.reason}")
        return Status.SKIPPED, obstacle.reason

    def resumed_task(self, node: Node) -> str | None:
        if Trait.SCHEDULES not in node.site.directive.traits:
            return None
        task = self.probes.get(node.nearest("task", "taskloop", "parallel") or node)
        return task.id if task and "untied" in task.strategy.flags else None
