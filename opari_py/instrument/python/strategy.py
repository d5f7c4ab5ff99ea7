"""Chooses the macro in templates/probes/python.j2 that measures a directive."""

from opari_py.directives import Association, Directive, Trait
from opari_py.directives.splitting import Split
from opari_py.instrument.back_end import Strategy
from opari_py.languages.python.model import PythonDialect, PythonSite, Translator

_SWITCHES = {"inst on": "on", "inst off": "off"}
# OMP4Py gives a clause of a combined construct to `parallel` if it can. Splitting does the same.
_FOR_PARALLEL = ("if", "num_threads", "default", "shared", "private", "firstprivate", "reduction", "copyin")
_FOR_INNER = ("schedule", "collapse", "ordered", "order", "lastprivate")
_DATA_SHARING = ("shared", "private", "firstprivate", "lastprivate", "reduction")
_OMP4PY_MACROS = {
    "parallel": "team",
    "for": "worksharing",
    "sections": "blocking",
    "section": "inside",
    "master": "inside",
    "masked": "inside",
    "single": "single",
    "critical": "guarded",
    "ordered": "guarded",
    "task": "task",
}


def is_jitted(site: PythonSite) -> bool:
    return site.dialect is PythonDialect.NUMBA or site.scope.translator in (Translator.JIT, Translator.CLOSED)


def choose(site: PythonSite) -> Strategy:
    directive = site.directive
    if directive.name in _SWITCHES:
        return Strategy(_SWITCHES[directive.name])
    if directive.name == "inst begin" and not site.is_closed:
        return Strategy("user_begin")
    if site.dialect is PythonDialect.NUMBA:
        return Strategy("between", ("outside",), "numba runs its threads where no probe may stand")
    if site.dialect is PythonDialect.OMP4PY:
        return _for_omp4py(site)
    if directive.api == "omp" and directive.association is Association.NONE:
        return Strategy("count", ("count",))
    return Strategy("around" if site.has_code and not is_jitted(site) else "between")


def _for_omp4py(site: PythonSite) -> Strategy:
    directive = site.directive
    flags = ("nowait",) if directive.has_clause("nowait") else ()
    macro = _OMP4PY_MACROS.get(directive.name)
    if directive.leaves[0].probes == "blocking":
        return Strategy("blocking")
    if site.header is None and directive.association is not Association.NONE:
        macro = None
    elif directive.name in ("parallel for", "parallel sections"):
        if split := _split(directive):
            return Strategy(f"team_{directive.leaves[1].name}", split=split)
    elif directive.arguments_of("nowait"):
        return Strategy("around", ("outside",), "whether it ends in a barrier is decided as it runs")
    elif flags and macro in ("worksharing", "single", "blocking"):
        macro = "around"
    if macro:
        return Strategy(macro, flags)
    if Trait.WAITS in directive.traits or directive.has_leaf("task", "taskloop"):
        return Strategy("around", ("outside",), "no probe may stand inside it")
    return Strategy("around")


def _split(directive: Directive) -> Split | None:
    """None for a clause with no known place, and for a variable in two clauses, which only the whole rejects."""
    variables = [name for arguments in directive.arguments_of(*_DATA_SHARING) for name in arguments.groups[-1]]
    if len(set(variables)) < len(variables):
        return None
    inner_name = directive.leaves[1].name
    outer, inner = ["parallel"], [inner_name]
    for clause in directive.clauses:
        if clause.name in _FOR_INNER or (clause.name == "reduction" and inner_name == "sections"):
            inner.append(str(clause))
            if clause.arguments and clause.name in ("lastprivate", "reduction") and directive.has_clause("default"):
                outer.append(f"shared({', '.join(clause.arguments.groups[-1])})")
        elif clause.name in _FOR_PARALLEL:
            outer.append(str(clause))
        else:
            return None
    return Split(" ".join(outer), " ".join(inner), inner_name, ())
