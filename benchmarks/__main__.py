"""Runs every benchmark, or those named: `python -m benchmarks probes building`. Use an idle machine."""

import importlib
import os
import platform
import re
import sys
from pathlib import Path

BENCHMARKS = (
    "probes",
    "python_region",
    "whole_program",
    "cut_off",
    "sampling",
    "callers",
    "building",
    "wrapping",
    "peers",
    "reading",
    "cluster",
    "traces",
    "page",
    "advising",
)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        raise SystemExit(f"no such benchmark: {', '.join(sorted(unknown))}; there are {', '.join(BENCHMARKS)}")
    # The installed package is measured, not the checkout that this was started from.
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parents[1]]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    print(f"{model[1] if model else platform.machine()}, {cores} cores, Python {platform.python_version()}")
    for name in names or BENCHMARKS:
        print(f"\n## {name}\n", flush=True)
        importlib.import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main(sys.argv[1:])
