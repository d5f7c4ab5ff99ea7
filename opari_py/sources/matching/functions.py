"""Pairs the functions of two versions: by name, then across files, and then those that were renamed."""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache
from itertools import pairwise

from opari_py.sources.matching.bodies import Body
from opari_py.sources.matching.pairing import Pairing, overlap

# How much of its code a function must keep to be the same one in another file, and under another name.
_LIKENESS_IF_MOVED, _LIKENESS_IF_RENAMED = 0.3, 0.6


def pair_functions(old: list[Body], new: list[Body]) -> Pairing[Body]:
    pairing, bag = Pairing(old, new), cache(_bag)

    def add_likest(key: Callable[[Body], Hashable], least: float) -> None:
        def score(one: Body, other: Body) -> float:
            has_same_directives = _meanings(one) == _meanings(other)
            likeness = overlap(bag(one), bag(other))
            is_namesake = has_same_directives and one.name == other.name
            return 1 + likeness + has_same_directives / 100 if likeness >= least or is_namesake else 0

        for was, now in list(pairing.groups(key)):
            if len(was) == len(now) == 1 and not least:
                pairing.add(was[0], now[0])
            else:
                pairing.add_best(was, now, score)

    add_likest(lambda body: (body.file, body.name), 0)
    add_likest(lambda body: body.name, _LIKENESS_IF_MOVED)
    pairing.add_in_order(
        lambda body: (_meanings(body), *(each.text for each in body.statements)) if body.name else None
    )
    add_likest(lambda body: re.split(r"::|\.", body.name)[-1] or None, _LIKENESS_IF_RENAMED)
    add_likest(lambda body: body.file if body.name and body.directives else None, _LIKENESS_IF_RENAMED)
    add_likest(lambda body: True if body.name and body.directives else None, _LIKENESS_IF_RENAMED)
    return pairing


def _meanings(body: Body) -> Hashable:
    return tuple(placed.meaning for placed in body.directives)


def _bag(body: Body) -> Counter[Hashable]:
    """Pairs of words. The heads of loops are left out, since unrelated functions have the same."""
    statements = [each for each in body.statements if not each.is_loop] or body.statements
    return Counter(pair for statement in statements for pair in pairwise(("", *statement.words)))
