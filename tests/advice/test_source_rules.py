"""What each rule finds, what it must not, and what it must not patch. `@` stands for a directive's sentinel."""

import random
from pathlib import Path

import pytest

from opari_py.advice.source import examine, merging

LOOP = "for (int i = 0; i < n; i++) a[i] = i;"
DO = "do i = 1, n | a(i) = i | end do"
NEST = "@parallel do | do i = 1, n | do k = 1, 2 | end do | end do"
KERNEL = "@target teams distribute {} | for (int k = 0; k < n; k++) {{ {} | @parallel for {} | {} }}"
PATCHED, ADVISED = True, False

MERGE, BARRIER, SPLIT = "mergeable-regions", "redundant-barrier", "split-kernel"
FORK, MAP, ATOMIC, REDUCE = "fork-in-loop", "repeated-transfer", "critical-to-atomic", "critical-to-reduction"

C_CASES = [
    (f"@parallel for | {LOOP} | @parallel for | {LOOP}", MERGE, PATCHED),
    (f"@parallel for | {LOOP} n++; | @parallel for | {LOOP}", MERGE, None),
    (f"if (n) | @parallel for | {LOOP} | @parallel for | {LOOP}", MERGE, None),
    (f"if (n) n++; else | @parallel for | {LOOP} | @parallel for | {LOOP}", MERGE, None),
    (f"while (n--) | @parallel for | {LOOP} | @parallel for | {LOOP}", MERGE, None),
    (f"@parallel for | {LOOP} again: | @parallel for | {LOOP}", MERGE, None),
    (f"@parallel for | {LOOP} | #ifdef X | @parallel for | {LOOP} | #endif", MERGE, None),
    (f"@parallel for | {LOOP} | #undef n | @parallel for | {LOOP}", MERGE, None),
    (f"@parallel for | {LOOP} | #pragma pomp inst begin(x) | @parallel for | {LOOP}", MERGE, None),
    (f"@target | @parallel for | {LOOP} | @parallel for | {LOOP}", MERGE, None),
    (f"@parallel for if(n) | {LOOP} | @parallel for if(n) | {LOOP}", MERGE, ADVISED),
    (f"@parallel for num_threads(2) | {LOOP} | @parallel for | {LOOP}", MERGE, ADVISED),
    (f"@parallel for num_threads(n) | {LOOP} | @parallel for num_threads(n) | {LOOP}", MERGE, ADVISED),
    (f"@parallel for CLAUSES | {LOOP} | @parallel for | {LOOP}", MERGE, ADVISED),
    (f"@parallel for schedule(static, next()) | {LOOP} | @parallel for | {LOOP}", MERGE, ADVISED),
    (f"@parallel for reduction(+: n) | {LOOP} | @parallel for | {LOOP}", MERGE, ADVISED),
    (f"@parallel for reduction(task, +: s) | {LOOP} | @parallel for | {LOOP}", MERGE, ADVISED),
    (f"@parallel private(n) | n = 1; | @parallel for | {LOOP}", MERGE, ADVISED),
    (f"@parallel | {{ | @cancel parallel | }} | @parallel for | {LOOP}", MERGE, ADVISED),
    (f"@parallel | omp_set_schedule(1, 1); | @parallel for schedule(runtime) | {LOOP}", MERGE, ADVISED),
    (f"@parallel for | {LOOP} | @parallel for | {LOOP} n++;", MERGE, ADVISED),
    (f"@parallel for | {LOOP} | @parallel for | {LOOP} /* two | lines */", MERGE, ADVISED),
    (f"int s = 1; | @parallel for firstprivate(s) | {LOOP} | @parallel for | {LOOP}", MERGE, PATCHED),
    (f"int s = 1; | @parallel | s = 2; | @parallel for firstprivate(s) | {LOOP}", MERGE, ADVISED),
    (f"int s = 1, *p = &s; | @parallel | *p = 2; | @parallel for firstprivate(s) | {LOOP}", MERGE, ADVISED),
    (f"int s; | @parallel for private(s) | {LOOP} | @parallel for | {LOOP}", MERGE, PATCHED),
    (f"@task default(none) | {{ | @parallel for private(s) | {LOOP} | @parallel for | {LOOP} | }}", MERGE, ADVISED),
    (f"@parallel | configure(); | @parallel for schedule(runtime) | {LOOP}", MERGE, ADVISED),
    (f"@parallel for default(shared) | {LOOP} | @parallel for | {LOOP}", MERGE, PATCHED),
    ("@parallel | while (n) { work(); | @barrier | }", BARRIER, None),
    ("@parallel | if (n) { | @barrier | }", BARRIER, None),
    (f"@for reduction(task, +: s) | {LOOP} | @barrier", BARRIER, ADVISED),
    (f"int k = 1; | @parallel | HALVE(); | @parallel for firstprivate(k) | {LOOP}", MERGE, ADVISED),
    (f"int k = 1; Holder h{{k}}; | @parallel | h.bump(); | @parallel for firstprivate(k) | {LOOP}", MERGE, ADVISED),
    (f"@for | {LOOP} | @barrier", BARRIER, PATCHED),
    ("@single | n++; | @barrier", BARRIER, PATCHED),
    (f"@for nowait | {LOOP} | @barrier", BARRIER, None),
    (f"@for NOWAIT | {LOOP} | @barrier", BARRIER, None),
    (f"#ifdef X | @for | #endif | {LOOP} | @barrier", BARRIER, None),
    (f"if (n) | @for | {LOOP} | @barrier", BARRIER, None),
    (f"@for | {LOOP} n++; | @barrier", BARRIER, None),
    (f"@parallel for | {LOOP} | @barrier", BARRIER, None),
    ("@master | n++; | @barrier", BARRIER, None),
    (f"@barrier | @for | {LOOP}", BARRIER, None),
    ("@parallel | { while (n) { work(); | @barrier | } }", BARRIER, None),
    ("@parallel | { int mine; | @task shared(mine) | mine = 1; | @barrier | }", BARRIER, ADVISED),
    ("@parallel private(n) | { | @task shared(n) | n = 1; | @barrier | }", BARRIER, ADVISED),
    (KERNEL.format("", "", "", LOOP), SPLIT, PATCHED),
    ("int s; | " + KERNEL.format("num_teams(8) thread_limit(n)", "", "private(s)", LOOP), SPLIT, PATCHED),
    (KERNEL.format("", "int s = k;", "", LOOP), SPLIT, ADVISED),
    (KERNEL.format("", "", "", "for (int i = k; i < n; i++) a[i] = i;"), SPLIT, ADVISED),
    (KERNEL.format("", "", "", "for (int i = 0; i < size(); i++) a[i] = i;"), SPLIT, ADVISED),
    (KERNEL.format("", "", "", "for (int i = 0; i < n; i++) a[omp_get_team_num()] = i;"), SPLIT, ADVISED),
    (KERNEL.format("", "", "simd", LOOP), SPLIT, PATCHED),
    (KERNEL.format("", "", "simd", LOOP.replace("int ", "")), SPLIT, ADVISED),
    ("#define UP_TO k | " + KERNEL.format("", "", "", LOOP.replace("< n", "< UP_TO")), SPLIT, ADVISED),
    (KERNEL.format("", "", "", LOOP.replace("< n", "< FROM_A_HEADER")), SPLIT, ADVISED),
    (KERNEL.format("", "", "", LOOP.replace("< n", "< *a")), SPLIT, ADVISED),
    (KERNEL.format("", "", "", LOOP.replace("a[i] = i", "a[k * n + i] += i")), SPLIT, PATCHED),
    (KERNEL.format("", "", "", LOOP.replace("a[i] = i", "a[i] += k")), SPLIT, ADVISED),
    (KERNEL.format("", "", "", LOOP.replace("a[i] = i", "g[k][i] = g[k - 1][i]")), SPLIT, ADVISED),
    (KERNEL.format("num_teams(1)", "", "", LOOP), SPLIT, ADVISED),
    (KERNEL.format("private(s)", "", "", LOOP), SPLIT, ADVISED),
    (KERNEL.format("", "", "reduction(+: s)", LOOP), SPLIT, ADVISED),
    (KERNEL.format("", "", "", f"{LOOP} a[k] = 0;"), SPLIT, None),
    (f"@target teams distribute parallel for | {LOOP}", SPLIT, None),
    (f"for (int t = 0; t < n; t++) {{ | @parallel for | {LOOP} }}", FORK, ADVISED),
    (f"do {{ | @parallel for | {LOOP} }} while (n--);", FORK, ADVISED),
    (f"for (int t = 0; t < 3; t++) {{ | @parallel for | {LOOP} }}", FORK, None),
    (f"do {{ | @parallel for | {LOOP} }} while (0);", FORK, None),
    (f"@parallel | for (int t = 0; t < n; t++) {{ | @for | {LOOP} }}", FORK, None),
    (f"while (n--) {{ | @target map(a[0:9]) | {LOOP} }}", MAP, ADVISED),
    (f"while (go) {{ | #pragma acc parallel loop copy(a[0:n]) | {LOOP} }}", MAP, ADVISED),
    (f"while (go) {{ | @target map(to: a[0:n]) | {LOOP} old = a; a = b; b = old; }}", MAP, ADVISED),
    (f"@target data map(a[0:n]) | while (go) {{ | @target map(a[0:n]) | {LOOP} }}", MAP, None),
    (f"@target enter data map(to: a[0:n]) | while (go) {{ | @target map(a[0:n]) | {LOOP} }}", MAP, None),
    (f"for (int t = 0; t < n; t++) {{ | @target map(a[t * n:n]) | {LOOP} }}", MAP, None),
    (f"for (int t = 0; t < n; t++) {{ a = all + t; | @target map(a[0:n]) | {LOOP} }}", MAP, None),
    (f"for (int d = 0; d < n; d++) {{ | @target device(d) map(a[0:n]) | {LOOP} }}", MAP, None),
    (f"while (go) {{ | @target map(alloc: a[0:n]) map(s) | {LOOP} }}", MAP, None),
    ("@parallel | { | @critical | s += f(); }", REDUCE, ADVISED),
    ("@parallel | { | @critical | { if (x > top) { top = x; } count++; } }", REDUCE, ADVISED),
    ("@parallel | { | @critical | s = fmin(x, s); }", REDUCE, ADVISED),
    ("@parallel | { | @critical | s += 1; use(s); }", ATOMIC, ADVISED),
    ("@parallel | { | @critical | bins[i]++; }", ATOMIC, ADVISED),
    ("@critical | p->sum = p->sum + x * y;", ATOMIC, ADVISED),
    ("@critical | s = s - x + y;", ATOMIC, None),
    ("@parallel firstprivate(s) | { | @critical | s++; }", REDUCE, None),
    ("#define FULL (s > 9) | @parallel | if (!FULL) { | @critical | s++; }", REDUCE, None),
    ("@parallel | { | @critical | s++; | @task if(s) | g(); }", REDUCE, None),
    ("@critical | s = s * 2 + 1;", ATOMIC, None),
    ("@critical | s += s * x;", ATOMIC, None),
    ("@critical | s = x;", ATOMIC, None),
    ("@critical | if (x) s++;", ATOMIC, None),
    ("@critical | { s++; log(s); }", ATOMIC, None),
    ("@critical | s++; | @critical | { t = s; s = 0; }", ATOMIC, None),
    ("@parallel | { | @critical | if (x > top) { top = x; at = i; } }", REDUCE, None),
]
FORTRAN_CASES = [
    (f"@parallel do | {DO} | @parallel do | {DO}", MERGE, PATCHED),
    (f"@parallel do | {DO} | n = 2 | @parallel do | {DO}", MERGE, None),
    ("@parallel do | do i = 1, n | do k = 1, 2 | end do | end do | @parallel | a = K | @end parallel", MERGE, ADVISED),
    (f"@parallel | print *, (a(n), n = 1, 2) | @end parallel | @parallel do | {DO}", MERGE, ADVISED),
    (f"do 10 k = 1, 2 | @parallel do | {DO} | @parallel do | do 10 i = 1, n | 10 continue", MERGE, ADVISED),
    (f"do 10 k = 1, 2 | @parallel do | do 10 i = 1, n | 10 continue | @parallel do | {DO}", MERGE, None),
    (f"@parallel | block | n = 1 | end block | @parallel do | {DO}", MERGE, ADVISED),
    (f"{NEST} | {NEST}", MERGE, PATCHED),
    (f"{NEST} | @parallel do | {DO}", MERGE, PATCHED),
    (f"common /c/ k | {NEST} | @parallel do | {DO}", MERGE, ADVISED),
    (f"include 'functions.h' | {NEST} | @parallel do | {DO}", MERGE, ADVISED),
    (f"associate (m => k) | {NEST} | @parallel do | {DO} | end associate", MERGE, ADVISED),
    (f"#define STEP k | {NEST} | @parallel | a = STEP | @end parallel", MERGE, ADVISED),
    (f"{NEST} | @parallel | @task if(k > 0) | @end task | @end parallel", MERGE, ADVISED),
    (f"{NEST} | @parallel | a = k | @task | do k = 1, 2 | end do | @end task | @end parallel", MERGE, ADVISED),
    ("@parallel | include 'loop.h' | @end parallel | @parallel | a = k | @end parallel", MERGE, ADVISED),
    ("@parallel | a = [(k, k = 1, 2)] | @end parallel | @parallel | a = k | @end parallel", MERGE, ADVISED),
    (f"@parallel | @do | {DO} | @end parallel | @parallel | @do | {DO} | @end parallel", MERGE, PATCHED),
    ("real a(4) | @critical | a = a + 1 | @end critical", ATOMIC, None),
    (f"@do | {DO} | @end do | @barrier", BARRIER, PATCHED),
    (f"@do | {DO} | @end do nowait | @barrier", BARRIER, None),
    ("@single | n = 1 | @end single nowait | @barrier", BARRIER, None),
    (f"@target teams distribute | do k = 1, n | @parallel do | {DO} | end do", SPLIT, PATCHED),
    ("@target teams distribute | do k = 1, n | @parallel do | do i = K, n | end do | end do", SPLIT, ADVISED),
    (f"do while (n > 0) | @parallel do | {DO} | end do", FORK, ADVISED),
    (f"do k = 1, 4 | @parallel do | {DO} | end do", FORK, None),
    (f"do k = 1, n | @target map(A) | {DO} | @end target | end do", MAP, ADVISED),
    (f"do k = 1, n | @target map(a(k:k)) | {DO} | @end target | end do", MAP, None),
    ("@parallel | @critical | S = MAX(s, x) | @end critical | @end parallel", REDUCE, ADVISED),
    ("@parallel | @critical | if (x .lt. s) then | s = x | end if | @end critical | @end parallel", REDUCE, ADVISED),
    ("@critical | a(i) = a(i) + 1 | @end critical", ATOMIC, ADVISED),
    ("@critical | a(i) = a(i + 1) + 1 | @end critical", ATOMIC, None),
]


