"""`diff` on every kind of edit. EDIT_ROUNDS=50 tries that many programs for each, and not one."""

import os
import random
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import write

from opari_py.settings import Settings
from opari_py.sources.changes import find_changes
from opari_py.sources.revisions import open_side

edits = SimpleNamespace(**runpy.run_path(Path(__file__).with_name("edits.py")))
ROUNDS = int(os.environ.get("EDIT_ROUNDS", "1"))
# Edits that leave the moved code, and so the sign of the move, in place.
MILD = [edits.edit_a_statement, edits.insert_a_statement, edits.rename_variables, edits.insert_a_serial_loop]


def compared(folder, old, new):
    for side, files in (("old", old), ("new", new)):
        for name, text in files.items():
            write(folder / side / name, text)
    with open_side(str(folder / "old"), Settings()) as before, open_side(str(folder / "new"), Settings()) as after:
        assert before.survey.entries and not before.survey.diagnostics and not after.survey.diagnostics
        return find_changes(before, after)


def after_edits(folder, name, seed, *steps):
    """Returns the changes, and what the first edit returned. The new version is also formatted in another style."""
    root, dice, render = edits.program(seed), random.Random(f"edit {seed}"), edits.LANGUAGES[name]
    old = render(root, False)
    results = [step(root, dice) for step in steps]
    changes = compared(folder, {name: old}, {name: render(root, True)})
    return [(each.kind, each.entry.descriptor.name.replace("do", "for")) for each in changes], results[0]


def cases(kinds):
    """C and Fortran try each edit, and the slower readers and close relatives take turns."""
    others = [name for name in edits.LANGUAGES if name not in ("a.c", "a.f90")]
    return [
        pytest.param(name, kind, id=f"{kind.__name__}-{name}")
        for number, kind in enumerate(kinds)
        for name in ("a.c", "a.f90", *(others if ROUNDS > 1 else [others[number % len(others)]]))
    ]


@pytest.mark.parametrize(("name", "edit"), cases(edits.HARMLESS))
def test_a_harmless_edit_is_no_change(name, edit, tmp_path):
    found = {seed: after_edits(tmp_path, name, f"{name}{edit.__name__}{seed}", edit)[0] for seed in range(ROUNDS)}
    assert {seed: changes for seed, changes in found.items() if changes} == {}


@pytest.mark.parametrize(("name", "edit"), cases(edits.HARMFUL))
def test_a_moved_directive_is_one_change(name, edit, tmp_path):
    for seed in range(ROUNDS):
        noise = MILD[(seed + edits.HARMFUL.index(edit)) % len(MILD)]
        changes, construct = after_edits(tmp_path, name, f"{name}{edit.__name__}{seed}", edit, noise)
        assert changes == [("moved", construct)], seed


@pytest.mark.parametrize("name", edits.LANGUAGES)
def test_a_renamed_function_is_one_change(name, tmp_path):
    def rename(root, dice):
        root.text = "advance"

    changes, _ = after_edits(tmp_path, name, name, rename, edits.edit_a_statement)
    assert [kind for kind, _ in changes] == ["renamed"]


def c(*lines, head="void f(int n)"):
    return "\n".join((f"{head} {{", *(f"#pragma omp {each[1:]}" if each[0] == "@" else each for each in lines), "}\n"))


