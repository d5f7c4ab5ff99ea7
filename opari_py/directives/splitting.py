"""Splits `parallel X` into two directives that mean the same (OpenMP 5.2, section 17.2)."""

import re
from functools import lru_cache
from typing import NamedTuple

from opari_py.directives.model import Arguments, Clause, Directive
from opari_py.directives.table import clause_rows

_INNER_NAMES = ("for", "do", "sections", "workshare", "for simd", "do simd", "masked", "master")
_NAME = re.compile(r"(?<![\w.%>])[A-Za-z_]\w*")
_SIDE_EFFECT = re.compile(r"[\w)>\]]\s*\(|\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=")
_CHUNK = re.compile(r"(?is)^(?:\s*(?:monotonic|nonmonotonic|simd)\s*[,:])*[^,]*,(.*)")
_WRITTEN_BACK = ("lastprivate", "linear", "reduction")


class Split(NamedTuple):
    outer: str
    inner: str
    inner_name: str


class CannotSplit(Exception):
    """The message says why."""


def is_parallel_compound(directive: Directive) -> bool:
    first, _, rest = directive.name.partition(" ")
    return directive.api == "omp" and first == "parallel" and rest in _INNER_NAMES


@lru_cache(maxsize=4096)
def split(directive: Directive, ignore_case: bool) -> Split:
    inner_name = directive.name.removeprefix("parallel ")
    fold = str.lower if ignore_case else str
    copied_back = {
        fold(name) for clause in directive.clauses if clause.name in _WRITTEN_BACK for name in _variables(clause)
    }
    outer: list[Clause] = []
    inner: list[Clause] = []
    for clause in directive.clauses:
        if _place(clause, inner_name) == "inner":
            inner.append(clause)
        elif clause.name == "firstprivate":
            # Copied once, at the fork, as compilers do; only what is also copied back must stay shared.
            names = _variables(clause)
            late = [name for name in names if fold(name) in copied_back]
            inner += _listing("firstprivate", late)
            outer += _listing("firstprivate", [name for name in names if name not in late])
        else:
            outer.append(clause)
    expressions = [expression for clause in inner for expression in _expressions(clause)]
    if any(_SIDE_EFFECT.search(expression) for expression in expressions):
        raise CannotSplit("each thread would evaluate a clause's expression")
    if any(arguments.text.lower() != "shared" for arguments in directive.arguments_of("default")):
        listed = {
            fold(name) for clause in outer if clause.name in ("shared", "firstprivate") for name in _variables(clause)
        }
        if any(fold(name) not in listed for expression in expressions for name in _NAME.findall(expression)):
            raise CannotSplit("the default clause would apply to a name in another clause")
        needed = {fold(name): name for clause in inner if clause.name in _WRITTEN_BACK for name in _variables(clause)}
        outer += _listing("shared", [name for key, name in needed.items() if key not in listed])
    return Split(" ".join(("parallel", *map(str, outer))), " ".join((inner_name, *map(str, inner))), inner_name)


def _place(clause: Clause, inner_name: str) -> str:
    row = clause_rows("omp").get(clause.name)
    modifiers = clause.arguments.modifiers if clause.arguments else ()
    if row is None or row.split is None:
        raise CannotSplit(f"'{clause.name}' may apply to either part")
    if clause.name == "if" and inner_name.endswith("simd") and modifiers != ("parallel",):
        raise CannotSplit("'if' applies to simd too")
    if clause.name == "reduction" and "task" in modifiers:
        raise CannotSplit("a task reduction needs its closing barrier")
    if clause.name in ("private", "firstprivate", "lastprivate") and set(modifiers) - {"conditional"}:
        raise CannotSplit(f"'{clause.name}' has a modifier")
    if clause.name in ("private", "reduction") and inner_name in ("workshare", "masked", "master"):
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
    return [re.split(r"[\[(]", item)[0].strip() for item in items]


def _expressions(clause: Clause) -> list[str]:
    """What the clause evaluates at run time."""
    if clause.arguments is None:
        return []
    groups = clause.arguments.groups
    if clause.name == "schedule":
        return _CHUNK.findall(clause.arguments.text)
    if clause.name == "linear":
        return [expression for group in groups[1:] for expression in group]
    if clause.name == "reduction":
        return [item[len(name) :] for item, name in zip(_items(clause), _variables(clause), strict=True)]
    return [clause.arguments.text] if clause.name == "filter" else []


def _listing(name: str, variables: list[str]) -> list[Clause]:
    return [Clause(name, Arguments(", ".join(variables), (tuple(variables),)))] if variables else []
