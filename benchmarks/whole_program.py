"""What measuring adds to the build and to the run of a whole program: the Stommel sample, or one of yours.

    python -m benchmarks.whole_program FOLDER 'make CC="$WRAP gcc"' './app input'

Both commands run in copies of FOLDER. `$WRAP` is empty for the plain build.
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "samples/stommel"
OPARI_PY = Path(sys.executable).with_name("opari-py")
BUILD_ROUNDS, RUN_ROUNDS = 7, 31
RUNS = {
    "plain": ("plain", {}),
    "profiled": ("wrapped", {}),
    "traced": ("wrapped", {"OPARI_PY_TRACE": "1"}),
    "plain again, for the noise": ("plain", {}),
}
GOALS = {"wrapped": 1.3, "profiled": 1.02, "traced": 1.05, "sampled": 1.02}

Times = dict[str, list[float]]


def seconds(command: str, folder: Path, **environment: str) -> float:
    start = time.perf_counter()
    settings = {**os.environ, "OPARI_PY_FALLBACK": "0", **environment}
    subprocess.run(command, shell=True, cwd=folder, env=settings, capture_output=True, check=True)
    return time.perf_counter() - start


def build_times(source: Path, command: str, folder: Path) -> Times:
    """A first round that does not count fills the caches, the runtime's among them."""
    times: Times = {"plain": [], "wrapped": []}
    for _ in range(1 + BUILD_ROUNDS):
        for name, wrap in (("plain", ""), ("wrapped", f"{OPARI_PY} wrap")):
            shutil.rmtree(folder / name, ignore_errors=True)
            shutil.copytree(source, folder / name)
            times[name].append(seconds(command, folder / name, WRAP=wrap))
    return {name: values[1:] for name, values in times.items()}


def run_times(command: str, folder: Path) -> Times:
    times: Times = {name: [] for name in RUNS}
    for _ in range(RUN_ROUNDS):
        for name, (build, environment) in random.sample(list(RUNS.items()), len(RUNS)):
            times[name].append(seconds(command, folder / build, OPARI_PY_OUT=str(folder / "run"), **environment))
            shutil.rmtree(folder / "run", ignore_errors=True)
    return times


def show(what: str, times: Times) -> None:
    """A ratio is taken within each round, because a shared machine changes its speed from one to the next."""
    plain = times.pop("plain")
    for name, ours in times.items():
        ratios = [one / other for one, other in zip(ours, plain, strict=True)]
        low, ratio, high = statistics.quantiles(ratios, method="inclusive")
        lengths = f"{statistics.median(ours):.2f} s | {statistics.median(plain):.2f} s"
        goal = f"{GOALS[name]}{', missed' * (ratio > GOALS[name])}" if name in GOALS else ""
        print(f"| {what}, {name} | {lengths} | {ratio:.2f} | {low:.2f} to {high:.2f} | {goal} |", flush=True)


def main(
    source: str | Path = SAMPLE, build: str = "$WRAP gcc -O2 -fopenmp stommel.c -lm", run: str = "./a.out 600 1500"
) -> None:
    print(f"| {Path(source).name} | Ours | Plain | Ratio | Quartiles | Goal |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        show("Build", build_times(Path(source), build, Path(folder)))
        show("Run", run_times(run, Path(folder)))


if __name__ == "__main__":
    if len(sys.argv) not in (1, 4):
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
