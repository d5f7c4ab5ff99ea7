"""What the reader chose survives a reload, stays out of other pages, and is as it was left after Back."""

import pytest
from report.generated import Profile, described, ocean
from support import write

from opari_py.measurement import load
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.page import render

FILES = ("src/physics/ocean/barotropic/solver/relaxation.c", "src/b.c")
LOOPS = 60
# With the notes under each directive, the parts of a listing are far taller than the page guesses.
LOOP = "#pragma omp parallel for\nfor (int i = 0; i < 8; i++) {\n    a[i]++;\n}\n" + "a[0]++;\n" * 6
WHERE = """() => {
    const listing = document.querySelector(".view:not([hidden]) .listing");
    const focused = document.activeElement;
    const place = focused.getBoundingClientRect().top;
    return [location.hash, scrollY, focused.tagName, focused.hash, Math.round(place), listing?.ariaLabel];
}"""


def write_page(file, run, **options):
    file.write_text(render(load(run), Options(**options)))
    return file


@pytest.fixture(scope="module")
def long_page(tmp_path_factory):
    folder, profile = tmp_path_factory.mktemp("long"), Profile()
    for file in FILES:
        write(folder / file, f"void solve(int *a) {{\n{LOOP * LOOPS}}}\n")
        for line in range(2, 10 * LOOPS, 10):
            profile.visit(0, [described("parallel for", line, file=file)], work=line / 10_000)
    return write_page(folder / "page.html", profile.save(folder / "run").parent, trust_source=True)


def theme(page):
    return page.tab.locator("html").get_attribute("data-theme")


def test_a_reload_keeps_what_was_chosen_in_every_view(hybrid, visit):
    page = visit(hybrid[0], "regions")
    page.tab.locator("#theme").click()
    page("th button", has_text="Region").click()
    page("input").fill("MPI_")
    page.go("Threads")("select[aria-label=Rows]").select_option("number")
    page.go("Flame graph")(".frame[aria-label^='parallel for']").click()
    page.press("ArrowDown")("input").fill("wait")
    page.go("Timeline").press("ArrowDown", "+", "+", "Shift+ArrowDown")("input").uncheck()
    page.go("Messages").press("ArrowDown")("select").select_option("messages")

    def look():
        controls = "all => all.map(each => [each.value, each.checked, each.className, each.style.cssText])"
        views = (page.press(key) for key in "23467")
        return [
            (each.text(), each("input, select, .frame, .scroller, .cursor").evaluate_all(controls)) for each in views
        ]

    before = look()
    page.reload()
    assert (theme(page), look()) == ("dark", before)
    page.tab.evaluate("sessionStorage.clear()")
    page.tab.goto("about:blank")
    page.tab.goto(hybrid[0].as_uri())
    assert page.settle().press("2")("input").input_value() == ""


def test_only_the_theme_reaches_the_page_of_another_run_even_in_the_same_file(visit, tmp_path):
    file = write_page(tmp_path / "page.html", ocean().save(tmp_path / "first").parent)
    page = visit(file, "flame")
    untouched = page.text()
    page.tab.locator("#theme").click()
    page(".frame[aria-label^='inner']").click()
    page.go("Regions")("input").fill("inner")
    page("th button", has_text="Visits").click()
    write_page(file, ocean(host="other").save(tmp_path / "second").parent)
    assert page.reload()("input").input_value() == ""
    assert (page.text("th[aria-sort]"), theme(page)) == ("Self + wait", "dark")
    assert page.go("Flame graph").text() == untouched


def test_choosing_the_systems_theme_follows_the_system_again(long_page, visit):
    page = visit(long_page)
    for _ in range(2):
        page.tab.locator("#theme").click()
    page.reload().tab.emulate_media(color_scheme="dark")
    assert theme(page.settle()) == "dark"


def test_the_page_works_where_storage_is_forbidden(long_page, visit):
    page = visit(long_page, "regions")
    page.tab.add_init_script(
        """for (const name of ["localStorage", "sessionStorage"])
            Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } });"""
    )
    page.reload().tab.locator("#theme").click()
    assert theme(page) == "dark"
    page("a.place").nth(70).focus()
    before = page.tab.evaluate(WHERE)
    assert page.press("Enter").back().tab.evaluate(WHERE) == before


def test_back_returns_to_the_scroll_position_and_the_focus_every_time(long_page, visit):
    page = visit(long_page, "regions", viewport={"width": 800, "height": 520})
    page(".more").click()
    for turn in range(18):
        page("a.place" if turn % 2 else "a.spark").nth(29 + 5 * turn).focus()
        before = page.tab.evaluate(WHERE)
        assert before[1] > 0
        page.press(("Enter", "Enter", "4")[turn % 3])
        if turn % 6 == 5:
            page.reload()
        assert page.back().tab.evaluate(WHERE) == before, turn
    assert page.reload().tab.evaluate(WHERE) == before


def test_the_overview_comes_back_with_its_findings_unfolded(hybrid, visit):
    page = visit(hybrid[0])
    page(".findings summary b").first.click()
    unfolded = page(".findings details").evaluate_all("all => all.map(each => each.open)")
    page("table[aria-label='Critical path'] a").last.focus()
    before = page.settle().tab.evaluate(WHERE)
    assert page.press("Enter").reload().back().tab.evaluate(WHERE) == before
    assert page(".findings details").evaluate_all("all => all.map(each => each.open)") == unfolded


def test_back_returns_to_the_place_in_a_listing_of_another_file(long_page, visit):
    page = visit(long_page, "source/0/2")
    page(".note a").nth(50).focus()
    before = page.settle().tab.evaluate(WHERE)
    page.tab.evaluate("location.hash = 'source/1/302'")
    assert page.settle().marked_lines()[0] == 302
    assert page.back().tab.evaluate(WHERE) == before
    assert page.reload().tab.evaluate(WHERE) == before


@pytest.mark.parametrize("width", [700, 420])
def test_a_narrow_table_cuts_off_folders_and_never_the_name_or_line(width, long_page, visit):
    page = visit(long_page, "regions", viewport={"width": width, "height": 800})
    measure = """link => {
        const [cell, folders, whole] = [link.closest("td"), link.firstChild, link.querySelector("bdi")];
        const edges = (element) => element.getBoundingClientRect();
        return {
            name_is_whole: edges(link).right <= Math.min(edges(cell).right, innerWidth),
            outer_folders_are_cut: edges(whole).left < edges(folders).left,
        };
    }"""
    assert page("a.place", has_text=f"{FILES[0]}:592").evaluate(measure) == {
        "name_is_whole": True,
        "outer_folders_are_cut": True,
    }
