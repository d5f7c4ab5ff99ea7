"""The check of rewrites, by itself. `<old|new>` marks a replacement, `@` a sentinel and `;;` a line end."""

import re

import pytest
from support import ROOT

from opari_py.directives.table import directive_rows
from opari_py.equivalence import Replacement, SourceForm, first_difference

FOR = "for (i = 0; i < n; i++) a[i] = 0;"
DO = "do i = 1, n;;a(i) = 0;;end do;;"
SAME = None

C_CASES = [
    (f"<@for private(t);;|{{ enter();;;@for private( t ) nowait;;>{FOR}<|;;@barrier;;}}>", SAME),
    (f"<@for;;|@for nowait;;>{FOR}", "closing barrier"),
    (f"<@for;;|@for nowait;;>{FOR} x++;<|;;@barrier;;>", "closing barrier"),
    (f"<@for nowait;;|@for;;>{FOR}", "closing barrier"),
    (f"@for nowait;;{FOR}<|;;@barrier;;> x++;", "barrier would be added"),
    (f"@parallel;;<@for;;|@for nowait;;>{FOR}<|;;@barrier;;>", "closing barrier"),
    (f"<@for simd;;|@parallel;;{{;;@for simd nowait;;>{FOR}<|}}>", "would be lost"),
    (f"<@for reduction(+: s);;|@for;;>{FOR}", "lose a 'reduction'"),
    (f"<@for;;|@for schedule(dynamic);;>{FOR}", "gain a 'schedule'"),
    (f"<@parallel for if(c) lastprivate(x);;|@parallel if(c);;{{;;@for lastprivate(x) nowait;;>{FOR}<|}}>", SAME),
    (f"<@parallel for if(c);;|@parallel;;{{;;@for if(c) nowait;;>{FOR}<|}}>", "'if' clause would apply"),
    (f"<@parallel for firstprivate(x);;|@parallel;;{{;;@for firstprivate(x);;>{FOR}<|}}>", "'firstprivate' clause"),
    (f"<@parallel for;;|@parallel;;{{;;@for nowait;;>{FOR} x++;<|}}>", "other code"),
    (f"<@parallel for;;|@parallel;;>{FOR}", "'for' would be lost"),
    (f"<@parallel for default(private);;|@parallel default(private) shared(n);;@for;;>{FOR}", "gain a 'shared'"),
    ("@critical;;<|{ work();>if (a) b(); else c();<|}>", SAME),
    ("@critical;;<|{ work();>if (a) b();<|}> else c();", "other code"),
    ("@critical;;<|work();>x++;", "other code"),
    ("@critical;;<|{ work();>if (a) [[unlikely]] { b(); }<|}> c();", SAME),
    ("@single;;{ x++; <|}{>;;@task;;y++; }", "other code"),
    ("x++;<|;;@flush;;>", "would be added"),
    ("<@barrier;;|>x++;", "would be lost"),
    ('<@barrier;;|{ enter(); _Pragma("omp barrier") leave(); }> x++;', SAME),
    ('<@barrier;;|_Pragma("omp barrier") _Pragma("omp barrier")> x++;', "barrier would be added"),
    ('<@barrier;;|/* _Pragma("omp barrier") */> x++;', "would be lost"),
    (f'<@parallel for;;|{{ fork(); _Pragma("omp parallel for")>{FOR}<|join(); }}>', SAME),
    (f'<@parallel for private(t);;|_Pragma("omp parallel for")>{FOR}', "would be lost"),
    ('<@parallel;;|_Pragma("omp parallel") { begin();>f(); g();<|}>', "other code"),
    ('<@critical(a);;|_Pragma("omp critical(b)")>f();', "clause"),
    ('<_Pragma("omp for")|;;@for nowait;;>' + FOR + "<|;;@barrier;;>", SAME),
    (f'/*;;@for;;*/ s = "#pragma omp for"; <|probe();>{FOR}', SAME),
]
FORTRAN_CASES = [
    (f"@do;;{DO}<|@end do nowait;;@barrier;;>", SAME),
    (f"@DO PRIVATE(T);;{DO}<@END DO;;|@end do nowait;;@barrier;;>", SAME),
    ("do k = 1, 2;;@do;;do i = 1, n;;dot = f(a(i), b(i));;end do;;<|@end do nowait;;@barrier;;>end do;;", SAME),
    (f"@do;;{DO}<@end do;;|@end do nowait;;>", "closing barrier"),
    (f"@do;;{DO}x = 1;;<|@end do nowait;;@barrier;;>", "other code"),
    (f"<@parallel do &;;@ private(t);;|@parallel private(t);;@do;;>{DO}<|@end do nowait;;@end parallel;;>", SAME),
    (f"<@parallel do;;|@parallel;;@do;;>{DO}<|@end do nowait;;>x = 1;;<|@end parallel;;>", "other code"),
    ("@single;;x = 1;;<@end single copyprivate(x);;|@end single;;>", "lose a 'copyprivate'"),
    ("@task;;<|call probe;;>block;;x = 1;;end block;;<|@end task;;>", SAME),
    ("@task;;<|call probe;;>block;;x = 1;;end block;;y = 1;;<|@end task;;>", "other code"),
]

