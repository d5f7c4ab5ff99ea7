"""How far `predict` is from the truth. Use an idle machine.

python -m benchmarks.prediction                  generated programs of sleeps, from 2 threads to 4, 16 and 64
python -m benchmarks.prediction -- ./app input   a program of yours that has probes, from 1 thread to 2
"""

import argparse
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from opari_py import measurement
from opari_py.analysis.cores import lack_of_cores
from opari_py.analysis.prediction import Predictor
from opari_py.measurement.model import Run

SLEEPERS = runpy.run_path(str(Path(__file__).parent.parent / "tests/prediction/sleepers.py"))
COMPILERS = {"gcc": "C", "clang-19": "C", "gfortran": "Fortran"}
BUILDS = {"iterations": ["--iterations"], "plain": []}
# Not OMP_WAIT_POLICY=passive, under which LLVM's library leaves threads asleep while tasks are ready.
NO_SPINNING = {"GOMP_SPINCOUNT": "0", "KMP_BLOCKTIME": "0"}
THREADS, WITHIN = (4, 16, 64), 0.1
# A run is disturbed if its threads, taken together, waited for a core for this share of its wall time.
DISTURBED = 0.05
MOST_TRIES = 5


def run_with(threads: int, command: Sequence[str | Path], settings: Mapping[str, str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, **settings, "OMP_NUM_THREADS": str(threads), "OPARI_PY_OUT": folder}
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return measurement.load(folder)


def calm_run(threads: int, program: Path) -> Run:
    """The least disturbed of a few, by the kernel's account. Sleepers wake together, so each may wait a little."""
    runs: list[tuple[float, Run]] = []
    for _ in range(MOST_TRIES):
        run = run_with(threads, [program], NO_SPINNING)
        runs.append((lack_of_cores(run).seconds / run.wall_s, run))
        if runs[-1][0] < DISTURBED * threads / 4:
            break
    return min(runs, key=lambda each: each[0])[1]


def errors_of(source: Path, compiler: str, builds: list[str], measured: int) -> dict[str, list[float]]:
    """By build, for each of THREADS."""
    programs = {build: source.with_name(build) for build in builds}
    for build, program in programs.items():
        wrap = [sys.executable, "-m", "opari_py", "wrap", *BUILDS[build], compiler]
        subprocess.run([*wrap, "-fopenmp", "-O1", source.name, "-o", program], cwd=source.parent, check=True)
    truth_s = {count: calm_run(count, programs[builds[-1]]).wall_s for count in THREADS}
    predictors = {build: Predictor(calm_run(measured, program)) for build, program in programs.items()}
    return {build: [each.wall_s(count) / truth_s[count] - 1 for count in THREADS] for build, each in predictors.items()}


def of_sleepers(families: list[str], seeds: range, builds: list[str], measured: int) -> None:
    errors: dict[tuple[str, str], list[float]] = defaultdict(list)
    for family in families:
        for seed in seeds:
            compiler = list(COMPILERS)[seed % len(COMPILERS)]
            sleeper = SLEEPERS["Sleeper"](seed, SLEEPERS[COMPILERS[compiler]]())
            with tempfile.TemporaryDirectory() as folder:
                source = Path(folder, "sleeper" + sleeper.say.suffix)
                source.write_text(sleeper.program(family))
                found = errors_of(source, compiler, builds, measured)
            for build, each in found.items():
                errors[family, build] += each
            figures = " | ".join(" ".join(f"{error:+6.1%}" for error in each) for each in found.values())
            print(f"{family} {seed:3} {compiler:8} {figures}  {' '.join(sleeper.parts)}", flush=True)
    for (family, build), each in errors.items():
        sizes = sorted(map(abs, each))
        good = f"{sum(size <= WITHIN for size in sizes)} of {len(sizes)} within {WITHIN:.0%}"
        print(f"{family}, {build}: {good}; median {statistics.median(sizes):.1%}, worst {sizes[-1]:.1%}")


def of_program(command: list[str], rounds: int) -> None:
    """Errors are taken within each round, because a shared machine changes its speed from one to the next."""
    errors, speedups = [], []
    for _ in range(rounds):
        one, two = (run_with(count, command, {"OMP_PROC_BIND": "true"}) for count in (1, 2))
        if all(lack_of_cores(each).seconds < DISTURBED * each.wall_s for each in (one, two)):
            errors.append(Predictor(one).wall_s(2) / two.wall_s - 1)
            speedups.append(one.wall_s / two.wall_s)
    if not errors:
        raise SystemExit("In every round, threads had to wait for a core.")
    spread = f"{statistics.median(errors):+.0%} ({min(errors):+.0%} to {max(errors):+.0%})"
    print(f"{len(errors)} undisturbed rounds: speed-up {statistics.median(speedups):.2f}, error {spread}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", nargs="*")
    parser.add_argument("--rounds", type=int, default=5, help="of a program of yours")
    parser.add_argument("--seeds", type=int, default=18, help="programs of each family")
    parser.add_argument("--measured", type=int, default=2, help="threads of the run that they are predicted from")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--families", nargs="+", choices=list(SLEEPERS["FAMILIES"]), default=list(SLEEPERS["FAMILIES"]))
    parser.add_argument("--builds", nargs="+", choices=list(BUILDS), default=list(BUILDS))
    options = parser.parse_args()
    if options.command:
        of_program(options.command, options.rounds)
    else:
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        of_sleepers(options.families, seeds, options.builds, options.measured)


if __name__ == "__main__":
    main()
