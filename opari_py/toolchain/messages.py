"""Compares what a compiler said of two versions of a source."""

import re

from opari_py.toolchain.reading import QUIET_ABOUT_UNUSED

# Quoted source, carets, and the chain of includes.
_CONTEXT = re.compile(rb"\s*(?:\d*\s*\|.*|\.*|(?:In file included )?from .*)")
# GCC remarks on our own flag whenever it says anything else.
_OUR_FLAG = re.compile(rb"(?m)^(?:At top level:\n|At global scope:\n)?.*%b.*" % QUIET_ABOUT_UNUSED.encode())
_PLACE = re.compile(rb"^[^:]*:(?:\d+:)*")


def say_the_same(one: bytes, other: bytes) -> bool:
    return _gist(one) == _gist(other)


def _gist(stderr: bytes) -> list[bytes]:
    lines = _OUR_FLAG.sub(b"", stderr).splitlines()
    return sorted(_PLACE.sub(b"", line) for line in lines if not _CONTEXT.fullmatch(line))