LOOP, OTHER = "for (int i = 0; i < n; i++) a[i] = b[i];", "for (int i = 0; i < n; i++) scale(c, i);"
NUMBA = "from numba import njit, prange\n@njit(parallel=True)\ndef f(a, n):\n"
NEST = NUMBA + " for i in {}(n):\n  for j in {}(n):\n   a[i, j] = 0\n"
TRAILING = "def f(n):\n  for i in range(n):\n    a(i)\n{}#$ omp barrier\n  b()\n"
FORTRAN = "subroutine f\n{}\nend\n"
CASES = {
    "equal statements apart": (
        {"a.c": c("@atomic", "s++;", "g();", "s++;")},
        {"a.c": c("s++;", "g();", "@atomic", "s++;")},
        ["moved: it no longer governs line 2 and now governs line 5"],
    ),
    "calls that differ in a string": (
        {"a.c": c("@single", 'puts("a");', 'puts("b");')},
        {"a.c": c('puts("a");', "@single", 'puts("b");')},
        ["moved: it no longer governs line 2 and now governs line 4"],
    ),
    "to the other branch": (
        {"a.c": c("if (n) {", "@parallel for", LOOP, "} else {", LOOP, "}")},
        {"a.c": c("g();", "if (n) {", LOOP, "} else {", "@parallel for", LOOP, "}")},
        ["moved: it was on the loop of line 4"],
    ),
    "copies that are edited alike": (
        {"a.c": c(*(line for k in "123" for line in (f"if (k == {k}) {{", "@critical", "if (x) get(a, b, c, d); }")))},
        {
            "a.c": c(
                "if (n) { if (m) g(); }",
                *(line for k in "123" for line in (f"if (k == {k}) {{", "@critical", "if (x) get(a, b, c, d, e); }")),
                "if (k == 4) { if (y) h(); }",
            )
        },
        [],
    ),
    "lost braces": (
        {"a.c": c("@critical", "{ x++;", "y++; }")},
        {"a.c": c("@critical", "x++;", "y++;")},
        ["moved: it no longer governs line 4"],
    ),
    "a declaration becomes shared": (
        {"a.c": c("@parallel", "{ double t;", "g(&t); }")},
        {"a.c": c("double t;", "@parallel", "{ g(&t); }")},
        ["moved: it no longer governs line 2"],
    ),
    "a lock is released early": (
        {"a.c": c("omp_set_lock(&l);", "x++;", "y++;", "omp_unset_lock(&l);")},
        {"a.c": c("omp_set_lock(&l);", "x++;", "omp_unset_lock(&l);", "y++;")},
        ["moved: it now comes before line 5"],
    ),
    "taskwait into the loop": (
        {"a.c": c("while (more()) {", "@task", "g();", "}", "@taskwait")},
        {"a.c": c("while (more()) {", "@task", "g();", "@taskwait", "}")},
        ["moved: it is now inside the loop of line 2"],
    ),
    "a user region ends later": (
        {"a.c": c("#pragma pomp inst begin(r)", "g();", "#pragma pomp inst end(r)", "h();")},
        {"a.c": c("#pragma pomp inst begin(r)", "g();", "h();", "#pragma pomp inst end(r)")},
        ["moved: it now governs line 4"],
    ),
    "inside a lambda": (
        {"a.cpp": c("run([&](int k) {", "@critical", "x += k;", "y += k;", "});")},
        {"a.cpp": c("run([&](int k) {", "x += k;", "@critical", "y += k;", "});")},
        ["moved: it no longer governs line 3 and now governs line 5"],
    ),
    "to another overload": (
        {"a.cpp": c("@parallel for", LOOP) + c(OTHER, head="void f(long n)")},
        {"a.cpp": c(LOOP) + c("@parallel for", OTHER, head="void f(long n)")},
        ["removed", "added"],
    ),
    "overloads change places": (
        {"a.cpp": c("@for nowait", LOOP) + c("@for", OTHER, head="void f(long n)")},
        {"a.cpp": c("@for", OTHER, head="void f(long n)") + c("@for nowait", LOOP)},
        [],
    ),
    "the right one of two is removed": (
        {"a.c": c("@for", LOOP, "@for nowait", OTHER)},
        {"a.c": c(LOOP, "@for", OTHER)},
        ["removed", "changed"],
    ),
    "a renamed file": ({"a.c": c("@for", LOOP)}, {"b.c": c("@for", LOOP)}, []),
    "renamed, moved and changed": (
        {"a.c": c("@for", LOOP)},
        {"b.c": c("@for nowait", LOOP, head="void g(int n)")},
        ["renamed", "changed"],
    ),
    "another function is no rename": (
        {"a.c": c("@for", LOOP)},
        {"a.c": c("@for", OTHER, head="void g(int n)")},
        ["removed", "added"],
    ),
    "an extracted loop is no rename": (
        {"a.c": c("@for", LOOP)},
        {"a.c": c("g(n);"), "b.c": c("@for", LOOP, head="void g(int n)")},
        ["removed", "added"],
    ),
    "prange to the inner loop": (
        {"a.py": NEST.format("prange", "range")},
        {"a.py": NEST.format("range", "prange")},
        ["moved: it was on the loop of line 4"],
    ),
    "only indentation moves a barrier": (
        {"a.py": TRAILING.format("    ")},
        {"a.py": TRAILING.format("  ")},
        ["moved: it is no longer inside the loop of line 2"],
    ),
    "labelled loops are modernised": (
        {"a.f90": FORTRAN.format("!$omp do\ndo 10 i=1,n\ndo 10 j=1,n\n10 a(i,j)=0")},
        {"a.f90": FORTRAN.format("!$omp do\nrows: do i=1,n\ndo j=1,n; a(i,j)=0; end do\nend do rows")},
        [],
    ),
    "to another case": (
        {"a.f90": FORTRAN.format("select case(k)\ncase(1)\nx=1\n!$omp barrier\ncase default\ny=1\nend select")},
        {"a.f90": FORTRAN.format("select case(k)\ncase(1)\nx=1\ncase default\n!$omp barrier\ny=1\nend select")},
        ["moved: it is now inside the statement of line 5"],
    ),
}


