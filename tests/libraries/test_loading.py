"""`run --libraries` leaves each module with the OpenMP library that the loader gave it."""

import os
import shutil
from pathlib import Path

import pytest
from libraries.unprobed import PROGRAMS, unchanged, visits
from support import need, opari_py, region, sh, write

# With the wrong library behind any of its calls, the team has one thread or all its threads have one number.
PLUGIN = """
    #include <omp.h>
    int work(void) {
        int sum = 0;
        omp_set_num_threads(THREADS);
    #pragma omp parallel
        {
    #pragma omp critical
            sum += 1 + omp_get_thread_num();
        }
        return sum;
    }
"""
TEAM = 'int puts(const char *);\nint main(void) {\n#pragma omp parallel\nputs("in");\n}\n'


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Two libraries, each with a renamed copy of GCC's OpenMP library as a wheel has it, and a program to load them."""
    folder = tmp_path_factory.mktemp("wheels")
    library = Path(sh("gcc", "-print-file-name=libgomp.so.1", cwd=folder).stdout.strip()).read_bytes()
    write(folder / "plugin.c", PLUGIN)
    for threads in (2, 3):
        name = f"libgomp-{threads}.so"
        (folder / name).write_bytes(library.replace(b"libgomp.so.1\0", f"{name}\0".encode()))
        sh("gcc", "-fopenmp", "-fPIC", f"-DTHREADS={threads}", "-c", "plugin.c", cwd=folder)
        sh("gcc", "-shared", "plugin.o", name, "-Wl,-z,lazy,-rpath,$ORIGIN", "-o", f"with{threads}.so", cwd=folder)
    sh("gcc", PROGRAMS / "loader.c", "-Wl,--enable-new-dtags,-rpath,$ORIGIN", "-ldl", "-o", "loader", cwd=folder)
    return folder


@pytest.mark.parametrize("modes", ["nn", "ll", "ng"], ids=["at-once", "lazily", "then-a-global-one"])
def test_two_copies_of_the_library(wheels, modes):
    seen, said = unchanged(wheels, "./loader", f"{modes[0]}with2.so", f"{modes[1]}with3.so")
    for threads in (2, 3):
        for construct in ("parallel", "critical"):
            found = region(seen, construct, module=f"with{threads}.so", function="work", line=0)
            assert (found["visits"], len(found["threads"])) == (threads, threads)
    assert said == ""


def test_a_module_that_either_library_may_serve_is_left_alone(wheels):
    seen, said = unchanged(wheels, "./loader", "gwith2.so", "dwith3.so")
    assert visits(seen, "module") == {"with2.so": 4}
    assert "with3.so is not measured" in said and "LD_BIND_NOW" in said


def test_a_library_at_the_address_of_one_that_was_closed(wheels):
    shutil.copy(wheels / "with2.so", wheels / "copy.so")
    seen, _ = unchanged(wheels, "./loader", "nlibgomp-2.so", "cwith2.so", "ccopy.so")
    assert visits(seen, "module") == {"with2.so": 4, "copy.so": 4}


def test_a_shell_and_a_program_without_openmp_get_no_runtime(wheels):
    script = "./loader; grep -c -e opari-py-state -e libopari_py_libraries /proc/$$/maps; ./loader nwith2.so"
    assert len(unchanged(wheels, "sh", "-c", script)[0]["processes"]) == 1


def test_the_users_own_preload_still_gets_the_calls(tmp_path):
    source = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        void GOMP_parallel(void *body, void *data, unsigned threads, unsigned flags) {
            puts("own");
            ((__typeof__(&GOMP_parallel))dlsym(RTLD_NEXT, "GOMP_parallel"))(body, data, threads, flags);
        }
    """
    write(tmp_path / "own.c", source)
    write(tmp_path / "a.c", TEAM)
    sh("gcc", "-shared", "-fPIC", "own.c", "-o", "own.so", cwd=tmp_path)
    sh("gcc", "-fopenmp", "-no-pie", "a.c", cwd=tmp_path)
    assert visits(unchanged(tmp_path, "./a.out", LD_PRELOAD=tmp_path / "own.so")[0], "construct") == {"parallel": 2}


def test_the_users_own_ompt_tool_keeps_its_place(tmp_path):
    need("clang-19")
    source = """
        int puts(const char *);
        static int start(void) { return puts("own"); }
        static void end(void) {}
        void *ompt_start_tool(void) { static void *tool[3] = {start, end}; return tool; }
    """
    write(tmp_path / "own.c", source)
    write(tmp_path / "a.c", TEAM)
    sh("gcc", "-shared", "-fPIC", "own.c", "-o", "own.so", cwd=tmp_path)
    sh("clang-19", "-fopenmp", "a.c", cwd=tmp_path)
    done = opari_py("run", "--libraries", "./a.out", cwd=tmp_path, OMP_TOOL_LIBRARIES=tmp_path / "own.so")
    assert (done.stdout, done.stderr.count("[other-tool]")) == ("own\nin\nin\n", 1)


def test_a_malloc_that_has_a_critical_section(tmp_path):
    source = """
        void *__libc_malloc(unsigned long);
        void *malloc(unsigned long size) {
            void *block;
        #pragma omp critical
            block = __libc_malloc(size);
            return block;
        }
    """
    write(tmp_path / "a.c", source + TEAM)
    sh("gcc", "-fopenmp", "a.c", cwd=tmp_path)
    seen, said = unchanged(tmp_path, "./a.out")
    assert visits(seen, "construct") == {"parallel": 2} and "has its own malloc" in said


def test_gccs_code_on_llvms_library(tmp_path):
    need("clang-19")
    source = """
        int usleep(unsigned);
        int main(void) {
        #pragma omp parallel
            {
        #pragma omp single nowait
                ;
                usleep(20000);
            }
        }
    """
    write(tmp_path / "a.c", source)
    sh("gcc", "-fopenmp", "-c", "a.c", cwd=tmp_path)
    sh("clang-19", "-fopenmp", "a.o", cwd=tmp_path)
    seen, _ = unchanged(tmp_path, "./a.out")
    assert visits(seen, "construct") == {"parallel": 2, "single": 2}
    assert region(seen, "parallel")["exclusive_s"] >= 0.04


@pytest.mark.parametrize("flag", ["-fsanitize=address", "-pg"])
def test_programs_that_watch_the_loader_themselves(tmp_path, flag):
    write(tmp_path / "a.c", TEAM)
    sh("gcc", "-fopenmp", flag, "a.c", cwd=tmp_path)
    seen, said = unchanged(tmp_path, "./a.out", ASAN_OPTIONS="detect_leaks=0")
    assert (visits(seen, "construct"), said) == ({"parallel": 2}, "")


def test_a_static_program_runs_unmeasured_and_no_compiler_is_needed_any_more(tmp_path):
    write(tmp_path / "a.c", TEAM)
    sh("gcc", "-fopenmp", "-static", "a.c", cwd=tmp_path)
    for path in (os.environ["PATH"], tmp_path):
        done = opari_py("run", "--libraries", "./a.out", cwd=tmp_path, PATH=path)
        assert done.stdout == "in\nin\n" and "linked statically" in done.stderr
