"""The wrapper against the compiler alone, call for call."""

import json
import re

import pytest
from support import OPARI_PY, need, opari_py, region, report, sh, write

COMPILERS = ["gcc", "clang-19"]
HEADER = """
    #define TEAM _Pragma("omp parallel")
    static inline void bump(int *x) {
    #pragma omp atomic
        (*x)++;
    }
"""
LIBRARY = """
    #include "bump.h"
    int members(void) {
        int n = 0;
        TEAM
        bump(&n);
        return n;
    }
"""
MAIN = """
    #include <stdio.h>
    #include "bump.h"
    int members(void);
    int main(void) {
        int n = 0;
    #ifdef NEVER
    #pragma omp parallel for
        for (int i = 0; i < 1; i++) n++;
    #endif
    #pragma omp parallel for
        for (int i = 0; i < 3; i++) bump(&n);
        printf("%d %d %s\\n", n, members(), __FILE__);
    }
"""


@pytest.fixture
def project(tmp_path):
    for name, text in (("bump.h", HEADER), ("lib.c", LIBRARY), ("main.c", MAIN)):
        write(tmp_path / "src" / name, text)
    return tmp_path


def wrap(*words, cwd, **options):
    need(words[0] if not words[0].startswith("-") else "gcc")
    return opari_py("wrap", *words, cwd=cwd, **options)


def visits(folder, program="./app", printed="3 2 src/main.c\n"):
    assert sh(program, cwd=folder, OPARI_PY_OUT=folder / "run").stdout == printed
    return {(entry["file"], entry["line"]): entry["visits"] for entry in report(folder / "run")["regions"]}


EXPECTED = {("src/bump.h", 3): 5, ("src/lib.c", 4): 2, ("src/main.c", 10): 2}


@pytest.mark.parametrize(
    "words",
    [
        ["gcc"],
        ["clang-19", "-Wall", "-Wextra", "-Werror"],
        ["g++", "-O2", "-g3", "-Wall", "-Werror"],
        ["gcc", "-x", "c++"],
        ["gcc", "-O2", "-flto"],
        ["gcc", "-static"],
        ["mpicc"],
    ],
    ids=" ".join,
)
def test_headers_and_macros_are_measured_once_at_their_own_lines(words, project):
    wrap(*words, "-fopenmp", "src/main.c", "src/lib.c", "-o", "app", cwd=project)
    assert visits(project) == EXPECTED


def test_ids_are_those_of_the_mirror(project):
    write(project / "src/Makefile", "")
    wrap("gcc", "-fopenmp", "src/main.c", "src/lib.c", "-o", "app", cwd=project)
    sh("./app", cwd=project, OPARI_PY_OUT=project / "run")
    listed = json.loads(opari_py("regions", "src", "--format", "json", cwd=project).stdout)["directives"]
    ids = {(entry["file"], entry["line"]): entry["id"] for entry in listed}
    found = report(project / "run")
    assert region(found, "parallel for")["id"] == ids["main.c", 10]
    assert region(found, "atomic")["id"] == ids["bump.h", 3]


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_libraries(kind, project):
    wrap("gcc", "-fopenmp", "-fPIC", "-c", "src/lib.c", "src/main.c", cwd=project)
    if kind == "static":
        sh("ar", "rcs", "libteam.a", "lib.o", cwd=project)
    else:
        wrap("gcc", "-fopenmp", "-shared", "-Wl,--no-undefined", "lib.o", "-o", "libteam.so", cwd=project)
    wrap("gcc", "-fopenmp", "main.o", "-L.", "-lteam", "-Wl,-rpath,$ORIGIN", "-o", "app", cwd=project)
    assert visits(project) == EXPECTED


def test_a_library_opened_by_a_program_built_without_the_wrapper(project):
    host = """
        #include <dlfcn.h>
        int main(void) {
            void *library = dlopen("./libteam.so", RTLD_NOW);
            int members = ((int (*)(void))dlsym(library, "members"))();
            return members != 2;
        }
    """
    wrap("gcc", "-fopenmp", "-fPIC", "-shared", "src/lib.c", "-o", "libteam.so", cwd=project)
    sh("gcc", write(project / "host.c", host), "-o", "app", cwd=project)
    assert visits(project, printed="") == {("src/bump.h", 3): 2, ("src/lib.c", 4): 2}


