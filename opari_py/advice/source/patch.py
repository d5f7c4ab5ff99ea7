"""Edits as a unified diff."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from opari_py.equivalence import Replacement

_CONTEXT = 3
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_NEEDS_QUOTES = re.compile(rb'["\\\x00-\x1f]')


class _Change(NamedTuple):
    """`lines` replace those from `first` up to `end`."""

    first: int
    end: int
    lines: list[bytes]


def unified_diff(name: str, data: bytes, edits: Iterable[Replacement]) -> bytes:
    """For `patch -p1` and `git apply`. Edits are in order and span whole lines, so there is nothing to search for."""
    old = _LINE.findall(data)
    starts = [0, *accumulate(map(len, old))]
    hunks: list[list[_Change]] = []
    for *span, text in edits:
        first, end = (bisect_left(starts, offset) for offset in span)
        change = _Change(first, end, _LINE.findall(text.encode("latin-1")))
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
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _heading(path: str) -> bytes:
    name = os.fsencode(path)
    if _NEEDS_QUOTES.search(name):
        return b'"' + _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], name) + b'"'
    return name + b"\t" * (b" " in name)
