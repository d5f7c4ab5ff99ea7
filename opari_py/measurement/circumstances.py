"""Under what a process ran: its command, settings and machine. The runtime's side is runtime/core/circumstances.c."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from opari_py.wording import plural

# More than any machine has, so that a damaged list cannot fill the memory.
_MOST_CORES = 2**16


@dataclass(frozen=True, slots=True)
class Circumstances:
    """What the system did not tell is None. `cores` counts hardware threads, as the system does.

    `settings` are the `OMP_*`, `GOMP_*` and `KMP_*` variables. `quota_cores` is the tightest CPU quota of its cgroups,
    and `load` the machine's load average over the minute before the first probe. Only rank 0 has a `commit`.
    """

    command: tuple[str, ...]
    settings: tuple[tuple[str, str], ...]
    library: str | None
    launcher: str | None
    commit: str | None
    cores: int | None
    sockets: int | None
    numa_nodes: int | None
    quota_cores: float | None
    load: float | None

    def setting(self, name: str) -> str | None:
        return dict(self.settings).get(name)

    @property
    def machine(self) -> str:
        """Such as `8 cores, 1 socket, 1 NUMA node`."""
        counts = ((self.cores, "core"), (self.sockets, "socket"), (self.numa_nodes, "NUMA node"))
        quota = f", a quota of {self.quota_cores:g} cores" if self.quota_cores else ""
        return ", ".join(plural(number, noun) for number, noun in counts if number) + quota


@lru_cache(maxsize=64)
def circumstances_of(facts: tuple[bytes, ...]) -> Circumstances | None:
    """None for a run of release 0.1.0, which recorded no facts."""
    texts: dict[str, list[str]] = defaultdict(list)
    for fact in facts:
        word, _, text = fact.decode(errors="replace").partition(" ")
        texts[word].append(text)
    if not texts:
        return None
    first = {word: each[0] for word, each in texts.items()}
    cores, per_socket, numa_nodes = (_length_of_list(first.get(word, "")) for word in ("online", "socket", "nodes"))
    return Circumstances(
        command=tuple(first.get("command", "").removesuffix("\0").split("\0")),
        settings=tuple(sorted(setting.partition("=")[::2] for setting in texts["setting"] if _is_users(setting))),
        library=first.get("library"),
        launcher=first.get("launcher"),
        commit=first.get("commit"),
        cores=cores,
        sockets=-(-cores // per_socket) if cores and per_socket else None,
        numa_nodes=numa_nodes,
        quota_cores=min(filter(None, map(_quota_cores, texts["quota"])), default=None),
        load=_load(first.get("load", "")),
    )


def _is_users(setting: str) -> bool:
    """`run` itself names its OMPT tool, whose path differs from one machine to the next."""
    return not re.fullmatch(r"OMP_TOOL_LIBRARIES=[^:]*/libopari_py_\w+\.so", setting)


@lru_cache(maxsize=1024)
def cores_in(fact: bytes) -> frozenset[int]:
    """From `cores MASK`; empty for anything else."""
    with suppress(ValueError):
        mask = int.from_bytes(bytes.fromhex(fact.decode().removeprefix("cores ")), "little")
        return frozenset(core for core in range(mask.bit_length()) if mask >> core & 1)
    return frozenset()


def _length_of_list(text: str) -> int | None:
    """Of such as `0-3,8`."""
    with suppress(ValueError):
        spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
        length = sum(span[-1] - span[0] + 1 for span in spans)
        return length if 0 < length <= _MOST_CORES else None
    return None


def _quota_cores(text: str) -> float | None:
    with suppress(ValueError, ZeroDivisionError):
        quota_us, period_us = map(int, text.split())
        return quota_us / period_us
    return None


def _load(text: str) -> float | None:
    whole, _, hundredths = text.partition(" ")[0].partition(".")
    return float(f"{whole}.{hundredths}") if (whole + hundredths).isdecimal() else None
