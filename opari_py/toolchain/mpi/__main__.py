"""Prints the path of wrappers to load for a module that links MPI: python -m opari_py.toolchain.mpi MODULE [LIBRARY...]

The libraries are those of MPI's that the process has loaded already, if any.
"""

import os
import re
import sys

from opari_py.diagnostics import OpariError
from opari_py.toolchain import process
from opari_py.toolchain.mpi.building import shared_wrappers, warn_unmeasured


def main(module: str, *loaded: str) -> int:
    try:
        libraries = loaded or re.findall(
            r"libmpi\S* => (/.*) \(", os.fsdecode(process.captured(["ldd", module]).stdout)
        )
        if not libraries:
            raise OpariError(f"{module} loads no MPI library", "no-mpi")
        # The others, such as libmpifort, add to the C library's name.
        library = min(libraries, key=lambda path: len(os.path.basename(path).partition(".")[0]))
        print(shared_wrappers(os.path.realpath(library)))
    except (OpariError, OSError) as error:
        warn_unmeasured(error.diagnostic.message if isinstance(error, OpariError) else str(error))
        return 1
    return 0


sys.exit(main(*sys.argv[1:]))
