"""Samples in the source view and the flame graph, and the chart of a run over time."""

from support import opari_py, write

KERNEL = """
    volatile double sink;
    void smooth(void) {
        for (int turn = 0; turn < 30000000; turn++) sink = sink * 0.5 + turn;
    }
"""
MAIN = """
    void smooth(void);
    int main(void) {
        smooth();
    #pragma omp parallel num_threads(1)
        smooth();
    }
"""


def test_lines_have_their_heat(tmp_path, visit):
    write(tmp_path / "kernel.c", KERNEL)
    write(tmp_path / "main.c", MAIN)
    opari_py("wrap", "gcc", "-O1", "-g", "-fopenmp", "main.c", "kernel.c", "-o", "app", cwd=tmp_path)
    opari_py("run", "-q", "--sample", "-o", "run", "./app", cwd=tmp_path)
    opari_py("report", "run", "-o", "page.html", cwd=tmp_path)

    page = visit(tmp_path / "page.html", "flame")
    # Once under `main` outside any region, and once in the team.
    assert page("button.frame.paint-sampled", has_text="smooth kernel.c:3").count() == 2
    page("button.frame.paint-sampled", has_text="smooth").first.click()
    page.press("s")
    assert page.text("h2.place") == "kernel.c" and page.marked_lines() == [3]
    (hot,) = page(".line.hot", has=page.tab.locator(".line-number", has_text="3")).all()
    assert hot.get_attribute("title").startswith("Sampled: ") and "--heat: 45.0%" in hot.get_attribute("style")
    assert "hot" not in page(".line").first.get_attribute("class")


def test_the_first_view_shows_the_run_over_time(hybrid, visit):
    """The loop comes first, for half a second, and the receive only after it."""
    page = visit(hybrid[0])
    rows = dict(zip(page(".drift-name b").all_inner_texts(), page(".drift-chart").all(), strict=True))
    heights = (
        "chart => [...chart.children].map(column => [...column.children].reduce((sum, i) => sum + i.offsetHeight, 0))"
    )
    loop, receive = (rows[name].evaluate(heights) for name in ("parallel for", "MPI_Recv"))
    assert len(loop) == len(receive) >= 8 and max(loop) > 25 and max(receive) > 25
    assert loop.index(max(loop)) < min(at for at, height in enumerate(receive) if height)