def test_a_static_fortran_program_ends_normally(tmp_path):
    source = """
        integer :: got
        open(10, status="scratch", form="unformatted", asynchronous="yes")
        !$omp parallel
        write(10, asynchronous="yes") 7
        !$omp end parallel
        wait(10)
        rewind(10)
        read(10) got
        print "(i0)", got
        end
    """
    wrap("gfortran", "-static", write(tmp_path / "a.f90", source), "-o", "app", cwd=tmp_path)
    assert visits(tmp_path, printed="7\n") == {("a.f90", 3): 1}


def test_a_link_that_names_the_system_libraries_itself(project):
    wrap("gcc", "-fopenmp", "-nodefaultlibs", "src/main.c", "src/lib.c", "-lgomp", "-lc", "-o", "app", cwd=project)
    assert visits(project) == EXPECTED


def test_a_program_without_a_c_library_is_linked_as_ever(tmp_path):
    words = ("gcc", "-nostdlib", "-static", write(tmp_path / "a.c", "void _start(void) { for (;;); }\n"), "-s", "-o")
    sh(*words, "plain", cwd=tmp_path)
    wrap(*words, "wrapped", cwd=tmp_path)
    assert (tmp_path / "wrapped").read_bytes() == (tmp_path / "plain").read_bytes()


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["gfortran", "src/a.f90"], "!$omp barrier\nend\n"),
        (["gfortran", "src/a.F90"], "!$omp barrier\nend\n"),
        (["gcc", "-finput-charset=latin1", "src/a.c"], "void f(void) {\n#pragma omp barrier\n}\n"),
        (["clang-19", "-finput-charset=utf-8", "src/a.c"], "void f(void) {\n#pragma omp barrier\n}\n"),
    ],
)
def test_debug_information_names_the_original_and_is_reproducible(words, text, tmp_path):
    write(tmp_path / words[-1], text)
    for name in ("1.o", "2.o"):
        wrap(*words, "-fopenmp", "-g", "-c", "-o", name, cwd=tmp_path)
    assert b"opari_py_" in (tmp_path / "1.o").read_bytes() == (tmp_path / "2.o").read_bytes()
    entries = sh("readelf", "--debug-dump=info", "1.o", cwd=tmp_path).stdout.splitlines()
    assert next(line for line in entries if "DW_AT_name" in line).endswith(f" {words[-1]}")


def test_without_openmp(project):
    wrap("gcc", "src/main.c", "src/lib.c", "-o", "app", cwd=project)
    assert visits(project, printed="3 1 src/main.c\n")["src/main.c", 10] == 1


def test_response_files_and_odd_names(project):
    name = 'src/é "q" \\ $x.c'
    (project / "src/lib.c").rename(project / name)
    write(project / "inner.rsp", "'src/é \"q\" \\\\ $x.c'\n")
    write(project / "flags.rsp", '-fopenmp "-DUNUSED=a b"\nsrc/main.c @inner.rsp -o app')
    wrap("gcc", "@flags.rsp", cwd=project)
    assert visits(project)[name, 4] == 2


def test_behind_the_wrapper_ccache_still_hits(project):
    need("ccache")
    for _ in range(2):
        wrap("ccache", "gcc", "-fopenmp", "-c", "src/lib.c", cwd=project, CCACHE_DIR=project / "cache")
    assert "opari_py_fork" in sh("nm", "lib.o", cwd=project).stdout
    statistics = sh("ccache", "--print-stats", cwd=project, CCACHE_DIR=project / "cache").stdout
    assert "cache_miss\t1\n" in statistics


def test_objects_are_reproducible(project):
    objects = []
    for _ in range(2):
        wrap("gcc", "-g", "-fopenmp", "-c", "src/lib.c", cwd=project)
        objects.append((project / "lib.o").read_bytes())
    assert objects[0] == objects[1]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "flags",
    [
        "-c src/lib.c -MD",
        "-c src/lib.c -MMD -MP -o src/other.o",
        "-c src/lib.c -MD -MT a -MF deps.txt",
        "-c src/lib.c -Wp,-MMD,deps.txt -o other.o",
        "src/lib.c src/main.c -MMD -o app",
        "-S src/lib.c src/main.c",
        "-E src/lib.c",
        "-MM src/lib.c",
        "-c missing.c",
    ],
)
def test_files_and_messages_are_the_compilers_own(compiler, flags, project):
    def outcome(*command):
        before = set(project.rglob("*"))
        done = sh(*command, "-fopenmp", *flags.split(), cwd=project, status=None)
        made = {path: path.suffix in (".d", ".txt") and path.read_text() for path in set(project.rglob("*")) - before}
        for path in made:
            path.unlink()
        return done.returncode, done.stdout, done.stderr, made

    need(compiler)
    assert outcome(OPARI_PY, "wrap", compiler) == outcome(compiler)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("code", "flags"),
    [
        ("undeclared++;", ""),
        ("int unused;", "-Wall"),
        ("int unused;", "-Wall -Werror"),
        ("if (x)\n      x++;\n      x--;", "-Wall -Werror"),
        (
            "if (SAME(x, x)) x++;\nswitch (x) { case 1: x++; /* falls through */ default: x--; }",
            "-Wall -Wextra -Werror",
        ),
        ("#warning mind this\n", ""),
    ],
)
def test_diagnostics_are_those_of_the_original(compiler, code, flags, tmp_path):
    need(compiler)
    write(
        tmp_path / "a.c", f"#define SAME(a, b) (a == b)\nvoid f(int x) {{\n#pragma omp parallel\n{{\n{code}\n}}\n}}\n"
    )
    words = [compiler, "-fopenmp", *flags.split(), "-c", "a.c"]
    plain = sh(*words, "-o", "plain.o", cwd=tmp_path, status=None)
    wrapped = wrap(*words, cwd=tmp_path, status=plain.returncode)
    assert wrapped.stderr == plain.stderr
    symbols = sh("nm", "a.o", cwd=tmp_path, status=None).stdout
    assert ("opari_py_fork" in symbols) == (plain.returncode == 0)


