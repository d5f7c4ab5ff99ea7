"""The conditions under which a directive may be rewritten. What they do not allow is kept as it is written.

The reference is what compilers do with the original, also where the standard leaves it open.
"""

from opari_py.directives import Association
from opari_py.directives.spelling import why_not_understood
from opari_py.directives.splitting import WRITTEN_BACK, CannotSplit, Split, default_of, listed, split
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site
from opari_py.languages.source_file import LoopControl, SourceFile

# Clauses that do the same whether the closing barrier is implicit or stands straight after the construct.
_INDIFFERENT_TO_BARRIER = frozenset(
    ("private", "firstprivate", "lastprivate", "linear", "reduction", "schedule", "collapse", "ordered", "order")
) | {"if", "safelen", "simdlen", "aligned", "nontemporal"}


class UnsteadyBounds(CannotSplit):
    """The one refusal that the user may overrule: a conforming loop has the same bounds on every thread."""

    def __init__(self, reason: str, split: Split) -> None:
        super().__init__(f"in its loop's bounds, {reason}")
        self.split = split


def why_barrier_stays(node: Node) -> str | None:
    """Why a worksharing construct may not become one with `nowait` and a `barrier`; None if it may."""
    site = node.site
    if reason := _why_text_stays(node):
        return reason
    if other := next((clause for clause in site.clauses if clause.name not in _INDIFFERENT_TO_BARRIER), None):
        return f"its '{other.name}' clause may depend on its closing barrier"
    if any({"task", "inscan"} & set(each.modifiers) for each in site.directive.arguments_of("reduction")):
        return "a task or scan reduction needs its closing barrier"
    return None


def proven_split(node: Node, file: SourceFile) -> Split:
    """`parallel X` as two directives that compute the same. Raises CannotSplit.

    1. The text shows all that the compiler reads, and the construct cannot be cancelled.
    2. The table gives each clause a place, and no array of variable length is reduced: GCC's `for` crashes on one,
       and Intel's `sections` on such a section.
    3. A `simd` loop's counters are its own, so that no value of theirs is passed out. A `filter` is constant.
    4. Each expression that moves means the same inside the team as before it.
    5. Each that a compiler may evaluate once, before the fork, is steady. GCC and Clang leave the bounds of a C loop
       to each thread, split or not; gfortran and Intel's compiler do not.
    """
    site, is_fortran = node.site, file.is_fortran
    directive = site.directive
    if reason := _why_text_stays(node):
        raise CannotSplit(reason)
    if site.closer and site.closer.directive.clauses:
        raise CannotSplit("its end directive has a clause")
    parts = split(directive, is_fortran)
    private, copied, shared, written_back = (
        set(listed(directive.clauses, names, is_fortran))
        for names in (("private",), ("firstprivate",), ("shared",), WRITTEN_BACK)
    )
    if default_of(directive) not in ("shared", "none") and copied & written_back:
        raise CannotSplit(
            f"compilers differ on '{min(copied & written_back)}', which is copied in and out under this default"
        )
    if macro := next((name for name in sorted(private | copied | written_back) if file.may_be_macro(name)), None):
        raise CannotSplit(f"'{macro}' may be a macro that lists other variables")
    for name in listed(directive.clauses, ("reduction",), is_fortran):
        if file.may_have_variable_length(site, name):
            raise CannotSplit(f"'{name}' may be an array of variable length, which GCC's 'for' cannot reduce")
    if (
        directive.has_leaf("sections")
        and not is_fortran
        and any(file.variables_in(site, each) for each in parts.expressions)
    ):
        raise CannotSplit("Intel's compiler may crash on a 'sections' that reduces an array section of variable length")
    controls = _loop_controls(site, file)
    counters = {control.counter for control in controls}
    for control in controls if directive.has_leaf("simd") else ():
        # Clang writes back even a private counter.
        if not control.declares_counter and not (is_fortran and control.counter in private):
            raise CannotSplit(f"compilers differ on the last value of the counter '{control.counter}'")
    if any(file.variables_in(site, each.text) for each in directive.arguments_of("filter")):
        raise CannotSplit("compilers differ on a variable in the filter of a combined directive")
    if not is_fortran and default_of(directive) not in ("shared", "none"):
        raise CannotSplit("compilers differ on what its default clause covers")

    def require_same_meaning(expression: str, own: set[str], *, is_listed: bool) -> None:
        names = file.variables_in(site, expression) - (counters - own)
        if hidden := names & (private | written_back | own):
            raise CannotSplit(f"'{min(hidden)}' has another meaning inside the team")
        if not is_listed and default_of(directive) != "shared" and (unlisted := names - shared - copied):
            raise CannotSplit(f"the default clause would apply to '{min(unlisted)}'")

    for expression in parts.expressions:
        require_same_meaning(expression, counters, is_listed=False)
        if reason := file.why_unsteady(site, expression, shared, copied):
            raise CannotSplit(f"in a clause, {reason}")
    for level, control in enumerate(controls):
        # A bound may name the counters of the loops around it.
        require_same_meaning(control.bounds, {each.counter for each in controls[level:]}, is_listed=not is_fortran)
    for control in controls:
        if reason := file.why_bounds_unsteady(site, control.bounds, shared, copied | counters):
            raise UnsteadyBounds(reason, parts)
    return parts


def _loop_controls(site: Site, file: SourceFile) -> tuple[LoopControl, ...]:
    if site.directive.association is not Association.LOOP:
        return ()
    controls = file.loop_controls(site)
    if controls is None:
        raise CannotSplit("the text does not show the heads of its loops")
    return controls


def _why_text_stays(node: Node) -> str | None:
    if reason := node.site.opacity or why_not_understood(node.site.directive):
        return reason
    return "a construct that can be cancelled needs its closing barrier" if node.is_cancellable else None
