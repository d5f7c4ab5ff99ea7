import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import need, opari_py, sh

from opari_py.advice import advise
from opari_py.measurement import load
from opari_py.output.advice_report import document

PROGRAMS = Path(__file__).with_name("programs")
ATTEMPTS = 4


@dataclass
class Program:
    source: Path

    def line(self, mark):
        lines = self.source.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)

    def advice(self, *command, folder, **env):
        """What the program says that it lost, and the advice on that run."""
        shutil.rmtree(folder / "run", ignore_errors=True)
        printed = sh(*command, cwd=self.source.parent, OPARI_PY_OUT=folder / "run", **env).stdout
        advice = document(advise(load(folder / "run")))
        assert sum(advice["time"].values()) == pytest.approx(advice["threads"] * advice["wall_s"], rel=1e-4)
        assert min(advice["time"].values()) >= 0
        return float(printed), advice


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
def patiently():
    """On a busy machine a thread may be kept from its core, and then truly makes others wait: so try again."""

    def patiently(check):
        for _ in range(ATTEMPTS - 1):
            try:
                return check()
            except AssertionError:
                continue
        return check()

    return patiently


@pytest.fixture
def advise_json(tmp_path):
    def advise_json(*arguments, **options):
        return json.loads(opari_py("advise", *arguments, "--format", "json", cwd=tmp_path, **options).stdout)

    return advise_json
