"""Moves into a run folder what killed processes left on a node's own storage, by the rules of runtime/core/node.c."""

import fcntl
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from opari_py.files import open_regular
from opari_py.measurement.folder import files_by_run
from opari_py.measurement.stored import MEMBER, NODE_HEADER, NODE_MAGIC, NODE_SUFFIX, NODE_VERSION, NodeFile, host_of

_COPIED_AT_ONCE = 4 << 20


@dataclass(frozen=True, slots=True)
class Gathered:
    """How many processes' files were moved, and how many were left since they are still running."""

    host: str
    local_folder: Path
    moved: int = 0
    running: int = 0
    is_elsewhere: bool = False


def gather(run: Path, token: str | None = None, *, only_own_host: bool = False) -> Iterator[Gathered]:
    """For each node that is awaited."""
    own = socket.gethostname().replace("/", "_")
    for name, files in files_by_run(run).items():
        for file in files if token in (None, name) else ():
            if file.suffix == NODE_SUFFIX and (host_of(file) == own or not only_own_host):
                with open_regular(file) as stream:
                    node = NodeFile.of(stream.fileno(), file)
                if node and node.is_awaited and (result := _gather_node(file, Path(node.local_folder))):
                    yield result


def _gather_node(file: Path, folder: Path) -> Gathered | None:
    """A run folder may come from anyone, so it can name only a folder that is this user's and bears its own name."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if folder.name == f"opari-py-{file.stem}" and not folder.is_symlink() and folder.stat().st_uid == os.geteuid():
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                return _deliver(file, folder)
            finally:
                os.close(lock)
    with open_regular(file) as stream:  # Another process on this node may have been quicker.
        node = NodeFile.of(stream.fileno(), file)
    return Gathered(host_of(file), folder, is_elsewhere=True) if node and node.is_awaited else None


def _deliver(file: Path, folder: Path) -> Gathered:
    present = files_by_run(folder).get(file.name.partition(".")[0], [])
    running = {each.stem for each in present if each.suffix == ".profile" and _is_held(each)}
    ended = [each for each in present if each.stem not in running]
    with open(os.open(file, os.O_RDWR | os.O_NOFOLLOW), "r+b") as output:
        node = NodeFile.of(output.fileno(), file)
        assert node
        output.seek(node.end)
        for each in ended:
            with open_regular(each) as source:
                output.write(MEMBER.pack(os.fstat(source.fileno()).st_size, os.fsencode(each.name)))
                shutil.copyfileobj(source, output, _COPIED_AT_ONCE)
        output.flush()
        os.fsync(output.fileno())
        os.pwrite(output.fileno(), NODE_HEADER.pack(NODE_MAGIC, NODE_VERSION, bool(running), output.tell()), 0)
    for each in ended:
        each.unlink()
    with suppress(OSError):
        folder.rmdir()
    return Gathered(host_of(file), folder, sum(each.suffix == ".profile" for each in ended), len(running))


def _is_held(profile: Path) -> bool:
    with open_regular(profile) as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
