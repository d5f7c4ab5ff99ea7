"""Edits as a unified diff."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable
from io import BytesIO
from itertools import accumulate
from typing import NamedTuple

from opari_py.equivalence import Replacement
from opari_py.sources.mirror_check import joined_diff

_CONTEXT = 3
_NEEDS_QUOTES = re.compile(rb'["\\\x00-\x1f]')


class _Change(NamedTuple):
    """`lines` replace those from `first` up to `end`."""

    first: int
    end: int
    lines: list[bytes]


def unified_diff(name: str, data: bytes, edits: Iterable[Replacement]) -> bytes:
    """For `patch -p1` and `git apply`. Edits are in order and span whole lines, so there is nothing to search for."""
    old = BytesIO(data).readlines()
    starts = [0, *accumulate(map(len, old))]
    hunks: list[list[_Change]] = []
    for *span, text in edits:
        first, end = (bisect_left(starts, offset) for offset in span)
        change = _Change(first, end, BytesIO(text.encode("latin-1")).readlines())
        if not hunks or change.first - hunks[-1][-1].end > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    lines, growth = [b"--- %s\n" % _heading(f"a/{name}"), b"+++ %s\n" % _heading(f"b/{name}")], 0
    for hunk in hunks:
        first, end = max(hunk[0].first - _CONTEXT, 0), min(hunk[-1].end + _CONTEXT, len(old))
        added = sum(len(change.lines) - (change.end - change.first) for change in hunk)
        lines.append(b"@@ -%d,%d +%d,%d @@\n" % (first + 1, end - first, first + growth + 1, end - first + added))
        for change in (*hunk, _Change(end, end, [])):
            parts = {b" ": old[first : change.first], b"-": old[change.first : change.end], b"+": change.lines}
            lines += (sign + line for sign, part in parts.items() for line in part)
            first = change.end
        growth += added
    return joined_diff(lines)


def _heading(path: str) -> bytes:
    name = os.fsencode(path)
    if _NEEDS_QUOTES.search(name):
        return b'"' + _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], name) + b'"'
    return name + b"\t" * (b" " in name)
