"""Live files on each node's own storage. A node is a folder here."""

import os
import signal
import subprocess

import pytest
from support import OPARI_PY, invoke, opari_py, region, report, sh, write

from opari_py.measurement import load, trace
from opari_py.measurement.stored import FIRST_MEMBER, NODE_HEADER, NODE_MAGIC, NODE_VERSION, members_of

RING = """
    #include <mpi.h>
    #include <signal.h>
    int main(int argc, char **argv) {
        int rank, size, word = 0;
        MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        for (int turn = 0; turn < 300; turn++) {
    #pragma omp parallel
            ;
        }
        MPI_Sendrecv_replace(&word, 1, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
        if (argc > 1) raise(SIGKILL);
        return MPI_Finalize();
    }
"""
TEAM = "void work(void) {\n#pragma omp parallel\n;\n}\n"
STEPS = """
    #include <stdio.h>
    #include <unistd.h>
    void work(void);
    int main(int argc, char **argv) {
        work();
        if (argc > 1 && *argv[1] == 'w') return puts("in") + fflush(stdout) + getchar() < -1;
        if (argc > 1 && !fork()) work(), _exit(0);
        if (argc > 1) usleep(100000), execl(*argv, *argv, NULL);
    }
"""
LOADS_TWICE = """
    #include <dlfcn.h>
    int main(void) {
        dlopen("libgomp.so.1", RTLD_NOW);
        for (int turn = 0; turn < 2; turn++) {
            void *library = dlopen("./team.so", RTLD_NOW);
            for (int visit = 0; visit < 300; visit++) ((void (*)(void))dlsym(library, "work"))();
            dlclose(library);
        }
    }
"""
TRACED = {"OPARI_PY_TRACE": 1, "OPARI_PY_TRACE_BUFFER": 4}


def suffixes(folder):
    return sorted(file.suffix for file in folder.iterdir())


def left_on(*nodes):
    return [file for node in nodes for file in node.iterdir()]


def traced_visits(run):
    return sum(int(batch.visit[batch.kind == 1].sum()) for each in run.streams for batch in trace.batches(run, each))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    team = write(folder / "team.c", TEAM)
    opari_py("wrap", "gcc", "-fopenmp", team, write(folder / "steps.c", STEPS), "-o", "steps", cwd=folder)
    opari_py("wrap", "gcc", "-fopenmp", "-shared", "-fPIC", team, "-o", "team.so", cwd=folder)
    sh("gcc", write(folder / "twice.c", LOADS_TWICE), "-o", "twice", "-ldl", cwd=folder)
    return folder


def test_a_job_leaves_one_file_for_each_node_and_gather_does_after_a_kill(mpich, tmp_path):
    opari_py("wrap", "mpicc", "-fopenmp", write(tmp_path / "ring.c", RING), "-o", "app", cwd=tmp_path)
    nodes, run = [tmp_path / "a", tmp_path / "b"], tmp_path / "run"

    def launch(*arguments, **options):
        parts = [
            word for node in nodes for word in (":", "-n", 2, "env", f"OPARI_PY_LOCAL={node}", "./app", *arguments)
        ]
        mpich.run(*parts[1:], cwd=tmp_path, **TRACED, **options)

    launch()
    assert (suffixes(run), left_on(*nodes)) == ([".node"] * 2, [])
    whole = load(run)
    assert (whole.complete, [process.rank for process in whole.processes]) == (True, [0, 1, 2, 3])
    assert traced_visits(whole) == whole.nodes.visits.sum() == 4 * (2 * 300 + 4)
    assert sum(note.startswith("clock ") for note in whole.processes[3].notes) == 2
    for format_name in ("otf2", "pftrace", "cube"):
        invoke("export", "run", "--to", format_name, "-o", format_name, cwd=tmp_path)

    run.rename(tmp_path / "whole")
    launch("die", status=None)
    assert "[not-gathered]" in invoke("report", "run", cwd=tmp_path, status=2).stderr
    nodes[1].rename(tmp_path / "out of reach")
    assert "are not on this host" in invoke("gather", "run", cwd=tmp_path, status=1).stderr
    assert [problem.code for problem in load(run).problems] == ["not-gathered", *["abnormal-end"] * 2, "missing-rank"]
    (tmp_path / "out of reach").rename(nodes[1])
    assert mpich.run("-n", 2, OPARI_PY, "gather", "run", cwd=tmp_path).stdout.count("gathered 2 processes") == 1
    assert (suffixes(run), left_on(*nodes)) == ([".node"] * 2, [])
    killed = load(run)
    assert [problem.code for problem in killed.problems] == ["abnormal-end"] * 4
    assert traced_visits(killed) == killed.nodes.visits.sum() == 4 * (2 * 300 + 3)


