"""Every directive is measured, or the report names it."""

import json

import pytest
from support import invoke, need, opari_py, sh, write

from opari_py.model import census
from opari_py.toolchain.census_notes import with_census

EACH = """
    #pragma once
    static inline int members(void) {
        int n = 0, unused;
    #pragma omp parallel reduction(+ : n)
        n++;
        return n;
    }
"""
MAIN = """
    #include <each.h>
    int other(void);
    int main(void) {
    #pragma omp parallel
        ;
        return members() + other() != 4;
    }
"""
OTHER = "#include <each.h>\nint other(void) { return members(); }\n"
IN_HEADER = ("lib/each.h", 4, "parallel")


@pytest.fixture
def project(tmp_path):
    for name, text in (("lib/each.h", EACH), ("main.c", MAIN), ("other.c", OTHER)):
        write(tmp_path / name, text)
    return tmp_path


def wrap(*words, cwd, **env):
    need(next(word for word in words if word.startswith(("gcc", "g++", "gfortran", "clang", "flang"))))
    return opari_py("wrap", *words, cwd=cwd, **env).stderr


def ran(folder, program="./app"):
    sh(program, cwd=folder, OPARI_PY_OUT=folder / "run")
    return json.loads(invoke("report", "run", "--format", "json", cwd=folder).stdout)


def visits(report):
    return {(each["file"], each["line"]): each["visits"] for each in report["regions"]}


def counts(report):
    found = report["directives"]
    return found["measured"], found["total"], [(e["file"], e["line"], e["construct"]) for e in found["unmeasured"]]


def test_a_system_header_is_named_once(project):
    assert wrap("gcc", "-fopenmp", "-isystem", "lib", "-c", "main.c", "other.c", cwd=project) == ""
    wrap("gcc", "-fopenmp", "-s", "-Wl,--gc-sections", "main.o", "other.o", "-o", "app", cwd=project)
    assert counts(ran(project)) == (1, 2, [IN_HEADER])
    text = invoke("report", "run", cwd=project).stdout
    assert "1 of 2 directives measured. Left out:\n  lib/each.h:4 parallel: it is in a system header" in text


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_system_headers_are_measured_on_request_and_stay_quiet(project, compiler):
    words = (compiler, "-fopenmp", "-Wall", "-Werror", "-isystem", "lib", "main.c", "other.c", "-o", "app")
    if compiler == "gcc":
        write(project / "opari-py.toml", 'system-headers = ["lib/"]\n')
    else:
        words = ("--system-headers", "each.h", *words)
    assert wrap(*words, cwd=project) == ""
    report = ran(project)
    assert (counts(report), visits(report)) == ((2, 2, []), {("main.c", 4): 2, ("lib/each.h", 4): 4})


def test_a_namesake_of_a_system_header_is_measured(tmp_path):
    for name in ("library", "app"):
        write(tmp_path / name / "Makefile", "")
    write(tmp_path / "library/each.h", EACH)
    write(tmp_path / "app/each.h", "static void own(void) {\n#pragma omp flush\n}\n")
    write(tmp_path / "app/a.c", '#include <each.h>\n#include "each.h"\nint main(void) { own(); }\n')
    wrap("gcc", "-isystem", "../library", "a.c", "-o", "app", cwd=tmp_path / "app")
    assert counts(ran(tmp_path / "app")) == (1, 2, [("each.h", 4, "parallel")])


def test_a_program_whose_only_directive_is_left_out_says_so(tmp_path):
    write(tmp_path / "lib/each.h", "static void each(void) {\nOMP(omp parallel)\n;\n}\n")
    write(tmp_path / "a.c", "#define OMP(x) _Pragma(#x)\n#include <each.h>\nint main(void) { each(); }\n")
    assert wrap("--strict", "gcc", "-fopenmp", "-isystem", "lib", "a.c", "-o", "app", cwd=tmp_path) == ""
    sh("./app", cwd=tmp_path)
    assert not (tmp_path / "opari-py-runs").exists()
    assert counts(ran(tmp_path)) == (0, 1, [("lib/each.h", 2, "parallel")])
    advice = invoke("advise", "run", cwd=tmp_path).stdout
    assert "Parallel efficiency not known" in advice
    assert "Nothing to change" not in advice


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_census_outlives_link_time_optimisation_and_archives(project, compiler):
    flags = (compiler, "-fopenmp", "-flto")
    wrap(*flags, "-isystem", "lib", "-c", "main.c", "other.c", cwd=project)
    # ar may have no plugin for this Clang's bitcode.
    if compiler == "gcc":
        sh("ar", "rcs", "liball.a", "main.o", "other.o", cwd=project)
    wrap(*flags, *(("-L.", "-lall") if compiler == "gcc" else ("main.o", "other.o")), "-o", "app", cwd=project)
    assert counts(ran(project)) == (1, 2, [IN_HEADER])


