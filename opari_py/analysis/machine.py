"""The machine that `scale` runs on: which processors share a core or a memory, and how fast that memory is."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Barrier

import numpy as np

_PROCESSORS = Path("/sys/devices/system/cpu")
# Where the kernel does not say.
_USUAL_CACHE = 64 * 2**20
_MOST_BYTES = 2**30
_ROUNDS = 5


class Machine:
    def core_of(self, processor: int) -> str:
        """The same for the hardware threads of one core."""
        with suppress(OSError):
            return (_PROCESSORS / f"cpu{processor}/topology/thread_siblings_list").read_text()
        return str(processor)

    def memory_of(self, processor: int) -> str:
        """Its NUMA node."""
        return next((path.name for path in _PROCESSORS.glob(f"cpu{processor}/node*")), "")

    def cache_bytes(self) -> int:
        """Of the largest."""
        sizes = (path.read_text().strip() for path in _PROCESSORS.glob("cpu0/cache/index*/size"))
        return max((int(size[:-1]) * 1024 for size in sizes if size.endswith("K")), default=_USUAL_CACHE)

    def bandwidth(self, threads: int) -> float:
        """Bytes a second, read and written, of that many threads that add arrays of their own, as STREAM's add does."""
        length = (
            min(2 * self.cache_bytes() * max(len(os.sched_getaffinity(0)) // 8, 1), _MOST_BYTES // 3) // 8 // threads
        )
        together = Barrier(threads)

        def add_arrays(_: int) -> list[tuple[float, float]]:
            arrays, spans = np.ones((3, length)), []
            for _ in range(_ROUNDS):
                together.wait()
                start = time.perf_counter()
                np.add(arrays[0], arrays[1], out=arrays[2])
                spans.append((start, time.perf_counter()))
            return spans

        with ThreadPoolExecutor(threads) as pool:
            spans = np.array(list(pool.map(add_arrays, range(threads))))
        return float(3 * 8 * length * threads / (spans[..., 1].max(axis=0) - spans[..., 0].min(axis=0)).min())
