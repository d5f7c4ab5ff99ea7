"""What the instrumenter makes of Python text, without running it."""

import ast
import sys
import textwrap

import pytest
from support import sh

from opari_py.instrument.model import Source
from opari_py.instrument.python.lines import strip_python
from opari_py.instrument.python.pipeline import instrument_python
from opari_py.instrument.selection import Selection

LOOP = "def f(n):\n    s = 0\n    #omp parallel for\n    for i in range(n):\n        s += i\n    return s\n"
OMP4PY = """from omp4py import omp
@omp
def f(n):
    with omp('parallel for'):
        for i in range(n):
            g(i)
"""


def instrument(text, **selection):
    data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
    return instrument_python(Source("m.py", data, "python"), Selection(**selection))


def listing(text):
    return [
        (entry.descriptor.construct, entry.descriptor.line, entry.descriptor.end_line, str(entry.status))
        for entry in instrument(text).entries
    ]


def warnings(text):
    return [(warning.line, warning.code) for warning in instrument(text).diagnostics]


def strings(data):
    nodes = ast.walk(ast.parse(data))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


AWKWARD = {
    "plain": LOOP.encode(),
    "crlf": LOOP.replace("\n", "\r\n").encode(),
    "cr": LOOP.replace("\n", "\r").encode(),
    "tabs": LOOP.replace("    ", "\t").encode(),
    "tabs after spaces": b"if 1:\n  #omp parallel\n  if 2:\n  \tx = 1\n",
    "two spaces": LOOP.replace("    ", "  ").encode(),
    "no last newline": b"#omp parallel\nx = 1",
    "byte order mark": b"\xef\xbb\xbf#omp parallel\nx = '\xc3\xa9'\n",
    "latin-1": b"#!/usr/bin/env python\n# coding: latin-1\n#pomp inst begin(\xe9)\nx = '\xe9'\n#pomp inst end(\xe9)\n",
    "long string": b'#omp parallel\nx = """a\n  b  # opari-py\n\n#opari-py: c\n#omp barrier\n"""\n',
    "f-string": b'#omp parallel\nx = f"""a\n  {1 +\n 2}\n"""\n',
    "continuations": b"#omp parallel\nx = (1 +\n2) + \\\n3\ny = 'a\\\nb'\n",
    "comments at the margin": b"def f():\n#omp parallel\n    if 1:\n# note\n   \n\x0c\n        pass\n",
    "future": b'#pomp inst begin(a)\n"""Doc."""\nfrom __future__ import annotations\nx = 1\n#pomp inst end(a)\n',
    "directive as docstring": b'def f():\n    "omp parallel for"\n    for i in []: pass\nf()\n',
    "barrier as docstring": b'"omp barrier"\npass\n',
    "empty region": b"#pomp inst begin(a)\n#pomp inst end(a)\n",
    "before else": b"if 1:\n    x = 1\n    #omp flush\nelse:\n    x = 2\n    #omp flush\n",
    "match": b"match 1:\n    case 1:\n        #omp single\n        x = 1\n    case _:\n        'omp barrier'\n",
    "class body": b'class C:\n    """Doc."""\n    #omp single\n    x = 1\n',
    "async": b"class C:\n    @staticmethod\n    async def f():\n        #omp task\n        await g()\n",
    "omp4py": OMP4PY.encode(),
    "omp4py with tabs and crlf": OMP4PY.replace("    ", "\t").replace("\n", "\r\n").encode(),
    "omp4py over lines": OMP4PY.replace("'parallel for'", "  # why\n\n'parallel '\n   'for'\n").encode(),
    "omp4py on one line": b"import omp4py as o\ndef f():\n    with o.omp('critical'): a = '\xc3\xa9'; b = 2  # c",
}


