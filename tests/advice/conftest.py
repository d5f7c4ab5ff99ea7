import json
import os
import re
import shutil
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from support import need, opari_py, sh

from opari_py.advice import advise
from opari_py.measurement import load
from opari_py.output.advice_report import document

PROGRAMS = Path(__file__).with_name("programs")
MOST_RUNS = 2
# The programs lose some tenths of a second by design. Beside that, a delay up to this is small.
SMALL_DELAY_S = 0.05


@dataclass
class TimedRun:
    """`lost_s` is what the program says that it lost. `delay_s` is how long its threads, in all, lacked a core."""

    lost_s: float
    advice: dict
    delay_s: float

    @property
    def slack_s(self):
        """The most thread-seconds that the delay can have moved: every thread may have waited for the one held up."""
        return self.advice["threads"] * self.delay_s

    def about(self, seconds):
        return pytest.approx(seconds, abs=0.15 * seconds + self.slack_s)


def stolen_s():
    """How long the host of a virtual machine has kept its cores from it. No thread's own count shows that."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def without_cpu_times(run):
    """Advice withholds what a lack of cores could explain. These tests allow for a busy machine themselves."""
    return replace(run, threads=tuple(replace(thread, usage=None) for thread in run.threads))


@dataclass
class Program:
    source: Path

    def line(self, mark):
        lines = self.source.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)

    def run(self, *command, folder, **env):
        """Runs the program once, and advises on that run."""
        shutil.rmtree(folder / "run", ignore_errors=True)
        stolen_before_s = stolen_s()
        done = sh(*command, cwd=self.source.parent, OPARI_PY_OUT=folder / "run", **env)
        delay_s = stolen_s() - stolen_before_s + sum(map(float, re.findall(r"without a core: (\S+)", done.stderr)))
        advice = document(advise(without_cpu_times(load(folder / "run"))))
        assert sum(advice["time"].values()) == pytest.approx(advice["threads"] * advice["wall_s"], rel=1e-4)
        assert min(advice["time"].values()) >= 0
        return TimedRun(float(done.stdout), advice, delay_s)

    def calm_run(self, *command, folder, **env):
        """Runs it again, with a warning, if its threads lacked a core. What the advice says plays no part in that."""
        runs = [self.run(*command, folder=folder, **env)]
        while runs[-1].delay_s > SMALL_DELAY_S and len(runs) < MOST_RUNS:
            warnings.warn(
                f"{command} is run again: its threads lacked a core for {runs[-1].delay_s:.2f}s", stacklevel=2
            )
            runs.append(self.run(*command, folder=folder, **env))
        return min(runs, key=lambda run: run.delay_s)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    def build(name, compiler, *flags):
        need(compiler)
        folder = tmp_path_factory.mktemp("advice")
        for file in (name, "clock.h"):
            shutil.copy(PROGRAMS / file, folder)
        opari_py("wrap", compiler, "-fopenmp", "-O1", name, *flags, "-o", "app", cwd=folder)
        return Program(folder / name)

    return build


@pytest.fixture
def advise_json(tmp_path):
    def advise_json(*arguments, **options):
        return json.loads(opari_py("advise", *arguments, "--format", "json", cwd=tmp_path, **options).stdout)

    return advise_json
