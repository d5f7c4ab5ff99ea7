"""Finds misspelt names. Compilers ignore a directive that they do not know, mostly without a word."""

from functools import lru_cache

from opari_py.diagnostics import did_you_mean
from opari_py.directives.model import Directive
from opari_py.directives.table import clause_rows, directive_rows


def unknown_clauses(directive: Directive) -> list[str]:
    known = clause_rows(directive.api)
    return [clause.name for clause in directive.clauses if clause.name not in known]


def why_not_understood(*directives: Directive) -> str | None:
    return next((f"'{name}' is not a known clause" for each in directives for name in unknown_clauses(each)), None)


@lru_cache(maxsize=1024)
def nearest_directive(directive: Directive) -> str:
    """`; did you mean ...?` for a directive with an unknown name, or nothing."""
    rows = directive_rows(directive.api)
    names = [*rows, *(f"{name} {leaf}" for name, row in rows.items() for leaf in row.then), "end"]
    two_words = " ".join((directive.name, *(clause.name for clause in directive.clauses[:1])))
    return did_you_mean(two_words.lower(), names, 0.85) or did_you_mean(directive.name.lower(), names, 0.75)


def misspelt_clauses(directive: Directive) -> tuple[str, ...]:
    """A message for each unknown clause that is near a known word. The others may be macros, or newer than we are."""
    return _near_misses(directive) if directive.leaves and unknown_clauses(directive) else ()


@lru_cache(maxsize=1024)
def _near_misses(directive: Directive) -> tuple[str, ...]:
    last = directive.leaves[-1]
    longer_names = (name for name in directive_rows(directive.api) if name.startswith(f"{last.name} "))
    known = [*clause_rows(directive.api), *last.then, *(name.split()[1] for name in longer_names)]
    near = ((name, did_you_mean(name, known, 0.8 if len(name) > 3 else 0.66)) for name in unknown_clauses(directive))
    return tuple(f"unknown clause '{name}'{hint}" for name, hint in near if hint)
