"""Pairs the directives of a generated function with those that the user wrote.

Nesting and order survive translation. But Pythran drops dead code, and unrolls short loops, directives and all.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple


class Extent(NamedTuple):
    """A directive and its code, from `start` up to but not including `end`, in any unit."""

    key: int
    construct: str
    start: int
    end: int


class _Node(NamedTuple):
    item: Extent
    children: list["_Node"]


def align(generated: Sequence[Extent], written: Sequence[Extent]) -> Iterator[tuple[int, int]]:
    """The keys of each pair that is beyond doubt. Both sequences are in source order."""
    return _align(_nest(generated), _nest(written))


def _nest(items: Sequence[Extent]) -> list[_Node]:
    roots: list[_Node] = []
    around: list[_Node] = []
    for item in items:
        while around and around[-1].item.end <= item.start:
            around.pop()
        node = _Node(item, [])
        (around[-1].children if around else roots).append(node)
        around.append(node)
    return roots


def _align(generated: list[_Node], written: list[_Node]) -> Iterator[tuple[int, int]]:
    for copy, original in _pair_siblings(generated, written):
        yield copy.item.key, original.item.key
        yield from _align(copy.children, original.children)


def _pair_siblings(generated: list[_Node], written: list[_Node]) -> list[tuple[_Node, _Node]]:
    runs = [list(run) for _, run in groupby(generated, key=_shape)]
    for groups in ([[node] for node in generated], runs):
        firsts = [group[0] for group in groups]
        earliest = _earliest(firsts, written)
        if earliest and earliest == _earliest(firsts[::-1], written[::-1])[::-1]:
            return [(copy, original) for group, original in zip(groups, earliest, strict=True) for copy in group]
    choices = ((copy, [original for original in written if _fits(copy, original)]) for copy in generated)
    return [(copy, originals[0]) for copy, originals in choices if len(originals) == 1]


def _earliest(generated: list[_Node], written: list[_Node]) -> list[_Node]:
    """The first originals, in order, that the copies could be of; empty if some copy has none."""
    rest = iter(written)
    found = [next((original for original in rest if _fits(copy, original)), None) for copy in generated]
    return [original for original in found if original] if all(found) else []


def _fits(copy: _Node, original: _Node) -> bool:
    return copy.item.construct == original.item.construct and all(
        any(_fits(child, candidate) for candidate in original.children) for child in copy.children
    )


def _shape(node: _Node) -> object:
    return node.item.construct, [_shape(child) for child in node.children]
