"""Partial links and code models."""

import shlex

import pytest
from support import need, opari_py, report, sh, write

PARTIAL = [
    "-r",
    "-Wl,-r",
    "-Wl,-i",
    "-Wl,-Ur",
    "-Wl,--relocatable",
    "-Wl,-reloc",
    "-Wl,-z,noexecstack,-r,--build-id=none",
    "-Xlinker -r",
    "--for-linker -r",
    "--for-linker=-r",
    "-Wl,@options",
]


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    write(folder / "options", "--relocatable\n")
    write(folder / "a.c", "void f(void);\nint main(void) {\n#pragma omp parallel\nf();\n}\n")
    write(folder / "b.c", "void f(void) {\n#pragma omp barrier\n}\n")
    opari_py("wrap", "gcc", "-fopenmp", "-c", "a.c", "b.c", cwd=folder)
    return folder


@pytest.mark.parametrize("spelling", PARTIAL)
def test_a_partial_link_leaves_the_runtime_to_the_final_one(objects, spelling):
    for name in ("a", "b"):
        flags = ("-nostdlib", "-no-pie", *spelling.split())
        opari_py("wrap", "gcc", *flags, f"{name}.o", "-o", f"part_{name}.o", cwd=objects)
    opari_py("wrap", "gcc", "-fopenmp", "part_a.o", "part_b.o", cwd=objects)
    assert "barrier" in opari_py("run", "-o", "run", "--", "./a.out", cwd=objects).stderr


LARGE = {
    "large.c": """
        #include <stdio.h>
        double field[300000000];
        int main(void) {
        #pragma omp parallel for
            for (int i = 1; i <= 100; i++) field[i * 1000000L] = i;
            printf("%g\\n", field[100000000]);
        }
    """,
    "large.f90": """
        real(8), save :: field(300000000)
        integer(8) :: i
        !$omp parallel do
        do i = 1, 100
          field(i * 1000000) = i
        end do
        print '(i0)', nint(field(100000000))
        end
    """,
}


def assert_runs_and_is_measured(folder):
    assert sh("./a.out", cwd=folder, OPARI_PY_OUT="run").stdout == "100\n"
    assert [entry["visits"] for entry in report(folder / "run")["regions"] if entry["group"] == "openmp"] == [2]


@pytest.mark.parametrize("model", ["medium", "large"])
@pytest.mark.parametrize(
    ("compiler", "name"), [("gcc", "large.c"), ("clang-19", "large.c"), ("gfortran", "large.f90"), ("mpicc", "large.c")]
)
def test_arrays_beyond_two_gigabytes(tmp_path, compiler, name, model):
    need(compiler)
    write(tmp_path / name, LARGE[name])
    opari_py("wrap", "--functions", compiler, "-fopenmp", f"-mcmodel={model}", name, cwd=tmp_path)
    assert_runs_and_is_measured(tmp_path)


def test_a_mirror_links_in_the_large_model_with_the_usual_flags(tmp_path):
    write(tmp_path / "source/large.c", LARGE["large.c"])
    opari_py("instrument", "source", "-o", "mirror", cwd=tmp_path)
    flags = shlex.split(opari_py("config", "--cflags", "--libs", cwd=tmp_path).stdout)
    sh("gcc", "-fopenmp", "-mcmodel=large", "mirror/large.c", *flags, cwd=tmp_path)
    assert_runs_and_is_measured(tmp_path)
