"""Pairs the `pomp inst begin` and `end` of user regions, by the same rules in every language."""

from dataclasses import replace

from opari_py.instrument.back_end import Candidate, SiteT
from opari_py.languages.site import Obstacle

USER_ENDS = ("inst end", "inst altend")
_NAMELESS = Obstacle("bad-directive", "a user region needs a name")


def pair_user_regions(
    candidates: list[Candidate[SiteT]], ignores_case: bool
) -> dict[Candidate[SiteT], list[Candidate[SiteT]]]:
    """Returns the begins that each end closes. A begin that cannot be closed gets an obstacle.

    An end belongs to the latest begin of its name. Begins in one function with no `inst end` between them, as in the
    branches of an `if`, are one region and share an id.
    """
    latest: dict[str, list[Candidate[SiteT]]] = {}
    begins_of = {}
    unclosed = set()
    for candidate in candidates:
        directive, descriptor = candidate.directive, candidate.descriptor
        if directive.name != "inst begin" and directive.name not in USER_ENDS:
            continue
        name = descriptor.name.lower() if ignores_case else descriptor.name
        begins = latest.get(name, [])
        is_open = bool(begins) and begins[0] in unclosed
        if not (directive.argument and directive.argument.text):
            candidate.obstacle = _NAMELESS
            if directive.name in USER_ENDS:
                candidate.warn(_NAMELESS.reason, _NAMELESS.code)
        elif candidate.holds_its_end:
            latest[name] = begins if is_open else [candidate]
        elif directive.name == "inst begin":
            unclosed.add(candidate)
            if is_open and begins[0].descriptor.function == descriptor.function:
                candidate.id = begins[0].id
                begins.append(candidate)
            else:
                latest[name] = [candidate]
        elif not begins:
            candidate.warn(f"'{directive}' has no 'inst begin'", "unbalanced")
        elif not begins[0].holds_its_end:
            begins_of[candidate] = list(begins)
            for begin in begins:
                begin.obstacle = begin.obstacle or candidate.obstacle
                begin.enclosure = begin.enclosure or candidate.enclosure
                if directive.name == "inst end":
                    unclosed.discard(begin)
                    begin.descriptor = replace(begin.descriptor, end_line=descriptor.end_line)
    for begin in unclosed:
        begin.obstacle = begin.obstacle or Obstacle("unbalanced", "it has no 'inst end'")
    return begins_of
