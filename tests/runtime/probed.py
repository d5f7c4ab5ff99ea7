"""Builds and runs the hand-probed programs, so that the runtime is tested apart from the instrumenter."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np
import pytest
from support import need, region, sh

from opari_py.analysis.trace_totals import stream_totals
from opari_py.measurement import load
from opari_py.output import json_report
from opari_py.toolchain import runtime_build

PROGRAMS = Path(__file__).with_name("programs")
_built = {}


def compile_with_runtime(compiler, *arguments, cwd):
    need(compiler)
    flags = (f"-I{PROGRAMS}", *runtime_build.compile_flags(), *runtime_build.link_flags([compiler]))
    return sh(compiler, *arguments, *flags, cwd=cwd)


def program(tmp_path, name, compiler="gcc", *flags):
    """Built once for all tests."""
    key = (name, compiler, flags, os.environ.get("OPARI_PY_RUNTIME_CFLAGS"))
    if key not in _built:
        built = tmp_path.parent / f"probed-{len(_built)}" / name
        built.parent.mkdir(exist_ok=True)
        openmp = [] if name == "regions" else ["-fopenmp"]
        source = PROGRAMS / f"{name}.c"
        compile_with_runtime(compiler, "-O1", *openmp, *flags, source, "-lm", "-o", built, cwd=built.parent)
        _built[key] = built
    return _built[key]


@dataclass
class Measured:
    folder: Path
    done: CompletedProcess | None = None

    @cached_property
    def run(self):
        return load(self.folder)

    @cached_property
    def report(self):
        return json.loads("".join(json_report.render(self.run, "callpath")))

    def __getitem__(self, name):
        (construct,) = {entry["construct"] for entry in self.report["regions"] if entry["name"] == name}
        return region(self.report, construct, name=name)

    @property
    def visits(self):
        return {entry["name"]: entry["visits"] for entry in self.report["regions"]}

    @property
    def paths(self):
        return {"/".join(step.name for step in self.run.regions_along(path)) for path in range(len(self.run.paths))}

    @property
    def codes(self):
        return [problem.code for problem in self.run.problems]

    def is_within_printed_bounds(self, seconds):
        """The program prints lines of `least most`, by its own clock."""
        least, most = np.loadtxt(self.done.stdout.splitlines(), ndmin=2).sum(axis=0)
        return least * 0.999 - 1e-5 <= seconds <= most * 1.001 + 1e-5


def measured(tmp_path, executable, *arguments, **options):
    folder = tmp_path / "run"
    return Measured(
        folder, sh(executable, *arguments, cwd=tmp_path, **{"OPARI_PY_OUT": folder, "timeout": 60, **options})
    )


def scenario(tmp_path, name, *arguments, compiler="gcc", **options):
    return measured(tmp_path, program(tmp_path, name, compiler), *arguments, **options)


def assert_trace_equals_profile(run):
    for thread in range(len(run.threads)):
        totals = [stream_totals(run, stream) for stream in run.streams if stream.thread == thread]
        own = run.nodes.thread == thread
        assert totals
        for figure in ("visits", "inclusive_s", "exclusive_s", "wait_s"):
            profiled = np.bincount(run.nodes.path[own], getattr(run.nodes, figure)[own], len(run.paths))
            assert sum(getattr(part, figure) for part in totals) == pytest.approx(profiled, abs=1e-7), figure
