"""Programs that check their own results. Each must print the same with probes, and record them."""

import shlex

import pytest
from support import CLANG, GCC, OPARI_PY, ROOT, need, opari_py, sh

from opari_py import measurement
from opari_py.instrument.model import Source, Status
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of
from opari_py.toolchain.runtime_build import compile_flags, link_flags

CASES = sorted([*(ROOT / "tests/cases").iterdir(), *(ROOT / "tests/c/programs").iterdir()])
# clang 19 cannot compile these as they are.
NOT_FOR_CLANG = {"scope_and_metadirective.c"}


def instrumented(case):
    return instrument(Source(case.name, case.read_bytes(), language_of(case.name)), Selection())


def build_and_run(folder, name, *command):
    sh(*command, "-fopenmp", "-lm", "-o", name, cwd=folder)
    return sh(f"./{name}", cwd=folder, OPARI_PY_OUT=folder / f"{name}.run").stdout


def compare(case, compiler, folder):
    need(compiler)
    (folder / case.name).write_bytes(case.read_bytes())
    (folder / "mirror").mkdir()
    (folder / "mirror" / case.name).write_bytes(instrumented(case).data)
    plain = build_and_run(folder, "plain", compiler, case.name)
    assert build_and_run(folder, "wrapped", OPARI_PY, "wrap", compiler, case.name) == plain
    assert build_and_run(folder, "mirrored", compiler, *compile_flags(), f"mirror/{case.name}", *link_flags()) == plain
    for run in ("wrapped.run", "mirrored.run"):
        assert measurement.load(str(folder / run)).complete


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_gcc(case, tmp_path):
    compare(case, GCC[case.suffix.lower()], tmp_path)


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case.suffix in CLANG and case.name not in NOT_FOR_CLANG],
    ids=lambda case: case.name,
)
def test_clang(case, tmp_path):
    compare(case, CLANG[case.suffix], tmp_path)


def test_none_is_skipped_and_nearly_all_are_measured():
    statuses = [entry.status for case in CASES if case.parent.name == "cases" for entry in instrumented(case).entries]
    assert Status.SKIPPED not in statuses
    assert statuses.count(Status.ENCLOSED) < 0.1 * statuses.count(Status.MEASURED)


def test_a_mirror_builds_with_the_flags_that_config_prints(tmp_path):
    opari_py("instrument", ROOT / "tests/cases/dangling_else.c", cwd=tmp_path)
    cflags, libs = (shlex.split(opari_py("config", option, cwd=tmp_path).stdout) for option in ("--cflags", "--libs"))
    assert build_and_run(tmp_path, "app", "gcc", *cflags, *libs, "instrumented/dangling_else.c") == "2111 2112 3\n"
