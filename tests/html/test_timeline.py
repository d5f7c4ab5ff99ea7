"""The timeline in the browser: what is drawn, and what the keys and the pointer do."""

import re

import pytest
from support import need, opari_py, region, report, write

# The share of a row of a canvas that has the colour of work.
WORK_IN_ROW = """(canvas, [row, rows]) => {
    const wanted = getComputedStyle(canvas).getPropertyValue("--work");
    const [top, bottom] = [row, row + 1].map((edge) => Math.round((edge * canvas.height) / rows));
    const { data } = canvas.getContext("2d").getImageData(0, top, canvas.width, bottom - top);
    let [painted, work] = [0, 0];
    for (let at = 0; at < data.length; at += 4) {
        painted += data[at + 3] === 255;
        work += wanted === "#" + [...data.slice(at, at + 3)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    }
    return work / painted;
}"""
PICTURE = "canvas => canvas.toDataURL()"


def in_sight(page):
    length, begin, _ = re.split(" from | to ", page.text(".range-readout"))
    return page.seconds(begin).expected, page.seconds(length).expected


def walk_to(page, words):
    """Selects stretches of the lane with the right arrow, until one is described so."""
    for _ in range(40):
        if re.search(words, said := page.text(".details")):
            return said
        page.tab.keyboard.press("ArrowRight")
    pytest.fail(f"no stretch matches {words}")


def test_the_activity_chart_has_the_profiles_share_of_work(hybrid, visit):
    file, profile = hybrid
    work_s = sum(each["exclusive_s"] for each in profile["regions"] if each["group"] == "openmp")
    page = visit(file, "timeline")
    assert page(".activity").evaluate(WORK_IN_ROW, [0, 1]) == pytest.approx(work_s / 4 / profile["wall_s"], abs=0.015)

    page("select").select_option(label="parallel for app.c:9")
    work_s = region(profile, "parallel for")["exclusive_s"]
    share = page.settle()(".activity").evaluate(WORK_IN_ROW, [0, 1])
    assert share == pytest.approx(work_s / 4 / profile["wall_s"], abs=0.015)


def test_the_keys_select_zoom_and_lead_to_the_source(hybrid, visit):
    file, profile = hybrid
    page = visit(file, "timeline")
    page(".lanes").focus()
    page.press("ArrowDown", "ArrowDown")
    said = walk_to(page, "Waiting.*app.c:9")
    assert "rank 0 thread 1" in said
    wait_s = region(profile, "parallel for")["threads"][1]["wait_s"]
    assert wait_s == page.seconds(said)
    assert in_sight(page.press("f"))[1] == pytest.approx(min(3 * wait_s, profile["wall_s"]), rel=0.01)
    assert in_sight(page.press("Escape", "+", "+"))[1] == pytest.approx(profile["wall_s"] / 4, rel=0.01)
    assert page.press("Enter").marked_lines() == [9, 10, 11]


def test_an_arrow_joins_the_threads_that_sent_and_received(hybrid, visit):
    page = visit(hybrid[0], "timeline")
    page(".lanes").focus()
    page.press("ArrowDown")
    said = "Message of 1.20 kB, tag 7 from rank 0 thread 0 (MPI_Send) to rank 1 thread 1 (MPI_Recv)"
    assert said in walk_to(page, "In .*MPI_Send")

    with_arrow = page.settle()(".lanes").evaluate(PICTURE)
    page("input[type=checkbox]").uncheck()
    assert page.settle()(".lanes").evaluate(PICTURE) != with_arrow


def test_an_arrow_is_selected_fitted_and_followed_by_keys(hybrid, visit):
    page = visit(hybrid[0]).press("6").press("ArrowDown")
    walk_to(page, "In .*MPI_Send")
    plain = page.settle()(".lanes").evaluate(PICTURE)
    said = page.press("a").text(".details")
    assert re.match("Message of 1.20 kB.*Sent at .*MPI_Send Received at .*MPI_Recv", said)
    assert page(".lanes").evaluate(PICTURE) != plain
    assert re.search("rank 1 thread 1.* In .*MPI_Recv Message", page.press("ArrowRight").text(".details"))
    flight_s = page.seconds(said).expected
    assert in_sight(page.press("a", "f"))[1] == pytest.approx(3 * flight_s, rel=0.02)
    assert page.reload().text(".details") == said
    assert re.search("rank 0 thread 0.* In .*MPI_Send Message", page.press("ArrowLeft").text(".details"))


