"""Each file in programs/ prints the same once instrumented. A `visits: N` comment gives the next line's count."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, measure, need, opari_py, region, report, sh, write

PROGRAMS = sorted((Path(__file__).parent / "programs").iterdir())
# These call the OpenMP library unconditionally.
NEEDS_OPENMP = {"lock_labels.f"}


def expected_visits(source):
    lines = enumerate(source.read_text().splitlines(), 1)
    return {number + 1: int(match[1]) for number, line in lines if (match := re.search(r"visits: (\d+)$", line))}


def visits(run):
    return {entry["line"]: entry["visits"] for entry in report(run)["regions"] if entry["visits"]}


def output_of(folder, *build, **env):
    sh(*build, "-o", "app", cwd=folder)
    return sh("./app", cwd=folder, **env).stdout


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return shlex.split(opari_py("config", "--libs", cwd=tmp_path_factory.getbasetemp()).stdout)


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.name)
def test_program(source, tmp_path, libraries):
    need("gfortran")
    shutil.copy(source, tmp_path)
    assert "warning" not in opari_py("instrument", source.name, "-o", "mirror", cwd=tmp_path).stderr
    mirrored = (f"mirror/{source.name}", *libraries)
    plain = output_of(tmp_path, "gfortran", "-fopenmp", source.name)

    assert output_of(tmp_path, "gfortran", "-fopenmp", *mirrored, OPARI_PY_OUT="mirrored") == plain
    assert visits(tmp_path / "mirrored") == expected_visits(source)
    assert output_of(tmp_path, "opari-py", "wrap", "gfortran", "-fopenmp", source.name, OPARI_PY_OUT="wrapped") == plain
    assert visits(tmp_path / "wrapped") == expected_visits(source)
    if source.name not in NEEDS_OPENMP:
        assert output_of(tmp_path, "gfortran", *mirrored) == output_of(tmp_path, "gfortran", source.name)


TIMED = """
    program timed
      use omp_lib
      implicit none
      interface
        subroutine usleep(microseconds) bind(c)
          integer, value :: microseconds
        end subroutine
      end interface
      double precision :: start, work(0:1), span(0:1)
      integer :: i
      !$omp parallel num_threads(2) private(start)
      !$omp barrier
      start = omp_get_wtime()
      !$omp do schedule(static, 1)
      do i = 0, 1
        call usleep(50000 + 250000 * i)
        work(i) = omp_get_wtime() - start
      end do
      span(omp_get_thread_num()) = omp_get_wtime() - start
      !$omp end parallel
      open(10, file='times')
      write(10, *) work, span
    end
"""


@pytest.mark.parametrize("compiler", ["gfortran", "flang-new-19"])
def test_work_and_waiting_match_the_programs_own_clock(compiler, tmp_path):
    flags = ("-L/usr/lib/llvm-19/lib",) if compiler.startswith("flang") else ()
    loop = region(measure(write(tmp_path / "timed.f90", TIMED), *flags, compiler=compiler), "do")
    times = [float(word) for word in (tmp_path / "times").read_text().split()]
    assert (loop["line"], loop["end_line"], loop["function"]) == (14, 18, "timed")
    for thread in loop["threads"]:
        work, span = times[thread["thread"]], times[2 + thread["thread"]]
        assert thread["exclusive_s"] == pytest.approx(work, abs=0.03)
        assert thread["wait_s"] == pytest.approx(span - work, abs=0.03)
    assert len(loop["threads"]) == 2


def test_an_include_file_is_measured_in_the_mirror(tmp_path, libraries):
    need("gfortran")
    write(tmp_path / "src/sum.f90", "!$omp parallel do reduction(+:n)\ndo i = 1, 4\n  n = n + i\nend do\n")
    write(tmp_path / "src/main.f90", "implicit none\ninteger :: i, n = 0\ninclude 'sum.f90'\nprint *, n\nend\n")
    opari_py("instrument", "src", "-o", "mirror", cwd=tmp_path)
    printed = output_of(tmp_path, "gfortran", "-fopenmp", "mirror/main.f90", *libraries, OPARI_PY_OUT="run")
    assert printed.split() == ["10"]
    assert region(report(tmp_path / "run"), "parallel do", file="sum.f90")["visits"] == 2


def test_long_fixed_lines_keep_their_clauses(tmp_path):
    source = tmp_path / "wide.f"
    source.write_text(
        f"      n = 0\nc$omp parallel do{' ' * 60}num_threads(3) reduction(+:n)\n"
        "      do i = 1, 9\n      n = n + i\n      end do\n      if (n .ne. 45) stop 1\n      end\n"
    )
    assert region(measure(source, "-ffixed-line-length-132"), "parallel do")["visits"] == 3


def test_a_compiler_error_names_the_users_line(tmp_path):
    need("gfortran")
    write(tmp_path / "bad.f90", "implicit none\ninteger i\n!$omp parallel do\ndo i = 1, 2\nend do; j = 1\nend\n")
    opari_py("instrument", "bad.f90", "-o", "mirror", cwd=tmp_path)
    assert "bad.f90:5:9" in sh("gfortran", "-fopenmp", "-c", "mirror/bad.f90", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize(("flag", "construct"), [("-fopenmp", "parallel do"), ("-fopenacc", "parallel loop")])
def test_of_two_directives_on_a_loop_the_one_that_is_compiled_is_measured(flag, construct, tmp_path):
    need("gfortran")
    code = "integer a(9)\n!$acc parallel loop\n!$omp parallel do\ndo i = 1, 9\na(i) = i\nend do\nprint *, sum(a)\nend\n"
    write(tmp_path / "both.f90", code)
    assert output_of(tmp_path, "opari-py", "wrap", "gfortran", flag, "both.f90", OPARI_PY_OUT="run").split() == ["45"]
    assert [entry["construct"] for entry in report(tmp_path / "run")["regions"]] == [construct]


def test_the_stommel_sample_agrees_with_the_one_in_c(tmp_path):
    need("gcc", "gfortran")
    sample = ROOT / "samples/stommel/stommel"
    sh("gcc", "-fopenmp", sample.with_suffix(".c"), "-lm", "-o", "c", cwd=tmp_path)
    opari_py("wrap", "gfortran", "-fopenmp", sample.with_suffix(".f90"), "-o", "fortran", cwd=tmp_path)
    assert sh("./fortran", 30, 25, cwd=tmp_path, OPARI_PY_OUT="run").stdout == sh("./c", 30, 25, cwd=tmp_path).stdout
    assert region(report(tmp_path / "run"), "parallel do", function="ocean::sweep")["visits"] == 50
