"""What `opari-py run` saw from outside: until when each process lived. A killed process cannot say that itself."""

import contextlib
import json
import os
import socket
import time
from pathlib import Path

from opari_py.files import contents_or_nothing, write_atomically


class Watch:
    """Notes when the processes of one run on this host were last seen alive."""

    def __init__(self, folder: Path, token: str) -> None:
        self._folder = folder
        self._prefix = f"{token}.{socket.gethostname()}."
        self._alive_ns: dict[str, int] = {}
        self._gone: set[str] = set()

    def look(self, just_ended: int | None = None) -> None:
        """`just_ended` is the pid of a child that has been waited for this moment."""
        now = time.monotonic_ns()
        with contextlib.suppress(OSError):
            for name in os.listdir(self._folder):
                if name.startswith(self._prefix) and name.endswith(".profile"):
                    pid = name.split(".")[-3]
                    if pid == str(just_ended) or (name not in self._gone and _is_running(pid)):
                        self._alive_ns[name] = now
                    else:
                        self._gone.add(name)
        self._save()

    def _save(self) -> None:
        """Each time, because a batch system kills the watcher too."""
        if self._alive_ns:
            with contextlib.suppress(OSError):
                file = self._folder / f"{self._prefix}{os.getpid()}.watch"
                write_atomically(file, json.dumps({"alive_ns": self._alive_ns}).encode())


def _is_running(pid: str) -> bool:
    try:
        status = Path(f"/proc/{pid}/stat").read_bytes()
    except OSError:
        return False
    return status.rpartition(b") ")[2][:1] not in b"ZX"


def last_seen_alive(files: list[Path]) -> dict[str, int]:
    """By a profile's name, a reading of its host's monotonic clock. A damaged record only costs that knowledge."""
    seen = {}
    for file in files:
        if file.suffix == ".watch":
            with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
                record = json.loads(contents_or_nothing(str(file)))
                seen.update({name: int(when) for name, when in record["alive_ns"].items()})
    return seen
