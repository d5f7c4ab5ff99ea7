"""What the original's runs with probes say of each directive."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from opari_py.advice.model import Place
from opari_py.advice.pricing import Prices
from opari_py.analysis.causes import Cause
from opari_py.analysis.ledger import Ledger
from opari_py.crew.cores import usable_cores
from opari_py.measurement.model import Run, Seconds

# What a fork and a join may cost beyond what the probes see of them, as in caches.
_UNSEEN_FORK_S = 2e-6
_OF_SHORT_TEAMS = (Cause.FORK_JOIN, Cause.BARRIER, Cause.VARYING_WORK, Cause.NO_CORE)


class Profile:
    """Times are wall seconds, and each is the least of the runs: what one run alone shows may be a disturbance."""

    def __init__(self, runs: Sequence[Run], sources: Iterable[str]) -> None:
        self._names = names = list(sources)
        self._prices = [Prices(Ledger(run), names) for run in runs]
        self.run = runs[0]
        self.wall_s = min(run.wall_s for run in runs)
        self.threads = max(thread.number for thread in self.run.threads) + 1
        asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        # What a region gets that asks for no number of its own.
        self.usual_threads = int(asked) if asked.isdigit() else usable_cores()

    def of(self, runs: Sequence[Run]) -> "Profile":
        """Other runs of the same sources."""
        return Profile(runs, self._names)

    @property
    def machine(self) -> str:
        process = self.run.processes[0]
        return f"{process.host} ({process.circumstances.machine})" if process.circumstances else process.host

    def region_id(self, place: Place) -> str | None:
        prices = self._prices[0]
        return next((prices.ledger.tree.region(path).id for path in prices.paths_at([place])), None)

    def visits(self, place: Place) -> float:
        """By all threads."""
        return self._least([place], lambda ledger: ledger.sums.visits)

    def executions(self, place: Place) -> float:
        """How often a team of one process met it."""
        return self._least([place], lambda ledger: ledger.sums.executions / len(ledger.run.processes))

    def time_s(self, *places: Place) -> float:
        """That of the main thread, with its waiting."""

        def on_main_s(ledger: Ledger) -> Seconds:
            nodes, sums = ledger.run.nodes, ledger.sums
            return sums.total(nodes.inclusive_s * sums.is_main[nodes.thread]) / len(ledger.run.processes)

        return self._least(places, on_main_s)

    def busy_s(self, *places: Place) -> float:
        """That of the mean thread."""
        return self._per_thread(places, lambda ledger: ledger.sums.inclusive_s)

    def waiting_s(self, place: Place) -> float:
        """The mean thread's at the closing barrier; without one, what its work falls short of the busiest thread's."""
        return self._per_thread([place], lambda ledger: np.maximum(ledger.sums.wait_s, ledger.sums.uneven_work_s))

    def lost_s(self, places: Sequence[Place], *causes: Cause) -> float:
        return self._per_thread(places, lambda ledger: ledger.of(*causes))

    def lost_within_s(self, place: Place, *causes: Cause) -> float:
        """Also in all that it calls."""

        def summed_upwards(ledger: Ledger) -> Seconds:
            seconds = ledger.of(*causes).copy()
            for index, path in reversed(list(enumerate(ledger.run.paths))):
                seconds[path.parent] += seconds[index]
            return seconds

        return self._per_thread([place], summed_upwards)

    def forking_s(self, *teams: Place) -> float:
        """The most that starting and joining these teams may cost."""
        seen_s = sum(self.lost_within_s(team, *_OF_SHORT_TEAMS) for team in teams)
        return min(seen_s + sum(map(self.executions, teams)) * _UNSEEN_FORK_S, self.time_s(*teams))

    def nested(self, places: Iterable[Place]) -> set[frozenset[Place]]:
        """The pairs of which one runs inside the other, so that their times are not independent."""
        prices = self._prices[0]
        paths = {place: set(prices.paths_at([place])) for place in places}
        above = {
            place: {outer for path in own for outer in prices.ledger.tree.above(path)} for place, own in paths.items()
        }
        pairs = combinations(paths, 2)
        return {frozenset((a, b)) for a, b in pairs if paths[a] & above[b] or paths[b] & above[a]}

    def _per_thread(self, places: Sequence[Place], by_path: Callable[[Ledger], Seconds]) -> float:
        return self._least(places, lambda ledger: by_path(ledger) / len(ledger.run.threads))

    def _least(self, places: Sequence[Place], by_path: Callable[[Ledger], Seconds]) -> float:
        return min(float(by_path(each.ledger)[each.paths_at(places)].sum()) for each in self._prices)
