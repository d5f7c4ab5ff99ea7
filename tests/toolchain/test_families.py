"""Other compilers than GCC and Clang. Scripts, as strict as the manuals, play those that cannot be had."""

import json
import shutil

import pytest
from support import invoke, need, opari_py, region, sh, write

from opari_py.toolchain.command import Command

# Each has its answer to --version, the real compiler, and the cases of a shell's `case` for its own options.
# `skip` drops an option with its value. Any option but these and -c, -o, -I, -L, -l and -D is refused.
STAND_INS = {
    "ifx": (
        "ifx (IFX) 2025.0.4 20241205",
        "gfortran",
        """-qopenmp) add -fopenmp;; -u) add -fimplicit-none;; -fpp) add -cpp;; -free) add -ffree-form;;
        -warn) case $1 in all|none) shift;; esac;; -module) add "-J$1"; shift;; -assume) shift;; -xHost|-g) ;;
        -syntax-only) add -fsyntax-only;; -E|-w|-Wl,*) add "$word";;""",
    ),
    "crayftn": (
        "Cray Fortran : Version 17.0.1",
        "gfortran",
        """-homp) add -fopenmp;; -h) [ "$1" = omp ] && add -fopenmp; shift;; -F|-g) ;; -r|-M|-x|-O) shift;;
        -f) add "-f$1-form"; shift;; -N) add "-ffixed-line-length-$1"; shift;; -eT) add -cpp;; -Wl,*) add "$word";;""",
    ),
    "nvfortran": (
        "nvfortran 24.7-0 64-bit target\nNVIDIA Compilers and Tools",
        "gfortran",
        """-mp) add -fopenmp;; -Mfree) add -ffree-form;; -tp) shift;; -g) ;; -E|-w|-Wl,*) add "$word";;""",
    ),
    "nvc": (
        "nvc 24.7-0 64-bit target\nNVIDIA Compilers and Tools",
        "gcc",
        """-mp) add -fopenmp;; -tp) shift;; -g) ;; -E|-w|-Werror|-Wl,*) add "$word";;
        -Minstrument=functions) add -finstrument-functions;;""",
    ),
    "icc": (
        "icc (ICC) 2021.10.0 20230609",
        "gcc",
        """-qopenmp) add -fopenmp;; -fp-model) shift;; -xHost|-g) ;;
        -E|-w|-Wl,*|-iquote*|-Wno-unknown-pragmas|-fsyntax-only) add "$word";;""",
    ),
    "oddcc": ("Odd C 1.0", "gcc", "-threads) add -fopenmp;; -x) add -x $1; shift;; -Werror|-g) ;;"),
    "oddfc": ("Odd Fortran 1.0", "gfortran", "-threads) add -fopenmp;; -u|-g) ;;"),
}
DRIVER = """#!/bin/bash
words=(); add() {{ words+=("$@"); }}
while [ $# -gt 0 ]; do
    word=$1; shift
    case $word in
        --version) echo asked >> "$0.log"; echo '{banner}'; exit;;
        {cases}
        -o) add -o "$1"; shift;;
        -c|-[ILlD]?*|[!-]*) add "$word";;
        *) echo "unknown option $word" >&2; exit 1;;
    esac
done
exec {real} "${{words[@]}}"
"""
FORTRAN = "      program p\n      include 'team.inc'\n      end\n"
SOURCES = {
    "team.inc": "!$omp parallel\n!$omp end parallel\n",
    "x.f90": FORTRAN,
    "x.F90": FORTRAN,
    "free.f": "program p\n  !$omp parallel\n  !$omp end parallel\nend\n",
    "wide.f": f"!$omp parallel{' ' * 70}default(none)\n!$omp end parallel\n      end\n",
    "beside.h": "#define ZERO 0\n",
    "x.c": '#include "beside.h"\nint main(void) {\n#pragma pomp inst begin(all)\n#pragma omp parallel\n;\n'
    "#pragma pomp inst end(all)\nreturn ZERO; }\n",
}


def stand_in(folder, kind, name=None):
    banner, real, cases = STAND_INS[kind]
    path = write(folder / (name or kind), DRIVER.format(banner=banner, real=real, cases=cases))
    path.chmod(0o755)
    for source, text in SOURCES.items():
        (folder / "src").mkdir(exist_ok=True)
        (folder / "src" / source).write_text(text)
    return path


