"""Spreads work on files over processes."""

import gc
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from opari_py.model.progress import Progress
from opari_py.sources.walking import Member

Result = TypeVar("Result")

_ITEMS_PER_WORKER = 24


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def for_each(
    work: Callable[[Member], Result], items: Sequence[Member], jobs: int | None, progress: Progress | None
) -> list[Result]:
    """Results in the order of `items`, whatever `jobs` is."""
    results = []
    for result in _results(work, items, min(jobs or usable_cores(), len(items) // _ITEMS_PER_WORKER)):
        results.append(result)
        if progress:
            progress(len(results), len(items))
    return results


def _results(work: Callable[[Member], Result], items: Sequence[Member], workers: int) -> Iterator[Result]:
    if workers < 2:
        yield from map(work, items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from opari_py.instrument.pipeline import load_ahead

    load_ahead({item.language for item in items})
    gc.freeze()  # or the workers' collections would copy every page that they share
    pool = ProcessPoolExecutor(workers, get_context("fork"), follow_parent, (os.getpid(),))
    try:
        yield from pool.map(work, items, chunksize=min(max(len(items) // (workers * 16), 1), 32))
    finally:
        pool.shutdown(cancel_futures=True)


def follow_parent(parent: int) -> None:
    """The parent answers an interrupt. If it is killed, a worker must not live on and hold the mirror's lock."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, lambda *_: None if os.getppid() == parent else os._exit(1))
    signal.setitimer(signal.ITIMER_REAL, 0.25, 0.25)
