"""What samples add to a finding: the lines on which its time was spent."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from opari_py.advice.model import Place
from opari_py.analysis.lines import Lines, is_users
from opari_py.measurement.frame_names import Spot
from opari_py.measurement.model import Flags, SampleState, Seconds
from opari_py.wording import duration

_NAMED = 3
_MANY_FAULTS = 2000
_FORKS = ("GOMP_parallel", "__kmpc_fork_call")
# A stretch with less than this share of the time, or fewer samples than take this long, may be chance.
_NOTABLE, _LEAST_S = 0.1, 0.005
# A thread that is slower everywhere has no stretch with this share of its extra time.
_STANDS_OUT = 0.25
# Interrupts and chance may leave up to this share of some work without samples.
UNSAMPLED = 0.2
# Sampled lines that lie no further apart are taken for one loop.
_LINES_APART = 2


@dataclass(frozen=True, slots=True)
class Stretch:
    """Neighbouring lines of one function. `hottest` has most of the `amount`, which is seconds or a count."""

    hottest: Spot
    first: int
    last: int
    amount: float

    @property
    def place(self) -> Place | None:
        spot = self.hottest
        return Place(spot.file, self.first, self.last, "serial code", spot.name) if spot.line else None

    def __str__(self) -> str:
        spot = self.hottest
        if not spot.line:
            return f"{spot.name or 'unnamed code'} in {spot.place or 'no file'}"
        span = f"{self.first}-{self.last}" if self.last > self.first else self.first
        return f"{spot.name} at {spot.file}:{span}".removeprefix(" at ")


def stretches(by_spot: Mapping[Spot, float], least_share: float = _NOTABLE) -> list[Stretch]:
    """The few that matter, the costliest first."""
    by_function: dict[tuple[str, str, str], list[Spot]] = defaultdict(list)
    gaining = [spot for spot, seconds in by_spot.items() if seconds > 0]
    for spot in sorted(gaining, key=lambda spot: spot.line):
        by_function[spot.module, spot.file, spot.function].append(spot)
    found = []
    for spots in by_function.values():
        breaks = np.flatnonzero(np.diff([spot.line for spot in spots]) > _LINES_APART) + 1
        for start, stop in zip([0, *breaks], [*breaks, len(spots)], strict=True):
            run = spots[start:stop]
            seconds = sum(by_spot[spot] for spot in run)
            found.append(Stretch(max(run, key=by_spot.__getitem__), run[0].line, run[-1].line, seconds))
    least_s = max(least_share * sum(each.amount for each in found), _LEAST_S)
    return sorted((each for each in found if each.amount >= least_s), key=lambda each: -each.amount)[:_NAMED]


def of_serial_code(lines: Lines, paths: Collection[int]) -> list[tuple[Place | None, str]]:
    weights = lines.work_s * lines.is_serial * lines.on_paths(list(paths))
    unsampled_s = lines.unsampled_s[list(paths)].sum()
    whole_s, found = weights.sum() + unsampled_s, []
    for stretch in stretches(lines.by_own_spot(weights)):
        if stretch.amount >= _NOTABLE * whole_s:
            caller = _usual_caller(lines, weights, stretch.hottest)
            called = f", called from {caller.name} at {caller.place}" if caller else ""
            found.append((stretch.place, f"{stretch.amount / whole_s:.0%} of it in {stretch}{called}"))
    if unsampled_s > UNSAMPLED * whole_s:
        found.append((None, f"{unsampled_s / whole_s:.0%} of it was in the kernel, asleep, or without a core"))
        found += [(None, text) for text in of_page_faults(lines, lines.on_paths(list(paths)))]
    return found


def has_team_in_serial_code(lines: Lines) -> bool:
    """Whether a fork without probes is on the main thread's stack, or may be on a part that is not known."""
    stacks = lines.serial_stacks()
    doubtful = (row for row in stacks if row.is_cut or any(spot.function.startswith(_FORKS) for spot in row.spots))
    return not stacks or sum(row.seconds for row in doubtful) > _NOTABLE * sum(row.seconds for row in stacks)


def page_faults(lines: Lines, rows: Flags) -> Seconds:
    faults: Seconds = lines.samples.amount * (lines.samples.state == SampleState.FAULTS) * rows
    return faults


def of_page_faults(lines: Lines, rows: Flags) -> list[str]:
    many = (each for each in stretches(lines.by_own_spot(page_faults(lines, rows))) if each.amount >= _MANY_FAULTS)
    return [f"about {float(f'{each.amount:.2g}'):,.0f} page faults in {each}" for each in many]


def _usual_caller(lines: Lines, weights: Seconds, spot: Spot) -> Spot | None:
    """The one that led to more than half of a spot's time."""
    callers: dict[Spot | None, float] = defaultdict(float)
    for row in np.flatnonzero(weights).tolist():
        if lines.own_spot(row) == spot:
            stack = lines.stack(row)
            callers[next(filter(is_users, stack[stack.index(spot) + 1 :]), None)] += weights[row]
    return next((caller for caller, seconds in callers.items() if seconds > sum(callers.values()) / 2), None)


def of_slow_thread(lines: Lines, paths: list[int], busy: Mapping[int, float], name: str) -> list[str]:
    """Where the busiest of these threads spent longer than the others did on average."""
    slow, thread = max(busy, key=busy.__getitem__), lines.samples.thread
    sign = np.where(thread == slow, 1, np.isin(thread, list(busy)) / -max(len(busy) - 1, 1))
    longer = stretches(lines.by_own_spot(lines.work_s * sign * lines.on_paths(paths, with_inner=True)), _STANDS_OUT)
    return [f"{name} spent {duration(each.amount)} more than the others in {each}" for each in longer]


def while_others_waited(lines: Lines, weights: Seconds, words: str) -> list[str]:
    by_spot = lines.by_own_spot(weights)
    return [f"{words} {each} for {each.amount / by_spot.total():.0%} of the waiting" for each in stretches(by_spot)]
