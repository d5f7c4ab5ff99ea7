"""Says where the rewritten constructs first mean something else than the original ones.

These changes, and no others, keep the meaning:

- `#pragma` becomes `_Pragma`;
- `parallel X` becomes `parallel` around `X`, each clause going to a part that takes it;
- a closing barrier becomes `nowait` and a `barrier`;
- a barrier comes or goes where the team meets anyway;
- variables that are shared already are listed as such, and POMP2's own variables are added;
- in a patch, teams with nothing between them become one team, whose copies only the code that had them names;
- in a patch, `teams distribute` around nothing but `parallel for` becomes one directive with `collapse(2)`.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from opari_py.equivalence.constructs import WORKSHARING, Clause, Construct, TextPair
from opari_py.equivalence.kernels import why_kernel_differs
from opari_py.equivalence.reading import Replacement, SourceForm

_OF_ANY_TEAM = frozenset(("shared", "default", "num_threads", "proc_bind"))
_ONLY_ON_PARALLEL = _OF_ANY_TEAM | {"if", "copyin", "message", "severity"}
_ALSO_ON_PARALLEL = frozenset(("private", "firstprivate", "reduction"))
_WRITES_BACK = ("lastprivate", "linear", "reduction")
_OF_POMP2 = re.compile(r"(?:^|:)pomp(?:2_(?:if|num_threads|old_task|new_task)_\d+|2_waiting|_tpd_?)$")
_NOWAIT = ("nowait", "")
_MEANS_NOTHING = {_NOWAIT, ("default", "shared")}


class Difference(NamedTuple):
    """`offset` is where the directive stands in the original."""

    offset: int
    reason: str


class _Differs(Exception):
    def __init__(self, construct: Construct, reason: str) -> None:
        self.difference = Difference(construct.origin, reason)


def first_difference(
    original: str,
    replacements: Sequence[Replacement],
    form: SourceForm,
    *,
    is_patch: bool = False,
    ignored: Sequence[str] = (),
    added: Sequence[str] = (),
) -> Difference | None:
    """`replacements` are in order.

    `ignored` names the directives and clauses that are meant to change, and `added` the directives that may be new.
    """
    texts = TextPair(original, replacements, form)
    texts.new = [each for each in texts.new if not (each.is_new and each.name in added)]
    try:
        _Matcher(texts, is_patch, ignored).match()
    except _Differs as error:
        return error.difference
    return None


class _Matcher:
    def __init__(self, texts: TextPair, is_patch: bool, ignored: Sequence[str]) -> None:
        self.texts = texts
        self.is_patch = is_patch
        self.ignored = ignored
        self.old = [each for each in texts.old if each.name not in ignored]
        new = [each for each in texts.new if each.name not in ignored and not (each.is_new and "pomp_tpd" in each.name)]
        self.pending = deque(each for each in new if not (each.is_new and each.name == "barrier"))
        self.added_barriers: dict[int, list[Construct]] = {}
        for each in new:
            if each.is_new and each.name == "barrier":
                self.added_barriers.setdefault(each.first, []).append(each)
        self.ending_at: dict[int | None, list[Construct]] = {}
        for each in new:
            self.ending_at.setdefault(each.last, []).append(each)
        self.teams_at = {each.first: each for each in reversed(self.old) if each.is_team}
        # For an original team, the new one that runs its predecessor and goes on.
        self.joining: dict[Construct, Construct] = {}

    def match(self) -> None:
        remaining = iter(self.old)
        for old in remaining:
            following = self.pending[0] if self.pending else None
            if self.is_patch and old.name == "barrier" and not (following and following.origin == old.origin):
                self.require_meeting_without(old)
            elif self.is_patch and following and following.name.startswith(f"{old.name}parallel"):
                self.match_kernel(old, next(remaining, old))
            elif old.is_team:
                self.match_team(old)
            else:
                new = self.take(old, old.name)
                self.require_same_code(old, new)
                self.require_same_clauses(old, new.clauses, new)
                is_meant = "nowait" in self.ignored
                if old.waits != new.waits and not (old.waits and (is_meant or self.take_barrier_after(new))):
                    raise _Differs(old, "its closing barrier would change")
        if self.pending:
            raise _Differs(self.pending[0], f"a '{self.pending[0].name}' would be added")
        for barrier in (each for barriers in self.added_barriers.values() for each in barriers):
            team = self.innermost_ending_after(barrier)
            if not (team and team.is_team):
                raise _Differs(barrier, "a barrier would be added")

    def take(self, old: Construct, name: str) -> Construct:
        if not self.pending or (self.pending[0].name, self.pending[0].first) != (name, old.first):
            raise _Differs(old, f"its '{name}' would be lost, or would move")
        return self.pending.popleft()

    def match_kernel(self, outer: Construct, inner: Construct) -> None:
        if reason := why_kernel_differs(self.texts, outer, inner, self.take(outer, outer.name + inner.name)):
            raise _Differs(outer, reason)

    def match_team(self, old: Construct) -> None:
        inner_name = old.name.removeprefix("parallel")
        following = self.pending[0] if self.pending else None
        has_other_clauses = following and self.ignored and inner_name and following.name == old.name
        if has_other_clauses or (following and not following.is_new and following.origin == old.origin):
            team, inner, is_joined = self.take(old, old.name), None, False
        else:
            is_joined = old in self.joining
            team = self.joining.pop(old) if is_joined else self.take(old, "parallel")
            inner = self.take(old, inner_name) if inner_name else None
        if inner:
            self.require_same_code(old, inner)
        last = old.last if old.last is not None or inner is None else inner.last
        successor = self.successor_in(team, old, last) if self.is_patch and team.is_new else None
        if successor:
            self.joining[successor] = team
            if not (inner.waits if inner else self.take_barrier_before(successor, team)):
                raise _Differs(old, "the barrier that closes it would be lost")
        elif None not in (last, team.last) and last != team.last:
            raise _Differs(old, "its team would run other code")
        is_merged = is_joined or successor is not None
        if team.is_new:
            self.require_right_places(old, team, inner, is_merged=is_merged)
        clauses = team.clauses | (inner.clauses if inner else set())
        if is_merged:
            named = set(re.findall(r"[\w$]+", self.texts.folded_code(old.first, last)))
            clauses -= {
                each for each in team.clauses - old.clauses if each[0] == "firstprivate" and each[1] not in named
            }
        self.require_same_clauses(old, clauses, team)

    def successor_in(self, team: Construct, old: Construct, last: int | None) -> Construct | None:
        """The original team that begins where `old` ends, if the new team goes on."""
        if last is None or team.last is None or team.last <= last:
            return None
        return self.teams_at.get(last) if old.first < last else None

    def take_barrier_before(self, successor: Construct, team: Construct) -> bool:
        """It must be the team's own, and not inside a construct that ends there too."""
        ends = [each.end or 0 for each in self.ending_at.get(successor.first, []) if team.start < each.start]
        barriers = self.added_barriers.get(successor.first, [])
        return bool(barriers) and max(ends, default=0) <= barriers.pop().start

    def require_same_code(self, old: Construct, new: Construct) -> None:
        if None not in (old.last, new.last) and old.last != new.last:
            raise _Differs(old, "it would govern other code")
        if self.texts.form.is_fortran and old.has_end_directive and not new.has_end_directive:
            raise _Differs(old, "its end directive would be lost")

    def require_right_places(
        self, old: Construct, team: Construct, inner: Construct | None, *, is_merged: bool
    ) -> None:
        allowed = _OF_ANY_TEAM | {"firstprivate"} if is_merged else _ONLY_ON_PARALLEL | _ALSO_ON_PARALLEL
        misplaced = {name for name, _ in team.clauses if name not in allowed and (inner or is_merged)}
        if inner:
            misplaced |= {name for name, _ in inner.clauses if name in _ONLY_ON_PARALLEL}
            written_back = _written_back(inner.clauses)
            # Copied by the inner construct, a variable may have changed before a late thread reads it.
            misplaced |= {name for name, item in inner.clauses if name == "firstprivate" and item not in written_back}
            misplaced |= {name for name, item in team.clauses if name in _ALSO_ON_PARALLEL and item in written_back}
        if misplaced:
            raise _Differs(old, f"its '{min(misplaced)}' clause would apply to the wrong construct")

    def require_same_clauses(self, old: Construct, clauses: set[Clause], holder: Construct) -> None:
        lost, added = old.clauses - clauses - _MEANS_NOTHING, clauses - old.clauses - _MEANS_NOTHING
        for name, argument in list(added):
            if _OF_POMP2.search(argument):
                # Its value is that of the clause's expression, evaluated just ahead of the directive.
                ahead = self.texts.text_beside(holder)
                lost -= {each for each in lost if each[0] == name and re.sub(r"^\w+:(?!:)", "", each[1]) in ahead}
            elif name != "shared" or not _is_shared_anyway(argument, old):
                continue
            added.remove((name, argument))
        for what, changed in (("lose", lost), ("gain", added)):
            if names := {name for name, _ in changed if name not in self.ignored}:
                raise _Differs(old, f"it would {what} a '{min(names)}' clause")

    def take_barrier_after(self, construct: Construct) -> bool:
        """It must come before the end of any construct around. Where its end is not known, any later one will do."""
        places = [construct.last] if construct.last is not None else sorted(self.added_barriers)
        for barriers in (self.added_barriers.get(place, []) for place in places):
            for barrier in barriers:
                end = construct.end or construct.start
                ends = (each.end for each in self.ending_at.get(barrier.first, []) if each.start < construct.start)
                if end <= barrier.start and not any(each and end <= each <= barrier.start for each in ends):
                    barriers.remove(barrier)
                    return True
        return False

    def innermost_ending_after(self, barrier: Construct) -> Construct | None:
        """A part of a split directive has ended by then. Where no end is known, the team before may be the one."""
        around = [
            each for each in self.ending_at.get(barrier.first, []) if each.start < barrier.start < (each.end or 0)
        ]
        unknown = (each for each in self.ending_at.get(None, []) if each.is_team and each.start < barrier.start)
        return around[-1] if around else next(unknown, None)

    def require_meeting_without(self, barrier: Construct) -> None:
        """The team has met just before it, or meets at the closing brace or end directive that follows."""
        earlier = [each for each in self.old if each.start < barrier.start]
        is_fortran = self.texts.form.is_fortran
        for each in reversed(earlier):
            has_ended = each.last == barrier.first and (each.end or 0) <= barrier.start
            is_repeated = each is earlier[-1] and each.name == "barrier" and each.first == barrier.first
            has_met = is_repeated or (has_ended and each.name in WORKSHARING and each.waits)
            if has_met and self.always_precedes(each, barrier):
                return
            if each.name == "parallel" and (each.end or 0) > barrier.start:
                is_braced = self.texts.code[each.first] == "{" and each.end == barrier.first + 1
                if each.last == barrier.first if is_fortran else is_braced:
                    return
                break
        raise _Differs(barrier, "a barrier that the team needs would be lost")

    def always_precedes(self, construct: Construct, barrier: Construct) -> bool:
        """Not as the body of a statement, or of a construct that ends before the barrier."""
        around = (each for each in self.old if each.start < construct.start < (each.end or 0))
        is_listed = self.texts.form.is_fortran or self.texts.code[: construct.start].rstrip()[-1:] in ";{}"
        return is_listed and all(barrier.start < (each.end or 0) for each in around)


def _written_back(clauses: set[Clause]) -> set[str]:
    arguments = ((name, re.sub(r"\[[^]]*\]", "", argument)) for name, argument in clauses if name in _WRITES_BACK)
    # A colon follows a modifier or an operator, but precedes the step of `linear`.
    lists = (text.split(":")[0 if name == "linear" else -1] for name, text in arguments)
    return {word for text in lists for word in re.findall(r"[\w$]+", text)}


def _is_shared_anyway(variable: str, old: Construct) -> bool:
    """Under `default(none)`, a variable that the directive does not list is not used, or has a rule of its own."""
    defaults = {argument for name, argument in old.clauses if name == "default"}
    return defaults <= {"shared", "none"} or variable in _written_back(old.clauses)
