"""What `opari-py run` saw from outside: until when each process lived. A killed process cannot say that itself."""

import contextlib
import json
import os
import socket
import time
from pathlib import Path

from opari_py.files import contents_or_nothing, write_atomically

_STATE, _BIRTH = 0, 19  # among the fields of /proc/PID/stat that follow the name


class Watch:
    """Notes when the processes of one run on this host were last seen alive.

    It finds them by the profiles that they have mapped. To list the run folder would cost as much as the job is large.
    """

    def __init__(self, folder: Path, token: str) -> None:
        self._host, self._in_maps = socket.gethostname().replace("/", "_"), f"/{token}.".encode()
        self._file = folder / f"{token}.{self._host}.{os.getpid()}.watch"
        self._older = _processes()
        self._measured: set[str] = set()
        self._alive_ns: dict[str, int] = {}
        self._child = ""

    def follow(self, child: int) -> None:
        if status := _status(child):
            self._child = process_key(self._host, child, int(status[_BIRTH]))

    def look(self) -> None:
        """Saves what it sees each time, because a batch system kills the watcher too."""
        now, present = time.monotonic_ns(), _processes()
        self._older &= present
        is_any_alive = False
        for pid in present - self._older:
            if (status := _status(pid)) and status[_STATE] not in (b"Z", b"X"):
                key = process_key(self._host, pid, int(status[_BIRTH]))
                if key in self._measured or self._in_maps in contents_or_nothing(f"/proc/{pid}/maps"):
                    self._measured.add(key)
                    self._alive_ns[key], is_any_alive = now, True
        if is_any_alive:
            self.save()

    def note_end_of_child(self) -> None:
        self._alive_ns[self._child] = time.monotonic_ns()

    def save(self) -> None:
        with contextlib.suppress(OSError):
            write_atomically(self._file, json.dumps({"alive_ns": self._alive_ns}).encode())


def process_key(host: str, pid: int, birth: int) -> str:
    return f"{host}.{pid}.{birth}"


def _processes() -> set[int]:
    try:
        return {int(name) for name in os.listdir("/proc") if name.isdecimal()}
    except OSError:
        return set()


def _status(pid: int) -> list[bytes]:
    return contents_or_nothing(f"/proc/{pid}/stat").rpartition(b") ")[2].split()


def last_seen_alive(files: list[Path]) -> dict[str, int]:
    """Readings of a host's monotonic clock, by `process_key`, or in an older run by a profile's name.

    A damaged record only costs that knowledge.
    """
    seen = {}
    for file in files:
        if file.suffix == ".watch":
            with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
                record = json.loads(contents_or_nothing(str(file)))
                seen.update({name: int(when) for name, when in record["alive_ns"].items()})
    return seen
