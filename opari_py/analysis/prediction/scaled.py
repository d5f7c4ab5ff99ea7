"""Corrects a model by runs that `scale` made with other numbers of threads. Only those show bandwidth and NUMA."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from opari_py.analysis.prediction.model import Limit, Times
from opari_py.analysis.prediction.process import ProcessModel
from opari_py.analysis.prediction.teams import Team
from opari_py.measurement.model import Run

# A smaller growth between the last two counts may be noise, and is not continued.
_LEAST_GROWTH = 1.15


class Corrections:
    """For each team, its measured time over the model's, by number of threads."""

    def __init__(self, model: ProcessModel, runs: Mapping[int, Run]) -> None:
        self._factors: dict[Team, dict[int, float]] = {team: {model.threads: 1.0} for team in model.teams}
        run = model.work.run
        rank = run.processes[model.work.process].rank
        for threads, other in runs.items():
            measured_s = _on_main_thread(other, rank)
            for team in model.teams:
                seconds = measured_s.get(tuple(each.id for each in run.regions_along(team.path)))
                if seconds and (modelled_s := team.times(threads).total_s):
                    self._factors[team].setdefault(threads, seconds / modelled_s)

    def applied(self, team: Team, threads: int, times: Times) -> Times:
        """Where a team's time has stopped falling, the factor grows with the threads, and so that line is continued."""
        counts, factors = zip(*sorted(self._factors[team].items()), strict=True)
        factor = float(np.interp(threads, counts, factors))
        if threads > counts[-1] and len(counts) > 1 and factors[-1] > _LEAST_GROWTH * factors[-2]:
            slope = min((factors[-1] - factors[-2]) / (counts[-1] - counts[-2]), factors[-1] / counts[-1])
            factor += slope * (threads - counts[-1])
        corrected = Times()
        corrected.add(times, min(factor, 1))
        corrected[team.region, Limit.SLOWER_WORK] += times.total_s * max(factor - 1, 0)
        return corrected


def _on_main_thread(run: Run, rank: int) -> dict[tuple[str, ...], float]:
    """Inclusive seconds, by the ids along each call path."""
    is_wanted = np.array([thread.is_main and thread.rank == rank for thread in run.threads], np.bool_)
    nodes, seconds = run.nodes.pick(is_wanted[run.nodes.thread]), defaultdict[tuple[str, ...], float](float)
    for path, inclusive_s in zip(nodes.path.tolist(), nodes.inclusive_s.tolist(), strict=True):
        seconds[tuple(each.id for each in run.regions_along(path))] += inclusive_s
    return seconds
