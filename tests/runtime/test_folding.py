"""Programs whose regions nest in any order: call paths are bounded, and the figures stay right."""

import pytest
from runtime.probed import Measured, assert_trace_equals_profile, measured
from support import need, opari_py, report, write

from opari_py.analysis.views import by_construct, by_group

TASK = "#pragma omp task if(depth > 4)\n    tasks(depth - 1);\n"
GROUP = "#pragma omp taskgroup\n{\n#pragma omp task if(0)\n    groups(depth - 1);\n}\n"
USER = "#pragma pomp inst begin(r{0})\n    users(depth - 1);\n#pragma pomp inst end(r{0})\n"
PROGRAM = f"""
#include <stdlib.h>
#include <unistd.h>
static void tasks(int depth) {{
    if (!depth) return;
{TASK * 10}#pragma omp taskwait
}}
static void groups(int depth) {{
    if (!depth) return;
{GROUP * 6}}}
static void users(int depth) {{
    if (!depth) return;
{"".join(map(USER.format, range(10)))}}}
static void changing(void) {{
#pragma omp task
    for (int step = 0; step < 101000; step++) {{
#pragma omp task if(0)
        if (step >= 100000) usleep(20);
    }}
}}
int main(int count, char **words) {{
    for (int phase = 0; phase < 2; phase++) {{
#pragma omp parallel num_threads(2)
#pragma omp single
        if (*words[1] == 'c') {{
            if (!phase) changing();
        }} else if (phase) {{
#pragma pomp inst begin(second)
            (*words[1] == 't' ? tasks : *words[1] == 'g' ? groups : users)(atoi(words[2]));
#pragma pomp inst end(second)
        }} else {{
#pragma pomp inst begin(first)
            (*words[1] == 't' ? tasks : *words[1] == 'g' ? groups : users)(atoi(words[2]));
#pragma pomp inst end(first)
        }}
    }}
}}
"""


@pytest.fixture(scope="module", params=["gcc", "clang-19"])
def built(request, tmp_path_factory):
    need(request.param)
    folder = tmp_path_factory.mktemp("folding")
    opari_py("wrap", request.param, "-O1", "-fopenmp", write(folder / "a.c", PROGRAM).name, cwd=folder)
    return folder / "a.out"


def visits_of(result, construct):
    return [entry["visits"] for entry in result.report["regions"] if entry["construct"] == construct]


@pytest.mark.parametrize(("kind", "width", "construct"), [("tasks", 10, "task"), ("groups", 6, "taskgroup")])
def test_every_task_is_counted_on_few_paths(built, tmp_path, kind, width, construct):
    result = measured(tmp_path, built, kind, "5")
    assert visits_of(result, construct) == [2 * sum(width**level for level in range(5))] * width
    assert (result.run.complete, result.codes) == (True, ["folded-paths"])
    assert result.run.processes[0].file.stat().st_size < 1_000_000
    assert not (result.run.nodes.open | result.run.nodes.cut_short).any()
    folded = [entry for entry in result.report["callpaths"] if entry.get("folded")]
    assert len(folded) == result.report["folded_paths"] > 0
    assert {entry["path"][0] for entry in folded} == {result["parallel"]["id"]}


def test_throttled_tasks_are_marked_and_their_time_stays_work(built, tmp_path):
    result = measured(tmp_path, built, "tasks", "5", OPARI_PY_THROTTLE=1_000_000)
    tasks = [entry for entry in result.report["regions"] if entry["construct"] == "task"]
    assert all(entry["untimed_visits"] > 0 and not entry["wait_s"] for entry in tasks)
    own_s = sum(entry["exclusive_s"] + entry["wait_s"] for entry in result.report["regions"])
    assert own_s == pytest.approx(result["parallel"]["inclusive_s"])


def test_a_task_that_grows_is_timed_again(built, tmp_path):
    result = measured(tmp_path, built, "changing", OPARI_PY_THROTTLE=2000)
    inner = max(result.report["regions"], key=lambda entry: entry["visits"])
    assert (inner["visits"], inner["throttled"]) == (101000, True)
    assert inner["exclusive_s"] > 800 * 20e-6


def test_a_class_counts_each_moment_once(built, tmp_path):
    """Only user regions run inside the two phases, so their own times are all that there is."""
    run = measured(tmp_path, built, "users", "4", OPARI_PY_TRACE=1).run
    assert run.folded_paths
    (user,) = (row.figures for row in by_construct(run) if row.label == "user")
    (application,) = (row.figures for row in by_group(run) if row.label == "application")
    assert user.inclusive_s == pytest.approx(user.exclusive_s)
    assert application.inclusive_s == pytest.approx(application.exclusive_s)
    assert_trace_equals_profile(run)


def test_a_phase_keeps_its_regions_and_one_that_was_left_out_is_refused(built, tmp_path):
    measured(tmp_path, built, "users", "4")
    within = report(tmp_path / "run", "--within", "second")
    assert sum(entry["visits"] for entry in within["regions"]) == 1 + 11110
    assert "[folded-paths]" in opari_py("report", "run", "--within", "r3", cwd=tmp_path, status=2).stderr
    assert "folded" in opari_py("report", "run", cwd=tmp_path).stdout


def test_the_bound_can_be_raised(built, tmp_path):
    result = measured(tmp_path, built, "users", "3", OPARI_PY_PATHS=5000)
    assert (len(result.run.paths), result.codes) == (2 + 2 * (1 + 10 + 90 + 720), [])


def test_pythons_regions_are_folded_too(tmp_path):
    script = """
        from opari_py import region
        def visit(depth):
            for name in "abcdefghij" if depth else "":
                with region(name):
                    visit(depth - 1)
        visit(4)
    """
    opari_py("run", "-o", "run", write(tmp_path / "a.py", script), cwd=tmp_path)
    result = Measured(tmp_path / "run")
    assert (result.visits, result.codes) == (dict.fromkeys("abcdefghij", 1111), ["folded-paths"])
    assert len(result.run.paths) < 300