def suggestions(folder, code, language):
    lines = "\n".join(map(str.strip, code.split(" | ")))
    if language == "c":
        (folder / "a.c").write_text(f"void f(int n, int *a) {{\n{lines.replace('@', '#pragma omp ')}\n}}\n")
    else:
        (folder / "a.f90").write_text(f"subroutine f(n, a)\n{lines.replace('@', '!$omp ')}\nend\n")
    return examine([str(folder)]).suggestions


@pytest.mark.parametrize(
    ("language", "code", "rule", "patched"),
    [("c", *case) for case in C_CASES] + [("fortran", *case) for case in FORTRAN_CASES],
)
def test_a_rule(language, code, rule, patched, tmp_path):
    found = [each for each in suggestions(tmp_path, code, language) if each.finding.code == rule]
    assert [bool(each.edits) for each in found] == ([] if patched is None else [patched])
    assert not any("failed its check" in line for each in found for line in each.finding.evidence)
    assert patched is not ADVISED or rule == REDUCE or found[0].finding.fix.startswith("If ")


def test_a_reduction_is_spelt_out(tmp_path):
    (found,) = suggestions(tmp_path, "@parallel | { | @critical | { if (low > x) low = x; n--; } }", "c")
    assert "add reduction(min: low) reduction(+: n) to the directive at line 2" in found.finding.fix


