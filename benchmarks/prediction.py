"""How far `predict` is from the truth, on generated programs of sleeps. Use an idle machine."""

import argparse
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from opari_py import measurement
from opari_py.analysis.prediction import Predictor
from opari_py.measurement.model import Run

SLEEPERS = runpy.run_path(str(Path(__file__).parent.parent / "tests/prediction/sleepers.py"))
COMPILERS = {"gcc": "C", "clang-19": "C", "gfortran": "Fortran"}
BUILDS = {"plain": [], "iterations": ["--iterations"]}
# Not OMP_WAIT_POLICY=passive, under which LLVM's library leaves threads asleep while tasks are ready.
NO_SPINNING = {"GOMP_SPINCOUNT": "0", "KMP_BLOCKTIME": "0"}
THREADS, WITHIN = (4, 16, 64), 0.1


def run_with(threads: int, program: Path) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"OMP_NUM_THREADS": str(threads), "OPARI_PY_OUT": folder, **NO_SPINNING}
        subprocess.run([program], env=os.environ | settings, check=True)
        return measurement.load(folder)


def errors_of(source: Path, compiler: str, builds: list[str]) -> dict[str, list[float]]:
    """By build, for each of THREADS. The truth is the faster of two runs."""
    programs = {build: source.with_name(build) for build in builds}
    for build, program in programs.items():
        wrap = [sys.executable, "-m", "opari_py", "wrap", *BUILDS[build], compiler]
        subprocess.run([*wrap, "-fopenmp", "-O1", source.name, "-o", program], cwd=source.parent, check=True)
    truth_s = {count: min(run_with(count, programs[builds[0]]).wall_s for _ in range(2)) for count in THREADS}
    predictors = {build: Predictor(run_with(2, program)) for build, program in programs.items()}
    return {build: [each.wall_s(count) / truth_s[count] - 1 for count in THREADS] for build, each in predictors.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12, help="programs of each family")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--families", nargs="+", default=list(SLEEPERS["FAMILIES"]))
    parser.add_argument("--builds", nargs="+", default=list(BUILDS))
    options = parser.parse_args()
    errors: dict[tuple[str, str], list[float]] = defaultdict(list)
    for family in options.families:
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            compiler = list(COMPILERS)[seed % len(COMPILERS)]
            sleeper = SLEEPERS["Sleeper"](seed, SLEEPERS[COMPILERS[compiler]]())
            with tempfile.TemporaryDirectory() as folder:
                source = Path(folder, "sleeper" + sleeper.say.suffix)
                source.write_text(sleeper.program(family))
                found = errors_of(source, compiler, options.builds)
            for build, each in found.items():
                errors[family, build] += each
            figures = " | ".join(" ".join(f"{error:+6.1%}" for error in each) for each in found.values())
            print(f"{family} {seed:3} {compiler:8} {figures}  {' '.join(sleeper.parts)}", flush=True)
    for (family, build), each in errors.items():
        sizes = sorted(map(abs, each))
        good = f"{sum(size <= WITHIN for size in sizes)} of {len(sizes)} within {WITHIN:.0%}"
        print(f"{family}, {build}: {good}; median {statistics.median(sizes):.1%}, worst {sizes[-1]:.1%}")


if __name__ == "__main__":
    main()
