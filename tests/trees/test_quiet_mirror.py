"""A line that only moved changes little or nothing else in a mirror, and everything still names the original lines."""

import difflib
import itertools
import re
import sys

import pytest
from support import ROOT, need, sh, write

from opari_py import measurement
from opari_py.instrument.model import Source, Status
from opari_py.instrument.pipeline import instrument, strip_probes
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of
from opari_py.sources.locating import Fit, Locator
from opari_py.toolchain.runtime_build import compile_flags, link_flags

# Each AT becomes the call of a function that is named after its line.
C = """
    #include <omp.h>
    #define TWO 2
    int main(void)
    {
        int i, j, s = 0;
        omp_lock_t lock;
        omp_init_lock(&lock); AT;
        if (s)
            AT;
            #pragma omp parallel num_threads(TWO) /* indented as if it were guarded */
        {
    #ifdef _OPENMP
    #pragma omp for private(j) \\
        reduction(+ : s) // continued
    #endif
            for (i = 0; i < 4; i++)
                for (j = 0; j < 2; j++)
                    if (i)
                        AT;
    #pragma omp barrier
    #pragma omp critical(one)
            if (!s)
                AT;
    #pragma omp single
            {
    #pragma omp task
                AT;
    #pragma omp taskloop
                for (i = 0; i < 2; i++)
                    if (i)
                        AT;
    #pragma omp taskwait
            }
    #pragma omp sections
            {
    #pragma omp section
                AT;
    #pragma omp section
                AT;
    #pragma omp flush \\
        (s)
            }
        }
    #pragma pomp inst begin(phase)
    #ifdef NOT_DEFINED
    #pragma omp parallel
    #endif
        AT;
        _Pragma("omp parallel for")
        for (i = 0; i < 2; i++) {
    #pragma omp atomic
            s++;
        }
    #pragma pomp inst end(phase)
        AT;
        return 0;
    }
"""
FORTRAN = """
          program lines
          integer i, j
          AT

    !$omp parallel

    ! between two directives
    !$omp do
          do i = 1, 4
             AT
          end do
    !$omp end do
    #ifdef NOT_DEFINED
    !$omp barrier
    #endif

          AT
    !$omp critical
          AT

    !$omp end critical
    ! the blank line comes later

    !$omp single
          AT
    !$omp end single
    !$omp end parallel

    #ifdef NOT_DEFINED
          j = 0
    #endif
          AT
    !$omp parallel do
          do i = 1, 2
             AT
          end do
    ! no blank line follows
          AT
          end
"""
PYTHON = """
    import os
    def solve(n):
        total = 0
        #pomp inst begin(phase)
        #omp parallel for
        for i in range(n):
            #omp atomic
            total += (
                i
            )
        #omp barrier
        #pomp inst end(phase)
        return total
    def steps():
        #omp single
        for i in range(2):
            yield i
    if child := os.fork():
        os.waitpid(child, 0)
        list(steps())
    else:
        solve(3)
"""
OMP4PY = """
    from omp4py import omp
    @omp
    def solve(n):
        with omp("parallel"):
            with omp("for"):
                for i in range(n):
                    with omp("task"):
                        print(i)
            with omp("master"): print(n)
            omp("barrier")
    solve(2)
"""
OWN = {"a.c": C, "a.F": FORTRAN, "a.F90": FORTRAN, "a.py": PYTHON, "b.py": OMP4PY}
CASES = ("attribute_directives.cpp", "alternative_directives_one_loop.c", "dangling_else.c", "lambdas.cpp")


def source_text(folder, name):
    path = write(folder / "src" / name, OWN[name]) if name in OWN else ROOT / "tests/cases" / name
    call = "call at_{}()" if ".F" in name else "at_{}()"
    return "".join(line.replace("AT", call.format(n)) for n, line in enumerate(path.read_text().splitlines(True), 1))


def outcome(name, text):
    return instrument(Source(name, text.encode(), language_of(name)), Selection())


def changes_for_each_comment(name, text, comment):
    """The lines that the mirror loses and gains, for each place where a comment line may be put."""
    lines, before = text.splitlines(True), outcome(name, text).data.decode().splitlines()
    assert before != text.splitlines()
    for place in range(len(lines) + 1):
        if place and lines[place - 1].endswith("\\\n"):
            continue
        after = outcome(name, "".join((*lines[:place], f"{comment}\n", *lines[place:]))).data.decode().splitlines()
        changed = list(difflib.unified_diff(before, after, n=0))[2:]
        yield [[line[1:].strip() for line in changed if line[0] == sign] for sign in "-+"]


@pytest.mark.parametrize("name", ["a.c", *CASES, "a.py", "b.py"])
def test_a_new_comment_is_all_that_changes(name, tmp_path):
    comment = "# new" if name.endswith(".py") else "/* new */"
    for change in changes_for_each_comment(name, source_text(tmp_path, name), comment):
        assert change == [[], [comment]]


