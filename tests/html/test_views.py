"""Each view of a real hybrid job shows the figures of the JSON reports, and leads to the source."""

import json
import re

import pytest
from support import invoke, opari_py, region, write


def test_the_page_opens_with_efficiencies_and_findings(hybrid, visit):
    file, _ = hybrid
    options = ("--source", "app.c", "--no-remarks", "--format", "json")
    advice = json.loads(opari_py("advise", "run", *options, cwd=file.parent).stdout)
    page = visit(file)
    assert page("h2").all_inner_texts()[:3] == ["Efficiency", "Where the time went", "Findings"]
    names = [
        level + name for level in ("", "mpi_", "openmp_") for name in ("parallel", "load_balance", "communication")
    ]
    shown = [float(text.strip("<%")) / 100 for text in page(".factors tbody td").all_inner_texts()]
    # If the ranks lacked cores, neither has any.
    known = [advice["efficiency"][name] for name in names if advice["efficiency"][name] is not None]
    assert shown == pytest.approx(known, abs=0.0051)
    assert [*advice["time"].values()] == [*map(page.seconds, page(".time-classes li > .muted").all_inner_texts())]
    prices = [text.replace("\N{EN DASH}", "0") for text in page(".price b").all_inner_texts()]
    assert [each["lost_s"] for each in advice["findings"]] == [*map(page.seconds, prices)]

    finding = page(".findings details", has_text="Load imbalance.").filter(has_text="app.c:9")
    finding.evaluate("details => details.open = true")
    assert "#pragma omp parallel for" in finding.locator(".excerpt").inner_text()
    finding.get_by_role("link", name="source").click()
    assert page.settle().marked_lines() == [9, 10, 11]
    assert "Load imbalance loses" in page.text(".marked + .notes")


def test_regions_have_the_reports_figures_and_sort(hybrid, visit):
    file, profile = hybrid
    page = visit(file, "regions")
    rows = page.rows("Regions")
    assert len(rows) == len(profile["regions"])
    for row, entry in zip(rows, profile["regions"], strict=True):
        assert row["Region"].startswith(entry["name"])
        assert int(row["Visits"]) == entry["visits"]
        for title, name in {
            "Total": "inclusive_s",
            "Self": "exclusive_s",
            "Wait": "wait_s",
            "Longest": "max_s",
        }.items():
            assert entry[name] == page.seconds(row[title])
    by_name = {row["Region"]: row for row in rows}
    assert by_name["MPI_Send"]["Sent"] == "1.20 kB"
    assert by_name["MPI_Send"]["Source"] == "in app.c:12"
    assert by_name["parallel for main"]["Sent"] == "\N{EN DASH}"

    totals = sorted(entry["inclusive_s"] for entry in profile["regions"])
    for expected, order in ((totals[::-1], "descending"), (totals, "ascending")):
        page("th button", has_text="Total").press("Enter")
        assert expected == [page.seconds(row["Total"]) for row in page.rows("Regions")]
        assert page(f"th[aria-sort={order}]").inner_text() == "Total"


def test_the_filter_finds_any_words_that_a_row_shows(hybrid, visit):
    page = visit(hybrid[0], "regions")
    for words, names in {
        "APP.C:9": {"parallel for main"},
        "for main": {"parallel for main"},
        " main  for ": {"parallel for main"},
        "app.c:12": {"parallel main", "MPI_Send", "MPI_Recv"},
        "mpi 1.20 kB": {"MPI_Send", "MPI_Recv"},
        "for send": {"No row has all of those words."},
    }.items():
        page("input").fill(words)
        assert set(page("td:first-child").all_text_contents()) == names, words


def test_bars_of_work_and_waiting(hybrid, visit):
    file, profile = hybrid
    threads = region(profile, "parallel for")["threads"]
    page = visit(file, "regions")
    page("tr", has_text="app.c:9").locator(".spark").click()
    rows = page.settle().rows("Threads")
    assert [row["Thread"] for row in rows] == [f"rank {each['rank']} thread {each['thread']}" for each in threads]
    assert [each["wait_s"] for each in threads] == [page.seconds(row["Wait"]) for row in rows]
    bar = page("tbody .bar").nth(1)
    work, wait = (bar.locator(paint).bounding_box()["width"] for paint in (".paint-work", ".paint-wait"))
    assert wait / (work + wait) == pytest.approx(threads[1]["wait_s"] / threads[1]["inclusive_s"], abs=0.01)

    page("select[aria-label=Rows]").select_option("number")
    _, second = page.rows("Threads")
    assert (threads[1]["wait_s"] + threads[3]["wait_s"]) / 2 == page.seconds(second["Wait"])
    assert max(threads[1]["exclusive_s"], threads[3]["exclusive_s"]) == page.seconds(second["Busiest"])


def test_the_flame_graph(hybrid, visit):
    file, profile = hybrid
    loop = region(profile, "parallel for")
    inside_step = sum(each["exclusive_s"] + each["wait_s"] for each in profile["regions"] if each["file"])
    inside_step += sum(region(profile, "mpi", name=name)["inclusive_s"] for name in ("MPI_Send", "MPI_Recv"))
    page = visit(file, "flame")

    def width(name):
        return page(f".frame[aria-label^='{name}']").bounding_box()["width"]

    assert width("parallel for") / width("step") == pytest.approx(loop["inclusive_s"] / inside_step, abs=0.01)
    page(".frame[aria-label^='parallel for']").click()
    assert width("parallel for") == width("All threads")
    assert width("waiting") / width("parallel for") == pytest.approx(loop["wait_s"] / loop["inclusive_s"], abs=0.01)
    assert "step app.c:8" in page.press("ArrowUp").text(".details")
    assert page.press("ArrowDown", "s").marked_lines() == [9, 10, 11]
    page.back()("button", has_text="Show all").click()
    assert width("parallel for") < width("step") <= width("All threads")


