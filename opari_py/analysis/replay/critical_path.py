"""The chain of work that decided the run's length.

It is followed back from the end. Wherever a thread had been waiting, it passes to the thread that ended the wait.
The members of a crew take turns, each with the links of one slice of time, so that none holds them all.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from opari_py.analysis.call_tree import CallTree
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.replay.division import Division, sent_to
from opari_py.crew import Member
from opari_py.measurement.events import Batch
from opari_py.measurement.model import NO_PARENT, Columns, Counts, Indices, Run, Seconds

LINKS_AT_ONCE = 1 << 17
_NO_LINK = -1


@dataclass(frozen=True, slots=True)
class Links(Columns):
    """`stream` could go on because of what `cause` did at `time_s`."""

    stream: Indices
    time_s: Seconds
    cause: Indices


@dataclass(frozen=True, slots=True)
class _Legs(Columns):
    """Stretches for which the path stays on one stream."""

    stream: Indices
    begin_s: Seconds
    end_s: Seconds


# A stream and a moment.
_Place = tuple[int, float]


def last_stream(run: Run, candidates: list[int]) -> int:
    """The path ends on the last process's main thread."""
    threads = [run.threads[stream.thread] for stream in run.streams]
    return max(candidates, key=lambda at: (run.processes[threads[at].process].end_s, threads[at].is_main))


def critical_path(
    tree: CallTree, links: Links, final: int, read: Callable[[int], Iterable[Batch]], division: Division, member: Member
) -> Seconds:
    """Its seconds by call path, for the first member. Each member brings any of the links."""
    legs = _legs(links, final, member)
    legs = sent_to(member, legs, division.of_stream[legs.stream])
    legs = legs.pick(np.lexsort((legs.begin_s, legs.stream)))
    ends_s = np.clip(np.stack((legs.begin_s, legs.end_s), axis=1), 0, tree.run.wall_s)
    streams, starts = np.unique(legs.stream, return_index=True)
    found = [(np.zeros(0, np.int64), np.zeros(0))]
    for stream, own_s in zip(streams.tolist(), np.split(ends_s, starts)[1:], strict=True):
        by_path = _on_stream(tree, own_s, read(stream))
        found.append((np.flatnonzero(by_path), by_path[by_path != 0]))
    found = [each for of_member in member.gather(found) for each in of_member] or found
    return sum_by(np.concatenate([paths for paths, _ in found]), np.concatenate([each for _, each in found]), tree.size)


def _on_stream(tree: CallTree, legs_s: Seconds, batches: Iterable[Batch]) -> Seconds:
    """`legs_s` has a row with the begin and the end of each."""
    by_path, ends_s = np.zeros(tree.size), legs_s.ravel()
    # The path's time on this stream so far, as a function of time.
    so_far_s = np.concatenate(([0], np.repeat(np.cumsum(legs_s[:, 1] - legs_s[:, 0]), 2)[:-1]))
    within, counted_s = NO_PARENT, 0.0
    for batch in batches:
        first, last = np.searchsorted(ends_s, batch.time_s[[0, -1]])
        near = slice(max(first - 1, 0), last + 1)
        reached_s = np.interp(batch.time_s, ends_s[near], so_far_s[near])
        states = np.concatenate(([within], batch.within[:-1])) % tree.size
        by_path += np.bincount(states, np.diff(reached_s, prepend=counted_s), tree.size)
        within, counted_s = batch.within[-1], reached_s[-1]
    by_path[NO_PARENT] += so_far_s[-1] - counted_s
    return by_path


def _legs(links: Links, final: int, member: Member) -> _Legs:
    """Those that begin in this member's slices."""
    legs, place = [], (final, np.inf)
    for own in _slices(links, member):
        links_in = _Slice(own)
        if member.number:
            place = member.receive(member.number - 1)
        found, place = links_in.follow(place)
        legs.append(found)
        if member.number + 1 < member.size:
            member.send(place, member.number + 1)
        place = member.share(place)[-1]
    if member.number == 0:
        legs.append(_Legs(np.array(place[:1], np.int32), np.array([-np.inf]), np.array(place[1:])))
    return _Legs.concatenate(legs)


def _slices(links: Links, member: Member) -> Iterator[Links]:
    """In each round, the first member gets the latest slice that is left, and the next one the slice before that."""
    order, step = np.argsort(links.time_s), max(LINKS_AT_ONCE // member.size, 1)
    times_s = links.time_s[order]
    marks_s = np.sort(np.concatenate(member.share(times_s[step::step])))[:: -member.size]
    cuts = [len(order), *np.searchsorted(times_s, marks_s).tolist(), *[0] * member.size]
    for first in range(0, len(marks_s) + 1, member.size):
        for_each = [links.pick(order[cuts[at + 1] : cuts[at]]) for at in range(first, first + member.size)]
        yield Links.concatenate(member.exchange(for_each))


class _Slice:
    def __init__(self, links: Links) -> None:
        self._links = links = links.pick(np.lexsort((links.cause, links.time_s, links.stream)))
        # Complex numbers sort by their real part first, so one search finds a stream's latest link before a moment.
        self._places = links.stream + 1j * links.time_s
        self._earlier = self._before(links.cause, links.time_s)

    def _before(self, streams: Indices, moments_s: Seconds) -> Counts:
        wanted = streams.astype(np.complex128)
        wanted.imag = moments_s
        before = np.searchsorted(self._places, wanted) - 1
        before[np.append(self._links.stream, -1)[before] != streams] = _NO_LINK
        return before

    def follow(self, start: _Place) -> tuple[_Legs, _Place]:
        """The legs back from there, and the place from which an earlier slice goes on."""
        stream, moment_s = np.array(start[:1], np.int32), np.array(start[1:])
        chain, link, earlier = [], int(self._before(stream, moment_s)[0]), self._earlier.data
        while link != _NO_LINK:
            chain.append(link)
            link = earlier[link]
        taken = self._links.pick(np.array(chain, np.int64))
        ends_s = np.append(moment_s, taken.time_s)
        place = (int(np.append(stream, taken.cause)[-1]), float(ends_s[-1]))
        return _Legs(taken.stream, taken.time_s, ends_s[:-1]), place