@pytest.mark.parametrize("data", AWKWARD.values(), ids=AWKWARD)
def test_probes_go_in_and_come_out_exactly(data):
    outcome = instrument(data)
    assert outcome.diagnostics == ()
    assert b"_opari_py." in outcome.data
    assert strip_python(outcome.data) == data
    assert strip_python(data) == data
    assert instrument(outcome.data) == outcome
    assert {text for text in strings(data) if text != "parallel for"} <= strings(outcome.data)
    kinds = (ast.Module, ast.ClassDef, ast.FunctionDef)
    before, after = (
        [ast.get_docstring(node) for node in ast.walk(ast.parse(text)) if isinstance(node, kinds)]
        for text in (data, outcome.data)
    )
    assert before == after
    if b"\r\n" in data:
        assert outcome.data.count(b"\n") == outcome.data.count(b"\r\n")


def test_output_is_tidy():
    outcome = instrument(LOOP)
    id = outcome.entries[0].id
    assert outcome.data.decode() == (
        "from opari_py.python import probes as _opari_py  # opari-py\n"
        "_opari_py.place_regions()  # opari-py\n"
        "def f(n):\n"
        "    s = 0\n"
        f'    _opari_py.enter(0x{id}, "openmp|parallel for|parallel for|f|m.py|0|0|role=team_loop|clauses='
        '|offsets=1,0")  # opari-py\n'
        "    try:  # opari-py\n"
        "        #omp parallel for\n"
        "        for i in range(n):\n"
        "            s += i\n"
        "    finally:  # opari-py\n"
        f"        _opari_py.exit(0x{id})  # opari-py\n"
        "    return s\n"
    )


def test_ids_survive_edits_elsewhere():
    assert instrument("import os\n\n\n" + LOOP).entries[0].id == instrument(LOOP).entries[0].id


@pytest.mark.parametrize(
    "spelling",
    [
        "#omp parallel for",
        "# omp parallel for",
        "# pragma omp parallel for  # noqa",
        "'omp parallel for'",
        "#$ omp parallel for",
        "# $omp parallel for",
    ],
)
def test_spellings(spelling):
    assert listing(LOOP.replace("#omp parallel for", spelling)) == [("parallel for", 3, 5, "measured")]


@pytest.mark.parametrize(
    "comment",
    [
        "# omp is a module",
        "# omp for loops are slow",
        "# omp parallel regions",
        "# omp critical section",
        "# omp parallel isn't used (yet)",
        "# omp parallel would help here (see below)",
        "# omp threads",
        "# omp: parallel for",
        "# omp4py does this",
        "# compare omp parallel",
        "# pomp and circumstance",
        "'omp stands for OpenMP'",
        "x = 1  #omp parallel",
        "compile('for')",
    ],
)
def test_prose_is_no_directive(comment):
    text = LOOP.replace("#omp parallel for", comment)
    outcome = instrument(text)
    assert (outcome.data.decode(), outcome.entries, outcome.diagnostics) == (text, (), ())


def test_pyccel_blocks_run_to_their_ends():
    assert listing("""
        def f(n: int):
            s = 0
            #$ omp parallel private(i) &
            #$ shared(n)
            #$ omp for
            for i in range(n):
                #$ omp critical
                s += i
                #$ omp end critical
            #$ omp barrier
            #$ omp atomic
            s += 1
            #$ omp end parallel
            return s
    """) == [
        ("parallel", 3, 13, "measured"),
        ("for", 5, 9, "measured"),
        ("critical", 7, 9, "measured"),
        ("barrier", 10, 10, "measured"),
        ("atomic", 11, 12, "measured"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "#pythran export f(int)\n" + LOOP,
        "import omp\n" + LOOP,
        LOOP.replace("#omp parallel for", "'omp parallel for'"),
        LOOP.replace("#omp", "#$ omp"),
    ],
)
def test_a_file_for_a_compiler_gets_no_probes(text):
    outcome = instrument(text)
    assert outcome.data.decode() == text
    assert [entry.status for entry in outcome.entries] == ["measured"]


