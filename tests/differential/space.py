"""The cases: every executable construct of the directive table, crossed with the factors."""

from itertools import product
from typing import NamedTuple

from differential.factors import (
    BOUNDS,
    CLAUSES,
    CONTEXTS,
    DATA_CLAUSES,
    DEFAULTS,
    HOSTS,
    NEIGHBOURS,
    TAKE_DEFAULT,
    VARIABLES,
)
from opari_py.directives.table import directive_rows

ROWS = directive_rows("omp")


class Case(NamedTuple):
    """Each field but `leaves` is a key of a table in `factors`."""

    leaves: tuple[str, ...]
    clauses: str = ""
    default: str = ""
    context: str = "serial"
    bound: str = "literal"
    variable: str = "scalar"

    @property
    def name(self):
        return " ".join(self.leaves)

    def has(self, *leaves):
        return not set(leaves).isdisjoint(self.leaves)

    def __str__(self):
        chosen = (f"{field}: {value}" for field, value in zip(self._fields[1:], self[1:], strict=True) if value)
        return f"{self.name} ({', '.join(chosen)})"


def constructs(language):
    """Every leaf that is executable, and every chain of leaves that the table allows."""
    family = "fortran" if language == "fortran" else "c"

    def chains(leaves):
        yield leaves
        for name in ROWS[leaves[-1]].then:
            if name not in leaves and ROWS[name].only in (None, family):
                yield from chains((*leaves, name))

    firsts = (name for name, row in ROWS.items() if row.probes and row.only in (None, family) and HOSTS.get(name) != "")
    return [chain for name in firsts for chain in chains((name,))]


def cases_of(leaves, language, *, reads_bounds_early):
    """The product of all factors has millions of cases, so those that bear on each other are crossed.

    A construct that is only timed from outside meets each clause, default, context and bound once.
    """
    plain = Case(leaves)
    is_loop = ROWS[leaves[-1]].association == "loop"
    is_combined_loop = leaves[0] == "parallel" and leaves[1:2] in (("for",), ("do",))
    clauses = [
        key
        for key, each in CLAUSES.items()
        if language in each.languages and (not key or plain.has(*each.on)) and not plain.has(*each.unless)
    ]
    bounds = [
        key
        for key, each in BOUNDS.items()
        if is_loop and language in each.languages and not plain.has(*each.unless)
        if not each.needs_early_reading or (reads_bounds_early and is_combined_loop)
    ]
    factors = {
        "clauses": clauses,
        "default": DEFAULTS if plain.has(*TAKE_DEFAULT) else [""],
        "context": ["serial", "repeated"] if HOSTS.get(leaves[0]) or leaves[0] == "teams" else CONTEXTS,
        "bound": bounds or ["literal"],
        "variable": VARIABLES[language],
    }
    if ROWS[leaves[0]].probes in ("around", "none") or (len(leaves) > 1 and plain.has("taskloop")):
        crossings = [(name,) for name in ("clauses", "default", "context", "bound")]
        crossings += [("variable", "clauses")] if len(leaves) == 1 else []
    else:
        crossings = [
            ("clauses", "default"),
            ("clauses", "context"),
            ("bound", "default"),
            ("bound", "context"),
            ("default", "context"),
            ("variable", "clauses", "default"),
        ]
    cases = [
        plain._replace(**dict(zip(names, values, strict=True)))
        for names in crossings
        for values in product(*(factors[name] for name in names))
    ]
    # A patch merges regions that follow each other, and moves their clauses.
    if leaves[0] == "parallel" and not plain.has("taskloop"):
        merged = [case for case in cases if case.context == "serial" and case.default in ("", "none")]
        cases += [case._replace(context="repeated") for case in cases if case.default == "none"]
        cases += [case._replace(context=context) for case in merged for context in NEIGHBOURS]
    return [case for case in dict.fromkeys(cases) if case.variable == "scalar" or case.clauses in DATA_CLAUSES]
