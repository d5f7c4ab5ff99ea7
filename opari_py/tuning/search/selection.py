"""Puts the picked changes together, and keeps those that make the run without probes faster."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from opari_py.tuning.model import Gain, Kept, Rejection, Variant, described, with_changes
from opari_py.tuning.search.racing import Entrant, Races, is_promising
from opari_py.tuning.search.screening import MOST_SMALL_ONES, SMALL_SHARE, Pick
from opari_py.tuning.trials.shell import Failed

# Of the original's time.
_LEAST_SHARE, _PLAIN_SHARE = 0.01, 0.15


class _Step(NamedTuple):
    """Changes that are raced as one: a large one alone, or the many small ones of a kind."""

    picks: tuple[Pick, ...]
    gain: Gain | None = None

    @property
    def changes(self) -> Variant:
        return tuple(pick.change for pick in self.picks)

    def __str__(self) -> str:
        return described(self.changes)


class Selection:
    """It can be read at any time, so a search that runs out of time still has its best variant."""

    def __init__(self, picks: Sequence[Pick], run_s: float, races: Races, say: Callable[[str], None]) -> None:
        self._run_s, self._races, self._say = run_s, races, say
        self._waiting = list(_steps_of(picks, run_s))
        self._taken: list[_Step] = []
        self._rejected: list[Rejection] = []
        # Of the whole variant, as the search saw it.
        self.speedup = 1.0

    @property
    def variant(self) -> Variant:
        return tuple(change for step in self._taken for change in step.changes)

    @property
    def rejections(self) -> list[Rejection]:
        untried = (change for step in self._waiting for change in step.changes)
        return [*self._rejected, *(Rejection(each, "the budget ran out before it was timed") for each in untried)]

    def trust_first(self) -> None:
        """For a slow program: a large gain in the trials needs no race of its own before the final one."""
        saved_s = sum(pick.saved_s or 0 for step in self._waiting[:1] for pick in step.picks)
        if saved_s > _PLAIN_SHARE * self._run_s:
            self._taken.append(self._waiting.pop(0))
            self.speedup += saved_s / self._run_s

    def select(self) -> None:
        while self._waiting:
            self._add(self._waiting[0])
            del self._waiting[0]
        for step in list(self._taken):
            if len(self._taken) > 1:
                self._try_without(step)

    def kept(self, of_whole: Gain) -> Iterator[Kept]:
        """Changes that were raced as one divide their share by what the probes saw each of them save."""
        gains = [step.gain for step in self._taken if step.gain] if len(self._taken) > 1 else [of_whole]
        if len(gains) < len(self._taken):  # The time ran out before the first was timed alone.
            yield from (Kept(change, of_whole, None, len(self.variant)) for change in self.variant)
            return
        saved_s = [gain.saved_s for gain in gains]
        for step, gain, step_s in zip(self._taken, gains, saved_s, strict=True):
            seen_s, share = sum(pick.saved_s or 0 for pick in step.picks), step_s / sum(saved_s)
            for pick in step.picks:
                part = 1 if len(step.picks) == 1 else pick.saved_s and pick.saved_s / seen_s
                yield Kept(pick.change, gain, None if part is None else share * part, len(step.picks))

    def _add(self, step: _Step) -> None:
        self._say(f"timing {step}")
        variant = with_changes(self.variant, step.changes)
        try:
            gain = self._races.search(Entrant(self.variant), Entrant(variant))
        except Failed as failure:
            if len(step.picks) > 1:
                half = len(step.picks) // 2
                self._waiting[1:1] = (_Step(step.picks[:half]), _Step(step.picks[half:]))
            else:
                self._reject(step.changes, str(failure))
            return
        if not self._adds_enough(gain):
            self._reject(
                step.changes,
                f"it adds too little{' to the other changes' * bool(self._taken)}: {gain}",
            )
            return
        self._reject(tuple(each for each in (*self.variant, *step.changes) if each not in variant), f"{step} is faster")
        steps = (*self._taken, step._replace(gain=gain))
        remaining = (
            each._replace(picks=tuple(pick for pick in each.picks if pick.change in variant)) for each in steps
        )
        self._taken = [each for each in remaining if each.picks]
        self.speedup *= gain.speedup

    def _try_without(self, step: _Step) -> None:
        self._say(f"timing the patch without {step}")
        others = tuple(change for change in self.variant if change not in step.changes)
        try:
            gain = self._races.search(Entrant(others), Entrant(self.variant))
        except Failed:  # Either may be the cause, and the proof runs the whole patch again.
            return
        if self._adds_enough(gain):
            self._taken[self._taken.index(step)] = step._replace(gain=gain)
        else:
            self._taken.remove(step)
            self._reject(step.changes, f"it adds too little to the other changes: {gain}")

    def _adds_enough(self, gain: Gain) -> bool:
        return is_promising(gain) and gain.saved_s >= _LEAST_SHARE * self._run_s

    def _reject(self, changes: Variant, reason: str) -> None:
        self._rejected += (Rejection(change, reason) for change in changes)


def _steps_of(picks: Sequence[Pick], run_s: float) -> Iterator[_Step]:
    small: dict[tuple[str, bool], list[Pick]] = defaultdict(list)
    for pick in picks:
        if pick.saved_s is None or 0 < pick.saved_s < SMALL_SHARE * run_s:
            small[pick.change.kind, pick.saved_s is None].append(pick)
    pools = [tuple(pool) for pool in small.values() if len(pool) > MOST_SMALL_ONES]
    steps = [*pools, *((pick,) for pick in picks if not any(pick in pool for pool in pools))]
    return map(_Step, sorted(steps, key=lambda step: -sum(pick.saved_s or 0 for pick in step)))
