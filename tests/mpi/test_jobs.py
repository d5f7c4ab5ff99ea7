"""One job is one run: on several hosts, and under a launcher that names no job."""

import os
import shutil
import sys

import pytest
from support import OPARI_PY, opari_py, sh, write

from opari_py.measurement import load
from opari_py.measurement.folder import files_by_run

RING = """
    #include <mpi.h>
    int main(void) {
        int rank, size, word = 0;
    #pragma omp parallel
        ;
        MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        MPI_Sendrecv_replace(&word, 1, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        return MPI_Finalize();
    }
"""
# The program's ancestors end at a shell of its own, so it finds no proxy of Hydra's among them.
ORPHANED = """
    mkfifo "gate$PMI_RANK"
    { (sh -c 'read -r _ < "gate$PMI_RANK"; "$0"; :' "$1" &); echo > "gate$PMI_RANK"; } | cat
    rm "gate$PMI_RANK"
"""
NETWORK = "10.77.0"
# Stands in for ssh. A host is a network namespace, and is named by its address.
REMOTE_SHELL = """
    #!/bin/sh
    while [ "${{1#-}}" != "$1" ]; do shift; done
    host=$1; shift
    exec env -i PATH="$PATH" HOME="$HOME" ip netns exec "{prefix}$host" unshare --uts sh -c "hostname $host; $*"
"""


def only_run(parent):
    (folder,) = parent.iterdir()
    assert len(files_by_run(folder)) == 1
    run = load(folder)
    assert run.complete
    return run


@pytest.fixture
def cluster(tmp_path):
    """Three hosts on a network of their own. The words that run a command on the first, and the remote shell."""
    prefix, (head, *nodes) = f"opari-py-{os.getpid()}-", (f"{NETWORK}.{number}" for number in (254, 1, 2))
    if not shutil.which("ip") or sh("ip", "netns", "add", prefix + head, cwd=tmp_path, status=None).returncode:
        pytest.skip("network namespaces need ip, and root")

    def ip(host, *commands):
        for words in commands:
            if sh("ip", "-n", prefix + host, *words.split(), cwd=tmp_path, status=None).returncode:
                pytest.skip(f"this kernel refuses 'ip {words}'")

    try:
        ip(head, "link add name eth0 type bridge")
        for number, node in enumerate(nodes):
            sh("ip", "netns", "add", prefix + node, cwd=tmp_path)
            ip(head, f"link add name port{number} type veth peer name eth0 netns {prefix}{node}")
            ip(head, f"link set dev port{number} master eth0 up")
        for host in (head, *nodes):
            ip(host, f"address add {host}/24 dev eth0", "link set dev eth0 up", "link set dev lo up")
        shell = write(tmp_path / "remote_shell", REMOTE_SHELL.format(prefix=prefix))
        shell.chmod(0o755)
        named = ("unshare", "--uts", "sh", "-c", f'hostname {head}; exec "$@"', "-")
        yield ("ip", "netns", "exec", prefix + head, *named), shell
    finally:
        for host in (head, *nodes):
            sh("ip", "netns", "delete", prefix + host, cwd=tmp_path, status=None)


def test_a_job_on_two_hosts(mpi, cluster, tmp_path):
    on_head, shell = cluster
    hosts = [f"{NETWORK}.1", f"{NETWORK}.2"]
    options = {
        "mpich": ("-launcher", "ssh", "-launcher-exec", shell, "-hosts"),
        "open-mpi": ("--prtemca", "plm_ssh_agent", shell, "--mca", "btl", "self,tcp", "-H"),
    }
    launcher = (*mpi.launcher, *options[mpi.name], ",".join(hosts), "-n", "2")
    source = write(tmp_path / "ring.c", RING)
    opari_py("wrap", mpi.folder / "mpicc", "-fopenmp", source, "-o", "app", cwd=tmp_path, **mpi.environment)
    sh(*on_head, *launcher, "./app", cwd=tmp_path, timeout=120, **mpi.environment)
    assert [process.host for process in only_run(tmp_path / "opari-py-runs").processes] == hosts

    # What `run` sets must reach the other hosts too.
    write(tmp_path / "app.py", "#omp single\nx = 1\n")
    run = (OPARI_PY, "run", "--trace", "-o", "outer/run", "--")
    sh(*on_head, *run, *launcher, sys.executable, "app.py", cwd=tmp_path, timeout=120, **mpi.environment)
    assert len(only_run(tmp_path / "outer").streams) == 2


