"""What every cache names its inputs by. The wrapper and measured programs import this, so it loads little."""

import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import cache

from opari_py.resources import PACKAGE, shipped

# These have no say in what becomes of a source. Any other part counts, so that a new one cannot be forgotten.
_NOT_INSTRUMENTING = (
    "advice",
    "analysis",
    "cli",
    "doctor",
    "measurement",
    "notebook",
    "output",
    "runtime",
    "toolchain",
)


def fingerprint(values: object, paths: Iterable[str] = ()) -> str:
    """Changes with the text of `values`, and with the contents of these files and of all in these folders."""
    checksum = zlib.crc32(ascii(values).encode())
    for path in _files(paths):
        with open(path, "rb") as file:
            checksum = zlib.crc32(file.read(), checksum)
    return f"{checksum:08x}"


@cache
def instrumenter_fingerprint() -> str:
    """Changes when the tool is upgraded or edited, or runs on another Python."""
    parts = (os.path.join(PACKAGE, name) for name in sorted(os.listdir(PACKAGE)) if name not in _NOT_INSTRUMENTING)
    return fingerprint(sys.version, dict.fromkeys((*parts, shipped("grammar"), shipped("templates"))))


def _files(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if not os.path.isdir(path):
            yield path
        elif os.path.basename(path) != "__pycache__":
            yield from _files(os.path.join(path, name) for name in sorted(os.listdir(path)) if name[0] != ".")
