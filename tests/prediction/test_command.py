"""`predict` on real runs. Sleeps stretch on a busy machine, so figures are checked against the same run's."""

import json

import pytest
from support import invoke, need, opari_py, region, report, sh, write

from opari_py import advise
from opari_py.analysis.prediction import iteration_count, schedule_seconds
from opari_py.measurement import load

SOURCE = """
    #include <unistd.h>
    int main(int count, char **words)
    {
        usleep(20000);
    #pragma omp parallel for
        for (int i = 0; i < 16; i++)
            usleep(2000 * i);
    #pragma omp parallel for schedule(dynamic)
        for (int i = 0; i < 4; i++)
            usleep(30000);
    #pragma omp parallel for
        for (int i = 0; i < 32; i++) {
            usleep(4000);
    #pragma omp critical
            usleep(2000);
        }
    #pragma omp parallel for
        for (int i = 0; i < 8 * count; i++)
            usleep(5000);
    #pragma omp parallel for num_threads(2)
        for (int i = 0; i < 8; i++)
            usleep(5000);
    }
"""
TRIANGLE, FOUR, LOCKING, CRITICAL, UNCOUNTED, FIXED = 5, 8, 11, 14, 17, 20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need("gcc")
    folder = tmp_path_factory.mktemp("predict")
    opari_py("wrap", "gcc", "-fopenmp", write(folder / "a.c", SOURCE).name, cwd=folder)
    sh("./a.out", cwd=folder, OPARI_PY_OUT="run")
    return folder


def predicted(folder, *arguments):
    return json.loads(invoke("predict", *arguments, "--format", "json", cwd=folder).stdout)


def at_line(entries, line):
    (found,) = [each for each in entries if each["line"] == line]
    return found


def test_the_measured_count_gives_the_measured_time(folder):
    document = predicted(folder, "run", "--threads", "64,2")
    same, many = document["predictions"]
    assert (document["schema"], same["threads"], many["threads"]) == (1, 2, 64)
    assert same["wall_s"] == pytest.approx(report(folder / "run")["wall_s"])
    assert sum(each["wall_s"] for each in many["regions"]) == pytest.approx(many["wall_s"])


def test_each_region_gets_its_own_limit(folder):
    regions = predicted(folder, "run", "--threads", "64")["predictions"][0]["regions"]
    limits = {line: at_line(regions, line)["limit"] for line in (None, FOUR, CRITICAL, FIXED)}
    assert limits == {None: "serial", FOUR: "few-iterations", CRITICAL: "lock", FIXED: "fixed-team"}
    assert at_line(regions, CRITICAL)["wall_s"] > 0.055
    four = at_line(regions, FOUR)
    iterations_s = four["wall_s"] - four["limits"].get("forks", 0)
    assert four["gain_if_twice_as_fast_s"] == pytest.approx(iterations_s / 2, rel=0.01)
    assert four["gain_if_balanced_s"] == pytest.approx(iterations_s * 15 / 16, rel=0.01)


def test_it_says_what_it_had_to_assume(folder):
    assumptions = predicted(folder, "run")["assumptions"]
    said = {(each["code"], each["region"] and each["region"]["line"]) for each in assumptions}
    assert {("memory", None), ("iteration-costs", TRIANGLE), ("iteration-count", UNCOUNTED)} <= said
    assert ("iteration-count", TRIANGLE) not in said
    text = " ".join(invoke("predict", "run", cwd=folder).stdout.split())
    assert "Memory bandwidth and NUMA are not modelled" in text
    assert "a lock (" in text


def test_other_schedules_are_priced_only_where_the_run_tells(folder):
    run, found = load(folder / "run"), report(folder / "run")
    triangle, four, uncounted = (region(found, "parallel for", line=line)["id"] for line in (TRIANGLE, FOUR, UNCOUNTED))
    assert [iteration_count(run, each) for each in (triangle, four, uncounted, "none")] == [16, 4, None, None]
    assert schedule_seconds(run, triangle, "dynamic", 1, 2) < 0.9 * schedule_seconds(run, triangle, "static", 0, 2)
    assert schedule_seconds(run, four, "static", 0, 4) < 0.75 * schedule_seconds(run, four, "static", 4, 4)
    assert schedule_seconds(run, uncounted, "dynamic", 4, 2) is None


def test_advice_for_many_threads_is_ranked_by_the_gain_there(folder):
    document = json.loads(invoke("advise", "run", "--threads", "64", "--format", "json", cwd=folder).stdout)
    (prediction,) = predicted(folder, "run", "--threads", "64")["predictions"]
    assert document["predicted"] == {key: prediction[key] for key in ("threads", "wall_s", "limit")}
    findings = [each for each in document["findings"] if each["code"] != "shared-cores"]
    gains_s = [each["gain_s"] or 0 for each in findings]
    assert gains_s == sorted(gains_s, reverse=True)
    # Two threads share four iterations evenly, so only the prediction shows that loss.
    (few,) = [each for each in findings if (each["code"], each["line"]) == ("limited-parallelism", FOUR)]
    assert (few["lost_s"], few["gain_s"]) == (None, at_line(prediction["regions"], FOUR)["gain_if_balanced_s"])
    (triangle,) = [each for each in findings if (each["code"], each["line"]) == ("load-imbalance", TRIANGLE)]
    assert triangle["lost_s"] > 0
    assert triangle["gain_s"] == at_line(prediction["regions"], TRIANGLE)["gain_if_balanced_s"]
    assert [each.gain_s for each in advise(folder / "run", threads=64).findings] == [
        each["gain_s"] for each in document["findings"]
    ]
    text = " ".join(invoke("advise", "run", "--threads", "64", "--all", cwd=folder).stdout.split())
    assert "With 64 threads, there are too few iterations" in text
    assert "bandwidth and NUMA are not modelled" in text
    assert "--within" in invoke("advise", "run", "--threads", "4", "--within", "x", cwd=folder, status=2).stderr


def test_the_runs_of_scale_correct_the_model(tmp_path):
    need("gcc")
    source = """
        #include <omp.h>
        #include <unistd.h>
        int main(void)
        {
        #pragma omp parallel for
            for (int i = 0; i < 16; i++)
                usleep(omp_get_num_threads() * 10000);
        }
    """
    opari_py("wrap", "gcc", "-fopenmp", write(tmp_path / "a.c", source).name, cwd=tmp_path)
    for count in (2, 4):
        sh("./a.out", cwd=tmp_path, OPARI_PY_OUT=f"series/threads-{count}", OMP_NUM_THREADS=count)
    document = predicted(tmp_path, "series", "--threads", "4,16")
    four, sixteen = document["predictions"]
    assert document["scaled_threads"] == [2, 4]
    assert four["wall_s"] == pytest.approx(report(tmp_path / "series/threads-4")["wall_s"], abs=0.03)
    assert sixteen["limit"] == "slower-work"
    assert (
        sixteen["wall_s"] > 3 * predicted(tmp_path, "series/threads-2", "--threads", "16")["predictions"][0]["wall_s"]
    )


@pytest.mark.parametrize("threads", ["0", "four", "4,,8", "999999"])
def test_bad_counts_are_refused(folder, threads):
    assert "--threads" in invoke("predict", "run", "--threads", threads, cwd=folder, status=2).stderr


def test_a_run_without_a_team_predicts_nothing(tmp_path):
    opari_py("run", "-o", "run", write(tmp_path / "a.py", "#omp single\nx = 1\n"), cwd=tmp_path)
    assert "[no-prediction]" in invoke("predict", "run", cwd=tmp_path, status=2).stderr
