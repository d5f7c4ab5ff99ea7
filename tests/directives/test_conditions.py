"""When a combined directive is split. `@` stands for a sentinel, and ` | ` for a line end."""

import pytest

from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of

SPLIT = None
FOR = "for (i = 0; i < n; i++) a[i] = 0;"
DO = "do i = 1, n | a(i) = 0 | end do"

C_CASES = [
    (f"int t, s; | @parallel for private(t) reduction(+: s) | {FOR}", SPLIT),
    (f"int s; | @parallel for firstprivate(VARIABLES) lastprivate(s) | {FOR}", "may be a macro"),
    (f"int j, k; | @parallel for linear(j: k) firstprivate(k) | {FOR}", SPLIT),
    (f"int c = 4; Holder h{{c}}; | @parallel for schedule(static, c) | {FOR}", "'c' may change"),
    ("@parallel for | for (i = 0; i < size(); i++) a[i] = 0;", "'size' may be a function"),
    (f"#define N count() | @parallel for | {FOR.replace('< n', '< N')}", "'count' may be a function"),
    (f"@parallel for | {FOR.replace('< n', '< std::min(v.size(), MAX(p->size(), outside)) * sizeof(int)')}", SPLIT),
    (f"static int m; | @threadprivate(m) | @parallel for | {FOR.replace('< n', '< m')}", "'m' is threadprivate"),
    (f"static __thread int k, m; | @parallel for | {FOR.replace('< n', '< m')}", "'m' is threadprivate"),
    (f"static __thread int m = 1; | @parallel for | {FOR.replace('< n', '< (int) n')}", SPLIT),
    ("@parallel for | for (i = 0; i < n; i++) n += a[i];", "'n' may change"),
    ("@parallel for collapse(2) | for (i = 0; i < n; i++) for (int j = i; j < n; j++) a[j] = n;", SPLIT),
    (f"@parallel for private(n) | {FOR}", "'n' has another meaning"),
    (f"#define LAST n | @parallel for lastprivate(n) | {FOR.replace('< n', '< LAST')}", "'n' has another meaning"),
    (f"@parallel for default(firstprivate) | {FOR}", "default clause"),
    (f"@parallel for simd | {FOR}", "counter 'i'"),
    (f"@parallel for simd private(i) | {FOR}", "counter 'i'"),
    ("int m = 1; | @parallel masked filter(m) | a[0] = 0;", "variable in the filter"),
    ("@parallel masked filter(1) | a[0] = 0;", SPLIT),
    (f"@parallel for simd | {FOR.replace('i =', 'int i =')}", SPLIT),
    (f"int c = 4; | @parallel for schedule(static, 2 * c) | {FOR}", SPLIT),
    (f"#define C 4 | @parallel for schedule(static, C) | {FOR}", SPLIT),
    (f"@parallel for schedule(static, outside) | {FOR}", "'outside' is not known"),
    (f"{{ int c = 1; }} | @parallel for schedule(static, c) | {FOR}", "'c' is not known"),
    (f"static int c; | @parallel for schedule(static, c) | {FOR}", "'c' is not known"),
    (f"int c = 4, *p = &c; | @parallel for schedule(static, c) | {FOR}", "'c' may change"),
    ("int c = 4; | @parallel for schedule(static, c) | for (i = 0; i < n; i++) c++;", "'c' may change"),
    (f"@parallel for schedule(dynamic, chunk()) | {FOR}", "more than arithmetic"),
    (f"int c; | @parallel for schedule(simd, monotonic: static, c++) | {FOR}", "more than arithmetic"),
    (f"@parallel for schedule(static, *a) | {FOR}", "more than arithmetic"),
    (f"int c; | @parallel for reduction(+: a[0:c]) | {FOR}", SPLIT),
    ("int c; | @parallel sections reduction(+: a[0:c]) | { a[0]++; }", "array section of variable length"),
    ("@parallel sections reduction(+: a[0:2]) num_threads(n) | { a[0]++; }", SPLIT),
    (f"@parallel for reduction(+: a[0:size()]) | {FOR}", "more than arithmetic"),
    (f"int c; | @parallel for default(none) shared(a, n) schedule(static, c) | {FOR}", "would apply to 'c'"),
    (f"int h[n]; | @parallel for reduction(+: h) | {FOR}", "variable length"),
    (f"typedef int row[n]; row h; | @parallel for reduction(+: h) | {FOR}", "variable length"),
    (f"int h[8]; | @parallel for reduction(+: h) | {FOR}", SPLIT),
    (f"@parallel for collapse(DEPTH) | {FOR}", "heads of its loops"),
    ("@parallel for | for (i = 0; i < n; i++) { | @cancel for | }", "cancelled"),
]
FORTRAN_CASES = [
    (f"@parallel do | {DO}", SPLIT),
    (f"@parallel do default(firstprivate) firstprivate(a) lastprivate(a) | {DO}", "copied in and out"),
    (f"@parallel do firstprivate(a) lastprivate(a) | {DO}", SPLIT),
    ("@parallel do | do i = 1, min(size(a), 2 * n) | a(i) = 0 | end do", SPLIT),
    ("@parallel do collapse(2) | do i = 1, n | do j = i, n | a(j) = n | end do | end do", SPLIT),
    (f"integer, parameter :: m = 4 | @parallel do default(none) shared(a) | {DO.replace(', n', ', m')}", SPLIT),
    ("intent(in) n | integer, intent(in) :: k | @parallel do | do i = 1, k | call g(k) | end do", SPLIT),
    (f"use mesh | @parallel do shared(m) | {DO.replace(', n', ', m')}", SPLIT),
    (f"use mesh | @parallel do | {DO.replace(', n', ', m')}", "'m' may be threadprivate"),
    (f"include 'm.h' | integer m | @parallel do | {DO.replace(', n', ', m')}", "'m' may be threadprivate"),
    (f"save m | @threadprivate(m) | @parallel do | {DO.replace(', n', ', m')}", "'m' may be threadprivate"),
    (f"common /c/ m | @threadprivate(/c/) | @parallel do | {DO.replace(', n', ', m')}", "'m' may be threadprivate"),
    (f"@parallel do | {DO.replace(', n', ', batch()')}", "'batch' may be a function"),
    (f"external max | @parallel do | {DO.replace(', n', ', max(n, 1)')}", "'max' may be a function"),
    (f"@parallel do | {DO.replace(', n', ', grid%cells()')}", "'cells' may be a function"),
    (f"@parallel do default(private) shared(a) | {DO}", "would apply to 'n'"),
    (f"@parallel do reduction(+: n) | {DO}", "'n' has another meaning"),
    ("@parallel do | do i = i, n | end do", "'i' has another meaning"),
    ("@parallel do | do i = 1, n | if (i > 2) n = 1 | end do", "'n' may change"),
    ("@parallel do | do i = 1, n | do n = 1, 2 | end do | end do", "'n' may change"),
    ("@parallel do | do i = 1, n | call g(n) | end do", "'n' may change"),
    ("@parallel do | do i = 1, n | a(i) = g(i, n) | end do", "'n' may change"),
    ("@parallel do | do i = 1, n | read *, n | end do", "'n' may change"),
    ("@parallel do | do i = 1, n | call g(i) | end do", SPLIT),
    ("@parallel do | do i = 1, n | call g | end do | contains | subroutine g | n = 1 | end subroutine", "may change"),
    ("target n | @parallel do | do i = 1, n | p = 1 | end do", "'n' may change"),
    ("associate (m => n) | @parallel do | do i = 1, n | m = 1 | end do | end associate", "'n' may change"),
    ("@parallel do | do i = 1, a(1) | a(i) = 0 | end do", "'a' may change"),
    (f'#include "m.h" | @parallel do | {DO.replace(", n", ", m")}', "'m' may be threadprivate"),
    (f'#include "m.h" | integer m | @parallel do | {DO.replace(", n", ", m")}', "'m' may be threadprivate"),
    (f"implicit none | @parallel do | {DO.replace(', n', ', m')}", "'m' may be threadprivate"),
    (f"#define M batch() | @parallel do | {DO.replace(', n', ', M')}", "a macro hides"),
    ("#define SHRINK n = 1 | @parallel do | do i = 1, n | SHRINK | end do", "a macro hides"),
    (f"#define M 8 | @parallel do | {DO.replace(', n', ', M')}", SPLIT),
    (f"@parallel do firstprivate(/c/) lastprivate(x) | {DO}", "common block"),
]


