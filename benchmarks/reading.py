"""How reading a run scales. Run it alone with `python -m benchmarks.reading`; the trace needs 2 GB of disk."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from opari_py.toolchain import runtime_build

PROGRAMS = Path(__file__).with_name("probe_programs")
ANALYSE_TRACE = """
import sys
from opari_py.analysis.trace_totals import stream_totals
from opari_py.measurement import load
run = load(sys.argv[1])
assert sum(stream_totals(run, stream).visits.sum() for stream in run.streams) == run.nodes.visits.sum()
"""


def cost(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and megabytes of a Python command."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-P", *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def record(folder: Path, name: str, **settings: object) -> Path:
    environment = {**os.environ, "OPARI_PY_OUT": name, **{key: str(value) for key, value in settings.items()}}
    subprocess.run(["./workload"], cwd=folder, env=environment, check=True)
    return folder / name


def main() -> None:
    print("| What | Seconds | MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = (*runtime_build.compile_flags(), *runtime_build.link_flags())
        subprocess.run(
            ["gcc", "-O2", "-fopenmp", PROGRAMS / "workload.c", *flags, "-o", folder / "workload"], check=True
        )
        for power in (7, 8):
            run = record(folder, f"trace-{power}", OMP_NUM_THREADS=2, VISITS=10**power // 196, OPARI_PY_TRACE=1)
            seconds, megabytes = cost("-c", ANALYSE_TRACE, run)
            print(f"| Totals from a trace of 10^{power} events | {seconds:.1f} | {megabytes:.0f} |", flush=True)
            seconds, megabytes = cost("-m", "opari_py", "advise", run)
            print(f"| `advise` on that trace | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
