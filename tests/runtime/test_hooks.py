"""A combined directive stays as it is written, and its threads are seen through the OpenMP library."""

import shlex
import shutil

import pytest
from accelerators.offloading import LLVM_LIBRARIES
from runtime.probed import PROGRAMS
from support import measure, need, opari_py, region, report, sh, write

MAIN = "int kernel(void);\nint main(void) { return kernel(); }\n"
FORTRAN = """
    use omp_lib
    interface
      subroutine usleep(microseconds) bind(c)
        integer, value :: microseconds
      end subroutine
    end interface
    double precision start
    n = 0; start = omp_get_wtime()
    !$omp parallel do num_threads(6) reduction(+: n) if(n == 0)
    do i = 0, 5
      call usleep(merge(50000, 0, i == 5))
      n = n + i
    end do
    print *, n, omp_get_wtime() - start
    end
"""


@pytest.fixture
def folder(tmp_path):
    shutil.copy(PROGRAMS / "combined.c", tmp_path)
    write(tmp_path / "main.c", MAIN)
    return tmp_path


def assert_threads_are_seen(folder, construct="parallel for"):
    total, seconds = sh("./app", cwd=folder, OPARI_PY_OUT="run", LD_LIBRARY_PATH=folder).stdout.split()
    assert total == "15"
    loop = region(report(folder / "run"), construct)
    assert "wait_measured" not in loop
    assert [thread["visits"] for thread in loop["threads"]] == [1] * 6
    first, *_, last = loop["threads"]
    assert 0.05 <= last["exclusive_s"] <= float(seconds)
    # However late it began, the first thread cannot leave before the last has slept.
    assert first["wait_s"] > 0
    assert first["exclusive_s"] + first["wait_s"] >= 0.05


@pytest.mark.parametrize(
    "command",
    [
        "gcc -O2",
        "gcc -O2 -flto",
        "gcc -no-pie -fno-pie",
        "gcc -fno-plt -Wl,-z,now,-z,relro",
        "gcc -fuse-ld=gold",
        "gcc -static",
        "gcc -O2 -static-pie",
        "clang-19 -O2",
    ],
)
def test_however_it_is_linked(command, folder):
    need(command.split()[0])
    opari_py("wrap", *command.split(), "-fopenmp", "main.c", "combined.c", "-o", "app", cwd=folder)
    assert_threads_are_seen(folder)


@pytest.mark.parametrize("compiler", ["gfortran", "flang-new-19"])
def test_fortran(compiler, tmp_path):
    need(compiler)
    flags = [f"-L{LLVM_LIBRARIES}"] if "flang" in compiler else []
    write(tmp_path / "a.f90", FORTRAN)
    opari_py("wrap", compiler, "-fopenmp", "a.f90", *flags, "-o", "app", cwd=tmp_path)
    assert_threads_are_seen(tmp_path, "parallel do")


def test_in_a_shared_library(folder):
    opari_py("wrap", "gcc", "-fopenmp", "-shared", "-fPIC", "combined.c", "-o", "libkernel.so", cwd=folder)
    sh("gcc", "main.c", "-L.", "-lkernel", "-o", "app", cwd=folder)
    assert_threads_are_seen(folder)


def test_in_a_mirror_whose_libraries_come_first(folder):
    opari_py("instrument", "combined.c", "-o", "mirror", cwd=folder)
    flags = shlex.split(opari_py("config", "--cflags", "--libs", cwd=folder).stdout)
    sh("gcc", "-fopenmp", *flags, "main.c", "mirror/combined.c", "-o", "app", cwd=folder)
    assert_threads_are_seen(folder)


def test_a_team_that_no_hook_sees_is_timed_from_outside_unless_it_is_split(folder):
    libraries = shlex.split(opari_py("config", "--libs", cwd=folder).stdout)

    def build(*options):
        opari_py("wrap", *options, "gcc", "-fopenmp", "-c", "combined.c", cwd=folder)
        sh("gcc", "-static", "-fopenmp", "main.c", "combined.o", *libraries, "-o", "app", cwd=folder)

    build()
    assert sh("./app", cwd=folder, OPARI_PY_OUT="unseen").stdout.startswith("15 ")
    loop = region(report(folder / "unseen"), "parallel for")
    assert (loop["visits"], loop["wait_measured"]) == (1, False)
    assert "--split" in opari_py("report", "unseen", cwd=folder).stdout
    build("--split")
    assert_threads_are_seen(folder)


def test_without_openmp_it_is_a_team_of_one(tmp_path):
    write(tmp_path / "a.c", "int main(void) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++);\n}\n")
    opari_py("wrap", "gcc", "a.c", cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run")
    loop = region(report(tmp_path / "run"), "parallel for")
    assert (loop["visits"], "wait_measured" in loop) == (1, False)


@pytest.mark.parametrize(
    ("threads", "body", "is_seen"),
    [("2", "unprobed();", True), ("2", '_Pragma("omp target parallel") ;', True), ("unprobed()", ";", False)],
)
def test_another_fork_is_not_taken_for_the_directives_own(threads, body, is_seen, tmp_path):
    write(tmp_path / "plain.c", "int unprobed(void) {\n#pragma omp parallel num_threads(3)\n;\nreturn 2;\n}\n")
    loop = f"#pragma omp parallel for num_threads({threads})\nfor (int i = 0; i < 4; i++) {{ {body} }}"
    write(tmp_path / "a.c", f"int unprobed(void);\nint main(void) {{\n{loop}\n}}\n")
    sh("gcc", "-fopenmp", "-c", "plain.c", cwd=tmp_path)
    found = region(measure(tmp_path / "a.c", "plain.o"), "parallel for")
    assert found.get("wait_measured", True) == is_seen
    assert not is_seen or found["visits"] == 2
