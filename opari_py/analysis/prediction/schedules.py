"""Hands a loop's iterations to threads as an OpenMP library does."""

from dataclasses import dataclass
from heapq import heapify, heapreplace
from itertools import pairwise

import numpy as np

from opari_py.analysis.prediction.costs import Costs
from opari_py.measurement.model import Counts, Seconds

# Where each thread has more chunks than this, neighbours are simulated as one.
_MOST_CHUNKS_EACH, _MOST_CHUNKS = 32, 2048
_FEW_TO_STEAL = 7


@dataclass(frozen=True, slots=True)
class Schedule:
    """`chunk` is 0 if none is given. LLVM's and Intel's library differ from GCC's in all but `static`."""

    kind: str
    chunk: int = 0
    is_llvm: bool = False
    is_monotonic: bool = False

    @property
    def is_static(self) -> bool:
        return self.kind == "static" or (self.kind == "auto" and not self.is_llvm)

    @property
    def is_in_blocks(self) -> bool:
        return self.is_static and not self.chunk

    @property
    def steals(self) -> bool:
        """Each thread begins with a block of chunks, and takes from the others' when that is done."""
        return self.kind == "dynamic" and self.is_llvm and not self.is_monotonic

    def chunks(self, iterations: int, threads: int) -> int:
        """How many the library hands out at run time."""
        if self.is_static:
            return 0
        return (
            -(-iterations // (self.chunk or 1)) if self.kind == "dynamic" else len(self.edges(iterations, threads)) - 1
        )

    def edges(self, iterations: int, threads: int) -> Counts:
        """The first iteration of each chunk, and the end of the last."""
        if self.is_in_blocks:
            members = np.arange(threads + 1)
            return members * (iterations // threads) + np.minimum(members, iterations % threads)
        chunk = self.chunk or 1
        if self.is_static or self.kind == "dynamic":
            joined = -(-iterations // (chunk * max(_MOST_CHUNKS, _MOST_CHUNKS_EACH * threads)))
            if joined > 1:
                count = threads * max(_MOST_CHUNKS // threads, _MOST_CHUNKS_EACH)
                return np.arange(count + 1) * iterations // count
            return np.append(np.arange(0, iterations, chunk), iterations)
        edges = [0]
        while (left := iterations - edges[-1]) > 0:
            size = left // (2 * threads) if self.is_llvm else -(-left // threads)
            edges.append(edges[-1] + min(max(size, chunk), left))
        return np.array(edges)

    def finish(self, costs: Costs, start_s: Seconds) -> Seconds:
        """When each thread is done, if it begins at its `start_s`."""
        threads = len(start_s)
        chunks_s = costs.between(self.edges(costs.iterations, threads))
        if self.is_static:
            done_s: Seconds = start_s + np.bincount(np.arange(len(chunks_s)) % threads, chunks_s, threads)
            return done_s
        if self.steals and len(chunks_s) >= threads:
            return _finish_by_stealing(chunks_s.tolist(), start_s)
        free = [(moment, thread) for thread, moment in enumerate(start_s.tolist())]
        heapify(free)
        for seconds in chunks_s.tolist():
            heapreplace(free, (free[0][0] + seconds, free[0][1]))
        return np.array([moment for moment, _ in sorted(free, key=lambda pair: pair[1])])


def _finish_by_stealing(chunks_s: list[float], start_s: Seconds) -> Seconds:
    """A thief takes from the end of the next block that has any left: a quarter, or a single chunk of a few."""
    threads, done_s = len(start_s), start_s.copy()
    blocks = [range(*pair) for pair in pairwise(IN_BLOCKS.edges(len(chunks_s), threads).tolist())]
    victims = [(thread + 1) % threads for thread in range(threads)]
    free = [(moment, thread) for thread, moment in enumerate(start_s.tolist())]
    heapify(free)
    for _ in chunks_s:
        moment, thread = free[0]
        if not blocks[thread]:
            while not (theirs := blocks[victims[thread]]):
                victims[thread] = (victims[thread] + 1) % threads
            kept = len(theirs) - (len(theirs) // 4 if len(theirs) > _FEW_TO_STEAL else 1)
            blocks[victims[thread]], blocks[thread] = theirs[:kept], theirs[kept:]
        done_s[thread] = moment = moment + chunks_s[blocks[thread][0]]
        blocks[thread] = blocks[thread][1:]
        heapreplace(free, (moment, thread))
    return done_s


IN_BLOCKS = Schedule("static")
ONE_BY_ONE = Schedule("dynamic", 1)
