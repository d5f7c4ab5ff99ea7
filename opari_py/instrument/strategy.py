"""How a construct is measured: inside where that is provably safe, else from outside."""

from dataclasses import dataclass

from opari_py.directives import Association, Directive, Trait
from opari_py.directives.spelling import unknown_clauses
from opari_py.directives.splitting import CannotSplit, Split, is_parallel_compound, split
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site

# These rewrite the directive, or rely on knowing all that it says.
_CLAUSE_SENSITIVE = ("team", "worksharing", "taskloop", "guarded")


@dataclass(frozen=True, slots=True)
class Strategy:
    """`macro` names the template. `reason` says why it is not the table's."""

    macro: str
    flags: tuple[str, ...] = ()
    reason: str | None = None
    split: Split | None = None


def choose(node: Node, ignore_case: bool) -> Strategy:
    site = node.site
    directive = site.directive
    macro = directive.leaves[0].probes or "none"
    if macro == "around" or (len(directive.leaves) > 1 and not _has_inner_probes(directive)):
        return _outside(site, None)
    if directive.association is Association.NONE and macro == "guarded":
        return Strategy("blocking")
    if macro in ("worksharing", "single") and _is_nowait(site):
        return Strategy("around", ("nowait",))
    if site.block and (reason := _hindrance(node, macro)):
        return _outside(site, reason)
    if is_parallel_compound(directive):
        try:
            return Strategy("split_team", split=split(directive, ignore_case))
        except CannotSplit as refusal:
            return _outside(site, str(refusal))
    if macro == "count":
        return Strategy(macro, ("count",))
    return Strategy(macro, ("untied",) if macro == "task" and directive.has_clause("untied") else ())


def _has_inner_probes(compound: Directive) -> bool:
    return is_parallel_compound(compound) or compound.name in ("for simd", "do simd")


def _hindrance(node: Node, macro: str) -> str | None:
    site = node.site
    directive = site.directive
    if site.opacity:
        return site.opacity
    if macro in _CLAUSE_SENSITIVE and (unknown := unknown_clauses(directive)):
        return f"'{unknown[0]}' is not a known clause"
    if node.is_cancellable and directive.has_leaf("for", "do", "sections"):
        return "a construct that can be cancelled needs its closing barrier"
    if macro == "worksharing" and any("task" in each.modifiers for each in directive.arguments_of("reduction")):
        return "a task reduction needs its closing barrier"
    if macro in ("worksharing", "team") and any(
        "inscan" in each.modifiers for each in directive.arguments_of("reduction")
    ):
        return "clang computes a scan differently once its directive is split"
    if macro in ("worksharing", "team") and any(part.has_clause("nowait") for part in _parts(site)):
        return "it may or may not have a closing barrier"
    if macro == "taskloop" and (not site.has_heavy_iterations or directive.has_clause("untied")):
        return "probes in each iteration would cost too much, or might be skipped"
    return None


def _parts(site: Site) -> tuple[Directive, ...]:
    return (site.directive, site.closer.directive) if site.closer else (site.directive,)


def _is_nowait(site: Site) -> bool:
    return any(clause.name == "nowait" and not clause.arguments for part in _parts(site) for clause in part.clauses)


def _outside(site: Site, reason: str | None) -> Strategy:
    hides_waiting = Trait.WAITS in site.directive.traits or reason is not None
    flags = ("outside",) * hides_waiting + ("nowait",) * _is_nowait(site)
    return Strategy("around", flags, reason and f"timed from outside: {reason}")
