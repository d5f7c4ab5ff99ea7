"""Analysis and exports give the same on one core, on several, and on the ranks of a job."""

import json
import os
import signal
import sys
from dataclasses import fields

import numpy as np
import pytest
from support import OPARI_PY, invoke, opari_py, sh, write

from opari_py import crew
from opari_py.advice import advise
from opari_py.analysis.call_tree import CallTree
from opari_py.analysis.condensing import CONDENSED_VIEWS
from opari_py.analysis.replay import Replayer, division, megabytes_needed
from opari_py.analysis.trace.reading import TracePass
from opari_py.diagnostics import OpariError
from opari_py.measurement import layout, load, loading
from opari_py.measurement.communicators import OTHER_JOB, Communicators
from opari_py.output.report import read_run

WORK = """
    #include <omp.h>
    #include <unistd.h>
    void work(int turn) {
    #pragma omp parallel num_threads(3)
        {
            usleep(100 * ((turn + omp_get_thread_num()) % 3));
    #pragma omp barrier
            usleep(100 * ((turn + 2 * omp_get_thread_num()) % 4));
        }
    }
"""
JOB = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <mpi.h>
    void work(int turn);
    static int translated;
    int PMPI_Group_translate_ranks(MPI_Group from, int count, const int *ranks, MPI_Group to, int *found) {
        translated += count;
        return ((typeof(&PMPI_Group_translate_ranks))dlsym(RTLD_NEXT, __func__))(from, count, ranks, to, found);
    }
    int main(void) {
        int rank, size, word = 0, other;
        MPI_Comm backwards, copy, some;
        MPI_Request requests[2];
        MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        MPI_Comm_split(MPI_COMM_WORLD, rank ? 0 : MPI_UNDEFINED, 0, &some);
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
        MPI_Comm_dup(backwards, &copy);
        MPI_Comm_rank(copy, &rank);
        for (int turn = 0; turn < 6; turn++) {
            work(turn + rank);
            MPI_Irecv(&other, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, requests);
            MPI_Issend(&word, 1, MPI_INT, (rank + 1) % size, 0, copy, requests + 1);
            if (turn == 5) MPI_Comm_free(&copy), MPI_Comm_free(&backwards);
            MPI_Waitall(2, requests, (MPI_Status[2]){0});
            if (turn < 5) MPI_Scan(&word, &other, 1, MPI_INT, MPI_SUM, backwards);
            MPI_Bcast(&word, 1, MPI_INT, turn % size, MPI_COMM_WORLD);
        }
        /* The two neighbours, and the first member of each communicator that was split off. */
        return MPI_Finalize() || translated < 2 || translated > 4;
    }
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    work = write(folder / "work.c", WORK)
    opari_py("wrap", "mpicc", "-fopenmp", work, write(folder / "job.c", JOB), "-o", "job", cwd=folder)
    main = write(folder / "alone.c", "void work(int);\nint main(void) { for (int n = 0; n < 9; n++) work(n); }\n")
    opari_py("wrap", "gcc", "-fopenmp", work, main, "-o", "alone", cwd=folder)
    sh("mpiexec", "-n", 3, "./job", cwd=folder, OPARI_PY_OUT="of-job", OPARI_PY_TRACE=1)
    sh("./alone", cwd=folder, OPARI_PY_OUT="of-alone", OPARI_PY_TRACE=1)
    # mpi4py's wheel asks for the name that MPICH's own build gives its library.
    (folder / "libmpi.so.12").symlink_to(sh("gcc", "-print-file-name=libmpich.so.12", cwd=folder).stdout.strip())
    return folder


def columns(table):
    return {each.name: getattr(table, each.name).tobytes() for each in fields(table)}


def test_the_members_of_a_communicator_come_from_their_own_notes(runs, tmp_path):
    def made(folder):
        return [(each.made_by[4:], each.groups[0]) for each in Communicators(load(folder)).all]

    in_order = [("COMM_WORLD", (0, 1, 2)), ("Comm_split", (2, 1, 0)), ("Comm_dup", (2, 1, 0)), ("Comm_split", (1, 2))]
    assert made(runs / "of-job") == in_order
    pairs = json.loads(invoke("report", "of-job", "--matrix", "--format", "json", cwd=runs).stdout)["matrix"]
    assert {(each["sender"], each["receiver"]): each["bytes"] for each in pairs} == {(2, 1): 24, (1, 0): 24, (0, 2): 24}
    for process in load(runs / "of-job").processes[::2]:
        for file in (process.file, process.file.with_suffix(".trace")):
            os.link(file, tmp_path / file.name)
    assert made(tmp_path)[1] == ("Comm_split", (2, OTHER_JOB, 0))


