"""Whatever is summed to keep the page small keeps its time and its place."""

import os
import shutil

import numpy as np
import pytest
from report.generated import LOOP, STEP, Profile, described, ocean
from support import need, opari_py, write

from opari_py.analysis.trace.device_work import levels
from opari_py.analysis.trace.reading import TracePass
from opari_py.analysis.trace.spans import Activity, Spans, Window, state_of
from opari_py.measurement import load
from opari_py.output.html_report import bars, folding, page, traffic
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.timeline import arrows, building, segments

BUSY = """
    #include <unistd.h>
    int main(void) {
        int count = 0;
    #pragma omp parallel num_threads(4)
        {
            for (int i = 0; i < 20000; i++)
    #pragma omp critical
                count++;
    #pragma omp barrier
    #pragma omp master
            usleep(200000);
        }
        return count != 80000;
    }
"""


def random_spans(seed, count=5000):
    random = np.random.default_rng(seed)
    edges = np.cumsum(np.ceil(random.lognormal(4, 2, 2 * count)).astype(np.int64)).reshape(-1, 2)
    return Spans(edges[:, 0], edges[:, 1], state_of(random.integers(0, 9, count), random.integers(0, 7, count)))


def time_by_activity(begin, end, activity, shares, members=1):
    shares = np.where(shares.any(axis=1)[:, None], shares / segments.WHOLE, np.eye(len(Activity))[activity])
    return ((end - begin) * members) @ shares


def time_in(reduced, members=1):
    return time_by_activity(reduced.begin, reduced.end, reduced.state % len(Activity), reduced.shares, members)


@pytest.mark.parametrize("steps", [10, 300, 20000])
def test_summing_keeps_each_activitys_time_and_the_long_spans(steps):
    spans = random_spans(steps)
    step = spans.end[-1] // steps + 1
    reduced = segments.coarse(spans, step)
    assert len(reduced) <= 2 * steps
    assert (reduced.begin[1:] >= reduced.end[:-1]).all()
    assert time_in(reduced) == pytest.approx(time_in(segments.exact(spans)), rel=0.03)
    long = spans.pick(spans.end - spans.begin >= step)
    assert {*zip(long.begin, long.end, long.state, strict=True)} <= {
        *zip(reduced.begin, reduced.end, reduced.state, strict=True)
    }


def test_overlaying_threads_keeps_each_activitys_time():
    window = Window(1000, 3_000_001)
    threads = [random_spans(seed).within(window) for seed in range(3)]
    reduced = segments.overlaid(threads, 3, window, 7001)
    assert (reduced.begin[0], reduced.end[-1]) == window
    assert time_in(reduced, 3) == pytest.approx(sum(time_in(segments.exact(each)) for each in threads), rel=0.01)


def test_a_summary_names_the_state_with_the_most_time_not_the_longest_span():
    spans = Spans(np.array([0, 3, 7]), np.array([3, 7, 10]), np.array([14, 26, 14]))
    reduced = segments.coarse(spans, 100)
    assert (reduced.state.tolist(), reduced.shares.tolist()) == ([14], [[153, 0, 0, 0, 0, 102, 0]])


def test_what_one_lane_does_not_need_goes_to_the_others():
    assert segments.allowances([1000, 10, 500], 100) == [45, 10, 45]


def test_overlapping_work_on_a_device_gets_lanes_of_its_own():
    assert levels(np.array([0, 1, 2, 5, 9]), np.array([9, 5, 3, 6, 10])).tolist() == [0, 1, 2, 1, 0]


def test_a_sample_of_arrows_is_bounded_and_favours_no_rank(monkeypatch):
    monkeypatch.setattr(arrows, "MOST_ARROWS", 1000)
    parts = (np.arange(start, start + 4000) for start in range(0, 40_000, 4000))
    kept = arrows.sample((arrows.Arrows(at % 4, at, at, at % 4, at + 1, at, at, at) for at in parts), Window(0, 31_999))
    assert (kept["total"], len(kept["size"])) == (32_000, 1000)
    assert np.bincount(kept["from_lane"]) == pytest.approx([250] * 4, abs=50)
    assert np.cumsum(kept["since_last_ns"]).tolist() == kept["size"].tolist()
    assert kept["size"].mean() == pytest.approx(16_000, rel=0.1)


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    need("gcc")
    folder = tmp_path_factory.mktemp("busy")
    opari_py("wrap", "gcc", "-fopenmp", write(folder / "a.c", BUSY).name, cwd=folder)
    opari_py("run", "--trace", "-o", "run", "--", "./a.out", cwd=folder, OPARI_PY_TRACE_BUFFER=64)
    return load(folder / "run")


