"""What tasks below an `if` cut-off cost in time and in the profile's size: `python -m benchmarks cut_off`."""

import tempfile
from pathlib import Path

from benchmarks import whole_program
from benchmarks.probes import PROGRAMS

BUILD = "$WRAP gcc -O1 -fopenmp cut_off.c"
GOAL_KB = 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        whole_program.build(PROGRAMS, BUILD, folder, {"wrapped": whole_program.WRAPPERS["wrapped"]})
        whole_program.seconds("./a.out", folder / "wrapped", OPARI_PY_OUT=str(folder / "run"))
        size_kb = sum(file.stat().st_size for file in (folder / "run").iterdir()) / 1000
    print(f"The profile takes {size_kb:.0f} kB; the goal is {GOAL_KB}{', missed' * (size_kb > GOAL_KB)}.\n")
    whole_program.main(PROGRAMS, BUILD, "./a.out", {"profiled": 2})


if __name__ == "__main__":
    main()
