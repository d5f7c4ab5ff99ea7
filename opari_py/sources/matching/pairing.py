"""Pairs the items of two lists, first by keys and then by likeness."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)

# Likeness is worked out only for items that are this near in their lists, so that a rewritten file takes linear time.
_REACH = 30


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[Hashable, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def overlap(one: Counter[Hashable], other: Counter[Hashable]) -> float:
    """Dice's coefficient of two weighted bags: 1 if they are equal, and 0 if they share nothing."""
    total = sum(one.values()) + sum(other.values())
    return 2 * sum(min(one[key], other[key]) for key in one.keys() & other.keys()) / total if total else 1


class Pairing(Generic[Item]):
    """`forward` leads from an old item to the new one, and `backward` the other way."""

    def __init__(self, old: list[Item], new: list[Item]) -> None:
        self.old, self.new = old, new
        self.forward: dict[Item, Item] = {}
        self.backward: dict[Item, Item] = {}

    def add(self, old: Item, new: Item) -> bool:
        """Returns whether both were still free."""
        if old in self.forward or new in self.backward:
            return False
        self.forward[old], self.backward[new] = new, old
        return True

    def partner(self, item: Item) -> Item | None:
        return self.forward.get(item) or self.backward.get(item)

    def identity(self, item: Item | None) -> Item | None:
        """One value for both items of a pair."""
        return self.backward.get(item, item) if item else None

    def free(self) -> tuple[list[Item], list[Item]]:
        old = [item for item in self.old if item not in self.forward]
        return old, [item for item in self.new if item not in self.backward]

    def groups(self, key: Callable[[Item], Hashable]) -> Iterator[tuple[list[Item], list[Item]]]:
        """The free items of both sides that share a key. Those whose key is None are left out."""
        old, new = (grouped(side, key) for side in self.free())
        return ((items, new[value]) for value, items in old.items() if value is not None and value in new)

    def add_in_order(self, key: Callable[[Item], Hashable]) -> None:
        for old, new in self.groups(key):
            for pair in zip(old, new, strict=False):
                self.add(*pair)

    def add_best(self, old: list[Item], new: list[Item], score: Callable[[Item, Item], float]) -> None:
        """Adds the pairs with a positive score, from the highest down. Among equals, the order of the lists holds."""
        scored = []
        for place, one in enumerate(old):
            middle = place * len(new) // len(old)
            for other in range(max(middle - _REACH, 0), min(middle + _REACH + 1, len(new))):
                if (value := score(one, new[other])) > 0:
                    scored.append((-value, abs(place - other), place, other))
        for _, _, place, other in sorted(scored):
            self.add(old[place], new[other])