@pytest.mark.parametrize(("most_lanes", "most_segments"), [(4, 10**6), (4, 4000), (2, 4000)])
def test_the_timeline_has_the_profiles_totals(most_lanes, most_segments, busy, monkeypatch):
    monkeypatch.setattr(building, "MOST_LANES", most_lanes)
    monkeypatch.setattr(building, "MOST_SEGMENTS", most_segments)
    timeline = building.timeline(TracePass(busy), Options())
    packed, lanes = timeline["segments"], timeline["lanes"]
    assert len(lanes) == most_lanes
    assert len(packed["path"]) <= 1.02 * most_segments
    members = np.repeat([lane["members"] for lane in lanes], [lane["count"] for lane in lanes])
    shares = np.stack(list(packed["shares"].values()), axis=1)
    seconds = time_by_activity(0, packed["length_ns"], packed["activity"], shares, members) / 1e9
    measured = [busy.nodes.exclusive_s.sum(), busy.nodes.wait_s.sum(), sum(each.flush_s for each in busy.threads)]
    allowed = 2e-4 if most_segments == 10**6 else busy.wall_s / 100
    assert seconds[[Activity.WORK, Activity.WAIT, Activity.FLUSH]] == pytest.approx(measured, abs=allowed)


def test_the_page_says_what_it_summed_and_its_command_gives_the_detail(busy, visit, monkeypatch, tmp_path):
    monkeypatch.setattr(building, "MOST_SEGMENTS", 4000)
    (tmp_path / "page.html").write_text(page.render(busy, Options()))
    shown = visit(tmp_path / "page.html", "timeline")
    assert "Stretches shorter than" in shown.text(".status")
    shown(".lanes").focus()
    before = shown.press("ArrowDown", "ArrowDown", "+", "+").text(".range-readout b")
    _, *arguments = shown.text(".command").split()
    opari_py(*arguments, cwd=tmp_path)
    detail = visit(tmp_path / "detail.html", "timeline")
    assert (detail.seconds(detail.text(".range-readout b")).expected, detail.text(".status")) == (
        shown.seconds(before),
        "",
    )


def test_a_damaged_trace_is_shown_up_to_the_damage(busy, visit, tmp_path):
    shutil.copytree(busy.folder, tmp_path / "run")
    stream = load(tmp_path / "run").streams[0]
    with stream.file.open("r+b") as file:
        os.pwrite(file.fileno(), b"\x63" * 64, stream.chunks[1][0])
    assert opari_py("report", "run", "-o", "page.html", cwd=tmp_path).stderr.count("[damaged-file]") == 1
    assert "thread 0 is shown up to the damage" in visit(tmp_path / "page.html", "timeline").text(".notice")
    timeline = building.timeline(TracePass(load(tmp_path / "run")), Options())
    assert timeline["segments"]["length_ns"][: timeline["lanes"][0]["count"]].sum() / 1e9 < busy.wall_s - 0.2


def test_a_thousand_ranks_are_folded_and_the_busiest_thread_still_shows(visit, tmp_path):
    for rank in range(1000):
        ocean(rank, 1000).visit(1, [STEP, LOOP], work=4 * (rank == 702)).save(tmp_path / "run")
    opari_py("report", "run", "-o", "page.html", cwd=tmp_path)
    shown = visit(tmp_path / "page.html", "threads")
    shown("select[aria-label=In]").select_option(label="parallel for src/a.c:10")
    assert len(shown.settle().rows("Threads")) == 250
    shown("th button", has_text="Busiest").click()
    first, second, *_ = shown.rows("Threads")
    assert (first["Threads"], first["Busiest"], first["Self"]) == ("ranks 700-703", "5.00 s", "2.25 s")
    assert (second["Busiest"], second["Self"], second["Wait"]) == ("4.00 s", "1.75 s", "1.50 s")


def test_one_rank_of_many_threads_is_not_folded_into_one_row(tmp_path):
    profile = Profile()
    for thread in range(300):
        profile.visit(thread, [LOOP], work=1)
    run = load(profile.save(tmp_path).parent)
    folds = folding.by_place(run, range(300), 256)
    assert (len(folds), folds[1].label, folds[1].threads) == (150, "threads 2-3", [2, 3])


def test_the_cheapest_regions_go_without_bars(monkeypatch, tmp_path):
    monkeypatch.setattr(bars, "MOST_BARS", 5)
    run = load(ocean().save(tmp_path).parent)
    subjects = bars.groupings(run)["place"]["subject"]
    assert [run.regions[index].label for index in subjects[2:]] == ["step", "parallel for", "parallel for"]


def test_frames_too_narrow_to_see_stand_together(visit, tmp_path):
    profile = Profile().visit(0, [STEP], work=5, nested=5)
    for line in range(100, 1100):
        profile.visit(0, [STEP, described("critical", line)], work=0.005)
    opari_py("report", profile.save(tmp_path / "run").parent, "-o", "page.html", cwd=tmp_path)
    assert visit(tmp_path / "page.html", "flame").text("div.frame") == "1,000 narrower · 5.00 s · 50%"


def test_the_matrix_takes_many_ranks_in_blocks(hybrid, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_CELLS_A_SIDE", 1)
    block = traffic.traffic(load(hybrid[0].with_name("run")))
    assert (block["block"], block["bytes"].tolist(), block["pairs"][0]["receiver"]) == (2, [1200], 1)
