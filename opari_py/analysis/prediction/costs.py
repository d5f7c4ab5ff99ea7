"""What the iterations of one visit of a loop cost, by their index."""

from dataclasses import dataclass

import numpy as np

from opari_py.measurement.model import Counts, Seconds

_STEPS_IN_BLOCK = 64


@dataclass(frozen=True, slots=True)
class Costs:
    """The iterations before each of `edges` take `before_s`. Those between two edges cost the same."""

    edges: Seconds
    before_s: Seconds

    @classmethod
    def of_bins(cls, iterations: Counts | Seconds, seconds: Seconds) -> "Costs":
        return cls(np.append(0.0, np.cumsum(iterations)), np.append(0.0, np.cumsum(seconds)))

    @classmethod
    def of_each(cls, seconds: Seconds) -> "Costs":
        return cls.of_bins(np.ones(len(seconds)), seconds)

    @classmethod
    def even(cls, iterations: int, total_s: float) -> "Costs":
        return cls(np.array([0.0, iterations]), np.array([0.0, total_s]))

    @classmethod
    def of_blocks(cls, edges: Counts | Seconds, seconds: Seconds) -> "Costs":
        """From the sums of a few blocks. A trend between them is taken to go on within each, as in a triangle."""
        sizes = np.diff(edges)
        sizes, seconds = sizes[sizes > 0], seconds[sizes > 0]
        each_s = seconds / sizes
        steps = np.diff(each_s) / ((sizes[1:] + sizes[:-1]) / 2) if len(sizes) > 1 else np.zeros(1)
        before, after = np.append(steps[0], steps)[: len(sizes)], np.append(steps, steps[-1])[: len(sizes)]
        rise = np.where(before * after > 0, np.where(abs(before) < abs(after), before, after), 0)
        rise = np.clip(rise * sizes, -2 * each_s, 2 * each_s)
        place = (np.arange(_STEPS_IN_BLOCK) + 0.5) / _STEPS_IN_BLOCK - 0.5
        widths = np.repeat(sizes / _STEPS_IN_BLOCK, _STEPS_IN_BLOCK)
        return cls.of_bins(widths, widths * (each_s[:, None] + rise[:, None] * place).reshape(-1))

    @property
    def iterations(self) -> int:
        return round(float(self.edges[-1]))

    @property
    def total_s(self) -> float:
        return float(self.before_s[-1])

    def between(self, edges: Counts | Seconds) -> Seconds:
        """The cost of the iterations from each edge to the next."""
        before_s = np.interp(edges, self.edges, self.before_s)
        seconds: Seconds = before_s[1:] - before_s[:-1]
        return seconds

    def scaled(self, factor: float) -> "Costs":
        return Costs(self.edges, self.before_s * factor)

    def evened(self) -> "Costs":
        return Costs.even(self.iterations, self.total_s)
