"""`opari-py opari2` beside the real OPARI2, with its test library and with EZTrace."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import GCC, OPARI_PY, ROOT, need, opari_py, sh, write

PROGRAMS = Path(__file__).parent / "programs"
OURS = (OPARI_PY, "opari2")
# As Score-P does: the test library's lazy start fails inside target regions.
START = "void POMP2_Init(void);\n__attribute__((constructor)) static void start(void) { POMP2_Init(); }\n"
ONE_REGION = "int main(void) {\n#pragma omp parallel\n{\n#pragma omp task untied\n;\n}\n}\n"


@pytest.fixture(autouse=True)
def tools():
    need("opari2", "opari2-config", "gcc", "g++", "gfortran")


def link(folder, compiler, *objects):
    write(folder / "start.c", START)
    sh("sh", "-c", f"nm {' '.join(objects)} | $(opari2-config --region-initialization) > init.c", cwd=folder)
    sh("gcc", "-c", "init.c", "start.c", cwd=folder)
    sh(compiler, "-fopenmp", *objects, "init.o", "start.o", "-lpomp", "-lm", "-o", "app", cwd=folder)


def build(tool, source, *options, flags=()):
    folder, compiler = source.parent, GCC[source.suffix.lower()]
    sh(*tool, *options, source.name, f"modified{source.suffix}", cwd=folder)
    sh(
        compiler,
        "-fopenmp",
        "-cpp" if compiler == "gfortran" else "-O0",
        *flags,
        "-c",
        f"modified{source.suffix}",
        cwd=folder,
    )
    link(folder, compiler, "modified.o")


def events(folder, threads=1):
    """In order for one thread; for more, without what depends on scheduling."""
    done = sh("./app", cwd=folder, OMP_NUM_THREADS=threads)
    lines = done.stderr.splitlines()
    return done.stdout, lines if threads == 1 else sorted(re.sub(r"\d+", "", line) for line in lines)


def program(folder, name):
    folder.mkdir(exist_ok=True)
    return Path(shutil.copy(PROGRAMS / ("events.c" if ".c" in name else "events.f90"), folder / name))


def contexts(folder, name):
    """Of each region: its type, and the lines where it starts and ends."""
    text = re.sub(r'"//&?\s*&?"', "", (folder / f"{name}.opari.inc").read_text())
    return sorted(re.findall(r"regionType=(\w+)\*sscl=[^*]*?:(\d+:\d+)\*escl=[^*]*?:(\d+:\d+)", text))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("events.c", ()),
        ("events.cpp", ("--omp-task-untied=keep",)),
        ("events.f90", ()),
        ("events.f", ("--nosrc",)),
        ("events.c", ("--disable=omp:atomic,critical,locks,task+pomp",)),
        ("events.c", ("--disable=pomp+omp",)),
        ("events.c", ("--disable=omp:tasks",)),
    ],
)
def test_the_events_are_those_of_opari2(name, options, tmp_path):
    theirs, ours = program(tmp_path / "theirs", name), program(tmp_path / "ours", name)
    build(("opari2",), theirs, *options)
    build(OURS, ours, *options)
    for threads in (1, 2):
        assert events(ours.parent, threads) == events(theirs.parent, threads)
    assert "  0: fork  parallel" in events(ours.parent)[1]
    if "--disable=pomp+omp" not in options:
        assert contexts(ours.parent, name) == contexts(theirs.parent, name)


@pytest.mark.parametrize("disabled", ["omp:all", "pomp+omp:all"])
def test_what_score_p_passes_for_code_without_openmp(disabled, tmp_path):
    program(tmp_path, "events.c")
    sh(*OURS, f"--disable={disabled}", "--omp-tpd-mangling=clang", "events.c", "out.c", cwd=tmp_path)
    calls = set(re.findall(r"(POMP2_(?!Handle)\w+) *\(", (tmp_path / "out.c").read_text()))
    user_calls = {f"POMP2_{name}" for name in ("Init", "On", "Off", "Begin", "End")}
    assert calls == (set() if "pomp" in disabled else user_calls)


# Cases that OPARI2 2.0.7 refuses or breaks, one of each kind. Each checks its own result.
BROKEN_BY_OPARI2 = [
    "attribute_directives.cpp",
    "cancellation.c",
    "dangling_else.c",
    "default_none_nesting.c",
    "doacross_ordered.c",
    "feature_macro_before_includes.c",
    "firstprivate_with_lastprivate.c",
    "constexpr_and_inline_functions.cpp",
    "target_host_fallback.c",
    "utf8_byte_order_mark.c",
    "end_atomic.f90",
    "fixed_blanks_inside_keywords.f",
    "fixed_shared_label_do.f",
    "implicit_typing_with_if_clause.f90",
    "pure_and_elemental_simd.f90",
    "for_simd_in_a_team.c",
    "do_simd_in_a_team.f90",
    "semicolons_and_upper_case.f90",
]
HARD = [
    *(ROOT / "tests/cases" / name for name in BROKEN_BY_OPARI2),
    # The test library aborts if a program has only user regions.
    *sorted(path for path in (ROOT / "tests/fortran/programs").iterdir() if path.stem != "user_regions"),
]


@pytest.mark.parametrize("case", HARD, ids=lambda path: path.name)
def test_hard_cases_print_the_same(case, tmp_path):
    source = Path(shutil.copy(case, tmp_path))
    sh(GCC[source.suffix.lower()], "-fopenmp", source.name, "-lm", "-o", "plain", cwd=tmp_path)
    build(OURS, source)
    assert events(tmp_path, 2)[0] == sh("./plain", cwd=tmp_path).stdout


def test_the_way_score_p_calls_it(tmp_path):
    write(tmp_path / "loop.h", '#define SPREAD _Pragma("omp parallel for")\n')
    write(tmp_path / "a.c", '#include "loop.h"\nint main(void) {\nSPREAD\nfor (int i = 0; i < 2; i++);\n}\n')
    head = '#include <stdint.h>\n#include <opari2/pomp2_lib.h>\n___POMP2_INCLUDE___\n#line 1 "a.c"\n'
    write(tmp_path / "a.input.c", head + (tmp_path / "a.c").read_text())
    sh("gcc", "-fopenmp", "-E", "a.input.c", "-o", "a.prep.c", cwd=tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / "opari2").symlink_to(OPARI_PY)
    sh("./opari2", "--omp-task-untied=keep", "--preprocessed", "--disable=pomp", "a.prep.c", "out/a.c", cwd=tmp_path)
    sh("gcc", "-fopenmp", "-Wall", "-Werror", "-c", "out/a.c", cwd=tmp_path)
    link(tmp_path, "gcc", "a.o")
    assert "  0: enter for" in events(tmp_path)[1]
    assert f"sscl={tmp_path}/a.c:3:3" in (tmp_path / "out/a.prep.c.opari.inc").read_text()
    assert sh("./opari2", "--version", cwd=tmp_path).stdout.split()[2].startswith("2.")


def test_the_way_tau_calls_it_for_c_with_fortran(tmp_path):
    write(
        tmp_path / "a.c",
        "long pomp_tpd_;\n#pragma omp threadprivate(pomp_tpd_)\nlong get_(void) { return pomp_tpd_; }\n"
        "void set_(void) { pomp_tpd_ = 7; }\n",
    )
    write(
        tmp_path / "b.c",
        "long get_(void);\nint team_(void) {\nint n = 0;\n#pragma omp parallel reduction(+:n)\n"
        "n += get_();\nreturn n;\n}\n",
    )
    name = f"{'a_long_name_' * 6}.f"
    (tmp_path / name).write_text(
        "      integer*8 get\n      integer team\n      call set\n      n = 0\nc$omp parallel reduction(+:n)\n"
        "      n = n + get()\nc$omp end parallel\n      call set\n      print *, n, team()\n      end\n"
    )
    for source, output in (("b.c", "b.pomp.c"), (name, "c.pomp.f")):
        sh(*OURS, "--nosrc", "--nodecl", "--tpd", "--tpd-mangling=gnu", source, output, cwd=tmp_path)
        assert not re.search(r"(?m)^#(line)? \d", (tmp_path / output).read_text())
    sh("gfortran", "-fopenmp", "-c", "a.c", "b.pomp.c", "c.pomp.f", cwd=tmp_path)
    link(tmp_path, "gfortran", "a.o", "b.pomp.o", "c.pomp.o")
    assert events(tmp_path, 2)[0].split() == ["14", "14"]


@pytest.mark.parametrize(
    ("name", "options", "output"),
    [
        ("a.c", (), "a.mod.c"),
        ("a.f90", (), "a.mod.F90"),
        ("a.f", ("--nosrc",), "a.mod.f"),
        ("a.x", ("--c++",), "a.mod.x"),
    ],
)
def test_default_names_and_reproducible_output(name, options, output, tmp_path):
    write(tmp_path / name, ONE_REGION if ".f" not in name else "!$omp parallel\n!$omp end parallel\n      end\n")
    written = []
    for _ in range(2):
        sh(*OURS, *options, name, cwd=tmp_path)
        written.append({path.name: path.read_bytes() for path in tmp_path.iterdir()})
    assert set(written[0]) == {name, output, f"{name}.opari.inc"}
    assert b"POMP2_Parallel_fork" in written[0][output]
    assert written[0] == written[1]


@pytest.mark.parametrize(
    ("option", "event", "message"),
    [
        ("--nosrc", "POMP2_Task_begin", "made tied"),
        ("--omp-task-untied=no-warn", "POMP2_Task_begin", None),
        ("--omp-task-untied=keep,no-warn", "POMP2_Untied_task_begin", None),
        ("--omp-task=warn", "POMP2_Task_begin", "a task directive"),
        ("--omp-task=remove", None, None),
    ],
)
def test_task_options(option, event, message, tmp_path):
    write(tmp_path / "a.c", ONE_REGION)
    said = sh(*OURS, option, "a.c", cwd=tmp_path).stderr
    code = sh("gcc", "-fopenmp", "-E", "-P", "a.mod.c", cwd=tmp_path).stdout.partition("int main")[2]
    assert message in said if message else not said
    assert event in code if event else "task " not in code.replace("old_task", "")
    assert ("untied" in code) == ("keep" in option)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("--omp-task=abort", "a.c"), "a.c:4:1: error"),
        (("--omp-task-untied=abort", "a.c"), "[untied-task]"),
        (("--disable=omp:atomc", "a.c"), "did you mean 'atomic'"),
        (("--preprocessed", "a.c"), "[no-include-marker]"),
        (("a.c", "./a.c"), "[bad-output]"),
        (("missing.c",), "[io]"),
        (("a.txt",), "[unknown-language]"),
    ],
)
def test_a_refusal_writes_nothing(arguments, code, tmp_path):
    write(tmp_path / "a.c", ONE_REGION)
    assert code in opari_py("opari2", *arguments, cwd=tmp_path, status=2).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.c", ONE_REGION)]


def test_file_and_line_macros_keep_their_values(tmp_path):
    source = tmp_path / "a.F"
    source.write_text("c$omp parallel\nc$omp end parallel\n      print *, __FILE__, __LINE__\n      end\n")
    build(OURS, source)
    assert events(tmp_path)[0].split() == ["a.F", "3"]


def test_no_event_comes_from_a_team_that_has_none(tmp_path):
    code = "#pragma omp parallel masked taskloop\nfor (int i = 0; i < 4; i++) {\n#pragma omp atomic\nn++;\n}"
    source = write(tmp_path / "a.c", f"int main(void) {{\nint n = 0;\n{code}\nreturn n - 4;\n}}\n")
    assert "a.c:3:1: warning" in sh(*OURS, "a.c", cwd=tmp_path).stderr
    build(OURS, source)
    assert not any("atomic" in line for line in events(tmp_path, 2)[1])


@pytest.fixture(scope="module")
def eztrace(tmp_path_factory):
    """Unpacked, not installed: its package conflicts with LLVM 19's OpenMP library."""
    need("apt-get", "dpkg", "otf2-print")
    folder = tmp_path_factory.mktemp("eztrace")
    if sh("apt-get", "download", "libeztrace0", cwd=folder, status=None).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("EZTrace cannot be downloaded")
    sh("dpkg", "-x", *folder.glob("*.deb"), ".", cwd=folder)
    return next(folder.rglob("libeztpomp.so")).parent


