"""What probes cost beside those of Score-P and TAU, each if it is on the path. TAU also needs TAU_MAKEFILE."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.probes import STEADY_THREADS, Bench, Result, show, variant

# Each measures what we do: the directives, through OPARI2, and no functions.
SCORE_P = ("scorep", "--nocompiler", "--thread=omp:opari2")
COMPILERS = {"Score-P": (*SCORE_P, "gcc"), "TAU": ("tau_cc.sh", "-optLinkOnly", "-optOpari2")}
OUTPUT_FOLDERS = {"SCOREP_EXPERIMENT_DIRECTORY": "output/scorep", "PROFILEDIR": "output"}
PROGRAMS = {
    "critical.c": "Added to an uncontended `critical`",
    "task.c": "Added to an empty task and its `taskwait`",
    "parallel_for.c": "Added to an empty `parallel for`, 2 threads",
}


def installed() -> list[str]:
    found = [peer for peer, compiler in COMPILERS.items() if shutil.which(compiler[0])]
    return [peer for peer in found if peer != "TAU" or "TAU_MAKEFILE" in os.environ]


def results(bench: Bench, peers: list[str]) -> Iterator[Result]:
    for source, what in PROGRAMS.items():
        programs = {"plain": bench.build(source, wrapped=False), "ours": bench.build(source, wrapped=True)}
        for peer in peers:
            programs[peer] = f"./{source}.{peer}"
            bench.call(*COMPILERS[peer], "-O2", "-fopenmp", source, "-o", programs[peer])
        settings = STEADY_THREADS | OUTPUT_FOLDERS
        ns = bench.rounds(**{name: variant(program, **settings) for name, program in programs.items()})
        for peer in peers:
            yield Result(what, ns["ours"] - ns["plain"], peer, ns[peer] - ns["plain"], None)


def main() -> None:
    peers = installed()
    for peer in COMPILERS:
        if peer not in peers:
            print(f"{peer} was not found, so it is left out.")
    if peers:
        with tempfile.TemporaryDirectory() as folder:
            show(results(Bench(Path(folder)), peers))


if __name__ == "__main__":
    main()
