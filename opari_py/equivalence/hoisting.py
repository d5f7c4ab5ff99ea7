"""Checks that one new team around a loop runs what the teams inside it ran, with the same barriers."""

from collections.abc import Sequence

from opari_py.equivalence.comparing import Difference
from opari_py.equivalence.constructs import Construct, TextPair
from opari_py.equivalence.reading import Replacement, SourceForm

_OF_THE_TEAM = ("shared", "default", "num_threads", "proc_bind", "firstprivate")


def first_difference_in_hoisted(
    original: str, replacements: Sequence[Replacement], form: SourceForm
) -> Difference | None:
    texts = TextPair(original, replacements, form)
    teams = [each for each in texts.new if each.is_new and each.is_team]
    if len(teams) != 1 or teams[0].last is None:
        return Difference(replacements[0].start, "there would not be one new team with a certain end")
    team = teams[0]
    pending = [each for each in texts.new if each is not team]
    for old in texts.old:
        is_inside = old.is_team and team.first <= old.first < (team.last or 0) and not _is_kept(old, pending)
        name = old.name.removeprefix("parallel") if is_inside else old.name
        if not name:
            ends = [each for each in texts.new if each.waits or each.name == "barrier"]
            ends_at = (each.first if each.name == "barrier" else each.last for each in ends if each is not team)
            if not any(end is not None and old.first < end and _is_at_end(texts, end, old) for end in ends_at):
                return Difference(old.origin, "the barrier that closes it would be lost")
            continue
        new = next((each for each in pending if (each.name, each.first) == (name, old.first)), None)
        if new is None or (None not in (old.last, new.last) and old.last != new.last):
            return Difference(old.origin, f"its '{name}' would be lost, or would govern other code")
        pending.remove(new)
        changed = {clause for clause, _ in old.clauses ^ new.clauses}
        if old.waits != new.waits or changed - set(_OF_THE_TEAM if is_inside else ()):
            return Difference(old.origin, "its clauses or its closing barrier would change")
    for added in pending:
        if not (added.name == "barrier" or (added.name == "single" and added.waits)):
            return Difference(added.origin, f"a '{added.name}' would be added")
    return None


def _is_kept(old: Construct, new: Sequence[Construct]) -> bool:
    return any(not each.is_new and each.origin == old.origin for each in new)


def _is_at_end(texts: TextPair, place: int, team: Construct) -> bool:
    """Only the brace that closed the team may follow."""
    return team.last is not None and place <= team.last and texts.code[place : team.last].strip() in ("", "}")
