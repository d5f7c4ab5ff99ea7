"""What Scalasca 2.6 needs of an OTF2 archive, and the waits that it and we find in one."""

from collections import defaultdict

import pytest
from support import need, opari_py, sh, write

from opari_py.analysis.call_tree import CallTree
from opari_py.analysis.replay import Replayer
from opari_py.analysis.trace.reading import TracePass
from opari_py.measurement import load

PROGRAM = """
    #include <mpi.h>
    #include <omp.h>
    #include <unistd.h>
    int main(void) {
        int rank, word = 0;
        omp_lock_t locks[2];
        omp_nest_lock_t nested;
        MPI_Comm reversed;
        MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        omp_init_lock(locks), omp_init_lock(locks + 1), omp_init_nest_lock(&nested);
    #pragma omp parallel for
        for (int i = 0; i < 6; i++) {
            omp_set_lock(locks + i % 2);
            usleep(100);
            omp_unset_lock(locks + i % 2);
    #pragma omp critical(shared)
            usleep(100);
    #pragma omp critical(shared)
            usleep(100);
        }
    #pragma omp parallel
        {
            while (!omp_test_nest_lock(&nested)) usleep(100);
            omp_set_nest_lock(&nested);
            omp_unset_nest_lock(&nested);
            omp_unset_nest_lock(&nested);
    #pragma omp task
            usleep(100);
        }
        /* Each rank sets the next one going, so they come to the scan in the order 1, 0, 2. */
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
        for (int turn = 0; turn < 2; turn++) {
            MPI_Barrier(MPI_COMM_WORLD);
            if (rank != 1) MPI_Recv(0, 0, MPI_INT, rank ? 0 : 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), usleep(200000);
            if (rank != 2) MPI_Send(0, 0, MPI_INT, rank ? 0 : 2, 0, MPI_COMM_WORLD);
            if (turn) MPI_Exscan(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, reversed);
            else MPI_Scan(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        }
        return MPI_Finalize();
    }
"""
FORTRAN_LOCKS = """
    use omp_lib
    integer(omp_lock_kind) :: lock
    call omp_init_lock(lock)
    !$omp parallel
    call omp_set_lock(lock)
    call omp_unset_lock(lock)
    !$omp end parallel
    end
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    need("mpicc", "mpiexec")
    folder = tmp_path_factory.mktemp("scalasca")
    opari_py("wrap", "mpicc", "-fopenmp", write(folder / "app.c", PROGRAM).name, "-o", "app", cwd=folder)
    opari_py("run", "-q", "--trace", "-o", "run", "--", "mpiexec", "-n", "3", "./app", cwd=folder)
    return folder / "run"


def exported(run, format_name="otf2"):
    """By a location's id, the kind of each record, the record, and the names of the regions that are open at it."""
    import otf2

    need("otf2-print")
    opari_py("export", run, "--to", format_name, "-o", format_name, cwd=run.parent)
    anchor = run.parent / format_name / "traces.otf2"
    assert sh("otf2-print", "-Werror", "--silent", anchor, cwd=run.parent).stderr == ""
    records, stacks = defaultdict(list), defaultdict(list)
    with otf2.reader.open(str(anchor)) as trace:
        for location, event in trace.events:
            kind, stack = type(event).__name__, stacks[location]
            stack += [event.region.name] if kind == "Enter" else []
            records[location._ref].append((kind, event, tuple(stack)))
            assert kind != "Leave" or stack.pop() == event.region.name
    return records


def holdings(records):
    """For each lock, the regions in which it was taken. Its holders must be counted from 1, in the order of time."""
    found = defaultdict(list)
    for own in records.values():
        held = {}
        for kind, event, stack in own:
            if kind == "ThreadAcquireLock":
                held[event.lock_id] = (event.acquisition_order, event.time, stack[-1])
            elif kind == "ThreadReleaseLock":
                assert held[event.lock_id][0] == event.acquisition_order
                found[event.lock_id].append(held.pop(event.lock_id))
        assert not held
    for turns in found.values():
        assert [order for order, _, _ in sorted(turns, key=lambda turn: turn[1])] == list(range(1, len(turns) + 1))
    return sorted(sorted(name for _, _, name in turns) for turns in found.values())


def test_the_regions_are_as_score_p_has_them(run):
    records = exported(run)
    assert sorted(records) == [thread << 32 | rank for thread in (0, 1) for rank in (0, 1, 2)]
    for rank in range(3):
        assert {stack[0] for _, _, stack in records[rank]} == {"app"}
        assert [stack for _, _, stack in records[rank]].count(("app",)) > 2
    paths = {stack for own in records.values() for kind, _, stack in own if kind == "Enter"}
    assert ("!$omp parallel @app.c:12", "!$omp for @app.c:12", "!$omp implicit barrier @app.c:12") in paths
    entered = {event.region for kind, event, _ in records[0] if kind == "Enter"}
    assert {each.source_file for each in entered if each.name.startswith("MPI_")} == {"MPI"}


def test_each_lock_has_its_holders_in_order(run):
    sections = [f"!$omp critical @app.c:{line}" for line in (17, 19) for _ in range(6)]
    assert holdings(exported(run)) == [sections] * 3 + [["omp_set_lock"] * 3] * 6 + [["omp_test_nest_lock"] * 2] * 3


def test_fortrans_locks(tmp_path):
    need("gfortran")
    write(tmp_path / "app.f90", FORTRAN_LOCKS)
    opari_py("wrap", "gfortran", "-fopenmp", "app.f90", "-o", "app", cwd=tmp_path)
    sh("./app", cwd=tmp_path, OPARI_PY_TRACE=1, OPARI_PY_OUT="run")
    assert holdings(exported(tmp_path / "run")) == [["omp_set_lock"] * 2]


def test_only_the_export_for_scalasca_lacks_the_switch_to_an_implicit_task(run):
    def switches(format_name):
        records = (record for own in exported(run, format_name).values() for record in own)
        return sorted(bool(event.generation_number) for kind, event, _ in records if kind == "ThreadTaskSwitch")

    assert (switches("otf2"), switches("scalasca")) == ([False] * 6 + [True] * 6, [True] * 6)


def test_a_scan_waits_for_the_lower_ranks_of_its_communicator(run):
    reading = TracePass(load(run))
    waits, loaded = Replayer(CallTree(reading.run), reading, with_path=False).replay().waits, reading.run
    rank_of = [loaded.threads[stream.thread].rank for stream in loaded.streams]
    found = {
        (loaded.region_at(path).name, rank_of[stream], rank_of[cause])
        for path, stream, cause in zip(waits.path, waits.stream, waits.cause, strict=True)
    }
    wanted = {("MPI_Scan", 1, 0), ("MPI_Exscan", 1, 2), ("MPI_Exscan", 0, 2)}
    assert {each for each in found if each[0].endswith("can")} == wanted
