import pytest

from opari_py.directives import parse
from opari_py.directives.splitting import CannotSplit, split


@pytest.mark.parametrize(
    ("text", "outer", "inner"),
    [
        (
            "parallel for if(n > 1) private(t) schedule(static, 4)",
            "parallel if(n > 1) private(t)",
            "for schedule(static, 4)",
        ),
        ("parallel for num_threads(f()) reduction(+: s)", "parallel num_threads(f())", "for reduction(+: s)"),
        (
            "parallel for firstprivate(a, b) lastprivate(b)",
            "parallel firstprivate(a)",
            "for lastprivate(b) firstprivate(b)",
        ),
        (
            "parallel for default(none) shared(n) reduction(+: h[0:n]) linear(k: 2)",
            "parallel default(none) shared(n) shared(h, k)",
            "for reduction(+: h[0:n]) linear(k: 2)",
        ),
        (
            "parallel for default(none) schedule(monotonic: dynamic)",
            "parallel default(none)",
            "for schedule(monotonic: dynamic)",
        ),
        ("parallel workshare private(t) reduction(+: s)", "parallel private(t) reduction(+: s)", "workshare"),
        ("parallel masked filter(1)", "parallel", "masked filter(1)"),
        ("parallel for simd if(parallel: a) safelen(4)", "parallel if(parallel: a)", "for simd safelen(4)"),
    ],
)
def test_clauses_go_where_the_specification_says(text, outer, inner):
    assert split(parse("omp", text), False)[:2] == (outer, inner)


@pytest.mark.parametrize(
    "clauses",
    [
        "reduction(task, +: s)",
        "allocate(x) private(x)",
        "MORE_CLAUSES",
        "simd if(a)",
    ],
)
def test_doubtful_directives_are_not_split(clauses):
    with pytest.raises(CannotSplit):
        split(parse("omp", f"parallel for {clauses}"), False)
