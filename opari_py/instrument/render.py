"""Turns a plan into edits, through the templates."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from opari_py.directives import Directive
from opari_py.directives.splitting import Split
from opari_py.instrument.back_end import Strategy, StrategyT_co
from opari_py.instrument.dialects import Dialect
from opari_py.instrument.edits import Edit
from opari_py.instrument.plan import Probe
from opari_py.instrument.queues import queue_of
from opari_py.instrument.templates import ANCHOR_MARK, macros
from opari_py.languages.positions import Positions
from opari_py.languages.site import Site, Span

# That of the first line of code: a block of Fortran may begin with comments.
_INDENT = re.compile(r"(?:[ \t]*(?:!(?!\$).*)?\r?\n)*([ \t]{0,40})")

# Generated text, and the part of the source that it takes the place of.
Piece = tuple[Span, str]


@dataclass(frozen=True, slots=True)
class _TemplateArgument:
    """What a macro of templates/probes/ sees. `marker` makes the compiler blame the next line on the directive."""

    id: str
    descriptor: str
    directive: Directive
    site: Site
    split: Split | None
    resumes: str | None
    marker: str
    queue: str | None = None


class Rendering(NamedTuple):
    opening: list[Edit]
    closing: list[Edit]


def expand_native(dialect: Dialect, probe: Probe[Site, Strategy], marker: str, lines: str | None = None) -> str:
    """The text of opari-py's own probes around a site, with anchors for the user's code.

    `lines` stands in the descriptor for its line numbers.
    """
    site, strategy = probe.site, probe.strategy
    queue = queue_of(site.directive, dialect.family, dialect.may_name_variables)
    argument = _TemplateArgument(
        probe.id, probe.descriptor.encode(lines), site.directive, site, strategy.split, strategy.resumes, marker, queue
    )
    return str(getattr(macros(dialect.template), strategy.macro)(argument))


class Renderer:
    """Places probes in the text of a C or Fortran file. `path` is the file's name in line markers."""

    def __init__(self, text: str, dialect: Dialect, positions: Positions, path: str) -> None:
        self.text = text
        self.dialect = dialect
        self.positions = positions
        self.path = path

    def edits(
        self, probes: Iterable[Probe[Site, StrategyT_co]], expand: Callable[[Probe[Site, StrategyT_co], str], str]
    ) -> Iterator[Edit]:
        """`expand` gives a probe's text, from the probe and a line marker for its directive."""

        def rendering(probe: Probe[Site, StrategyT_co]) -> tuple[Site, Rendering]:
            file, line, _ = self.positions.at(probe.site.span.start)
            marker = self.dialect.line_marker(line, self.path if file is None else file)
            return probe.site, self.render(probe.site, probe.id, expand(probe, marker))

        return nested(map(rendering, probes))

    def render(self, site: Site, id: str, expanded: str) -> Rendering:
        opening, closing = placed(site, expanded)
        if site.is_conditional:
            opening, closing = _guard(f"OPARI_PY_OPEN_{id}", site, opening, closing)
        indent = self.indent(site)
        return Rendering(self.as_edits(opening, indent), self.as_edits(closing, indent))

    def indent(self, site: Site) -> str:
        start = site.block.start if site.block else site.span.start
        match = _INDENT.match(self.text, self.positions.line_start(start))
        return match[1] if match else ""

    def as_edits(self, pieces: list[Piece], indent: str) -> list[Edit]:
        edits = []
        for span, text in pieces:
            lines = tuple(part for line in logical_lines(text) for part in self.dialect.lay_out(line, indent))
            if lines or span.end > span.start:
                edits.append(Edit(span.start, span.end, lines))
        return edits


def nested(renderings: Iterable[tuple[Site, Rendering]]) -> Iterator[Edit]:
    """In an order that nests: where constructs end together, the inner one closes first."""
    open_constructs: list[tuple[int, list[Edit]]] = []
    for site, (opening, closing) in renderings:
        while open_constructs and open_constructs[-1][0] <= site.span.start:
            yield from open_constructs.pop()[1]
        yield from opening
        open_constructs.append((site.end, closing))
    for _, closing in reversed(open_constructs):
        yield from closing


def placed(site: Site, expanded: str) -> tuple[list[Piece], list[Piece]]:
    """The text that opens a construct, and the text that closes it."""
    parts = expanded.split(ANCHOR_MARK)
    # Each stretch of generated text, by the anchor that it precedes; None for the last.
    before: dict[str | None, str] = dict(zip((*parts[1::2], None), parts[::2], strict=True))
    opening: list[Piece] = []
    closing: list[Piece] = []
    if "directive" in before:
        opening.append((_at(site.span.start), before["directive"]))
    if "loop_body" in before:
        body = site.loop_bodies[-1]
        opening.append((_at(body.start), before["loop_body"]))
        closing.append((_at(body.end), before["end"]))
    elif "block" in before:
        opening.append((_at(site.span.end) if "directive" in before else site.span, before["block"]))
        if "end" in before:
            closing.append((_at(site.block.end if site.block else site.span.end), before["end"]))
    # A template without an END takes the place of the end directive.
    if site.closer and "block" in before and "end" not in before:
        closing.append((site.closer.span, before[None]))
    else:
        closing.append((_at(site.end) if len(before) > 1 else site.span, before[None]))
    opening[:0] = (repair for repair in site.repairs if repair[0].start < site.end)
    closing += (repair for repair in site.repairs if repair[0].start >= site.end)
    return opening, closing


def logical_lines(text: str) -> Iterator[str]:
    """A template's lines, without their indentation and without the empty ones."""
    return filter(None, (line.strip(" \t") for line in text.split("\n")))


def _at(offset: int) -> Span:
    return Span(offset, offset)


def _guard(macro: str, site: Site, opening: list[Piece], closing: list[Piece]) -> tuple[list[Piece], list[Piece]]:
    """Makes probes outside the directive's preprocessor branch depend on that branch being taken."""

    def guarded(pieces: list[Piece]) -> list[Piece]:
        return [
            (span, f"#ifdef {macro}\n{text}\n#endif" if span.start > site.span.end and text.strip() else text)
            for span, text in pieces
        ]

    return (
        [(_at(site.span.start), f"#define {macro}"), *guarded(opening)],
        [*guarded(closing), (_at(site.end), f"#undef {macro}")],
    )
