"""What a run records of where and how it was made, and reports that add up."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from pytest import approx
from report.generated import LOOP, Profile, described, ocean
from support import measure, opari_py, region, report, sh, write

from opari_py.advice import advise
from opari_py.measurement import load, trace
from opari_py.measurement.circumstances import circumstances_of
from opari_py.model.descriptor import source_hash
from opari_py.sources.locating import Fit, Locator

TEAM = "#include <unistd.h>\nint main(void) {\n#pragma omp parallel\nusleep(10000);\n}\n"
GIT = ("git", "-c", "user.name=A", "-c", "user.email=a@example.org")


def test_a_run_says_under_what_it_was_made_and_keeps_no_other_variable(tmp_path):
    source = write(tmp_path / "a.c", TEAM)
    settings = {"OMP_SCHEDULE": "guided", "GOMP_STACKSIZE": "8M", "KMP_BLOCKTIME": "0"}
    flags = ("-O2", "-fopenmp", "-DSIZE=3", '-DKEY="hunter2"', "-D", "PIN=12345678", "-Wall", f"-I{tmp_path}")
    opari_py("wrap", "gcc", *flags, "a.c", "-o", "app", cwd=tmp_path)
    sh("taskset", "-c", "0", "./app", "two words", cwd=tmp_path, OPARI_PY_OUT="run", TOKEN="hunter2", **settings)
    whole = report(tmp_path / "run")
    (process,) = whole["processes"]
    assert process["settings"] == {**settings, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    assert (process["command"], process["cores"]) == (["./app", "two words"], os.cpu_count())
    assert ("libgomp" in process["library"], process["sockets"] >= 1) == (True, True)
    assert [(each["allowed_cores"], each["last_core"]) for each in process["threads"]] == [("0", 0)] * 2
    assert 0 < sum(each["cpu_s"] for each in process["threads"]) <= process["cpu_s"]
    hashed = source_hash(source.read_bytes())
    build = "gcc -O2 -fopenmp -DSIZE=3 -DKEY=... -D PIN=..."
    assert whole["sources"] == [{"file": "a.c", "hash": hashed, "build": build}]
    assert not any(b"hunter2" in file.read_bytes() for file in (tmp_path / "run").iterdir())
    assert "Command: ./app 'two words'" in opari_py("report", "run", "--all", cwd=tmp_path).stdout


@pytest.mark.parametrize("state", ["branch", "packed", "detached", "linked", "no commit yet"])
def test_the_commit_is_the_one_that_git_names(state, tmp_path):
    sh(*GIT, "init", "-q", "main", cwd=tmp_path)
    top = tmp_path / "main"
    if state != "no commit yet":
        sh(*GIT, "commit", "-q", "--allow-empty", "-m", "first", cwd=top)
    steps = {
        "packed": ("pack-refs", "--all"),
        "detached": ("checkout", "--detach"),
        "linked": ("worktree", "add", "../b"),
    }
    sh(*GIT, *steps.get(state, ("status",)), cwd=top)
    top = tmp_path / "b" if state == "linked" else top
    named = sh("git", "rev-parse", "--verify", "-q", "HEAD", cwd=top, status=None).stdout.strip()
    assert measure(write(top / "src/a.c", TEAM))["processes"][0]["commit"] == (named or None)


def test_the_programs_repository_comes_before_the_one_that_it_runs_in(tmp_path):
    for name in ("code", "data"):
        sh(*GIT, "init", "-q", name, cwd=tmp_path)
        sh(*GIT, "commit", "-q", "--allow-empty", "-m", name, cwd=tmp_path / name)
    opari_py("wrap", "gcc", "-fopenmp", write(tmp_path / "code/a.c", TEAM), "-o", "app", cwd=tmp_path / "code")
    sh("../code/app", cwd=tmp_path / "data", OPARI_PY_OUT="run")
    named = sh("git", "rev-parse", "HEAD", cwd=tmp_path / "code").stdout.strip()
    assert report(tmp_path / "data/run")["processes"][0]["commit"] == named


def test_quotas_and_damaged_facts():
    facts = [b"quota 400000 100000\n", b"quota 150000\n100000\n", b"online 0-7,16-23", b"socket 0-3,16-19", b"load x"]
    known = circumstances_of((*facts, b"nodes 0-99999999999", b"quota 1 0", b"\xff"))
    assert (known.quota_cores, known.cores, known.sockets, known.numa_nodes, known.load) == (1.5, 16, 2, None, None)


def test_a_source_is_trusted_by_its_hash_and_not_by_its_time(tmp_path):
    source = write(tmp_path / "a.c", TEAM)
    measure(source)
    run = load(tmp_path / "run")
    os.utime(source, (time.time() + 100,) * 2)
    assert Locator(run, tmp_path).find("a.c").fit is Fit.MEASURED
    source.write_text(TEAM.replace("10000", "99999"))
    os.utime(source, (0, 0))
    assert Locator(run, tmp_path).find("a.c").fit is Fit.EDITED


def test_namesakes_in_two_libraries_are_two_regions(tmp_path):
    for name, blank_lines in (("fluid", 0), ("solid", 2)):
        write(tmp_path / name / "Makefile", "")
        step = "int n;\n" * blank_lines + "static void step(void) {\n#pragma omp parallel\n;\n}\n"
        write(tmp_path / name / "solver.c", f"{step}void {name}(void) {{ step(); }}\n")
        opari_py("wrap", "gcc", "-fopenmp", "-c", "solver.c", cwd=tmp_path / name)
    main = write(tmp_path / "m.c", "void fluid(void), solid(void); int main(void) { solid(); fluid(); solid(); }")
    regions = measure(main, "fluid/solver.o", "solid/solver.o")["regions"]
    by_line = {each["line"]: each for each in regions}
    assert ({line: each["visits"] for line, each in by_line.items()}, len({each["id"] for each in regions})) == (
        {2: 2, 4: 4},
        2,
    )
    listed = json.loads(opari_py("regions", "solver.c", "--format", "json", cwd=tmp_path / "fluid").stdout)
    assert by_line[2]["id"] in json.dumps(listed)


def test_a_name_outside_ascii_is_kept(tmp_path):
    code = "int main(void) {\n#pragma pomp inst begin(größe)\n#pragma pomp inst end(größe)\n}\n"
    assert region(measure(write(tmp_path / "a.c", code)), "user")["name"] == "größe"


def test_the_rows_add_up_to_the_main_threads_time(tmp_path):
    run = ocean().save(tmp_path / "run").parent
    assert report(run)["outside_s"] == approx(3)
    rows = [" ".join(line.split()) for line in opari_py("report", run, cwd=tmp_path).stdout.splitlines()]
    assert "outside any region - 3.00s 3.00s -" in rows
    assert "MPI_Send :30-33 1 2.00s 2.00s -" in rows


def test_within_leaves_out_start_up(tmp_path):
    solve, start = described("user", 1, "solve", "user"), described("user", 50, "start", "user")
    for name, start_s in (("run", 6), ("slow start", 16)):
        profile = Profile(wall_s=start_s + 4).visit(0, [start], work=start_s).visit(0, [solve], work=0, nested=4)
        profile.visit(0, [solve, LOOP], work=4).visit(1, [solve, LOOP], work=4).save(tmp_path / name)
    part = report(tmp_path / "run", "--within", "solve")
    assert (part["wall_s"], part["outside_s"], [each["line"] for each in part["regions"]]) == (4, 0, [10, 1])
    assert advise(tmp_path / "run").efficiency["parallel"] == approx(0.7)
    inside = advise(tmp_path / "run", within="solve")
    assert (inside.efficiency["parallel"], inside.findings) == (approx(1), ())
    opari_py("compare", "run", "slow start", "--fail-over", "5", cwd=tmp_path, status=1)
    opari_py("compare", "run", "slow start", "--fail-over", "5", "--within", "solve", cwd=tmp_path)
    assert "did you mean 'solve'" in opari_py("advise", "run", "--within", "solv", cwd=tmp_path, status=2).stderr
    opari_py("report", "run", "--within", "solve", "-o", "page.html", cwd=tmp_path)


@pytest.mark.parametrize("entering", [0, 1])
def test_within_a_team_the_other_threads_are_not_called_idle(entering, tmp_path):
    team, part = described("parallel", 1), described("user", 5, "part", "user")
    profile = Profile().visit(entering, [team], work=6, nested=4).visit(entering, [team, part], work=4)
    profile.visit(1 - entering, [team], work=10).save(tmp_path / "run")
    inside = advise(tmp_path / "run", within="part")
    assert {name: seconds for name, seconds in inside.time.items() if seconds} == {"useful": 4, "unknown": 4}
    assert (inside.efficiency["parallel"], inside.findings) == (None, ())
    assert report(tmp_path / "run", "--within", "part")["outside_s"] == 0


def test_within_a_team_its_size_is_still_known(tmp_path):
    team, part, single = described("parallel", 1), described("user", 5, "part", "user"), described("single", 6)
    profile = Profile()
    for thread in range(4):
        work = 0 if thread else 10
        profile.visit(thread, [team], work=0, nested=10).visit(thread, [team, part], work=0, nested=10)
        profile.visit(thread, [team, part, single], work=work, wait=10 - work)
    profile.save(tmp_path / "run")
    assert advise(tmp_path / "run", within="part").time["limited_parallelism"] == approx(30)


def test_a_rank_that_never_enters_the_region_is_not_called_idle(tmp_path):
    solve, other = described("user", 1, "solve", "user"), described("user", 50, "write", "user")
    Profile(0, 2).visit(0, [solve], work=10).save(tmp_path / "run")
    Profile(1, 2).visit(0, [other], work=10).save(tmp_path / "run")
    inside = advise(tmp_path / "run", within="solve")
    assert {name: seconds for name, seconds in inside.time.items() if seconds} == {"useful": 10, "unknown": 10}
    assert any("outside the region" in note for note in inside.notes)


def test_a_run_that_is_still_going_is_not_corrupt(tmp_path):
    code = '#include <unistd.h>\nint main(void) { for (;;) {\n#pragma omp parallel\nusleep(200);\nwrite(1, "", 1); } }'
    write(tmp_path / "a.c", code)
    opari_py("wrap", "gcc", "-fopenmp", "a.c", "-o", "app", cwd=tmp_path)
    settings = {
        "OPARI_PY_OUT": "run",
        "OPARI_PY_TRACE": "1",
        "OPARI_PY_TRACE_BUFFER": "4",
        "OMP_WAIT_POLICY": "passive",
    }
    problems = []
    with subprocess.Popen("./app", cwd=tmp_path, env={**os.environ, **settings}, stdout=subprocess.PIPE) as app:
        try:
            for _ in range(10):
                app.stdout.read(20)
                run = load(tmp_path / "run")
                app.stdout.read(20)
                problems += run.problems
                assert [list(trace.batches(run, stream, problems.append)) for stream in run.streams]
        finally:
            app.send_signal(signal.SIGKILL)
    assert {problem.code for problem in problems} == {"abnormal-end"}


def test_load_without_a_name_reads_the_run_that_the_process_writes(tmp_path):
    code = "import opari_py\nwith opari_py.region('cell'): pass\nprint([each.name for each in opari_py.load().regions])"
    assert opari_py("run", "-q", "-o", "r", "--", sys.executable, "-c", code, cwd=tmp_path).stdout == "['cell']\n"
