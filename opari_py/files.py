"""Writing files so that a reader never sees half of one."""

import contextlib
import os

PARTIAL_SUFFIX = ".opari-py-partial"


def write_atomically(path: str | os.PathLike[str], data: bytes, mode: int = 0o666) -> None:
    """Replace `path` with `data`. The umask applies to `mode`."""
    partial = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(partial, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError):
            error.filename, error.filename2 = os.fspath(path), None
        raise