@pytest.mark.parametrize(
    ("name", "code", "refusal"),
    [("a.c", *case) for case in C_CASES] + [("a.f90", *case) for case in FORTRAN_CASES],
)
def test_a_directive(name, code, refusal):
    lines = code.replace(" | ", "\n")
    if name == "a.c":
        text = f"void f(int n, int *a) {{\nint i;\n{lines.replace('@', '#pragma omp ')}\n}}\n"
    else:
        uses, rest = lines.split("\n", 1) if lines.startswith("use") else ("", lines)
        text = f"subroutine f(n, k, a)\n{uses}\ninteger a(n)\n{rest.replace('@', '!$omp ')}\nend\n"
    source = Source(name, text.encode(), language_of(name))
    outcome = instrument(source, Selection(split=True))
    (entry,) = (each for each in outcome.entries if each.descriptor.construct.startswith("parallel"))
    assert entry.status == "measured"
    assert (b"fork_combined" in outcome.data) == (refusal is not SPLIT), entry.reason
    assert refusal is SPLIT or refusal in entry.reason
    assert b"fork_combined" in instrument(source, Selection()).data


def test_a_submodule_may_get_a_bound_from_its_parent():
    text = f"submodule (parent) child | contains | subroutine f | !$omp parallel do | {DO} | end subroutine | end | "
    source = Source("a.f90", text.replace(" | ", "\n").encode(), language_of("a.f90"))
    (entry,) = instrument(source, Selection(split=True)).entries
    assert "'n' may be threadprivate" in entry.reason


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        *((f"SET(a, 0)\n{following};", "skipped") for following in ("++n", "--*a", "*a = 1", "(void)n", "::g()")),
        *((f"{expression};", "measured") for expression in ("AT(a, 0)++", "AT(a, 0) *= 2", "pick(n)(a)", "N++")),
    ],
)
def test_a_macro_without_a_semicolon_takes_no_statement_along(statement, status):
    text = f"void f(int n, int *a) {{\n#pragma omp single\n{statement}\n}}\n"
    (entry,) = instrument(Source("a.c", text.encode(), language_of("a.c")), Selection()).entries
    assert entry.status == status
