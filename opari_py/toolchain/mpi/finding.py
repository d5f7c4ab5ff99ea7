"""Tells whether a link uses MPI, and which installation."""

import os
import re

from opari_py.diagnostics import OpariError
from opari_py.toolchain import process
from opari_py.toolchain.command import Command

# mpicc, mpif90, mpicxx.mpich, mpiifort, ...
_SCRIPT = r"mpi(?P<intel>i(?=c|f))?(?:cc|cxx|c\+\+|CC|fort|f77|f90|f08|fc|cpc|cx|cpx|fx)(?P<suffix>[-._].*)?"
_LIBRARY = r"(?:lib|-l)(?:mpi|mpich|mpi_\w+|mpifort|mpichfort|mpicxx|mpichcxx)(?:\.(?:a|so[.\d]*))?"
_SCRIPT_NAMES = ("mpicc", "mpicc.mpich", "mpicc.openmpi")


def mpi_libraries(command: Command) -> list[str]:
    """The MPI libraries that the command names itself, as CMake and Meson do."""
    words = [*(each.path for each in command.inputs), *(f"-l{name}" for name in command.values("-l"))]
    return [word for word in words if "mpi" in word and re.fullmatch(_LIBRARY, os.path.basename(word))]


def uses_mpi(command: Command) -> bool:
    return bool(re.fullmatch(_SCRIPT, os.path.basename(command.compiler)) or mpi_libraries(command))


def mpicc_for(user: Command | set[str]) -> str:
    """The C compiler script of the MPI that a command links, or whose libraries these are. Raises OpariError."""
    import shutil

    if chosen := os.environ.get("OPARI_PY_MPICC"):
        mpicc = shutil.which(chosen)
    elif not isinstance(user, Command):
        mpicc = _mpicc_of_libraries(user)
    elif (script := re.fullmatch(_SCRIPT, os.path.basename(user.compiler))) and (path := shutil.which(user.compiler)):
        name = f"mpi{script['intel'] or ''}cc{script['suffix'] or ''}"
        mpicc = shutil.which(os.path.join(os.path.dirname(path), name))
    else:
        mpicc = _mpicc_of_libraries(_linked_libraries(user, user.compiler))
    if mpicc is None:
        raise OpariError("no mpicc of this MPI was found; set OPARI_PY_MPICC", "no-mpi")
    return mpicc


def _mpicc_of_libraries(libraries: set[str]) -> str | None:
    """A script that links one of these very files: wrappers built for another MPI would crash the program."""
    import shlex
    import shutil

    folders = (os.path.join(os.path.dirname(os.path.dirname(library)), "bin") for library in sorted(libraries))
    search = os.pathsep.join((*folders, os.environ.get("PATH", ""))).split(os.pathsep)
    for script in dict.fromkeys(
        filter(None, (shutil.which(name, path=folder) for folder in search for name in _SCRIPT_NAMES))
    ):
        shown = Command(shlex.split(os.fsdecode(process.captured([script, "-show"]).stdout)) or ["cc"])
        if libraries & _linked_libraries(shown, "cc"):
            return script
    return None


def _linked_libraries(command: Command, compiler: str) -> set[str]:
    paths = set()
    for library in mpi_libraries(command):
        if library.startswith("-l"):
            name = f"lib{library[2:]}.so"
            library = next(filter(os.path.exists, (os.path.join(folder, name) for folder in command.values("-L"))), "")
            library = library or os.fsdecode(process.captured([compiler, f"-print-file-name={name}"]).stdout).strip()
        paths.add(os.path.realpath(library))
    return paths


def fortran_script(mpicc: str) -> str | None:
    folder, name = os.path.split(mpicc)
    siblings = (os.path.join(folder, name.replace("cc", language, 1)) for language in ("fort", "f90"))
    return next(filter(os.path.exists, siblings), None)