@pytest.mark.parametrize("name", ["a.F", "a.F90"])
def test_in_fortran_only_markers_and_one_line_of_each_descriptor_change(name, tmp_path):
    sizes = []
    for lost, gained in changes_for_each_comment(name, source_text(tmp_path, name), "! new"):
        gained.remove("! new")
        sizes.append(len(lost))
        # Where the comment parts two insertions that were one, the second gets a heading of its own.
        without_numbers = [
            [re.sub(r"\d+", "", line) for line in side if "! opari-py +" not in line] for side in (lost, gained)
        ]
        assert without_numbers[0] == without_numbers[1]
        assert all(re.match(r'# \d+ "|! opari-py \+|.*\'\d+\|\d+\|', line) for line in gained)
    # Six descriptors and fourteen markers; a comment at the end moves nothing.
    assert (max(sizes), sizes[-1]) == (20, 0)


def make_mirror(folder, name, text):
    (folder / "src").mkdir(exist_ok=True)
    (folder / "src" / name).write_text(text)
    result = outcome(name, text)
    assert result.diagnostics == ()
    assert strip_probes(result.data, language_of(name)) == text.encode()
    (folder / name).write_bytes(result.data)
    return {
        (each.descriptor.line, each.descriptor.end_line) for each in result.entries if each.status is Status.MEASURED
    }


def reported_lines(run):
    return {(each.line, each.end_line) for each in measurement.load(str(run)).regions}


BUILDS = [
    ("a.c", ("gcc", "-std=gnu89")),
    ("a.c", ("g++", "-std=c++98")),
    ("a.c", ("clang-19", "-std=gnu89")),
    ("a.F", ("gfortran",)),
    ("a.F90", ("gfortran",)),
]


@pytest.mark.parametrize(("name", "command"), BUILDS, ids=lambda each: each if isinstance(each, str) else each[0])
def test_messages_debug_information_and_reports_have_the_original_lines(name, command, tmp_path):
    need(command[0], "objdump")
    text = source_text(tmp_path, name)
    listed = make_mirror(tmp_path, name, text)
    calls = re.findall(r"at_(\d+)", text)
    write(tmp_path / "at.c", "".join(f"void at_{n}(void) {{}} void at_{n}_(void) {{}}\n" for n in calls))
    write(
        tmp_path / "at.h", "".join(f'void at_{n}(void) __asm__("at_{n}") __attribute__((deprecated));\n' for n in calls)
    )
    strict = ("-include", "at.h", "-Wall", "-Wextra", "-Werror", "-Wno-error=deprecated-declarations", *compile_flags())
    flags = strict if name == "a.c" else ("-Wimplicit-interface",)

    messages = sh(*command, "-fopenmp", "-g", *flags, "-c", name, cwd=tmp_path, LC_ALL="C").stderr
    warned = re.findall(rf"(?ms)^{name}:(\d+):\d+:(?:(?!^{name}).)*?[wW]arning: [^\n]*?at_(\d+)", messages)
    assert set(warned) == {(n, n) for n in calls}
    code = sh("objdump", "-dlr", "a.o", cwd=tmp_path).stdout
    located = re.findall(rf"(?s)/{name}:(\d+)(?:(?!/{name}:).)*?\sat_(\d+)", code)
    assert set(located) == {(n, n) for n in calls}

    sh("gcc", "-c", "at.c", cwd=tmp_path)
    sh(command[0], "-fopenmp", "a.o", "at.o", *link_flags(), "-o", "app", cwd=tmp_path)
    sh("./app", cwd=tmp_path, OPARI_PY_OUT="run")
    not_compiled = text[: text.index("NOT_DEFINED")].count("\n") + 2
    assert reported_lines(tmp_path / "run") == {lines for lines in listed if lines[0] != not_compiled}


@pytest.mark.parametrize("name", ["dangling_else.c", "unbraced_if_else_bodies.c", "for_simd_in_a_team.c"])
def test_clang_has_no_new_warning_if_it_preprocesses_apart(name, tmp_path):
    need("clang-19")
    make_mirror(tmp_path, name, source_text(tmp_path, name))
    flags = ("-fopenmp", "-std=gnu89", "-Wall", "-Wextra-semi-stmt", *compile_flags())

    def warnings(*arguments):
        return sorted(re.findall(r"\[-W.*\]", sh("clang-19", *flags, "-c", *arguments, cwd=tmp_path).stderr))

    assert warnings(name) == warnings(f"src/{name}")
    assert warnings(name, "-save-temps").count("[-Wmisleading-indentation]") == 0


