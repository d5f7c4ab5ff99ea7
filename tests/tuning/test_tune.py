"""The whole command. Its programs sleep, so a busy machine does not hide their gains."""

import json
import os
import signal
import subprocess
import time

import pytest
from support import OPARI_PY, need, opari_py, sh, write
from tuning.planted import text_of

BUILD = "gcc -fopenmp app.c -o app"
# Binding is then no setting to try, which saves a race.
QUICK = {"OMP_PROC_BIND": "false"}


@pytest.fixture
def folder(tmp_path):
    need("gcc")
    write(tmp_path / "my project" / "app.c", text_of("schedule", ".c").replace("16000", "8000"))
    (tmp_path / "temporary").mkdir()
    return tmp_path / "my project"


def tune(folder, *options, build=BUILD, command=("./app",), **more):
    variables = {"TMPDIR": folder.parent / "temporary", **QUICK}
    return opari_py("tune", "--build", build, *options, "--", *command, cwd=folder, **variables, **more)


def state_of(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in (folder, *folder.rglob("*"))
    }


def test_a_stale_tree_with_whole_paths_gets_a_patch_and_is_not_touched(folder):
    write(folder / "Makefile", f'app: app.c\n\t/usr/bin/gcc -fopenmp "{folder}/app.c" -o "{folder}/app"\n')
    sh("make", cwd=folder)
    before = state_of(folder)
    result = json.loads(tune(folder, "--format", "json", build="make", command=[folder / "app"]).stdout)
    assert state_of(folder) == before
    assert not list((folder.parent / "temporary").glob("opari-py-tune-*"))
    assert result["schema"] == 1 and result["complete"] and result["threads"] == 2
    assert 1 < result["interval"][0] <= result["speedup"] <= result["interval"][1]
    ((kind, line, share),) = ((each["kind"], each["line"], each["share"]) for each in result["changes"])
    assert (kind, line, share) == ("schedule", 12, 1)
    assert "standard output" in result["check"]
    subprocess.run(["patch", "-p1"], cwd=folder, input=result["patch"], text=True, check=True)
    assert "#pragma omp parallel for schedule(" in (folder / "app.c").read_text()


@pytest.mark.parametrize(
    ("build", "command", "options", "reason"),
    [
        (f"! grep -q schedule app.c && {BUILD}", "./app", (), "the build exited with 1"),
        (BUILD, "./app; ! grep -q schedule app.c || kill -SEGV $$", (), "died of signal 11"),
        (BUILD, "./app; grep -c schedule app.c > out.txt; true", (), "out.txt has '1', where the original has 0"),
        (BUILD, "./app", ("--check", "grep -q 2016 && ! grep -q schedule app.c"), "the check exited with 1"),
    ],
)
def test_a_variant_that_fails_is_rejected_with_the_reason(folder, build, command, options, reason):
    write(folder / "app.c", text_of("schedule", ".c").replace("16000", "2000"))
    result = json.loads(tune(folder, "--format", "json", *options, build=build, command=("sh", "-c", command)).stdout)
    assert (result["patch"], result["speedup"], result["changes"]) == ("", 1, [])
    # On a busy machine, other kinds are tried too.
    reasons = [each["reason"] for each in result["rejected"] if each["kind"] == "schedule"]
    assert reasons and all(reason in each for each in reasons)


def test_a_change_that_is_not_proved_is_only_offered(folder):
    write(
        folder / "app.c", text_of("nowait", ".c", "trap").replace("a[1 - i]", "a[1 - i] * 0").replace("120000", "40000")
    )
    done = tune(folder)
    assert done.stdout == ""
    assert "app.c:14: nowait" in done.stderr.partition("Not in the patch")[2]
    assert "Only if the code up to the next barrier does not use" in done.stderr


@pytest.mark.parametrize(
    ("build", "command", "options", "words"),
    [
        ("gcc absent.c", "./app", (), "the build exited with 1: cc1: fatal error: absent.c: No such file"),
        ("true", "./app", (), "the build wrote no file"),
        (BUILD, "./absent", (), "./absent: error: in a copy of the working folder, it cannot be started"),
        (BUILD, "./app", ("--check", "echo wrong; false"), "the check exited with 1: wrong"),
        (BUILD, "./app", ("--source", ".."), "outside the working folder"),
    ],
)
def test_an_original_that_fails_is_an_error(folder, build, command, options, words):
    done = tune(folder, *options, build=build, command=[command], status=2)
    assert words in done.stderr and done.stdout == ""


def test_an_interrupt_ends_the_program_and_removes_the_copy(folder):
    before, started = state_of(folder), folder.parent / "pid"
    command = ("sh", "-c", f"echo $$ > {started}.new; mv {started}.new {started}; exec sleep 100")
    variables = {**os.environ, "TMPDIR": str(folder.parent / "temporary")}
    with subprocess.Popen([OPARI_PY, "tune", "--build", BUILD, *command], cwd=folder, env=variables) as child:
        while child.poll() is None and not started.exists():
            time.sleep(0.02)
        child.send_signal(signal.SIGINT)
    assert child.returncode == 130
    assert not os.path.exists(f"/proc/{started.read_text().strip()}")
    assert state_of(folder) == before and not list((folder.parent / "temporary").glob("opari-py-tune-*"))


def test_a_spent_budget_is_no_error(folder):
    done = tune(folder, "--budget", "1", command=("sleep", "100"))
    assert done.stdout == "" and "[budget-spent]" in done.stderr