@pytest.mark.parametrize("name", ["of-job", "of-alone"])
def test_cores_find_what_one_does(name, runs, monkeypatch):
    def replayed():
        run = load(runs / name)
        replay = Replayer(CallTree(run), TracePass(run), with_path=True).replay()
        assert replay.critical_path.sum() == pytest.approx(run.wall_s)
        return (
            columns(run.nodes),
            columns(run.shares),
            columns(replay.waits),
            replay.critical_path.tolist(),
            replay.serial_s,
        )

    alone = replayed()
    monkeypatch.setattr(loading, "PART_SIZE", 1)
    monkeypatch.setattr(division, "RECORDS_PER_MEMBER", 1)
    monkeypatch.setattr(sys.modules["opari_py.analysis.replay.critical_path"], "LINKS_AT_ONCE", 8)
    for cores in (1, 2, 3):
        monkeypatch.setattr(crew, "usable_cores", lambda cores=cores: cores)
        assert division.Division(load(runs / name)).size == cores
        assert replayed() == alone


@pytest.mark.parametrize("view", CONDENSED_VIEWS)
def test_a_condensed_run_has_the_same_text(view, runs, tmp_path, monkeypatch):
    for profile in (runs / "of-job").glob("*.profile"):
        data = bytearray(profile.read_bytes())
        header = np.frombuffer(data, layout.HEADER, 1)
        header["chunk_size"], header["finished"] = 0, header["rank"] != 1
        (tmp_path / profile.name).write_bytes(data)
    words = ("report", tmp_path, "--by", view, "--all")
    whole = invoke(*words, cwd=tmp_path).stdout
    monkeypatch.setattr(loading, "CONDENSED_FROM", 0)
    monkeypatch.setattr(loading, "PART_SIZE", len(data) + 1)
    assert len(read_run(tmp_path, only_for=view).nodes) < len(load(tmp_path).nodes)
    assert invoke(*words, cwd=tmp_path).stdout == whole


def test_ranks_give_what_one_process_does_in_less_memory(runs, tmp_path):
    def contents(path):
        files = [path] if path.is_file() else sorted([*path.rglob("*.evt"), *path.rglob("*.def")])
        return [file.read_bytes() for file in files]

    def launch(ranks, *words):
        done = sh("mpiexec", "-n", ranks, *words, cwd=tmp_path, LD_LIBRARY_PATH=runs)
        assert done.stderr == ""
        return done.stdout

    run = runs / "of-job"
    for format_name in ("otf2", "pftrace"):
        invoke("export", run, "--to", format_name, "-o", f"one.{format_name}", cwd=tmp_path)
        launch(2, OPARI_PY, "export", run, "--to", format_name, "-o", f"two.{format_name}")
        assert contents(tmp_path / f"two.{format_name}") == contents(tmp_path / f"one.{format_name}") != []
    assert len(list(tmp_path.iterdir())) == 4

    # This run needs so little that `--memory` could not be too small for it.
    memory_mb = megabytes_needed(CallTree(load(run)))[1] / 2
    assert not advise(run, memory_mb=memory_mb).critical_path
    script = """
        from opari_py.cli import advise, main
        next(each for each in advise.command.params if each.name == "memory").type = advise.click.FLOAT
        main()
    """
    words = ("advise", run, "--format", "json")
    shared = launch(3, sys.executable, write(tmp_path / "lean.py", script), *words, "--memory", memory_mb)
    assert shared == invoke(*words, cwd=tmp_path).stdout
    assert json.loads(shared)["critical_path"]


def test_an_error_on_one_rank_ends_all_with_its_message(runs, tmp_path):
    script = """
        import os
        from opari_py.cli import main
        from opari_py.measurement import trace
        if os.environ["PMI_RANK"] == "1":
            trace.batches = lambda *_: open("unseen.trace")
        main()
    """
    words = ("mpiexec", "-n", 3, sys.executable, write(tmp_path / "blind.py", script), "advise", runs / "of-job")
    done = sh(*words, cwd=tmp_path, LD_LIBRARY_PATH=runs, status=None, timeout=60)
    assert (bool(done.returncode), done.stdout.count("critical")) == (True, 0)
    assert done.stderr.count("unseen.trace: error: No such file or directory [io]") == 1


def test_a_command_that_cannot_share_its_work_still_does_it_once(runs, tmp_path):
    alone = invoke("report", "of-alone", "--format", "csv", cwd=runs).stdout
    only_first = f'[ "$PMI_RANK" != 0 ] || {OPARI_PY} report of-alone --format csv; :'
    assert sh("mpiexec", "-n", 2, "sh", "-c", only_first, cwd=runs).stdout == alone
    write(tmp_path / "mpi4py.py", "raise ImportError('not here')")
    done = sh("mpiexec", "-n", 2, OPARI_PY, "report", "of-alone", "--format", "csv", cwd=runs, PYTHONPATH=tmp_path)
    assert (done.stdout, done.stderr.count("[no-mpi4py]")) == (alone, 1)


@pytest.mark.parametrize(("fate", "code"), [("raises", "no-run"), ("dies", "worker-died")])
def test_a_worker_that_fails_stops_the_work(fate, code):
    def work(number):
        if number and fate == "dies":
            signal.raise_signal(signal.SIGKILL)
        if number:
            raise OpariError("gone", "no-run")

    with pytest.raises(OpariError, match=code):
        crew.together(lambda member: member.share(work(member.number)), 2)
    with pytest.raises(OpariError, match=code):
        list(crew.spread(work, range(2), 2))
