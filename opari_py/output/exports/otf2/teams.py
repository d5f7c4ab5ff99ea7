"""Which threads were in each team. OTF2 wants to know at the fork, so the trace is read once beforehand."""

from bisect import bisect_right
from collections import defaultdict

import numpy as np

from opari_py.measurement import trace
from opari_py.measurement.events import Kind
from opari_py.measurement.model import Run

# A process's team, which is forked in round after round.
_Team = tuple[int, int]


class Teams:
    def __init__(self, run: Run) -> None:
        # For each team, thread and place in it: runs of rounds, as [first, last].
        spells: dict[_Team, dict[tuple[int, int], list[list[int]]]] = defaultdict(lambda: defaultdict(list))
        for stream in run.streams:
            process = run.threads[stream.thread].process
            for batch in trace.batches(run, stream, lambda _: None):
                details = batch.details
                rows = np.flatnonzero(batch.kind[details.row] == Kind.TEAM)
                columns = (details.peer[rows].tolist(), details.subject[rows].tolist(), details.token[rows].tolist())
                for team, place, round_number in zip(*columns, strict=True):
                    known = spells[process, team][place, stream.thread]
                    if known and known[-1][1] + 1 == round_number:
                        known[-1][1] = round_number
                    else:
                        known.append([round_number, round_number])
        self._line_ups = {team: _line_ups(places) for team, places in spells.items()}

    def members(self, process: int, team: int, round_number: int) -> tuple[int, ...]:
        """Indices of threads, in the order of their numbers in the team."""
        rounds, line_ups = self._line_ups[process, team]
        return line_ups[bisect_right(rounds, round_number) - 1]


def _line_ups(places: dict[tuple[int, int], list[list[int]]]) -> tuple[list[int], list[tuple[int, ...]]]:
    """The rounds in which the members change, and the members from each on."""
    changes: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for member, spells in places.items():
        for first, last in spells:
            changes[first] ^= {member}
            changes[last + 1] ^= {member}
    present: set[tuple[int, int]] = set()
    line_ups = []
    for round_number in sorted(changes):
        present ^= changes[round_number]
        line_ups.append(tuple(thread for _, thread in sorted(present)))
    return sorted(changes), line_ups
