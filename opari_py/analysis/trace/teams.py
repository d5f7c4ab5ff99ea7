"""Which threads were in each team."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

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


class TeamMembers:
    """Collects who comes and who goes in each round, so a team that stays the same takes no more memory."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._changes: dict[tuple[int, int], dict[int, set[_Member]]] = defaultdict(dict)
        self._line_ups: dict[tuple[int, int], tuple[list[int], list[tuple[int, ...]]]] = {}

    def add(self, stream: int, batch: Batch) -> None:
        seats, thread = seats_in(stream, batch), self._run.streams[stream].thread
        for team, joined, number in zip(seats.team.tolist(), seats.round.tolist(), seats.number.tolist(), strict=True):
            changes = self._changes[self._run.threads[thread].process, team]
            # Its going after one round and its coming for the next cancel out.
            for turn in (joined, joined + 1):
                if changed := changes.pop(turn, set()) ^ {(number, thread)}:
                    changes[turn] = changed

    def threads(self, process: int, team: int, round_number: int) -> tuple[int, ...]:
        """Their indices in the run, in the order of their numbers in the team."""
        if (process, team) not in self._line_ups:
            changes, present = self._changes[process, team], set[_Member]()
            rounds, line_ups = self._line_ups[process, team] = sorted(changes), []
            for turn in rounds:
                present ^= changes[turn]
                line_ups.append(tuple(thread for _, thread in sorted(present)))
        rounds, line_ups = self._line_ups[process, team]
        return line_ups[bisect_right(rounds, round_number) - 1]