def ran(folder):
    sh("./app", cwd=folder, OPARI_PY_OUT="run")
    return json.loads(invoke("report", "run", "--format", "json", cwd=folder).stdout)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("ifx", "ifx -qopenmp -g -xHost -assume byterecl -u src/x.f90"),
        ("ifx", "ifx -qopenmp -warn all -free -warn src/free.f"),
        ("crayftn", "ftn -h omp -g -F src/x.F90"),
        ("crayftn", "ftn -homp -r m -M 878 -x ivdep -f free src/free.f"),
        ("crayftn", "crayftn -homp -N 132 src/wide.f"),
        ("nvfortran", "ftn -mp -g -tp host -Mfree src/free.f"),
        ("nvc", "nvc -mp -g -Werror src/x.c"),
        ("icc", "cc -qopenmp -g -xHost -fp-model precise src/x.c"),
        ("oddcc", "oddcc -threads -g -Werror src/x.c"),
        ("oddfc", "oddfc -threads -g -u src/x.f90"),
    ],
)
def test_a_strict_driver_builds_a_measured_program(tmp_path, kind, line):
    name, *words = line.split()
    assert opari_py("wrap", stand_in(tmp_path, kind, name), *words, "-o", "app", cwd=tmp_path).stderr == ""
    assert region(ran(tmp_path), "parallel")["visits"] == 2


def test_an_include_file_with_a_namesake_is_left_to_the_compiler(tmp_path):
    write(tmp_path / "other/team.inc", "stop 1\n")
    opari_py("wrap", stand_in(tmp_path, "nvfortran"), "-mp", "-Iother", "src/x.f90", "-o", "app", cwd=tmp_path)
    (left_out,) = ran(tmp_path)["directives"]["unmeasured"]
    assert (left_out["file"], "same name" in left_out["reason"]) == ("src/team.inc", True)


def test_functions_are_asked_for_in_the_compilers_words(tmp_path):
    opari_py("wrap", "--functions", stand_in(tmp_path, "nvc"), "-mp", "src/x.c", "-o", "app", cwd=tmp_path)
    assert region(ran(tmp_path), "function")["name"] == "main"
    done = opari_py("wrap", "--functions", stand_in(tmp_path, "oddcc"), "-c", "src/x.c", cwd=tmp_path)
    assert "[no-function-hooks]" in done.stderr


def test_a_compiler_is_asked_again_only_when_it_may_have_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("OPARI_PY_CACHE", str(tmp_path / "cache"))
    ftn = stand_in(tmp_path, "crayftn", "ftn")

    def family_and_questions():
        return Command([str(ftn)], may_ask=True).family.name, (tmp_path / "ftn.log").read_text().count("asked")

    assert family_and_questions() == family_and_questions() == ("Cray Fortran", 1)
    monkeypatch.setenv("PE_ENV", "INTEL")
    assert family_and_questions() == ("Cray Fortran", 2)
    stand_in(tmp_path, "ifx", "ftn")
    assert family_and_questions() == ("Intel Fortran", 3)


@pytest.mark.parametrize(
    ("line", "family", "makes_code", "links", "output"),
    [
        ("aarch64-linux-gnu-gfortran-12 -u symbol a.o -odir", "GCC", True, True, "dir"),
        ("flang-new-19 -module-dir m -c a.f90", "Flang", True, False, None),
        ("amdclang++ --offload-arch=gfx90a -r a.o -o b.o", "AMD", True, False, "b.o"),
        ("ifort -fpp -P a.F90 -o a.i90", "Intel Fortran", False, False, "a.i90"),
        ("ifort -onetrip a.f", "Intel Fortran", True, True, None),
        ("nvfortran -F a.F90", "NVIDIA HPC", False, False, None),
        ("crayftn -emP a.F90", "Cray Fortran", False, False, None),
        ("crayftn -e Z -r m a.F90", "Cray Fortran", True, True, None),
        ("nvcc -dlink a.o -odir out -o link.o", "nvcc", True, False, "link.o"),
        ("nvcc -ptx a.cu", "nvcc", False, False, None),
    ],
)
def test_what_a_command_does(line, family, makes_code, links, output):
    command = Command(line.split())
    assert (command.family.name, command.makes_code, command.links) == (family, makes_code, links)
    assert command.output == output


def test_real_scripts_are_known_by_their_answers():
    need("mpif90")
    assert {Command([name], may_ask=True).family.name for name in ("cc", "c++", "mpif90")} == {"GCC"}


