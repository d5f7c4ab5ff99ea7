"""What finding the caller adds to a fork and to an MPI call, against a runtime that is built without it."""

import os
import statistics
import subprocess
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.whole_program import OPARI_PY, seconds
from opari_py.toolchain.runtime_build import INCLUDE

PROGRAM = Path(__file__).with_name("probe_programs") / "callers.c"
BUILDS = {"with": "", "without": "-DOPARI_PY_WITHOUT_CALLERS"}
ROUNDS = 7


def nanoseconds(folder: str, *words: str) -> float:
    environment = {**os.environ, "OPARI_PY_OUT": f"{folder}/run"}
    return float(subprocess.run(words, cwd=folder, env=environment, capture_output=True, check=True).stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, flags in BUILDS.items():
            build = f"{OPARI_PY} wrap mpicc -O2 -fopenmp -I{INCLUDE} {PROGRAM} -o {name}"
            seconds(build, Path(folder), OPARI_PY_RUNTIME_CFLAGS=flags)
        print("| | Callers in turn | Without | Added | Goal |\n|---|---|---|---|---|")
        for kind, callers in product(("fork", "MPI call"), ("one", "two")):
            pairs = [[nanoseconds(folder, f"./{name}", kind, callers) for name in BUILDS] for _ in range(ROUNDS)]
            plain, added = (statistics.median(each) for each in zip(*((b, a - b) for a, b in pairs), strict=True))
            print(f"| {kind} | {callers} | {plain:.0f} ns | {added:.1f} ns | 10 ns |")


if __name__ == "__main__":
    main()
