"""Shares work among the cores of this host, or among the ranks of the MPI job that the command was started as.

Only the caller runs the command, and the others do what it hands them. Under MPI that is pickled, so work is a
function of a module or an object of plain data. Results never depend on how many take part.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from opari_py.crew import forks
from opari_py.crew.cores import usable_cores
from opari_py.crew.member import Crew, Member

__all__ = ["Member", "hire", "ranks", "size_for", "spread", "together"]

Item = TypeVar("Item")
Result = TypeVar("Result")

_hired: Crew | None = None


def hire(crew: Crew | None) -> None:
    global _hired
    _hired = crew


def ranks() -> int:
    """How many ranks of MPI share the work. They share neither memory nor temporary files."""
    return _hired.size if _hired else 1


def size_for(pieces: int, worthwhile: int) -> int:
    """How many take part in work of so many pieces, which would repay the start of `worthwhile` processes."""
    if _hired:
        return _hired.size if pieces > 1 else 1
    return max(min(usable_cores(), pieces, worthwhile), 1) if forks.is_possible() else 1


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    size: int,
    meanwhile: Callable[[], None] = lambda: None,
    give_up: Callable[[], None] = lambda: None,
) -> Iterator[Result]:
    """The results in the items' order. Only a few are made ahead of the one that is asked for.

    For forked workers, `meanwhile` is called while the caller waits, and `give_up` if it wants no more.
    """
    if size < 2:
        return map(work, items)
    return _hired.spread(work, items) if _hired else forks.spread(work, items, size, meanwhile, give_up)


def together(work: Callable[[Member], Result], size: int) -> Result:
    """Runs it as each member at once. The caller is member 0, and gets that one's result."""
    if size < 2:
        return work(Member())
    return _hired.together(work) if _hired else forks.together(work, size)
