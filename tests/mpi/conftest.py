import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import ROOT, need, opari_py, sh

OPEN_MPI = Path(os.environ.get("OPARI_PY_TEST_OPEN_MPI", ROOT / ".venv/open-mpi"))


@dataclass
class Mpi:
    name: str
    folder: Path
    launcher: list
    environment: dict

    def build(self, script, source, *flags, cwd):
        shutil.copy(Path(__file__).with_name("programs") / source, cwd)
        done = opari_py("wrap", self.folder / script, source, *flags, "-o", "app", cwd=cwd, **self.environment)
        assert "no-mpi" not in done.stderr

    def run(self, *words, cwd, **options):
        return sh(*self.launcher, *words, cwd=cwd, OPARI_PY_OUT=cwd / "run", timeout=120, **self.environment, **options)


@pytest.fixture
def mpich():
    need("mpicc", "mpif90", "mpiexec")
    return Mpi("mpich", Path(shutil.which("mpicc")).parent, ["mpiexec"], {})


@pytest.fixture
def open_mpi():
    need(str(OPEN_MPI / "bin/mpicc"))
    launcher = [OPEN_MPI / "bin/mpiexec", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    local = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "OMPI_MCA_mpi_yield_when_idle": "1"}
    return Mpi("open-mpi", OPEN_MPI / "bin", launcher, {"OMPI_CC": "gcc", "OMPI_FC": "gfortran", **local})


@pytest.fixture(params=["mpich", "open_mpi"])
def mpi(request):
    return request.getfixturevalue(request.param)
