"""Sampled call stacks as a tree of functions."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from opari_py.analysis.lines import StackRow, is_users
from opari_py.measurement.frame_names import Spot

_NOT_KNOWN = Spot(function="callers not known")


@dataclass(slots=True)
class Call:
    """A function under one caller. `own_s` has its seconds by line, and `by_spot` with those of what it called."""

    name: str
    by_spot: dict[Spot, float] = field(default_factory=lambda: defaultdict(float))
    own_s: dict[Spot, float] = field(default_factory=lambda: defaultdict(float))
    callees: dict[tuple[str, str], "Call"] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return sum(self.by_spot.values())

    @property
    def hottest(self) -> Spot:
        return max(self.by_spot, key=self.by_spot.__getitem__)

    def notable_callees(self, least_s: float) -> list["Call"]:
        """The costliest first."""
        return sorted(
            (each for each in self.callees.values() if each.seconds >= least_s), key=lambda each: -each.seconds
        )

    def below(self, least_s: float, depth: int = 0) -> Iterator[tuple[int, "Call"]]:
        for callee in self.notable_callees(least_s):
            yield depth, callee
            yield from callee.below(least_s, depth + 1)


def name_of(spot: Spot) -> str:
    return spot.name or ("unnamed code" if spot.module else "generated code")


def call_tree(stacks: Iterable[StackRow]) -> Call:
    """Of a library's functions it has only the one that the user's code called, and none of its lines."""
    root = Call("")
    for row in stacks:
        users = [place for place, spot in enumerate(row.spots) if is_users(spot)]
        call, spots = root, row.spots[: users[-1] + 2] if users else row.spots
        for spot in (_NOT_KNOWN, *spots) if row.is_cut else spots:
            call = call.callees.setdefault((spot.function, spot.module), Call(name_of(spot)))
            call.by_spot[spot if is_users(spot) else Spot(module=os.path.basename(spot.module))] += row.seconds
        call.own_s[spots[-1]] += row.seconds
    return root