def test_a_file_that_pyccel_cannot_compile_gets_probes():
    assert b"_opari_py.enter" in instrument("import time\n" + LOOP.replace("#omp", "#$ omp")).data


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#omp parallel for private(x\nx = 1\n", (1, "bad-directive")),
        ("#omp paralel for\nx = 1\n", (1, "unknown-directive")),
        ("# pragma omp frobnicate\nx = 1\n", (1, "unknown-directive")),
        ("if 1:\n    pass\n    #omp parallel\nx = 1\n", (3, "no-statement")),
        ("#omp parallel\ndef f(): pass\n", (1, "no-statement")),
        ("#$ omp parallel\nx = 1\n", (1, "unbalanced")),
        ("x = 1\n#$ omp end parallel\n", (2, "unbalanced")),
        ("#pomp inst begin(a)\nx = 1\n", (1, "unbalanced")),
        ("x = 1\n#pomp inst end(a)\n", (2, "unbalanced")),
        ("if x: omp('barrier')\n", (1, "shared-line")),
        ("#omp parallel\nx = 1\ndef f(:\n", (3, "syntax-error")),
        ("# coding: nonesuch\n#omp parallel\nx = 1\n", (1, "syntax-error")),
        ("#omp parallel\nx = '\0'\n", (1, "syntax-error")),
        ("#omp parallel\n" * 25 + "x = 1\n", (1, "cannot-instrument")),
        ("#omp parallel\nx = 1  # opari-py\n", (1, "cannot-instrument")),
        ("import numba\n@numba.njit\ndef f():\n    for i in numba.prange(3):\n        return i\n", (4, "jump-out")),
        ("from numba import cuda\n@cuda.jit\ndef f():\n    #omp simd\n    x = 1\n", (4, "compiled-function")),
    ],
)
def test_what_cannot_be_measured_is_left_with_a_warning(text, expected):
    outcome = instrument(text)
    assert warnings(text) == [expected]
    assert outcome.data.decode() == text
    assert all(entry.status == "skipped" and entry.reason for entry in outcome.entries)


def test_regions_that_cross_lose_only_the_later():
    text = "#pomp inst begin(a)\nx = 1\n#pomp inst begin(b)\ny = 1\n#pomp inst end(a)\nz = 1\n#pomp inst end(b)\n"
    assert [status for *_, status in listing(text)] == ["measured", "skipped"]
    assert warnings(text) == [(3, "unbalanced")]


def test_selection_and_noinstrument():
    assert instrument(LOOP, disabled=frozenset({"for"})).data.decode() == LOOP
    text = "#pomp noinstrument\n#omp single\nx = 1\n#pomp instrument\n#omp single\nx = 2\n"
    assert [status for construct, *_, status in listing(text) if construct == "single"] == ["disabled", "measured"]


def test_nothing_stands_between_an_omp4py_construct_and_its_loop():
    text = OMP4PY.replace("        for", "        #omp simd\n        for")
    assert [status for *_, status in listing(text)] == ["measured", "enclosed"]


@pytest.mark.parametrize("clauses", ["shared(n) lastprivate(n)", "novel(n)"])
def test_an_omp4py_construct_that_cannot_be_split_is_timed_from_outside(clauses):
    outcome = instrument(OMP4PY.replace("parallel for", f"parallel for {clauses}"))
    assert outcome.entries[0].descriptor.flags == ("outside",)
    assert f"parallel for {clauses}" in strings(outcome.data)


def test_no_probe_reaches_what_pyomp_may_offload():
    assert [
        status
        for *_, status in listing("""
        from numba.openmp import njit, openmp_context as openmp
        @njit
        def helper():
            with openmp("parallel"):
                pass
        @njit
        def main():
            with openmp(TARGET):
                with openmp("parallel"):
                    helper()
            with openmp("target"):
                helper()
    """)
    ] == ["skipped", "skipped", "enclosed", "measured"]


def test_libcst_is_imported_only_for_directives(tmp_path):
    script = """
import sys
from opari_py.instrument.model import Source
from opari_py.instrument.python.pipeline import instrument_python
from opari_py.instrument.selection import Selection
for data in (b"# omp is prose\\ncompute = compile('1')\\n", b"#omp parallel\\nx = 1\\n"):
    instrument_python(Source("m.py", data, "python"), Selection())
    print("libcst" in sys.modules)
"""
    assert sh(sys.executable, "-c", script, cwd=tmp_path).stdout.split() == ["False", "True"]
