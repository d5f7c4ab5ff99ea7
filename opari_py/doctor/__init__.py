"""`opari-py doctor`: builds and runs small trials, to find what a toolchain supports."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from opari_py.doctor import machine, mpi, offloading, openacc, openmp
from opari_py.doctor.bench import Bench, Check

__all__ = ["Check", "examine"]

_CHECKS = (openmp, offloading, openacc, mpi, machine)


def examine(compiler: list[str]) -> Iterator[Check]:
    """`compiler` may have flags. Raises OpariError if it cannot build a measured program at all."""
    with tempfile.TemporaryDirectory(prefix="opari-py-") as folder:
        bench = Bench(compiler, Path(folder))
        yield Check("Compiler", True, bench.version)
        for check in _CHECKS:
            yield from check.examine(bench)
