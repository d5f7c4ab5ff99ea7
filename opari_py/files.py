"""Finding and reading files, and writing them so that a reader never sees half of one."""

import contextlib
import os
from collections.abc import Iterator
from io import BufferedWriter

PARTIAL_SUFFIX = ".opari-py-partial"


def folders_upwards(start: str, *top_marks: str) -> Iterator[str]:
    """`start` and the folders above it, as far as the first that holds one of `top_marks`, or else the root."""
    folder = os.path.abspath(start)
    yield folder
    if folder != os.path.dirname(folder) and not any(os.path.exists(os.path.join(folder, mark)) for mark in top_marks):
        yield from folders_upwards(os.path.dirname(folder), *top_marks)


def contents_or_nothing(path: str) -> bytes:
    """For a caller that may pass over a file that cannot be read, or that leaves it to another to say so."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[BufferedWriter]:
    """A file that takes the place of `path` once it is whole. The umask applies to `mode`."""
    partial = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
        os.replace(partial, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError) and error.filename in (None, partial):
            error.filename, error.filename2 = os.fspath(path), None
        raise


def write_atomically(path: str | os.PathLike[str], data: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def writing_output(path: str | os.PathLike[str]) -> contextlib.AbstractContextManager[BufferedWriter]:
    """For a path that the user names. A link is followed, and a pipe or a device is written to: none is replaced."""
    if os.path.exists(path) and not os.path.isfile(path):
        return open(path, "wb")
    return replacing(os.path.realpath(path) if os.path.islink(path) else path)


def write_output(path: str | os.PathLike[str], data: bytes) -> None:
    with writing_output(path) as file:
        file.write(data)