def nest(counters, body, clauses=""):
    return {"a.c": c(f"@parallel for {clauses}", *(f"for (int {k} = 0; {k} < n; {k}++)" for k in counters), body)}


def fortran(*lines):
    return {"a.F90": FORTRAN.format("\n".join(lines))}


def fortran_nest(counters, clauses=""):
    loops = (f"do {k}=1,n" for k in counters)
    return fortran(f"!$omp parallel do {clauses}", *loops, "c(i,j)=c(i,j)+a(k)", *["end do"] * len(counters))


def python_nest(outer, inner):
    return {"a.py": NUMBA + f" for {outer} in prange(n):\n  for {inner} in range(n):\n   a[i] += b[i, j]\n"}


def barrier(*opening):
    closing = ["#endif" for line in opening if line.startswith("#if")]
    return {"a.c": c("g();", *opening, "@barrier", *closing, "h();")}


PRODUCT, UPDATE = "y[i] += a[i][j] * x[j];", "c[i][j] += a[i][k] * b[k][j];"
PLAIN = {"a.c": c("@parallel for", LOOP)}
TWO_AT_A_TIME = "for (int i = 0; i < n - 1; i += 2) { a[i] = b[i]; a[i + 1] = b[i + 1]; }"
UNROLLED = {"a.c": c("@parallel for", TWO_AT_A_TIME, "for (int i = n & ~1; i < n; i++) a[i] = b[i];")}
REGION = "@parallel", "{ g();", "@barrier", "h(); }"
CASES |= {
    "interchange with one bound": (nest("ij", PRODUCT), nest("ji", PRODUCT), ["moved: it was on the loop of line 4"]),
    "interchange of three": (nest("ijk", UPDATE), nest("kji", UPDATE), ["moved: it was on the loop of line 5"]),
    "interchange and an edit": (
        nest("ij", PRODUCT),
        nest("ji", "y[i] += 2 * a[i][j] * x[j];"),
        ["moved: it was on the loop of line 4"],
    ),
    "interchange in Python": (python_nest(*"ij"), python_nest(*"ji"), ["moved: it was on the loop of line 5"]),
    "interchange of inner loops": (nest("ijk", UPDATE), nest("ikj", UPDATE), []),
    "counters exchange their names": (nest("ij", PRODUCT), nest("ji", "y[j] += a[j][i] * x[i];"), []),
    "another loop is collapsed": (
        nest("ijk", UPDATE, "collapse(2)"),
        nest("ikj", UPDATE, "collapse(2)"),
        ["moved: it no longer governs the loop of line 5 and now governs the loop of line 4"],
    ),
    "another loop is collapsed in Fortran": (
        fortran_nest("ijk", "collapse(2)"),
        fortran_nest("ikj", "collapse(2)"),
        ["moved: it no longer governs the loop of line 5 and now governs the loop of line 4"],
    ),
    "interchange among collapsed loops": (nest("ijk", UPDATE, "collapse(2)"), nest("jik", UPDATE, "collapse(2)"), []),
    "interchange among ordered loops": (
        nest("ijk", UPDATE, "collapse(2) ordered"),
        nest("jik", UPDATE, "collapse(2) ordered"),
        ["moved: it was on the loop of line 4"],
    ),
    "more loops are collapsed": (nest("ijk", UPDATE), nest("ijk", UPDATE, "collapse(2)"), ["changed"]),
    "a new condition": (barrier(), barrier("#ifdef A"), ["moved: it is now under the condition defined(A)"]),
    "a lost condition": (barrier("#if A > 1"), barrier(), ["moved: it is no longer under the condition A>1"]),
    "to the other preprocessor branch": (
        barrier("#ifdef A"),
        barrier("#ifdef A", "#elif B || C"),
        ["moved: it is now under the condition !defined(A) && (B||C)"],
    ),
    "a new condition in Fortran": (
        fortran("call g", "!$omp barrier", "call h"),
        fortran("call g", "#ifndef A", "!$omp barrier", "#endif", "call h"),
        ["moved: it is now under the condition !defined(A)"],
    ),
    "a condition around a region is one change": (
        {"a.c": c(*REGION)},
        {"a.c": c("#if A", *REGION, "#endif")},
        ["moved: it is now under the condition A"],
    ),
    "a condition in other words": (barrier("#ifndef A", "#if B"), barrier("#if (B) && ! defined A // why"), []),
    "a condition on _OPENMP": (barrier("#if A"), barrier("#ifdef _OPENMP", "#if _OPENMP >= 201511 && A"), []),
    "conditions around the function": (
        PLAIN,
        {"a.c": f"#ifndef A_H\n#define A_H\n#if B\n{PLAIN['a.c']}#endif\n#endif\n"},
        [],
    ),
    "a condition around the subroutine": (
        fortran("!$omp barrier"),
        {"a.F90": f"#if A\n{FORTRAN.format('!$omp barrier')}#endif\n"},
        [],
    ),
    "preprocessor branches change places": (
        {"a.c": c("#ifdef A", "@for nowait", "#else", "@for", "#endif", LOOP)},
        {"a.c": c("#ifndef A", "@for", "#else", "@for nowait", "#endif", LOOP)},
        [],
    ),
    "unrolled with a remainder": (PLAIN, UNROLLED, []),
    "rolled up again": (UNROLLED, PLAIN, []),
    "unrolled with a remainder after the region": (
        fortran("!$omp parallel", "!$omp do", "do i=1,n", "a(i)=b(i)", "end do", "!$omp end parallel"),
        fortran(
            "!$omp parallel\n!$omp do\ndo i=1,n-1,2\na(i)=b(i)\na(i+1)=b(i+1)\nend do\n!$omp end parallel",
            "do i=m,n\na(i)=b(i)\nend do",
        ),
        [],
    ),
    "a new loop takes the directive": (
        PLAIN,
        {"a.c": c("@parallel for", OTHER, "for (int i = 1; i < n; i++) a[i] = b[i];")},
        ["moved: it was on the loop of line 4"],
    ),
    "one message goes and another comes": (
        {"a.c": c('printf("start %d", n);', "@parallel", "{ g(); }")},
        {"a.c": c("@parallel", '{ printf("entering with %d", n); g(); }')},
        [],
    ),
    "one message goes and another comes in Fortran": (
        fortran("if (loud) write(*,'(a)') 'start'", "!$omp parallel", "call g", "!$omp end parallel"),
        fortran("!$omp parallel", "if (loud) write(*,'(a)') 'inside'", "call g", "!$omp end parallel"),
        [],
    ),
    "one call goes and another comes": (
        {"a.c": c("start();", "@parallel", "{ g(); }")},
        {"a.c": c("@parallel", "{ trace(); g(); }")},
        [],
    ),
    "an edited message goes into a region": (
        {"a.c": c('printf("start %d", n);', "@parallel", "{ g(); }")},
        {"a.c": c("@parallel", '{ printf("start %d", n + 1); g(); }')},
        ["moved: it now governs line 3"],
    ),
}


@pytest.mark.parametrize(("old", "new", "wanted"), CASES.values(), ids=CASES)
def test_cases(old, new, wanted, tmp_path):
    changes = compared(tmp_path, old, new)
    assert [": ".join(filter(None, (each.kind, each.movement))) for each in changes] == wanted
