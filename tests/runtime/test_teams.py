"""Teams and tasks, on GCC's and on LLVM's OpenMP library. Every scenario is traced, and checked against its trace."""

import pytest
from runtime.probed import Measured, assert_trace_equals_profile, program, scenario
from support import sh


@pytest.fixture(params=["gcc", "clang-19"])
def teams(request, tmp_path):
    def run(name, **options):
        result = scenario(
            tmp_path, "teams", name, compiler=request.param, OPARI_PY_TRACE=1, OPARI_PY_TRACE_BUFFER=8, **options
        )
        assert result.run.complete, result.run.problems
        assert result.done.stderr == ""
        assert_trace_equals_profile(result.run)
        return result

    return run


def test_members_wait_from_their_arrival_to_the_join(teams):
    result = teams("uneven")
    team = result["team"]
    assert result.is_within_printed_bounds(team["wait_s"])
    assert [(thread["thread"], thread["visits"]) for thread in team["threads"]] == [(0, 2), (1, 2), (2, 2)]
    for thread in team["threads"]:
        assert thread["exclusive_s"] >= 2 * 0.02 * (thread["thread"] + 1)
        assert thread["inclusive_s"] == pytest.approx(thread["exclusive_s"] + thread["wait_s"])


def test_members_go_on_with_the_forking_threads_path(teams):
    result = teams("uneven")
    assert result.paths == {"outer", "outer/team"}
    assert [thread["thread"] for thread in result["outer"]["threads"]] == [0]


def test_a_member_left_out_of_later_teams_keeps_its_number_and_its_join(teams):
    result = teams("resized")
    assert result.is_within_printed_bounds(result["team"]["wait_s"])
    assert [(thread["thread"], thread["visits"]) for thread in result["team"]["threads"]] == [
        (0, 12),
        (1, 12),
        (2, 4),
        (3, 4),
    ]


@pytest.mark.parametrize(("name", "visits"), [("rivals", 90), ("nested", 20)])
def test_members_of_simultaneous_teams_find_their_own(teams, name, visits):
    result = teams(name)
    assert result["team"]["visits"] == visits
    assert "wait_measured" not in result["team"]
    assert result.is_within_printed_bounds(result["team"]["wait_s"])


def test_recursive_teams_stay_in_one_path(teams):
    result = teams("recursive")
    assert result.visits == {"team": 2 + 4 + 4 * 4}
    assert result.paths == {"team"}
    assert all(thread["inclusive_s"] <= result.run.wall_s for thread in result["team"]["threads"])


def test_a_fork_does_not_wait_for_another_of_its_region(teams):
    """The first thread stays in its `num_threads` clause until the second has joined."""
    team = teams("overtaken")["team"]
    assert (team["visits"], team.get("wait_measured", True)) == (4, True)


def test_without_hooks_a_fork_that_meets_another_goes_ahead_and_claims_no_wait(tmp_path):
    sh(program(tmp_path, "teams", "gcc", "-static"), "overtaken", cwd=tmp_path, OPARI_PY_OUT="run")
    team = Measured(tmp_path / "run")["team"]
    assert (team["visits"], team["wait_measured"]) == (4, False)


def test_a_cancelled_team_ends_at_its_join(teams):
    result = teams("cancelled", OMP_CANCELLATION="true")
    assert result.visits == {"team": 6, "inner": 6}
    assert all(thread["inclusive_s"] < result.run.wall_s - 0.3 for thread in result["team"]["threads"])


def test_a_team_without_probes_is_not_taken_for_the_one_before(teams):
    result = teams("foreign_team_between")
    assert result.paths == {"team", "orphan"}
    assert result.is_within_printed_bounds(result["team"]["wait_s"])


def test_exit_inside_a_team_is_a_normal_end(teams):
    result = teams("exit_inside", status=3)
    assert [thread["exclusive_s"] > 0.029 for thread in result["team"]["threads"]] == [True, True]
    assert result.report["open"] == []


def test_tasks_run_in_a_barrier_are_not_waiting(teams):
    result = teams("tasks_in_the_barrier")
    team, job = result["team"], result["job"]
    assert job["visits"] == 8
    assert job["inclusive_s"] >= 0.2
    assert team["inclusive_s"] == pytest.approx(team["exclusive_s"] + team["wait_s"] + job["inclusive_s"])


def test_recursive_tasks_are_counted_once_in_a_small_tree(teams):
    result = teams("recursive_tasks")
    assert result.done.stdout == "1597\n"
    assert result.visits == {"team": 3, "first": 2583, "second": 2583, "both": 2583}
    assert len(result.paths) <= 16
    assert all(thread["inclusive_s"] <= result.run.wall_s for thread in result["first"]["threads"])


def test_untied_tasks_may_change_thread(teams):
    assert teams("untied").visits == {"team": 3, "loose": 900, "child": 900, "children": 900, "rest": 900}


def test_an_untied_task_does_not_end_the_taskwait_that_it_runs_in(teams):
    result = teams("untied_tree")
    assert result.visits == {"team": 4, "branch": 255, "children": 255, "leaf": 128}
    assert result["branch"]["exclusive_s"] < result["leaf"]["inclusive_s"] / 5


def test_iterations_of_a_taskloop_add_time_but_no_visits(teams):
    loop = teams("taskloop")["loop"]
    assert loop["visits"] == 1
    assert loop["exclusive_s"] >= 0.1


def test_a_filtered_team_leaves_its_contents_measured(teams, tmp_path):
    (tmp_path / "filter").write_text("exclude construct parallel\n")
    assert teams("contended", OPARI_PY_FILTER="filter").visits == {"section": 6000}
