"""Seeded checks that hold for any source."""

import random
import re

import pytest
from support import ROOT, measure, need, sh, write

from opari_py.instrument import pipeline
from opari_py.instrument.model import Source, Status
from opari_py.instrument.pipeline import instrument, strip_probes
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of
from opari_py.languages.site import MAX_NESTING

FOLDERS = ("cases", "c/programs", "fortran/programs")
SOURCES = sorted(path for folder in FOLDERS for path in (ROOT / "tests" / folder).iterdir() if language_of(path.name))
AS_SAVED = {
    "as is": lambda data: data,
    "CRLF": lambda data: re.sub(rb"\r?\n", b"\r\n", data),
    "byte order mark": lambda data: b"\xef\xbb\xbf" + data.removeprefix(b"\xef\xbb\xbf"),
    "no final newline": lambda data: data.rstrip(),
}
DEBRIS = [
    *(bytes([byte]) for byte in b"{}()[];:\"'\\&#!\n\t\0\xff"),
    *(b"/*", b'R"x(', b"else ", b"\n#if A\n", b"\n#else\n", b"\n#endif\n", b"\n#line 9\n", b"\n#pragma omp for\n"),
    *(
        b"\n!$omp end parallel\n",
        b"\n!$omp do\n",
        b"\n      end\n",
        b"[[omp::directive(",
        b"_Pragma(",
        b"omp_set_lock(",
    ),
    *(b"\n#pragma pomp inst end(a)\n", b"\n#pragma omp section\n", b" collapse(0)", b" linear()", b" schedule"),
]


def run(name, data):
    return instrument(Source(name, data, language_of(name)), Selection())


@pytest.mark.parametrize("saved", AS_SAVED)
def test_probes_come_off_again_and_go_on_once(saved):
    for path in SOURCES:
        data = AS_SAVED[saved](path.read_bytes())
        once = run(path.name, data)
        assert once.entries == run(path.name, path.read_bytes()).entries, path.name
        assert strip_probes(once.data, language_of(path.name)) == data, path.name
        assert run(path.name, once.data) == once, path.name


@pytest.mark.parametrize("seed", range(4))
def test_mutated_sources_are_handled_and_come_back(seed):
    chance = random.Random(seed)
    for path in SOURCES * 5:
        data = path.read_bytes()
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data))
            data = data[:at] + chance.choice((b"", *DEBRIS)) + data[at + chance.choice((0, 0, 1, 20)) :]
        assert strip_probes(run(path.name, data).data, language_of(path.name)) == data, data


def c_nest(chance, depth, in_team, shares_work):
    """A random statement that adds a fixed amount to `total`. `shares_work`: the whole team reaches it."""
    choices = ["atomic"]
    if depth:
        choices += ["block", "if", "loop", "do", "user"]
        choices += ["parallel", "parallel for", "parallel sections"] if not in_team else ["task"]
        choices += ["for", "single", "master", "sections", "barrier"] if shares_work else ["taskgroup"]
    choice = chance.choice(choices[-4:] + choices)

    def inner(team=in_team, shares=shares_work):
        return c_nest(chance, depth - 1, team, shares)

    loop = f"for (int i{depth} = 0; i{depth} < 2; i{depth}++)"
    pragma = f"\n#pragma omp {choice}\n"
    return {
        "atomic": lambda: f"{pragma}total += {chance.randint(1, 999)};",
        "block": lambda: f"{{ {inner()} {inner()} }}",
        "if": lambda: f"if (yes) {inner()}" + chance.choice(("", f" else {inner()}")),
        "loop": lambda: f"{loop} {inner()}",
        "do": lambda: f"do {inner()} while (0);",
        "user": lambda: f"{{\n#pragma pomp inst begin(u{depth})\n{inner()}\n#pragma pomp inst end(u{depth})\n}}",
        "parallel": lambda: pragma + inner(True, True),
        "barrier": lambda: f"{{ {inner()}{pragma}}}",
        **dict.fromkeys(("for", "parallel for"), lambda: f"{pragma}{loop} {inner(True, False)}"),
        **dict.fromkeys(("single", "master", "task", "taskgroup"), lambda: pragma + inner(shares=False)),
        **dict.fromkeys(
            ("sections", "parallel sections"),
            lambda: f"{pragma}{{ {inner(True, False)}\n#pragma omp section\n{inner(True, False)} }}",
        ),
    }[choice]()


@pytest.mark.parametrize("seed", range(3))
def test_generated_nests_compute_the_same(seed, tmp_path):
    need("gcc")
    chance = random.Random(seed)
    body = "".join(f'{c_nest(chance, 6, False, False)} printf("%ld\\n", total);\n' for _ in range(25))
    source = write(tmp_path / "nest.c", f"#include <stdio.h>\nlong total; int yes = 1;\nint main(void) {{\n{body}}}\n")
    assert {entry.status for entry in run(source.name, source.read_bytes()).entries} == {Status.MEASURED}
    sh("gcc", "-fopenmp", source, "-o", "plain", cwd=tmp_path)
    assert measure(source)["complete"]
    assert sh("./app", cwd=tmp_path).stdout == sh("./plain", cwd=tmp_path).stdout


@pytest.mark.parametrize("opening", ["#pragma omp task\n{\n", "if (a)\n"])
def test_nesting_past_the_limit_is_refused(opening):
    depth = MAX_NESTING + 50
    text = f"void f() {{\n#pragma omp task\n{opening * depth};{'}' * depth * opening.count('{')}}}"
    assert {diagnostic.code for diagnostic in run("a.c", text.encode()).diagnostics} == {"too-deep"}


def test_long_chains_are_no_nesting():
    text = "void f() {\n#pragma omp task\n" + "if (a) b(); else " * 5000 + ";}"
    assert [entry.status for entry in run("a.c", text.encode()).entries] == [Status.MEASURED]


def test_a_file_past_the_size_limit_is_left_as_it_is(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_SOURCE_BYTES", 10)
    data = b"void f() {\n#pragma omp barrier\n}"
    outcome = run("a.c", data)
    assert (outcome.data, [diagnostic.code for diagnostic in outcome.diagnostics]) == (data, ["too-large"])
