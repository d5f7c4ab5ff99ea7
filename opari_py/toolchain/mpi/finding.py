"""Finds a C compiler for the MPI that a program links, and that MPI's Fortran libraries."""

import filecmp
import os
import shlex
import shutil
from collections.abc import Iterator

from opari_py.diagnostics import OpariError
from opari_py.toolchain import runtime_build
from opari_py.toolchain.mpi.asking import C, Libraries, libraries_linked

_C_SCRIPTS = ("mpicc", "mpicc.mpich", "mpicc.openmpi", "mpicc_abi", "mpiicx", "mpiicc")
_FORTRAN_SCRIPTS = ("fort", "f90")
_HEADER_TRIAL = "#include <mpi.h>\n#ifdef OPEN_MPI\nis_open_mpi\n#endif\n"


def compiler_for(library: str, driver: list[str], scratch: str) -> tuple[list[str], str]:
    """A command that compiles C for this MPI; and its mpi.h, preprocessed. `driver` links the program, or is empty.

    The command must link this very library: wrappers built for another MPI would crash the program.
    """
    with open(os.path.join(scratch, "header.c"), "w") as file:
        file.write(_HEADER_TRIAL)
    cause = "no compiler for it was found"
    for compiler in _candidates(library, driver):
        linked = libraries_linked(compiler).get(C)
        # A wheel cannot hold links, so there libmpi.so and libmpi.so.12 are copies.
        if linked and filecmp.cmp(linked, library, shallow=False):
            try:
                return compiler, runtime_build.run_tool([*compiler, "-E", "-P", "header.c"], scratch)
            except OpariError as error:
                cause = error.diagnostic.message
    if chosen := os.environ.get("OPARI_PY_MPICC"):
        raise OpariError(f"OPARI_PY_MPICC={chosen} does not compile and link C with {library}", "no-mpi")
    raise OpariError(f"the program uses {library}, and {cause}; name that MPI's mpicc in OPARI_PY_MPICC", "no-mpi")


def _candidates(library: str, driver: list[str]) -> Iterator[list[str]]:
    if chosen := os.environ.get("OPARI_PY_MPICC"):
        name, *options = [chosen] if shutil.which(chosen) else shlex.split(chosen)
        yield from ([os.path.abspath(path), *options] for path in filter(None, [shutil.which(name)]))
        return
    prefix = os.path.dirname(os.path.dirname(library))
    own = shutil.which(driver[0]) if driver else None
    beside = [os.path.dirname(own)] if own else []
    places = (*beside, os.path.join(prefix, "bin"), *os.get_exec_path())
    paths = [shutil.which(name, path=place) for place in places for name in _C_SCRIPTS]
    # Cray's is cc. Last comes the driver itself, since most compile C whatever their own language.
    paths += (*(shutil.which("cc", path=place) for place in (*beside, None)), own)
    for path in dict.fromkeys(os.path.abspath(path) for path in paths if path):
        yield [path, *driver[1:]]
    # The scripts may be missing, or call a compiler that is, as conda's do.
    if os.path.isfile(os.path.join(prefix, "include", "mpi.h")):
        folder, name = os.path.split(library)
        plain = runtime_build.c_compiler(driver, "", [])
        yield [*plain, f"-I{prefix}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", f"-l:{name}"]


def fortran_libraries(mpicc: list[str]) -> Libraries:
    """What the Fortran script beside a C one links. Flags that were printed for one language serve the other too."""
    folder, name = os.path.split(mpicc[0])
    siblings = (os.path.join(folder, name.replace("cc", language, 1)) for language in _FORTRAN_SCRIPTS)
    script = next(filter(os.path.exists, siblings), None) if name.startswith("mpi") else None
    return libraries_linked([script, *mpicc[1:]]) if script else {}
