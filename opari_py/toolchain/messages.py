"""Compares what a compiler said of two versions of a source."""

import re

# Quoted source, carets, and the chain of includes.
_CONTEXT = re.compile(rb"\s*(?:\d*\s*\|.*|\.*|(?:In file included )?from .*)")
_PLACE = re.compile(rb"^[^:]*:(?:\d+:)*")


def say_the_same(one: bytes, other: bytes) -> bool:
    return _gist(one) == _gist(other)


def _gist(stderr: bytes) -> list[bytes]:
    lines = stderr.splitlines()
    return sorted(_PLACE.sub(b"", line) for line in lines if not _CONTEXT.fullmatch(line))
