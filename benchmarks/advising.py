"""How long `advise` takes on large traces: `python -m benchmarks advising`."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.page import JOBS, record_job
from benchmarks.reading import PROGRAMS, cost
from opari_py.toolchain import runtime_build


def main() -> None:
    print("| Run of 10^7 events | Seconds | MB | With `--no-trace`: seconds | MB |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as name:
        program = Path(name, "ring")
        flags = (*runtime_build.compile_flags(), *runtime_build.link_flags())
        subprocess.run(["gcc", "-O2", "-fopenmp", PROGRAMS / "ring.c", *flags, "-o", program], check=True)
        for ranks, threads, steps in JOBS[1:]:
            job = record_job(program, ranks, threads, steps)
            costs = (cost("-m", "opari_py", "advise", job, *options) for options in ((), ("--no-trace",)))
            cells = (f"{seconds:.1f} | {megabytes:.0f}" for seconds, megabytes in costs)
            print(f"| {ranks} ranks of {threads} | {' | '.join(cells)} |", flush=True)
            shutil.rmtree(job)


if __name__ == "__main__":
    main()
