"""What a compilation database says of each file."""

import json
import shlex

import pytest
from support import need, opari_py, report, sh, write

from opari_py.instrument.selection import Selection
from opari_py.languages.branches import decide_branches
from opari_py.settings import Settings
from opari_py.sources import stamp_cache
from opari_py.sources.mirror import write_mirror
from opari_py.sources.walking import read_tree
from opari_py.toolchain.compile_commands import read_compilations
from opari_py.toolchain.source_tree import as_built

DATABASE = ("--compile-commands", "build/compile_commands.json")
BRANCHES = """
    program p
      integer :: i, s
      s = 0
    #ifdef WIDE
      !$omp parallel do reduction(+:s)
      do i = 1, 100
    #else
      !$omp parallel do reduction(+:s)
      do i = 1, 10
    #endif
        s = s + i
      end do
    #if defined(WIDE) && LEVEL > 1
      !$omp parallel
      !$omp end parallel
    #endif
      print *, s
    end
"""


def database(folder, *commands):
    """Each command runs in `build`, and ends with its source."""
    entries = [{"directory": ".", "command": each, "file": each.split()[-1]} for each in commands]
    return str(write(folder / "build/compile_commands.json", json.dumps(entries, indent=1)))


def listed(folder, *arguments):
    return json.loads(opari_py("regions", "src", "--format", "json", *arguments, cwd=folder).stdout)["directives"]


@pytest.mark.parametrize(
    ("command", "language", "length"),
    [
        ("gfortran -c a.F", "fortran-fixed", 72),
        ("gfortran -free -ffixed-line-length-none a.F", "fortran-fixed", 0),
        ("ccache gfortran -ffixed-form -ffree-form -ffree-line-length-80 a.F", "fortran-free", 80),
        ("flang -ffixed-line-length=132 a.f", "fortran-fixed", 132),
        ("ifx -FR a.F", "fortran-free", None),
        ("ifx -extend-source a.f", "fortran-fixed", 132),
        ("ifx -extend-source 80 -fixed a.f90", "fortran-fixed", 80),
        ("nvfortran -Mfreeform a.F", "fortran-free", None),
        ("ftn -f free a.F", "fortran-free", None),
        ("xlf -qfixed=100 a.f90", "fortran-fixed", 100),
        ("mpif90 @flags a.F", "fortran-free", None),
        ("gfortran -x f95 a.txt", "fortran-free", None),
        ("g++ -x c++ a.inc", "c", None),
    ],
)
def test_flags_give_the_language_and_line_length(command, language, length, tmp_path):
    write(tmp_path / "build/flags", "-ffree-form")
    (compilation,) = read_compilations(database(tmp_path, command)).values()
    assert (compilation.language, compilation.line_length) == (language, length)


