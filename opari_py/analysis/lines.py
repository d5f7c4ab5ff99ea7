"""A run's samples by source line, and what other threads waited while each line ran."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from opari_py.analysis.causes import Cause
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.path_sums import ratio, sum_by
from opari_py.measurement.frame_names import Spot, frame_names
from opari_py.measurement.model import CALLERS_UNKNOWN, NO_PARENT, Flags, SampleState, Seconds

# Lines in these folders are the compiler's or the system's, and nobody can change them.
_NOT_THE_USERS = ("/usr/include/", "/usr/lib/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/opari_py/runtime/")
# Between the loader and the program's first function.
_STARTING = ("_start", "__libc_start_main", "__libc_start_call_main", "__libc_start_main_impl", "")


def is_users(spot: Spot) -> bool:
    """Whether it is a line that they could change. A system library's debug information has relative paths."""
    is_system = spot.module.startswith(("/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/"))
    return bool(spot.line) and not is_system and not any(folder in spot.file for folder in _NOT_THE_USERS)


@dataclass(frozen=True, slots=True)
class LineRow:
    """The samples at one spot in one region, which is an index, or None outside any.

    `called_from` is the user's line that led there, if the spot is in a library or a system header, and `called` the
    function that it called. `blamed_s` is the spot's share of what other threads idled or waited meanwhile.
    """

    spot: Spot
    called_from: Spot | None
    called: str
    region: int | None
    seconds: float
    blamed_s: float
    page_faults: int


@dataclass(frozen=True, slots=True)
class StackRow:
    """The time of one call stack, outermost first. `is_cut` says that the outer callers are not known."""

    spots: tuple[Spot, ...]
    is_cut: bool
    seconds: float


