"""`opari-py run` and `opari-py config`."""

import os
import signal

import pytest
from runtime.probed import Measured, program
from support import OPARI_PY, need, opari_py, sh


@pytest.fixture
def app(tmp_path):
    return program(tmp_path, "endings")


def test_output_and_status_are_the_commands(tmp_path, app):
    done = opari_py(
        "run", "--", "sh", "-c", f"{app} once; {app} once; echo out; echo err >&2; exit 7", cwd=tmp_path, status=7
    )
    assert done.stdout == "out\n"
    assert done.stderr.startswith("err\n")
    assert "once src/case.c:1" in " ".join(done.stderr.split())
    (folder,) = (tmp_path / "opari-py-runs").iterdir()
    assert Measured(folder).visits == {"once": 2}


def test_options_after_the_command_are_its_own(tmp_path):
    done = opari_py("run", "echo", "-o", "--trace", cwd=tmp_path)
    assert (done.stdout, os.listdir(tmp_path)) == ("-o --trace\n", [])
    assert done.stderr.endswith("[nothing-measured]\n")


def test_the_command_starts_with_ordinary_signals(tmp_path):
    command = ("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    assert opari_py("run", *command, cwd=tmp_path).stdout == sh(*command, cwd=tmp_path).stdout


def test_a_death_is_passed_on_and_summed_up(tmp_path, app):
    done = opari_py("run", app, "dies", "abort", cwd=tmp_path, status=-signal.SIGABRT)
    assert "INCOMPLETE" in done.stderr
    assert "Open at the end on thread 1: parallel src/case.c:2 > stuck src/case.c:3" in done.stderr


def test_a_second_run_replaces_the_first_and_nothing_else(tmp_path, app):
    opari_py("run", "-o", "run", "--trace", app, "family", cwd=tmp_path)
    (tmp_path / "run" / "notes.txt").touch()
    opari_py("run", "-o", "run", "./missing", cwd=tmp_path, status=127)
    assert Measured(tmp_path / "run").run.streams
    assert opari_py("run", "-q", "-o", "run", "--metrics", "cpu_time", app, "once", cwd=tmp_path).stderr == ""
    result = Measured(tmp_path / "run")
    assert (result.visits, result.codes, result.run.metrics) == ({"once": 1}, [], ("cpu_time_ns",))
    assert sorted(file.suffix for file in result.folder.iterdir()) == [".profile", ".txt", ".watch"]


@pytest.mark.parametrize(
    ("output", "code"), [(".", "foreign-output"), ("data", "foreign-output"), ("data/run", "unwritable-run")]
)
def test_a_folder_that_is_not_ours_is_refused_before_the_command_starts(tmp_path, output, code):
    (tmp_path / "data").touch()
    done = opari_py("run", "-o", output, "echo", "started", cwd=tmp_path, status=2)
    assert (done.stdout, done.stderr.endswith(f"[{code}]\n")) == ("", True)


@pytest.mark.parametrize("outside", [True, False])
def test_either_side_of_mpirun(tmp_path, app, outside):
    need("mpirun.mpich")
    launcher, run = ("mpirun.mpich", "-n", 2), (OPARI_PY, "run", "-o", "run", "--")
    sh(*(run + launcher if outside else launcher + run), app, "once", cwd=tmp_path)
    result = Measured(tmp_path / "run")
    assert ([thread["rank"] for thread in result["once"]["threads"]], result.codes) == ([0, 1], [])


def test_config_wants_to_know_which_flags(tmp_path):
    assert "--cflags" in opari_py("config", cwd=tmp_path, status=2).stderr
