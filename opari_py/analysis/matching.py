"""Which regions of two versions of a program hold the same code."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from opari_py.measurement.model import Region

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Match:
    """Regions of the base and the new ones that are compared with them, each in the order of their lines."""

    base: tuple[Region, ...]
    new: tuple[Region, ...]

    @property
    def first(self) -> Region:
        return (self.new or self.base)[0]

    @property
    def count(self) -> int:
        return max(len(self.base), len(self.new))

    @property
    def ids(self) -> set[str]:
        return {region.id for region in (*self.base, *self.new)}


@dataclass(frozen=True, slots=True)
class MatchedFunction:
    """`kept` pairs single regions. `regrouped` has, for each kind of region that cannot be paired, all of that kind."""

    whole: Match
    kept: tuple[Match, ...]
    regrouped: tuple[Match, ...]


def matched_functions(base: Iterable[Region], new: Iterable[Region]) -> list[MatchedFunction]:
    functions = []
    for whole in _with_renamed(_matches(base, new, function_of)):
        kept, regrouped = [], []
        for kind in _matches(whole.base, whole.new, lambda region: (function_of(region), _kind(region))):
            if _can_be_paired(kind):
                before = {region.id: region for region in kind.base}
                kept += [Match((before[region.id],), (region,)) for region in kind.new]
            else:
                regrouped.append(kind)
        functions.append(MatchedFunction(whole, tuple(kept), tuple(regrouped)))
    return functions


def function_of(region: Region) -> tuple[str, str]:
    return region.file, region.function


def _kind(region: Region) -> tuple[str, str]:
    return region.group, region.construct if region.group in ("openmp", "openacc") else region.name


def _matches(base: Iterable[Region], new: Iterable[Region], key: Callable[[Region], Key]) -> list[Match]:
    sides: dict[Key, tuple[list[Region], list[Region]]] = defaultdict(lambda: ([], []))
    for side, regions in enumerate((base, new)):
        for region in sorted(regions, key=lambda region: (region.line, region.id)):
            sides[key(region)][side].append(region)
    return [Match(tuple(before), tuple(after)) for before, after in sides.values()]


def _can_be_paired(kind: Match) -> bool:
    """An id holds an ordinal. With one region more or less, or with the same in another order, it means other code."""
    before, after = (
        [(region.end_line - region.line, region.clauses, region.trips) for region in side]
        for side in (kind.base, kind.new)
    )
    is_reordered = before != after and Counter(before) == Counter(after)
    return {region.id for region in kind.base} == {region.id for region in kind.new} and not is_reordered


def _with_renamed(functions: list[Match]) -> list[Match]:
    """Joins a function that went with one that came, if they alone have those constructs and share a file or a name."""

    def is_alike(one: Match, other: Match) -> bool:
        shares_a_name = one.first.file == other.first.file or one.first.function == other.first.function
        return shares_a_name and list(map(_kind, one.base)) == list(map(_kind, other.new))

    gone, come = [each for each in functions if not each.new], [each for each in functions if not each.base]
    pairs = [(old, now) for old in gone for now in come if is_alike(old, now)]
    uses = Counter(each for pair in pairs for each in pair)
    pairs = [(old, now) for old, now in pairs if uses[old] == uses[now] == 1]
    joined = {each for pair in pairs for each in pair}
    return [*(each for each in functions if each not in joined), *(Match(old.base, now.new) for old, now in pairs)]