class Lines:
    """Masks and weights have an entry for each row of the run's samples."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.run, self.samples = ledger, ledger.run, ledger.run.samples
        self._names = frame_names(self.run)
        self.gone_modules = self._names.gone
        self.is_work: Flags = self.samples.state == SampleState.WORK
        self.in_team: Flags = np.array(ledger.tree.team)[self.samples.path] != NO_PARENT
        self.is_serial: Flags = self.is_work & ~self.in_team & ledger.sums.is_main[self.samples.thread]
        self.work_s: Seconds = self.samples.amount * self.is_work
        self._stacks: dict[tuple[int, int], tuple[Spot, ...]] = {}

    def stack(self, row: int) -> tuple[Spot, ...]:
        """A sample's spot and then its callers, as far as they were looked for. It is never empty."""
        key = frame, path = int(self.samples.frame[row]), int(self.samples.path[row])
        if key not in self._stacks:
            spots = [spot for each in self._frames_from(frame) for spot in self._names.spots[each]] or [Spot()]
            # In a module with symbols, only the linker's stubs for calls to other modules have none.
            if spots[1:] and spots[1].line and spots[0] == Spot(module=spots[1].module) and is_users(spots[1]):
                spots[0] = replace(spots[0], function="call stub")
            # Clang's name for the body of a parallel region does not say in which function that stands.
            around = self.ledger.tree.source_of(path)
            self._stacks[key] = tuple(
                replace(spot, function=around.function) if around and spot.file and not spot.function else spot
                for spot in spots
            )
        return self._stacks[key]

    def own_spot(self, row: int) -> Spot:
        """The innermost of the user's lines; without one, the innermost function that has a name."""
        stack = self.stack(row)
        return next(filter(is_users, stack), None) or next((spot for spot in stack if spot.function), stack[0])

    def by_own_spot(self, weights: Seconds) -> Counter[Spot]:
        sums: dict[Spot, float] = defaultdict(float)
        for row in np.flatnonzero(weights).tolist():
            sums[self.own_spot(row)] += weights[row]
        return Counter(sums)

    def on_paths(self, paths: list[int], with_inner: bool = False) -> Flags:
        chosen = np.zeros(self.ledger.tree.size, np.bool_)
        chosen[paths] = True
        for index, path in enumerate(self.run.paths if with_inner else ()):
            chosen[index] |= path.parent != NO_PARENT and chosen[path.parent]
        mask: Flags = chosen[self.samples.path]
        return mask

    def by_path(self, weights: Seconds) -> Seconds:
        return sum_by(self.samples.path % self.ledger.tree.size, weights, self.ledger.tree.size)

    @cached_property
    def unsampled_s(self) -> Seconds:
        """By path, the work in which no sample was taken: asleep, in the kernel, or without a core."""
        counts = (self.samples.path != NO_PARENT) | self.is_serial
        unsampled_s: Seconds = np.maximum(self._timed_work_s - self.by_path(self.work_s * counts), 0)
        return unsampled_s

    @cached_property
    def blamed_s(self) -> Seconds:
        """Serial code shares out what the ledger says that threads idled for it. In a team each sample has counted."""
        serial_s = self.work_s * self.is_serial
        each_second = ratio(self.ledger.of(Cause.SERIAL), np.maximum(self._timed_work_s, self.by_path(serial_s)))
        blamed_s: Seconds = serial_s * each_second[self.samples.path] + self.samples.barrier_s + self.samples.lock_s
        return blamed_s

    def rows(self, *states: SampleState) -> list[LineRow]:
        """The costliest first."""
        sums: dict[tuple[Spot, Spot | None, str, int | None], list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
        for row in np.flatnonzero(np.isin(self.samples.state, states)).tolist():
            spot, own, path = self.stack(row)[0], self.own_spot(row), int(self.samples.path[row])
            if not spot.function and not spot.line:
                spot = self._entered_by(row)
            region = None if path == NO_PARENT else self.run.paths[path].region
            inside = self.stack(row)[: self.stack(row).index(own)] if is_users(own) else ()
            figures = sums[spot, own if inside else None, inside[-1].name if inside else "", region]
            figures[2 if self.samples.state[row] == SampleState.FAULTS else 0] += self.samples.amount[row]
            figures[1] += self.blamed_s[row]
        found = (LineRow(*key, seconds, blamed_s, round(faults)) for key, (seconds, blamed_s, faults) in sums.items())
        return sorted(found, key=lambda row: (-row.seconds, -row.page_faults, row.spot.place))

    def serial_stacks(self) -> list[StackRow]:
        return self.stacks(self.work_s * self.is_serial)

    def stacks(self, weights: Seconds) -> list[StackRow]:
        """The costliest first."""
        sums: dict[tuple[tuple[Spot, ...], bool], float] = defaultdict(float)
        for row in np.flatnonzero(weights).tolist():
            frames, spots = list(self._frames_from(int(self.samples.frame[row]))), list(self.stack(row))
            is_cut = not frames or self.run.frames[frames[-1]].caller == CALLERS_UNKNOWN
            while not is_cut and len(spots) > 1 and spots[-1].function in _STARTING:
                spots.pop()
            sums[tuple(reversed(spots)), is_cut] += weights[row]
        return sorted((StackRow(*key, seconds) for key, seconds in sums.items()), key=lambda row: -row.seconds)

    def without_lines(self, least_s: float) -> list[str]:
        """The programs, and the libraries outside the system's folders, that took this long and have no line."""
        seconds: dict[str, float] = defaultdict(float)
        for row in np.flatnonzero(self.is_work).tolist():
            seconds[self.stack(row)[0].module] += self.work_s[row]
        lined = {spot.module for spots in self._names.spots for spot in spots if spot.line}
        return sorted(
            os.path.basename(module)
            for module, spent_s in seconds.items()
            if spent_s >= least_s and os.path.isabs(module) and module not in lined | self.gone_modules
            if is_users(Spot(line=1, module=module))
        )

    @cached_property
    def _timed_work_s(self) -> Seconds:
        nodes = self.run.nodes
        work_s = self.ledger.sums.total(nodes.exclusive_s)
        work_s[NO_PARENT] = self.ledger.outside_s.sum()
        return work_s

    def _frames_from(self, frame: int) -> Iterator[int]:
        while frame >= 0:
            yield frame
            frame = self.run.frames[frame].caller

    def _entered_by(self, row: int) -> Spot:
        """A stripped library names only the functions that it offers. Time in the rest goes to the one that called."""
        stack = self.stack(row)
        in_module = (spot for spot in stack if spot.module == stack[0].module and spot.function not in _STARTING)
        return next(in_module, stack[0])
