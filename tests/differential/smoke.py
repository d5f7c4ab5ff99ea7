"""Measures one small program whose visits and times are known. Each function returns what is wrong, or None."""

import shutil
import tempfile
from pathlib import Path

from support import opari_py, report, sh

from differential.building import Build, Refused, gist
from differential.writing import LANGUAGES

_PROGRAMS = Path(__file__).with_name("smoke_programs")
_SLEEP_S = 0.2
# The runtime's clock is calibrated against the system's.
_CLOCK_ERROR = 0.01
_IS_GIL_ON = "import sys; print(sys.version_info < (3, 13) or sys._is_gil_enabled())"


def compiled(compiler, suffix, launcher=()):
    """With a `launcher`, the program uses MPI, on two ranks."""
    with tempfile.TemporaryDirectory() as name:
        folder, is_fortran = Path(name), LANGUAGES[suffix] == "fortran"
        shutil.copy(_PROGRAMS / ("smoke.f" if is_fortran else "smoke.c"), folder / f"smoke{suffix}")
        try:
            place, _ = Build(folder, f"smoke{suffix}", compiler, ("-DWITH_MPI",) if launcher else ()).make("wrap")
        except Refused as refusal:
            return f"does not build: {gist(str(refusal))}"
        done = sh(*launcher, *compiler.emulator, "./app", cwd=place, status=None, OPARI_PY_OUT=place / "run")
        printed = [line.split() for line in done.stdout.splitlines()]
        ranks = 2 if launcher else 1
        if done.returncode or [total for total, *_ in printed] != ["52"] * ranks:
            return f"fails: {gist(done.stderr or done.stdout)}"
        profile = report(place / "run")
    loop = "parallel do" if is_fortran else "parallel for"
    visits = {loop: 2, "critical": 2, "single": 2, "task": 5, "atomic": 5} | ({"MPI_Allreduce": 1} if launcher else {})
    longest_s = max(float(seconds) for _, seconds in printed)
    return _wrong_visits(profile, {name: ranks * count for name, count in visits.items()}) or _wrong_times(
        next(each for each in profile["regions"] if each["name"] == loop), longest_s
    )


def interpreted(python):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(_PROGRAMS / "smoke.py", folder)
        done = opari_py("run", "--quiet", "-o", "run", "--", python, "smoke.py", cwd=folder, status=None)
        if done.returncode or done.stderr:
            return f"fails: {gist(done.stderr)}"
        if done.stdout != sh(python, "-c", _IS_GIL_ON, cwd=folder).stdout:
            return "has the GIL switched on"
        return _wrong_visits(report(folder / "run"), {"parallel for": 20_000, "inner": 40_000})


def _wrong_visits(profile, wanted):
    if not profile["complete"]:
        return "leaves an incomplete run"
    for each in profile["regions"]:
        if each["name"].startswith("parallel") and not each.get("wait_measured", True):
            return f"has no figures for the waiting in {each['name']}"
    for name, count in wanted.items():
        if (found := sum(each["visits"] for each in profile["regions"] if each["name"] == name)) != count:
            return f"has {found} visits of {name}, not {count}"
    return None


def _wrong_times(loop, longest_s):
    """The thread that sleeps is in the loop for no less than its sleep, and no longer than the program says."""
    for thread in (each for each in loop["threads"] if each["thread"] == 1):
        work_s = thread["inclusive_s"] - thread["wait_s"]
        if not _SLEEP_S * (1 - _CLOCK_ERROR) <= work_s <= longest_s * (1 + _CLOCK_ERROR):
            return f"has {work_s:.3f} s for a sleep of {_SLEEP_S} s, in a loop of {longest_s:.3f} s"
    return None
