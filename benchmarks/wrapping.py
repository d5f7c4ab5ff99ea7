"""What `wrap` adds to the CPU time of a build: to that of the Stommel sample, or to one of yours.

    python -m benchmarks.wrapping FOLDER 'make FC="$WRAP gfortran"'

The command runs in copies of FOLDER. `$WRAP` is empty for the plain build, and names Score-P if that is on the path.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.building import OPARI_PY, cost, source_text
from benchmarks.probes import Rounds
from benchmarks.whole_program import SAMPLE, WRAPPERS

FILE_ROUNDS, BUILD_ROUNDS = 61, 7
GOAL_MS = 20


def cpu_seconds(source: Path, rounds: int, commands: dict[str, str]) -> dict[str, Rounds]:
    """Runs the commands in turn. A first round that does not count fills the caches, the runtime's among them."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(1 + rounds):
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as folder:
                shutil.copytree(source, folder, dirs_exist_ok=True)
                times[name].append(cost(command, Path(folder)).cpu_s)
    return {name: np.array(values[1:]) for name, values in times.items()}


def file_without_directives() -> None:
    plain = "gcc -O2 -fopenmp -c a.c"
    commands = {
        "plain": plain,
        "wrapped": f"{OPARI_PY} wrap {plain}",
        "preprocessing": "gcc -O2 -fopenmp -E a.c",
        "python": f"{sys.executable} -c pass",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.c").write_text("#include <stdio.h>\n#include <omp.h>\n" + source_text(".c", 100, 0))
        seconds = cpu_seconds(Path(folder), FILE_ROUNDS, commands)
    low, added, high = (
        np.percentile(seconds["wrapped"] - seconds["plain"] - seconds["preprocessing"], (25, 50, 75)) * 1e3
    )
    print(
        f"A file with no directive: {added:.0f} ms ({low:.0f} to {high:.0f}) beyond one preprocessing; "
        f"the goal is {GOAL_MS}{', missed' * bool(added > GOAL_MS)}. "
        f"Python itself takes {np.median(seconds['python']) * 1e3:.0f} ms to start and end.\n"
    )


def whole_build(source: Path, command: str) -> None:
    commands = {name: f"export OPARI_PY_FALLBACK=0 WRAP='{wrap}'; {command}" for name, wrap in WRAPPERS.items()}
    seconds = cpu_seconds(source, BUILD_ROUNDS, commands)
    plain = seconds.pop("plain")
    print(f"| {source.name} | CPU time | Plain | Ratio | Quartiles |\n|---|---|---|---|---|")
    for name, wrapped in seconds.items():
        low, ratio, high = np.percentile(wrapped / plain, (25, 50, 75))
        lengths = f"{np.median(wrapped):.2f} s | {np.median(plain):.2f} s"
        print(f"| {name} | {lengths} | {ratio:.2f} | {low:.2f} to {high:.2f} |", flush=True)


def main() -> None:
    file_without_directives()
    whole_build(SAMPLE, "$WRAP gcc -O2 -fopenmp stommel.c -lm")


if __name__ == "__main__":
    if len(sys.argv) not in (1, 3):
        raise SystemExit(__doc__)
    whole_build(Path(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else main()