def test_a_double_click_never_opens_an_earlier_selections_source(hybrid, visit):
    page = visit(hybrid[0]).press("6").press("ArrowDown")
    walk_to(page, "In .*MPI_Send")
    sent, received = (page.seconds(text).expected for text in page.press("a")(".details p").all_inner_texts()[1:])
    box = page(".lanes").bounding_box()
    on_arrow = {"x": (sent + received) / 2 / hybrid[1]["wall_s"] * box["width"], "y": box["height"] / 2}
    # The second thread has not yet begun.
    on_nothing = {"x": 1, "y": box["height"] * 3 / 8}
    page(".lanes").dblclick(position=on_nothing)
    assert page.settle().text(".details").startswith("Select a stretch")
    page.press("ArrowDown")
    walk_to(page, "app.c:9")
    page(".lanes").dblclick(position=on_arrow)
    assert page.settle().marked_lines() == list(range(12, 21))
    assert "Sent at" in page.back().text(".details")


def test_the_pointer_zooms_pans_and_tells(hybrid, visit):
    file, profile = hybrid
    page = visit(file, "timeline")
    box, mouse, wall_s = page(".lanes").bounding_box(), page.tab.mouse, profile["wall_s"]

    def drag(start, stop):
        mouse.move(box["x"] + start * box["width"], box["y"] + 12)
        mouse.down()
        mouse.move(box["x"] + stop * box["width"], box["y"] + 12, steps=2)
        mouse.up()
        return in_sight(page.settle())

    assert drag(0.75, 0.25) == pytest.approx((wall_s / 4, wall_s / 2), rel=0.03)
    page.tab.keyboard.down("Shift")
    assert drag(0.5, 0.25) == pytest.approx((wall_s * 3 / 8, wall_s / 2), rel=0.03)
    page.tab.keyboard.up("Shift")
    page.tab.keyboard.down("Control")
    mouse.wheel(0, -150)
    assert in_sight(page.settle()) == pytest.approx((wall_s * 7 / 16, wall_s / 4), rel=0.03)
    mouse.move(box["x"] + 100, box["y"] + 12)
    assert "rank 0 thread 0" in page.tab.get_by_role("tooltip").inner_text()


def test_a_part_of_the_trace(hybrid, visit, tmp_path):
    opari_py("report", hybrid[0].with_name("run"), "--ranks", "1", "--window", "0.2:0.6", "-o", "a.html", cwd=tmp_path)
    page = visit(tmp_path / "a.html", "timeline")
    assert in_sight(page) == pytest.approx((0.2, 0.4))
    assert "holds a part of the trace" in page.text(".notice")
    page(".lanes").focus()
    assert "rank 1 thread 0" in page.press("ArrowDown").text(".details")


OFFLOAD = """
    int main(void) {
        static double a[1000];
    #pragma omp target map(tofrom: a)
        for (int round = 0; round < 500; round++)
            for (int i = 0; i < 1000; i++) a[i] += i;
        return a[1] != 500;
    }
"""


def test_a_device_has_a_lane_with_its_copies_and_kernels(visit, tmp_path):
    need("clang-19")
    flags = ("-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", "-Wl,-rpath,/usr/lib/llvm-19/lib")
    opari_py("wrap", "clang-19", *flags, write(tmp_path / "a.c", OFFLOAD).name, cwd=tmp_path)
    opari_py("run", "--trace", "-o", "run", "--", "./a.out", cwd=tmp_path)
    opari_py("report", "run", "-o", "page.html", cwd=tmp_path)
    page = visit(tmp_path / "page.html", "timeline")
    page(".lanes").focus()
    page.press("ArrowDown", "ArrowDown")
    assert re.match(r"Copying · device 0 .*a\.c:3", page.text(".details"))
    said = walk_to(page, "Offloaded work · device 0")
    assert region(report(tmp_path / "run"), "target")["kernel_s"] == page.seconds(said)
    assert "from thread 0 to device 0" in said
    assert page.press("Enter").marked_lines() == [3, 4, 5]
