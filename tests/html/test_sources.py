"""The page shows the text that was measured, as text, or says why it does not."""

import os
import shutil
from pathlib import Path

import pytest
from report.generated import Profile, described
from support import ROOT, measure, opari_py, sh, write

from opari_py.languages.kinds import language_of
from opari_py.measurement import load
from opari_py.output.html_report import highlighting
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.sources import listings, sources
from opari_py.sources import locating

PROGRAM = """\
#define EACH _Pragma("omp parallel for")
int main(void) {
    int a[8];
#pragma omp parallel for
    for (int i = 0; i < 8; i++)
        a[i] = i;
    EACH
    for (int i = 0; i < 8; i++) a[i]++;
    return a[0] - 1;
}
"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    measure(write(folder / "a.c", PROGRAM))
    return folder


@pytest.fixture
def project(measured, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(measured, tmp_path / "project"))
    return tmp_path / "project"


def text_or_remark(run, **options):
    (file,), texts = sources(load(run), Options(**options), {})
    lines = dict(listings(texts)["texts"]).get(file["name"])
    return "".join("".join(piece[1:] for piece in line) + "\n" for line in lines) if lines else file["remark"]


def save_with_its_old_date(file, text):
    before = file.stat()
    file.write_text(text)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_file_edited_after_the_run_is_left_out_with_the_reason(project, visit):
    write(project / "a.c", PROGRAM.replace("parallel for\n", "parallel for schedule(dynamic)\n"))
    warning = opari_py("report", "run", "-o", "page.html", cwd=project).stderr
    assert "a.c: warning: left out of the page: it has changed since it was built" in warning
    page = visit(project / "page.html", "source")
    assert "a.c has changed since it was built" in page.text(".notice")
    assert page(".line").count() == 0
    assert sorted(row["Source"] for row in page.rows("Regions")) == ["a.c:4", "a.c:7"]

    assert opari_py("report", "run", "--trust-source", "-o", "page.html", cwd=project).stderr == ""
    page = visit(project / "page.html", "source/0/4")
    assert "its text may differ" in page.text(".notice")
    assert page.marked_lines() == [4, 5, 6]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int main", "\nint main"),
        ("        a[i] = i;\n    EACH", "        a[i] = i;\n\n    EACH"),
        ("i++)\n        a[i] = i;\n", "i++) a[i] = i;\n\n"),
        ("#pragma omp parallel for\n", "#pragma omp parallel\n"),
        ("#pragma omp parallel for\n", "\n"),
        (PROGRAM, "int main(void) {}\n"),
    ],
)
def test_a_file_edited_between_build_and_run_is_left_out_even_if_trusted(old, new, project):
    save_with_its_old_date(project / "a.c", PROGRAM.replace(old, new))
    assert "has changed since it was built" in text_or_remark("run", trust_source=True)


def test_files_are_found_from_the_run_the_working_folder_or_the_option(project, tmp_path, monkeypatch):
    monkeypatch.chdir("/")
    assert text_or_remark(project / "run") == PROGRAM
    run = shutil.move(project / "run", tmp_path / "run")
    assert "was not found" in text_or_remark(run)
    assert text_or_remark(run, source=project) == PROGRAM
    monkeypatch.chdir(tmp_path)
    assert text_or_remark(run) == PROGRAM


def test_only_a_copy_with_the_measured_text_stands_in_for_an_edited_file(project):
    (project / "backup").mkdir()
    backup = Path(shutil.copy2(project / "a.c", project / "backup"))
    write(project / "a.c", PROGRAM.replace("= i;", "= 2 * i;"))
    assert text_or_remark("run") == PROGRAM
    save_with_its_old_date(backup, PROGRAM.replace("= i;", "= 3 * i;"))
    assert "has changed since it was built" in text_or_remark("run")


def test_a_mirror_is_shown_without_its_probes(project):
    opari_py("instrument", "a.c", "-o", "mirror", cwd=project)
    save_with_its_old_date(project / "a.c", (project / "mirror/a.c").read_text())
    assert text_or_remark("run") == PROGRAM


def test_a_huge_file_is_left_out(project, monkeypatch):
    monkeypatch.setattr(locating, "MOST_FILE_BYTES", 100)
    assert "too large" in text_or_remark("run")


@pytest.mark.parametrize(
    "name",
    [
        "cases/crlf_line_ends_free_form.f90",
        "cases/fixed_tab_indentation.f",
        "cases/utf8_byte_order_mark.c",
        "c/programs/conditional_directives.c",
    ],
)
def test_files_as_saved(name, tmp_path):
    source = tmp_path / os.path.basename(name)
    shutil.copy(ROOT / "tests" / name, source)
    measure(source)
    assert text_or_remark(tmp_path / "run") == source.read_text(encoding="utf-8-sig")


def test_fortran_whose_form_the_name_does_not_tell(tmp_path):
    text = "program p\n  !$omp parallel\n  print *, 1\n  !$omp end parallel\nend program\n"
    measure(write(tmp_path / "a.f", text), "-ffree-form")
    assert text_or_remark(tmp_path / "run") == text


def test_python_with_directives_and_calls(tmp_path):
    text = (
        "from opari_py import region\n@region('f')\ndef f():\n    #omp single\n    pass\nwith region('g'):\n    f()\n"
    )
    opari_py("run", "-o", "run", write(tmp_path / "a.py", text).name, cwd=tmp_path)
    assert text_or_remark(tmp_path / "run") == text


def test_colouring_never_changes_the_text():
    for file in (*(ROOT / "tests/cases").iterdir(), ROOT / "samples/python/heat.py"):
        lines = file.read_text().splitlines()
        coloured = highlighting.highlighted(lines, language_of(file.name))
        assert ["".join(piece[1:] for piece in line) for line in coloured] == lines


def test_a_file_that_is_no_source_stays_out_of_the_page(tmp_path):
    write(tmp_path / "notes.txt", "private\n" * 9)
    os.utime(tmp_path / "notes.txt", (1, 1))
    _, descriptor = described("function", 1, "f", "function", "notes.txt")
    Profile().visit(0, [(1 << 63, descriptor)], work=1).save(tmp_path / "run")
    assert text_or_remark(tmp_path / "run") == "is not named as a source file is"


def test_names_and_source_stay_text(visit, tmp_path):
    markup = "</script><img src=x onerror=console.log(1)>&amp;{{7*7}}"
    file, program = "<b>\"é'&.c", "<i>&lt;"
    text = f"""\
/* {markup} <!-- */
#include <unistd.h>
int main(void) {{
#pragma pomp inst begin({markup})
#pragma omp parallel for
    for (int i = 0; i < 2; i++) usleep(200000 * i);
#pragma pomp inst end({markup})
}}
"""
    opari_py("wrap", "gcc", "-fopenmp", write(tmp_path / file, text).name, "-o", program, cwd=tmp_path)
    sh(f"./{program}", cwd=tmp_path, OPARI_PY_OUT="run", OPARI_PY_TRACE=1)
    opari_py("report", "run", "-o", "page.html", cwd=tmp_path)
    page = visit(tmp_path / "page.html")
    assert (page.tab.title(), page.tab.locator("h1").inner_text()) == (f"{program} · opari-py", program)
    for view in ("Overview", "Regions", "Threads", "Flame graph", "Timeline", "Source"):
        content = page.go(view)(":scope").text_content()
        assert markup in content
        assert file in content
    assert page(".line code").all_text_contents() == text.splitlines()
    assert page.tab.locator("img").count() == 0
