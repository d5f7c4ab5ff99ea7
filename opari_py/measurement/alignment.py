"""Puts another host's clock on rank 0's, from the pairs of readings that an adapter noted."""

import contextlib
from collections import Counter
from dataclasses import replace
from typing import Any

from opari_py.measurement.model import Clock, Process

# Over a shorter span the pairs' own error would outweigh any drift.
_DRIFT_SPAN_S = 1.0
_MOMENTS = ("start_s", "first_probe_s", "end_s")


def on_one_clock(processes: list[Process], boots: list[int]) -> tuple[float, list[Process]]:
    """The first start, and the processes with moments that count from it, each numbered within its rank.

    They come in the order of their ranks. A host is aligned once, by its lowest rank: the others read the same clock.
    """
    clocks = {boot: process.clock for process, boot in zip(processes, boots, strict=True) if process.rank == 0}
    clock_of_rank: dict[int, Clock] = {}
    most_notes: dict[int, int] = {}
    for process, boot in zip(processes, boots, strict=True):
        if boot not in clocks and (clock := aligned(process.clock, clock_of_rank, process.notes)):
            clocks[boot] = clock
        # Of a rank's processes, the one with the most notes is taken for that which called MPI.
        if boot in clocks and len(process.notes) > most_notes.get(process.rank, -1):
            clock_of_rank[process.rank], most_notes[process.rank] = clocks[boot], len(process.notes)
    new = [clocks.get(boot, process.clock) for process, boot in zip(processes, boots, strict=True)]
    start_s = min(_moment(process.start_s, process.clock, clock) for process, clock in zip(processes, new, strict=True))
    shifted = {clock: replace(clock, origin_s=clock.origin_s - start_s) for clock in set(new)}
    counted, earlier = [], Counter[int]()
    for process, clock in zip(processes, new, strict=True):
        moments: dict[str, Any] = {
            name: _moment(getattr(process, name), process.clock, clock) - start_s for name in _MOMENTS
        }
        counted.append(replace(process, number=earlier[process.rank], clock=shifted[clock], **moments))
        earlier[process.rank] += 1
    return start_s, counted


def _moment(moment_s: float, old: Clock, new: Clock) -> float:
    if old == new:
        return moment_s
    return new.moment(old.origin_ticks) + (moment_s - old.origin_s) * new.tick_s / old.tick_s


def aligned(own: Clock, clock_of_rank: dict[int, Clock], notes: tuple[str, ...]) -> Clock | None:
    """None if no pair was noted with a rank whose clock is known. A note without a rank is a pair with rank 0."""
    pairs = []
    for note in notes:
        if note.startswith("clock "):
            with contextlib.suppress(ValueError, KeyError):
                ticks, reference_ticks, rank = map(int, [*note.split()[1:], "0"][:3])
                pairs.append((ticks, clock_of_rank[rank].moment(reference_ticks)))
    if not pairs:
        return None
    (first_ticks, first_s), (last_ticks, last_s) = min(pairs), max(pairs)
    long_enough = last_s - first_s > _DRIFT_SPAN_S and last_ticks > first_ticks
    return Clock(first_ticks, first_s, (last_s - first_s) / (last_ticks - first_ticks) if long_enough else own.tick_s)
