"""MPI calls, their bytes and their messages, on MPICH and Open MPI."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support import OPARI_PY, ROOT, opari_py, region, report, sh, write

from opari_py.analysis.trace.messages import MpiEvents
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.analysis.trace.reading import TracePass
from opari_py.measurement import load
from opari_py.toolchain.mpi import wrappers
from opari_py.toolchain.runtime_build import compile_flags

PING = """
    #include <mpi.h>
    int main(int argc, char **argv) {
        int rank, word = 0;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        if (argc > 1 && rank == 1) MPI_Abort(MPI_COMM_WORLD, 3);
        for (int turn = 0; turn < 20; turn++)
            if (turn % 2 == rank) MPI_Send(&word, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD);
            else MPI_Recv(&word, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return MPI_Finalize();
    }
"""


def traffic(folder):
    """Each call's visits, bytes sent and bytes received."""
    found = report(folder / "run")
    assert found["complete"]
    calls = (entry for entry in found["regions"] if entry["group"] == "mpi")
    return {each["name"][4:]: (each["visits"], each.get("bytes_sent"), each.get("bytes_received")) for each in calls}


def matched(folder, doubt_s=0):
    """The sends and their receives, row by row."""
    reading = TracePass(load(folder / "run"))
    messages = reading.collect(MpiCollector(reading.run)).messages
    reading.finish()
    sends, receives = (MpiEvents.concatenate(list(ends)) for ends in zip(*messages.pairs(), strict=True))
    assert (sends.time_s <= receives.time_s + doubt_s).all()
    assert (sends.size == receives.size).all()
    return sends, receives


def test_every_kind_of_call(mpi, tmp_path):
    mpi.build("mpicc", "every_kind.c", "-fopenmp", cwd=tmp_path)
    mpi.run("-n", "3", "./app", cwd=tmp_path, OPARI_PY_TRACE=1)
    wanted = {
        "Ssend": (1, 40, None),
        "Recv": (2, None, 40 + 36),
        "Sendrecv": (6, 36, 36),
        "Send": (9, 36, None),
        "Irecv": (9, None, 36),
        "Startall": (12, 240, 240),
        "Mrecv": (3, None, 72),
        "Barrier": (6, None, None),
        "Bcast": (3, 16, 32),
        "Allreduce": (3, 24, 24),
        "Gatherv": (3, 24, 24),
        "Scatter": (3, 24, 24),
        "Ialltoall": (3, 72, 72),
        "Reduce": (3, 40, 20),
        "Put": (1, 44, None),
        "Get": (1, None, 48),
        "Sendrecv_replace": (60, 60, 60),
    }
    assert {name: figures for name, figures in traffic(tmp_path).items() if name in wanted} == wanted
    found = report(tmp_path / "run")
    assert region(found, "mpi", name="MPI_File_write_at_all")["metrics"] == {"bytes_written": 96}
    assert region(found, "mpi", name="MPI_File_read_at")["metrics"] == {"bytes_read": 3 * 96}

    ring = 12 + 12 + 80 + 24 + 20
    pairs = json.loads(opari_py("report", "run", "--matrix", "--format", "json", cwd=tmp_path).stdout)["matrix"]
    sizes = {(pair["sender"], pair["receiver"]): pair["bytes"] for pair in pairs}
    assert sizes == {(0, 1): ring + 40, (1, 2): ring, (2, 0): ring, (0, 2): 36 + 44, (1, 0): 48}

    run, (sends, receives) = load(tmp_path / "run"), matched(tmp_path)
    assert len(sends) == 2 + 3 * (1 + 2 + 4 + 1 + 20)
    tagged = receives.pick(receives.tag == 1)
    completions = {(size, run.region_at(path).name) for size, path in zip(tagged.size, tagged.path, strict=True)}
    assert completions == {(4, "MPI_Waitany"), (8, "MPI_Wait")}
    for ends in (sends, receives):
        assert [run.threads[run.streams[stream].thread].number for stream in ends.stream[ends.tag == 21]] == [1] * 30


@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran_bindings(binding, mpi, tmp_path):
    mpi.build("mpif90", "bindings.F90", f"-D{binding}", "-fallow-argument-mismatch", cwd=tmp_path)
    mpi.run("-n", "2", "./app", cwd=tmp_path, OPARI_PY_TRACE=1)
    once = dict.fromkeys(
        ("Init", "Comm_split", "Waitall", "File_open", "File_close", "Barrier", "Finalize"), (2, None, None)
    )
    others = {"Waitany": (4, None, None), "Irecv": (4, None, 36), "Isend": (2, 28, None), "Send": (2, 8, None)}
    assert traffic(tmp_path) == {**once, **others, "Allgather": (2, 8, 16)}
    _, receives = matched(tmp_path)
    assert sorted(zip(receives.peer, receives.size, strict=True)) == [(0, 4), (0, 12), (1, 4), (1, 16)]
    assert (tmp_path / "named").exists()


def test_mpi4py(mpi, tmp_path):
    script = """
        import array
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        #pomp inst begin(talk)
        world.Allreduce(MPI.IN_PLACE, array.array("d", [1, 2, 3]))
        assert world.sendrecv("hello", 1 - world.rank) == "hello"
        #pomp inst end(talk)
    """
    write(tmp_path / "app.py", script)
    libraries = mpi.folder.with_name("lib")
    if mpi.name == "mpich":  # the wheel asks for the name that MPICH's own build gives its library
        libraries = tmp_path
        (tmp_path / "libmpi.so.12").symlink_to(
            sh("gcc", "-print-file-name=libmpich.so.12", cwd=tmp_path).stdout.strip()
        )
    command = (OPARI_PY, "run", "-o", "run", "--trace", "--", *mpi.launcher, "-n", "2", sys.executable, "app.py")
    sh(*command, cwd=tmp_path, LD_LIBRARY_PATH=libraries, **mpi.environment)
    assert traffic(tmp_path)["Allreduce"] == (2, 48, 48)
    run = load(tmp_path / "run")
    assert [run.regions_along(path)[0].name for path in matched(tmp_path)[0].path] == ["talk", "talk"]


def test_a_skewed_clock_is_aligned(mpich, tmp_path):
    sh("gcc", "-shared", "-fPIC", Path(__file__).with_name("programs") / "other_host.c", "-o", "skew.so", cwd=tmp_path)
    write(tmp_path / "other_boot_id", "another machine")
    opari_py("wrap", "mpicc", write(tmp_path / "ping.c", PING), "-o", "app", cwd=tmp_path)
    job = ("-n", "1", "./app", ":", "-n", "1", "env", "LD_PRELOAD=./skew.so", "./app")
    mpich.run(*job, cwd=tmp_path, OPARI_PY_TRACE=1, OPARI_PY_CLOCK="monotonic")
    # Alignment is good to half a round trip, which on a busy machine is some slices of time.
    assert len(matched(tmp_path, doubt_s=0.1)[0]) == 20
    # Without the comparison the skew shows, so it was real.
    shutil.rmtree(tmp_path / "run")
    mpich.run(*job, cwd=tmp_path, OPARI_PY_CLOCK="monotonic")
    first, second = load(tmp_path / "run").processes
    assert first.end_s - second.end_s > 4


def test_a_rank_that_does_not_trace_hangs_nothing(mpich, tmp_path):
    opari_py("wrap", "mpicc", write(tmp_path / "ping.c", PING), "-o", "app", cwd=tmp_path)
    sh("mpicc", "ping.c", "-o", "plain", cwd=tmp_path)
    mpich.run("-n", "1", "./app", ":", "-n", "1", "./plain", cwd=tmp_path, OPARI_PY_TRACE=1)
    assert "no profile of rank 1" in opari_py("report", "run", cwd=tmp_path).stderr


@pytest.mark.parametrize("order", ["whole mixed", "mixed whole mixed"])
def test_an_earlier_launch_in_the_run_does_not_speak_for_a_later_one(mpi, tmp_path, order):
    write(tmp_path / "ping.c", PING)
    opari_py("wrap", mpi.folder / "mpicc", "ping.c", "-o", "app", cwd=tmp_path, **mpi.environment)
    sh(mpi.folder / "mpicc", "ping.c", "-o", "plain", cwd=tmp_path, **mpi.environment)
    launcher = shlex.join(map(str, mpi.launcher))
    launches = {"whole": f"{launcher} -n 2 ./app", "mixed": f"{launcher} -n 1 ./app : -n 1 ./plain"}
    script = " && ".join(launches[name] for name in order.split())
    opari_py("run", "-o", "run", "--trace", "--", "sh", "-c", script, cwd=tmp_path, timeout=120, **mpi.environment)
    (second_rank,) = [process for process in load(tmp_path / "run").processes if process.rank == 1]
    assert sum(note.startswith("clock ") for note in second_rank.notes) == 2


def test_two_launches_that_their_launcher_does_not_tell_apart(mpich, tmp_path):
    opari_py("wrap", "mpicc", write(tmp_path / "ping.c", PING), "-o", "app", cwd=tmp_path)
    sh("mpicc", "ping.c", "-o", "plain", cwd=tmp_path)
    job = "mpiexec -n 2 ./app && mpiexec -n 1 ./app : -n 1 ./plain"
    opari_py("run", "-o", "run", "--trace", "--", "sh", "-c", job, cwd=tmp_path, timeout=120, PMI_JOBID="same")
    assert [os.readlink(file) for file in (tmp_path / "run").iterdir() if file.is_symlink()] == ["no"]


def test_abort(mpi, tmp_path):
    opari_py(
        "wrap", mpi.folder / "mpicc", write(tmp_path / "ping.c", PING), "-o", "app", cwd=tmp_path, **mpi.environment
    )
    assert mpi.run("-n", "2", "./app", "abort", cwd=tmp_path, status=None).returncode != 0
    assert [process.finished for process in load(tmp_path / "run").processes if process.rank == 1] == [False]


@pytest.mark.parametrize("way", ["libraries named", "mirror"])
def test_linking_without_the_script_or_the_wrapper(way, mpich, tmp_path):
    write(tmp_path / "ping.c", PING)
    if way == "mirror":
        libs = shlex.split(opari_py("config", "--libs", "--compiler", "mpicc", cwd=tmp_path).stdout)
        sh("mpicc", "ping.c", *libs, "-o", "app", cwd=tmp_path)
    else:
        flags = shlex.split(sh("mpicc", "-show", cwd=tmp_path).stdout)[1:]
        opari_py("wrap", "gcc", "-Wl,--as-needed", "ping.c", *flags, "-o", "app", cwd=tmp_path)
    mpich.run("-n", "2", "./app", cwd=tmp_path)
    assert traffic(tmp_path)["Send"] == (20, 80, None)
    assert opari_py("report", "run", "--matrix", "--format", "csv", cwd=tmp_path).stdout.split()[1:] == [
        "0,1,10,40",
        "1,0,10,40",
    ]


def test_the_wrappers_compile_without_warnings(mpi, tmp_path):
    header = sh(
        mpi.folder / "mpicc", "-E", "-P", write(tmp_path / "h.c", "#include <mpi.h>\n"), cwd=tmp_path, **mpi.environment
    )
    calls = wrappers.declared_calls(header.stdout)
    targets = {target for call in calls for _, target in wrappers.fortran_symbols(call, "_f08_")}
    texts = {"c.c": wrappers.c_text(calls), "f.c": wrappers.fortran_text(calls, "_f08_", targets, "anchor")}
    sources = [*(write(tmp_path / name, text) for name, text in texts.items()), *Path(wrappers.SOURCES).glob("*.c")]
    flags = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{wrappers.SOURCES}", *compile_flags()]
    sh(mpi.folder / "mpicc", *flags, *sources, cwd=tmp_path, **mpi.environment)
    assert len(calls) > 150


def test_the_hybrid_stommel_sample(mpich, tmp_path):
    for name, compiler in (("stommel", "gcc"), ("stommel_mpi", "mpicc")):
        source = ROOT / f"samples/stommel/{name}.c"
        opari_py("wrap", compiler, "-fopenmp", "-Wall", "-Wextra", "-Werror", source, "-lm", "-o", name, cwd=tmp_path)
    alone = sh("./stommel", "41", "50", cwd=tmp_path).stdout
    assert mpich.run("-n", "2", "./stommel_mpi", "41", "50", cwd=tmp_path).stdout == alone
    assert traffic(tmp_path)["Sendrecv"] == (200, 100 * 43 * 8, 100 * 43 * 8)
    groups = opari_py("report", "run", "--by", "group", cwd=tmp_path).stdout
    assert all(name in groups for name in ("application", "openmp", "mpi"))
