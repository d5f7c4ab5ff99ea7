"""Programs under another Python than the tool's: one without the GIL, and with later syntax."""

import sys
from pathlib import Path

import pytest
from differential import smoke
from support import invoke, opari_py, region, report, sh, write

# Strings that an earlier tokenizer misreads, and whose lines would show it if they were indented.
NEWER = """
type V = list[float]
class Box[
    T = int
]:
    def get[U](self, x: U) -> U:
        #omp single
        return x
def f(d):
    #omp parallel for
    for i in range(2):
        s = f"{d["a"]} {
  i = }"
        u = t'''a {i
  + 1}
  b'''
        try:
            1 / i
        except ZeroDivisionError, KeyError:
            print(s, u.strings, [each.expression for each in u.interpolations])
f({"a": 1})
print(Box().get(3))
"""


@pytest.fixture(scope="module")
def python():
    """`make test` installs it."""
    program = Path(sys.prefix, "free-threaded/bin/python")
    if not program.exists():
        pytest.skip("there is no free-threaded Python in the environment's folder")
    return program


def test_threads_without_the_gil_are_counted_exactly_and_leave_it_off(python, tmp_path):
    assert sh(python, "-c", "import sys; print(sys._is_gil_enabled())", cwd=tmp_path).stdout == "False\n"
    assert smoke.interpreted(python) is None


def test_probes_that_cannot_be_built_cost_a_warning_and_not_the_program(python, tmp_path):
    write(tmp_path / "app.py", "#omp single\nprint(1)\n")
    done = opari_py("run", "-q", "--", python, "app.py", cwd=tmp_path, OPARI_PY_CC="false", OPARI_PY_CACHE="cache")
    (warning,) = done.stderr.splitlines()
    assert done.stdout == "1\n"
    assert "app.py: warning: it runs unmeasured: Python 3.14t needs probes of its own" in warning


def test_later_syntax_is_measured(python, tmp_path):
    write(tmp_path / "app.py", NEWER)
    done = opari_py("run", "-q", "-o", "run", "--", python, "app.py", cwd=tmp_path)
    assert (done.stdout, done.stderr) == (sh(python, "app.py", cwd=tmp_path).stdout, "")
    profile = report(tmp_path / "run")
    assert region(profile, "single", function="Box.get", line=6)["visits"] == 1
    assert region(profile, "parallel for", line=9, end_line=19)["visits"] == 1


def test_a_mirror_of_later_syntax_does_what_its_source_does(python, tmp_path):
    write(tmp_path / "app.py", NEWER)
    assert "warning" not in invoke("instrument", "app.py", "-o", "mirror", cwd=tmp_path).output
    done = opari_py("run", "-q", "-o", "run", "--", python, "mirror/app.py", cwd=tmp_path)
    assert done.stdout == sh(python, "app.py", cwd=tmp_path).stdout
    assert region(report(tmp_path / "run"), "parallel for")["visits"] == 1


def test_a_mirror_of_later_syntax_is_checked_too(tmp_path):
    write(tmp_path / "app.py", "type V = int\n" + "#omp parallel\n" * 45 + "x = 1\n")
    assert "too many statically nested blocks" in invoke("instrument", "app.py", "-o", "mirror", cwd=tmp_path).output


def test_diff_reads_later_syntax(tmp_path):
    text = "def f[\n  T\n](a: T):\n    type V = int\n    #omp critical\n    if a:\n        x = 1\n{}y = 2\n"
    write(tmp_path / "old/a.py", text.format(" " * 4))
    write(tmp_path / "same/a.py", "import os\n" + text.format(" " * 4).replace("[\n  T\n]", "[T]"))
    write(tmp_path / "moved/a.py", text.format(" " * 8))
    assert "critical" not in invoke("diff", "old", "same", cwd=tmp_path).output
    assert "critical" in invoke("diff", "old", "moved", cwd=tmp_path, status=None).output


def test_syntax_that_libcst_lacks_is_named_by_file_and_line(tmp_path):
    write(tmp_path / "app.py", "#omp single\nprint(1)\n(x): int = 1\n")
    done = opari_py("run", "-q", "app.py", cwd=tmp_path)
    (warning,) = done.stderr.splitlines()
    assert done.stdout == "1\n"
    assert warning.startswith("app.py:3:1: warning") and warning.endswith("[newer-syntax]")


def test_syntax_that_the_program_s_python_lacks_is_left_to_it(tmp_path):
    write(tmp_path / "app.py", "#omp single\nprint(1)\nprint('\\N{NO SUCH LETTER}')\n")
    plain = sh(sys.executable, "app.py", cwd=tmp_path, status=1)
    assert opari_py("run", "-q", "app.py", cwd=tmp_path, status=1).stderr == plain.stderr
