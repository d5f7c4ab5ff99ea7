"""MPI is measured wherever it comes from, or else the link or the report says that it is not."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support import OPARI_PY, QUICK_RUNTIME, opari_py, report, sh, write

HYBRID = """
    #include <mpi.h>
    int main(int argc, char **argv) {
    #pragma omp parallel
        ;
        return argc > 1 ? 0 : MPI_Init(0, 0) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize();
    }
"""


def script(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


def calls(folder):
    return {each["name"]: each["visits"] for each in report(folder / "run")["regions"] if each["group"] == "mpi"}


@pytest.mark.parametrize("way", ["a driver that links it", "the wrapper in MPICH_CC", "a library of another name"])
def test_the_compiler_is_asked(way, mpich, tmp_path):
    words = ("-fopenmp", write(tmp_path / "app.c", HYBRID), "-o", "app")
    if way == "the wrapper in MPICH_CC":
        # With an empty cache, our own calls of mpicc lead back to the wrapper too.
        anew = {"OPARI_PY_CACHE": tmp_path / "cache", **QUICK_RUNTIME}
        done = sh("mpicc", *words, cwd=tmp_path, MPICH_CC=f"{OPARI_PY} wrap gcc", **anew)
    elif way == "a driver that links it":
        done = opari_py("wrap", script(tmp_path / "gcc", 'MPICH_CC=cc exec mpicc "$@"'), *words, cwd=tmp_path)
    else:
        # As in MPICH's wheel, the file that is linked is a linker's script.
        write(tmp_path / "lib/libmpi_gnu_123.so", "INPUT(-lmpich)\n")
        headers = [word for word in shlex.split(sh("mpicc", "-show", cwd=tmp_path).stdout) if word.startswith("-I")]
        done = opari_py("wrap", "gcc", *headers, *words, "-Llib", "-lmpi_gnu_123", cwd=tmp_path)
    assert done.stderr == ""
    mpich.run("-n", "2", "./app", cwd=tmp_path)
    assert calls(tmp_path) == {"MPI_Init": 2, "MPI_Barrier": 2, "MPI_Finalize": 2}
    assert "no-mpi" not in opari_py("report", "run", cwd=tmp_path).stderr


@pytest.mark.parametrize("library", ["-Wl,-lmpich", "-l:libmpich.so"])
def test_a_library_is_found_in_the_linkers_own_spellings(library, mpich, tmp_path):
    headers = [word for word in shlex.split(sh("mpicc", "-show", cwd=tmp_path).stdout) if word.startswith("-I")]
    opari_py("wrap", "gcc", *headers, write(tmp_path / "app.c", HYBRID), library, "-o", "app", cwd=tmp_path)
    mpich.run("-n", "2", "./app", cwd=tmp_path)
    assert calls(tmp_path)["MPI_Barrier"] == 2


def test_a_name_alone_brings_no_wrappers(tmp_path):
    write(tmp_path / "own.c", "int own(void) { return 0; }\n")
    sh("gcc", "-shared", "-fPIC", "own.c", "-o", "libmpi_helpers.so", cwd=tmp_path)
    write(tmp_path / "app.c", "int own(void);\nint main(void) { return own(); }\n")
    for compiler in ("gcc", script(tmp_path / "mpicc", 'exec gcc "$@"')):
        assert opari_py("wrap", compiler, "app.c", "-L.", "-lmpi_helpers", cwd=tmp_path).stderr == ""
        assert "MPI_" not in sh("nm", "--defined-only", "a.out", cwd=tmp_path).stdout


def test_another_mpis_compiler_is_refused_and_both_link_and_report_say_so(mpich, open_mpi, tmp_path):
    # A copy, for which no wrappers are kept.
    library = sh("gcc", "-print-file-name=libmpich.so", cwd=tmp_path).stdout.strip()
    shutil.copy(library, tmp_path / "libmpich.so")
    words = ("wrap", "mpicc", "-fopenmp", write(tmp_path / "app.c", HYBRID), "libmpich.so", "-o", "app")
    done = opari_py(*words, cwd=tmp_path, OPARI_PY_MPICC=open_mpi.folder / "mpicc", **open_mpi.environment)
    assert f"does not compile and link C with {tmp_path}/libmpich.so [no-mpi]" in done.stderr
    summary = opari_py("run", "-o", "run", "--", "mpiexec", "-n", "2", "./app", cwd=tmp_path).stderr
    for said in (summary, opari_py("report", "run", cwd=tmp_path).stderr):
        assert said.count("app uses MPI, but its calls were not measured") == 1
    assert "no-mpi" not in opari_py("run", "--", "./app", "without MPI_Init", cwd=tmp_path).stderr


@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
def test_a_window_whose_base_is_a_c_pointer(binding, mpi, tmp_path):
    mpi.build("mpif90", "windows.F90", f"-DBINDING={binding}", *["-DF08"] * (binding == "mpi_f08"), cwd=tmp_path)
    mpi.run("-n", "2", "./app", cwd=tmp_path)
    wanted = {"MPI_Alloc_mem": 2, "MPI_Win_allocate": 2, "MPI_Win_allocate_shared": 2, "MPI_Put": 4}
    assert wanted.items() <= calls(tmp_path).items()
    matrix = opari_py("report", "run", "--matrix", "--format", "csv", cwd=tmp_path).stdout
    assert matrix.split()[1:] == ["0,1,2,32", "1,0,2,32"]


def test_compute_nodes_need_no_compiler(mpich, tmp_path):
    opari_py("wrap", "mpicc", "-fopenmp", write(tmp_path / "app.c", HYBRID), "-o", "app", cwd=tmp_path)
    write(tmp_path / "app.py", "from mpi4py import MPI\n#omp single\nMPI.COMM_WORLD.Barrier()\n")
    (tmp_path / "libmpi.so.12").symlink_to(sh("gcc", "-print-file-name=libmpich.so.12", cwd=tmp_path).stdout.strip())
    found = {"LD_LIBRARY_PATH": tmp_path}
    preparing = ("run", "-q", "--", sys.executable, "-c", "from mpi4py import MPI")
    opari_py(*preparing, cwd=tmp_path, MPI4PY_RC_INITIALIZE=0, **found)

    (node := tmp_path / "node").mkdir()
    for name in ("mpiexec", "hydra_pmi_proxy"):
        (node / name).symlink_to(shutil.which(name))
    found["PATH"] = node
    run, launcher = (OPARI_PY, "run", "-o", "run", "--"), ("mpiexec", "-n", "2")
    for command in ([*run, *launcher, "./app"], [*launcher, *run, sys.executable, "app.py"]):
        assert "warning" not in sh(*command, cwd=tmp_path, **found).stderr
        assert calls(tmp_path)["MPI_Barrier"] == 2
        shutil.rmtree(tmp_path / "run")

    done = sh(*launcher, *run, sys.executable, "app.py", cwd=tmp_path, OPARI_PY_CACHE=tmp_path / "unprepared", **found)
    assert "MPI calls are not measured" in done.stderr
    program = Path(sys.executable).name
    assert f"{program} uses MPI, but its calls were not measured" in opari_py("report", "run", cwd=tmp_path).stderr
