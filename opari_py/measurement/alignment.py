"""Puts another host's clock on rank 0's, from the pairs of readings that an adapter noted."""

import contextlib

from opari_py.measurement.model import Clock

# Over a shorter span the pairs' own error would outweigh any drift.
_DRIFT_SPAN_S = 1.0


def aligned(own: Clock, reference: Clock, notes: tuple[str, ...]) -> Clock | None:
    """None if no pair was noted."""
    pairs = []
    for note in notes:
        if note.startswith("clock "):
            with contextlib.suppress(ValueError):
                ticks, reference_ticks = map(int, note.split()[1:])
                pairs.append((ticks, reference.moment(reference_ticks)))
    if not pairs:
        return None
    (first_ticks, first_s), (last_ticks, last_s) = min(pairs), max(pairs)
    long_enough = last_s - first_s > _DRIFT_SPAN_S and last_ticks > first_ticks
    return Clock(first_ticks, first_s, (last_s - first_s) / (last_ticks - first_ticks) if long_enough else own.tick_s)