@pytest.mark.parametrize(
    ("compiler", "name", "code", "times_compiled"),
    [
        ("gcc", "a.c", "int main(void) { int unused;\n#pragma omp barrier\n}", 1),
        ("g++", "a.cpp", "int main() { int unused;\n#pragma omp barrier\n}", 1),
        ("gfortran", "a.f90", "integer :: unused\n!$omp barrier\nend", 1),
        ("gcc", "a.c", "int main(void) { int unused, a[2] = {0};\n#pragma omp barrier\nreturn a[3]; }", 2),
    ],
)
def test_only_the_optimisers_warnings_cost_a_second_compilation(compiler, name, code, times_compiled, tmp_path):
    write(tmp_path / name, code + "\n")
    sh("gcc", "-c", write(tmp_path / "other.c", "int other;\n"), cwd=tmp_path)
    write(tmp_path / "spy", '#!/bin/sh\necho "$1" >> programs\nexec "$@"\n').chmod(0o755)
    words = [compiler, "-fopenmp", "-O2", "-Wall", name, "other.o", "-o", "app"]
    plain = sh(*words, cwd=tmp_path).stderr
    assert "unused" in plain
    assert wrap(*words, "-wrapper", "./spy", cwd=tmp_path).stderr == plain
    assert (tmp_path / "programs").read_text().split().count("as") == times_compiled


def test_pomp_directives_pass_werror(tmp_path):
    write(tmp_path / "a.c", "int main(void) {\n#pragma pomp inst begin(a)\n#pragma pomp inst end(a)\n}\n")
    assert wrap("gcc", "-Wall", "-Werror", "a.c", cwd=tmp_path).stderr == ""


def test_falls_back_loudly_or_not_at_all(tmp_path):
    write(tmp_path / "a.c", "int main(void) {\nint opari_py_enter = 0;\n#pragma omp flush\nreturn opari_py_enter;\n}\n")
    assert "[fallback]" in wrap("gcc", "-fopenmp", "a.c", cwd=tmp_path, status=1).stderr
    assert not (tmp_path / "a.out").exists()
    assert "NOT MEASURED" in wrap("gcc", "-fopenmp", "a.c", cwd=tmp_path, OPARI_PY_FALLBACK="1").stderr
    sh("./a.out", cwd=tmp_path)


@pytest.mark.parametrize("name", ["a.c", "a.f90"])
def test_only_the_directives_at_fault_fall_back(name, tmp_path):
    """A variable with a probe's name breaks the probes of two functions among twelve."""
    at_fault = (3, 10)
    if name == "a.c":
        unit = "void f{0}(void) {{\nint {1} = 0;\n#pragma omp flush\n}}\n"
        main = f"int main(void) {{ {''.join(f'f{each}();' for each in range(12))} }}\n"
    else:
        unit = "subroutine f{0}\ninteger :: {1} = 0\n!$omp flush\nend\n"
        main = "".join(f"call f{each}\n" for each in range(12)) + "end\n"
    probe = "opari_py_exit" if name == "a.c" else "opari_py_f_exit"
    write(tmp_path / name, "".join(unit.format(each, probe if each in at_fault else "x") for each in range(12)) + main)
    command = ("gfortran", "-fopenmp", name, "-o", "app")
    lines = [4 * each + 3 for each in range(12)]

    def named(said, severity):
        return [int(line) for line in re.findall(rf"(?m)^{name}:(\d+):1: {severity}: 'flush'.*\[fallback\]$", said)]

    assert named(wrap(*command, cwd=tmp_path, status=1).stderr, "error") == [lines[each] for each in at_fault]
    assert not (tmp_path / "app").exists()
    said = wrap(*command, cwd=tmp_path, OPARI_PY_FALLBACK="1").stderr
    assert named(said, "warning") == [lines[each] for each in at_fault]
    assert visits(tmp_path, printed="") == {(name, line): 1 for each, line in enumerate(lines) if each not in at_fault}


