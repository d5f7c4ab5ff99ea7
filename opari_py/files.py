"""Finding and reading files, and writing them so that a reader never sees half of one."""

import os
import stat
from io import BufferedReader, BufferedWriter

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager

PARTIAL_SUFFIX = ".opari-py-partial"


def folders_upwards(start: str, *top_marks: str) -> "Iterator[str]":
    """`start` and the folders above it, as far as the first that holds one of `top_marks`, or else the root."""
    folder = os.path.abspath(start)
    yield folder
    if folder != os.path.dirname(folder) and not any(os.path.exists(os.path.join(folder, mark)) for mark in top_marks):
        yield from folders_upwards(os.path.dirname(folder), *top_marks)


def repository_of(folder: str) -> str | None:
    """The top of the git working tree that holds it."""
    *_, top = folders_upwards(folder, ".git")
    return top if os.path.exists(os.path.join(top, ".git")) else None


def is_within(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """With all links followed. What git keeps in `.git`, which may be a password, is in no folder."""
    real, top = (os.path.join(os.path.realpath(each), "") for each in (path, folder))
    return real.startswith(top) and ".git" not in real.removeprefix(top).split(os.sep)


def open_regular(path: str | os.PathLike[str]) -> BufferedReader:
    """For a file that the user did not name. A pipe would never answer, and a device might never end."""
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
        import errno

        raise OSError(errno.EINVAL, "it is not a regular file", os.fspath(path))
    return open(path, "rb")


def contents_or_nothing(path: str) -> bytes:
    """For a caller that may pass over a file that cannot be read, or that leaves it to another to say so."""
    try:
        with open_regular(path) as file:
            return file.read()
    except OSError:
        return b""


# A class: `contextlib` would slow the wrapper's start.
class replacing:
    """A file that takes the place of `path` once it is whole, and has its permissions.

    A new one has `mode`, less the umask. A link is replaced, not followed.
    """

    def __init__(self, path: str | os.PathLike[str], mode: int = 0o666) -> None:
        self.path = path
        self.mode = mode
        self.partial = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")

    def __enter__(self) -> BufferedWriter:
        try:
            self.file = open(os.open(self.partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, self.mode), "wb")
            _inherit_permissions(self.file.fileno(), self.path)
        except BaseException as error:
            self._give_up(error)
            raise
        return self.file

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.file.close()
            if error is None:
                os.replace(self.partial, self.path)
        except BaseException as later:
            error = later
            raise
        finally:
            if error is not None:
                self._give_up(error)

    def _give_up(self, error: BaseException) -> None:
        import contextlib

        with contextlib.suppress(OSError):
            os.unlink(self.partial)
        if isinstance(error, OSError) and error.filename in (None, self.partial):
            error.filename, error.filename2 = os.fspath(self.path), None


def _inherit_permissions(descriptor: int, path: str | os.PathLike[str]) -> None:
    try:
        if stat.S_ISREG((status := os.lstat(path)).st_mode):
            os.fchmod(descriptor, status.st_mode & 0o777)
            os.fchown(descriptor, -1, status.st_gid)
    except OSError:  # There may be no such file, and some file systems keep no permissions.
        return


def write_atomically(path: str | os.PathLike[str], data: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def writing_output(path: str | os.PathLike[str]) -> "AbstractContextManager[BufferedWriter]":
    """For a path that the user names. A link is followed, and a pipe or a device is written to: none is replaced."""
    from opari_py.git import refuse_committed_way_out

    refuse_committed_way_out(path)
    if os.path.exists(path) and not os.path.isfile(path):
        return open(path, "wb")
    return replacing(os.path.realpath(path) if os.path.islink(path) else path)


def write_output(path: str | os.PathLike[str], data: bytes) -> None:
    with writing_output(path) as file:
        file.write(data)