CUDA = """
    #include <cstdio>
    #include "both.h"
    BOTH void add(int *n) {
    #pragma omp atomic
        ++*n;
    }
    __global__ void kernel(int *n) { add(n); }
    int main(int count, char **) {
        int n = 0;
        if (count > 1) kernel<<<1, 1>>>(&n);
    #pragma omp parallel
        add(&n);
        printf("%d\\n", n);
    }
"""


@pytest.mark.skipif(not shutil.which("nvcc"), reason="CUDA is not installed")
def test_nvcc_measures_the_host_and_leaves_the_device_alone(tmp_path):
    write(tmp_path / "src/both.h", "#define BOTH __host__ __device__\n")
    write(tmp_path / "src/a.cu", CUDA)
    words = ("nvcc", "-Xcompiler", "-fopenmp", "-arch", "sm_80", "--keep", "-c", "src/a.cu")
    sh(*words, cwd=tmp_path)
    plain = (tmp_path / "a.ptx").read_text()
    assert opari_py("wrap", *words, cwd=tmp_path).stderr == ""
    assert (tmp_path / "a.ptx").read_text() == plain
    assert opari_py("wrap", "nvcc", "-arch", "sm_80", "a.o", "-lgomp", "-o", "app", cwd=tmp_path).stderr == ""
    assert {each["line"]: each["visits"] for each in ran(tmp_path)["regions"]} == {4: 2, 11: 2}


def test_wrapped_twice_is_wrapped_once(tmp_path):
    write(tmp_path / "a.c", "int main(void) {\n#pragma omp parallel\n{\n#pragma omp barrier\n#pragma omp flush\n}}\n")
    write(tmp_path / "cc", '#!/bin/sh\nexec opari-py wrap gcc "$@"\n').chmod(0o755)
    words = ("--disable", "flush", "opari-py", "wrap", "--disable", "barrier", "./cc", "-fopenmp", "a.c", "-o", "app")
    assert opari_py("wrap", *words, cwd=tmp_path).stderr == ""
    assert [(each["construct"], each["visits"]) for each in ran(tmp_path)["regions"]] == [("parallel", 2)]


def test_an_unknown_compiler_is_not_told_that_our_object_is_c(tmp_path):
    opari_py("wrap", stand_in(tmp_path, "oddcc"), "-threads", "-x", "c", "src/x.c", "-o", "app", cwd=tmp_path)
    assert ran(tmp_path)["directives"]["measured"] == 2


def test_sources_of_one_command_keep_their_own_includes_if_the_compiler_tries_folders_first(tmp_path):
    # It compiles each source from a folder of its own, so that only -I finds an include.
    script = """#!/bin/bash
        for word; do case $word in *.f90) cp "$word" apart; word=apart/${word##*/};; esac; words+=("$word"); done
        exec gfortran "${words[@]}"
    """
    write(tmp_path / "nvfortran", script).chmod(0o755)
    (tmp_path / "apart").mkdir()
    for name in "ab":
        write(tmp_path / f"{name}.f90", f"subroutine {name}\ninclude '{name}.inc'\nend\n")
        write(tmp_path / f"{name}.inc", f"!$omp barrier\nprint *, '{name}'\n")
    write(tmp_path / "main.f90", "call a\ncall b\nend\n")
    opari_py("wrap", "./nvfortran", "-fopenmp", "a.f90", "b.f90", "main.f90", "-o", "app", cwd=tmp_path)
    assert sh("./app", cwd=tmp_path).stdout.split() == ["a", "b"]


def test_nvcc_puts_objects_in_its_output_folder():
    command = Command(["nvcc", "-c", "-odir", "out", "src/x.cu"])
    assert command.output_of(command.inputs[0]) == "out/x.o"


def test_an_unknown_compiler_that_preprocesses_has_its_headers_directives_named(tmp_path):
    write(tmp_path / "oddcc", '#!/bin/sh\n[ "$1" = --version ] || exec gcc "$@"\n').chmod(0o755)
    write(tmp_path / "a.h", "static void flush(void) {\n#pragma omp flush\n}\n")
    write(tmp_path / "a.c", '#include <omp.h>\n#include "a.h"\nint main(void) {\n#pragma omp barrier\nflush(); }\n')
    opari_py("wrap", "./oddcc", "-fopenmp", "a.c", "-o", "app", cwd=tmp_path)
    found = ran(tmp_path)["directives"]
    assert (found["measured"], [each["file"] for each in found["unmeasured"]]) == (1, ["a.h"])
