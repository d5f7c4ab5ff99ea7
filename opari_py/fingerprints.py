"""What every cache names its inputs by. The wrapper and measured programs import this, so it loads little."""

import os
import sys
import zlib

from opari_py.resources import PACKAGE, shipped

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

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
    "tuning",
)
_of_instrumenter: str | None = None


def fingerprint(values: object, paths: "Iterable[str]" = ()) -> str:
    """Changes with the text of `values`, and with the contents of these files and of all in these folders."""
    checksum = zlib.crc32(ascii(values).encode())
    for path in _files(paths):
        with open(path, "rb", buffering=0) as file:
            checksum = zlib.crc32(file.read(), checksum)
    return f"{checksum:08x}"


def instrumenter_fingerprint() -> str:
    """Changes when the tool is upgraded or edited, or runs on another Python."""
    global _of_instrumenter
    if _of_instrumenter is None:
        parts = (os.path.join(PACKAGE, name) for name in sorted(os.listdir(PACKAGE)) if name not in _NOT_INSTRUMENTING)
        _of_instrumenter = fingerprint(sys.version, dict.fromkeys((*parts, shipped("grammar"), shipped("templates"))))
    return _of_instrumenter


def _files(paths: "Iterable[str]") -> "Iterator[str]":
    for path in paths:
        if not os.path.isdir(path):
            yield path
        elif os.path.basename(path) != "__pycache__":
            for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                if entry.name[0] != ".":
                    yield from _files([entry.path]) if entry.is_dir() else [entry.path]
