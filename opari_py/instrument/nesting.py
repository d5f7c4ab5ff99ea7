"""Which sites stand inside which, and what that forbids."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from opari_py.directives import Association, Trait
from opari_py.directives.spelling import nearest_directive
from opari_py.languages.site import MAX_NESTING, Obstacle, Site


@dataclass(eq=False, slots=True)
class Node:
    site: Site
    # The sites whose code holds this one, outermost first. Alternatives under `#if` share their code, so not a tree.
    around: tuple["Node", ...]
    obstacle: Obstacle | None
    enclosure: str | None = None
    is_cancellable: bool = field(default=False, init=False)

    def nearest(self, *leaves: str) -> "Node | None":
        return next((outer for outer in reversed(self.around) if outer.site.directive.has_leaf(*leaves)), None)


def nest(sites: Iterable[Site]) -> list[Node]:
    nodes = list(_nodes(sites))
    for node in nodes:
        directive = node.site.directive
        cancels_worksharing = directive.has_leaf("cancel", "cancellation point") and not directive.has_clause(
            "parallel", "taskgroup"
        )
        if cancels_worksharing and (cancelled := node.nearest("for", "do", "sections")):
            for outer in node.around:
                outer.is_cancellable |= outer.site.end == cancelled.site.end
    return nodes


def _nodes(sites: Iterable[Site]) -> Iterator[Node]:
    open_nodes: list[Node] = []
    unbounded: Site | None = None
    for site in sites:
        open_nodes = [outer for outer in open_nodes if outer.site.end > site.span.start]
        around = tuple(outer for outer in open_nodes if outer.site.block and outer.site.block.holds(site.span.start))
        node = Node(site, around, site.obstacle)
        if len(open_nodes) >= MAX_NESTING:
            node.obstacle = Obstacle("too-deep", f"constructs are nested more than {MAX_NESTING} deep")
        elif site.block:
            open_nodes.append(node)
        if unbounded and unbounded.function == site.function:
            reason = f"it may stand inside an earlier '{unbounded.directive.name}' whose end is not known"
            node.obstacle = node.obstacle or Obstacle("unknown-context", reason)
        if unknown := next((outer.site for outer in around if _is_foreign(outer.site)), None):
            reason = f"it stands inside '{unknown.directive.name}', which may forbid probes"
            node.obstacle = node.obstacle or Obstacle("unknown-context", reason)
        node.enclosure = site.enclosure or next(filter(None, (_seal(outer.site, site) for outer in around)), None)
        if site.obstacle and not site.block and _needs_block(site) and Trait.SEALED in site.directive.traits:
            unbounded = site
        yield node


def _needs_block(site: Site) -> bool:
    return site.directive.association in (Association.BLOCK, Association.LOOP)


def _is_foreign(site: Site) -> bool:
    """Not in the table, and not a misspelling that the compiler ignores."""
    return not site.directive.leaves and (site.obstacle is not None or not nearest_directive(site.directive))


def _seal(outer: Site, inner: Site) -> str | None:
    """Why `outer` allows no probe at `inner`."""
    directive = outer.directive
    if Trait.SEALED in directive.traits:
        return f"no probe may stand inside '{directive.name}'"
    if directive.association is not Association.LOOP:
        return None
    if outer.loop_bodies and not outer.loop_bodies[-1].holds(inner.span.start):
        return f"no probe may stand between '{directive.name}' and its loops"
    if not outer.loop_bodies and Trait.TRANSFORMS in inner.directive.traits:
        return f"'{directive.name}' may apply to the loops that it generates"
    return None
