"""Joins the communicators and windows that each rank numbered for itself.

The members of a communicator create it in the same order among those with the same parent and the same members.
"""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from opari_py.measurement.model import Run

OTHER_JOB = -1


@dataclass(frozen=True, slots=True)
class Communicator:
    """`groups` hold ranks of MPI_COMM_WORLD: one group, or two for an inter-communicator. `parent` is an index."""

    made_by: str
    parent: int | None
    groups: tuple[tuple[int, ...], ...]


class Communicators:
    def __init__(self, run: Run) -> None:
        self.all: list[Communicator] = []
        # Each window's communicator.
        self.windows: list[int] = []
        # By process and its own number: the index into `all` or `windows`, and the ranks that a peer stands for.
        self._known: dict[tuple[int, int], tuple[int, tuple[int, ...]]] = {}
        self._indices: dict[Hashable, int] = {}
        for number, process in enumerate(run.processes):
            seen: Counter[Hashable] = Counter()
            for words in map(str.split, process.notes):
                with suppress(ValueError, KeyError, IndexError):  # a damaged note leaves its events without a peer
                    if words[0] == "communicator":
                        self._add_communicator(number, words, seen)
                    elif words[0] == "window":
                        self._add_window(number, words, seen)

    def index(self, process: int, subject: int) -> int | None:
        known = self._known.get((process, subject))
        return known[0] if known else None

    def world_rank(self, process: int, subject: int, peer: int) -> int | None:
        _, peers = self._known.get((process, subject), (0, ()))
        return peers[peer] if 0 <= peer < len(peers) and peers[peer] != OTHER_JOB else None

    def _add_communicator(self, process: int, words: list[str], seen: Counter[Hashable]) -> None:
        _, own, parent, made_by, *groups = words
        peers, above = _ranks(groups[-1]), self.index(process, int(parent))
        key = (above, *sorted(groups))
        seen[key] += 1
        index = self._indices.setdefault((key, seen[key]), len(self.all))
        if index == len(self.all):
            self.all.append(Communicator(made_by, above, tuple(map(_ranks, sorted(groups)))))
        self._known[process, int(own)] = (index, peers)

    def _add_window(self, process: int, words: list[str], seen: Counter[Hashable]) -> None:
        communicator, peers = self._known[process, int(words[2])]
        seen[communicator] += 1
        index = self._indices.setdefault((communicator, seen[communicator]), len(self.windows))
        if index == len(self.windows):
            self.windows.append(communicator)
        self._known[process, int(words[1])] = (index, peers)


@lru_cache(maxsize=1024)
def _ranks(text: str) -> tuple[int, ...]:
    """From such as `0-3,8`."""
    spans = ([OTHER_JOB] if part == "?" else [int(end) for end in part.split("-")] for part in text.split(","))
    return tuple(rank for span in spans for rank in range(span[0], span[-1] + 1))
