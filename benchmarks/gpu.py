"""Checks the samples on a real GPU, against the figures of the vendor's profiler: nsys or rocprofv3.

    python -m benchmarks.gpu --target "clang-19 -fopenmp --offload-arch=native" --openacc "mpicc -acc -mp"

The vendor's tool measures the plain build, and opari-py the wrapped one. Exits 1 if a figure differs.
If the machine with the GPU has no compiler, add `--build-in FOLDER` elsewhere, and then give `--built FOLDER` there.
"""

import argparse
import csv
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from opari_py import measurement
from opari_py.analysis.devices import by_device

SAMPLES = Path(__file__).resolve().parent.parent / "samples/stommel"
OPARI_PY = (sys.executable, "-m", "opari_py")
# A time taken on the host includes the launch, and a library makes small copies of its own.
TOLERANCES = {
    "launches": 0.01,
    "kernel_s": 0.15,
    "bytes_to_device": 0.01,
    "bytes_from_device": 0.01,
    "transfer_s": 0.25,
}
# CUPTI's copyKind.
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2


def call(*command: object, cwd: Path) -> str:
    # Without it LLVM's library gives no times for a directive that both copies and computes.
    environment = {**os.environ, "CUDA_LAUNCH_BLOCKING": "1", "OMP_TARGET_OFFLOAD": "mandatory"}
    done = subprocess.run([*map(str, command)], cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{shlex.join(map(str, command))} exited {done.returncode}\n{done.stderr}", file=sys.stderr)
        sys.exit(2)
    return done.stdout


def from_nsys(command: list[str], folder: Path) -> dict[str, float]:
    options = ("--trace=cuda", "--sample=none", "--export=sqlite", "--output=vendor", "--force-overwrite=true")
    call("nsys", "profile", *options, *command, cwd=folder)
    with closing(sqlite3.connect(folder / "vendor.sqlite")) as database:
        kernels = database.execute("select end - start from CUPTI_ACTIVITY_KIND_KERNEL").fetchall()
        copies = database.execute("select copyKind, bytes, end - start from CUPTI_ACTIVITY_KIND_MEMCPY").fetchall()
    return {
        "launches": len(kernels),
        "kernel_s": sum(ns for (ns,) in kernels) / 1e9,
        "bytes_to_device": sum(size for kind, size, _ in copies if kind == HOST_TO_DEVICE),
        "bytes_from_device": sum(size for kind, size, _ in copies if kind == DEVICE_TO_HOST),
        "transfer_s": sum(ns for kind, _, ns in copies if kind in (HOST_TO_DEVICE, DEVICE_TO_HOST)) / 1e9,
    }


def from_rocprof(command: list[str], folder: Path) -> dict[str, float]:
    options = ("--kernel-trace", "--memory-copy-trace", "--output-format", "csv", "--output-directory", "vendor")
    call("rocprofv3", *options, "--", *command, cwd=folder)

    def lengths_s(table: str) -> list[float]:
        texts = (path.read_text().splitlines() for path in folder.glob(f"vendor/**/*{table}.csv"))
        rows = (row for lines in texts for row in csv.DictReader(lines))
        return [(int(row["End_Timestamp"]) - int(row["Start_Timestamp"])) / 1e9 for row in rows]

    kernels = lengths_s("kernel_trace")
    return {"launches": len(kernels), "kernel_s": sum(kernels), "transfer_s": sum(lengths_s("memory_copy_trace"))}


def from_opari_py(folder: Path) -> dict[str, float]:
    """Only those figures that every directive has."""
    run = measurement.load(folder)
    sums: Counter[str] = Counter()
    for row in by_device(run):
        sums.update(row.figures)
    partial = {metric.replace("_ns", "_s") for _, metric in run.unknown}
    return {name: amount for name, amount in sums.items() if name not in partial}


def build(sample: str, compiler: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    command = (*compiler, "-O2", SAMPLES / sample, "-lm", "-o")
    call(*command, "plain", cwd=folder)
    call(*OPARI_PY, "wrap", *command, "measured", cwd=folder)


def check(folder: Path, arguments: list[str]) -> bool:
    printed = call(*OPARI_PY, "run", "-q", "-o", "run", "--", "./measured", *arguments, cwd=folder)
    verdicts = [printed == call("./plain", *arguments, cwd=folder)]
    print(f"{folder.name}: {'the same' if verdicts[0] else 'ANOTHER'} result as the plain build")
    ours = from_opari_py(folder / "run")
    theirs = (from_nsys if shutil.which("nsys") else from_rocprof)(["./plain", *arguments], folder)
    print(f"  {'':18}{'opari-py':>14}{'vendor':>14}")
    for name, expected in theirs.items():
        if name in ours:
            verdicts.append(abs(ours[name] - expected) <= TOLERANCES[name] * expected)
            print(f"  {name:18}{ours[name]:14.6g}{expected:14.6g}  {'agrees' if verdicts[-1] else 'DIFFERS'}")
        else:
            print(f"  {name:18}{'absent':>14}{expected:14.6g}")
    return all(verdicts) and len(verdicts) > 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--target", metavar="COMPILER", type=shlex.split, help="with its flags for OpenMP offloading")
    parser.add_argument("--openacc", metavar="MPICC", type=shlex.split, help="with its flags for OpenACC and OpenMP")
    parser.add_argument("--size", nargs=2, metavar=("POINTS", "SWEEPS"), default=["8000", "200"])
    parser.add_argument("--build-in", metavar="FOLDER", type=Path, help="only build, and keep the programs there")
    parser.add_argument("--built", metavar="FOLDER", type=Path, help="check what --build-in has left there")
    options = parser.parse_args()
    if not (options.target or options.openacc or options.built):
        parser.error("give --target, --openacc or --built")
    if not (options.build_in or shutil.which("nsys") or shutil.which("rocprofv3")):
        parser.error("neither nsys nor rocprofv3 is installed")
    with tempfile.TemporaryDirectory(prefix="opari-py-") as scratch:
        root = options.build_in or options.built or Path(scratch)
        for sample, compiler in (("stommel_target.c", options.target), ("stommel_acc.c", options.openacc)):
            if compiler:
                build(sample, compiler, root / sample)
        if options.build_in:
            return 0
        verdicts = [check(program.parent, options.size) for program in sorted(root.glob("*/measured"))]
    if not verdicts:
        parser.error(f"nothing was built in {root}")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
