"""Folds many threads into few rows."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from opari_py.analysis.views import thread_label
from opari_py.measurement.model import Run

Item = TypeVar("Item")

# A row for each rank is worth having if that fills this share of the rows.
_ENOUGH_RANKS = 1 / 16


class Fold(NamedTuple):
    """`threads` index the run's."""

    label: str
    threads: list[int]


def by_place(run: Run, threads: Sequence[int], most: int) -> list[Fold]:
    """A row for each thread; failing that, for neighbouring threads of a rank, a rank, or neighbouring ranks."""
    if len(threads) <= most:
        return [Fold(thread_label(run, run.threads[thread]), [thread]) for thread in threads]
    ranks = [list(rank) for _, rank in groupby(threads, lambda thread: run.threads[thread].rank)]
    if len(ranks) > max(most * _ENOUGH_RANKS, 1):
        folds = ([thread for rank in block for thread in rank] for block in blocks(ranks, most))
        return [Fold(span("rank", (run.threads[thread].rank for thread in fold)), fold) for fold in folds]
    folds = (block for rank in ranks for block in blocks(rank, most // len(ranks)))
    return [Fold(_part_of_rank(run, fold), fold) for fold in folds]


def by_number(run: Run, most: int) -> list[Fold]:
    """A row for each thread number, over all ranks."""
    in_order = sorted(range(len(run.threads)), key=lambda thread: run.threads[thread].number)
    numbers = [list(number) for _, number in groupby(in_order, lambda thread: run.threads[thread].number)]
    folds = ([thread for number in block for thread in number] for block in blocks(numbers, most))
    return [Fold(span("thread", (run.threads[thread].number for thread in fold)), fold) for fold in folds]


def blocks(items: list[Item], most: int) -> list[list[Item]]:
    size = max(-(-len(items) // most), 1)
    return [items[start : start + size] for start in range(0, len(items), size)]


def span(noun: str, numbers: Iterable[int]) -> str:
    """Such as `rank 3` or `ranks 4-7`."""
    least, *others = sorted(set(numbers))
    return f"{noun}{'es' if noun.endswith('s') else 's'} {least}-{others[-1]}" if others else f"{noun} {least}"


def _part_of_rank(run: Run, fold: list[int]) -> str:
    first, last = run.threads[fold[0]], run.threads[fold[-1]]
    words = [f"rank {first.rank}"] if run.processes[-1].rank else []
    numbers = [run.processes[thread.process].number for thread in (first, last)]
    if any(numbers):
        words.append(span("process", numbers))
    if first.process == last.process:
        words.append(span("thread", (first.number, last.number)))
    return " ".join(words)
