"""Toolchains other than the system's own: how each is installed into a folder, and how it is used there."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from support import ROOT

from differential.compilers import MEASURING, Compiler, gnu, like_clang

_AARCH64 = "aarch64-linux-gnu"
# OPARI2's test library is installed for this machine alone, and its stand-in takes no CUDA.
_WITHOUT_POMP2 = (*MEASURING, "patch")


class Toolchain(NamedTuple):
    """The callables take the toolchain's folder. `sign` is a program that it has, there or on the path."""

    title: str
    sign: str
    conda: tuple[str, ...] = ()
    pypi: tuple[str, ...] = ()
    debian: tuple[str, ...] = ()
    compilers: Callable[[Path], dict[str, Compiler]] = lambda folder: {}
    environment: Callable[[Path], dict[str, str]] = lambda folder: {}
    launcher: Callable[[Path], tuple[str, ...]] = lambda folder: ()
    is_python: bool = False

    def program(self, folder):
        """The path of `sign`, or None while that is missing."""
        return shutil.which(folder / self.sign if "/" in self.sign else self.sign)

    def install(self, folder):
        """Does nothing if it is there. Raises CalledProcessError."""
        if self.program(folder):
            return
        if self.conda:
            installer = shutil.which("micromamba") or shutil.which("mamba") or "conda"
            _run(installer, "create", "--quiet", "--yes", "--prefix", folder, "--channel", "conda-forge", *self.conda)
        if self.pypi:
            pip = (sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--ignore-installed")
            _run(*pip, "--prefix", folder, *self.pypi)
        if self.debian:
            _run("sh", ROOT / "tests/install-system-packages.sh", *self.debian)


def _run(*command):
    subprocess.run([str(word) for word in command], check=True)


def _clang(folder):
    return like_clang(folder / "bin/clang", folder / "bin/clang++", openmp=("-fopenmp", "-fopenmp-version=60"))


def _intel(folder):
    fields = {"libraries": (f"-Wl,-rpath,{folder}/lib",), "reads_bounds_early": True, "is_intel": True}
    return like_clang(folder / "bin/icx", folder / "bin/icpx", openmp=("-qopenmp",), **fields)


def _nvcc(folder):
    return {".cu": Compiler("nvcc", "nvcc", openmp=("-Xcompiler", "-fopenmp"), ways=_WITHOUT_POMP2)}


def _aarch64(folder):
    emulator = ("qemu-aarch64", "-L", f"/usr/{_AARCH64}")
    return gnu(f"{_AARCH64}-", plain_c=f"{_AARCH64}-gcc", emulator=emulator, ways=_WITHOUT_POMP2)


TOOLCHAINS = {
    "gcc16": Toolchain(
        "GCC 16",
        "bin/gfortran",
        conda=("gcc=16", "gxx=16", "gfortran=16"),
        compilers=lambda folder: gnu(f"{folder}/bin/"),
    ),
    "clang23": Toolchain(
        "Clang 23", "bin/clang++", conda=("clang=23", "clangxx=23", "llvm-openmp=23"), compilers=_clang
    ),
    # conda-forge's package comes without Intel's OpenMP library.
    "icx": Toolchain(
        "Intel 2025.3", "bin/icx", conda=("dpcpp_linux-64=2025.3",), pypi=("intel-openmp==2025.3.*",), compilers=_intel
    ),
    # It is taken from the path, since its licence must be accepted by whoever installs it.
    "nvcc": Toolchain("CUDA", "nvcc", compilers=_nvcc),
    "aarch64": Toolchain(
        "AArch64 under QEMU",
        f"{_AARCH64}-gfortran",
        debian=(*(f"{name}-{_AARCH64}" for name in ("gcc", "g++", "gfortran")), "libc6-dev-arm64-cross", "qemu-user"),
        compilers=_aarch64,
    ),
    "impi": Toolchain(
        "Intel MPI",
        "bin/mpigcc",
        pypi=("impi-devel", "impi-rt"),
        compilers=lambda folder: {".c": Compiler(f"{folder}/bin/mpigcc", "gcc")},
        environment=lambda folder: {"I_MPI_ROOT": str(folder), "I_MPI_FABRICS": "shm"},
        launcher=lambda folder: (f"{folder}/bin/mpiexec.hydra", "-n", "2"),
    ),
    "py314": Toolchain("Python 3.14", "bin/python", conda=("python=3.14.*=*_cp314",), is_python=True),
    "py314t": Toolchain("Python 3.14, no GIL", "bin/python", conda=("python-freethreading=3.14",), is_python=True),
}
