"""Deals the clauses of `parallel X` out to two directives (OpenMP 5.2, section 17.2).

Whether the two then compute the same also depends on the code: `instrument/conditions.py` decides that.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from opari_py.directives.model import Arguments, Clause, Directive
from opari_py.directives.table import clause_rows

_INNER_NAMES = ("for", "do", "sections", "workshare", "for simd", "do simd", "masked", "master")
_CHUNK = re.compile(r"(?is)^(?:\s*(?:monotonic|nonmonotonic|simd)\s*[,:])*[^,]*,(.*)")
WRITTEN_BACK = ("lastprivate", "linear", "reduction")


class Split(NamedTuple):
    """`expressions` are those that the inner directive's clauses evaluate."""

    outer: str
    inner: str
    inner_name: str
    expressions: tuple[str, ...]

    @property
    def nowait(self) -> str:
        """What takes away the inner construct's closing barrier, if it has one."""
        return "" if self.inner_name in ("masked", "master") else " nowait"


class CannotSplit(Exception):
    """The message says why."""


def is_parallel_compound(directive: Directive) -> bool:
    first, _, rest = directive.name.partition(" ")
    return directive.api == "omp" and first == "parallel" and rest in _INNER_NAMES


@lru_cache(maxsize=4096)
def split(directive: Directive, ignore_case: bool) -> Split:
    inner_name = directive.name.removeprefix("parallel ")
    places = {clause: _place(clause, inner_name) for clause in directive.clauses}
    outer = [clause for clause in directive.clauses if places[clause] == "parallel"]
    inner = [clause for clause in directive.clauses if places[clause] == "inner"]
    written_back = listed(inner, WRITTEN_BACK, ignore_case)
    copied = listed(outer, ("firstprivate",), ignore_case)
    if written_back and any(name.startswith("/") for name in (*written_back, *copied)):
        raise CannotSplit("a common block hides which variables are copied in and back")
    if written_back.keys() & copied.keys():
        # Compilers copy once, at the fork. Only what is also copied back must stay shared in the team.
        outer = [clause for clause in outer if clause.name != "firstprivate"]
        outer += _listing("firstprivate", [name for key, name in copied.items() if key not in written_back])
        inner += _listing("firstprivate", [name for key, name in copied.items() if key in written_back])
    if default_of(directive) != "shared":
        shared = listed(outer, ("shared",), ignore_case)
        outer += _listing("shared", [name for key, name in written_back.items() if key not in shared])
    expressions = tuple(expression for clause in inner for expression in _expressions(clause))
    texts = (" ".join((name, *map(str, clauses))) for name, clauses in (("parallel", outer), (inner_name, inner)))
    return Split(next(texts), next(texts), inner_name, expressions)


def default_of(directive: Directive) -> str:
    return next((arguments.text.strip().lower() for arguments in directive.arguments_of("default")), "shared")


def listed(clauses: "list[Clause] | tuple[Clause, ...]", names: tuple[str, ...], ignore_case: bool) -> dict[str, str]:
    """The variables of the clauses with these names: each as it compares, and as it is written."""
    written = (variable for clause in clauses if clause.name in names for variable in _variables(clause))
    return {variable.lower() if ignore_case else variable: variable for variable in written}


def base_of(item: str) -> str:
    """An item of a list without its array section."""
    return re.split(r"[\[(]", item)[0].strip()


def _place(clause: Clause, inner_name: str) -> str:
    row = clause_rows("omp").get(clause.name)
    modifiers = set(clause.arguments.modifiers) if clause.arguments else set()
    if row is None or row.split is None:
        raise CannotSplit(f"'{clause.name}' may apply to either part")
    if clause.name == "if" and inner_name.endswith("simd") and modifiers != {"parallel"}:
        raise CannotSplit("'if' applies to simd too")
    if clause.name == "reduction" and modifiers & {"task", "inscan"}:
        raise CannotSplit("a task or scan reduction needs its closing barrier")
    if clause.name in ("private", "firstprivate", "lastprivate", "default") and modifiers:
        raise CannotSplit(f"'{clause.name}' has a modifier")
    if clause.name == "reduction" and inner_name in ("workshare", "masked", "master"):
        return "parallel"
    return row.split


def _items(clause: Clause) -> tuple[str, ...]:
    if clause.arguments is None:
        return ()
    return clause.arguments.groups[0 if clause.name == "linear" else -1]


def _variables(clause: Clause) -> list[str]:
    """The variables that a data-sharing clause lists, without their array sections."""
    items = _items(clause)
    if clause.name == "linear" and (wrapped := re.fullmatch(r"(?i)(?:val|ref|uval)\s*\((.*)\)", ",".join(items))):
        items = tuple(wrapped[1].split(","))
    return [base_of(item) for item in items]


def _expressions(clause: Clause) -> list[str]:
    """What the clause evaluates at run time."""
    if clause.arguments is None:
        return []
    if clause.name == "schedule":
        return _CHUNK.findall(clause.arguments.text)
    if clause.name == "linear":
        return [expression for group in clause.arguments.groups[1:] for expression in group]
    if clause.name == "reduction":
        sections = (item[len(name) :] for item, name in zip(_items(clause), _variables(clause), strict=True))
        return [bound for section in sections for bound in re.split(r"[\[\]:]", section) if bound.strip()]
    return [clause.arguments.text] if clause.name == "filter" else []


def _listing(name: str, variables: list[str]) -> list[Clause]:
    return [Clause(name, Arguments(", ".join(variables), (tuple(variables),)))] if variables else []
