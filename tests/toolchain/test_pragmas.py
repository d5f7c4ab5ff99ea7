"""Pragmas that a compiler treats differently when it only preprocesses."""

import pytest
from support import need, opari_py, region, report, sh, write

MAIN = """
#include <stdio.h>
int main(void) {
#pragma omp parallel
    ;
    printf("%d\\n", (int)(VALUE));
}
"""


def tells_if_defined(macro):
    return f"#ifdef {macro}\n#define VALUE 1\n#else\n#define VALUE 0\n#endif"


SSE = '#pragma GCC target("sse4.1")\n'
PACKED = "\nstruct s { char c; int i; };\n#define VALUE sizeof(struct s)"
CASES = {
    "target": ("gcc", SSE + tells_if_defined("__SSE4_1__")),
    "target in C++": ("g++", SSE + tells_if_defined("__SSE4_1__")),
    "optimize": ("gcc", '#pragma GCC optimize("fast-math")\n' + tells_if_defined("__FAST_MATH__")),
    "operator": ("gcc", '_Pragma("GCC target(\\"sse4.1\\")")\n' + tells_if_defined("__SSE4_1__")),
    "system header": ("gcc", "#include <tuned.h>\n" + tells_if_defined("__SSE4_1__")),
    "pack": ("clang-19", "#define N 1\n#pragma pack(N)\n#undef N" + PACKED),
    "named pack": ("clang-19", "#define N 2\n#pragma pack(push, mine, N)" + PACKED),
    "align": ("clang-19", "#define HOW packed\n#pragma options align=HOW" + PACKED),
    "weak": ("clang-19", "#define NAME absent\n#pragma weak NAME\nvoid absent(void);\n#define VALUE !absent"),
    "rename": ("clang-19", "#define OLD f\n#pragma redefine_extname OLD abs\nint f(int);\n#define VALUE f(-3)"),
}


@pytest.mark.parametrize(("compiler", "heading"), CASES.values(), ids=CASES)
def test_the_program_is_what_the_plain_build_makes(tmp_path, compiler, heading):
    need(compiler)
    write(tmp_path / "system/tuned.h", SSE)
    write(tmp_path / "a.c", heading + MAIN)
    command = (compiler, "-O1", "-fopenmp", "-isystem", "system", "a.c", "-o")
    plain = sh(*command, "plain", cwd=tmp_path)
    assert opari_py("wrap", *command, "app", cwd=tmp_path).stderr == plain.stderr
    assert sh("./app", cwd=tmp_path, OPARI_PY_OUT="run").stdout == sh("./plain", cwd=tmp_path).stdout
    assert region(report(tmp_path / "run"), "parallel")["visits"] == 2


def test_what_the_pragma_switches_on_is_measured_and_is_a_dependency(tmp_path):
    write(tmp_path / "vector.h", "#define VALUE 4\n")
    write(tmp_path / "a.c", f'{SSE}#ifdef __SSE4_1__\n#include "vector.h"{MAIN}#endif\n')
    opari_py("wrap", "gcc", "-fopenmp", "-MMD", "-c", "a.c", cwd=tmp_path)
    opari_py("wrap", "gcc", "-fopenmp", "a.o", cwd=tmp_path)
    assert "vector.h" in (tmp_path / "a.d").read_text()
    assert sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run").stdout == "4\n"
    assert region(report(tmp_path / "run"), "parallel")["visits"] == 2


def build_with_directive_in_header(folder, compiler, heading):
    need(compiler)
    write(folder / "main.h", MAIN)
    write(folder / "a.c", f'{heading}\n#define VALUE 1\n#include "main.h"\n')
    return opari_py("wrap", compiler, "-fopenmp", "a.c", cwd=folder).stderr


def test_a_directive_that_goes_unmeasured_is_named(tmp_path):
    (warning,) = build_with_directive_in_header(tmp_path, "gcc", SSE).splitlines()
    assert warning.startswith("main.h:3:1: warning: ")
    assert f"'{SSE.strip()}' at a.c:1" in warning


@pytest.mark.parametrize(
    ("compiler", "heading"), [("gcc", "#include <immintrin.h>"), ("g++", SSE), ("clang-19", "#pragma weak main")]
)
def test_harmless_pragmas_leave_headers_measured(tmp_path, compiler, heading):
    assert build_with_directive_in_header(tmp_path, compiler, heading) == ""
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run")
    assert region(report(tmp_path / "run"), "parallel")["file"] == "main.h"
