"""Follows names through what they stand for: macros, aliases and calls."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Reached = TypeVar("Reached", bound=Hashable)


def reachable(starts: Iterable[Reached], leads_to: Callable[[Reached], Iterable[Reached]]) -> set[Reached]:
    """The starts, and all that they lead to in any number of steps."""
    found = pending = set(starts)
    while pending := {each for item in pending for each in leads_to(item)} - found:
        found |= pending
    return found
