"""A loop whose iterations take locks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heapreplace
from itertools import pairwise

import numpy as np

from opari_py.analysis.prediction.costs import Costs
from opari_py.analysis.prediction.schedules import Schedule
from opari_py.measurement.model import Seconds

ORDERED = "ordered"


@dataclass(frozen=True, slots=True)
class Hold:
    """A region takes a lock `count` times, for `each_s`. `lock` is a critical section's name, or an address."""

    lock: str | int
    region: int
    count: float
    each_s: float

    @property
    def total_s(self) -> float:
        return self.count * self.each_s


def by_lock(holds: Sequence[Hold]) -> dict[str | int, float]:
    """How long each lock is held."""
    held_s: dict[str | int, float] = defaultdict(float)
    for hold in holds:
        held_s[hold.lock] += hold.total_s
    return held_s


def finish_in_turns(
    schedule: Schedule, costs: Costs, holds: Sequence[Hold], start_s: Seconds, most_steps: float
) -> Seconds:
    """As `Schedule.finish`, with `holds` for each iteration. Their time is part of `costs`."""
    if costs.iterations * (1 + sum(hold.count for hold in holds)) > most_steps:
        return _by_bounds(schedule, costs, holds, start_s)
    each_s = costs.between(np.arange(costs.iterations + 1)).tolist()
    chunks = list(pairwise(schedule.edges(costs.iterations, len(start_s)).tolist()))
    if ordered_s := by_lock(holds).get(ORDERED):
        return _in_order(schedule, chunks, each_s, ordered_s, start_s.copy())
    shared, threads = iter(chunks), len(start_s)
    turns = _turns(holds, each_s)
    steps = [_steps(iter(chunks[n::threads]) if schedule.is_static else shared, each_s, turns) for n in range(threads)]
    done_s, free_at = start_s.copy(), dict.fromkeys((hold.lock for hold in holds), 0.0)
    running = [(moment, thread) for thread, moment in enumerate(start_s.tolist())]
    heapify(running)
    while running:
        moment, thread = running[0]
        if (step := next(steps[thread], None)) is None:
            done_s[thread] = heappop(running)[0]
            continue
        lock, seconds = step
        if lock is None:
            moment += seconds
        else:
            moment = free_at[lock] = max(moment, free_at[lock]) + seconds
        heapreplace(running, (moment, thread))
    return done_s


def _turns(holds: Sequence[Hold], each_s: list[float]) -> list[tuple[Hold, list[int]]]:
    """How often each iteration takes each lock. Locks that only some take are taken by different ones."""
    counts, edges = np.array([hold.count for hold in holds]), np.arange(len(each_s) + 1)
    phases = np.cumsum(counts) - counts / 2
    turns = np.diff(np.floor(edges * counts[:, None] + phases[:, None])).astype(int)
    # Where their costs show it, those that take a lock are the costliest.
    if counts.sum() < 1 and np.ptp(each_s) > min(hold.each_s for hold in holds) / 2:
        turns[:, np.argsort(each_s)] = turns[:, np.argsort(turns.sum(axis=0))]
    return list(zip(holds, turns.tolist(), strict=True))


def _steps(
    chunks: Iterator[tuple[int, int]], each_s: list[float], turns: Sequence[tuple[Hold, list[int]]]
) -> Iterator[tuple[str | int | None, float]]:
    """One thread's stretches of work, each with the lock that it needs."""
    for first, end in chunks:
        for index in range(first, end):
            taken = [hold for hold, counts in turns for _ in range(counts[index])]
            if not taken:
                yield None, each_s[index]
            held_s = sum(hold.each_s for hold in taken)
            for hold in taken:
                yield None, max(each_s[index] - held_s, 0) / len(taken)
                yield hold.lock, hold.each_s


def _in_order(
    schedule: Schedule, chunks: list[tuple[int, int]], each_s: list[float], ordered_s: float, clocks_s: Seconds
) -> Seconds:
    turn_s = 0.0
    for number, (first, end) in enumerate(chunks):
        thread = number % len(clocks_s) if schedule.is_static else int(clocks_s.argmin())
        for seconds in each_s[first:end]:
            clocks_s[thread] = turn_s = max(clocks_s[thread] + max(seconds - ordered_s, 0), turn_s) + ordered_s
    return clocks_s


def _by_bounds(schedule: Schedule, costs: Costs, holds: Sequence[Hold], start_s: Seconds) -> Seconds:
    """With many turns, either the busiest lock is never free, or the threads soon fall into step."""
    held_s, iterations = by_lock(holds), costs.iterations
    busiest_s = max(held_s.values()) * iterations
    if ORDERED in held_s:
        # Only the first iteration of a chunk can run ahead of its turn.
        size = iterations / len(start_s) if schedule.is_in_blocks else schedule.chunk or 1
        busiest_s += max(costs.total_s - busiest_s, 0) * (1 - 1 / max(size, 1))
    turns = max(sum(hold.count for hold in holds) * iterations, 1)
    stagger_s = np.minimum(np.arange(len(start_s)), turns - 1) * min(busiest_s / turns, max(h.each_s for h in holds))
    never_free_s = start_s.min() + busiest_s + max(costs.total_s - busiest_s, 0) / max(turns, iterations)
    done_s: Seconds = np.maximum(schedule.finish(costs, start_s) + stagger_s, never_free_s)
    return done_s