def test_the_last_process_brings_those_that_left_without_a_word(programs, tmp_path):
    sh(programs / "steps", "fork", cwd=tmp_path, OPARI_PY_OUT="run", OPARI_PY_LOCAL=tmp_path / "a", OMP_NUM_THREADS=1)
    assert (suffixes(tmp_path / "run"), left_on(tmp_path / "a")) == ([".node"], [])
    assert len(load(tmp_path / "run").processes) == region(report(tmp_path / "run"), "parallel")["visits"] == 3


def test_a_library_that_is_loaded_again_goes_on_in_its_profile(programs, tmp_path):
    sh("./twice", cwd=programs, OPARI_PY_OUT=tmp_path / "run", OPARI_PY_LOCAL=tmp_path / "a", **TRACED)
    run = load(tmp_path / "run")
    assert (run.complete, len(run.processes), left_on(tmp_path / "a")) == (True, 1, [])
    assert traced_visits(run) == run.nodes.visits.sum() == 2 * 2 * 300


def test_gather_leaves_a_running_process_and_run_gathers_its_own_host(programs, tmp_path):
    command = [OPARI_PY, "run", "-o", "run", "--local", "a", "--", programs / "steps", "wait"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as running:
        assert running.stdout.readline() == "in\n"
        assert "1 process still running" in invoke("gather", "run", cwd=tmp_path, status=1).stderr
        (profile,) = tmp_path.glob("a/*/*.profile")
        os.kill(int(profile.name.split(".")[-3]), signal.SIGKILL)
        assert "[abnormal-end]" in running.communicate()[1]
    assert (suffixes(tmp_path / "run"), left_on(tmp_path / "a")) == ([".node", ".watch"], [])


@pytest.mark.parametrize(("local", "code"), [("relative", "bad-setting"), ("{}/file/below", "no-local")])
def test_a_folder_that_cannot_be_used_loses_nothing(local, code, programs, tmp_path):
    write(tmp_path / "file", "")
    done = sh(programs / "steps", cwd=tmp_path, OPARI_PY_OUT="run", OPARI_PY_LOCAL=local.format(tmp_path))
    assert (f"[{code}]" in done.stderr, suffixes(tmp_path / "run")) == (True, [".profile"])


def test_a_damaged_file_of_a_node_is_read_as_far_as_it_goes(programs, tmp_path):
    sh(programs / "steps", "fork", cwd=tmp_path, OPARI_PY_OUT="run", OPARI_PY_LOCAL=tmp_path / "a", OMP_NUM_THREADS=1)
    (file,) = (tmp_path / "run").iterdir()
    data, second = file.read_bytes(), members_of(file)[1][1].offset
    file.write_bytes(data[: second + 100])
    run = load(tmp_path / "run")
    assert (len(run.processes), run.problems[0].code, run.problems[0].file) == (1, "damaged-file", str(file))
    file.write_bytes(b"x" + data[1:])
    assert "[damaged-file]" in invoke("report", "run", cwd=tmp_path, status=2).stderr


def test_gather_touches_no_folder_but_the_nodes_own(programs, tmp_path):
    sh(programs / "steps", cwd=tmp_path, OPARI_PY_OUT="run", OPARI_PY_LOCAL=tmp_path / "a")
    (file,) = (tmp_path / "run").iterdir()
    other = write(tmp_path / f"other/{file.name[:16]}.host.1.0.profile", "kept")
    header = NODE_HEADER.pack(NODE_MAGIC, NODE_VERSION, True, FIRST_MEMBER)
    file.write_bytes(header + os.fsencode(other.parent))
    invoke("gather", "run", cwd=tmp_path, status=1)
    assert other.read_text() == "kept"
