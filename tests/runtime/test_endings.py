"""Nothing is lost, however a program ends; and which processes make one run."""

import os
import signal
import subprocess
import time

import pytest
from runtime.probed import Measured, assert_trace_equals_profile, measured, program, scenario
from support import OPARI_PY, need, sh

from opari_py.analysis.trace_totals import stream_totals


@pytest.mark.parametrize(
    ("way", "status"),
    [
        ("term", -signal.SIGTERM),
        ("kill", -signal.SIGKILL),
        ("crash", -signal.SIGSEGV),
        ("abort", -signal.SIGABRT),
        ("_exit", 4),
    ],
)
def test_an_abnormal_end_keeps_everything_and_shows_what_was_open(tmp_path, way, status):
    result = scenario(tmp_path, "endings", "dies", way, status=status, OPARI_PY_TRACE=1, OPARI_PY_TRACE_BUFFER=4)
    assert (result.report["complete"], result.codes) == (False, ["abnormal-end"])
    assert result.visits == {"done": 1000, "team": 2, "stuck": 2}
    path = [result["team"]["id"], result["stuck"]["id"]]
    assert [(entry["thread"], entry["path"]) for entry in result.report["open"]] == [(0, path), (1, path)]
    assert (result["stuck"]["open"], result["stuck"]["max_s"]) == (True, None)
    assert "open" not in result["done"]
    assert_trace_equals_profile(result.run)


def test_the_programs_own_handler_still_works(tmp_path):
    result = scenario(tmp_path, "endings", "dies", "handler", status=5)
    assert result.done.stdout == "handled 15\n"
    assert result.run.complete


def test_exit_from_a_handler_that_interrupts_a_probe_is_a_normal_end(tmp_path):
    for _ in range(3):
        assert scenario(tmp_path, "endings", "exits_in_handler", status=5, OPARI_PY_THROTTLE=0).run.complete


def start(*command, **environment):
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env={**os.environ, **environment}
    )
    assert process.stdout.readline() == b"in\n"
    return process


@pytest.mark.parametrize("delay", [0.02, 0.05, 0.09])
def test_a_kill_in_the_middle_of_probes_and_flushes(tmp_path, delay):
    settings = {"OPARI_PY_OUT": str(tmp_path), "OPARI_PY_TRACE": "1", "OPARI_PY_TRACE_BUFFER": "16"}
    with start(program(tmp_path, "endings"), "busy", **settings) as process:
        while sum(file.stat().st_size for file in tmp_path.glob("*.trace")) < 100_000:
            time.sleep(0.01)
        time.sleep(delay)
        process.kill()
    result = Measured(tmp_path)
    assert result.codes == ["abnormal-end"]
    traced = sum(stream_totals(result.run, stream).visits.sum() for stream in result.run.streams)
    assert 0 <= result.run.nodes.visits.sum() - traced <= 2


def test_run_passes_a_signal_on_and_knows_how_long_the_program_hung(tmp_path):
    with start(OPARI_PY, "run", "-o", tmp_path / "run", program(tmp_path, "endings"), "hangs") as process:
        time.sleep(0.6)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert Measured(tmp_path / "run")["stuck"]["inclusive_s"] >= 0.59


@pytest.mark.parametrize("folder", ["", "run"])
def test_children_share_the_run(tmp_path, folder):
    scenario(tmp_path, "endings", "family", OPARI_PY_OUT=folder)
    (written,) = [tmp_path / folder] if folder else (tmp_path / "opari-py-runs").iterdir()
    result = Measured(written)
    assert (result.visits, result.codes) == ({"parent": 1, "once": 3}, [])
    assert [(thread["process"], thread["thread"]) for thread in result["once"]["threads"]] == [(0, 0), (1, 0), (2, 0)]


def test_exec_of_a_measured_program_is_no_abnormal_end(tmp_path):
    result = scenario(tmp_path, "endings", "replaced")
    assert (result.visits, result.codes) == ({"once": 2}, [])


def test_fork_while_other_threads_are_inside_the_runtime(tmp_path):
    result = scenario(tmp_path, "endings", "forks_under_load", OPARI_PY_TRACE=1, OPARI_PY_TRACE_BUFFER=4)
    assert (result["once"]["visits"], result.codes) == (20, [])


@pytest.mark.parametrize("folder", ["", "run"])
def test_ranks_share_a_run_under_a_bare_mpirun_and_two_jobs_do_not(tmp_path, folder):
    need("mpirun.mpich")
    for _ in range(2):
        sh("mpirun.mpich", "-n", 3, program(tmp_path, "endings"), "once", cwd=tmp_path, OPARI_PY_OUT=folder)
    written = [tmp_path / folder] if folder else list((tmp_path / "opari-py-runs").iterdir())
    assert len(written) == (1 if folder else 2)
    result = Measured(written[0])
    assert [thread["rank"] for thread in result["once"]["threads"]] == [0, 1, 2]
    assert result.codes == (["several-runs"] if folder else [])


def test_a_second_run_in_a_folder_is_not_added_to_the_first(tmp_path):
    scenario(tmp_path, "regions", "timed")
    result = scenario(tmp_path, "endings", "once")
    assert (result.visits, result.codes, result.run.complete) == ({"once": 1}, ["several-runs"], True)


def test_an_unwritable_folder_costs_one_warning(tmp_path):
    (tmp_path / "file").touch()
    done = scenario(tmp_path, "endings", "cramped", 10**9, OPARI_PY_OUT="file/run", OPARI_PY_TRACE=1).done
    (warning,) = done.stderr.splitlines()
    assert ("Not a directory" in warning, done.stdout) == (True, "result\n")


@pytest.mark.parametrize("room", [0, 100_000, 700_000])
def test_a_program_runs_on_when_there_is_no_more_room(tmp_path, room):
    result = measured(tmp_path, program(tmp_path, "endings"), "cramped", room, OPARI_PY_TRACE=1)
    (warning,) = result.done.stderr.splitlines()
    assert ("unwritable-run" in warning, result.done.stdout) == (True, "result\n")
    if room:
        assert set(result.codes) == {"data-dropped"}
        assert result["once"]["visits"] == 100_000
