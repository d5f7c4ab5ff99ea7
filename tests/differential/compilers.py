"""The compilers that the comparison can use, and what it must know of each."""

import shutil
from pathlib import Path
from typing import NamedTuple

# Ways that record a run of ours, and all ways.
MEASURING = ("wrap", "mirror", "split")
WAYS = (*MEASURING, "pomp2", "patch")
# Taken only when it is asked for: the plain build under `run --libraries`.
LIBRARIES = "libraries"


class Compiler(NamedTuple):
    """`front_end` is gcc, gfortran, clang, flang or nvcc. It decides how errors are worded, and which faults are known.

    `plain_c` builds objects without probes for the same machine, and `emulator` starts a program of another machine.
    """

    command: str
    front_end: str
    openmp: tuple[str, ...] = ("-fopenmp",)
    libraries: tuple[str, ...] = ()
    plain_c: str = "gcc"
    emulator: tuple[str, ...] = ()
    ways: tuple[str, ...] = WAYS
    # It reads a combined loop's bounds before the fork.
    reads_bounds_early: bool = False
    # Intel's compiler has Clang's front end, but translates OpenMP by itself.
    is_intel: bool = False

    def __str__(self):
        return Path(self.command).name


def gnu(prefix="", **fields):
    """GCC's drivers by suffix. Their names begin with `prefix`."""
    c, cpp = (Compiler(f"{prefix}{name}", "gcc", **fields) for name in ("gcc", "g++"))
    fortran = Compiler(f"{prefix}gfortran", "gfortran", reads_bounds_early=True, **fields)
    return {".c": c, ".cpp": cpp, ".f90": fortran, ".f": fortran}


def like_clang(c, cpp, **fields):
    return {".c": Compiler(str(c), "clang", **fields), ".cpp": Compiler(str(cpp), "clang", **fields)}


def _llvm_libraries():
    """Flang does not find its OpenMP library, and both of LLVM's compilers call the offload one without linking it."""
    folder = Path(shutil.which("clang-19") or "clang-19").resolve().parent.parent / "lib"
    return f"-L{folder}", f"-Wl,-rpath,{folder},--push-state,--as-needed,-lomptarget,--pop-state"


_FLANG = Compiler("flang-new-19", "flang", libraries=_llvm_libraries())
# Debian's, by family and suffix. `toolchains.py` has the others.
COMPILERS = {
    "gcc": gnu(),
    "llvm": {**like_clang("clang-19", "clang++-19", libraries=_llvm_libraries()), ".f90": _FLANG, ".f": _FLANG},
}