@pytest.mark.parametrize(
    ("step", "link"),
    [
        ("true", "other.o"),
        ("ar rcT sub/libo.a other.o", "-flto sub/libo.a"),
        ("ar rc sub/libo.a other.o", "-flto -Lsub -l:libo.a"),
        ("ar rc sub/libo.a other.o", "-flto -Wl,--whole-archive,sub/libo.a,--no-whole-archive"),
        ("", "-flto part.o"),
    ],
)
def test_the_census_of_an_optimised_object_arrives_however_it_is_linked(project, step, link):
    write(project / "sub/main.c", "int other(void);\nint main(void) {\n#pragma omp barrier\nreturn !other(); }\n")
    wrap("gcc", "-fopenmp", "-flto", "-isystem", "lib", "-c", "other.c", cwd=project)
    if step:
        sh(*step.split(), cwd=project)
    else:
        assert wrap("gcc", "-flto", "-r", "other.o", "-o", "part.o", cwd=project) == ""
    wrap("gcc", "-fopenmp", "sub/main.c", *link.split(), "-o", "app", cwd=project)
    assert counts(ran(project)) == (1, 2, [IN_HEADER])


def test_a_file_whose_list_did_not_arrive_is_named(project):
    wrap("gcc", "-fopenmp", "-Ilib", "-S", "main.c", cwd=project)
    (project / "a,b").mkdir()
    wrap("gcc", "-fopenmp", "-Ilib", "main.s", "other.c", "-o", "app", cwd=project, TMPDIR=project / "a,b")
    assert ran(project)["directives"]["unlisted_files"] == ["main.c"]
    assert "measured; of main.c, which came without a list" in invoke("report", "run", cwd=project).stdout


def test_a_library_that_is_opened_and_closed_counts(project):
    host = """
        #include <dlfcn.h>
        int main(void) {
        #pragma omp barrier
            return dlclose(dlopen("./libother.so", RTLD_NOW));
        }
    """
    wrap("gcc", "-fopenmp", "-isystem", "lib", "-shared", "-fPIC", "other.c", "-o", "libother.so", cwd=project)
    wrap("gcc", "-fopenmp", write(project / "host.c", host).name, "-o", "app", cwd=project)
    assert counts(ran(project)) == (1, 2, [IN_HEADER])


def test_each_cause_has_its_status(tmp_path):
    source = """
        void broken(void) {
            int opari_py_exit = 0;
        #pragma omp flush
        }
        int main(void) {
            int n = 0;
        #pragma omp atomic
            n++;
        #pragma omp target
        #pragma omp parallel
            ;
        #pragma omp barier
        }
    """
    write(tmp_path / "a.c", source)
    words = ("--disable", "atomic", "gcc", "-fopenmp", "a.c", "-o", "app")
    wrap(*words, cwd=tmp_path, OPARI_PY_FALLBACK=1)
    found = ran(tmp_path)["directives"]
    statuses = {each["line"]: each["status"] for each in found["unmeasured"]}
    assert (found["measured"], statuses) == (1, {3: "skipped", 7: "disabled", 10: "enclosed", 12: "skipped"})


def test_a_fortran_file_that_falls_back_whole_is_named(tmp_path):
    write(tmp_path / "a.f90", "integer :: opari_py_f_exit\n!$omp flush\nend\n")
    wrap("gfortran", "-fopenmp", "-c", "a.f90", cwd=tmp_path, OPARI_PY_FALLBACK=1)
    wrap("gfortran", "-fopenmp", "a.o", "-o", "app", cwd=tmp_path)
    assert counts(ran(tmp_path)) == (0, 1, [("a.f90", 2, "flush")])


