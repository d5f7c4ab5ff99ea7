"""A filter's pattern means the same when a program is built and when it runs."""

import pytest
from support import opari_py, report, sh, write

FUNCTIONS = ("solve", "fill", "step2")


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        ("[^s]*", {"solve", "step2"}),
        ("[!s]*", {"solve", "step2"}),
        ("*[[:digit:]]", {"solve", "fill"}),
        (r"\fill", {"solve", "step2"}),
    ],
)
def test_a_pattern_leaves_out_the_same_regions(pattern, kept, tmp_path):
    code = "".join(f"void {name}(void) {{\n#pragma omp barrier\n}}\n" for name in FUNCTIONS)
    write(tmp_path / "a.c", code + "int main(void) { solve(); fill(); step2(); }\n")
    write(tmp_path / "rules", f"exclude function {pattern}\n")
    for run, options, environment in (("built", ("--filter", "rules"), {}), ("run", (), {"OPARI_PY_FILTER": "rules"})):
        opari_py("wrap", *options, "gcc", "-fopenmp", "a.c", cwd=tmp_path)
        sh("./a.out", cwd=tmp_path, OPARI_PY_OUT=run, **environment)
        assert {each["function"] for each in report(tmp_path / run)["regions"]} == kept
