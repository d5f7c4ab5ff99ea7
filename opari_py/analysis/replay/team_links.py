"""Who let whom go on within a process: the fork for a team's members, and the last to arrive at each barrier.

Only outermost teams are followed. A nested team counts as the work of the thread that forked it.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from opari_py.analysis.call_tree import BARRIERS, CallTree
from opari_py.analysis.grouping import combined, dense, firsts, latest_within, ordinals, partners
from opari_py.analysis.replay.critical_path import Links
from opari_py.analysis.trace.teams import Seats, seats_in
from opari_py.crew import Member
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import NO_PARENT, Columns, Counts, Seconds


@dataclass(frozen=True, slots=True)
class _Arrivals(Columns):
    """When the thread in that seat last stopped working before a barrier let it go."""

    seat: Counts
    time_s: Seconds


class TeamLinks:
    """Streams come process by process, so only one's barriers are held at a time."""

    def __init__(self, tree: CallTree) -> None:
        self._run = tree.run
        self._threads_of = Counter(thread.process for thread in tree.run.threads)
        team = np.array(tree.team)
        in_outermost = (team == tree.outermost_team) & (team != NO_PARENT)
        self._is_team = in_outermost & (team == np.arange(tree.size))
        self._is_barrier = in_outermost & tree.where(*BARRIERS)
        self._links: list[Links] = []
        self._seats: list[Seats] = []
        self._arrivals: list[_Arrivals] = []
        self._process = self._stream = -1
        self._count = self._first_seat = 0
        self._last_s, self._was_waiting = 0.0, False

    def add(self, stream: int, batch: Batch) -> None:
        process = self._run.threads[self._run.streams[stream].thread].process
        if self._threads_of[process] < 2:
            return
        if stream != self._stream:
            if process != self._process:
                self._link()
            self._process, self._stream, self._first_seat, self._was_waiting = process, stream, self._count, False
        seats = seats_in(stream, batch)
        self._seats.append(seats := seats.pick(self._is_team[batch.path[seats.row]]))
        exits = np.flatnonzero((batch.kind == Kind.EXIT) & self._is_barrier[batch.path] & batch.outermost)
        was_waiting = np.where(exits > 0, batch.waiting[exits - 1], self._was_waiting)
        before_s = np.where(exits > 0, batch.time_s[exits - 1], self._last_s)
        seat = self._count - 1 + np.searchsorted(seats.row, exits)
        seated = seat >= self._first_seat
        self._arrivals.append(_Arrivals(seat[seated], np.where(was_waiting, before_s, batch.time_s[exits])[seated]))
        self._count += len(seats)
        self._last_s, self._was_waiting = batch.time_s[-1], batch.waiting[-1]

    def share_rounds(self, member: Member) -> None:
        """Where the members have threads of one process, each gets all of them for some of the teams' rounds."""
        seats = Seats.concatenate([Seats.empty(), *self._seats])
        arrivals = _Arrivals.concatenate([_Arrivals.empty(), *self._arrivals])
        self._seats, self._arrivals, self._count = [], [], 0
        for_each = []
        for number in range(member.size):
            is_its = seats.round % member.size == number
            its = arrivals.pick(is_its[arrivals.seat])
            for_each.append((seats.pick(is_its), _Arrivals((np.cumsum(is_its) - 1)[its.seat], its.time_s)))
        for seats, arrivals in member.exchange(for_each):
            self._seats.append(seats)
            self._arrivals.append(_Arrivals(self._count + arrivals.seat, arrivals.time_s))
            self._count += len(seats)

    def links(self) -> list[Links]:
        self._link()
        links, self._links = self._links, []
        return links

    def _link(self) -> None:
        if self._count:
            seats, arrivals = Seats.concatenate(self._seats), _Arrivals.concatenate(self._arrivals)
            team = combined(seats.team, seats.round)
            members, forkers = partners(team, seats.number != 0, seats.number == 0)
            self._links.append(Links(seats.stream[members], seats.time_s[members], seats.stream[forkers]))
            barrier = dense(combined(team[arrivals.seat], ordinals(firsts(arrivals.seat))))
            last, stream = latest_within(barrier, arrivals.time_s), seats.stream[arrivals.seat]
            waited = arrivals.time_s < arrivals.time_s[last]
            self._links.append(Links(stream[waited], arrivals.time_s[last[waited]], stream[last[waited]]))
        self._seats, self._arrivals, self._count = [], [], 0
