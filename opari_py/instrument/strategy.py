"""How a construct of C or Fortran is measured: from inside where that is safe, else from outside."""

import re
from collections.abc import Callable
from functools import partial

from opari_py.directives import Association, Trait
from opari_py.directives.spelling import why_not_understood
from opari_py.directives.splitting import CannotSplit, Split, is_parallel_compound
from opari_py.instrument.back_end import Strategy
from opari_py.instrument.conditions import proven_split, why_barrier_stays
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Scan, Site

# These put probes inside, and rely on knowing all that the directive says.
_CLAUSE_SENSITIVE = ("team", "taskloop", "guarded")
# Teams that the hooks see like any other combined directive.
_NEVER_SPLIT = re.compile(r"parallel (loop|mas(ter|ked) taskloop( simd)?)")

Splitter = Callable[[Node], Split]


def choose(node: Node, splitter: Splitter | None = None) -> Strategy:
    """Without a `splitter`, no combined directive is rewritten."""
    site = node.site
    directive = site.directive
    macro = directive.leaves[0].probes or "none"
    if macro == "user_end":
        return Strategy(macro)
    if is_parallel_compound(directive) or (directive.api == "omp" and _NEVER_SPLIT.fullmatch(directive.name)):
        return _combined(node, splitter)
    if macro == "around" or (len(directive.leaves) > 1 and directive.name not in ("for simd", "do simd")):
        return _outside(site, None)
    if directive.association is Association.NONE and macro == "guarded":
        return Strategy("blocking")
    if macro in ("worksharing", "single") and _is_nowait(site):
        return Strategy("around", ("nowait",))
    if site.block and (reason := why_barrier_stays(node) if macro == "worksharing" else _hindrance(site, macro)):
        return _outside(site, reason)
    if macro == "count":
        return Strategy(macro, ("count",))
    return Strategy(macro, ("untied",) if macro == "task" and directive.has_clause("untied") else ())


def splitter_for(scan: Scan) -> Splitter | None:
    return partial(proven_split, file=scan.source_file()) if scan.source_file else None


def _combined(node: Node, splitter: Splitter | None) -> Strategy:
    flags = ("taskloop",) if node.site.directive.has_leaf("taskloop") else ()
    if splitter and is_parallel_compound(node.site.directive):
        try:
            return Strategy("team", flags, split=splitter(node))
        except CannotSplit as refusal:
            return Strategy("combined_team", flags, reason=f"not split: {refusal}")
    return Strategy("combined_team", flags)


def _hindrance(site: Site, macro: str) -> str | None:
    directive = site.directive
    if site.opacity:
        return site.opacity
    if macro in _CLAUSE_SENSITIVE and (reason := why_not_understood(directive)):
        return reason
    if macro == "taskloop" and (not site.has_heavy_iterations or directive.has_clause("untied")):
        return "probes in each iteration would cost too much, or might be skipped"
    return None


def _is_nowait(site: Site) -> bool:
    return any(clause.name == "nowait" and not clause.arguments for clause in site.clauses)


def _outside(site: Site, reason: str | None) -> Strategy:
    flags = []
    if reason or Trait.WAITS in site.directive.traits:
        flags.append("outside")
    if _is_nowait(site):
        flags.append("nowait")
    return Strategy("around", tuple(flags), reason and f"timed from outside: {reason}")
