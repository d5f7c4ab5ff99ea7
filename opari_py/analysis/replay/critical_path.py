"""The chain of work that decided the run's length.

It is followed back from the end. Wherever a thread had been waiting, it passes to the thread that ended the wait.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from opari_py.analysis.call_tree import CallTree
from opari_py.measurement.events import Batch
from opari_py.measurement.model import NO_PARENT, Columns, Indices, Run, Seconds

_NO_LINK = -1


@dataclass(frozen=True, slots=True)
class Links(Columns):
    """`stream` could go on because of what `cause` did at `time_s`."""

    stream: Indices
    time_s: Seconds
    cause: Indices


def critical_path(
    tree: CallTree, links: Links, candidates: list[int], read: Callable[[int], Iterable[Batch]]
) -> Seconds:
    """Its seconds by call path. It ends on that of the `candidates` which is the last process's main thread."""
    run = tree.run
    streams, bounds_s = _legs(run, links, candidates)
    by_path, lengths = np.zeros(tree.size), np.diff(bounds_s)
    order = np.argsort(streams, kind="stable")
    for legs in np.split(order, np.flatnonzero(np.diff(streams[order])) + 1):
        # The path's time on this stream so far, as a function of time.
        ends_s = np.stack((bounds_s[legs], bounds_s[legs + 1]), axis=1).ravel()
        so_far_s = np.concatenate(([0], np.repeat(np.cumsum(lengths[legs]), 2)[:-1]))
        within, counted_s = NO_PARENT, 0.0
        for batch in read(int(streams[legs[0]])):
            first, last = np.searchsorted(ends_s, batch.time_s[[0, -1]])
            near = slice(max(first - 1, 0), last + 1)
            reached_s = np.interp(batch.time_s, ends_s[near], so_far_s[near])
            states = np.concatenate(([within], batch.within[:-1])) % tree.size
            by_path += np.bincount(states, np.diff(reached_s, prepend=counted_s), tree.size)
            within, counted_s = batch.within[-1], reached_s[-1]
        by_path[NO_PARENT] += so_far_s[-1] - counted_s
    return by_path


def _legs(run: Run, links: Links, candidates: list[int]) -> tuple[Indices, Seconds]:
    """The streams that the path runs on, in order, and the moments between them, with the run's start and end."""
    threads = [run.threads[stream.thread] for stream in run.streams]
    final = max(candidates, key=lambda at: (run.processes[threads[at].process].end_s, threads[at].is_main))
    # Complex numbers sort by their real part first, so one search finds a stream's latest link before a moment.
    places = links.stream + 1j * links.time_s
    order = np.argsort(places, kind="stable")
    places = places[order]
    streams, moments_s = np.append(links.cause[order], final), np.append(places.imag, np.inf)
    wanted = streams.astype(np.complex128)
    wanted.imag = moments_s
    before = np.searchsorted(places, wanted) - 1
    before[np.append(places.real, np.nan)[before] != streams] = _NO_LINK

    chain, link, earlier = [], len(links), before.data
    while link != _NO_LINK:
        chain.append(link)
        link = earlier[link]
    chain.reverse()
    return streams[chain], np.clip(np.append(0, moments_s[chain]), 0, run.wall_s)
