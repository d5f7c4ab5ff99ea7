"""The timeline's arrows: messages, and launches of work on a device."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from opari_py.analysis.trace.messages import MessageMatcher, MpiEvents
from opari_py.analysis.trace.spans import Window, nanoseconds
from opari_py.measurement.model import Columns, Counts
from opari_py.output.html_report.packing import Block

MOST_ARROWS = 50_000


@dataclass(frozen=True, slots=True)
class Arrows(Columns):
    from_lane: Counts
    from_ns: Counts
    from_path: Counts
    to_lane: Counts
    to_ns: Counts
    to_path: Counts
    size: Counts
    tag: Counts


def of_messages(messages: MessageMatcher, lane_of_stream: Counts) -> Iterator[Arrows]:
    def end(events: MpiEvents) -> tuple[Counts, Counts, Counts]:
        return lane_of_stream[events.stream], nanoseconds(events.time_s), events.path.astype(np.int64)

    for sends, receives in messages.pairs():
        yield Arrows(*end(sends), *end(receives), np.maximum(sends.size, receives.size), sends.tag.astype(np.int64))


def sample(parts: Iterable[Arrows], window: Window) -> Block:
    """All that touch the window, or as many as fit.

    The choice is random, with a fixed seed: taking every nth would lock on to a program's rhythm and hide whole ranks.
    """
    random = np.random.default_rng(0)
    kept, lots, total = Arrows.empty(), np.zeros(0), 0
    for arrows in parts:
        rows = np.flatnonzero((arrows.to_ns >= window.begin) & (arrows.from_ns <= window.end))
        total += len(rows)
        kept, lots = Arrows.concatenate([kept, arrows.pick(rows)]), np.append(lots, random.random(len(rows)))
        if len(kept) > MOST_ARROWS:
            drawn = np.argpartition(lots, MOST_ARROWS)[:MOST_ARROWS]
            kept, lots = kept.pick(drawn), lots[drawn]
    kept = kept.pick(np.argsort(kept.from_ns, kind="stable"))
    columns = {name: getattr(kept, name) for name in Arrows.__slots__ if not name.endswith("_ns")}
    return {
        **columns,
        "since_last_ns": np.diff(kept.from_ns, prepend=0),
        "flight_ns": kept.to_ns - kept.from_ns,
        "total": total,
    }
