"""How often `compare --fail-over 10` is wrong, on real runs: `make gate`. Use an idle machine.

Each comparison has runs of its own, made in turn as the recipe for CI makes them.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from click.testing import CliRunner

from opari_py.analysis.cores import lack_of_cores
from opari_py.cli.compare import command as compare
from opari_py.measurement.series import load_series

PROGRAM = Path(__file__).with_name("probe_programs") / "gated.c"
OPARI_PY = Path(sys.executable).with_name("opari-py")
UNCHANGED = ("0", "0", "0")
SIDES = ("base", "new")


@dataclass(frozen=True)
class Trial:
    """`more_work` has the new side's arguments. A busy process runs during the runs of `busy_sides`."""

    title: str
    comparisons: int
    more_work: tuple[str, str, str] = UNCHANGED
    busy_sides: tuple[str, ...] = ()


TRIALS = {
    "quiet": Trial("Itself, on a quiet machine", 50),
    "busy": Trial("Itself, beside a busy process", 50, busy_sides=SIDES),
    "slower": Trial("20% more work everywhere", 100, ("20", "20", "20")),
    "busy-new": Trial("Itself, with a busy process beside the new side alone", 25, busy_sides=("new",)),
    "serial": Trial("20% more work in the serial code alone", 25, ("20", "0", "0")),
    "loop": Trial("20% more work in one loop alone", 25, ("0", "20", "0")),
}


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as process:
        try:
            yield
        finally:
            process.kill()


def record(program: Path, trial: Trial, folder: Path, runs: int) -> None:
    for number in range(runs):
        for side, arguments in zip(SIDES, (UNCHANGED, trial.more_work), strict=True):
            settings = {**os.environ, "OMP_NUM_THREADS": "2", "OPARI_PY_OUT": str(folder / side / str(number))}
            with busy_process() if side in trial.busy_sides else contextlib.nullcontext():
                subprocess.run([program, *arguments], env=settings, capture_output=True, check=True)


def fails(folder: Path) -> bool:
    result = CliRunner().invoke(
        compare, [*(str(folder / side) for side in SIDES), "--fail-over", "10"], catch_exceptions=False
    )
    return result.exit_code == 1


def medians(folders: list[Path], side: str) -> str:
    """Of the wall time, and of the share of it for which a thread waited for a core."""
    runs = [run for folder in folders for run in load_series(str(folder / side))]
    waiting = median(lack_of_cores(run).felt_s / len(run.threads) / run.wall_s for run in runs)
    return f"{1000 * median(run.wall_s for run in runs):.0f} ms, {waiting:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"Any of {', '.join(TRIALS)}; by default all.")
    parser.add_argument("--runs", type=int, default=5, help="Runs on each side.")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep the runs there.")
    options = parser.parse_args()
    if unknown := set(options.trials) - set(TRIALS):
        parser.error(f"no such trial: {', '.join(sorted(unknown))}")
    print("| The program is compared with | Comparisons | Fail | Base | New |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "gated")
        subprocess.run([OPARI_PY, "wrap", "gcc", "-O2", "-fopenmp", PROGRAM, "-o", program], check=True)
        for name in options.trials or TRIALS:
            trial = TRIALS[name]
            folders = [Path(options.keep or scratch, name, str(number)) for number in range(trial.comparisons)]
            for folder in folders:
                record(program, trial, folder, options.runs)
            walls = " | ".join(medians(folders, side) for side in SIDES)
            print(f"| {trial.title} | {len(folders)} | {sum(map(fails, folders))} | {walls} |", flush=True)


if __name__ == "__main__":
    main()
