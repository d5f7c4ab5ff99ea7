"""Each view and format, on profiles whose figures are known."""

import csv
import io
import json

import pytest
from report.generated import LOOP, Profile, described, ocean
from support import measure, opari_py, region, report, write

TIMES = ("visits", "inclusive_s", "exclusive_s", "wait_s")


def times(entry):
    return pytest.approx([entry[name] for name in TIMES])


@pytest.fixture
def run(tmp_path):
    return ocean().save(tmp_path / "run").parent


def shown(run, *arguments, **environment):
    return opari_py("report", run, *arguments, cwd=run.parent, **{"COLUMNS": 80, "PYTHONUTF8": 1, **environment}).stdout


def test_regions_are_summed_over_threads_and_ranks(run):
    ocean(1).save(run)
    profile = report(run)
    loop = profile["regions"][0]
    assert (profile["schema"], profile["complete"]) == (1, True)
    assert [loop[name] for name in ("id", "file", "line", "end_line", "function")] == [
        "00000000000a",
        "src/a.c",
        10,
        13,
        "solve",
    ]
    assert times(loop) == [4, 16, 7, 6]
    assert loop["imbalance"] == pytest.approx(1 - 2.5 / 4)
    assert [(thread["rank"], thread["thread"]) for thread in loop["threads"]] == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert times(loop["threads"][3]) == [1, 4, 0.5, 3]


def test_one_id_at_two_places_is_two_regions(run):
    Profile(1).visit(0, [described("parallel for", 10, file="other.c")], work=1).save(run)
    assert times(region(report(run), "parallel for", file="other.c")) == [1, 1, 1, 0]


def test_a_construct_inside_its_own_kind_is_included_once_on_each_thread(run):
    constructs = {entry["construct"]: entry for entry in report(run, "--by", "construct")["constructs"]}
    assert times(constructs["user"]) == [9, 7 + 0.5, 2.5, 0]


def test_groups_divide_the_time(run):
    groups = report(run, "--by", "group")["groups"]
    own = {entry["group"]: entry["exclusive_s"] + entry["wait_s"] for entry in groups}
    assert own == pytest.approx({"application": 2.5 + 3, "openmp": 6.5, "mpi": 2})


def test_threads(run):
    first, second = report(run, "--by", "thread")["threads"]
    assert (times(first), times(second)) == ([7, 7, 7, 0], [5, 4, 1, 3])


def test_call_paths_are_a_tree_with_the_costliest_child_first(run):
    paths = report(run, "--by", "callpath")["callpaths"]
    assert [(entry["depth"], entry["line"]) for entry in paths] == [(0, 1), (1, 10), (2, 20), (1, 30)]
    assert [line.split()[0] for line in shown(run, "--by", "callpath", "--top", 2).splitlines()[3:5]] == [
        "step",
        "parallel",
    ]


def test_text_shows_the_imbalance(run):
    assert " ".join(shown(run).splitlines()[3].split()) == "parallel for src/a.c:10-13 2 8.00s 3.50s 3.00s 38% █▃"
    assert shown(run, PYTHONIOENCODING="ascii").isascii()


@pytest.mark.parametrize("view", ["region", "thread", "callpath"])
def test_a_large_run_fits_one_screen(tmp_path, view):
    profile = Profile()
    for line in range(1, 100):
        steps = [
            described("target teams distribute parallel for simd", 1000 * line, file="a/long/way/down/海洋の循環.c")
        ]
        for thread in range(40):
            profile.visit(thread, steps, work=line * thread / 1e5, wait=0.001, visits=10**7, untimed=5)
    run = profile.save(tmp_path / "run").parent
    lines = shown(run, "--by", view).splitlines()
    assert len(lines) <= 23
    assert max(map(len, lines)) <= 80
    assert view == "thread" or (lines[3].startswith("outside any region") and ":99000" in lines[4])
    assert "throttled" in lines[-2]
    assert len(shown(run, "--by", view, "--all").splitlines()) > 40


def test_the_bars_give_way_to_a_threads_number(tmp_path):
    Profile().visit(0, [LOOP], work=1).save(tmp_path / "run")
    run = Profile(100, 101).visit(1000, [LOOP], work=1).save(tmp_path / "run").parent
    assert "rank 100 thread 1000 " in shown(run, "--by", "thread", COLUMNS=60)


def test_a_user_region_that_an_exception_left_is_pointed_out(tmp_path):
    source = """
        int main(int argc, char **) {
        #pragma pomp inst begin(whole)
        #pragma pomp inst end(whole)
            try {
        #pragma pomp inst begin(thrown)
                if (argc) throw argc;
        #pragma pomp inst end(thrown)
            } catch (int) {}
        }
    """
    measure(write(tmp_path / "a.cpp", source))
    (note,) = (line for line in shown(tmp_path / "run").splitlines() if "Not left" in line)
    assert note.endswith(": thrown a.cpp:5-7")


def test_a_wait_that_was_not_measured_is_not_shown_as_zero(tmp_path):
    run = Profile().visit(0, [described("teams", 5, flags=("outside",))], work=1).save(tmp_path / "run").parent
    entry = region(report(run), "teams")
    assert (entry["wait_s"], entry["wait_measured"]) == (0, False)
    assert shown(run).splitlines()[3].split()[-1] == "-"
    assert next(csv.DictReader(io.StringIO(shown(run, "--format", "csv"))))["wait_s"] == ""


@pytest.mark.parametrize("view", ["region", "construct", "thread", "callpath", "group"])
def test_csv_has_the_figures_of_json(run, view):
    rows = list(csv.DictReader(io.StringIO(shown(run, "--format", "csv", "--by", view))))
    entries = report(run, "--by", view)[f"{view}s"]
    assert [[float(row[name] or 0) for name in TIMES] for row in rows] == [times(entry) for entry in entries]
    assert [not row["wait_s"] for row in rows] == ["wait_measured" in each and not each["wait_s"] for each in entries]


def test_names_stay_text(tmp_path):
    name = '=cmd|"x",[bold]\x1b[2J\n'
    run = Profile().visit(0, [described("user", 1, name, "user")], work=1).save(tmp_path / "run").parent
    assert report(run)["regions"][0]["name"] == name
    assert next(csv.DictReader(io.StringIO(shown(run, "--format", "csv"))))["name"] == f"'{name}"
    assert r'=cmd|"x",[bold]\x1b[2J\n' in shown(run)


def test_output_to_a_file_or_a_device(run):
    assert shown(run, "--format", "json", "-o", "out.json") == ""
    assert json.loads((run.parent / "out.json").read_text()) == report(run)
    assert "parallel for" in shown(run, "-o", "/dev/stdout")


@pytest.mark.parametrize("view", ["region", "construct", "thread", "callpath", "group"])
def test_a_run_in_which_nothing_was_visited(tmp_path, view):
    profile = Profile()
    profile.path([LOOP])
    run = profile.save(tmp_path / "run").parent
    assert report(run, "--by", view)["regions"] == []
    assert "ocean" in shown(run, "--by", view)
