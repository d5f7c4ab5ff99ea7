"""The code of one case, in the notation that `factors.py` describes."""

import re
import zlib
from typing import NamedTuple

from differential.factors import BOUNDS, CLAUSES, HOSTS, LOOPS, NEIGHBOURS, REQUIRED, VARIABLES
from differential.space import ROWS

# Every thread of a team meets these. One thread meets any other, lest they race for its variables.
_TEAM_WIDE = (*LOOPS, "sections", "single", "workshare", "scope", "loop", "barrier", "critical", "atomic")
_ONE_THREAD = ("master", "masked")
_END_IN_BARRIER = (*LOOPS, "sections", "single", "scope")
_END_CLAUSES = ("nowait", "copyprivate")
_ARRAYS_ONLY = ("workshare", "workdistribute")
# Marks the directive that the case is about.
SUBJECT = "@@"


class Kernel(NamedTuple):
    """`routine` is what `main` calls from a team; where it exists, it alone has the variables."""

    main: list[str]
    routine: list[str]
    # All threads of the team that calls the routine share its variables.
    shares_variables: bool = False


def kernel_of(case, language):
    variable = VARIABLES[language][case.variable]
    prepare = [*_lines(variable.preparation), "V = 5", "i = -1", "j = -1", "n = 12", "sizes(2) = 12"]
    finish = ["@taskwait", "call add(2, V)", "call add(3, i)", "call add(4, n)", "call add(5, sizes(2))"]
    is_team_wide = case.leaves[0] in (*_TEAM_WIDE, *_ONE_THREAD)
    met = _met(case, language)
    if case.context in ("serial", "repeated", *NEIGHBOURS):
        return Kernel([*prepare, *met, *finish], [])
    if case.context == "orphaned":
        inner = met if is_team_wide else _block("master", met)
        routine = [*_block("single", prepare), *inner, "@barrier", *_block("single", finish)]
        return Kernel(_block("parallel", ["call routine()"]), routine, shares_variables=True)
    with_team = _block("parallel", met) if is_team_wide else met
    if case.context == "nested":
        return Kernel(_block("parallel num_threads(2)", ["call routine()"]), [*prepare, *with_team, *finish])
    if case.context == "task":
        with_team = _block("parallel", _block("master", _block("task", [*with_team, "@taskwait"])))
    elif not is_team_wide:
        with_team = _block("parallel", _block("master", met))
    return Kernel([*prepare, *with_team, *finish], [])


def _met(case, language):
    """The construct, and what a thread does as it meets it and leaves it."""
    clauses, times = CLAUSES[case.clauses], 1 + (case.context == "repeated")
    lines = _construct(case, language) * times
    if case.context in NEIGHBOURS:
        lines = _with_neighbour(case, lines)
    if host := HOSTS.get(case.leaves[0]):
        lines = _block(host, lines)
    if clauses.around:
        lines = _block(clauses.around, lines)
    if case.context == "before barrier" and case.leaves[0] in (*_TEAM_WIDE, *_ONE_THREAD):
        lines.append("@barrier")
    waits = case.leaves[0] in _END_IN_BARRIER and case.clauses != "nowait"
    if case.context != "nested" and (waits or lines[-1] == "@barrier"):
        lines += ["call leave()", "call add(6, own)"]
    return ["own = 12", *["call meet()"] * times, *lines]


def _with_neighbour(case, subject):
    code, shared = NEIGHBOURS[case.context]
    listing = f" shared({', '.join(shared.split())})" if shared else ""
    lines = _lines(code.replace("DEFAULT", f"default(none){listing}" if case.default == "none" else ""))
    return [each for line in lines for each in (subject if line == "SUBJECT" else [line])]


def _construct(case, language):
    clauses, bound = CLAUSES[case.clauses], BOUNDS[case.bound]
    last = case.leaves[-1]
    words = [*(REQUIRED.get(leaf, "") for leaf in case.leaves), clauses.text, bound.clause]
    if case.default:
        listed = re.findall(r"\w+", " ".join(re.findall(r"\(([^[]*)", f"{bound.clause} {clauses.text}")))
        reads = {*clauses.reads.split(), *bound.reads.split(), *(["sizes"] if last in _ARRAYS_ONLY else [])}
        shared = sorted(reads - {name for name in listed if f"private({name})" in f"{bound.clause} {clauses.text}"})
        words += (f"default({case.default})", f"shared({', '.join(shared)})" if shared else "")
    words = [word.replace("v)", f"{VARIABLES[language][case.variable].listed})") for word in words if word]
    ending = [f"@end {case.name.removeprefix('begin ')}"]
    if language == "fortran" and case.leaves[0] != "target":
        ending[0] = " ".join((ending[0], *(word for word in words if word.startswith(_END_CLAUSES))))
        words = [word for word in words if not word.startswith(_END_CLAUSES)]
    if case.clauses == "named":
        ending[0] += " (guard)"
    directive = " ".join((SUBJECT + case.name, *words))

    def body(index):
        return [line.replace("X", index) for line in ("call hit(X)", *_lines(clauses.body), *_lines(bound.body))]

    if ROWS[last].association == "loop":
        heads = [bound.head, *_lines(clauses.inner_loop or ("do j = 1, 2" if last == "interchange" else ""))]
        # Fortran may leave the end directive out.
        has_end = case.clauses == "nowait" or zlib.crc32(str(case).encode()) % 2
        return [
            directive,
            *heads,
            *body("i"),
            *("end do" for head in heads if head[0] != "@"),
            *(ending if has_end else []),
        ]
    if last == "sections":
        return [directive, "{", "@section", "{", *body("1"), "}", "@section", "{", *body("12"), "}", "}", *ending]
    if last in _ARRAYS_ONLY:
        return [directive, "sizes = sizes + 1", *ending]
    if ROWS[last].association == "statement":
        return [directive, "V = V + 1" if last == "atomic" else "call hit(1)"]
    return [directive] if ROWS[last].association == "none" else [directive, "{", *body("12"), "}", *ending]


def _block(directive, lines):
    return [f"@{directive}", "{", *lines, "}", f"@end {directive.split()[0]}"]


def _lines(text):
    return [line for line in text.split("; ") if line]
