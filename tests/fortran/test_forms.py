"""Which form a file is read in, and what is said of a file that cannot be read."""

import json
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
from support import need, opari_py, region, report, sh, write

from opari_py.languages.fortran.forms import first_misfit

FREE_IN_DOT_F = Path(__file__).parent / "forms/free_form_dot_F.F"
FREE = "program p\n!$omp parallel\nprint *, 1\n!$omp end parallel\nend\n"
FIXED = "c     Fixed.\nc$omp parallel\n      print *,\n     & 1\nc$omp end parallel\n      end\n"


def regions(folder, *arguments):
    """The file and line of each measured directive, and the file, line and code of each message."""
    done = opari_py("regions", "--format", "json", *arguments, cwd=folder)
    found = json.loads(done.stdout)["directives"]
    messages = [(*line.split(":")[:2], line.rpartition("[")[2][:-1]) for line in done.stderr.splitlines()]
    return [(each["file"], each["line"]) for each in found if each["status"] == "measured"], messages


def test_free_form_under_a_fixed_suffix_is_left_until_its_form_is_given(tmp_path):
    need("gfortran")
    name = Path(shutil.copy(FREE_IN_DOT_F, tmp_path)).name
    warning = opari_py("instrument", name, "-o", "m", cwd=tmp_path).stderr
    assert warning.startswith(f"{name}:2:1: warning") and "--fortran-form free" in warning
    assert (tmp_path / "m" / name).read_bytes() == FREE_IN_DOT_F.read_bytes()

    assert "warning" not in opari_py("instrument", name, "-o", "m", "--fortran-form", "free", cwd=tmp_path).stderr
    libraries = shlex.split(opari_py("config", "--libs", cwd=tmp_path).stdout)
    sh("gfortran", "-fopenmp", "-ffree-form", f"m/{name}", *libraries, cwd=tmp_path)
    assert float(sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run").stdout) == 1001000
    assert {each["line"]: each["visits"] for each in report(tmp_path / "run")["regions"]} == {7: 2, 11: 2, 14: 2}


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("module m\n", "free"),
        ("  x(1) = 2\n", "free"),
        ("do i = 1, 2\n", "free"),
        ("      x = 1 + & ! more\n        2\n", "free"),
        ("      x = 1 + &\n     & 2\n", "free"),
        ("!$omp parallel &\n!$omp private(i)\n", "free"),
        ("     !$omp barrier\n", "free"),
        (f"      x = {'1 + ' * 20}&\n        2\n", "free"),
        ("c = 1 + &\n* 2\nc (1) = 3\nend\n", "free"),
        ("C     A comment.\n", "fixed"),
        ("c$omp barrier\n", "fixed"),
        ("      x = 1 +\n     1y\n", "fixed"),
        ("C Smith &\n      x = 'a &\n     & b'\n* more\n", "fixed"),
        ("c\n#if 0\nuse this\nif you can\n#endif\n", "fixed"),
        ("      x = 1\n!$omp barrier\n   10 continue\n", None),
        (f"      x = 1 +{' ' * 59}&\n     & 2\n", None),
        ("#define A \\\n  x = 1\n/* use it\n  if needed */\nBEGIN_LOOP(i)\n", None),
        ("\tx = 1\nd     print *, x\n", None),
    ],
)
def test_a_text_is_refused_only_in_a_form_that_it_cannot_have(text, form):
    refused = {name for name in ("free", "fixed") if first_misfit(text, fixed=name == "fixed") is not None}
    assert refused == ({"free", "fixed"} - {form} if form else set())


def test_settings_give_the_form_by_pattern_and_the_option_overrides_them(tmp_path):
    write(tmp_path / "opari-py.toml", 'fortran-form = { "*.F" = "free", "src/old/" = "fixed" }')
    write(tmp_path / "src/a.F", FREE)
    write(tmp_path / "src/old/b.F", FIXED)
    write(tmp_path / "src/old/c.c", "void f(void) {\n#pragma omp barrier\n}\n")
    assert regions(tmp_path, "src") == ([("a.F", 2), ("old/b.F", 2), ("old/c.c", 2)], [])
    assert regions(tmp_path, "src", "--fortran-form", "free") == (
        [("a.F", 2), ("old/c.c", 2)],
        [("src/old/b.F", "1", "wrong-form")],
    )


