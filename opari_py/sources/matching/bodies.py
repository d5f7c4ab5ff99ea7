"""Each function of a file as a tree of statements, with its directives in their places."""

import tokenize
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from opari_py.directives import Association, Directive
from opari_py.instrument.model import Entry, Source
from opari_py.instrument.pipeline import dialect_of, scannable
from opari_py.languages import kinds
from opari_py.languages.positions import Positions
from opari_py.languages.site import Span
from opari_py.languages.sketch import Definition, Sketch
from opari_py.sources.matching.guards import Guard, read_guards


@dataclass(eq=False)
class Statement:
    """`index` is its place among all those of its function, and `end` the index after the last one in its body."""

    words: tuple[str, ...]
    line: int
    has_body: bool
    is_loop: bool
    parent: "Statement | None"
    index: int
    end: int
    # What the directives mean that govern it but not its parent, or that stand alone in its body.
    marks: tuple[Hashable, ...] = ()

    @property
    def text(self) -> str:
        return "".join(self.words)

    def ancestors(self) -> Iterator["Statement"]:
        parent = self.parent
        while parent:
            yield parent
            parent = parent.parent


@dataclass(eq=False)
class Placed:
    """A directive. `code` has the indices of what it governs. If that is nothing, it starts at what comes next."""

    entry: Entry
    association: Association
    code: range
    # The innermost statement in whose body it stands, and the directives around it from the outermost.
    parent: Statement | None
    around: tuple["Placed", ...]
    directive: Directive | None
    # What the preprocessor must find true to keep it, apart from what holds for its whole function.
    conditions: frozenset[str] = frozenset()

    @cached_property
    def meaning(self) -> Hashable:
        return self.kind, frozenset(clauses_of(self.entry))

    @cached_property
    def kind(self) -> Hashable:
        return self.entry.descriptor.group, _folded(self.entry, self.entry.descriptor.name)


@dataclass(eq=False)
class Body:
    """A function, or the code of a file that is in none."""

    file: str
    name: str
    statements: list[Statement] = field(default_factory=list)
    directives: list[Placed] = field(default_factory=list)


class _Extent(NamedTuple):
    """Where a directive stands, and the code that it governs."""

    line: int
    start: int
    block: Span | None
    directive: Directive | None


class _Reading(NamedTuple):
    sketch: Sketch
    extents: list[_Extent]
    line_at: Callable[[int], int]
    guards: Sequence[Guard] = ()


def clauses_of(entry: Entry) -> dict[str, str]:
    """Each clause as written, by its spelling without what does not matter."""
    return {"".join(_folded(entry, clause).split()): clause for clause in entry.clauses}


def _folded(entry: Entry, text: str) -> str:
    return text if kinds.language_of(entry.descriptor.file) in (kinds.C, kinds.PYTHON) else text.lower()


def read_bodies(source: Source, entries: Sequence[Entry]) -> list[Body]:
    """`source` has no probes. Functions without directives are there too, since one may gain or lose them all."""
    reading = _read_python(source) if source.language == kinds.PYTHON else _read_native(source)
    definitions, steps = reading.sketch
    extents = list(_extents_of(entries, reading.extents))
    bodies = {each: Body(source.name, each.name) for each in definitions}
    outside = Body(source.name, "")
    spans: dict[Body, list[Span]] = defaultdict(list)
    for step, holder in zip(steps, _holders(definitions, (each.span.start for each in steps)), strict=True):
        body = bodies[holder] if holder else outside
        parent = _innermost(body, spans[body], step.span.start, len(body.statements))
        line, index = reading.line_at(step.span.start), len(body.statements)
        body.statements.append(Statement(step.words, line, step.has_body, step.is_loop, parent, index, index + 1))
        spans[body].append(step.span)
        for ancestor in body.statements[-1].ancestors():
            ancestor.end = index + 1
    blocks: dict[Placed, Span] = {}
    holders = _holders(definitions, (extent.start for extent in extents))
    for entry, extent, holder in zip(entries, extents, holders, strict=True):
        body = bodies[holder] if holder else outside
        blocks = {outer: block for outer, block in blocks.items() if block.end > extent.start}
        around = tuple(outer for outer, block in blocks.items() if block.holds(extent.start))
        body.directives.append(placed := _place(entry, extent, body, spans[body], around))
        whole = holder.span if holder else _cover(spans[outside] or [Span(extent.start, extent.start)])
        placed.conditions = _conditions(reading.guards, extent.start, whole)
        if extent.block:
            blocks[placed] = extent.block
    return [*bodies.values(), outside]


