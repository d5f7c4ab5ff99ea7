"""`report --by interval`, on a program that says when it did what."""

import json
import shutil
import signal
from collections import Counter

import numpy as np
import pytest
from support import ROOT, invoke, opari_py, region, sh, write

PHASES = """
    #include <omp.h>
    #include <signal.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int count, char **words) {
        double start = omp_get_wtime();
        while (omp_get_wtime() < start + 0.9) {
    #pragma omp parallel
            usleep(10000);
        }
        printf("%f\\n", omp_get_wtime() - start);
        fflush(stdout);
    #pragma omp parallel for
        for (int i = 0; i < 2; i++)
            if (i) {
                usleep(count > 1 ? 600000 : 1800000);
                if (count > 1) raise(SIGKILL);
            }
    }
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phases")
    opari_py("wrap", "gcc", "-fopenmp", write(folder / "phases.c", PHASES).name, "-o", "app", cwd=folder)
    return folder / "app"


def by_interval(folder):
    return json.loads(invoke("report", "run", "--by", "interval", "--format", "json", cwd=folder).stdout)


def figure(interval, id, name):
    return sum(each[name] for each in interval["regions"] if each["region"] == id)


def test_intervals_add_up_and_show_the_change(app, tmp_path):
    """It outgrows the first intervals, and its second phase is one long visit."""
    changed_s = float(sh(app, cwd=tmp_path, OPARI_PY_OUT="run").stdout)
    found = by_interval(tmp_path)
    intervals, even, uneven = found["intervals"], region(found, "parallel"), region(found, "parallel for")
    assert 24 <= len(intervals) <= 48 and (intervals[0]["start_s"], intervals[-1]["end_s"]) == (0, found["wall_s"])
    for whole in (even, uneven):
        for name in ("exclusive_s", "wait_s", "visits"):
            assert sum(figure(each, whole["id"], name) for each in intervals) == pytest.approx(whole[name], abs=1e-6)
    assert sum(figure(each, None, "exclusive_s") for each in intervals) == pytest.approx(found["outside_s"], abs=1e-3)

    late = [each for each in intervals[:-2] if each["start_s"] > changed_s + 0.3]
    for each in late:
        length_s = each["end_s"] - each["start_s"]
        assert [entry["region"] for entry in each["regions"]] == [uneven["id"]]
        assert [figure(each, uneven["id"], name) for name in ("exclusive_s", "wait_s")] == pytest.approx(
            [length_s] * 2, rel=0.01
        )
        assert each["parallel_efficiency"] in (None, pytest.approx(0.5, abs=0.01))
    assert len(late) >= 10 and not any(
        figure(each, uneven["id"], "visits") for each in intervals if each["end_s"] < changed_s
    )

    text = invoke("report", "run", "--by", "interval", cwd=tmp_path).stdout
    assert [line.split()[-3:-1] for line in text.splitlines() if line.startswith("parallel for")] == [["0%", "100%"]]
    rows = invoke("report", "run", "--by", "interval", "--format", "csv", cwd=tmp_path).stdout.splitlines()
    assert Counter(row.split(",")[3] for row in rows)[uneven["id"]] >= len(late)


def test_a_kill_keeps_the_visit_that_was_open(app, tmp_path):
    opari_py("run", "-q", "-o", "run", app, "killed", cwd=tmp_path, status=-signal.SIGKILL)
    found = by_interval(tmp_path)
    width_s = np.median([each["end_s"] - each["start_s"] for each in found["intervals"]])
    for whole in found["regions"]:
        kept_s = sum(
            figure(each, whole["id"], name) for each in found["intervals"] for name in ("exclusive_s", "wait_s")
        )
        assert 0 <= whole["exclusive_s"] + whole["wait_s"] - kept_s + 1e-6 <= 2.1 * width_s


def test_a_short_run_is_one_interval_and_an_older_one_has_none(tmp_path):
    source = write(tmp_path / "brief.c", "int main(void) {\n#pragma omp parallel\n;\n}\n")
    opari_py("wrap", "gcc", "-fopenmp", source.name, cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run")
    found = by_interval(tmp_path)
    assert sum(figure(each, found["regions"][0]["id"], "visits") for each in found["intervals"]) == pytest.approx(2)

    stored = ROOT / "tests/report/stored/1"
    shutil.copytree(stored, tmp_path / "old")
    assert "[no-intervals]" in opari_py("report", "old", "--by", "interval", cwd=tmp_path, status=2).stderr