def test_a_view_opened_by_its_key_takes_the_next_keys(hybrid, visit):
    page = visit(hybrid[0])
    assert page.press("2").press("Tab")(":focus").get_attribute("type") == "search"
    assert "step app.c:8" in page.go("Threads").press("4").press("ArrowDown").text(".details")
    assert page.press("S").marked_lines() == list(range(8, 22))
    assert "rank 0 thread 0" in page.press("6").press("ArrowDown").text(".details")
    whole = page.text(".range-readout")
    assert page.press("Shift+F").text(".range-readout") != whole
    page("input[type=checkbox]").focus()
    assert page.press("7").press("ArrowDown").text(".readout") == "From rank 1 to rank 1: nothing"
    page.tab.locator("#theme").focus()
    assert page.press("7", "ArrowLeft").text(".readout") == "From rank 1 to rank 0: nothing"


def test_the_source_has_times_in_its_margin(hybrid, visit):
    file, profile = hybrid
    page = visit(file, "source")
    assert page(".line code").all_text_contents() == (file.parent / "app.c").read_text().splitlines()
    margins = page(".line .margin").all_text_contents()
    assert [number for number, text in enumerate(margins, 1) if text] == [8, 9, 12]
    own, wait = map(page.seconds, page(".line").nth(8).locator(".margin > span").all_text_contents()[:2])
    assert (region(profile, "parallel for")["exclusive_s"], region(profile, "parallel for")["wait_s"]) == (own, wait)


def test_the_message_matrix(hybrid, visit):
    page = visit(hybrid[0], "messages")
    assert page.text(".readout") == "From rank 0 to rank 1: 1.20 kB in 1 message"
    page(".matrix").focus()
    assert page.press("ArrowDown", "ArrowLeft").text(".readout") == "From rank 1 to rank 0: nothing"
    page("tr", has_text="MPI_Recv").get_by_role("link").click()
    assert page.settle().marked_lines() == list(range(12, 21))
    page.tab.go_back()
    assert "nothing" in page.settle().text(".readout")


def test_the_keyboard_alone_reaches_every_view_and_a_source_line(hybrid, visit):
    page = visit(hybrid[0])
    titles = page.tab.locator("header nav a").all_inner_texts()
    assert titles == ["Overview", "Regions", "Threads", "Flame graph", "Source", "Timeline", "Messages"]
    for number, title in enumerate(titles, 1):
        assert page.press(str(number))(":scope").get_attribute("aria-label") == title
    page.press("2")
    for _ in range(60):
        page.tab.keyboard.press("Tab")
        if page.tab.evaluate("document.activeElement.textContent") == "app.c:9":
            break
    assert page.press("Enter").marked_lines() == [9, 10, 11]
    assert page(":focus code").text_content() == "#pragma omp parallel for"


def test_a_narrow_window_needs_no_scrolling_sideways(hybrid, visit):
    page = visit(hybrid[0], viewport={"width": 420, "height": 800})
    for key in "1234567":
        page.press(key)
        assert page.tab.evaluate("document.documentElement.scrollWidth") <= 420, key


def test_every_finding_links_to_a_line_of_the_source(hybrid, visit):
    page = visit(hybrid[0])
    places = [text for text in page(".findings summary .place").all_text_contents() if text]
    links = page(".findings .links a[href^='#source']").evaluate_all("links => links.map(link => link.hash)")
    assert places
    assert links == [re.sub("app.c:", "#source/0/", place) for place in places]
    page(".findings summary").get_by_role("link", name="app.c:9").first.click()
    assert page.settle().marked_lines() == [9, 10, 11]


def test_the_overview_names_the_directives_that_are_left_out(tmp_path, visit):
    write(tmp_path / "lib/<b>.h", "static void each(void) {\n#pragma omp parallel\n;\n}\n")
    write(tmp_path / "a.c", '#include "<b>.h"\nint main(void) {\n#pragma omp flush\n}\n')
    opari_py("wrap", "gcc", "-fopenmp", "-isystem", "lib", "a.c", cwd=tmp_path)
    opari_py("run", "-q", "-o", "run", "--", "./a.out", cwd=tmp_path)
    opari_py("report", "run", "--format", "html", "-o", "page.html", cwd=tmp_path)
    shown = visit(tmp_path / "page.html").text("section.card:has(h2:text-is('Directives'))")
    assert "1 of 2 directives measured. Left out lib/<b>.h:2 parallel: it is in a system header" in shown


def test_the_curve_has_the_figures_of_predict(hybrid, visit):
    file, _ = hybrid
    page = visit(file)
    rows = page.rows("Predicted wall time")
    threads = ",".join(row["Threads"] for row in rows)
    predicted = json.loads(invoke("predict", "run", "--threads", threads, "--format", "json", cwd=file.parent).stdout)
    assert [each["wall_s"] for each in predicted["predictions"]] == [page.seconds(row["Wall"]) for row in rows]
    assert (page(".curve circle").count(), page(".curve .measured").count()) == (len(rows), 1)
    assert "bandwidth and NUMA are not modelled" in page.text(".card:has(.curve)")
