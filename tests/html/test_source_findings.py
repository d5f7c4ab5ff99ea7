"""The page has the findings that `advise --source` makes from the measured text, and from no other."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import need, opari_py, write

from opari_py.advice import Advice, advise
from opari_py.measurement import load
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.page import render
from opari_py.output.html_report.source_findings import with_source_findings
from opari_py.output.html_report.sources import sources
from opari_py.sources.locating import SourceText

SWEEP = """\
double a[999], b[999];
double other(void);
int main(void) {
    double sum = 0;
#pragma omp parallel for
    for (int i = 0; i < 999; i++) {
#pragma omp critical
        sum += a[i];
    }
    for (int turn = 0; turn < 9; turn++) {
        a[0] = turn;
#pragma omp parallel for
        for (int i = 0; i < 999; i++) a[i]++;
#pragma omp parallel for
        for (int i = 0; i < 999; i++) b[i]++;
    }
    return other() < sum;
}
"""
OTHER = """\
double other(void) {
    double most = 0;
#pragma omp parallel for
    for (int i = 0; i < 999; i++) {
#pragma omp critical
        if (i > most) most = i;
    }
    return most;
}
"""
FILES = {"src/a.c": SWEEP, "src/lib/a.c": OTHER}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    need("gcc")
    folder = tmp_path_factory.mktemp("findings")
    for name, text in {**FILES, "src/unused.c": OTHER}.items():
        write(folder / name, text)
    opari_py("wrap", "gcc", "-fopenmp", *FILES, cwd=folder)
    opari_py("run", "-o", "run", "--", "./a.out", cwd=folder)
    return folder


@pytest.fixture
def project(measured, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(measured, tmp_path / "project"))
    return tmp_path / "project"


def reductions(**options):
    run = load("run")
    advice = with_source_findings(advise(run), sources(run, Options(**options), {})[1])
    return {str(each.place) for each in advice.findings if each.code == "critical-to-reduction" and each.place.region}


def test_the_findings_are_those_of_advise_and_no_program_runs(project, visit, monkeypatch):
    options = ("--source", ".", "--exclude", "unused.c", "--no-remarks", "--format", "json")
    findings = json.loads(opari_py("advise", "run", *options, cwd=project).stdout)["findings"]
    assert {"critical-to-reduction", "mergeable-regions"} <= {each["code"] for each in findings}
    with monkeypatch.context() as patched:
        patched.setattr(subprocess.Popen, "__init__", lambda *arguments, **_: pytest.fail(f"it ran {arguments[1:]}"))
        (project / "page.html").write_text(render(load("run"), Options()))
    page = visit(project / "page.html")
    for text, finding in zip(page(".findings > li").all_text_contents(), findings, strict=True):
        assert all(words in text for words in (finding["message"], finding["fix"], *finding["evidence"]))
        assert (text.startswith("at most"), "advise --patch" in text) == (finding["at_most"], finding["patch"])
    page(".findings summary", has_text="Critical to reduction").get_by_role("link", name="src/lib/a.c:5").click()
    assert "Critical to reduction" in page.settle().text(".marked + .notes")


def test_a_changed_file_gives_none_and_the_page_says_so(project, visit):
    write(project / "src/lib/a.c", OTHER + "\n")
    assert reductions() == {"src/a.c:7"}
    assert reductions(trust_source=True) == {"src/a.c:7", "src/lib/a.c:5"}
    (project / "page.html").write_text(render(load("run"), Options()))
    page = visit(project / "page.html")
    page("p", has_text="lacks the text of 1 source file").get_by_role("link").click()
    assert "src/lib/a.c has changed" in page.settle().text(".notice")


@pytest.mark.parametrize(
    ("language", "codes"), [("fortran-free", ["mergeable-regions"]), ("fortran-fixed", []), ("python", [])]
)
def test_only_text_that_the_rules_can_read_is_examined(language, codes):
    region = ["!$omp parallel", "call work(1)", "!$omp end parallel"]
    lines = ["#omp parallel", "pass"] if language == "python" else ["program p", *region, *region, "end program"]
    advice = with_source_findings(Advice(None, ()), {"a": SourceText(Path("a"), language, lines)})
    assert [each.code for each in advice.findings] == codes


def test_a_mirror_gives_the_findings_of_its_original(project):
    opari_py("instrument", ".", "-o", "../mirror", cwd=project)
    assert reductions(source=project.with_name("mirror"), trust_source=True) == {"src/a.c:7", "src/lib/a.c:5"}
