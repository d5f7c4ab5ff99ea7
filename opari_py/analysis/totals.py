"""Sums a run's nodes by any key."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from opari_py.measurement.model import Counts, Flags, Indices, Run, Seconds
from opari_py.model.metrics import Adding, Metric, metric_named

Keys = Counts | Indices


@dataclass(frozen=True, slots=True)
class Figures:
    """The figures of `report --format json`. `wait_measured` is false for a region that is timed from outside.

    `untimed_visits` were only counted, after throttling. A metric that was not recorded here is absent.
    """

    visits: int
    inclusive_s: float
    exclusive_s: float
    wait_s: float
    min_s: float | None
    max_s: float | None
    untimed_visits: int
    wait_measured: bool
    metrics: dict[str, float]

    @property
    def own_s(self) -> float:
        """Time in the region itself, working or waiting. Unlike inclusive time it adds up over regions."""
        return self.exclusive_s + self.wait_s


class Totals:
    """One row for each distinct key, in the keys' order. `keys` holds a key for each node.

    `outermost` says which nodes add their inclusive time: those not inside another node of the same key.
    """

    def __init__(self, run: Run, keys: Keys, outermost: Flags | None = None) -> None:
        nodes = run.nodes
        self.keys, self._row = number_rows(keys)
        self.visits = self._count(nodes.visits)
        self.untimed = self._count(nodes.untimed)
        self.inclusive_s = self._sum(nodes.inclusive_s if outermost is None else nodes.inclusive_s * outermost)
        self.exclusive_s = self._sum(nodes.exclusive_s)
        self.wait_s = self._sum(nodes.wait_s)
        self.forking_s = self._sum(nodes.forking_s)
        self.min_s = self._extreme(np.fmin, nodes.min_s)
        self.max_s = self._extreme(np.fmax, nodes.max_s)
        outside = np.array(["outside" in region.flags for region in run.regions], np.bool_)
        # Part of a wait is still a lower bound, worth showing in a sum over many regions.
        self.wait_unknown: Flags = self._sum(nodes.wait_unknown | outside[nodes.region]) > 0
        metrics = map(metric_named, run.metrics)
        self.metrics = {metric: self._metric(run, index, metric) for index, metric in enumerate(metrics)}

    def __len__(self) -> int:
        return len(self.keys)

    def _sum(self, values: Seconds | Flags) -> Seconds:
        return np.bincount(self._row, values, len(self)).astype(np.float64, copy=False)

    def _count(self, values: Counts) -> Counts:
        counts = np.zeros(len(self), np.int64)
        np.add.at(counts, self._row, values)
        return counts

    def _extreme(self, choose: np.ufunc, values: Seconds) -> Seconds:
        extremes = np.full(len(self), np.nan)
        choose.at(extremes, self._row, values)
        return extremes

    def _metric(self, run: Run, index: int, metric: Metric) -> Seconds:
        chosen = run.values.metric == index
        rows = self._row[run.values.node[chosen]]
        amounts = np.full(len(self), np.nan)
        amounts[rows] = 0
        if metric.adding is Adding.PEAK:
            np.fmax.at(amounts, rows, run.values.largest[chosen].astype(np.float64))
        else:
            np.add.at(amounts, rows, run.values.sum[chosen].astype(np.float64))
        return amounts

    def figures(self, rows: slice = slice(None)) -> list[Figures]:
        times = (self.visits, self.inclusive_s, self.exclusive_s, self.wait_s, self.min_s, self.max_s)
        columns = (*times, self.untimed, self.wait_unknown, *self.metrics.values())
        return [self._figures(row) for row in zip(*(column[rows].tolist() for column in columns), strict=True)]

    def _figures(self, row: tuple[Any, ...]) -> Figures:
        visits, inclusive_s, exclusive_s, wait_s, min_s, max_s, untimed, wait_unknown, *amounts = row
        metrics = {
            metric.name: metric.shown(amount)
            for metric, amount in zip(self.metrics, amounts, strict=True)
            if not math.isnan(amount)
        }
        shortest, longest = (None, None) if math.isnan(min_s) else (min_s, max_s)
        return Figures(visits, inclusive_s, exclusive_s, wait_s, shortest, longest, untimed, not wait_unknown, metrics)


def number_rows(keys: Keys) -> tuple[Counts, Counts]:
    """The distinct keys, and each key's place among them. Dense keys, the usual kind, need no sorting."""
    if len(keys) and keys.max() < 4 * len(keys):
        present = np.bincount(keys) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]
    distinct, rows = np.unique(keys, return_inverse=True)
    return distinct.astype(np.int64), rows
