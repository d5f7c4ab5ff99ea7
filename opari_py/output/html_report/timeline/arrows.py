"""The timeline's arrows: messages, and launches of work on a device."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from opari_py.analysis.messages import messages
from opari_py.measurement.model import Columns, Counts, Run
from opari_py.output.html_report.packing import Block
from opari_py.output.html_report.timeline.spans import Window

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

    def pick(self, rows: Counts) -> "Arrows":
        return Arrows(*(getattr(self, name)[rows] for name in Arrows.__slots__))


def of_messages(run: Run, lane_of: dict[int, int]) -> Iterator[Arrows]:
    """Those that have both ends on threads with a lane."""
    is_mpi = np.array([region.group == "mpi" for region in run.regions], np.bool_)
    callers = lane_of.keys() & set(np.unique(run.nodes.thread[is_mpi[run.nodes.region]]).tolist())
    streams = tuple(stream for stream in run.streams if stream.thread in callers)
    lanes = [lane_of[stream.thread] for stream in streams]
    rows = (
        (
            *(lanes[send.stream], round(send.time_s * 1e9), send.path),
            *(lanes[receive.stream], round(receive.time_s * 1e9), receive.path),
            *(size, tag),
        )
        for send, receive, _, _, tag, size in messages(replace(run, streams=streams))
        if send and receive
    )
    while some := list(islice(rows, MOST_ARROWS)):
        yield Arrows(*np.array(some, np.int64).T)


def sample(parts: Iterable[Arrows], window: Window) -> Block:
    """All that touch the window, or as many as fit.

    The choice is random, with a fixed seed: taking every nth would lock on to a program's rhythm and hide whole ranks.
    """
    random = np.random.default_rng(0)
    kept, lots, total = Arrows(*np.zeros((len(Arrows.__slots__), 0), np.int64)), np.zeros(0), 0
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
