"""Has every rewrite checked, and leaves alone each directive whose rewrite fails the check."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Generic, NamedTuple

from opari_py.equivalence import Replacement, SourceForm, first_difference
from opari_py.instrument.back_end import StrategyT_co
from opari_py.instrument.plan import Plan
from opari_py.languages.site import Obstacle, Site


class Draft(NamedTuple, Generic[StrategyT_co]):
    """A plan, and the changes to the text that carry it out."""

    plan: Plan[Site, StrategyT_co]
    replacements: Sequence[Replacement]


def checked(
    text: str,
    form: SourceForm,
    sites: tuple[Site, ...],
    rewrite: Callable[[tuple[Site, ...]], Draft[StrategyT_co]],
    ignored: Sequence[str] = (),
) -> Draft[StrategyT_co]:
    """Calls `rewrite` until its result passes `first_difference`, each time with an obstacle on one more site."""
    while True:
        result = rewrite(sites)
        probed = [probe.site for probe in result.plan.probes if not probe.site.obstacle]
        difference = first_difference(text, result.replacements, form, ignored=ignored) if probed else None
        if difference is None:
            return result
        blamed = _nearest(probed, difference.offset)
        obstacle = Obstacle("check-failed", f"with probes, {difference.reason}; please report this")
        sites = tuple(replace(site, obstacle=obstacle) if site is blamed else site for site in sites)


def _nearest(sites: list[Site], offset: int) -> Site:
    """The site at `offset`; else the innermost that reaches it; else the next, which it may hold."""
    later = bisect_left(sites, offset + 1, key=lambda site: site.span.end)
    if later < len(sites) and sites[later].span.start <= offset:
        return sites[later]
    around = (site for site in reversed(sites[:later]) if site.end >= offset)
    return next(around, sites[min(later, len(sites) - 1)])
