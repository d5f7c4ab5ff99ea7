"""Large jobs: `python -m benchmarks cluster`. It needs mpi4py and strace, and 14 GB of disk for the generated run.

With few cores, use an MPI that yields while it waits, as Open MPI does when it may oversubscribe them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.page import record_job
from benchmarks.reading import PROGRAMS, record
from opari_py.measurement import layout, stored
from opari_py.toolchain import runtime_build

OPARI_PY = (sys.executable, "-P", "-m", "opari_py")
RANKS, RANKS_ON_NODE, JOB_SIZES = 100_000, 16, (4, 16, 64)
# Ranks, threads and steps, for 3 x 10^7 events.
TRACED_JOB = (16, 2, 21_000)
_LOOK_EVERY_S = 0.25
# Every four ranks have a folder of their own, as a node would.
_ON_NODES = 'OPARI_PY_LOCAL=${NODES:+$NODES/$((${PMI_RANK:-$OMPI_COMM_WORLD_RANK} / 4))} exec "$@"'


def generate(one_rank: Path, ranks: int) -> Path:
    """Makes a job out of one real profile, with a file for each node. Each thread's times are scaled by chance."""
    (original,) = one_rank.glob("*.profile")
    data, random = bytearray(original.read_bytes()), np.random.default_rng(0)
    header, cells = np.frombuffer(data, layout.HEADER, 1), np.frombuffer(data, layout.NODE_CELL)
    nodes = np.flatnonzero(cells["tag"] == layout.NODE)
    times = {name: cells[name][nodes] for name in ("inclusive", "work", "wait")}
    thread, token = cells["thread"][nodes], original.name.partition(".")[0]
    (job := one_rank.with_name(f"{ranks}-ranks")).mkdir()
    for first in range(0, ranks, RANKS_ON_NODE):
        host, on_node = f"node{first // RANKS_ON_NODE}", range(first, min(first + RANKS_ON_NODE, ranks))
        end = stored.FIRST_MEMBER + len(on_node) * (stored.MEMBER.size + len(data))
        with open(job / f"{token}.{host}.0.node", "wb") as file:
            file.write(stored.NODE_HEADER.pack(stored.NODE_MAGIC, stored.NODE_VERSION, False, end))
            file.seek(stored.FIRST_MEMBER)
            for rank in on_node:
                header[["rank", "ranks", "pid", "boot", "host"]] = (rank, ranks, rank, first, host)
                share = random.uniform(0.5, 1, thread.max() + 1)[thread]
                for name, ticks in times.items():
                    cells[name][nodes] = ticks * share
                file.write(stored.MEMBER.pack(len(data), f"{token}.{host}.{rank}.0.profile".encode()) + data)
    return job


def _megabytes(pid: int) -> float:
    """Of a process and those below it, with each shared page counted once."""
    with suppress(OSError, TypeError):
        own = int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        return own + sum(_megabytes(int(child)) for task in tasks for child in task.read_text().split())
    return 0


def cost_of_all(*command: object) -> tuple[float, float, float]:
    """The seconds and CPU seconds of a command, and the most megabytes that its processes had together."""
    start, cpu_s, most = time.perf_counter(), sum(os.times()[2:4]), 0.0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.returncode is None:
            most = max(most, _megabytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LOOK_EVERY_S)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, sum(os.times()[2:4]) - cpu_s, most


def reports(folder: Path) -> None:
    flags = (*runtime_build.compile_flags(), *runtime_build.link_flags())
    subprocess.run(["gcc", "-O2", "-fopenmp", PROGRAMS / "workload.c", *flags, "-o", folder / "workload"], check=True)
    one_rank = record(folder, "rank", OMP_NUM_THREADS=8, VISITS=1)
    print("| `report`, ranks of 8 threads and 50 regions | GB on disk | Seconds | CPU seconds | MB | `cat` |")
    print("|---" * 6 + "|")
    for ranks in (RANKS // 10, RANKS):
        files = list((job := generate(one_rank, ranks)).iterdir())
        os.sync()
        (seconds, cpu_s, megabytes), (peer_s, *_) = cost_of_all(*OPARI_PY, "report", job), cost_of_all("cat", *files)
        size = sum(file.stat().st_size for file in files) / 1e9
        print(
            f"| {ranks:,} | {size:.1f} | {seconds:.1f} | {cpu_s:.1f} | {megabytes:.0f} | {peer_s:.1f} s |", flush=True
        )
        shutil.rmtree(job)


def operations(folder: Path, ranks: int, **settings: object) -> Counter[str]:
    """For each rank, how many system calls named the run folder or a file in it."""
    (logs := folder / "logs").mkdir()
    run = folder / "shared"
    environment = {**os.environ, "OPARI_PY_OUT": str(run), **{name: str(each) for name, each in settings.items()}}
    traced = ["strace", "-ff", "-y", "--seccomp-bpf", "-e", "trace=%file,%desc", "-o", logs / "rank", "./split"]
    subprocess.run(
        ["mpiexec", "-n", str(ranks), "sh", "-c", _ON_NODES, "-", *traced], cwd=folder, env=environment, check=True
    )
    counts = Counter(
        {log.name: sum(str(run) in line for line in log.read_text().splitlines()) for log in logs.iterdir()}
    )
    shutil.rmtree(logs), shutil.rmtree(run)
    return counts


def jobs(folder: Path) -> None:
    subprocess.run([*OPARI_PY, "wrap", "mpicc", "-O2", PROGRAMS / "split.c", "-o", folder / "split"], check=True)
    print("| Operations on the run folder: a rank's mean, and the most | " + " | ".join(map(str, JOB_SIZES)) + " |")
    print("|---" * (1 + len(JOB_SIZES)) + "|")
    traced, local = {"OPARI_PY_TRACE": 1}, {"NODES": folder / "local"}
    for name, settings in (
        ("Profile", {}),
        ("Trace", traced),
        ("Profile, on the nodes", local),
        ("Trace, on the nodes", traced | local),
    ):
        counts = {ranks: operations(folder, ranks, **settings) for ranks in JOB_SIZES}
        cells = (f"{each.total() / ranks:.0f}, {max(each.values())}" for ranks, each in counts.items())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def analyses(folder: Path) -> None:
    flags = (*runtime_build.compile_flags(), *runtime_build.link_flags())
    subprocess.run(["gcc", "-O2", "-fopenmp", PROGRAMS / "ring.c", *flags, "-o", folder / "ring"], check=True)
    job = record_job(folder / "ring", *TRACED_JOB)
    one_core = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    ways = {"One core": one_core, "All cores": ()} | {f"{n} ranks": ("mpiexec", "-n", str(n)) for n in (2, 8)}
    print("| `advise` with its critical path | Seconds | CPU seconds | MB of the largest process | Same result |")
    print("|---" * 5 + "|")
    results = []
    for name, before in ways.items():
        command, start = [*before, *OPARI_PY, "advise", job, "--format=json", "--memory=9999"], time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            results.append(process.stdout.read())
            usage = os.wait4(process.pid, 0)[2]
        if not json.loads(results[-1])["critical_path"]:
            raise SystemExit(f"{command} gave no critical path")
        figures = f"{time.perf_counter() - start:.1f} | {usage.ru_utime + usage.ru_stime:.1f}"
        print(f"| {name} | {figures} | {usage.ru_maxrss / 1024:.0f} | {results[-1] == results[0]} |", flush=True)
    shutil.rmtree(job)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        if all(map(shutil.which, ("mpicc", "mpiexec", "strace"))):
            jobs(Path(name))
            print()
            analyses(Path(name))
            print()
        reports(Path(name))


if __name__ == "__main__":
    main()
