"""Edits as a unified diff."""

import difflib
import os
import re
from collections.abc import Iterable

from opari_py.advice.source.listing import Edit

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_NEEDS_QUOTES = re.compile(rb'["\\\x00-\x1f]')


def unified_diff(name: str, data: bytes, edits: Iterable[Edit]) -> bytes:
    """For `patch -p1` and `git apply`. Every byte outside the edits stays as it is."""
    pieces, done = [], 0
    for span, text in sorted(edits, key=lambda edit: edit.span):
        pieces += [data[done : span.start], text.encode("latin-1")]
        done = span.end
    old, new = _LINE.findall(data), _LINE.findall(b"".join((*pieces, data[done:])))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, _heading(f"a/{name}"), _heading(f"b/{name}"))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _heading(path: str) -> bytes:
    name = os.fsencode(path)
    if _NEEDS_QUOTES.search(name):
        return b'"' + _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], name) + b'"'
    return name + b"\t" * (b" " in name)
