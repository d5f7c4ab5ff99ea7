"""`advise` and `scale` as a user meets them, and the tutorial."""

import json
import os
import re
import shutil

import pytest
from pytest import approx
from report.generated import Profile, described
from support import ROOT, opari_py, sh, write

from opari_py.analysis.scaling import scaling
from opari_py.measurement import load
from opari_py.output.scaling_report import FORMATS as SCALING_FORMATS

SCALES = """
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
#pragma omp parallel for
    for (int i = 0; i < 4; i++)
        usleep(20000);
#pragma omp parallel for
    for (int i = 0; i < 4; i++) {
#pragma omp critical
        usleep(atoi(argv[1]));
    }
    puts("done");
    return argc > 2 && omp_get_max_threads() > 1;
}
"""


@pytest.fixture(scope="module")
def scales(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    opari_py("wrap", "gcc", "-fopenmp", write(folder / "a.c", SCALES).name, cwd=folder)
    return folder / "a.out"


def test_scale_runs_each_count_and_accounts_for_its_time(scales, tmp_path):
    arguments = ("--threads", "4,1,2", "--format", "json", "-o", "runs", "--", scales, 20000)
    done = opari_py("scale", *arguments, cwd=tmp_path)
    assert done.stderr.count("done\n") == 3
    scaled = json.loads(done.stdout)
    assert [point["threads"] for point in scaled["program"]] == [1, 2, 4]
    assert {6, 9} <= {region.get("line") for region in scaled["regions"]}
    for at, point in enumerate(scaled["program"]):
        assert sum(each["points"][at]["seconds"] for each in scaled["regions"]) == approx(point["seconds"], rel=1e-4)
    assert len(load(tmp_path / "runs/threads-4").threads) == 4

    done = opari_py("scale", "--threads", "1,2", "--repeat", 2, "--", scales, 0, cwd=tmp_path)
    assert (done.stderr.count("done\n"), "parallel for a.c:6-8" in done.stdout) == (4, True)


def scaled_runs(folder, locked_s, counts):
    """Eight seconds of work that scales, then `locked_s` that the threads do in turn."""
    good, bad, lock = described("parallel for", 6), described("parallel for", 9), described("critical", 11)
    for count in counts:
        profile, turn_s = Profile(wall_s=8 / count + locked_s), locked_s / count
        for thread in range(count):
            profile.visit(thread, [good], work=8 / count)
            profile.visit(thread, [bad], work=0, nested=(thread + 1) * turn_s, wait=(count - thread - 1) * turn_s)
            profile.visit(thread, [bad, lock], work=turn_s, wait=thread * turn_s)
        profile.save(folder / str(count))
    return scaling({count: [load(folder / str(count))] for count in counts})


def test_scale_names_the_region_that_does_not(tmp_path):
    scaled = json.loads(SCALING_FORMATS["json"](scaled_runs(tmp_path, 3, (1, 2, 4))))
    assert [point["speedup"] for point in scaled["program"]] == approx([1, 11 / 7, 11 / 5], rel=1e-3)
    limit = scaled["limiting"]
    assert (limit["line"], limit["mostly"], limit["excess_s"]) == (9, "synchronisation", approx(2.25))
    good = next(region for region in scaled["regions"] if region["line"] == 6)
    assert [point["efficiency"] for point in good["points"]] == approx([1, 1, 1])


def test_scale_finds_no_limit_where_there_is_none(tmp_path):
    text = SCALING_FORMATS["text"](scaled_runs(tmp_path, 0, (1, 2)))
    assert re.search(r"parallel for src/a.c:6-9 +8.00s +4.00s +2.00x", text)
    assert "Nothing limits scaling" in text


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("--threads", "1,x", "true"), "not a list of thread counts"),
        (("--threads", "2,2", "true"), "at least two"),
        (("--threads", "1,2", "true"), "[nothing-measured]"),
        (("--threads", "1,2", "PROGRAM", "0", "fail"), "it exited with 1 with 2 threads [command-failed]"),
    ],
)
def test_scale_refuses(arguments, error, scales, tmp_path):
    done = opari_py("scale", *(scales if word == "PROGRAM" else word for word in arguments), cwd=tmp_path, status=2)
    assert (error in done.stderr, done.stdout) == (True, "")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ((), "no-run"),
        (("nowhere",), "no-run"),
        (("--source", "nowhere"), "no-input"),
        (("x", "--source", "."), "no-run"),
    ],
)
def test_advise_refuses(arguments, code, tmp_path):
    assert opari_py("advise", *arguments, cwd=tmp_path, status=2).stderr.endswith(f"[{code}]\n")