@pytest.mark.parametrize("value", ['"loose"', '["free"]', '{ "*.F" = "loose" }', "{ free = ['*.F'] }"])
def test_a_bad_form_in_the_settings_is_named_with_its_line(value, tmp_path):
    write(tmp_path / "opari-py.toml", f"strict = false\nfortran-form = {value}\n")
    error = opari_py("regions", ".", cwd=tmp_path, status=2).stderr
    assert "opari-py.toml:2:1: error: 'fortran-form' must be" in error


def test_diff_and_advise_take_the_form(tmp_path):
    write(tmp_path / "old/a.F", FREE)
    loop = "!$omp parallel do\ndo i = 1, 9\n  a(i) = 1\nend do\n"
    write(tmp_path / "new/a.F", f"program p\nreal a(9)\n{loop}{loop}end\n")
    assert opari_py("diff", "old", "new", cwd=tmp_path).stderr.count("[wrong-form]") == 2
    changed = opari_py("diff", "old", "new", "--fortran-form", "free", cwd=tmp_path, status=1)
    assert (changed.stdout.count("parallel do"), changed.stderr) == (2, "")

    advise = ("advise", "--source", "new", "--format", "json")
    assert "[wrong-form]" in opari_py(*advise, cwd=tmp_path).stderr
    advice = opari_py(*advise, "--fortran-form", "free", cwd=tmp_path)
    assert (len(json.loads(advice.stdout)["findings"]), advice.stderr) == (1, "")


def test_included_files_of_any_suffix_take_the_form_of_their_includers(tmp_path):
    write(tmp_path / "a.F90", 'subroutine s\n#include "Outer.inc"\ninclude "both.inc"\nend\n')
    write(tmp_path / "b.f", "      include 'both.inc'\n      end\n")
    write(tmp_path / "Outer.inc", '#include "sub/inner.code"\n')
    for name in ("sub/inner.code", "both.inc", "orphan.inc", "notes.txt"):
        write(tmp_path / name, "!$omp barrier\n")
    assert regions(tmp_path, ".") == (
        [("sub/inner.code", 1)],
        [("both.inc", "1", "unknown-form"), ("orphan.inc", "1", "unknown-form")],
    )
    assert regions(tmp_path, "notes.txt", "--fortran-form", "free") == ([("notes.txt", 1)], [])


def test_a_pattern_that_names_a_suffix_makes_its_files_fortran(tmp_path):
    write(tmp_path / "opari-py.toml", 'fortran-form = { "*" = "fixed", "*.ftn90" = "free" }')
    for name in ("a.ftn90", "notes.txt"):
        write(tmp_path / name, FREE)
    write(tmp_path / "b.h", "c$omp barrier\n")
    assert regions(tmp_path, ".") == ([("a.ftn90", 2), ("b.h", 1)], [])


def test_an_indented_sentinel_in_fixed_form_gets_a_message(tmp_path):
    write(tmp_path / "a.f", "c\n      x = 1\n      !$omp barrier\n      end\n")
    assert regions(tmp_path, "a.f") == ([], [("a.f", "3", "indented-sentinel")])


UNREADABLE = [
    ("a.f90", FREE.replace("\n", "\r").encode(), "bad-line-ends"),
    ("a.f", FIXED.replace("\n", "\r").encode(), "bad-line-ends"),
    *(("a.f90", FREE.encode(encoding), "bad-encoding") for encoding in ("utf-16", "utf-16-be", "utf-32")),
    ("a.c", "void f(void) {\n#pragma omp barrier\n}\n".encode("utf-16"), "bad-encoding"),
]


@pytest.mark.parametrize(("name", "data", "code"), UNREADABLE, ids=lambda each: each if isinstance(each, str) else "")
def test_a_file_that_cannot_be_read_is_copied_with_a_message(name, data, code, tmp_path):
    (tmp_path / name).write_bytes(data)
    for command in (("instrument", name), ("regions", name), ("advise", "--source", name), ("opari2", name)):
        assert f"[{code}]" in opari_py(*command, cwd=tmp_path).stderr, command
    assert (tmp_path / "instrumented" / name).read_bytes() == data
    assert regions(tmp_path, name, "--exclude", name) == ([], [])


