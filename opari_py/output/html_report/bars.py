"""Each thread's work and waiting: in the whole run, and in each region."""

import numpy as np

from opari_py.analysis.totals import Totals
from opari_py.analysis.trace.spans import nanoseconds
from opari_py.analysis.views import outside_regions_s
from opari_py.measurement.model import Counts, Run, Seconds
from opari_py.output.html_report import folding
from opari_py.output.html_report.folding import Fold
from opari_py.output.html_report.packing import Block

MOST_ROWS = 256
# Past this many bars in one grouping, the cheapest regions go without.
MOST_BARS = 40_000
WHOLE_RUN = -1


def groupings(run: Run) -> Block:
    """The ways to lay the threads out in rows. The first is the finest."""
    ways = {"place": folding.by_place(run, range(len(run.threads)), MOST_ROWS)}
    if len(numbers := folding.by_number(run, MOST_ROWS)) not in (1, len(run.threads)):
        ways["number"] = numbers
    whole_run, in_regions = _whole_run(run), _in_regions(run)
    subject, thread, parts = (np.concatenate(pair, axis=-1) for pair in zip(whole_run, in_regions, strict=True))
    return {name: _bars(run, folds, subject, thread, parts) for name, folds in ways.items()}


def _whole_run(run: Run) -> tuple[Counts, Counts, Seconds]:
    """For each subject and thread: its work, other time, waiting and MPI. Here the other time is that in no region."""
    nodes, count = run.nodes, len(run.threads)
    is_mpi = np.array([region.group == "mpi" for region in run.regions], np.bool_)[nodes.region]
    times = (nodes.exclusive_s * ~is_mpi, nodes.wait_s * ~is_mpi, (nodes.exclusive_s + nodes.wait_s) * is_mpi)
    work, wait, mpi = (np.bincount(nodes.thread, seconds, count) for seconds in times)
    return np.full(count, WHOLE_RUN), np.arange(count), np.stack((work, outside_regions_s(run), wait, mpi))


def _in_regions(run: Run) -> tuple[Counts, Counts, Seconds]:
    """Here the other time is that in nested regions."""
    totals = Totals(run, run.nodes.region.astype(np.int64) * len(run.threads) + run.nodes.thread)
    region, thread = np.divmod(totals.keys, max(len(run.threads), 1))
    is_mpi = np.array([region.group == "mpi" for region in run.regions], np.bool_)[region]
    own = totals.exclusive_s + totals.wait_s
    nested = np.maximum(totals.inclusive_s - own, 0)
    return region, thread, np.stack((totals.exclusive_s * ~is_mpi, nested, totals.wait_s * ~is_mpi, own * is_mpi))


def _bars(run: Run, folds: list[Fold], subject: Counts, thread: Counts, parts: Seconds) -> Block:
    """A bar is the mean of those threads of its row that took part."""
    row_of = np.zeros(len(run.threads), np.int64)
    for row, fold in enumerate(folds):
        row_of[fold.threads] = row
    keys, bar = np.unique((subject - WHOLE_RUN) * len(folds) + row_of[thread], return_inverse=True)
    subjects, rows = np.divmod(keys, max(len(folds), 1))
    members = np.bincount(bar)
    means = [np.bincount(bar, part) / members for part in parts]
    busy = parts[0] + parts[1]
    least, most = np.full(len(keys), np.inf), np.zeros(len(keys))
    np.minimum.at(least, bar, busy)
    np.maximum.at(most, bar, busy)
    kept = _of_costliest(subjects, np.bincount(subject - WHOLE_RUN, parts.sum(axis=0)))
    times = zip(("work", "other", "wait", "mpi", "least", "most"), (*means, least, most), strict=True)
    return {
        "labels": [fold.label for fold in folds],
        "subject": subjects[kept] + WHOLE_RUN,
        "row": rows[kept],
        "threads": members[kept],
        **{f"{name}_ns": nanoseconds(seconds[kept]) for name, seconds in times},
    }


def _of_costliest(subjects: Counts, cost: Seconds | Counts) -> Counts:
    """Which bars fit. Subject 0, the whole run, always does."""
    order = np.concatenate(([0], 1 + np.argsort(-cost[1:], kind="stable")))
    fitting = order[np.cumsum(np.bincount(subjects, minlength=len(order))[order]) <= MOST_BARS]
    return np.flatnonzero(np.isin(subjects, fitting))
