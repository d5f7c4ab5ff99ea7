"""Prints the path of wrappers to load for a module that links MPI: python -m opari_py.toolchain.mpi MODULE [LIBRARY...]

The libraries are those of MPI's that the process has loaded already, if any.
"""

import os
import re
import shutil
import sys

from opari_py.diagnostics import OpariError
from opari_py.toolchain import process
from opari_py.toolchain.mpi.building import NO_SCRIPT, shared_wrappers, warn_unmeasured
from opari_py.toolchain.mpi.finding import mpicc_of_libraries


def main(module: str, *loaded: str) -> int:
    try:
        libraries = loaded or re.findall(
            r"libmpi\S* => (/.*) \(", os.fsdecode(process.captured(["ldd", module]).stdout)
        )
        chosen = os.environ.get("OPARI_PY_MPICC")
        mpicc = shutil.which(chosen) if chosen else mpicc_of_libraries({os.path.realpath(each) for each in libraries})
        if mpicc is None:
            raise OpariError(NO_SCRIPT, "no-mpi")
        print(shared_wrappers(mpicc))
    except (OpariError, OSError) as error:
        warn_unmeasured(error.diagnostic.message if isinstance(error, OpariError) else str(error))
        return 1
    return 0


sys.exit(main(*sys.argv[1:]))
