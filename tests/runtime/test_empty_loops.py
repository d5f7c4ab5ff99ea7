"""Intel's compilers fork no team for a loop without iterations. Clang's code is written so here, by hand."""

import shutil
from pathlib import Path

import pytest
from support import need, opari_py, region, report, sh, write

PROGRAM = """
#include "opari_py.h"
static void loop(int count) {
    opari_py_fork_combined(1, "openmp|parallel for|parallel for|loop|a.c|3|4|role=team_loop");
    if (count > 0) {
        _Pragma("omp parallel for")
        for (int i = 0; i < count; i++) {}
    }
    opari_py_join(1);
}
int main(int count, char **words) { loop(0); loop(count - 1); loop(0); }
"""


@pytest.mark.parametrize(
    ("library", "arguments", "is_measured"),
    [("libiomp5.so", ["work"], True), ("libiomp5.so", [], False), ("libomp.so.5", ["work"], False)],
)
def test_a_visit_without_a_fork_spoils_no_other(tmp_path, library, arguments, is_measured):
    need("clang-19")
    flags = opari_py("config", "--cflags", "--libs", cwd=tmp_path).stdout.split()
    sh("clang-19", "-fopenmp", write(tmp_path / "a.c", PROGRAM), *flags, "-o", "app", cwd=tmp_path)
    shutil.copy(Path(shutil.which("clang-19")).resolve().parent.parent / "lib/libomp.so.5", tmp_path / library)
    sh("./app", *arguments, cwd=tmp_path, OPARI_PY_OUT="run", LD_PRELOAD=tmp_path / library)
    assert region(report(tmp_path / "run"), "parallel for").get("wait_measured", True) is is_measured