def test_the_text_shows_the_lines_and_keeps_names_as_text(tmp_path):
    code = "void solve(void) {\n" + "\n" * 8 + "#pragma omp parallel for // \x1b[2J\n  for (;;) {\n\n}\n}\n"
    source = write(tmp_path / "src/[red]a.c", code)
    os.utime(source, (0, 0))
    loop = [described("parallel for", 10, file="src/[red]a.c")]
    Profile().visit(0, loop, work=10).visit(1, loop, work=4, wait=6).save(tmp_path / "run")
    text = opari_py("advise", "run", cwd=tmp_path, PYTHONIOENCODING="ascii").stdout
    assert "1. load-imbalance  6.00s (30.0%)\n   src/[red]a.c:10  parallel for in solve\n" in text
    assert "10 | #pragma omp parallel for // \\x1b[2J\n" in text
    assert "70% = load balance 70% x communication 100%" in text

    # Each still has a directive in that line: one is newer than the run, and the other is another directive.
    write(source, code.replace("for //", "for schedule(dynamic) //"))
    assert "10 |" not in opari_py("advise", "run", cwd=tmp_path).stdout
    os.utime(write(source, code.replace("parallel for", "simd")), (0, 0))
    assert "10 |" not in opari_py("advise", "run", cwd=tmp_path).stdout


def test_a_finding_from_the_source_quotes_the_text_that_was_examined(tmp_path):
    write(tmp_path / "src/a.c", "void f(void) {\n#pragma omp barrier\n#pragma omp barrier // again\n}\n")
    text = opari_py("advise", "--source", "src", "--no-remarks", cwd=tmp_path).stdout
    assert "3 | #pragma omp barrier // again\n" in text


def test_the_newest_run_is_not_used_for_other_sources(scales, tmp_path, advise_json):
    opari_py("run", "--", scales, 0, cwd=tmp_path)
    shutil.copy(ROOT / "samples/stommel/stommel_slow.c", tmp_path)
    advice = advise_json("--source", "stommel_slow.c", "--no-remarks")
    assert ({each["lost_s"] for each in advice["findings"]}, advice["efficiency"]) == ({None}, {})


def test_a_stored_trace_has_its_critical_path(advise_json):
    advice = advise_json(ROOT / "tests/report/stored/1")
    assert sum(step["seconds"] for step in advice["critical_path"]) == approx(advice["wall_s"])
    assert advise_json(ROOT / "tests/report/stored/1", "--no-trace") | {"findings": 0} == advice | {
        "critical_path": [],
        "findings": 0,
    }


def test_the_tutorial(tmp_path):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text())
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    printed = [sh("sh", "-ec", block, cwd=tmp_path).stdout for block in blocks]
    text = " ".join("".join(printed).split())
    assert "Remove the critical directive, and add reduction(max: change) to the directive at line 20" in text
    assert re.search(r"parallel for ocean.c:20-29 \S+ \S+ [-+]\d+% ", text)
    results = re.findall(r"transport \S+ last change \S+", text)
    assert (len(results), len(set(results))) == (3, 1)
    assert (tmp_path / "ocean.c").read_text().count("#pragma omp parallel") == 1
    assert re.search(
        r"called at basin.c:21 parallel for:18 .* serial code time main basin.c:55 \S+ fastest_current", text
    )
    currents = re.findall(r"fastest current \S+", text)
    assert (len(currents), len(set(currents))) == (2, 1)