@pytest.mark.parametrize(
    ("declared", "start"), [("double s = 0;", "Remove the critical"), ("", "If s is a number that no")]
)
def test_a_reduction_is_an_order_only_for_a_variable_that_no_function_can_see(declared, start, tmp_path):
    (found,) = suggestions(tmp_path, f"{declared} | @parallel shared(s) | {{ g(); | @critical | s += 2; }}", "c")
    assert found.finding.fix.startswith(start)
    assert found.finding.fix.endswith("taking s out of its shared clause.")


def test_a_patch_that_fails_its_check_is_withheld_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "why_not_merged", lambda *_: None)
    wrong = f"@parallel for | {LOOP} | @parallel for num_threads(2) | {LOOP}"
    found = suggestions(tmp_path, f"{wrong} | n++; | @parallel for | {LOOP} | @parallel for | {LOOP}", "c")
    assert [each.finding.has_patch for each in found] == [False, True]
    assert "failed its check at line 4: it would lose a 'num_threads' clause" in found[0].finding.evidence[-1]
    assert found[0].finding.fix.startswith("If ")


def test_damaged_sources_give_no_traceback(tmp_path):
    chance, patches = random.Random(8), 0
    for program in sorted(Path(__file__).with_name("programs").glob("rewrites.*")):
        lines = program.read_bytes().splitlines(keepends=True)
        for _ in range(60):
            kept = [line for line in lines if chance.random() > 0.1]
            kept.insert(chance.randrange(len(kept)), chance.choice(lines)[: chance.randrange(60)])
            (tmp_path / program.name).write_bytes(b"".join(kept))
            patches += bool(examine([str(tmp_path / program.name)]).patch())
    assert patches > 30
