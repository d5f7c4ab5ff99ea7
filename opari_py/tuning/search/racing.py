"""Times two variants without probes, in turn, so that a disturbance falls on both."""

import math
from collections.abc import Callable, Mapping
from statistics import median
from typing import NamedTuple

from opari_py.analysis.significance import ratio_interval
from opari_py.tuning.model import Gain, Variant, key_of
from opari_py.tuning.trials.journal import Journal
from opari_py.tuning.trials.runs import Runs
from opari_py.tuning.trials.shell import OutOfTime

CONFIDENCE = 0.99
# Two builds of the same source differ by a percent or two through the layout of their code alone.
LEAST_SPEEDUP, _LEAST_LOW = 1.03, 1.01
# Less is what starting the threads costs once, and says nothing of a longer run.
_LEAST_SAVED_S = 0.005
_FEWEST_PAIRS = 3
# A gain of this size shows in few runs.
_PLAIN_SPEEDUP, _PAIRS_IF_PLAIN, _MOST_PAIRS = 1.25, 10, 40
_RISK_IN_SEARCH, _LEAST_IN_SEARCH, _MOST_PAIRS_IN_SEARCH = 0.1, 1.015, 15


class Entrant(NamedTuple):
    variant: Variant
    variables: Mapping[str, str] = {}

    @property
    def key(self) -> str:
        return f"{key_of(self.variant)} {dict(self.variables)}"


def is_promising(gain: Gain) -> bool:
    return gain.low > 1 and gain.speedup >= _LEAST_IN_SEARCH and gain.saved_s >= _LEAST_SAVED_S


def is_proved(gain: Gain) -> bool:
    return gain.low > _LEAST_LOW and gain.speedup >= LEAST_SPEEDUP and gain.saved_s >= _LEAST_SAVED_S


class Races:
    """Each may raise Failed or OutOfTime. `allowed_s` is what one race of the search may take beyond its first runs."""

    def __init__(self, runs: Runs, journal: Journal, allowed_s: float) -> None:
        self._runs, self._journal = runs, journal
        self._most_pairs = min(max(int(allowed_s / runs.seconds / 2), _FEWEST_PAIRS), _MOST_PAIRS_IN_SEARCH)

    def search(self, old: Entrant, new: Entrant) -> Gain:
        """Ends as soon as the answer is clear. That flatters the winner, so it proves nothing."""

        def is_clear(old_s: list[float], new_s: list[float]) -> bool:
            strict, loose = _gain(old_s, new_s, (1 - CONFIDENCE) / 2), _gain(old_s, new_s, _RISK_IN_SEARCH)
            return is_promising(strict) or loose.high < LEAST_SPEEDUP

        key = f"race of {old.key} against {new.key}"
        if key not in self._journal.entries:
            self._journal.add({key: self._race(old, new, self._most_pairs, _RISK_IN_SEARCH, is_clear)})
        return Gain(*self._journal.entries[key])

    def proof(self, old: Entrant, new: Entrant, expected: float) -> Gain:
        """On fresh runs, whose number is fixed before the first, unless the time runs out."""
        pairs = _PAIRS_IF_PLAIN if expected > _PLAIN_SPEEDUP else _MOST_PAIRS
        return self._race(old, new, pairs, (1 - CONFIDENCE) / 2, lambda old_s, new_s: False)

    def _race(
        self, old: Entrant, new: Entrant, pairs: int, risk: float, is_clear: Callable[[list[float], list[float]], bool]
    ) -> Gain:
        old_s: list[float] = []
        new_s: list[float] = []
        for pair in range(pairs):
            order = ((old, old_s), (new, new_s))
            try:
                for entrant, times_s in order if pair % 2 else reversed(order):
                    times_s.append(self._runs.timed(*entrant))
            except OutOfTime:
                if pair < _FEWEST_PAIRS:
                    raise
                return _gain(old_s[:pair], new_s[:pair], risk)
            if len(new_s) >= _FEWEST_PAIRS and is_clear(old_s, new_s):
                break
        return _gain(old_s, new_s, risk)


def _gain(old_s: list[float], new_s: list[float], risk: float) -> Gain:
    interval = ratio_interval(new_s, old_s, risk)
    assert interval
    low, high = interval
    return Gain(math.sqrt(low * high), low, high, len(new_s), median(old_s), median(new_s))