@pytest.mark.parametrize(
    ("flags", "lines", "total"), [("-DWIDE -D LEVEL=2", [5, 14], 5050), ("-DWIDE -UWIDE", [8], 55)]
)
def test_the_mirror_is_for_the_build_that_the_database_describes(flags, lines, total, tmp_path):
    need("gfortran")
    write(tmp_path / "src/a.F", BRANCHES)
    database(tmp_path, f"gfortran -fopenmp -ffree-form {flags} -c ../src/a.F")
    ids = {each["line"]: each["id"] for each in listed(tmp_path, "--fortran-form", "free")}
    assert [(each["id"], each["status"]) for each in listed(tmp_path, *DATABASE)] == [
        (ids[line], "measured") for line in lines
    ]
    opari_py("instrument", "src", *DATABASE, cwd=tmp_path)
    libraries = shlex.split(opari_py("config", "--libs", cwd=tmp_path).stdout)
    build = ("gfortran", "-fopenmp", "-ffree-form", "instrumented/a.F", *libraries)
    sh(*build, *flags.split(), cwd=tmp_path)
    assert int(sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run").stdout) == total
    assert {each["line"]: each["visits"] for each in report(tmp_path / "run")["regions"]} == dict.fromkeys(lines, 2)
    other = () if total == 5050 else ("-DWIDE",)
    assert "for other macros" in sh(*build, *other, cwd=tmp_path, status=1).stderr


def test_a_c_mirror_whose_probes_suit_every_build_takes_other_macros(tmp_path):
    team = "#pragma omp parallel\n  n = 1;\n"
    write(tmp_path / "src/a.c", f"int main(void) {{\n  int n;\n#if A\n{team}#else\n{team}#endif\n  return n - 1;\n}}\n")
    database(tmp_path, "gcc -DA ../src/a.c")
    assert [each["line"] for each in listed(tmp_path, *DATABASE)] == [4]
    opari_py("instrument", "src", *DATABASE, cwd=tmp_path)
    flags = shlex.split(opari_py("config", "--cflags", "--libs", cwd=tmp_path).stdout)
    for macro in ("-DA", "-UA"):
        sh("gcc", "-fopenmp", macro, "instrumented/a.c", *flags, cwd=tmp_path)
        sh("./a.out", cwd=tmp_path, OPARI_PY_OUT=f"run{macro}")
    assert [each["line"] for each in report(tmp_path / "run-DA")["regions"]] == [4]


def kept(folder, text, *flags):
    """The lines of capitals that stay, when the file is compiled once with each of `flags`."""
    (compilation,) = read_compilations(database(folder, *(f"gcc {each} a.c" for each in flags))).values()
    decided = decide_branches(text, compilation.macros, is_fortran=False).text
    assert len(decided) == len(text)
    return [line for line in decided.split("\n") if line.isalpha()]


@pytest.mark.parametrize(
    "condition",
    [
        *("A", "B", "Z", "NONE", "!defined Z", "defined(B) && !defined(U)", "B * 2 == 2 + 3 * 2", "SUM * 2 == 3"),
        *("A < B == 1", "B & 4 == 4", "-A < 0", "0x10 == 020 && 16L > B", "_HIDDEN && NONE", "defined _OPENMP"),
        *("A || _HIDDEN ||\\\n 0", "defined F /* a comment */", "(B | 1) ^ 5"),
    ],
)
def test_conditions_are_decided_as_the_compiler_decides_them(condition, tmp_path):
    flags = "-fopenmp -DA -DB=4 -DZ=0 -DU -UU -DSUM=1+1 '-DF(x)=x'"
    text = f"#if {condition}\nYES\n#elif A\n#ifdef NONE\nNEVER\n#else\nNO\n#endif\n#else\nLAST\n#endif\n"
    source = write(tmp_path / "a.c", text)
    assert (
        kept(tmp_path, text, flags) == sh("gcc", "-E", "-P", *shlex.split(flags), source, cwd=tmp_path).stdout.split()
    )


@pytest.mark.parametrize(
    ("before", "condition", "flags"),
    [
        ("", "__GNUC__", [""]),
        ("", "_OPENMP > 201500", ["-fopenmp"]),
        ("", "F(1)", ["'-DF(x)=x'"]),
        ('#include "config.h"', "A", [""]),
        ("", "A", ["-include config.h"]),
        ("", "A", ["@missing"]),
        ("#if __GNUC__\n#undef A\n#endif", "A", ["-DA"]),
        ("", "defined A", ["-DA", ""]),
        ("", "A == 1", ["-DA=1", "-DA=2"]),
    ],
)
def test_a_condition_that_the_commands_do_not_settle_keeps_both_branches(before, condition, flags, tmp_path):
    assert kept(tmp_path, f"{before}\n#if {condition}\nYES\n#else\nNO\n#endif\n", *flags) == ["YES", "NO"]


def test_the_line_length_decides_what_a_directive_says(tmp_path):
    write(tmp_path / "src/a.f", f"c\n{'c$omp parallel':72} private(i)\nc$omp end parallel\n      end\n")
    for flags, clauses in (("", []), ("-ffixed-line-length-132", ["private(i)"])):
        database(tmp_path, f"gfortran {flags} ../src/a.f")
        assert [(each["clauses"], each["reason"]) for each in listed(tmp_path, *DATABASE)] == [(clauses, None)]


def test_remembered_results_yield_to_another_form_or_other_macros(tmp_path, monkeypatch):
    monkeypatch.setattr(stamp_cache, "_SETTLED_NS", 0)
    write(tmp_path / "src/a.F", BRANCHES)

    def mirrored(flags=None, form=()):
        path = flags and database(tmp_path, f"gfortran {flags} ../src/a.F")
        tree = as_built(read_tree([str(tmp_path / "src")]), Settings(fortran_form=form), path)
        done = write_mirror(tree, str(tmp_path / "out"), Selection())
        return done.written, done.measured

    assert [mirrored(), mirrored(form=(("*", "free"),))] == [(1, 0), (1, 3)]
    wide = "-ffree-form -DWIDE -DLEVEL=2"
    assert [mirrored(wide), mirrored(wide), mirrored("-ffree-form")] == [(1, 2), (0, 2), (1, 1)]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"directory": ".", "file": "a.c"}, "not a list of entries"),
        ({"directory": ".", "file": "a.c", "arguments": "gcc a.c"}, "not a list of entries"),
        ({"directory": ".", "file": "a.c", "command": "gcc 'a.c"}, "no closing quotation"),
    ],
)
def test_a_bad_entry_is_named_with_its_line(entry, cause, tmp_path):
    good = {"directory": ".", "file": "a.c", "arguments": ["gcc", "a.c"]}
    write(tmp_path / "db.json", f"[\n{json.dumps(good)},\n{json.dumps(entry)}\n]")
    error = opari_py("regions", ".", "--compile-commands", "db.json", cwd=tmp_path, status=2).stderr
    assert error.startswith(f"db.json:3:1: error: {cause}") and "see entry 2" in error


def test_a_database_for_other_sources_gets_a_warning(tmp_path):
    write(tmp_path / "src/a.c", "int a;\n")
    database(tmp_path, "gcc elsewhere/a.c")
    assert "[unused-database]" in opari_py("regions", "src", *DATABASE, cwd=tmp_path).stderr
