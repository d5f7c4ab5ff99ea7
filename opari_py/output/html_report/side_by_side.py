"""Two versions of a source file beside each other, cut down to their regions and their changes."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from opari_py.measurement.model import Region
from opari_py.output.html_report.highlighting import Line, highlighted, plain
from opari_py.sources.locating import SourceText

_CONTEXT_LINES = 4
_MOST_LINES_OF_REGION = 40
# Colouring is slow.
_MOST_HIGHLIGHTED_LINES = 5000


@dataclass(frozen=True, slots=True)
class Half:
    number: int
    pieces: Line
    is_inside: bool


@dataclass(frozen=True, slots=True)
class Pair:
    """A half is None where its side has no such line."""

    base: Half | None
    new: Half | None
    is_changed: bool


def stretches(
    texts: tuple[SourceText | None, SourceText | None], regions: tuple[list[Region], list[Region]]
) -> list[list[Pair] | int]:
    """The lines to show, and between them the number of those that are left out."""
    base, new = (_halves(text, side) for text, side in zip(texts, regions, strict=True))
    if texts[0] and texts[1]:
        pairs = [
            Pair(before, after, tag != "equal")
            for tag, first, end, new_first, new_end in SequenceMatcher(
                None, texts[0].lines, texts[1].lines
            ).get_opcodes()
            for before, after in zip_longest(base[first:end], new[new_first:new_end])
        ]
    else:
        pairs = [Pair(before, after, False) for before, after in zip_longest(base, new)]
    base_lines, new_lines = (_lines_of(side, _MOST_LINES_OF_REGION) for side in regions)
    shown = {
        near
        for at, pair in enumerate(pairs)
        if pair.is_changed
        or (pair.base and pair.base.number in base_lines)
        or (pair.new and pair.new.number in new_lines)
        for near in range(at - _CONTEXT_LINES, at + _CONTEXT_LINES + 1)
    }
    groups = (
        (is_shown, [pair for _, pair in group])
        for is_shown, group in groupby(enumerate(pairs), lambda each: each[0] in shown)
    )
    return [group if is_shown else len(group) for is_shown, group in groups]


def _halves(text: SourceText | None, regions: list[Region]) -> list[Half]:
    if text is None:
        return []
    lines = highlighted(text.lines, text.language) if len(text.lines) <= _MOST_HIGHLIGHTED_LINES else plain(text.lines)
    inside = _lines_of(regions, len(lines))
    return [Half(number, pieces, number in inside) for number, pieces in enumerate(lines, 1)]


def _lines_of(regions: Iterable[Region], most: int) -> set[int]:
    """The first `most` of each."""
    return {
        line
        for region in regions
        for line in range(region.line, min(max(region.end_line, region.line) + 1, region.line + most))
    }
