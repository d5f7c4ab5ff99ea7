"""A patch keeps the user's layout, and a rewrite that does more than it says fails its check."""

from dataclasses import replace

import pytest
from tuning.planted import text_of

from opari_py.equivalence import Replacement
from opari_py.tuning.candidates import fault_in
from opari_py.tuning.code.program import Program
from opari_py.tuning.editing import texts_of

C = "void f(int n, long *a) {\nlong s = 0;\n%s\nfor (int i = 0; i < n; i++) {\n#pragma omp atomic\ns += a[i];\n}\n}\n"
FIXED = (
    "      SUBROUTINE F(A, N)\n      REAL A(N)\n%s\n      DO 10 I = 1, N\n      A(I) = I\n   10 CONTINUE\n      END\n"
)
LONG = "C$OMP PARALLEL DO DEFAULT(SHARED) PRIVATE(I) SHARED(A, N) NUM_THREADS(2)"


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        (
            "schedule",
            "#pragma omp parallel for \\\n  schedule(static) shared(a)",
            "#pragma omp parallel for \\\n  schedule(guided) shared(a)",
        ),
        (
            "schedule",
            "#pragma omp parallel for schedule(monotonic: static)",
            "#pragma omp parallel for schedule(monotonic: guided)",
        ),
        ("schedule", "#pragma omp parallel for // all rows", "// all rows\n#pragma omp parallel for schedule(guided)"),
        ("reduction", "#pragma omp parallel for shared(s)", "#pragma omp parallel for reduction(+: s)"),
        (
            "reduction",
            "#pragma omp parallel for default(none) shared(a, s, n)",
            "#pragma omp parallel for default(none) shared(a, n) reduction(+: s)",
        ),
    ],
)
def test_a_directive_in_c(changes_of, kind, old, new):
    listings, changes = changes_of(kind, "app.c", C % old)
    expected = C.replace("#pragma omp atomic\n", "") if kind == "reduction" else C
    assert texts_of(listings, (changes[-1],))["app.c"].decode() == expected % new


def test_fixed_form_keeps_its_case_and_its_columns(changes_of):
    listings, changes = changes_of("schedule", "app.f", FIXED % "C$OMP PARALLEL DO")
    assert texts_of(listings, (changes[-1],))["app.f"].decode() == FIXED % "C$OMP PARALLEL DO SCHEDULE(GUIDED)"
    listings, changes = changes_of("schedule", "app.f", FIXED % LONG)
    text = texts_of(listings, (changes[-1],))["app.f"].decode()
    assert "schedule(guided)" in text.lower() and max(map(len, text.splitlines())) <= 72


def test_the_check_sees_a_clause_that_was_not_meant(changes_of):
    listings, (change, *_) = changes_of("schedule", "app.c", C % "#pragma omp parallel for")
    (edit,) = change.clause_edits
    wrong = replace(change, clause_edits=(edit._replace(added=(*edit.added, "private(n)")),))
    assert "gain a 'private' clause" in fault_in(Program(listings.values()), wrong)


def test_the_check_sees_a_barrier_that_hoisting_would_lose(changes_of):
    listings, (change,) = changes_of("hoist", "app.c", text_of("hoist", ".c"))
    edits = (Replacement(*each[:2], each.text.replace("omp for", "omp for nowait")) for each in change.replacements)
    assert "closing barrier" in fault_in(Program(listings.values()), replace(change, replacements=tuple(edits)))
