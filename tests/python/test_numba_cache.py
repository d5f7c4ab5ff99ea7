"""Machine code that numba keeps does not carry a measured run into a plain one, nor the other way round."""

import shutil
import sys

import pytest
from support import opari_py, region, report, sh, write

KERNEL = """
    from numba import njit

    @njit
    def total(n):
        s = 0
        #omp for
        for i in range(n):
            s += i
        return s
"""
DRIVER = """
    from numba import njit
    from kernel import total

    @njit(cache=True)
    def driver(n):
        return total(n)

    print(driver(1000), len(driver.stats.cache_hits))
"""


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "kernel.py", KERNEL)
    write(tmp_path / "app.py", DRIVER)
    return tmp_path


def run_plainly(folder):
    return sh(sys.executable, "app.py", cwd=folder).stdout


def run_measured(folder):
    shutil.rmtree(folder / "run", ignore_errors=True)
    printed = opari_py("run", "-q", "-o", "run", "app.py", cwd=folder).stdout
    assert region(report(folder / "run"), "for")["visits"] == 1
    return printed


@pytest.mark.parametrize("order", [(run_plainly, run_measured), (run_measured, run_plainly)], ids=["plain", "measured"])
def test_each_kind_of_run_has_its_own_cache(folder, order):
    assert [run(folder) for run in (*order, *order)] == ["499500 0\n"] * 2 + ["499500 1\n"] * 2


def test_cached_probes_outlive_their_directive_without_harm(folder):
    run_measured(folder)
    write(folder / "kernel.py", KERNEL.replace("#omp for", ""))
    assert opari_py("run", "-q", "app.py", cwd=folder).stdout == "499500 1\n"


def test_a_module_compiled_ahead_of_time_in_a_measured_run_loads_in_a_plain_one(folder):
    script = """
        from numba.pycc import CC
        from kernel import total

        built = CC("built")
        built.export("driver", "i8(i8)")(lambda n: total(n))
        built.compile()
    """
    opari_py("run", "-q", write(folder / "build.py", script), cwd=folder)
    assert sh(sys.executable, "-c", "import built; print(built.driver(10))", cwd=folder).stdout == "45\n"