def _cover(spans: list[Span]) -> Span:
    return Span(spans[0].start, spans[-1].end)


def _conditions(guards: Sequence[Guard], offset: int, function: Span) -> frozenset[str]:
    """A branch that holds the whole function, as that of an include guard does, says nothing about one directive."""
    return frozenset(
        condition
        for span, conditions in guards
        if span.holds(offset) and not span.start <= function.start <= function.end <= span.end
        for condition in conditions
    )


def _holders(definitions: list[Definition], offsets: Iterable[int]) -> Iterator[Definition | None]:
    """The innermost definition around each of some rising offsets."""
    pending, entered = deque(definitions), []
    for offset in offsets:
        while pending and pending[0].span.start <= offset:
            entered.append(pending.popleft())
        while entered and entered[-1].span.end <= offset:
            entered.pop()
        yield entered[-1] if entered else None


def _innermost(body: Body, spans: list[Span], offset: int, following: int) -> Statement | None:
    """The statement whose body holds `offset`, which lies just before the statement of index `following`."""
    statement = body.statements[following - 1] if following else None
    while statement and not (statement.has_body and spans[statement.index].holds(offset)):
        statement = statement.parent
    return statement


def _place(entry: Entry, extent: _Extent, body: Body, spans: list[Span], around: tuple[Placed, ...]) -> Placed:
    block = extent.block or Span(extent.start, extent.start)
    first, end = (bisect_left(spans, offset, key=lambda span: span.start) for offset in block)
    is_loop = extent.directive is not None and extent.directive.association is Association.LOOP
    association = Association.NONE if not extent.block else Association.LOOP if is_loop else Association.BLOCK
    parent = _innermost(body, spans, extent.start, first)
    placed = Placed(entry, association, range(first, end), parent, around, extent.directive)
    governed = [each for each in body.statements[first:end] if each.parent is placed.parent]
    for statement in governed or ([placed.parent] if placed.parent else []):
        statement.marks += (placed.meaning,)
    return placed


def _extents_of(entries: Sequence[Entry], extents: list[_Extent]) -> Iterator[_Extent]:
    """The scanner's directives are the entries and, in between, some that end or declare something."""
    by_line: dict[int, deque[_Extent]] = defaultdict(deque)
    for extent in extents:
        by_line[extent.line].append(extent)
    start = 0
    for entry in entries:
        line, end_line = entry.descriptor.line, entry.descriptor.end_line
        extent = by_line[line].popleft() if by_line[line] else _Extent(line, start, None, None)
        if entry.descriptor.construct == "user" and end_line > line and by_line[end_line]:
            extent = extent._replace(block=Span(extent.start, by_line[end_line][0].start))
        start = extent.start
        yield extent


def _read_native(source: Source) -> _Reading:
    if source.language == kinds.FORTRAN_UNDECIDED:
        return _Reading(Sketch([], []), [], int)
    dialect = dialect_of(source.language, source.line_length)
    text = scannable(source.data.decode("latin-1"), dialect)
    scan = dialect.scan(text)
    positions = Positions(text, scan.markers)
    extents = [
        _Extent(positions.at(site.span.start).line, site.span.start, site.block, site.directive) for site in scan.sites
    ]
    sketch = scan.source_file().sketch() if scan.source_file else Sketch([], [])
    guards = list(read_guards(text, dialect.family == "fortran")) if extents else []
    return _Reading(sketch, extents, lambda offset: positions.at(offset).line, guards)


def _read_python(source: Source) -> _Reading:
    from libcst import ParserSyntaxError

    from opari_py.instrument.python.lines import decode, encoding_of, split_lines
    from opari_py.languages.python.scanner import scan
    from opari_py.languages.python.sketching import sketch

    try:
        lines = decode(split_lines(source.data)[1], encoding_of(source.data))
        sites = scan(lines).sites
        drawn = sketch(lines, sites)
    except (SyntaxError, ParserSyntaxError, RecursionError, ValueError, tokenize.TokenError):
        return _Reading(Sketch([], []), [], int)  # The survey has warned of it.
    extents = []
    for site in sites:
        governs = site.is_closed or site.directive.association is not Association.NONE
        extents.append(
            _Extent(site.line, site.line, Span(site.line, site.end_line + 1) if governs else None, site.directive)
        )
    return _Reading(drawn, extents, int)
