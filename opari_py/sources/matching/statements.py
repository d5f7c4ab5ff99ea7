"""Finds the statements of a function that are in both versions, although they may have been edited or moved.

Equal code is paired first, and then similar code. Where the code leaves a choice, directives are taken to have stayed.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import groupby, pairwise

from opari_py.sources.matching.bodies import Statement
from opari_py.sources.matching.nests import interchanged_loops
from opari_py.sources.matching.pairing import Pairing, grouped, overlap
from opari_py.sources.matching.renaming import masked, new_names, shared_words

# Likeness runs from 0 to 1. Below the first limit, a pair needs other reasons. From the second on, it is sure.
_LEAST_LIKENESS, _SURE_LIKENESS = 0.3, 0.55
# What those other reasons add to it.
_SAME_DIRECTIVES, _SAME_RANK, _SAME_DEPTH, _SAME_HEAD, _SAME_PARENT = 0.15, 0.1, 0.05, 0.3, 0.12
# How much of a loop's body another must repeat to be its unrolled form.
_LEAST_REPEATED = 0.8
_STRING = re.compile(r""""[^"]*"|'[^']*'""")


class StatementPairing(Pairing[Statement]):
    """`sure` holds both statements of each pair that is good enough to show that a directive moved.

    The old statements are given the new names of their variables.
    """

    def __init__(self, old: list[Statement], new: list[Statement]) -> None:
        super().__init__(old, new)
        self.sure: set[Statement] = set()
        self._sides = {statement: side for side in (old, new) for statement in side}
        self._bags: dict[tuple[Statement, bool], Counter[Hashable]] = {}
        names = new_names(old, new)
        for statement in old:
            statement.words = tuple(names.get(word, word) for word in statement.words)
        self._shapes = self._number_shapes()
        if self._differ_in_names_only():
            for pair in zip(old, new, strict=True):
                if self.add(*pair) and _share_a_name(*pair) and not self._have_other_strings(*pair):
                    self.sure.update(pair)
        else:
            self._pair_equal_trees()
            for one, other in list(interchanged_loops(self)):
                self._add_sure([one], [other])
            self._pair_similar(has_body=True)
            self._pair_equal_leaves()
            self._pair_similar(has_body=False)
            self._confirm_by_children()
            self._doubt_remainder_loops()
        self._exchange_twins()

    def _number_shapes(self) -> dict[Statement, int]:
        """Statements with the same text and the same body get one number."""
        numbers: dict[Hashable, int] = {}
        shapes: dict[Statement, int] = {}
        children = grouped(self._sides, _parent)
        for statement in reversed(self._sides):
            shape = statement.text, *(shapes[child] for child in children.get(statement, ()))
            shapes[statement] = numbers.setdefault(shape, len(numbers))
        return shapes

    def _tree(self, statement: Statement) -> list[Statement]:
        return self._sides[statement][statement.index : statement.end]

    def _add_sure(self, old: list[Statement], new: list[Statement]) -> None:
        for pair in zip(old, new, strict=True):
            if self.add(*pair):
                self.sure.update(pair)

    def _differ_in_names_only(self) -> bool:
        """Whether they are the same but for words that only one side has, as when a variable is renamed."""
        shared = shared_words(self.old, self.new)
        old, new = ([(each.end, masked(each, shared)) for each in side] for side in (self.old, self.new))
        return old == new

    @cached_property
    def _runs(self) -> list[list[Statement]]:
        """All statements, with equal siblings that follow one another in one list."""
        families = (family for side in (self.old, self.new) for family in grouped(side, _parent).values())
        return [list(run) for family in families for _, run in groupby(family, self._shapes.get)]

    def _pair_equal_trees(self) -> None:
        shapes = self._shapes
        counts = [Counter(map(shapes.get, side)) for side in (self.old, self.new)]
        before = {
            statement: shapes[previous[0]]
            for previous, run in pairwise(self._runs)
            for statement in run
            if previous[0].parent is statement.parent and self._sides[previous[0]] is self._sides[statement]
        }

        def if_unique(each: Statement) -> Hashable:
            return shapes[each] if counts[0][shapes[each]] == counts[1][shapes[each]] == 1 else None

        def by_neighbours(each: Statement) -> Hashable:
            is_balanced = each.has_body and counts[0][shapes[each]] == counts[1][shapes[each]]
            return (shapes[each], _parent_text(each), before.get(each)) if is_balanced else None

        def by_directives(each: Statement) -> Hashable:
            return (shapes[each], *(inner.marks for inner in self._tree(each))) if each.has_body else None

        self._pair_by(if_unique)
        self._pair_by(by_neighbours, pairs_uneven_groups=False)
        self._pair_by(by_directives)
        self._pair_by(lambda each: shapes[each] if each.has_body else None, pairs_uneven_groups=False)

    def _pair_equal_leaves(self) -> None:
        def in_family(each: Statement) -> Hashable:
            return None if each.has_body else (each.text, self.identity(each.parent))

        self._pair_by(lambda each: in_family(each) and (in_family(each), each.marks), pairs_uneven_groups=False)
        self._pair_by(lambda each: in_family(each) and (in_family(each), each.marks))
        self._pair_by(in_family)

    def _pair_by(self, key: Callable[[Statement], Hashable], pairs_uneven_groups: bool = True) -> None:
        """Pairs statements of one shape in order. If one side has more of them, that is only a guess."""
        for old, new in list(self.groups(key)):
            old = [each for each in old if each not in self.forward]
            new = [each for each in new if each not in self.backward]
            if len(old) == len(new):
                for one, other in zip(old, new, strict=True):
                    self._add_sure(self._tree(one), self._tree(other))
            elif pairs_uneven_groups:
                for one, other in zip(old, new, strict=False):
                    for pair in zip(self._tree(one), self._tree(other), strict=True):
                        self.add(*pair)

    def _pair_similar(self, has_body: bool) -> None:
        """A statement with a body is sought in the whole function, and any other among its siblings."""

        def family(each: Statement) -> Hashable:
            return (
                None if each.has_body is not has_body else each.is_loop if has_body else (self.identity(each.parent),)
            )

        for old, new in list(self.groups(family)):
            ranks = {
                statement: (rank, len(peers))
                for side in (old, new)
                for peers in grouped(side, _depth).values()
                for rank, statement in enumerate(peers)
            }
            self.add_best(old, new, lambda one, other: self._score(one, other, ranks[one] == ranks[other]))  # noqa: B023
            heads = Counter(statement.text for statement in (*old, *new))
            shapes = Counter(map(self._shapes.get, (*old, *new)))
            for one in old:
                other = self.forward.get(one)
                # Of several copies that were edited alike, only the place tells which is which.
                if other and (shapes[self._shapes[one]] == shapes[self._shapes[other]] == 1 or not has_body):
                    has_own_head = has_body and one.text == other.text and heads[one.text] == 2
                    is_alike = has_own_head or min(self._likeness(one, other)) >= _SURE_LIKENESS
                    if is_alike and not self._have_other_strings(one, other):
                        self.sure.update((one, other))

    def _have_other_strings(self, one: Statement, other: Statement) -> bool:
        """Statements that print look alike, and only their strings tell which is which."""
        was, now = (
            {tuple(_STRING.findall(each.text)) for each in self._tree(side) if not each.has_body}
            for side in (one, other)
        )
        return not one.is_loop and bool(was and now) and () not in was | now and not was & now

    def _doubt_remainder_loops(self) -> None:
        """The remainder of an unrolled loop is more like the plain loop than the part that has kept the directive."""
        for side in (self.old, self.new):
            for loops in grouped((each for each in side if each.is_loop), _parent).values():
                for unrolled, remainder in (*pairwise(loops), *pairwise(reversed(loops))):
                    plain = self.partner(remainder)
                    if plain and unrolled not in self.sure and self._is_split(plain, unrolled, remainder):
                        self.sure -= {*self._tree(plain), *map(self.partner, self._tree(plain))}

    def _is_split(self, plain: Statement, unrolled: Statement, remainder: Statement) -> bool:
        if plain.text == remainder.text or not len(plain.marks) == len(unrolled.marks) > len(remainder.marks):
            return False
        once, repeated = (
            {pair for each in self._tree(loop)[1:] for pair in pairwise(each.words)} for loop in (plain, unrolled)
        )
        return len(once & repeated) >= _LEAST_REPEATED * len(once) > 0

    def _confirm_by_children(self) -> None:
        """A loop or branch that has kept its head and a statement is the same one, however much it has grown."""
        for old in reversed(self.old):
            was, now = old.parent, self.forward[old].parent if old in self.sure else None
            if was and now and self.forward.get(was) is now and was.text == now.text:
                self.sure.update((was, now))

    def _score(self, one: Statement, other: Statement, has_same_rank: bool) -> float:
        likenesses = self._likeness(one, other)
        likeness, has_same_depth = sum(likenesses) / len(likenesses), _depth(one) == _depth(other)
        has_same_directives = one.marks == other.marks
        if likeness < _LEAST_LIKENESS and not (has_same_directives and (one.marks or has_same_rank)):
            return 0
        by_place = has_same_depth * (_SAME_DEPTH + has_same_rank * _SAME_RANK)
        # Loops that were interchanged have one body, and their heads say which is which.
        by_head = (one.text == other.text) * likenesses[-1] * _SAME_HEAD
        by_parent = (_parent_text(one) == _parent_text(other)) * _SAME_PARENT
        return likeness + has_same_directives * _SAME_DIRECTIVES + by_place + by_head + by_parent

    def _likeness(self, one: Statement, other: Statement) -> list[float]:
        """That of their heads and, if they have any, that of their bodies."""
        parts = (False, True) if one.has_body else (False,)
        return [overlap(self._bag(one, of_body), self._bag(other, of_body)) for of_body in parts]

    def _bag(self, statement: Statement, of_body: bool) -> Counter[Hashable]:
        if (statement, of_body) not in self._bags:
            bag = self._bags[statement, of_body] = Counter()
            for each in self._tree(statement)[1:] if of_body else [statement]:
                bag.update({feature: self._weights[feature] for feature in _features(each)})
        return self._bags[statement, of_body]

    @cached_property
    def _weights(self) -> dict[Hashable, int]:
        """What many statements share says little about any of them."""
        old, new = (Counter(feature for each in side for feature in _features(each)) for side in (self.old, self.new))
        return {feature: 1 + 60 // count for feature, count in (old | new).items()}

    def _exchange_twins(self) -> None:
        """A directive that went to an equal statement next to its own is the same as two that changed places."""
        for run in self._runs:
            twins = [each for each in run if each in self.forward]
            partners = [self.forward[each] for each in twins]
            if len(twins) < 2 or any(self._shapes[each] != self._shapes[twins[0]] for each in partners):
                continue
            exchange = Pairing(twins, partners)
            exchange.add_in_order(lambda each: tuple(inner.marks for inner in self._tree(each)))
            if len(exchange.forward) == len(twins) and len({each.parent for each in partners}) == 1:
                trees = (zip(self._tree(a), self._tree(b), strict=True) for a, b in exchange.forward.items())
                self._repair([pair for tree in trees for pair in tree])

    def _repair(self, pairs: list[tuple[Statement, Statement]]) -> None:
        if {self.forward.get(old) for old, _ in pairs} == {new for _, new in pairs}:
            self.forward.update(pairs)
            self.backward.update((new, old) for old, new in pairs)


def _features(statement: Statement) -> set[Hashable]:
    return {*statement.words, *pairwise(statement.words)}


def _share_a_name(one: Statement, other: Statement) -> bool:
    return one.text == other.text or any(word.isidentifier() for word in {*one.words} & {*other.words})


def _parent(statement: Statement) -> Statement | None:
    return statement.parent


def _parent_text(statement: Statement) -> str | None:
    return statement.parent.text if statement.parent else None


def _depth(statement: Statement) -> int:
    return sum(1 for _ in statement.ancestors())