def test_advice_doubts_serial_time_beside_a_team_without_probes(project):
    late = "#include <each.h>\n#include <unistd.h>\nint other(void) { usleep(200000); return 2; }\n"
    write(project / "other.c", late)
    wrap("gcc", "-fopenmp", "-isystem", "lib", "main.c", "other.c", "-o", "app", cwd=project)
    ran(project)
    findings = json.loads(invoke("advise", "run", "--format", "json", cwd=project).stdout)["findings"]
    (serial,) = (each for each in findings if each["code"] == "serial-time")
    assert "this is not serial code" in serial["fix"]
    assert any("lib/each.h:4" in line for line in serial["evidence"])


def test_what_gcc_must_read_raw_names_headers_and_macros_and_no_dead_branch(project):
    dead = "#if 1 < 0\nvoid f(void) {\n#pragma omp flush\n}\n#endif\n"
    macro = '#define B _Pragma("omp barrier")\nvoid g(void) { B }\n'
    write(project / "other.c", OTHER + dead + macro)
    wrap("gcc", "-fopenmp", "-finput-charset=latin1", "-Ilib", "main.c", "other.c", "-o", "app", cwd=project)
    assert counts(ran(project)) == (1, 3, [IN_HEADER, ("other.c", 9, "barrier")])


def test_headers_are_measured_when_clang_offloads_but_not_what_a_device_calls(project):
    device = "static inline void bump(int *n) {\n#pragma omp atomic\n++*n;\n}\n"
    other = '#include <each.h>\n#include "bump.h"\nint other(void) { int n = 1;\n#pragma omp target map(n)\nbump(&n);\n'
    write(project / "bump.h", device)
    write(project / "other.c", other + "return n; }\n")
    need("clang-19")
    folder = sh("clang-19", "-print-resource-dir", cwd=project).stdout.strip()
    offload = ("-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-Wl,-rpath,{folder}/../..")
    assert wrap("clang-19", *offload, "-Ilib", "main.c", "other.c", "-o", "app", cwd=project) == ""
    report = ran(project)
    assert visits(report) == {("main.c", 4): 2, ("lib/each.h", 4): 2, ("other.c", 4): 1}
    assert counts(report) == (3, 4, [("bump.h", 2, "atomic")])


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        ("clang-19 -Xpreprocessor -fopenmp", ""),
        ("clang-19 -fopenmp", "#define W 4\nvoid f(int *a) {\n#pragma clang loop unroll_count(W)\nwhile (*a) a++; }\n"),
    ],
)
def test_headers_are_measured_whatever_clang_is_told(project, words, extra):
    write(project / "other.c", "#include <omp.h>\n" + OTHER + extra)
    assert wrap(*words.split(), "-Ilib", "-c", "main.c", "other.c", cwd=project) == ""
    wrap("clang-19", "-fopenmp", "main.o", "other.o", "-o", "app", cwd=project)
    assert visits(ran(project)) == {("main.c", 4): 2, ("lib/each.h", 4): 4}


def test_openmp_that_only_gccs_preprocessor_is_told_of_stays_on(project):
    wrap("gcc", "-Xpreprocessor", "-fopenmp", "-Ilib", "main.c", "other.c", "-lgomp", "-o", "app", cwd=project)
    assert visits(ran(project))["main.c", 4] == 2


def test_the_directives_of_a_modules_interface_are_named(tmp_path):
    write(tmp_path / "a.cppm", "export module a;\nexport void f() {\n#pragma omp flush\n}\n")
    write(tmp_path / "main.cpp", "import a;\nint main() {\n#pragma omp barrier\nf(); }\n")
    flags = ("clang++-19", "-std=c++20", "-fopenmp")
    wrap(*flags, "-c", "a.cppm", "-fmodule-output=a.pcm", cwd=tmp_path)
    wrap(*flags, "-fmodule-file=a=a.pcm", "main.cpp", "a.o", "-o", "app", cwd=tmp_path)
    assert counts(ran(tmp_path)) == (1, 2, [("a.cppm", 3, "flush")])