@pytest.mark.parametrize("name", ["a.f90", "a.F90"])
@pytest.mark.parametrize("data", [FREE.encode("utf-16"), FREE.replace("\n", "\r").encode()], ids=["UTF-16", "CR"])
def test_the_wrapper_measures_an_odd_file_or_says_why_not(name, data, tmp_path):
    need("gfortran")
    (tmp_path / name).write_bytes(data)
    plain = sh("gfortran", "-fopenmp", name, cwd=tmp_path, status=None)
    wrapped = opari_py("wrap", "gfortran", "-fopenmp", name, cwd=tmp_path, status=plain.returncode)
    if "the file is left as it is" not in wrapped.stderr:
        sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run")
        assert region(report(tmp_path / "run"), "parallel")["visits"] == 2


TEMPLATE = """
    #:set kinds = ["real", &
       & "integer"]
    #:def times(x)
    #:if x
    2 * ${x}$
    #:else
    0
    #:endif
    #:enddef
    module m
    contains
      #:for kind in kinds
      subroutine fill_${kind}$(a_${kind}$, n)
        ${kind}$ :: a_${kind}$(n)
        !$omp parallel do shared(${", ".join(["a_" + kind, "n"])}$#{if kind != "x"}# #{endif}#)
        do i = 1, n
          a_${kind}$(i) = ${times("i")}$
        end do
        !$omp parallel shared(${"a_" + kind}$)
        !$omp end parallel
      end subroutine
      #:endfor
    end module
    program p
      use m
      real :: x(4)
      integer :: k(4)
      call fill_real(x, 4)
      call fill_integer(k, 4)
      #:if defined("THREADS")
      !$omp parallel do
      #:endif
      do i = 1, 4
        k(i) = k(i) + 1
      end do
      #:if False
      !$omp parallel do
      do i = 1, 2
      #:else
      !$omp parallel do
      do i = 1, 4
      #:endif
        k(i) = k(i) + 1
      end do
      print *, sum(x), sum(k)
    end
"""


def test_the_mirror_of_a_fypp_template_expands_to_the_same_program(tmp_path):
    need("gfortran")
    write(tmp_path / "a.fypp", TEMPLATE)
    measured, messages = regions(tmp_path, "a.fypp")
    assert [line for _, line in measured] == [15, 19]
    assert messages == [("a.fypp", line, "needs-preprocessor") for line in ("31", "37", "40")]
    opari_py("instrument", "a.fypp", cwd=tmp_path)
    sh("fypp", "instrumented/a.fypp", "a.f90", cwd=tmp_path)
    sh("gfortran", "-fopenmp", "a.f90", *shlex.split(opari_py("config", "--libs", cwd=tmp_path).stdout), cwd=tmp_path)
    assert [*map(float, sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run").stdout.split())] == [20, 28]
    assert region(report(tmp_path / "run"), "parallel", function="m::fill_$$kind$$")["visits"] == 4


def statuses(folder, text):
    write(folder / "a.F90", f"subroutine s\n{textwrap.dedent(text).strip()}\nend\n")
    found = json.loads(opari_py("regions", "a.F90", "--format", "json", cwd=folder).stdout)["directives"]
    return [(each["construct"], each["line"], each["end_line"], each["status"]) for each in found]


def test_loops_in_macros_cast_no_doubt_beyond_the_construct_around_them(tmp_path):
    text = """
        !$acc kernels loop
        ROWS
        !$acc loop
        COLUMNS(n)
        END_BOTH
        !$acc end kernels
        !$acc update host(a)
    """
    assert statuses(tmp_path, text) == [
        ("kernels loop", 2, 7, "measured"),
        ("loop", 4, 4, "enclosed"),
        ("update", 8, 8, "measured"),
    ]


@pytest.mark.parametrize("code", ["ROWS\n!$omp parallel do\nCOLUMNS\nEND_BOTH", "a = 0\ndo i = 1, 2\nend do"])
def test_an_end_directive_that_may_be_anothers_ends_no_loop(code, tmp_path):
    found = statuses(tmp_path, f"!$omp parallel do\n{code}\n!$omp end parallel do")
    assert {status for *_, status in found} == {"skipped"}


def test_the_names_of_pgi_accelerator_are_read_as_openacc(tmp_path):
    text = """
        !$acc data region copy(a)
        !$acc region
        !$acc do parallel
        do i = 1, 2
        end do
        !$acc end region
        !$acc end data region
    """
    assert statuses(tmp_path, text) == [
        ("data", 2, 8, "measured"),
        ("kernels", 3, 7, "measured"),
        ("loop", 4, 6, "enclosed"),
    ]