OPEN, NEST = "<@parallel for;;|@parallel;;{;;", "for (k = 0; k < n; k++) {;;"
KERNEL = (
    "<@teams distribute {};;|@teams distribute parallel for {};;>" + NEST.replace("{", "{{") + "{}<@parallel for {};;|>"
)
C_PATCHES = [
    (f"{OPEN}@for;;>{FOR};;<@parallel for;;|@for nowait;;>{FOR};;<|}};;>", SAME),
    (f"{OPEN}@for nowait;;>{FOR};;<@parallel for;;|@for;;>{FOR};;<|}};;>", "barrier that closes it"),
    (f"{OPEN}@for;;>{FOR} x++;;;<@parallel for;;|@for;;>{FOR};;<|}};;>", "other code"),
    (f"{OPEN}@for;;>{FOR};;<@parallel for;;|@for;;>{FOR} x++;;;<|}};;>", "other code"),
    (f"{OPEN}@for;;>{FOR};;<@parallel for num_threads(2);;|@for;;>{FOR};;<|}};;>", "lose a 'num_threads'"),
    (f"{OPEN}@for;;>{FOR};;<@parallel for firstprivate(x);;|@for firstprivate(x);;>{FOR};;<|}};;>", "'firstprivate'"),
    ("<@parallel;;|@parallel;;{;;>f();;;<@parallel;;|@barrier;;>g();;;<|};;>", SAME),
    ("<@parallel;;|@parallel;;{;;>f();;;<@parallel;;|>g();;;<|};;>", "barrier that closes it"),
    ("<@parallel;;|@parallel firstprivate(x);;{;;>f();;;<@parallel firstprivate(x);;|@barrier;;>g(x);;;<|};;>", SAME),
    ("<@parallel;;|@parallel firstprivate(x);;{;;>f(x);;;<@parallel firstprivate(x);;|@barrier;;>g();;;<|};;>", "gain"),
    ("<@parallel private(x);;|@parallel private(x);;{;;>f();;;<@parallel;;|@barrier;;>g();;;<|};;>", "'private'"),
    (f"@for;;{FOR};;<@barrier;;|>x++;", SAME),
    (f"@for nowait;;{FOR};;<@barrier;;|>x++;", "team needs"),
    (f"if (x);;@for;;{FOR};;<@barrier;;|>x++;", "team needs"),
    (f"@parallel;;@for;;{FOR};;<@barrier;;|>x++;", "team needs"),
    ("@parallel;;{ f();;;<@barrier;;|>}", SAME),
    ("@parallel;;while (x) { f();;;<@barrier;;|>}", "team needs"),
    (KERNEL.format("", "collapse(2) private(t)", "", "private(t)") + FOR + "}", SAME),
    (KERNEL.format("", "", "", "") + FOR + "}", "'collapse'"),
    (KERNEL.format("", "collapse(2)", "", "private(t)") + FOR + "}", "'private'"),
    (KERNEL.format("private(t)", "collapse(2) private(t)", "", "") + FOR + "}", "each thread's"),
    (KERNEL.format("", "collapse(2) reduction(+:s)", "", "reduction(+:s)") + FOR + "}", "apply to both"),
    (KERNEL.format("", "collapse(2)", "x++;;;", "") + FOR + "}", "more than each other"),
    (KERNEL.format("", "collapse(2)", "", "") + FOR + "x++; }", "more than each other"),
]
MERGED = f"<@parallel do;;|@parallel;;@do;;>{DO}"
FORTRAN_PATCHES = [
    (f"{MERGED}<@parallel do;;|@do;;>{DO}<|@end do nowait;;@end parallel;;>", SAME),
    (f"{MERGED}<|@end do nowait;;><@parallel do;;|@do;;>{DO}<|@end parallel;;>", "barrier that closes it"),
    (f"{MERGED}x = 1;;<@parallel do;;|@do;;>{DO}<|@end parallel;;>", "other code"),
    ("@parallel;;x = 1;;<@barrier;;|>@end parallel;;", SAME),
    ("@parallel;;do k = 1, 2;;<@barrier;;|>end do;;@end parallel;;", "team needs"),
    (
        f"<@teams distribute;;|@teams distribute parallel do collapse(2);;>do k = 1, n;;<@parallel do;;|>{DO}end do;;",
        SAME,
    ),
]


def difference(marked, is_fortran, is_patch=False):
    marked = marked.replace(";;;", ";\n").replace(";;", "\n").replace("@", "!$omp " if is_fortran else "#pragma omp ")
    original, replacements = "", []
    for kept, old, new in re.findall(r"(?s)(.*?)(?:<(?! )([^|]*)\|([^>]*)>|\Z)", marked):
        original += kept
        if old or new:
            replacements.append(Replacement(len(original), len(original) + len(old), new))
        original += old
    return first_difference(original, replacements, SourceForm(is_fortran), is_patch=is_patch)


@pytest.mark.parametrize(
    ("is_fortran", "marked", "reason"),
    [(False, *case) for case in C_CASES] + [(True, *case) for case in FORTRAN_CASES],
)
def test_a_rewrite(is_fortran, marked, reason):
    found = difference(marked, is_fortran)
    assert found is None if reason is SAME else found and reason in found.reason, found


@pytest.mark.parametrize(
    ("is_fortran", "marked", "reason"),
    [(False, *case) for case in C_PATCHES] + [(True, *case) for case in FORTRAN_PATCHES],
)
def test_a_patch(is_fortran, marked, reason):
    found = difference(marked, is_fortran, is_patch=True)
    assert found is None if reason is SAME else found and reason in found.reason, found
    assert difference(marked, is_fortran), "only a patch may do this"


def test_it_knows_the_extent_of_every_construct_that_gets_probes_inside():
    rows = directive_rows("omp").values()
    inside = [
        row for row in rows if row.association in ("block", "loop") and row.probes not in (None, "around", "none")
    ]
    assert len(inside) > 10
    assert [row.name for row in inside if not difference(f"@{row.name};;<|probe();>{FOR}", False)] == []


def test_it_shares_no_code_with_what_it_checks():
    texts = (path.read_text() for path in (ROOT / "opari_py/equivalence").glob("*.py"))
    assert {name for text in texts for name in re.findall(r"(?:from|import) opari_py\.?(\w*)", text)} == {"equivalence"}
