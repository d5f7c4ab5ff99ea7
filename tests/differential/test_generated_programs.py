"""A seeded sample of the generated programs, and proof that they can show a fault. `make matrix` runs them all."""

import sys
from pathlib import Path

import pytest
from support import ROOT, need, sh, write

from differential import generated
from differential.compilers import COMPILERS, WAYS
from differential.factors import CLAUSES, NEIGHBOURS
from differential.judging import judge
from differential.space import ROWS, Case, cases_of, constructs
from differential.writing import LANGUAGES, program_of
from opari_py.directives.table import clause_rows
from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of
from opari_py.resources import cache_folder

SEED = 2
SAMPLE_SIZES = {"gcc": 150, "llvm": 100}
# Each fault, with a case and a way that show it, and words of the complaint.
PLANTED = {
    "second team": (Case(("for", "simd"), "reduction", context="team"), ".c", "wrap", "it printed"),
    "lost barrier": (Case(("do",), context="team"), ".f90", "mirror", "it printed"),
    "lost clause": (Case(("parallel", "for"), "num_threads"), ".c", "split", "it printed"),
    "lost probe": (Case(("parallel", "do")), ".f", "wrap", "0 visits"),
    "moved bounds": (Case(("parallel", "do"), bound="call"), ".f90", "pomp2", "it printed"),
    "merged counter": (
        Case(("parallel", "do"), "inner counter", context="before a reader"),
        ".f90",
        "patch",
        "it printed",
    ),
}


@pytest.mark.parametrize("suffix", COMPILERS["gcc"])
@pytest.mark.parametrize("family", COMPILERS)
def test_a_sample_behaves_as_its_plain_build(family, suffix):
    compiler = COMPILERS[family][suffix]
    need(compiler.command, "valgrind", "opari2-config", "patch")
    space = generated.all_cases(compiler, suffix, generated.known_constructs(compiler, suffix))
    cases = generated.sample(space, f"{SEED}{suffix}", SAMPLE_SIZES[family])
    verdicts = [judge(batch, compiler, suffix, WAYS) for batch in generated.batches(cases, compiler)]
    assert [str(fault) for verdict in verdicts for fault in verdict.faults] == []
    assert {case.leaves for verdict in verdicts for case in verdict.compared} == set(space)


@pytest.mark.parametrize("suffix", [".c", ".f90"])
def test_the_cases_hold_every_executable_directive(suffix):
    language = LANGUAGES[suffix]
    leaves = [each for each in constructs(language) if len(each) == 1]
    cases = [case for each in leaves for case in cases_of(each, language, reads_bounds_early=True) if not case.default]
    cases = [case for case in cases if (case.context, case.bound, case.variable) == ("serial", "literal", "scalar")]
    text = program_of(dict(enumerate(cases)), suffix).text
    entries = instrument(Source(f"a{suffix}", text.encode(), language_of(f"a{suffix}")), Selection()).entries
    wanted = {name for name, row in ROWS.items() if row.probes and row.only in (None, language)}
    assert wanted - {entry.descriptor.construct for entry in entries} == set()


def test_the_cases_hold_every_clause_that_a_split_moves():
    written = " ".join(f" {clauses.text}" for clauses in CLAUSES.values())
    moved = {name for name, row in clause_rows("omp").items() if row.split and row.since < "5.1"}
    assert {name for name in moved if f" {name}" not in written} == {"default"}  # it is a factor of its own


def planted(fault, *options):
    case, suffix, way, _ = PLANTED[fault]
    compiler = COMPILERS["gcc"][suffix]
    need(compiler.command, "valgrind", "opari2-config")
    tool = (sys.executable, Path(__file__).with_name("planting.py"), fault, *options)
    return [each.what for each in judge([case], compiler, suffix, [way], tool=tool).faults]


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Compiled templates are cached by their text, so the planted ones would only crowd out the real ones."""
    cache = tmp_path.parent / "planted-cache"
    if not cache.exists():
        cache.mkdir()
        (cache / "runtime").symlink_to(cache_folder("runtime"))
    monkeypatch.setenv("OPARI_PY_CACHE", str(cache))


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_shows(fault, own_cache):
    (complaint,) = planted(fault)
    assert PLANTED[fault][-1] in complaint


@pytest.mark.parametrize("fault", ["second team", "lost barrier", "lost clause"])
def test_the_check_stops_a_planted_rewrite_before_it_runs(fault, own_cache):
    complaints = planted(fault, "--checked")
    assert "[check-failed]" in complaints[0]
    assert not any("it printed" in complaint for complaint in complaints)


@pytest.mark.parametrize("suffix", [".c", ".f90"])
def test_each_kind_of_patch_is_made_and_changes_nothing(suffix):
    loop, compiler = "for" if suffix == ".c" else "do", COMPILERS["gcc"][suffix]
    need(compiler.command, "patch")
    cases = [Case(("parallel", loop), "private", "none", context) for context in NEIGHBOURS]
    cases += [Case((loop,), context="before barrier"), Case(("teams", "distribute"), "inner team with reduction")]
    verdict = judge(cases, compiler, suffix, ["patch"])
    assert (verdict.faults, verdict.compared) == ([], cases)
    assert verdict.patched >= len(cases)


def test_the_runner_for_folders(tmp_path):
    write(tmp_path / "same.c", '#include <stdio.h>\nint main(void) {\n#pragma omp parallel\nputs("hello");\n}\n')
    write(tmp_path / "broken.c", "int main(void) { return missing; }\n")
    write(tmp_path / "part.f90", "subroutine s\n!$omp barrier\nend\n")
    write(
        tmp_path / "spy.c",
        "#include <stdio.h>\nchar opari_py_enter __attribute__((weak));\nint main(void) {\n#pragma omp flush\n}\n",
    )
    done = sh(sys.executable, "-m", "differential", "folder", ".", cwd=tmp_path, status=1, PYTHONPATH=ROOT / "tests")
    fault, summary = done.stdout.splitlines()
    assert fault.startswith(f"{tmp_path / 'spy.c'}: it does not build")
    assert summary == "2 of 3 files are the same; of their 3 executable directives, 3 are measured and 0 skipped"
