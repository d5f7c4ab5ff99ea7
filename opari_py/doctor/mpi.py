"""MPI, through the compiler if it links MPI, or else through `mpicc`."""

import shutil
from collections.abc import Iterator

from opari_py.doctor.bench import Bench, Check
from opari_py.toolchain.command import Command
from opari_py.toolchain.mpi.asking import libraries_of


def examine(bench: Bench) -> Iterator[Check]:
    compiler = bench.compiler if libraries_of(Command(bench.compiler)) else [shutil.which("mpicc") or ""]
    if not compiler[0]:
        yield Check("MPI", False, "no mpicc", "install an MPI (Debian: mpich libmpich-dev), or load its module")
        return
    outcome = bench.attempt("mpi", (), compiler)
    if outcome.run is None:
        remedy = "where programs need a launcher, try a real job" if outcome.output else "check that it builds alone"
        yield Check("MPI", False, f"the trial with {compiler[0]} failed: {outcome.complaint}", remedy)
        return
    library = " ".join("".join(outcome.said("library")[:1]).split()).partition(",")[0]
    if any(region.name == "MPI_Barrier" for region in outcome.run.regions):
        yield Check("MPI", True, f"{library} with {compiler[0]}; calls are measured")
    else:
        yield Check("MPI", False, f"{library}: calls are not measured", "set OPARI_PY_MPICC to this MPI's mpicc")