def test_coverage_names_the_source_and_its_lines(tmp_path):
    write(tmp_path / "m.c", "int main(void) {\n#pragma omp parallel\n;\n}\nint last(void) { return 0; }\n")
    words = (
        "clang-19",
        "-fopenmp",
        "-fprofile-instr-generate",
        "-fcoverage-mapping",
        "-Xclang",
        "-dump-coverage-mapping",
    )
    need("clang-19")

    def mapping(*command):
        return sh(*command, *words, "-c", "m.c", cwd=tmp_path).stdout.partition("last:")[2].splitlines()[1]

    assert mapping("opari-py", "wrap") == mapping()
    wrap(*words[:4], "-mllvm", "-enable-name-compression=false", "-S", "-emit-llvm", "m.c", cwd=tmp_path)
    (names,) = (line for line in (tmp_path / "m.ll").read_text().splitlines() if "__llvm_coverage_mapping =" in line)
    assert "m.c" in names
    assert "opari-py-" not in names.replace(str(tmp_path), "")


def test_a_header_that_makes_several_functions_has_a_region_in_each(tmp_path):
    write(tmp_path / "body.h", "void NAME(void) {\n#pragma omp parallel\n;\n}\n")
    write(tmp_path / "a.c", '#define NAME third\n#include "body.h"\n')
    twice = '#define NAME quick\n#include "body.h"\n#undef NAME\n#define NAME slow\n#include "body.h"\n'
    write(tmp_path / "m.c", twice + "void third(void);\nint main(void) { quick(); slow(); slow(); third(); }\n")
    wrap("gcc", "-fopenmp", "m.c", "a.c", "-o", "app", cwd=tmp_path)
    report = ran(tmp_path)
    assert {each["function"]: each["visits"] for each in report["regions"]} == {"quick": 2, "slow": 4, "third": 2}
    assert counts(report) == (1, 1, [])


def test_a_renamed_lock_routine_is_measured_where_that_name_holds(tmp_path):
    source = """
        use omp_lib, only: omp_init_lock, omp_lock_kind, grab => omp_set_lock, try => omp_test_lock
        integer(omp_lock_kind) :: l
        logical :: got
        call omp_init_lock(l)
        call grab(l)
        call inner
        call outer
        contains
        subroutine inner
          got = try(l)
        end subroutine
        end
        subroutine outer
          call grab(1)
        contains
          subroutine grab(n)
          end subroutine
        end
    """
    wrap("gfortran", "-fopenmp", write(tmp_path / "a.f90", source).name, "-o", "app", cwd=tmp_path)
    found = {each["line"]: each["construct"] for each in ran(tmp_path)["regions"]}
    assert found == {4: "omp_init_lock", 5: "omp_set_lock", 10: "omp_test_lock"}


def flang_flags(folder):
    need("flang-new-19")
    return ("-fopenmp", "-L" + sh("clang-19", "-print-resource-dir", cwd=folder).stdout.strip() + "/../..")


@pytest.mark.parametrize("compiler", ["gfortran", "flang-new-19"])
def test_fortran_includes_are_followed_wherever_they_lie(tmp_path, compiler):
    write(tmp_path / "src/p.F90", '#include "sub/outer.h"\ninclude "../up.inc"\n#if 0+0\n!$omp flush\n#endif\nend\n')
    write(tmp_path / "src/sub/outer.h", '#include "kinds.h"\n#include "inner.h"\n')
    write(tmp_path / "src/sub/kinds.h", "integer :: n\n")
    write(tmp_path / "src/sub/inner.h", "n = 0\n!$omp parallel\n!$omp end parallel\n")
    write(tmp_path / "up.inc", "include 'deep.inc'\n")
    write(tmp_path / "inc/deep.inc", "!$omp barrier\n")
    write(tmp_path / "Makefile", "")
    flags = flang_flags(tmp_path) if "flang" in compiler else ("-fopenmp",)
    wrap(compiler, *flags, "-Iinc", "src/p.F90", "-o", "app", cwd=tmp_path)
    report = ran(tmp_path)
    assert (visits(report), counts(report)) == ({("src/sub/inner.h", 2): 2, ("inc/deep.inc", 1): 1}, (2, 2, []))


def test_an_include_line_with_blanks_in_fixed_form_is_followed(tmp_path):
    write(tmp_path / "a.inc", "!$omp barrier\n")
    (tmp_path / "p.f").write_text("      in clude 'a.inc'\n      end\n")
    wrap("gfortran", "-fopenmp", "p.f", "-o", "app", cwd=tmp_path)
    assert visits(ran(tmp_path)) == {("a.inc", 1): 1}


CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(mixed CXX Fortran)
    add_library(vendor INTERFACE IMPORTED)
    target_include_directories(vendor INTERFACE ${CMAKE_SOURCE_DIR}/vendor)
    add_executable(app main.cpp sweep.F90)
    target_link_libraries(app vendor)
    target_precompile_headers(app PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_SOURCE_DIR}/each.hpp>")
    target_compile_options(app PRIVATE -fopenmp)
    target_link_options(app PRIVATE -fopenmp)
"""


@pytest.mark.parametrize(("cxx", "fortran"), [("g++", "gfortran"), ("clang++-19", "flang-new-19")])
def test_cmake_and_ninja_with_a_precompiled_header_an_imported_library_and_includes(tmp_path, cxx, fortran):
    need("cmake", "ninja", cxx, fortran)
    write(tmp_path / "CMakeLists.txt", CMAKE)
    write(tmp_path / "vendor/each.h", EACH)
    each = "#pragma once\n#include <each.h>\ntemplate <class F> void each(F f) {\n#pragma omp parallel\nf(); }\n"
    write(tmp_path / "each.hpp", each)
    main = (
        '#include "each.hpp"\nextern "C" void sweep_();\nint main() { each([] {}); sweep_(); return members() != 2; }\n'
    )
    write(tmp_path / "main.cpp", main)
    write(tmp_path / "sweep.F90", "subroutine sweep\n!$omp parallel\ninclude 'loop.inc'\n!$omp end parallel\nend\n")
    write(tmp_path / "loop.inc", "!$omp do\ndo i = 1, 4\nend do\n")
    launchers = [f"-DCMAKE_{language}_COMPILER_LAUNCHER=opari-py;wrap" for language in ("CXX", "Fortran")]
    libraries = flang_flags(tmp_path)[1] if "flang" in fortran else ""
    sh("cmake", "-GNinja", "-Bb", *launchers, cwd=tmp_path, CXX=cxx, FC=fortran, LDFLAGS=libraries)
    assert "opari-py" not in sh("ninja", "-C", "b", cwd=tmp_path).stdout.replace(str(tmp_path), "")
    report = ran(tmp_path, "b/app")
    assert visits(report) == {("each.hpp", 4): 2, ("sweep.F90", 2): 2, ("loop.inc", 1): 2}
    assert counts(report) == (3, 4, [("vendor/each.h", 4, "parallel")])
    assert "no work to do" in sh("ninja", "-C", "b", cwd=tmp_path).stdout


@pytest.mark.parametrize(("target", "sections"), [("i686-linux", 1), ("powerpc64-linux", 1), ("x86_64-linux", 65300)])
def test_readelf_finds_the_note_in_any_kind_of_object(tmp_path, target, sections):
    need("clang-19")
    write(tmp_path / "a.s", "".join(f".section .s{number}\n" for number in range(sections)))
    sh("clang-19", f"--target={target}", "-c", "a.s", cwd=tmp_path)
    marked = with_census((tmp_path / "a.o").read_bytes(), [census.Counted("a.c", 1, "flush")])
    (tmp_path / "a.o").write_bytes(marked)
    done = sh("readelf", "--notes", "a.o", cwd=tmp_path)
    assert (done.stderr, b'["a.c",[[1,"flush"]]]'.hex(" ") in done.stdout) == ("", True)


@pytest.mark.parametrize("damage", [b"[[[[", b"\xff\xff\xff\xff"])
def test_a_damaged_census_is_named_and_the_run_opens(tmp_path, damage):
    wrap("gcc", write(tmp_path / "a.c", "int main(void) {\n#pragma omp flush\n}\n").name, "-o", "app", cwd=tmp_path)
    ran(tmp_path)
    (profile,) = (tmp_path / "run").glob("*.profile")
    profile.write_bytes(profile.read_bytes().replace(b'["a.', damage))
    report = json.loads(invoke("report", "run", "--format", "json", cwd=tmp_path).stdout)
    assert (report["directives"], [each["code"] for each in report["problems"]]) == (None, ["damaged-file"])
    assert visits(report) == {("a.c", 2): 1}
