"""Helpers that build and run real programs."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import warm_start

ROOT = Path(__file__).resolve().parent.parent
OPARI_PY = str(Path(sys.executable).with_name("opari-py"))
GCC = {".c": "gcc", ".cpp": "g++", ".f": "gfortran", ".f90": "gfortran"}
CLANG = {".c": "clang-19", ".cpp": "clang++-19"}
# For a test that must build the runtime anew, and is not about the code that results.
QUICK_RUNTIME = {"OPARI_PY_RUNTIME_CFLAGS": "-O0"}


def need(*programs):
    """Skips a test whose tools are missing; in CI that is a failure."""
    for program in programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path


def sh(*command, cwd, status=0, timeout=300, cold=False, **env):
    """Runs a command with two threads and the wrapper's fall-back off. `status=None` accepts any exit status.

    The tool itself is forked from a process that has loaded it, unless it is to start `cold`.
    """
    environment = {
        **os.environ,
        "PATH": f"{Path(OPARI_PY).parent}{os.pathsep}{os.environ['PATH']}",
        "OMP_NUM_THREADS": "2",
        "OMP_WAIT_POLICY": "passive",
        "OPARI_PY_FALLBACK": "0",
        **{name: str(value) for name, value in env.items()},
    }
    words = [str(word) for word in command]
    done = warm_start.run(words, cwd, environment, timeout) if words[0] == OPARI_PY and not cold else None
    done = done or subprocess.run(
        words,
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    assert status in (None, done.returncode), f"{command} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def opari_py(*arguments, cwd, **options):
    return sh(OPARI_PY, *arguments, cwd=cwd, **options)


def invoke(*arguments, cwd, status=0, **env):
    """As `opari_py`, but in this process, which saves loading the libraries each time."""
    from click.testing import CliRunner

    from opari_py.cli.application import application

    with contextlib.chdir(cwd):
        # A command keeps its first help option, and the manual's generator, which may run later, has only this one.
        words, settings = [str(word) for word in arguments], {"help_option_names": ["--help"]}
        done = CliRunner(env=env).invoke(application, words, catch_exceptions=False, **settings)
    assert status in (None, done.exit_code), f"{arguments} exited {done.exit_code}\n{done.output}"
    return done


def report(run, *arguments):
    return json.loads(opari_py("report", run, "--format", "json", *arguments, cwd=Path(run).parent).stdout)


def measure(source, *flags, compiler=None, **env):
    """Builds `source` through the wrapper, runs it, and returns its report."""
    compiler = compiler or GCC[source.suffix.lower()]
    need(compiler)
    folder = source.parent
    opari_py("wrap", compiler, "-fopenmp", source.name, *flags, "-o", "app", cwd=folder)
    sh("./app", cwd=folder, OPARI_PY_OUT=folder / "run", **env)
    return report(folder / "run")


def region(profile, construct, **fields):
    """The one region of a report with that construct and those fields."""
    wanted = {"construct": construct, **fields}
    found = [entry for entry in profile["regions"] if wanted.items() <= entry.items()]
    assert len(found) == 1, f"{len(found)} regions match {wanted} in {profile['regions']}"
    return found[0]


def findings_of(run):
    """As `advise --format json` has them, but without the CPU times by which a busy machine would withhold some."""
    from advice.conftest import without_cpu_times

    from opari_py import advise, measurement
    from opari_py.output.advice_report import document

    return document(advise(without_cpu_times(measurement.load(run))))["findings"]
