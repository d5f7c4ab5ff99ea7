"""Finds the variables that were renamed between two versions of a function."""

from collections import Counter

from opari_py.sources.matching.bodies import Statement
from opari_py.sources.matching.pairing import Pairing

# One statement alone may as well have been replaced by another.
_LEAST_WITNESSES = 2


def shared_words(old: list[Statement], new: list[Statement]) -> set[str]:
    was, now = ({word for statement in side for word in statement.words} for side in (old, new))
    return was & now


def masked(statement: Statement, shared: set[str]) -> tuple[str, ...]:
    """Its words, with a blank for each that only one version has."""
    return tuple(word if word in shared else "" for word in statement.words)


def new_names(old: list[Statement], new: list[Statement]) -> dict[str, str]:
    """For a word that only the old version has, the word that only the new one has in the same places."""
    shared = shared_words(old, new)
    witnesses: Counter[tuple[str, str]] = Counter()
    for before, after in Pairing(old, new).groups(lambda statement: masked(statement, shared)):
        if len(before) == len(after):
            for one, other in zip(before, after, strict=True):
                witnesses.update({pair for pair in zip(one.words, other.words, strict=True) if pair[0] not in shared})
    names: dict[str, str] = {}
    for (old_name, new_name), count in sorted(witnesses.items(), key=lambda item: (-item[1], item[0])):
        if count >= _LEAST_WITNESSES and old_name not in names and new_name not in names.values():
            names[old_name] = new_name
    return names
