"""A profile's header, and the clocks that the headers of a run give."""

from collections import defaultdict
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from opari_py.diagnostics import OpariError
from opari_py.measurement import layout
from opari_py.measurement.model import Clock
from opari_py.measurement.stored import Stored

# No clock in use ticks slower than a megahertz or faster than a hundred gigahertz.
_TICK_NS_RANGE = (0.01, 1001.0)
LONGEST_LIFE_S = 366 * 86400


class DamagedFile(Exception):
    """Nothing in this file can be used; the rest of the run can."""


@dataclass(frozen=True, slots=True)
class Header:
    stored: Stored
    host: str
    program: str
    version: int
    finished: int
    size: int
    boot: int
    birth: int
    pid: int
    rank: int
    ranks: int
    lost: int
    chunk_size: int
    realtime_ns: int
    first_ticks: int
    first_ns: int
    latest_ticks: int
    latest_ns: int
    visit_cost: int
    loaded_ns: int
    off_word: int
    cpu_ns: int
    count_cost: int
    live_threads: int
    interval_ticks: int

    @property
    def file(self) -> Path:
        return self.stored.file

    @property
    def started_ns(self) -> int:
        """When the program was loaded, by the host's calendar."""
        return self.realtime_ns - (self.first_ns - self.loaded_ns)

    def ticks_off(self, until: int) -> int:
        """How long measuring had been switched off by then."""
        return until - (self.off_word >> 1) if self.off_word & 1 else self.off_word >> 1


_NUMBERS = [field.name for field in fields(Header)][3:]


def read_header(file: Path | Stored) -> Header:
    source = file if isinstance(file, Stored) else Stored.alone(file)
    try:
        data = source.read(layout.HEADER.itemsize)
    except OSError as error:
        raise DamagedFile(f"cannot be read: {error.strerror}") from error
    if data.startswith(layout.PROFILE_MAGIC) and (version := int.from_bytes(data[8:12], "little")) > layout.VERSION:
        message = f"written in format version {version}, and this opari-py reads up to {layout.VERSION}; upgrade it"
        raise OpariError(message, "newer-format", str(source.file))
    if len(data) < layout.HEADER.itemsize:
        raise DamagedFile("is truncated" if data else "is empty")
    stored = dict(zip(layout.HEADER.names or (), np.frombuffer(data, layout.HEADER)[0].item(), strict=True))
    if stored["magic"] != layout.PROFILE_MAGIC:
        raise DamagedFile("is corrupt: it does not begin as a profile does")
    host, program = (stored[name].decode(errors="replace") for name in ("host", "program"))
    header = Header(source, host, program, *(stored[name] for name in _NUMBERS))
    ticks, nanoseconds = header.latest_ticks - header.first_ticks, header.latest_ns - header.first_ns
    steady = ticks > 0 and _TICK_NS_RANGE[0] < nanoseconds / ticks < _TICK_NS_RANGE[1]
    in_order = 0 <= header.loaded_ns <= header.first_ns and header.latest_ns - header.loaded_ns < LONGEST_LIFE_S * 1e9
    if not (steady and in_order and header.rank >= 0 and header.finished <= 1):
        raise DamagedFile("is corrupt: its header makes no sense")
    return header


def clocks_by_boot(headers: list[Header], started_ns: int) -> dict[int, Clock]:
    """One clock for each host, from the widest span that its processes saw, so that their events keep their order."""
    by_boot = defaultdict(list)
    for header in headers:
        by_boot[header.boot].append(header)
    clocks = {}
    for boot, sharing in by_boot.items():
        first = min(sharing, key=lambda header: header.first_ticks)
        latest = max(sharing, key=lambda header: header.latest_ticks)
        tick_s = (latest.latest_ns - first.first_ns) / (latest.latest_ticks - first.first_ticks) / 1e9
        clocks[boot] = Clock(first.first_ticks, (first.realtime_ns - started_ns) / 1e9, tick_s)
    return clocks
