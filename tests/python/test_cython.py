"""Cython's `prange`, built by Cython itself and by its usual build systems."""

import json
import sys
import sysconfig

import pytest
from support import findings_of, invoke, need, opari_py, sh, write

KERNELS = """
    from cython.parallel import parallel, prange
    from posix.unistd cimport usleep
    include "part.pxi"

    def late(int n):
        cdef int i
        for i in prange(n, nogil=True):
            usleep(400000 * i)

    cdef class Grid:
        cpdef long sweep(self, long n):
            cdef long i, s = 0
            with nogil, parallel(num_threads=2):
                for i in prange(n,
                                schedule='dynamic', chunksize=4):
                    s += i
            return s
"""
PART = """
    ctypedef fused number:
        long
        double

    def find(number wanted):
        cdef int i, found = -1
        for i in prange(8, nogil=True, schedule='guided'):
            if i == wanted:
                found = i
                break
"""
CALLS = "import kern; kern.late(2); kern.Grid().sweep(99); kern.find(3); kern.find(3.0)"
REGIONS = {
    ("prange", "kern.pyx", 7, 8, "late", 2),
    ("parallel", "kern.pyx", 13, 16, "Grid.sweep", 2),
    ("prange", "kern.pyx", 14, 16, "Grid.sweep", 2),
    ("prange", "part.pxi", 7, 10, "find", 4),
}
PURE = """
    import cython
    from cython.parallel import prange

    def total(n: cython.int):
        i: cython.int
        s: cython.long = 0
        for i in prange(n, nogil=True):
            s += i
        return s
"""
FIELDS = ("construct", "file", "line", "end_line", "function", "visits")


def regions(folder, code, path):
    """By id. Cython may write a barrier of its own after a `prange` in a `with parallel()`."""
    sh(sys.executable, "-c", code, cwd=folder, PYTHONPATH=path, OPARI_PY_OUT="run")
    found = json.loads(invoke("report", "run", "--format", "json", cwd=folder).stdout)["regions"]
    return {each["id"]: tuple(each[name] for name in FIELDS) for each in found if each["construct"] != "barrier"}


def test_a_prange_is_one_region_of_its_own_file_with_one_id_under_either_build_system(tmp_path):
    need("gcc", "g++", "ninja")
    project = tmp_path / "project"
    write(project / "kern.pyx", KERNELS)
    write(project / "part.pxi", PART)
    build = """
        project('kern', 'c', 'cython', version: '1', default_options: ['optimization=0'])
        import('python').find_installation(pure: false).extension_module(
            'kern', 'kern.pyx', dependencies: dependency('openmp'), install: true)
    """
    write(project / "meson.build", build)
    write(project / "pyproject.toml", "[project]\nname = 'kern'\nversion = '1'\n")
    wheel = "import mesonpy, zipfile; zipfile.ZipFile(mesonpy.build_wheel('.')).extractall('../meson')"
    sh(sys.executable, "-c", wheel, cwd=project, CC="opari-py wrap gcc", CFLAGS="-O0")
    by_meson = regions(tmp_path, CALLS, "meson")
    assert (set(by_meson.values()), len(by_meson)) == (REGIONS, len(REGIONS))

    findings = findings_of(tmp_path / "run")
    fix = next(each["fix"] for each in findings if each["code"] == "load-imbalance" and each["line"] == 7)
    assert "prange" in fix and "schedule(" not in fix and "collapse" not in fix

    setup = """
        from Cython.Build import cythonize
        from setuptools import Extension, setup
        flags = {"extra_compile_args": ["-fopenmp", "-O0", "-g0"], "extra_link_args": ["-fopenmp"]}
        setup(ext_modules=cythonize(Extension("kern", ["kern.pyx"], language="c++", **flags), emit_linenums=True))
    """
    write(project / "setup.py", setup)
    (project / "pyproject.toml").unlink()
    compilers = {"CC": "opari-py wrap gcc", "CXX": "opari-py wrap g++"}
    sh(sys.executable, "setup.py", "-q", "build_ext", "-b", "../setuptools", cwd=project, **compilers)
    assert regions(tmp_path, CALLS, "setuptools") == by_meson


def test_pure_python_mode_is_named_from_cythons_comments_if_its_file_is_gone(tmp_path):
    need("clang-19")
    source = write(tmp_path / "pure.py", PURE)
    sh(sys.executable, "-m", "cython", "-3", "pure.py", cwd=tmp_path)
    source.unlink()
    flags = ("-shared", "-fPIC", "-fopenmp", f"-I{sysconfig.get_path('include')}")
    opari_py("wrap", "clang-19", *flags, "pure.c", "-o", "pure.so", cwd=tmp_path)
    found = regions(tmp_path, "import pure; assert pure.total(10) == 45", ".")
    assert list(found.values()) == [("prange", "pure.py", 7, 8, "total", 2)]


def test_time_in_numbas_compiler_is_not_useful_work(tmp_path):
    script = """
        import numba, opari_py

        @numba.njit
        def double(n):
            return 2 * n

        with opari_py.region("step"):
            print(double(21))
    """
    write(tmp_path / "script.py", script)
    assert opari_py("run", "-q", "-o", "run", "script.py", cwd=tmp_path).stdout == "42\n"
    profile = json.loads(invoke("report", "run", "--format", "json", cwd=tmp_path).stdout)
    (step,) = profile["regions"]
    assert step["exclusive_s"] < step["inclusive_s"] / 2 < profile["compile_s"]
    assert "numba compiler" in invoke("report", "run", cwd=tmp_path).stdout
    advice = json.loads(invoke("advise", "run", "--format", "json", cwd=tmp_path).stdout)
    assert advice["time"]["management"] == pytest.approx(profile["compile_s"])
    assert "cache=True" in next(each["fix"] for each in advice["findings"] if each["code"] == "compile-time")
