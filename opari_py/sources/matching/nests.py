"""Finds the nests whose loops were interchanged between two versions of a function."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from opari_py.sources.matching.bodies import Statement
from opari_py.sources.matching.pairing import Pairing, grouped, overlap

# How much of its body a nest must keep to be the same one.
_LEAST_LIKENESS = 0.3


@dataclass(eq=False)
class _Nest:
    """Each of `loops` is the only loop in the one before. `body` has all the other statements in the first."""

    loops: list[Statement]
    body: list[Statement]

    @property
    def counters(self) -> list[str]:
        return [
            next((word for word, following in pairwise(loop.words) if following in ("=", ":", "in")), "")
            for loop in self.loops
        ]

    def bag(self, names: dict[str, str]) -> Counter[Hashable]:
        """Three words at a time, since `a[i] = b[j]` and `a[j] = b[i]` have the same pairs."""
        words = ["", *(names.get(word, word) for each in self.body for word in each.words), ""]
        return Counter(zip(words, words[1:], words[2:], strict=False))


def interchanged_loops(code: Pairing[Statement]) -> Iterator[tuple[Statement, Statement]]:
    """Pairs of free loops. Their heads may differ in nothing but the counter, so likeness cannot tell them apart."""
    old, new = ([each for each in side if each.is_loop] for side in code.free())
    heads = {each.text for each in old} & {each.text for each in new}
    nests = Pairing(list(_nests(old, code.old, heads)), list(_nests(new, code.new, heads)))
    for was, now in list(nests.groups(lambda nest: tuple(sorted(loop.text for loop in nest.loops)))):
        if len({tuple(nest.counters) for nest in (*was, *now)}) > 1:
            nests.add_best(was, now, lambda one, other: max(_likenesses(one, other)) - _LEAST_LIKENESS)
    for one, other in nests.forward.items():
        as_written, renamed = _likenesses(one, other)
        if as_written > renamed:
            yield from zip(*(sorted(nest.loops, key=lambda loop: loop.text) for nest in (one, other)), strict=True)


def _likenesses(old: _Nest, new: _Nest) -> tuple[float, float]:
    """That of their bodies as they are, and if the counters have only exchanged their names."""
    bag, names = new.bag({}), dict(zip(old.counters, new.counters, strict=True))
    return overlap(old.bag({}), bag), overlap(old.bag(names), bag)


def _nests(loops: list[Statement], statements: list[Statement], heads: set[str]) -> Iterator[_Nest]:
    inner = grouped((loop for loop in loops if loop.text in heads), lambda loop: loop.parent)
    seen: set[Statement] = set()
    for first in loops:
        if first.text in heads and first not in seen:
            chain = [first]
            while len(inner.get(chain[-1], ())) == 1:
                chain += inner[chain[-1]]
            seen.update(chain)
            if len(chain) > 1:
                yield _Nest(chain, [each for each in statements[first.index : first.end] if each not in chain])
