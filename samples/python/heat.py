"""Heat spreading along rods, one rod to a worker process.

    opari-py run samples/python/heat.py
    opari-py report --by callpath

CPython reads the directives as comments: they mark what to time, and run nothing in parallel. The pool does that.
"""

from concurrent.futures import ProcessPoolExecutor

import opari_py

STEPS = 200
LENGTHS = (500, 1000, 2000, 4000)


def relax(rod: list[float]) -> list[float]:
    new = rod[:]
    # pragma omp parallel for
    for i in range(1, len(rod) - 1):
        new[i] = 0.25 * rod[i - 1] + 0.5 * rod[i] + 0.25 * rod[i + 1]
    return new


@opari_py.region("rod")
def stored_heat(length: int) -> float:
    rod = [100.0] + [0.0] * (length - 1)
    # pomp inst begin(time steps)
    for _ in range(STEPS):
        rod = relax(rod)
    # pomp inst end(time steps)
    total = 0.0
    # pragma omp parallel for reduction(+: total)
    for temperature in rod:
        total += temperature
    return total / length


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for length, mean in zip(LENGTHS, pool.map(stored_heat, LENGTHS), strict=True):
            print(f"{length:5} cells: mean temperature {mean:.4f}")
