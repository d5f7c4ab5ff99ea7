"""The real Pythran, Pyccel, numba and PyOMP."""

import json
import sys

import pytest
from support import OPARI_PY, need, opari_py, region, report, sh, write

PYTHRAN = """
#pythran export total(int)
#pythran export total(float)
from helper import count

def unused(n):
    #omp parallel for
    for i in range(n):
        print(i)

def total(n):
    s = 0
    if "omp parallel":
        #omp for reduction(+:s)
        for i in range(int(n)):
            s += i
        "omp barrier"
    #omp parallel for reduction(+:s)
    for i in range(int(n)):
        s += 1
    return s + count(int(n))
"""
HELPER = """
import omp

def count(n):
    c = 0
    #omp parallel for reduction(+:c)
    for i in range(n):
        c += 1
    #pragma omp parallel for
    for i in range(n):
        c += 0
    return c
"""
PYCCEL = """
def sub_total(n: int):
    s = 0
    #$ omp parallel for reduction(+:s)
    for i in range(n):
        s += 1
    return s

def total(n: int):
    s = 0
    #$ omp parallel &
    #$ shared(s)
    #$ omp for reduction(+:s)
    for i in range(n):
        s += i
    #$ omp critical
    s += 1
    #$ omp end critical
    #$ omp end parallel
    return s + sub_total(n)
"""


def call_total(folder):
    """Calls the built module from a marked statement, and returns its answer and the module's regions."""
    write(folder / "app.py", "import kernel\n#omp single\nprint(kernel.total(100), kernel.__file__[-3:])\n")
    output = opari_py("run", "-q", "-o", "run", "app.py", cwd=folder).stdout
    profile = report(folder / "run", "--by", "callpath")
    caller = region(profile, "single")["id"]
    assert all(entry["path"][0] == caller for entry in profile["callpaths"])
    found = [entry for entry in profile["regions"] if entry["id"] != caller]
    listed = json.loads(opari_py("regions", ".", "--format", "json", cwd=folder).stdout)["directives"]
    assert {entry["id"] for entry in found} <= {entry["id"] for entry in listed}
    assert all([thread["thread"] for thread in entry["threads"]] == [0, 1] for entry in found)
    fields = ("file", "line", "end_line", "function", "construct")
    return output, sorted(tuple(entry[field] for field in fields) for entry in found)


def test_pythran_compiles_a_mirror_and_is_reported_at_python_lines(tmp_path):
    need("g++")
    write(tmp_path / "src/kernel.py", PYTHRAN)
    write(tmp_path / "src/helper.py", HELPER)
    opari_py("instrument", "src", "-o", "mirror", cwd=tmp_path)
    opari_py("wrap", "pythran", "-fopenmp", "-O0", "kernel.py", cwd=tmp_path / "mirror")
    assert call_total(tmp_path / "mirror") == (
        "5150 .so\n",
        [
            ("helper.py", 5, 7, "count", "parallel for"),
            ("kernel.py", 12, 16, "total", "parallel"),
            ("kernel.py", 13, 15, "total", "for"),
            ("kernel.py", 16, 16, "total", "barrier"),
            ("kernel.py", 17, 19, "total", "parallel for"),
        ],
    )


@pytest.mark.parametrize("language", ["c", "fortran", "configured"])
def test_pyccel_is_reported_at_python_lines(tmp_path, language):
    need("gcc", "gfortran")
    write(tmp_path / "kernel.py", PYCCEL)
    build = ("pyccel", "compile", "kernel.py", "--openmp", "--language")
    if language == "configured":
        write(tmp_path / "cc", f'#!/bin/sh\n{OPARI_PY} wrap gcc "$@"\n').chmod(0o755)
        sh("pyccel", "config", "export", "gnu.json", cwd=tmp_path)
        configuration = json.loads((tmp_path / "gnu.json").read_text())
        configuration["c"]["exec"] = str(tmp_path / "cc")
        (tmp_path / "gnu.json").write_text(json.dumps(configuration))
        sh(*build, "c", "--compiler-config", "gnu.json", cwd=tmp_path)
    else:
        opari_py("wrap", *build, language, cwd=tmp_path)
    assert call_total(tmp_path) == (
        "5052 .so\n",
        [
            ("kernel.py", 3, 5, "sub_total", "parallel for"),
            ("kernel.py", 10, 18, "total", "parallel"),
            ("kernel.py", 12, 14, "total", "for"),
            ("kernel.py", 15, 17, "total", "critical"),
        ],
    )


def test_prange_is_timed_from_outside_and_stays_parallel_and_cached(tmp_path):
    write(
        tmp_path / "app.py",
        """
        import os, time
        os.environ["NUMBA_NUM_THREADS"] = "2"
        import numba, numpy
        from numba import njit, prange

        @njit(parallel=True, cache=True)
        def work(owners):
            total = 0.0
            for i in prange(len(owners)):
                owners[i] = 1
                for j in prange(400_000):
                    total += numpy.sin(i + j)
            #omp barrier
            return total

        work(numpy.zeros(0))
        start = time.perf_counter()
        work(numpy.zeros(16))
        wall = time.perf_counter() - start
        work.py_func(numpy.zeros(0))
        (compiled,) = work.overloads.values()
        print(wall, len(work.stats.cache_hits), "parfor" in compiled.library.get_llvm_str())
        """,
    )
    for hits in ("0", "1"):
        done = opari_py("run", "-q", "-o", "run", "app.py", cwd=tmp_path)
        wall, cached, is_parallel = done.stdout.split()
        assert cached == hits
        assert hits == "1" or is_parallel == "True"
        profile = report(tmp_path / "run")
        loop = region(profile, "parallel for", name="prange", line=9, end_line=12, visits=3, wait_measured=False)
        assert loop["max_s"] > float(wall) / 4
        assert region(profile, "barrier")["visits"] == 3
    assert sh(sys.executable, "app.py", cwd=tmp_path).stdout.split()[1] == "0"


def test_pyomp_is_timed_from_outside_and_stays_parallel(run_script):
    output, profile = run_script(
        """
        from numba.openmp import njit, omp_get_num_threads, openmp_context as openmp

        @njit
        def work(n):
            total = threads = 0
            with openmp("parallel num_threads(2) shared(threads)"):
                with openmp("single"):
                    threads = omp_get_num_threads()
            with openmp("parallel for reduction(+:total)"):
                for i in range(n):
                    total += i
            return total, threads

        print(work(100), work(10))
        """,
        compare=False,
    )
    assert output == "(4950, 2) (45, 2)\n"
    assert sorted((entry["construct"], entry["visits"]) for entry in profile["regions"]) == [
        ("parallel", 2),
        ("parallel for", 2),
    ]
