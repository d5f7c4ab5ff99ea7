"""`report --format html` on runs that lack something, and with bad options."""

import re

import pytest
from report.generated import LOOP, Profile, described, ocean
from support import ROOT, opari_py, sh, write


def visit_every_view(page):
    return {title: page.go(title).text() for title in page.tab.locator("header nav a").all_inner_texts()}


def test_a_profile_without_trace_or_source_goes_to_stdout(visit, tmp_path):
    ocean().save(tmp_path / "run")
    done = opari_py("report", "run", "--format", "html", cwd=tmp_path)
    assert "src/a.c: warning: left out of the page: it was not found" in done.stderr
    assert opari_py("report", "run", "--format", "html", cwd=tmp_path).stdout == done.stdout
    (tmp_path / "page.html").write_text(done.stdout)
    texts = visit_every_view(visit(tmp_path / "page.html"))
    assert "This run has no trace" in texts["Timeline"]
    assert "src/a.c was not found" in texts["Source"]
    assert "No rank sent to another" in texts["Messages"]


@pytest.mark.parametrize("profile", [Profile(), Profile().visit(0, [LOOP], work=0)], ids=["no region", "no time"])
def test_a_run_with_next_to_nothing_shows_no_nonsense(profile, visit, tmp_path):
    profile.save(tmp_path / "run")
    opari_py("report", "run", "-o", "page.html", cwd=tmp_path)
    said = " ".join(visit_every_view(visit(tmp_path / "page.html")).values())
    assert re.findall(".{20}(?:NaN|undefined|null|Infinity)", said) == []


def test_the_stored_run(visit, tmp_path):
    opari_py("report", ROOT / "tests/report/stored/1", "-o", "page.html", cwd=tmp_path)
    assert "OpenMP work" in visit_every_view(visit(tmp_path / "page.html"))["Timeline"]


def test_what_was_not_measured_is_no_zero(visit, tmp_path):
    profile = Profile().visit(0, [described("simd", 1, flags=("outside",))], work=3)
    profile.visit(0, [described("critical", 9)], work=2, visits=9000, untimed=8000)
    profile.visit(0, [described("flush", 20, flags=("count",))], work=0).save(tmp_path / "run")
    opari_py("report", "run", "-o", "page.html", cwd=tmp_path)
    page = visit(tmp_path / "page.html", "regions")
    outside, throttled, counted = page.rows("Regions")
    assert (outside["Wait"], counted["Total"], throttled["Wait"]) == ("\N{EN DASH}", "\N{EN DASH}", "0")
    assert "throttled" in throttled["Region"]
    for view in ("overview", "regions", "source", "threads/1"):
        page.tab.goto(f"{(tmp_path / 'page.html').as_uri()}#{view}")
        assert re.match("throttled.*only some were timed", page.settle().text(".glossary")), view


def test_a_view_with_nothing_to_show_keeps_its_key_and_says_why(visit, tmp_path):
    Profile().save(tmp_path / "run")
    opari_py("report", "run", "-o", "page.html", cwd=tmp_path)
    page = visit(tmp_path / "page.html", "messages")
    assert "measured no MPI call" in page.text()
    for key, why in {"5": "No region of this run has a source line", "6": "no trace", "7": "no MPI call"}.items():
        assert why in page.press(key).text()
    unknown = page.tab.get_by_text("The address names no view")
    page.tab.goto(page.tab.url.replace("#messages", "#mesages"))
    assert page.settle().text("h2").startswith("Efficiency")
    assert unknown.is_visible()
    page.press("1")
    assert not unknown.is_visible()


def test_a_killed_run_says_so_and_where_it_was(visit, tmp_path):
    write(tmp_path / "a.c", "#include <signal.h>\nint main(void) {\n#pragma omp critical\nraise(SIGKILL);\n}\n")
    opari_py("wrap", "gcc", "-fopenmp", "a.c", cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, status=-9, OPARI_PY_OUT="run", OPARI_PY_TRACE=1)
    opari_py("report", "run", "-o", "page.html", cwd=tmp_path)
    page = visit(tmp_path / "page.html")
    assert page.tab.locator("#facts .tag").inner_text() == "incomplete"
    assert "Open at the end on thread 0: critical a.c:3" in page.text(".notice")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--ranks 3-1", "expected ranks such as"),
        ("--ranks 9", "[bad-ranks]"),
        ("--window 2:1", "expected seconds"),
        ("--window nan:", "expected seconds"),
        ("--window 1e4:", "[bad-window]"),
        ("--source nowhere", "does not exist"),
        ("--matrix", "[bad-format]"),
        ("--format json --window 0:1", "are for --format html"),
    ],
)
def test_bad_options_write_nothing(arguments, said, tmp_path):
    done = opari_py(
        "report", ROOT / "tests/report/stored/1", *arguments.split(), "-o", "a.html", cwd=tmp_path, status=2
    )
    assert said in done.stderr
    assert list(tmp_path.iterdir()) == []
