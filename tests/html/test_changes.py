"""The pages of `history` and `compare`."""

import pytest
from comparing.versions import loop, user, write_history
from support import need, opari_py, sh, write

MARKUP = "</title><img src=x onerror=alert(1)>"
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")


def test_history_draws_each_figure_and_its_step(visit, tmp_path):
    versions = [[user(MARKUP, seconds), loop(2)] for seconds in (1, 1, 4, 4)]
    opari_py("history", write_history(tmp_path / "runs", versions), "-o", "page.html", cwd=tmp_path)
    page = visit(tmp_path / "page.html", color_scheme="dark")
    assert [row["wall time"] for row in page.rows("Commits")] == ["4.00s", "4.00s", "7.00s", "7.00s"]
    assert page.tab.locator("img").count() == 0

    page("#at-2").get_by_role("link", name=MARKUP).click()
    chart = page(".card:target")
    assert (chart.locator("h3").inner_text(), chart.locator(".legend").inner_text()) == (
        MARKUP,
        "slower +300% at 22222222",
    )
    assert chart.locator("g title").nth(2).text_content() == "22222222\n4.00s, from 3.96s to 4.04s in 3 runs"
    dots = [dot.bounding_box() for dot in chart.locator("circle").all()]
    zero = chart.locator(".grid").last.bounding_box()["y"]
    heights = [zero - dot["y"] - dot["height"] / 2 for dot in dots]
    assert [height / heights[-1] for height in heights] == pytest.approx([0.25, 0.25, 1, 1], abs=0.01)
    assert dots[1]["x"] < chart.locator(".step").bounding_box()["x"] < dots[2]["x"]

    page.tab.get_by_role("button", name="Light theme").click()
    assert page.tab.evaluate("document.documentElement.dataset.theme") == "light"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Two commits and a run of each. The second is checked out, and has a line more above its slower region."""
    need("git")
    folder = tmp_path_factory.mktemp("project")
    sh(*GIT, "init", cwd=folder)
    for side, body in (
        ("base", "#pragma omp parallel\nusleep(1);"),
        ("new", "\n#pragma omp parallel\nusleep(400000);"),
    ):
        text = "#include <unistd.h>\n" + "int unused;\n" * 20 + f"int main(void) {{ // {MARKUP}\n{body}\n}}\n"
        write(folder / "src/app.c", text)
        sh(*GIT, "add", "src", cwd=folder)
        sh(*GIT, "commit", "-m", side, cwd=folder)
        opari_py("wrap", "gcc", "-fopenmp", "src/app.c", cwd=folder)
        sh("./a.out", cwd=folder, OPARI_PY_OUT=side)
    return folder


def lines(page, selector):
    return [" ".join(line.split()) for line in page(f"{selector} :is(.line-number, code)").all_text_contents()]


def test_compare_shows_the_base_from_its_commit_beside_the_working_folder(visit, project, tmp_path):
    assert opari_py("compare", "base", "new", "-o", tmp_path / "page.html", cwd=project).stderr == ""
    page = visit(tmp_path / "page.html")
    assert lines(page, ".changed.base") == ["24", "usleep(1);"]
    assert lines(page, ".changed.new") == ["23", "", "25", "usleep(400000);"]
    assert page(".gap").all_inner_texts() == ["18 unchanged lines"]
    assert f"int main(void) {{ // {MARKUP}" in lines(page, ".base")

    (row,) = (row for row in page.rows("Times") if row["region"] == "parallel")
    page("#times").get_by_role("link", name="parallel").click()
    assert lines(page, ".line:target") == ["24", "#pragma omp parallel"]
    assert page.text(".line:target .margin").endswith(row["new"])
    base, new = (page(f"#file-0-{place}").bounding_box() for place in ("base-23", "new-24"))
    assert (base["y"], base["x"] + base["width"]) == (new["y"], new["x"])


def test_compare_shows_no_other_text_than_was_measured(visit, project, tmp_path):
    arguments = ("compare", "base", "new", "-o", tmp_path / "page.html")
    assert "[no-source]" in opari_py(*arguments, "--base-source", "HEAD", cwd=project).stderr
    page = visit(tmp_path / "page.html")
    assert (lines(page, ".line.base"), "usleep(400000);" in lines(page, ".line.new")) == ([], True)
    assert "--base-source" in page.text(".pair-head .notice")
    assert "[no-input]" in opari_py(*arguments, "--source", "nowhere", cwd=project, status=2).stderr
