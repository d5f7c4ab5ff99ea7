"""What `history` makes of versions whose times are known."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from comparing.versions import Part, commit, loop, user, write_history, write_run
from pytest import approx
from support import ROOT, need, opari_py, sh, write

from opari_py.analysis.steps import find_steps
from opari_py.analysis.verdicts import Judge, Limits
from opari_py.cli.history import command

JUDGE = Judge(Limits(), wall_s=1, risk=1e-4)
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")


def steps_in(values):
    return [(step.version, step.change.verdict) for step in find_steps(dict(enumerate(values)), JUDGE)[1]]


@pytest.mark.parametrize(
    ("times", "steps"),
    [
        ([1], []),
        ([1, 1.2], [(1, "slower")]),
        ([1, 1.01, 1.03, 1.02], []),
        ([1, 1.01, 1, 2, 2.01, 2, 1.5, 1.51, 1.5], [(3, "slower"), (6, "faster")]),
        ([1, 2, 4, 8], [(1, "slower"), (2, "slower"), (3, "slower")]),
        ([1, 1.01, 1, 3, 1, 1.01], [(3, "spike")]),
        ([1, 1.01, 1, 1.01, 1, 3], [(5, "slower")]),
        ([1, 1.2, 0.9, 1.15, 0.95, 1.1, 1.25, 1], []),
    ],
)
def test_steps_in_single_runs(times, steps):
    assert steps_in([(seconds,) for seconds in times]) == steps


def test_one_slow_commit_with_several_runs_is_two_steps():
    assert steps_in([(each, each * 1.01, each * 0.99) for each in (1, 1, 1.3, 1)]) == [(2, "slower"), (3, "faster")]


@pytest.mark.parametrize(("size", "least_right"), [(1, 99), (1.2, 97)])
def test_a_step_is_placed_among_noisy_commits(size, least_right):
    random, right = np.random.default_rng(1), 0
    for at in random.integers(1, 30, 100).tolist():
        times = random.lognormal(0, 0.03, (30, 3))
        times[at:] *= size
        right += steps_in(map(tuple, times.tolist())) == ([(at, "slower")] if size > 1 else [])
    assert right >= least_right


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(*arguments):
        return json.loads(CliRunner().invoke(command, [*arguments, "--format", "json"], catch_exceptions=False).stdout)

    return of


def steps_of(course):
    return [(step["index"], step["verdict"]) for step in course["steps"]]


def test_each_figure_steps_at_its_own_commit(history, tmp_path):
    first, slower = [loop(4), loop(4)], [loop(4), loop(6)]
    write_history(tmp_path / "runs", [first, first, slower, slower, {"parts": slower, "outside": 10, "host": "new"}])
    found = history("runs")
    assert [each["commit"] for each in found["commits"]] == list(map(commit, range(5)))
    assert found["wall"]["seconds"] == approx([9, 9, 11, 11, 20])
    assert steps_of(found["wall"]) == [(2, "slower"), (4, "slower")]
    assert steps_of(found["outside"]) == [(4, "slower")]
    assert [(each["line"], steps_of(each)) for each in found["regions"]] == [(20, [(2, "slower")]), (10, [])]
    (step,) = found["regions"][0]["steps"]
    assert (step["commit"], step["previous_commit"], step["before_s"], step["after_s"]) == (commit(2), commit(1), 4, 6)
    assert step["interval"][0] < step["percent"] == 50 < step["interval"][1]
    assert found["efficiencies"]["parallel"]["values"] == approx([8.5 / 9, 8.5 / 9, 10.5 / 11, 10.5 / 11, 0.75])
    assert steps_of(found["efficiencies"]["parallel"]) == [(4, "lower")]
    assert found["commits"][4]["differences"] == [{"what": "host", "base": "node", "new": "new"}]
    assert steps_of(history("runs", "--min-change", "60")["wall"]) == [(4, "slower")]

    lines = [" ".join(line.split()) for line in opari_py("history", "runs", cwd=tmp_path).stdout.splitlines()]
    assert lines[1] == "wall time 9.00s 9.00s 11.0s 11.0s 20.0s ▄▄▅▅█"
    assert lines[lines.index("At 22222222") + 3].startswith("parallel for a.c:20-22 4.00s 6.00s +50% +")
    assert "The sides differ in host: node against new." in lines[lines.index("At 44444444") :]


def test_a_merge_breaks_the_regions_and_not_their_function(history, tmp_path):
    apart = [loop(1), loop(2), loop(2)]
    merged, slower = ([loop(1), Part("parallel", 0, (Part("for", each),))] for each in (4, 8))
    renamed = [loop(1, function="relax"), Part("parallel", 0, (Part("for", 8, function="relax"),), "relax")]
    write_history(tmp_path / "runs", [apart, merged, slower, renamed])
    found = history("runs")
    (function,) = found["functions"]
    assert (function["function"], function["seconds"], steps_of(function)) == ("relax", [5, 5, 9, 9], [(2, "slower")])
    loops = [each for each in found["regions"] if (each["construct"], each["function"]) == ("parallel for", "solve")]
    assert sorted(map(steps_of, loops)) == [[(1, "regrouped"), (3, "removed")], [(1, "removed")], [(1, "removed")]]


def test_time_that_moved_or_that_load_took_is_no_regression(history, tmp_path):
    parallel = [loop(1), loop(4)]
    loaded = {"parts": [loop(1), loop(6)], "waiting": 0.25}
    write_history(tmp_path / "runs", [{"parts": [loop(1)], "outside": 5}, parallel, loaded])
    found = history("runs")
    assert steps_of(found["functions"][0]) == [(1, "moved"), (2, "disturbed")]
    assert (steps_of(found["outside"]), steps_of(found["wall"])) == ([(1, "moved")], [(2, "disturbed")])
    assert found["efficiencies"]["parallel"]["values"][2] is None


def test_a_throttled_time_is_not_known_and_within_leaves_out_the_rest(history, tmp_path):
    versions = [[user("start", at + 1), user("step", 0, loop(2, untimed=at % 2))] for at in range(3)]
    write_history(tmp_path / "runs", versions)
    found = history("runs", "--within", "step")
    assert (found["wall"]["seconds"], found["outside"]) == ([2, 2, 2], None)
    assert [each["seconds"] for each in found["regions"]] == [[2, 2, 2], [2, None, 2]]


def test_runs_without_commits_go_by_their_folders(history, tmp_path):
    write_history(tmp_path / "runs", [{"parts": [loop(1)], "facts": []}] * 2)

    def labels(*arguments):
        return [(each["label"], len(each["runs"])) for each in history(*arguments)["commits"]]

    assert labels("runs") == [("runs/99", 3), ("runs/98", 3)]
    assert labels("runs/98", "runs/99/0", "--order", "given") == [("runs/98", 3), ("runs/99/0", 1)]
    assert labels("runs/98") == [(f"runs/98/{at}", 1) for at in range(3)]


def test_an_edit_that_was_not_committed_is_a_version_of_its_own(history, tmp_path):
    for at, source in enumerate(("0a", "0a", "0b")):
        write_run(tmp_path / f"runs/{at}", [loop(1)], facts=[f"commit {commit(1)}"], source=source, clock_skew_s=at)
    found = history("runs")["commits"]
    assert [(each["label"], len(each["runs"])) for each in found] == [("11111111", 2), ("11111111 (2)", 1)]


def test_what_cannot_be_used_is_named(tmp_path):
    write_history(tmp_path / "runs", [[loop(1)], {"parts": [loop(1)], "ranks": 2}], scales=[1])
    said = opari_py("history", "runs", cwd=tmp_path).stderr
    assert all(f"[{code}]" in said for code in ("incomplete-run", "one-version", "unknown-commit"))
    assert "[unknown-commit]" in opari_py("history", "runs", "--order", "git", cwd=tmp_path, status=2).stderr
    assert "no complete run" in opari_py("history", "runs/98", cwd=tmp_path, status=2).stderr


def test_a_commit_that_is_no_hash_does_not_reach_git(history, tmp_path):
    need("git")
    sh(*GIT, "init", cwd=tmp_path)
    sh(*GIT, "commit", "--allow-empty", "-m", "First", cwd=tmp_path)
    write_run(tmp_path / "run", [loop(1)], facts=["commit --output=written"])
    assert history("run")["commits"][0]["subject"] is None
    assert not (tmp_path / "written").exists()


def test_a_run_of_the_first_release(history):
    assert len(history(str(ROOT / "tests/release/stored/run"))["efficiencies"]) == 9


def test_real_runs_are_put_in_the_order_of_their_repository(history, tmp_path):
    need("git")
    sh(*GIT, "init", cwd=tmp_path)
    for subject, nap in (("Start", 1), ("Nap longer", 400000)):
        write(tmp_path / "a.c", f"#include <unistd.h>\nint main(void) {{\n#pragma omp parallel\nusleep({nap});\n}}\n")
        sh(*GIT, "add", "a.c", cwd=tmp_path)
        sh(*GIT, "commit", "-m", subject, cwd=tmp_path)
    for number in range(2):
        opari_py("wrap", "gcc", "-fopenmp", "a.c", cwd=tmp_path)
        sh("./a.out", cwd=tmp_path, OPARI_PY_OUT=f"runs/{number}")
        sh(*GIT, "checkout", "HEAD~", cwd=tmp_path, status=None)
    found = history("runs")
    assert [each["subject"] for each in found["commits"]] == ["Start", "Nap longer"]
    assert found["regions"][0]["seconds"][1] >= 0.4
    assert [each["subject"] for each in history("runs", "--order", "time")["commits"]] == ["Nap longer", "Start"]
