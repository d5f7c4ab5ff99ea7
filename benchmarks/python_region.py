"""What a Python region costs, beside what viztracer adds to a call.

    python benchmarks/python_region.py

Each variant runs in a process of its own, in turn with the others. A figure is the median over rounds of the variant's
loop less the same loop bare. Throttling is off, so that every visit reads the clock twice.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 9
TRIPS = 200_000
TARGET = 0.5

PROGRAM = """
import time
{setup}

def nothing():
    pass

def bare():
    for _ in range({trips}):
        {bare}

def measured():
    for _ in range({trips}):
        {measured}

def least(loop):
    lengths = []
    for _ in range(5):
        start = time.thread_time_ns()
        loop()
        lengths.append(time.thread_time_ns() - start)
    return min(lengths)

baseline = least(bare)
{start}
print((least(measured) - baseline) / {trips})
"""
PEER = "viztracer, per call"
VARIANTS = {
    "directive": {"measured": "#" + "omp single\n        pass"},
    "with region": {"setup": "from opari_py import region", "measured": "with region('r'): pass"},
    "@region": {
        "setup": "from opari_py import region\n@region('r')\ndef timed(): pass",
        "bare": "nothing()",
        "measured": "timed()",
    },
    PEER: {
        "setup": "from viztracer import VizTracer",
        "bare": "nothing()",
        "measured": "nothing()",
        "start": "tracer = VizTracer(verbose=0, register_global=False); tracer.start()",
    },
}


def measure() -> dict[str, float]:
    """Nanoseconds for each variant."""
    samples: dict[str, list[float]] = {name: [] for name in VARIANTS}
    with tempfile.TemporaryDirectory() as folder:
        scripts = {name: Path(folder, f"variant{number}.py") for number, name in enumerate(VARIANTS)}
        for name, script in scripts.items():
            script.write_text(
                PROGRAM.format(**{"setup": "", "bare": "pass", "start": "", **VARIANTS[name]}, trips=TRIPS)
            )
        environment = {**os.environ, "OPARI_PY_THROTTLE": "0"}
        for _ in range(ROUNDS):
            for name, script in scripts.items():
                command = [sys.executable, "-m", "opari_py", "run", "-q", "-o", "run", script.name]
                samples[name].append(float(subprocess.check_output(command, cwd=folder, env=environment)))
    return {name: statistics.median(values) for name, values in samples.items()}


def main() -> None:
    costs = measure()
    for name, cost in costs.items():
        print(f"{name:22}{cost:6.0f} ns {cost / costs[PEER]:5.2f}x")
    print(f"The target for a directive is at most {TARGET}x.")


if __name__ == "__main__":
    main()