def test_a_region_of_the_python_api_has_its_original_lines_too(tmp_path):
    code = 'from opari_py import region\n#omp single\npass\n@region("f")\ndef f():\n    with region("w"): pass\nf()\n'
    make_mirror(tmp_path, "a.py", code)
    sh(sys.executable, "a.py", cwd=tmp_path, OPARI_PY_OUT="run")
    assert reported_lines(tmp_path / "run") == {(2, 3), (4, 6), (6, 6)}


@pytest.mark.parametrize("name", ["a.py", "b.py"])
def test_a_python_mirror_reports_the_original_lines(name, tmp_path):
    listed = make_mirror(tmp_path, name, source_text(tmp_path, name))
    sh(sys.executable, name, cwd=tmp_path, OPARI_PY_OUT="run")
    assert reported_lines(tmp_path / "run") == listed


AWKWARD = {
    "an end between two lines of the preprocessor": """
        #pragma omp parallel num_threads(1)
        #ifdef NOT_DEFINED
            say(0);
        #else
            say(__LINE__);
        #endif
        #ifdef NOT_DEFINED
        #pragma omp parallel num_threads(1)
        #ifdef OTHER
            say(0);
        #else
            say(1);
        #endif
        #endif
            say(__LINE__);
    """,
    "an end before the next statement": """
        #pragma omp parallel num_threads(1)
        #ifdef NOT_DEFINED
            say(0);
        #else
            say(__LINE__);
        #endif
            say(__LINE__);
    """,
    "the line in a clause": "#pragma omp parallel num_threads(say(__LINE__))\nsay(__LINE__);\n",
    "the line in a continued clause": """
        #define HERE say(__LINE__)
        #pragma omp parallel \\
            num_threads(HERE)
        say(__LINE__);
    """,
    "quotes in a clause": """#pragma omp parallel num_threads(say(sizeof "a  \\"//" + '\\\\'))\nsay(__LINE__);\n""",
    "a directive that GCC takes out of a macro": """
        #define RUN(code) code
        RUN(say(omp_get_level());
        #pragma omp parallel num_threads(1)
            say(omp_get_level());)
    """,
    "a task whose attribute has two lines": "[[omp::directive(task\n  if(0))]]\nsay(__LINE__);\n",
    "lines that the source numbers itself": "#line 700\n#pragma omp parallel num_threads(1)\nsay(__LINE__);\n",
}


@pytest.mark.parametrize("body", AWKWARD.values(), ids=AWKWARD)
def test_awkward_places_keep_their_meaning_and_their_lines(body, tmp_path):
    need("g++")
    head = '#include <omp.h>\n#include <stdio.h>\nint say(int n) { printf("%d\\n", n); return 1; }\nint main() {\n'
    listed = make_mirror(tmp_path, "a.cpp", f"{head}{body}}}\n")
    sh("g++", "-fopenmp", "src/a.cpp", "-o", "plain", cwd=tmp_path)
    sh("g++", "-fopenmp", *compile_flags(), "a.cpp", *link_flags(), "-o", "app", cwd=tmp_path)
    assert sh("./app", cwd=tmp_path, OPARI_PY_OUT="run").stdout == sh("./plain", cwd=tmp_path).stdout
    assert reported_lines(tmp_path / "run") == {min(listed)}


def test_a_region_whose_end_is_never_reached_has_its_first_line_and_its_source(tmp_path):
    need("gcc")
    text = "#include <stdlib.h>\nint main(void) {\n#pragma omp critical\n{\nexit(0); /* the way out */\n}\n}\n"
    assert make_mirror(tmp_path, "a.c", text) == {(3, 6)}
    sh("gcc", "-fopenmp", *compile_flags(), "a.c", *link_flags(), "-o", "app", cwd=tmp_path)
    sh("./app", cwd=tmp_path, OPARI_PY_OUT="run")
    assert reported_lines(tmp_path / "run") == {(3, 3)}
    assert Locator(measurement.load(str(tmp_path / "run")), tmp_path / "src").find("a.c").fit is Fit.MEASURED


def test_every_line_of_fortran_keeps_its_number():
    folders = (ROOT / "tests/cases", ROOT / "tests/fortran/programs")
    for path in (path for folder in folders for path in folder.iterdir() if path.suffix.lower() in (".f", ".f90")):
        original = path.read_text(encoding="latin-1").splitlines()
        numbers, numbered = itertools.count(1), set()
        for line in outcome(path.name, "\n".join((*original, ""))).data.decode().splitlines():
            if marker := re.match(r'# (\d+) "', line):
                numbers = itertools.count(int(marker[1]))
            else:
                numbered.add((next(numbers), line))
        kept = {line for _, line in numbered}
        code = {(n, line) for n, line in enumerate(original, 1) if line in kept and re.match(r"\s+\w", line)}
        assert code <= numbered, path.name
