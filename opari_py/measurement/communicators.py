"""Joins the communicators and windows that each rank numbered for itself.

The members of a communicator create it in the same order among those with the same parent and the same members.
Where all ranks of the parent make the call, each notes only its own place, and the first member tells the parts apart.
"""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from opari_py.measurement.model import Run

OTHER_JOB = -1
_Group = tuple[int, ...] | list[int]


@dataclass(frozen=True, slots=True)
class Communicator:
    """`groups` hold ranks of MPI_COMM_WORLD: one group, or two for an inter-communicator. `parent` is an index."""

    made_by: str
    parent: int | None
    groups: tuple[tuple[int, ...], ...]


class Communicators:
    """A member that left no note, like one of another job, is OTHER_JOB."""

    def __init__(self, run: Run) -> None:
        self._made: list[tuple[str, int | None, tuple[_Group, ...]]] = []
        # Each window's communicator.
        self.windows: list[int] = []
        # By process and its own number: the index into `all` or `windows`, and the ranks that a peer stands for.
        self._known: dict[tuple[int, int], tuple[int, _Group]] = {}
        self._indices: dict[Hashable, int] = {}
        for number, process in enumerate(run.processes):
            seen: Counter[Hashable] = Counter()
            for words in map(str.split, process.notes):
                with suppress(ValueError, KeyError, IndexError):  # a damaged note leaves its events without a peer
                    if words[0] == "communicator":
                        self._add_listed(number, words, seen)
                    elif words[0] == "member":
                        self._add_member(number, process.rank, words, seen)
                    elif words[0] == "copy":
                        self._add_copy(number, words, seen)
                    elif words[0] == "window":
                        self._add_window(number, words, seen)
        self.all = [Communicator(made_by, parent, tuple(map(tuple, groups))) for made_by, parent, groups in self._made]

    def index(self, process: int, subject: int) -> int | None:
        known = self._known.get((process, subject))
        return known[0] if known else None

    def world_rank(self, process: int, subject: int, peer: int) -> int | None:
        _, peers = self._known.get((process, subject), (0, ()))
        return peers[peer] if 0 <= peer < len(peers) and peers[peer] != OTHER_JOB else None

    def _add_listed(self, process: int, words: list[str], seen: Counter[Hashable]) -> None:
        _, own, parent, made_by, *groups = words
        peers, above = _ranks(groups[-1]), self.index(process, int(parent))
        key = (above, *sorted(groups))
        seen[key] += 1
        index = self._indices.setdefault((key, seen[key]), len(self._made))
        if index == len(self._made):
            self._made.append((made_by, above, tuple(map(_ranks, sorted(groups)))))
        self._known[process, int(own)] = (index, peers)

    def _add_member(self, process: int, world_rank: int, words: list[str], seen: Counter[Hashable]) -> None:
        own, parent, first, rank, size = map(int, (*words[1:3], *words[4:]))
        above, of_parent = self._known[process, parent]
        seen["member", above] += 1
        if not 0 <= rank < size <= len(of_parent):
            return
        index = self._indices.setdefault(("member", above, seen["member", above], first, size), len(self._made))
        if index == len(self._made):
            self._made.append((words[3], above, ([first, *[OTHER_JOB] * (size - 1)],)))
        members = self._made[index][2][0]
        assert isinstance(members, list)
        members[rank] = world_rank
        self._known[process, own] = (index, members)

    def _add_copy(self, process: int, words: list[str], seen: Counter[Hashable]) -> None:
        original, peers = self._known[process, int(words[2])]
        seen["copy", original] += 1
        index = self._indices.setdefault(("copy", original, seen["copy", original]), len(self._made))
        if index == len(self._made):
            self._made.append((words[3], original, self._made[original][2]))
        self._known[process, int(words[1])] = (index, peers)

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