def test_offloading_with_clang(tmp_path):
    source = "int main(void) {\nint x = 1;\n#pragma omp target map(x)\nx--;\nreturn x; }"
    folder = sh("clang-19", "-print-resource-dir", cwd=tmp_path).stdout.strip()
    offload = ["-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-Wl,-rpath,{folder}/../.."]
    wrap("clang-19", *offload, write(tmp_path / "a.c", source).name, "-o", "app", cwd=tmp_path)
    assert visits(tmp_path, printed="") == {("a.c", 3): 1}


def test_settings_and_options_choose_what_is_measured(project):
    write(project / "pyproject.toml", '[tool.opari-py]\ndisable = ["atomic"]\n')
    wrap("--exclude", "lib.c", "gcc", "-fopenmp", "src/main.c", "src/lib.c", "-o", "app", cwd=project)
    assert visits(project) == {("src/main.c", 10): 2}


def test_strict(tmp_path):
    write(tmp_path / "a.c", "void f(void) {\n#pragma omp barier\n}\n")
    assert "a.c:2:1: warning:" in wrap("gcc", "-c", "a.c", cwd=tmp_path).stderr
    assert "a.c:2:1: error:" in wrap("--strict", "gcc", "-c", "a.c", cwd=tmp_path, status=1).stderr


def test_a_missing_compiler(project):
    done = opari_py("wrap", "no-such-cc", "-c", "src/lib.c", cwd=project, status=127)
    assert done.stderr == "opari-py: error: cannot run 'no-such-cc': No such file or directory [no-compiler]\n"


FORTRAN_MODULE = """
    module counting
    contains
      subroutine count(n)
        include 'count.inc'
      end subroutine
    end module
"""
FORTRAN_MAIN = """
    #define TEAM parallel
    program main
      use counting
      n = 0
      !$omp TEAM
      call count(n)
      !$omp end TEAM
      print '(i1)', n
    end
"""


def test_fortran_modules_includes_and_macros(tmp_path):
    write(tmp_path / "src/counting.f90", FORTRAN_MODULE)
    write(tmp_path / "src/count.inc", "!$omp atomic\nn = n + 1\n")
    write(tmp_path / "src/main.F90", FORTRAN_MAIN)
    (tmp_path / "mod").mkdir()
    wrap("gfortran", "-fopenmp", "-Jmod", "-c", "src/counting.f90", cwd=tmp_path)
    wrap("gfortran", "-fopenmp", "-Imod", "-MD", "-c", "src/main.F90", cwd=tmp_path)
    wrap("gfortran", "-fopenmp", "main.o", "counting.o", "-o", "app", cwd=tmp_path)
    assert visits(tmp_path, printed="2\n") == {("src/count.inc", 1): 2, ("src/main.F90", 5): 2}
    assert {"src/main.F90", "mod/counting.mod"} <= set((tmp_path / "main.d").read_text().split())


def test_config_refuses_a_compiler_that_is_not_there(tmp_path):
    assert "[no-compiler]" in opari_py("config", "--libs", "--compiler", "mpicc-typo", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("name", "declared"),
    [
        ("a.f90", "!$omp threadprivate(i, j)"),
        ("a.f90", "!$OMP THREADPRIVATE (i, &\n  !$OMP& j)"),
        ("a.f", "c$omp threadprivate(i,\nc$omp& j)"),
    ],
)
def test_threadprivate_alone_does_not_load_the_instrumenter(tmp_path, name, declared):
    need("gfortran")
    for directive in ("", "!$omp barrier"):
        text = f"      subroutine a\n      integer, save :: i, j\n{declared}\n{directive}\n      end\n"
        (tmp_path / name).write_text(text)
        log = opari_py("wrap", "gfortran", "-fopenmp", "-c", name, cwd=tmp_path, PYTHONPROFILEIMPORTTIME=1).stderr
        assert ("opari_py.toolchain.staging" in log) == bool(directive)
        assert (b"opari_py_f_exit" in (tmp_path / "a.o").read_bytes()) == bool(directive)
