"""The command behind `make toolchains`, with the system's GCC standing where it would install a later one."""

import shutil
import sys

from support import ROOT, need, sh, write

SAME = '#include <stdio.h>\nint main(void) {\n#pragma omp parallel\nputs("hello");\n}\n'
SPY = "char opari_py_enter __attribute__((weak));\nint main(void) {\n#pragma omp flush\n}\n"


def test_it_prints_a_table_and_goes_on_from_its_journal(tmp_path):
    need("gcc", "gfortran")
    (tmp_path / "gcc16/bin").mkdir(parents=True)
    for name in ("gcc", "gfortran"):
        (tmp_path / "gcc16/bin" / name).symlink_to(shutil.which(name))
    options = ("gcc16", "--into", ".", "--suffix", ".c", "--programs", "programs", "--journal", "journal")

    def last_row(status):
        command = (sys.executable, "-m", "differential", "toolchains", *options)
        return sh(*command, cwd=tmp_path, status=status, PYTHONPATH=ROOT / "tests").stdout.splitlines()[-1]

    write(tmp_path / "programs/first.c", SAME)
    assert last_row(0) == "| GCC 16 | gcc `.c` | passes | 1 | 1 | 1 | 0 | 1 | 1 | 0 |"
    write(tmp_path / "programs/first.c", "no longer a program")
    write(tmp_path / "programs/second.c", SPY)
    assert last_row(1) == "| GCC 16 | gcc `.c` | passes | 2 | 2 | 2 | 1 | 2 | 2 | 0 |"
