"""Regions on one thread, the program's own threads, and the settings."""

import os

import pytest
from runtime.probed import assert_trace_equals_profile, scenario


@pytest.mark.parametrize("clock", ["", "monotonic"])
def test_times_agree_with_the_programs_own_clock(tmp_path, clock):
    result = scenario(tmp_path, "regions", "timed", OPARI_PY_CLOCK=clock)
    outer, inner = result["outer"], result["inner"]
    assert result.is_within_printed_bounds(inner["inclusive_s"])
    assert outer["exclusive_s"] == pytest.approx(outer["inclusive_s"] - inner["inclusive_s"])
    lengths = [float(line.split()[0]) for line in result.done.stdout.splitlines()]
    assert min(lengths) * 0.999 <= inner["min_s"] < inner["inclusive_s"] / 3 < inner["max_s"]
    assert inner["max_s"] >= max(lengths) * 0.999


def test_a_program_that_reaches_no_probe_writes_nothing(tmp_path):
    scenario(tmp_path, "regions", "nothing", OPARI_PY_OUT="")
    assert os.listdir(tmp_path) == []


def test_unbalanced_regions(tmp_path):
    result = scenario(tmp_path, "regions", "unbalanced", OPARI_PY_TRACE=1)
    assert result.run.complete
    assert result.paths == {"first", "first/second", "counted", "unfinished"}
    assert result["second"]["cut_short"]
    assert (result["counted"]["visits"], result["counted"]["inclusive_s"]) == (1, 0)
    assert result["unfinished"]["inclusive_s"] >= 0.03
    assert_trace_equals_profile(result.run)


def test_a_region_that_is_never_left_does_not_eat_the_memory(tmp_path):
    assert scenario(tmp_path, "regions", "never_left").codes == ["data-dropped"]


def test_recursion_is_one_path_and_its_time_counts_once(tmp_path):
    result = scenario(tmp_path, "regions", "deep", OPARI_PY_TRACE=1, OPARI_PY_TRACE_BUFFER=4)
    assert (result.paths, result.visits) == ({"down"}, {"down": 10000})
    assert 0.02 <= result["down"]["inclusive_s"] <= result.run.wall_s
    assert_trace_equals_profile(result.run)


def test_off_and_on(tmp_path):
    result = scenario(tmp_path, "regions", "switched")
    assert result.visits == {"on": 1, "again": 1}
    assert result["on"]["inclusive_s"] >= 0.04


def test_a_suspended_region_comes_back_without_a_visit(tmp_path):
    result = scenario(tmp_path, "regions", "suspended")
    assert (result.paths, result["generator"]["visits"]) == ({"generator", "between"}, 1)
    assert 0.02 <= result["generator"]["inclusive_s"] <= result.run.wall_s - 0.02


def test_thousands_of_regions_with_long_names(tmp_path):
    result = scenario(tmp_path, "regions", "many_regions")
    assert result.visits == {str(number).zfill(1 + number % 400): 1 for number in range(1, 5001)}


def test_ended_threads_hand_their_records_on(tmp_path):
    result = scenario(tmp_path, "regions", "short_threads", OPARI_PY_TRACE=1)
    assert result.visits == {"shared": 100_000, "inside": 100_000, "last": 100}
    assert len(result.run.threads) <= 4
    assert_trace_equals_profile(result.run)


def test_members_of_an_explicit_team_wait_beyond_their_threads_end(tmp_path):
    result = scenario(tmp_path, "regions", "explicit_team")
    assert result.paths == {"team", "team/inside"}
    threads = result["team"]["threads"]
    assert [(thread["thread"], thread["visits"]) for thread in threads] == [(0, 3), (1, 3), (2, 3)]
    assert min(thread["wait_s"] for thread in threads[1:]) >= 0.06


@pytest.mark.parametrize("folder", ["run", "/proc/nowhere"])
def test_errno_flags_and_descriptors_are_the_programs(tmp_path, folder):
    result = scenario(
        tmp_path, "regions", "undisturbed", OPARI_PY_OUT=folder, OPARI_PY_TRACE=1, OPARI_PY_METRICS="cpu_time"
    )
    assert result.done.stdout == "1 0 1\n"
    if folder == "run":
        assert result.run.complete
        assert result["01"]["visits"] == 4001


def test_probes_in_a_signal_handler_leave_the_others_whole(tmp_path):
    result = scenario(tmp_path, "regions", "interrupted", OPARI_PY_THROTTLE=0)
    assert result.run.complete
    assert result.visits["loop"] == 2_000_000


def test_a_tiny_frequent_region_is_counted_but_not_timed(tmp_path):
    result = scenario(tmp_path, "regions", "frequent", OPARI_PY_THROTTLE=5000)
    assert result.visits == {"tiny": 1_000_000, "barrier": 1_000_000}
    assert result["tiny"]["throttled"]
    assert "throttled" not in result["barrier"]
    assert 0 < result.report["overhead"]["probes_s"] < 2 * result.run.wall_s


def test_a_throttled_region_that_grows_is_timed_again(tmp_path):
    growing = scenario(tmp_path, "regions", "growing")["growing"]
    assert growing["visits"] == 400_200
    assert growing["inclusive_s"] >= (200 - 101) * 0.001


def test_throttling_can_be_switched_off(tmp_path):
    assert "throttled" not in scenario(tmp_path, "regions", "frequent", OPARI_PY_THROTTLE=0)["tiny"]


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ("exclude name inner", {"outer"}),
        ("\ufeff# all but one\r\n\r\nexclude\tfile  */case.?  \r\n  include id 0*2", {"inner"}),
        ("# old line ends\rexclude name inner\r", {"outer"}),
        ("include name inner\nexclude function w*k", set()),
        ("exclude construct parallel for", {"outer", "inner"}),
    ],
)
def test_the_last_matching_rule_of_a_filter_wins(tmp_path, rules, kept):
    (tmp_path / "filter").write_text(rules)
    result = scenario(tmp_path, "regions", "timed", OPARI_PY_FILTER="filter")
    assert (set(result.visits), result.done.stderr) == (kept, "")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"OPARI_PY_FILTER": "missing"}, "missing: No such file"),
        ({"OPARI_PY_FILTER": "filter"}, "filter:2: ignored"),
        ({"OPARI_PY_TRACE": "perhaps"}, "OPARI_PY_TRACE=perhaps is ignored"),
        ({"OPARI_PY_THROTTLE": "-1"}, "OPARI_PY_THROTTLE=-1 is ignored"),
        ({"OPARI_PY_METRICS": "happiness"}, "happiness is left out"),
    ],
)
def test_a_bad_setting_costs_one_warning(tmp_path, setting, message):
    (tmp_path / "filter").write_text("# rules\nexclude colour red\n")
    result = scenario(tmp_path, "regions", "timed", **setting)
    (warning,) = result.done.stderr.splitlines()
    assert message in warning
    assert result.visits == {"outer": 1, "inner": 3}
