"""Spreads work on files over processes."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from opari_py.crew.cores import follow_parent, usable_cores
from opari_py.model.progress import Progress
from opari_py.sources.walking import Member

Result = TypeVar("Result")

_ITEMS_PER_WORKER = 24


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
