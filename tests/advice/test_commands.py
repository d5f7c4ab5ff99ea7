"""`advise` and `scale` as a user meets them, and the tutorial."""

import json
import re
import shutil

import pytest
from pytest import approx
from report.generated import Profile, described
from support import ROOT, opari_py, sh, write

SCALES = """
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
#pragma omp parallel for
    for (int i = 0; i < 4; i++)
        usleep(200000);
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


def test_scale_names_the_region_that_does_not(scales, tmp_path, patiently):
    def check():
        arguments = ("--threads", "4,1,2", "--format", "json", "-o", "runs", "--", scales, 75000)
        done = opari_py("scale", *arguments, cwd=tmp_path)
        assert done.stderr.count("done\n") == 3
        scaled = json.loads(done.stdout)
        assert [point["speedup"] for point in scaled["program"]] == approx([1, 1.1 / 0.7, 1.1 / 0.5], rel=0.15)
        limit = scaled["limiting"]
        assert (limit["line"], limit["mostly"], limit["excess_s"]) == (9, "synchronisation", approx(0.225, rel=0.15))
        good = next(region for region in scaled["regions"] if region["line"] == 6)
        assert [point["efficiency"] for point in good["points"]] == approx([1, 1, 1], rel=0.15)
        for at, point in enumerate(scaled["program"]):
            assert sum(each["points"][at]["seconds"] for each in scaled["regions"]) == approx(
                point["seconds"], rel=1e-4
            )

    patiently(check)
    assert "lock-contention" in opari_py("advise", "runs/threads-4", cwd=tmp_path).stdout


def test_scale_finds_no_limit_where_there_is_none(scales, tmp_path, patiently):
    def check():
        text = opari_py("scale", "--threads", "1,2", "--repeat", 2, "--", scales, 0, cwd=tmp_path).stdout
        assert re.search(r"parallel for a.c:6-8 +8\d\dms +4\d\dms +[12]\.\d\dx", text)
        assert "Nothing limits scaling" in text

    patiently(check)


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
    write(tmp_path / "src/[red]a.c", "\n\n/* */\n".lstrip() * 9 + "#pragma omp parallel for // \x1b[2J\n  for (;;)\n")
    loop = [described("parallel for", 10, file="src/[red]a.c")]
    Profile().visit(0, loop, work=10).visit(1, loop, work=4, wait=6).save(tmp_path / "run")
    text = opari_py("advise", "run", cwd=tmp_path, PYTHONIOENCODING="ascii").stdout
    assert "1. load-imbalance  6.00s (30.0%)\n   src/[red]a.c:10  parallel for in solve\n" in text
    assert "10 | #pragma omp parallel for // \\x1b[2J\n" in text
    assert "70% = load balance 70% x communication 100%" in text

    write(tmp_path / "src/[red]a.c", "int edited;\n" * 20)
    assert "edited" not in opari_py("advise", "run", cwd=tmp_path).stdout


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


def test_the_tutorial(tmp_path, patiently):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text())
    (tmp_path / "samples").symlink_to(ROOT / "samples")

    def check():
        printed = [sh("sh", "-ec", block, cwd=tmp_path).stdout for block in blocks]
        text = " ".join("".join(printed).split())
        assert "Remove the critical directive, and add reduction(max: change) to the directive at line 20" in text
        assert re.search(r"parallel for ocean.c:20-29 \S+ \S+ -[5-9]\d% faster", text)
        results = re.findall(r"transport \S+ last change \S+", text)
        assert (len(results), len(set(results))) == (3, 1)
        assert (tmp_path / "ocean.c").read_text().count("#pragma omp parallel") == 1

    patiently(check)
