"""What measuring adds to the run of a whole program: the Stommel sample, or one of yours.

    python -m benchmarks.whole_program FOLDER 'make CC="$WRAP gcc"' './app input'

Both commands run in copies of FOLDER. `$WRAP` is empty for the plain build, and names Score-P if that is on the path.
"""

import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import peers

SAMPLE = Path(__file__).parents[1] / "samples/stommel"
OPARI_PY = Path(sys.executable).with_name("opari-py")
RUN_ROUNDS = 31
WRAPPERS = {"plain": "", "wrapped": f"{OPARI_PY} wrap"}
WRAPPERS |= {"Score-P": " ".join(peers.SCORE_P)} if "Score-P" in peers.installed() else {}
RUNS = {
    "plain": ("plain", {}),
    "profiled": ("wrapped", {}),
    "traced": ("wrapped", {"OPARI_PY_TRACE": "1"}),
    "under Score-P": ("Score-P", {}),
    "plain again, for the noise": ("plain", {}),
}
GOALS = {"profiled": 1.02, "traced": 1.05, "sampled": 1.02}

Times = dict[str, list[float]]


def seconds(command: str, folder: Path, **environment: str) -> float:
    start = time.perf_counter()
    settings = {**os.environ, "OPARI_PY_FALLBACK": "0", **environment}
    subprocess.run(command, shell=True, cwd=folder, env=settings, capture_output=True, check=True)
    return time.perf_counter() - start


def build(source: Path, command: str, folder: Path, wrappers: dict[str, str]) -> None:
    for name, wrap in wrappers.items():
        shutil.copytree(source, folder / name)
        seconds(command, folder / name, WRAP=wrap)


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_times(command: str, folder: Path) -> tuple[Times, Times]:
    """Wall times and CPU times."""
    runs = [(name, run) for name, run in RUNS.items() if (folder / run[0]).exists()]
    wall: Times = {name: [] for name, _ in runs}
    cpu: Times = {name: [] for name, _ in runs}
    outputs = dict.fromkeys(("OPARI_PY_OUT", "SCOREP_EXPERIMENT_DIRECTORY"), str(folder / "run"))
    for _ in range(RUN_ROUNDS):
        for name, (built, environment) in random.sample(runs, len(runs)):
            before_s = children_cpu_s()
            wall[name].append(seconds(command, folder / built, **outputs, **environment))
            cpu[name].append(children_cpu_s() - before_s)
            shutil.rmtree(folder / "run", ignore_errors=True)
    return wall, cpu


def show(what: str, times: Times, goals: dict[str, float] = GOALS) -> None:
    """A ratio is taken within each round, because a shared machine changes its speed from one to the next."""
    plain = times.pop("plain")
    for name, ours in times.items():
        ratios = [one / other for one, other in zip(ours, plain, strict=True)]
        low, ratio, high = statistics.quantiles(ratios, method="inclusive")
        lengths = f"{statistics.median(ours):.3f} s | {statistics.median(plain):.3f} s"
        goal = f"{goals[name]}{', missed' * (ratio > goals[name])}" if name in goals else ""
        print(f"| {what}, {name} | {lengths} | {ratio:.2f} | {low:.2f} to {high:.2f} | {goal} |", flush=True)


def main(
    source: str | Path = SAMPLE,
    build_command: str = "$WRAP gcc -O2 -fopenmp stommel.c -lm",
    run: str = "./a.out 600 1500",
    goals: dict[str, float] = GOALS,
) -> None:
    print(f"| {Path(source).name} | Ours | Plain | Ratio | Quartiles | Goal |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        build(Path(source), build_command, Path(folder), WRAPPERS)
        wall, cpu = run_times(run, Path(folder))
    show("Wall time", wall, goals)
    show("CPU time", cpu, goals)


if __name__ == "__main__":
    if len(sys.argv) not in (1, 4):
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
