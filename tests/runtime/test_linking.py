"""The runtime links in every way that programs do, and its copies in one process act as one."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from runtime.probed import PROGRAMS, Measured, compile_with_runtime, measured
from support import OPARI_PY, QUICK_RUNTIME, ROOT, need, opari_py, sh, write

from opari_py.toolchain import runtime_build

LIBRARY = """
    #include "probes.h"
    __thread char large[1 << 20];
    static int calls;
    int work(void) { PARALLEL(ID, "team", num_threads(2), large[0]++) return ++calls; }
"""
HOST = """
    #include "probes.h"
    #include <dlfcn.h>
    static void *call(void *library) { printf("%d ", ((int (*)(void))dlsym(library, "work"))()); return NULL; }
    static void *load_call_unload(void *unused) {
        void *first = dlopen("./first.so", RTLD_NOW | RTLD_LOCAL);
        void *second = dlopen("./second.so", RTLD_NOW | RTLD_LOCAL);
        call(first), dlclose(first), call(second), dlclose(second);
        return unused;
    }
    int main(void) {
        dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL); /* its threads would not survive its unloading */
        AROUND(1, "host", load_call_unload(NULL); load_call_unload(NULL))
        in_threads(1, load_call_unload);
    }
"""


@pytest.mark.parametrize("flags", ["-static", "-flto -Wl,--as-needed -Wl,--gc-sections", "-no-pie -rdynamic"])
def test_the_flags_work_ahead_of_the_objects_and_twice(tmp_path, flags):
    config = shlex.split(opari_py("config", "--cflags", "--libs", cwd=tmp_path).stdout)
    sh("gcc", *config, *flags.split(), *config, "-fopenmp", PROGRAMS / "teams.c", "-o", "app", cwd=tmp_path)
    result = measured(tmp_path, "./app", "uneven")
    assert result.run.complete
    assert result.is_within_printed_bounds(result["team"]["wait_s"])


def test_a_team_built_without_openmp_has_one_member(tmp_path):
    write(tmp_path / "app.c", '#include "probes.h"\nint main(void) { PARALLEL(1, "team", , REGION(2, "in", )) }')
    compile_with_runtime("gcc", "app.c", "-o", "app", cwd=tmp_path)
    assert measured(tmp_path, "./app").visits == {"team": 1, "in": 1}


@pytest.mark.parametrize("host_has_probes", [True, False])
def test_libraries_share_one_profile_and_can_be_unloaded(tmp_path, host_has_probes):
    write(tmp_path / "library.c", LIBRARY)
    write(tmp_path / "host.c", HOST)
    for name in ("first", "second"):
        compile_with_runtime(
            "gcc", "-DID=2", "-fopenmp", "-shared", "-fPIC", "library.c", "-o", f"{name}.so", cwd=tmp_path
        )
    if host_has_probes:
        compile_with_runtime("gcc", "-DAROUND=REGION", "host.c", "-o", "host", cwd=tmp_path)
    else:
        include = (f"-I{PROGRAMS}", *runtime_build.compile_flags())
        sh("gcc", "-DAROUND(id,name,...)=__VA_ARGS__;", *include, "host.c", "-o", "host", cwd=tmp_path)
    result = measured(tmp_path, "./host")
    assert result.done.stdout == "1 " * 6
    assert (len(result.run.processes), result.codes, result["team"]["visits"]) == (1, [], 12)
    assert "wait_measured" not in result["team"]
    assert result.paths == ({"host", "host/team", "team"} if host_has_probes else {"team"})


@pytest.mark.parametrize(
    "compiler", ["gfortran", "gfortran -fno-underscoring", "gfortran -fsecond-underscore", "flang-new-19"]
)
def test_fortran_probes_and_stop_inside_a_region(tmp_path, compiler):
    source = """
        program main
          call opari_py_f_enter(1_8, 'user|user|all|main|main.f90|1|9|')
          call opari_py_f_fork(2_8, 'openmp|parallel|team|main|main.f90|3|5|')
          !$omp parallel
          call opari_py_f_begin(2_8)
          call opari_py_f_arrive(2_8)
          !$omp end parallel
          call opari_py_f_join(2_8)
          stop
        end
    """
    write(tmp_path / "main.f90", source)
    compile_with_runtime(*compiler.split(), "-fopenmp", "main.f90", "-o", "app", cwd=tmp_path)
    result = measured(tmp_path, "./app", LD_LIBRARY_PATH="/usr/lib/llvm-19/lib")
    assert (result.visits, result.codes) == ({"all": 1, "team": 2}, [])
    # STOP lists the floating-point flags that were raised; LLVM's OpenMP library raises one itself.
    assert result.done.stderr == "" or "flang" in compiler
    assert result.run.regions[0].flags == ()


def test_simultaneous_first_uses_build_one_archive(tmp_path):
    environment = {**os.environ, "OPARI_PY_CACHE": str(tmp_path), **QUICK_RUNTIME}
    builds = [
        subprocess.Popen([OPARI_PY, "config", "--libs"], env=environment, stdout=subprocess.PIPE) for _ in range(4)
    ]
    assert len({build.communicate()[0] for build in builds}) == 1
    assert [build.returncode for build in builds] == [0] * 4
    assert len(list(tmp_path.rglob("*.a"))) == 1


def test_a_compiler_that_fails_is_named(tmp_path):
    done = opari_py("config", "--libs", cwd=tmp_path, status=2, OPARI_PY_CC="false", OPARI_PY_CACHE=tmp_path)
    assert "cannot build the runtime with false" in done.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_runtime_compiles_without_a_warning_and_uses_no_floating_point(tmp_path, compiler):
    need(compiler)
    sources = runtime_build.sources_in("core", "symbols", "functions", "devices")
    flags = ("-O2", "-Wall", "-Wextra", "-Werror", "-mgeneral-regs-only", "-fPIC", "-shared", "-Wl,--no-undefined")
    sh(compiler, *flags, *sources, "-o", "runtime.so", cwd=tmp_path)
    exported = sh("nm", "-D", "--defined-only", "--format=just-symbols", "runtime.so", cwd=tmp_path).stdout.split()
    assert "opari_py_enter" in exported
    assert [name for name in exported if not name.startswith("opari_py_")] == []


def test_a_probe_inside_the_programs_own_malloc(tmp_path):
    source = """
        #include "probes.h"
        void *__libc_malloc(size_t);
        void *malloc(size_t size) { void *block; REGION(1, "malloc", block = __libc_malloc(size)) return block; }
        int main(void) { return puts(strdup("fine")) < 0; }
    """
    write(tmp_path / "app.c", source)
    compile_with_runtime("gcc", "app.c", "-o", "app", cwd=tmp_path)
    assert sh("./app", cwd=tmp_path, OPARI_PY_OUT="run", timeout=20).stdout == "fine\n"
    assert Measured(tmp_path / "run")["malloc"]["visits"] >= 1


def test_adapters_use_only_the_adapter_interface():
    runtime = Path(runtime_build.RUNTIME)
    core = runtime / "core"
    templates = (ROOT / "templates" / "mpi").iterdir()
    outside = [path for path in runtime.glob("*/*.[ch]") if path.parent.name not in ("core", "static_link")]
    declared = "".join(header.read_text() for header in core.glob("*.h"))
    private_names = set(re.findall(r"\bopy_\w+", declared))
    assert len(outside) > 30 and "opy_core" in private_names
    for path in (*outside, *templates):
        text = path.read_text()
        assert [name for name in re.findall(r'#\s*include\s*["<](.*)[">]', text) if "core/" in name] == [], path
        assert private_names.isdisjoint(re.findall(r"\w+", text)), path
