"""Runs one command to its end, or to a time limit, and leaves none of its processes behind."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

# A launcher such as mpiexec needs a moment to end its ranks.
_GRACE_S = 1.0


class Streams(NamedTuple):
    input: Path
    output: Path
    errors: Path


class Ending(NamedTuple):
    """`status` is negative for a signal, and None if the time ran out."""

    status: int | None
    seconds: float

    def __str__(self) -> str:
        if self.status is None:
            return f"did not end within {self.seconds:.0f} seconds"
        if self.status < 0:
            return f"died of signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with {self.status}"


class Pauses(NamedTuple):
    """The command is stopped for `stopped_s` after every `running_s`, so that each time it prints is another."""

    running_s: float
    stopped_s: float


def execute(
    words: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    streams: Streams,
    limit_s: float,
    pauses: Pauses | None = None,
) -> Ending:
    has_ended, is_late = threading.Event(), threading.Event()
    with streams.input.open("rb") as given, streams.output.open("wb") as output, streams.errors.open("wb") as errors:
        started = time.perf_counter()
        child = subprocess.Popen(
            words, cwd=folder, env=environment, stdin=given, stdout=output, stderr=errors, start_new_session=True
        )

    def watch() -> None:
        while pauses and time.perf_counter() - started < limit_s and not has_ended.wait(pauses.running_s):
            _send(child, signal.SIGSTOP)
            has_ended.wait(pauses.stopped_s)
            _send(child, signal.SIGCONT)
        if not has_ended.wait(started + limit_s - time.perf_counter()):
            is_late.set()
            _end(child)

    # A wait with a timeout would poll, and so round the time up.
    watcher = threading.Thread(target=watch)
    try:
        watcher.start()
        status = child.wait()
        return Ending(None if is_late.is_set() else status, time.perf_counter() - started)
    finally:
        has_ended.set()
        _end(child)
        watcher.join()


def _end(child: "subprocess.Popen[bytes]") -> None:
    _send(child, signal.SIGTERM)
    _send(child, signal.SIGCONT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_S)
    _send(child, signal.SIGKILL)


def _send(child: "subprocess.Popen[bytes]", number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)