def test_eztrace_records_the_same_regions(eztrace, tmp_path):
    entered = []
    for tool in (("opari2",), OURS):
        folder = tmp_path / str(len(entered))
        program(folder, "events.c")
        sh(*tool, "--nosrc", "--disable=pomp", "--omp-task-untied=keep", "events.c", "modified.c", cwd=folder)
        libraries = (f"-L{eztrace}", f"-Wl,-rpath-link,{eztrace}", "-leztpomp")
        sh("gcc", "-fopenmp", "modified.c", *libraries, "-o", "app", cwd=folder)
        module = next(eztrace.rglob("libeztrace-openmp.so"))
        sh("./app", cwd=folder, EZTRACE_TRACE="openmp", LD_PRELOAD=module, LD_LIBRARY_PATH=eztrace)
        trace = sh("otf2-print", *folder.rglob("*.otf2"), cwd=folder).stdout
        entered.append(sorted(re.findall(r'(?m)^ENTER .*Region: "([^"]*)"', trace)))
    assert entered[0] == entered[1]
    assert entered[1].count("OpenMP Ordered") == 4


@pytest.mark.parametrize(("statement", "blocks"), [("continue", 0), ("save", 1)])
def test_an_orphaned_barrier_has_a_variable_for_each_thread(statement, blocks, tmp_path):
    write(tmp_path / "a.f90", f"subroutine s\n{statement}\n!$omp barrier\nend\n")
    sh(*OURS, "a.f90", "b.f90", cwd=tmp_path)
    sh("gfortran", "-fopenmp", "-fdump-tree-original=tree", "-c", "b.f90", cwd=tmp_path)
    declarations = re.findall(r"(static )?integer\(kind=8\) pomp2_waiting", (tmp_path / "tree").read_text())
    assert declarations[-1] == ""
    assert (tmp_path / "b.f90").read_text().count("end block") == blocks
