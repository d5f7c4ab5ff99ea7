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
    ("@single;;{ x++; <|}{>;;@task;;y++; }", "other code"),
    ("x++;<|;;@flush;;>", "would be added"),
    ("<@barrier;;|>x++;", "would be lost"),
    ('<_Pragma("omp for")|;;@for nowait;;>' + FOR + "<|;;@barrier;;>", SAME),
    (f'/*;;@for;;*/ s = "#pragma omp for"; <|probe();>{FOR}', SAME),
]
FORTRAN_CASES = [
    (f"@do;;{DO}<|@end do nowait;;@barrier;;>", SAME),
    (f"@DO PRIVATE(T);;{DO}<@END DO;;|@end do nowait;;@barrier;;>", SAME),
    (f"@do;;{DO}<@end do;;|@end do nowait;;>", "closing barrier"),
    (f"@do;;{DO}x = 1;;<|@end do nowait;;@barrier;;>", "other code"),
    (f"<@parallel do &;;@ private(t);;|@parallel private(t);;@do;;>{DO}<|@end do nowait;;@end parallel;;>", SAME),
    (f"<@parallel do;;|@parallel;;@do;;>{DO}<|@end do nowait;;>x = 1;;<|@end parallel;;>", "other code"),
    ("@single;;x = 1;;<@end single copyprivate(x);;|@end single;;>", "lose a 'copyprivate'"),
    ("@task;;<|call probe;;>block;;x = 1;;end block;;<|@end task;;>", SAME),
    ("@task;;<|call probe;;>block;;x = 1;;end block;;y = 1;;<|@end task;;>", "other code"),
]


def difference(marked, is_fortran):
    marked = marked.replace(";;;", ";\n").replace(";;", "\n").replace("@", "!$omp " if is_fortran else "#pragma omp ")
    original, replacements = "", []
    for kept, old, new in re.findall(r"(?s)(.*?)(?:<(?! )([^|]*)\|([^>]*)>|\Z)", marked):
        original += kept
        if old or new:
            replacements.append(Replacement(len(original), len(original) + len(old), new))
        original += old
    return first_difference(original, replacements, SourceForm(is_fortran))


@pytest.mark.parametrize(
    ("is_fortran", "marked", "reason"),
    [(False, *case) for case in C_CASES] + [(True, *case) for case in FORTRAN_CASES],
)
def test_a_rewrite(is_fortran, marked, reason):
    found = difference(marked, is_fortran)
    assert found is None if reason is SAME else found and reason in found.reason, found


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
