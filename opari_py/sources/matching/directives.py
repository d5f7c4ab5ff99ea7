"""Pairs the directives of two versions of a function, and says how one has moved.

A directive has moved only if code that is in both versions shows it. New, deleted and rewritten code shows nothing.
"""

from collections.abc import Hashable, Iterable, Iterator

from opari_py.directives import Association
from opari_py.sources.matching.bodies import Body, Placed, Statement
from opari_py.sources.matching.pairing import Pairing
from opari_py.sources.matching.statements import StatementPairing


class DirectivePairing(Pairing[Placed]):
    def __init__(self, old: Body, new: Body) -> None:
        super().__init__(old.directives, new.directives)
        self._code = StatementPairing(old.statements, new.statements)
        self._statements = {placed: body.statements for body in (old, new) for placed in body.directives}
        anchors = {placed: self._anchor(placed) for placed in self._statements}
        self.add_in_order(lambda placed: anchors[placed] and (anchors[placed], placed.meaning, placed.conditions))
        self.add_in_order(lambda placed: anchors[placed] and (anchors[placed], placed.meaning))
        self.add_in_order(lambda placed: anchors[placed] and (anchors[placed], placed.kind, placed.conditions))
        self.add_in_order(lambda placed: anchors[placed] and (anchors[placed], placed.kind))
        for was, now in list(self.groups(lambda placed: placed.kind)):
            self.add_best(was, now, self._score)
        self.add_in_order(lambda placed: placed.kind)

    def how_moved(self, old: Placed, new: Placed) -> str | None:
        """In words, with the lines of the new version. None if it has not."""
        checks = self._other_code, self._other_constructs, self._other_loops, self._other_conditions
        return next(filter(None, (check(old, new) for check in checks)), None)

    def _governed(self, placed: Placed) -> list[Statement]:
        return self._statements[placed][placed.code.start : placed.code.stop]

    def _shared(self, statements: Iterable[Statement]) -> set[Statement]:
        """Those that are surely in both versions, each as the new one has it."""
        return {self._code.forward.get(each, each) for each in statements if each in self._code.sure}

    def _anchor(self, placed: Placed) -> Hashable:
        """The same on both sides for a directive that has stayed with its code. None if all that code is new."""
        code = self._code
        if placed.association is Association.NONE:
            return code.identity(placed.parent), *map(code.identity, self._neighbours(placed))
        governed = self._governed(placed)[: 1 if placed.association is Association.LOOP else None]
        return frozenset(code.identity(each) for each in governed if code.partner(each)) or None

    def _score(self, old: Placed, new: Placed) -> float:
        was, now = self._shared(self._governed(old)), self._shared(self._governed(new))
        in_common = len(was & now) / max(len(was | now), 1)
        by_text = (old.meaning == new.meaning) + (old.conditions == new.conditions) / 2
        return 1 + 4 * (self._other_code(old, new) is None) + 2 * in_common + by_text

    def _other_code(self, old: Placed, new: Placed) -> str | None:
        if old.association is not new.association:  # The code of one could not be found.
            return None
        if new.association is Association.NONE:
            return self._other_statement(old, new) or self._other_side(old, new)
        return self._other_loop(old, new) if new.association is Association.LOOP else self._other_block(old, new)

    def _other_loop(self, old: Placed, new: Placed) -> str | None:
        # If the clause has another number now, that is a change of clauses.
        directives = [each.directive for each in (old, new) if each.directive]
        depth = min((each.loop_depth or 1 for each in directives), default=1)
        all_were, all_are = (self._shared(self._nest(each)[:depth]) for each in (old, new))
        was, now = self._shared(self._governed(old)[:1]), self._shared(self._governed(new)[:1])
        is_order_free = all(each.has_clause("collapse") and not each.has_clause("ordered") for each in directives)
        if was == now or (is_order_free and all_were == all_are):
            return _exchanged(all_were - all_are, all_are - all_were, "the loop of line")
        return f"it was on the loop of line {_first(was).line}" if was else "it was on another loop"

    def _nest(self, placed: Placed) -> list[Statement]:
        """Its loop, the first loop in that, and so on."""
        nest: list[Statement] = []
        for each in self._governed(placed):
            if not nest or (each.is_loop and each.parent is nest[-1]):
                nest.append(each)
        return nest

    def _other_block(self, old: Placed, new: Placed) -> str | None:
        was, now = self._shared(self._governed(old)), self._shared(self._governed(new))
        lost, gained = was - now, now - was
        if was & now or not (was or now):
            # A nested construct answers for its own code, and to hoist a statement out of a loop is to edit the loop.
            lost = set(filter(self._has_same_loops, lost - self._nested_code(old)))
            gained = set(filter(self._has_same_loops, gained - self._nested_code(new)))
        return _exchanged(lost, gained, "line")

    def _nested_code(self, outer: Placed) -> set[Statement]:
        side = self.old if outer in self.old else self.new
        return self._shared(each for inner in side if outer in inner.around for each in self._governed(inner))

    def _has_same_loops(self, new: Statement) -> bool:
        old = self._code.backward[new]
        was, now = ({self._code.identity(each) for each in side.ancestors() if each.is_loop} for side in (old, new))
        return was == now

    def _other_statement(self, old: Placed, new: Placed) -> str | None:
        """A directive that stands alone has gone into or out of a loop or a branch."""
        was, now = self._shared(_holders(old)), self._shared(_holders(new))
        if was != now and not self._shared([each for each in (old.parent, new.parent) if each]) & was & now:
            return _crossed(was, now)
        if new.parent and self._holds_nothing_shared(new) and not self._holds_nothing_shared(old):
            return f"it is now inside the statement of line {new.parent.line}"
        if self._holds_nothing_shared(old) and not self._holds_nothing_shared(new):
            return "it is no longer inside a loop or branch of its own"
        return None

    def _holds_nothing_shared(self, placed: Placed) -> bool:
        """Whether the statement around it, with all of its body, is in one version only."""
        parent = placed.parent
        return parent is not None and not any(
            map(self._code.partner, self._statements[placed][parent.index : parent.end])
        )

    def _other_side(self, old: Placed, new: Placed) -> str | None:
        """A directive that stands alone has passed a statement."""
        if [*map(self._code.identity, self._neighbours(old))] == [*map(self._code.identity, self._neighbours(new))]:
            return None
        was_before, was_after = map(self._shared, self._surroundings(old))
        now_before, now_after = map(self._shared, self._surroundings(new))
        if passed := was_after & now_before:
            return f"it now comes after line {_first(passed).line}"
        return f"it now comes before line {_first(passed).line}" if (passed := was_before & now_after) else None

    def _surroundings(self, placed: Placed) -> tuple[list[Statement], list[Statement]]:
        """What comes before and after it in the innermost statement or construct."""
        statements = self._statements[placed]
        scopes = [range(len(statements)), *(outer.code for outer in placed.around)]
        scopes += [range(placed.parent.index + 1, placed.parent.end)] if placed.parent else []
        start, stop = max(scope.start for scope in scopes), min(scope.stop for scope in scopes)
        return statements[start : placed.code.start], statements[placed.code.start : stop]

    def _neighbours(self, placed: Placed) -> Iterator[Statement | None]:
        before, after = self._surroundings(placed)
        for side in (reversed(before), after):
            yield next((each for each in side if each in self._code.sure and each.parent is placed.parent), None)

    def _other_constructs(self, old: Placed, new: Placed) -> str | None:
        was = {self.forward[outer] for outer in old.around if outer in self.forward}
        now = {outer for outer in new.around if outer in self.backward}
        if was == now or self._moved_with_parent(old, new):
            return None
        outer = max(now - was or was - now, key=lambda each: each.entry.descriptor.line).entry.descriptor
        return f"it is {'now' if now - was else 'no longer'} inside the {outer.name} of line {outer.line}"

    def _moved_with_parent(self, old: Placed, new: Placed) -> bool:
        return bool(old.around and new.around) and self.forward.get(old.around[-1]) is new.around[-1]

    def _other_loops(self, old: Placed, new: Placed) -> str | None:
        was, now = self._loops_around(old), self._loops_around(new)
        if self._moved_with_parent(old, new):
            carried = self._loops_around(old.around[-1]) ^ self._loops_around(new.around[-1])
            was, now = was - carried, now - carried
        return _crossed(was, now) if was != now else None

    def _other_conditions(self, old: Placed, new: Placed) -> str | None:
        lost, gained = old.conditions - new.conditions, new.conditions - old.conditions
        if self._moved_with_parent(old, new):
            carried = old.around[-1].conditions ^ new.around[-1].conditions
            lost, gained = lost - carried, gained - carried
        if not lost and not gained:
            return None
        return f"it is {'now' if gained else 'no longer'} under the condition {' && '.join(sorted(gained or lost))}"

    def _loops_around(self, placed: Placed) -> set[Statement]:
        return self._shared(each for each in _holders(placed) if each.is_loop)


def _holders(placed: Placed) -> list[Statement]:
    return [placed.parent, *placed.parent.ancestors()] if placed.parent else []


def _first(statements: set[Statement]) -> Statement:
    return min(statements, key=lambda statement: statement.index)


def _exchanged(lost: set[Statement], gained: set[Statement], noun: str) -> str | None:
    parts = [
        f"{verb} {noun} {_first(code).line}"
        for verb, code in (("no longer governs", lost), ("now governs", gained))
        if code
    ]
    return f"it {' and '.join(parts)}" if parts else None


def _crossed(was: set[Statement], now: set[Statement]) -> str:
    statement = _first(now - was or was - now)
    noun = "loop" if statement.is_loop else "statement"
    return f"it is {'now' if now - was else 'no longer'} inside the {noun} of line {statement.line}"
