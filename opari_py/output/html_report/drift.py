"""The run over time, for the chart on the page's first view."""

import numpy as np

from opari_py.analysis.ledger import Ledger
from opari_py.analysis.over_time import has_intervals, over_time
from opari_py.measurement.model import Run
from opari_py.output.html_report.packing import Block

_MOST_REGIONS = 8
_FEWEST_INTERVALS = 4


def drift(run: Run) -> Block | None:
    """Shares of the thread time in each interval. None if the run is too short to drift."""
    if not has_intervals(run) or len((found := over_time(Ledger(run))).edges_s) <= _FEWEST_INTERVALS:
        return None
    thread_s = np.diff(found.edges_s) * len(run.threads)
    return {
        "edges_s": found.edges_s.tolist(),
        "efficiency": None if found.efficiency is None else found.efficiency.tolist(),
        "regions": [
            [row, (found.work_s[row] / thread_s).tolist(), (found.wait_s[row] / thread_s).tolist()]
            for row in found.costliest()[:_MOST_REGIONS]
        ],
    }
