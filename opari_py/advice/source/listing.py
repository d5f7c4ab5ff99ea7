"""A source file with its directives, as the rules read it, and what a rule makes of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from opari_py.advice.model import Finding, Place
from opari_py.advice.source.layout import DirectiveLayout
from opari_py.analysis.causes import Cause
from opari_py.directives import Directive
from opari_py.directives.spelling import why_not_understood
from opari_py.directives.splitting import listed
from opari_py.equivalence import Replacement
from opari_py.instrument.model import Source
from opari_py.instrument.naming import as_unicode
from opari_py.instrument.nesting import Node, nest
from opari_py.instrument.pipeline import dialect_of, scannable
from opari_py.languages.positions import Positions
from opari_py.languages.site import Form, Site, Span
from opari_py.languages.source_file import Loop, SourceFile, names_in


class Unproved(NamedTuple):
    """Why there is no patch, and what the user must know to be so before making the change."""

    reason: str
    condition: str


@dataclass(frozen=True, slots=True)
class Suggestion:
    """The change can save at most what `causes` cost at `saves`. It has `edits` only if they are provably safe.

    With a run, it holds only if those constructs were executed `least_executions` times.
    """

    finding: Finding
    saves: tuple[Place, ...]
    causes: tuple[Cause, ...]
    edits: tuple[Replacement, ...] = ()
    least_executions: int = 0

    def unless_proved(self, *doubts: Unproved | None) -> "Suggestion":
        """The same, with its fix put under these conditions."""
        unproved = [each for each in doubts if each]
        reasons = dict.fromkeys(f"no patch: {as_unicode(each.reason)}" for each in unproved)
        fix = provided((each.condition for each in unproved), self.finding.fix)
        return replace(self, finding=replace(self.finding, fix=fix, evidence=(*self.finding.evidence, *reasons)))


def edits_of(suggestions: Iterable[Suggestion]) -> list[Replacement]:
    """In the order of the text."""
    return sorted((edit for each in suggestions for edit in each.edits), key=lambda edit: (edit.start, edit.end))


class SiteListing:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.data.decode("latin-1")
        dialect = dialect_of(source.language, source.line_length)
        lines = scannable(self.text, dialect)
        self.form = dialect.form
        self._scan = scan = dialect.scan(lines)
        self.nodes = [node for node in nest(scan.sites) if node.site.directive.leaves]
        self._positions = Positions(lines, scan.markers)
        # Patches count lines by their line feeds.
        self._has_plain_lines = lines == self.text
        self.layout = DirectiveLayout(lines, dialect)

    @property
    def is_readable(self) -> bool:
        return self._scan.source_file is not None

    @cached_property
    def file(self) -> SourceFile:
        """Only for a listing that is readable, as one with nodes is."""
        assert self._scan.source_file
        return self._scan.source_file()

    def names_used(self, site: Site) -> set[str]:
        """In its code, its clauses and those of the directives inside it."""
        nodes = self.within(Span(site.span.start, site.end))
        clauses = " ".join(str(part) for node in nodes for part in node.site.directives)
        named = names_in(self.file.fold(clauses))
        expanded = (self.file.abbreviations.get(name, set()) for name in named)
        return named.union(self.file.names_used(block_of(site)), *expanded)

    def line(self, offset: int) -> int:
        return self._positions.at(offset).line

    def place(self, site: Site, last: Site | None = None) -> Place:
        first, end = self.line(site.span.start), self.line((last or site).end - 1)
        return Place(self.source.name, first, max(first, end), site.directive.name, as_unicode(site.function))

    def constructs(self, *first_leaves: str, api: str = "omp") -> list[Node]:
        return [
            node
            for node in self.nodes
            if node.site.directive.api == api and node.site.directive.leaves[0].name in first_leaves and node.site.block
        ]

    def within(self, span: Span) -> list[Node]:
        first, last = (bisect_left(self.nodes, offset, key=lambda node: node.site.span.start) for offset in span)
        return self.nodes[first:last]

    def neighbours(self) -> Iterator[tuple[Node, Node]]:
        """Constructs of which the second runs straight after the first, whenever the first does."""
        siblings = defaultdict(list)
        for node in self.nodes:
            siblings[node.around].append(node)
        for nodes in siblings.values():
            for first, second in pairwise(nodes):
                one, other = first.site, second.site
                if (
                    one.end <= other.span.start
                    and not (one.obstacle or other.obstacle or one.is_conditional)
                    and self.file.is_empty(Span(one.end, other.span.start))
                    and self.file.begins_statement(one.span.start)
                    and self.file.loops_around(one.span) == self.file.loops_around(other.span)
                ):
                    yield first, second

    def serial_loops(self, node: Node) -> list[Loop]:
        """The loops around a construct that stand inside the same constructs, but for data regions. Outermost first."""
        outers = (outer.site for outer in node.around if not outer.site.directive.has_leaf("target data", "data"))
        limit = max((site.block.start for site in outers if site.block), default=-1)
        return [loop for loop in self.file.loops_around(node.site.span) if loop.span.start > limit]

    def doubt(self, site: Site) -> str | None:
        """Why the text may not show all that the compiler reads there."""
        if site.obstacle or site.opacity:
            return site.obstacle.reason if site.obstacle else site.opacity
        if site.is_conditional:
            return "the preprocessor chooses the directive"
        if reason := why_not_understood(*site.directives):
            return reason
        starts_line = not self.text[self.layout.line_start(site.span.start) : site.span.start].strip()
        if site.form is not Form.LINE or not starts_line or not self._has_plain_lines:
            return "the directive does not stand on lines of its own"
        return None

    def variables(self, directive: Directive, *clauses: str) -> set[str]:
        """The names that those clauses list, without array sections."""
        return set(listed(directive.clauses, clauses, self.file.is_fortran))


def block_of(site: Site) -> Span:
    assert site.block
    return site.block


def provided(conditions: Iterable[str], order: str) -> str:
    """An order as it is, or as a sentence that begins with its conditions."""
    joined = ", and if ".join(dict.fromkeys(conditions))
    return as_unicode(f"If {joined}, {order[0].lower()}{order[1:]}" if joined else order)