JOBS = {
    "open-mpi": "OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE={job}"
    " PMIX_SERVER_TMPDIR=prted.{rank}",
    "hydra": "PMI_RANK={rank} PMI_SIZE=2 MPI_LOCALNRANKS=1 I_MPI_HYDRA_UUID={job}",
    "slurm": "PMI_RANK={rank} PMI_SIZE=2 SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=7 SLURM_STEP_ID={job}",
    "flux": "PMI_RANK={rank} PMI_SIZE=2 FLUX_TASK_RANK={rank} FLUX_JOB_SIZE=2 FLUX_JOB_ID={job}"
    " SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=7 SLURM_STEP_ID=0",
    "pals": "PMI_RANK={rank} PMI_SIZE=2 PALS_RANKID={rank} PALS_APID={job}",
}


def test_each_launchers_variables_name_its_job(tmp_path):
    write(tmp_path / "app.c", "int main(void) {\n#pragma omp parallel\n;\n}\n")
    opari_py("wrap", "gcc", "-fopenmp", "app.c", "-o", "app", cwd=tmp_path)
    for name, variables in JOBS.items():
        for job, rank in ((1, 0), (2, 0), (1, 1), (2, 1)):
            # As on separate hosts, no two ranks have one parent.
            sh("sh", "-c", f"{variables.format(job=job, rank=rank)} ./app; :", cwd=tmp_path, OPARI_PY_OUT=name)
        runs = [load(tmp_path / name, token=token) for token in files_by_run(tmp_path / name)]
        assert [[process.rank for process in run.processes] for run in runs] == [[0, 1], [0, 1]], name
        assert runs[0].processes[0].circumstances.launcher == name


def test_run_inside_a_launcher_that_gives_no_size(tmp_path):
    write(tmp_path / "app.py", "#omp single\nx = 1\n")
    for rank in (0, 1):
        opari_py("run", "app.py", cwd=tmp_path, PALS_RANKID=rank, PALS_APID="a")
    assert [process.rank for process in only_run(tmp_path / "opari-py-runs").processes] == [0, 1]


@pytest.fixture
def unnamed(mpich, tmp_path):
    """Launches a rank for each program, so that nothing names their job."""
    opari_py("wrap", "mpicc", "-fopenmp", write(tmp_path / "ring.c", RING), "-o", "app", cwd=tmp_path)
    script = write(tmp_path / "orphaned.sh", ORPHANED)

    def launch(*programs, **environment):
        parts = [word for program in programs for word in (":", "-n", "1", "sh", script, program)]
        sh("mpiexec", *parts[1:], cwd=tmp_path, timeout=120, **environment)

    return launch


@pytest.mark.parametrize("folder", ["", "named/run"])
def test_ranks_agree_on_a_run_as_mpi_starts(folder, unnamed, tmp_path):
    unnamed("./app", "./app", "./app", OPARI_PY_TRACE=1, OPARI_PY_OUT=folder)
    run = only_run(tmp_path / ("named" if folder else "opari-py-runs"))
    assert sorted(file.suffix for file in run.folder.iterdir()) == [".profile"] * 3 + [".trace"] * 3
    # What they recorded before they met has moved with them.
    assert (len(run.streams), "parallel" in [each.construct for each in run.regions]) == (6, True)
    assert sum(note.startswith("clock ") for note in run.processes[2].notes) == 2


@pytest.mark.parametrize("obstacle", ["a rank that is not measured", "another job's question"])
def test_ranks_that_cannot_be_sure_stay_apart(obstacle, unnamed, tmp_path):
    if obstacle == "another job's question":
        write(tmp_path / f"run/{'0' * 16}.host.1.0.asks", "")
        unnamed("./app", "./app", OPARI_PY_OUT="run")
    else:
        sh("mpicc", "ring.c", "-o", "plain", cwd=tmp_path)
        unnamed("./app", "./plain", "./app", OPARI_PY_OUT="run")
    assert len({file.name[:16] for file in (tmp_path / "run").glob("*.profile")}) == 2
    assert not list((tmp_path / "run").glob("*.asks"))
    assert "[missing-rank]" in opari_py("report", "run", cwd=tmp_path).stderr


def test_ranks_that_agree_on_a_run_take_their_place_on_the_node_along(unnamed, tmp_path):
    unnamed("./app", "./app", OPARI_PY_TRACE=1, OPARI_PY_LOCAL=tmp_path / "node")
    run = only_run(tmp_path / "opari-py-runs")
    assert ([file.suffix for file in run.folder.iterdir()], list((tmp_path / "node").iterdir())) == ([".node"], [])
    assert (len(run.streams), sum(note.startswith("clock ") for note in run.processes[1].notes)) == (4, 2)
