"""Finds the directives with whose probes a compiler fails."""

from collections.abc import Callable, Sequence

# Each trial is a compilation. This many find one directive among thousands, or three among a hundred.
MOST_TRIALS = 40


def find_rejected(
    ids: Sequence[str], compiles_without: Callable[[frozenset[str]], bool]
) -> tuple[frozenset[str], bool]:
    """The ids to leave out so that the rest compile, given that all together do not.

    Also says whether each of them is known to fail: what there is no trial left for is left out too.
    """
    rejected = frozenset(ids)
    pending = _halves(ids)
    for _ in range(MOST_TRIALS):
        if not pending:
            break
        group = pending.pop(0)
        if compiles_without(rejected.difference(group)):
            rejected = rejected.difference(group)
        else:
            pending += _halves(group)
    return rejected, not pending


def _halves(group: Sequence[str]) -> list[Sequence[str]]:
    middle = len(group) // 2
    return [group[:middle], group[middle:]] if middle else []
