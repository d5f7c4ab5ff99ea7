"""What sampling costs, and how its shares by line agree with perf's: on the Stommel sample, or a program of yours.

    python -m benchmarks.sampling './app input'

The program must have been built through `opari-py wrap`, with -g. Both tools sample the same run.
"""

import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.whole_program import OPARI_PY, SAMPLE, Times, seconds, show
from opari_py import measurement
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.lines import Lines
from opari_py.launch.program import SAMPLES_A_SECOND
from opari_py.measurement.model import SampleState

ROUNDS, LINES_SHOWN = 21, 5
# Another prime than ours, so that the two do not fire together.
PERFS_RATE = 1409
RUNS = {"plain": {}, "sampled": {"OPARI_PY_SAMPLE": str(SAMPLES_A_SECOND)}, "unsampled again, for the noise": {}}


def run_times(command: str, folder: Path) -> Times:
    times: Times = {name: [] for name in RUNS}
    for _ in range(ROUNDS):
        for name, environment in random.sample(list(RUNS.items()), len(RUNS)):
            times[name].append(seconds(command, Path.cwd(), OPARI_PY_OUT=str(folder / "run"), **environment))
            shutil.rmtree(folder / "run")
    return times


def show_interruptions(folder: Path) -> None:
    """A whole run varies by more than sampling costs, so the time that it takes from a thread is measured directly."""
    seconds(f"{OPARI_PY} wrap gcc -O2 -fopenmp {Path(__file__).with_name('probe_programs')}/stolen.c -o stolen", folder)

    def stolen(environment: dict[str, str]) -> float:
        return float(subprocess.check_output(["./stolen"], cwd=folder, env=os.environ | environment))

    low, middle, high = statistics.quantiles(stolen(RUNS["sampled"]) - stolen({}) for _ in range(ROUNDS))
    print(
        f"\nSampling interrupts the thread that it affects most for {middle:.1%} of the time ({low:.1%} to {high:.1%})."
    )


def perfs_counts(data: Path, program: str) -> Counter[str]:
    options = ["--stdio", "--show-nr-samples", "--sort=srcline", f"--dsos={os.path.basename(program)}"]
    printed = subprocess.run(["perf", "report", "-i", data, *options], capture_output=True, text=True, check=True)
    counts: Counter[str] = Counter()
    for samples, place in re.findall(r"^ +[\d.]+% +(\d+) +(\S+:[1-9]\d*)", printed.stdout, re.MULTILINE):
        counts[place] += int(samples)
    return counts


def our_seconds(folder: Path, program: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in Lines(Ledger(measurement.load(folder))).rows(SampleState.WORK, SampleState.WAIT, SampleState.IDLE):
        if row.spot.line and row.spot.module == os.path.realpath(program):
            counts[f"{os.path.basename(row.spot.file)}:{row.spot.line}"] += row.seconds
    return counts


def compare_with_perf(command: str, folder: Path) -> None:
    """A share is of the samples on the program's own lines."""
    record = f"perf record -e task-clock:u -F {PERFS_RATE} -o {shlex.quote(str(folder / 'perf.data'))} -- {command}"
    seconds(record, Path.cwd(), OPARI_PY_OUT=str(folder / "run"), **RUNS["sampled"])
    program = shlex.split(command)[0]
    ours, perfs = our_seconds(folder / "run", program), perfs_counts(folder / "perf.data", program)
    shares = {place: (100 * ours[place] / ours.total(), 100 * perfs[place] / perfs.total()) for place in ours | perfs}
    print("\n| Line | Ours | perf |\n|---|---|---|")
    for place in sorted(shares, key=lambda place: -max(shares[place]))[:LINES_SHOWN]:
        print(f"| {place} | {shares[place][0]:.1f}% | {shares[place][1]:.1f}% |")
    largest = max(abs(our_share - perfs_share) for our_share, perfs_share in shares.values())
    print(f"\nOver {len(shares)} lines and {ours.total():.1f} s, the largest difference is {largest:.1f} points.")


def main(command: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not command:
            seconds(f"{OPARI_PY} wrap gcc -O2 -g -fopenmp {SAMPLE}/stommel.c -lm", Path(scratch))
        command = command or f"{scratch}/a.out 600 3000"
        print("| | Sampled | Probes alone | Ratio | Quartiles | Goal |\n|---|---|---|---|---|---|")
        show("Run", run_times(command, Path(scratch)))
        show_interruptions(Path(scratch))
        if shutil.which("perf"):
            compare_with_perf(command, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:2])
