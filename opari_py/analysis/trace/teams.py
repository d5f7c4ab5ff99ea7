"""Which threads were in each team."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from opari_py.analysis.grouping import combined, firsts
from opari_py.measurement.events import Batch, Kind
from opari_py.measurement.model import Columns, Counts, Indices, Run, Seconds

# A thread's number in a team, and its index in the run.
_Member = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Seats(Columns):
    """A row for each time that a thread joins a team, as the event at `row` of its batch says.

    A process forks the same `team` in round after `round`. `number` is the thread's in it, and 0 for the forker.
    """

    row: Counts
    stream: Indices
    time_s: Seconds
    team: Indices
    round: Counts
    number: Counts


def seats_in(stream: int, batch: Batch) -> Seats:
    joins = batch.details.pick(batch.kind[batch.details.row] == Kind.TEAM)
    streams = np.full(len(joins), stream, np.int32)
    return Seats(joins.row, streams, batch.time_s[joins.row], joins.peer, joins.token, joins.subject)


@dataclass(frozen=True, slots=True)
class Stays(Columns):
    """A thread had a `number` in a `team` from the round `first` up to, and without, `end`."""

    team: Indices
    number: Counts
    first: Counts
    end: Counts


def stays_in(batch: Batch) -> Stays:
    seats = seats_in(0, batch)
    seats = seats.pick(np.lexsort((seats.round, seats.number, seats.team)))
    begins = firsts(combined(seats.team, seats.number, seats.round - np.arange(len(seats))))
    return Stays(seats.team[begins], seats.number[begins], seats.round[begins], seats.round[np.roll(begins, -1)] + 1)


class TeamMembers:
    """Keeps who comes and who goes in each round, so a team that stays the same takes no more memory."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._changes: dict[tuple[int, int], dict[int, set[_Member]]] = defaultdict(partial(defaultdict, set))
        # For each process and team, the rounds at which its line-up changes, and that line-up's number.
        self._histories: dict[tuple[int, int], Counts] = {}
        self._line_ups: list[tuple[int, ...]] = []

    def add(self, thread: int, stays: Stays) -> None:
        columns = (stays.team, stays.number, stays.first, stays.end)
        for team, number, *turns in zip(*(column.tolist() for column in columns), strict=True):
            # Its going after one round and its coming for the next cancel out.
            for turn in turns:
                self._changes[self._run.threads[thread].process, team][turn] ^= {(number, thread)}

    def line_ups(self) -> list[tuple[int, ...]]:
        """Each has the indices of threads, in the order of their numbers. Call it once all threads are added."""
        if not self._histories:
            numbers: dict[tuple[int, ...], int] = {}
            for key, changes in self._changes.items():
                present, history = set[_Member](), []
                for turn in sorted(changes):
                    if present := present ^ changes[turn]:
                        line_up = tuple(thread for _, thread in sorted(present))
                        history.append((turn, numbers.setdefault(line_up, len(numbers))))
                self._histories[key] = np.array(history, np.int64).reshape(-1, 2).T.copy()
            self._line_ups = list(numbers)
        return self._line_ups

    def line_up_in(self, process: int, teams: Indices, rounds: Counts) -> Counts:
        """For each team and round, a place in `line_ups`."""
        found = np.zeros(len(teams), np.int64)
        for team in np.unique(teams).tolist() if self.line_ups() else ():
            turns, numbers = self._histories[process, team]
            found[teams == team] = numbers[np.searchsorted(turns, rounds[teams == team], "right") - 1]
        return found
