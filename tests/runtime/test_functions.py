"""Function entry and exit in the call paths."""

import os
import platform

import pytest
from runtime.probed import Measured, compile_with_runtime, measured
from support import opari_py, write

SOLVER = """
    #include <vector>
    namespace ocean {
    double relax(const std::vector<double> &grid, int i) { return grid[i] / 2; }
    }
    static void fail() { throw 1; }
    int main() {
        std::vector<double> grid(10);
        #pragma omp parallel for
        for (int i = 0; i < 10; i++)
            grid[i] = ocean::relax(grid, i);
        try { fail(); } catch (int) {}
    }
"""
RELAX = "ocean::relax(std::vector<double, std::allocator<double> > const&, int)"


def build_solver(tmp_path, compiler="g++"):
    write(tmp_path / "solver.cpp", SOLVER)
    opari_py("wrap", "--functions", compiler, "-gdwarf-4", "-fopenmp", "solver.cpp", "-o", "app", cwd=tmp_path)


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_functions_are_named_placed_and_joined_with_directives(tmp_path, compiler):
    build_solver(tmp_path, compiler)
    result = measured(tmp_path, "./app")
    functions = {entry["name"]: entry for entry in result.report["regions"] if entry["group"] == "function"}
    assert {name: entry["visits"] for name, entry in functions.items()} == {"main": 1, RELAX: 10, "fail()": 1}
    assert (os.path.basename(functions[RELAX]["file"]), functions[RELAX]["line"]) == ("solver.cpp", 3)
    (path,) = [entry["path"] for entry in result.report["callpaths"] if entry["name"] == RELAX]
    constructs = {entry["id"]: entry["construct"] for entry in result.report["regions"]}
    assert [constructs[step] for step in path] == ["function", "parallel for", "function"]


def test_a_filter_sees_demangled_names_and_a_rebuilt_program_gives_no_lines(tmp_path):
    build_solver(tmp_path)
    (tmp_path / "filter").write_text("exclude function ocean::*\ninclude name std::vector<*>::operator[[]]*\n")
    measured(tmp_path, "./app", OPARI_PY_FILTER="filter")
    os.utime(tmp_path / "app", (0, 0))
    result = Measured(tmp_path / "run")
    assert RELAX not in result.visits
    assert [visits for name, visits in result.visits.items() if "operator[]" in name] == [10, 10]
    assert (result["main"]["file"], result["main"]["line"]) == ("app", 0)


def test_static_functions_of_one_name_stay_apart(tmp_path):
    write(tmp_path / "a.c", "static void step(void) {}\nvoid other(void);\nint main(void) { step(); other(); }")
    write(tmp_path / "b.c", "static void step(void) {}\nvoid other(void) { step(); step(); }")
    compile_with_runtime("gcc", "-finstrument-functions", "-shared", "-fPIC", "b.c", "-o", "b.so", cwd=tmp_path)
    compile_with_runtime("gcc", "-finstrument-functions", "a.c", "./b.so", "-o", "app", cwd=tmp_path)
    regions = measured(tmp_path, "./app").report["regions"]
    assert {(entry["file"], entry["visits"]) for entry in regions if entry["name"] == "step"} == {
        ("a.c", 1),
        ("b.c", 2),
    }


def test_fortran_module_procedures(tmp_path):
    source = "module grid\ncontains\nsubroutine halo\nend subroutine\nend module\nuse grid\ncall halo\nend\n"
    write(tmp_path / "main.f90", source)
    compile_with_runtime("gfortran", "-finstrument-functions", "main.f90", "-o", "app", cwd=tmp_path)
    assert measured(tmp_path, "./app").visits["grid::halo"] == 1


INLINE = """
    #include <stdlib.h>
    #include "shared.h"
    inline int twice(int x) { return 2 * x; }
    __inline__ __attribute__((aligned(16))) int *
    same(int *x) { return x; }
    extern inline __attribute__((gnu_inline)) int old(int x) { return x; }
    static inline int twice_more(int x) { return 2 * x; }
    int external(int x);
    inline int external(int x) { return x; }
    int main(int count, char **words) { return twice(count) + twice_more(old(external(shared(*same(&count))))); }
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_inline_definitions_need_no_external_ones(tmp_path, compiler):
    write(tmp_path / "shared.h", "inline int shared(int x) { return x; }\n")
    write(tmp_path / "a.c", INLINE)
    opari_py("wrap", "--functions", compiler, "-O2", "-Wall", "-Werror", "a.c", cwd=tmp_path)
    assert measured(tmp_path, "./a.out", status=4).visits == {"main": 1, "twice_more": 1, "external": 1}


EARLY = {
    "resolver": """
        static int one(void) { return 1; }
        static void *pick(void) { return one; }
        int chosen(void) __attribute__((ifunc("pick")));
        int main(void) { return chosen(); }
    """,
    "stand-in for the C library": """
        #include <stddef.h>
        size_t strlen(const char *text) { return *text ? 1 + strlen(text + 1) : 0; }
        int one(void) { return 1; }
        int main(void) { return one(); }
    """,
    "first constructor": """
        static int status;
        __attribute__((constructor(101))) static void one(void) { status = 1; }
        int main(void) { return status; }
    """,
}


@pytest.mark.parametrize("linking", ["-pie", "-static", "-Wl,-z,now"])
@pytest.mark.parametrize("source", EARLY.values(), ids=EARLY)
def test_functions_that_run_before_the_runtime_can(tmp_path, source, linking):
    write(tmp_path / "a.c", source)
    opari_py("wrap", "--functions", "gcc", linking, "a.c", cwd=tmp_path)
    assert measured(tmp_path, "./a.out", status=1).visits.items() >= {"main": 1, "one": 1}.items()


@pytest.mark.parametrize(("name", "naked"), [("a.c", "__attribute__((naked))"), ("a.cpp", "[[gnu::naked]]")])
def test_a_naked_function_gets_no_hooks(tmp_path, name, naked):
    if platform.machine() != "x86_64":
        pytest.skip("the function is written for x86-64")
    add = f'{naked} int add(int a, int b) {{ __asm__("lea (%rdi,%rsi),%eax; ret"); }}'
    write(tmp_path / name, add + "\nint main(void) { return add(2, 3); }\n")
    opari_py("wrap", "--functions", "gcc", name, cwd=tmp_path)
    assert measured(tmp_path, "./a.out", status=5).visits == {"main": 1}
