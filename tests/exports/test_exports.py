"""Each format is read back by a reader that we did not write."""

import gzip
import json
import shutil
import tarfile
from collections import Counter
from xml.etree import ElementTree

import pytest
from exports.perfetto_ui import COMPLAINTS, ask_perfetto
from support import need, opari_py, region, report, sh, write

from opari_py import crew
from opari_py.measurement import load, trace
from opari_py.output import each_thread
from opari_py.output.exports import exporter

ODD_NAME = 'a<b> & "c" => {d}'
PROGRAM = f"""
    #include <mpi.h>
    #include <omp.h>
    #include <unistd.h>
    int main(int argc, char **argv) {{
        int rank, level, data[10] = {{0}};
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    #pragma pomp inst begin({ODD_NAME})
        for (int size = 2; size <= 3; size++)
    #pragma omp parallel num_threads(size)
        {{
            MPI_Request request;
            if (omp_get_thread_num() == rank) {{
                if (!rank && size == 3) usleep(100000); /* a late sender */
                if (rank) MPI_Irecv(data, 10, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
                else MPI_Isend(data, 10, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            }}
    #pragma omp single
            for (int task = 0; task < 4; task++)
    #pragma omp task
                usleep(2000);
    #pragma omp critical
            usleep(1000);
        }}
    #pragma pomp inst end({ODD_NAME})
        MPI_Bcast(data, 10, MPI_INT, 1, MPI_COMM_WORLD);
        return MPI_Finalize();
    }}
"""


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    need("mpicc", "mpiexec")
    folder = tmp_path_factory.mktemp("traced")
    opari_py("wrap", "mpicc", "-fopenmp", write(folder / "app.c", PROGRAM).name, "-o", "app", cwd=folder)
    opari_py("run", "--trace", "--metrics", "cpu_time", "-o", "run", "--", "mpiexec", "-n", "2", "./app", cwd=folder)
    return folder / "run", report(folder / "run")


def export(traced, format_name, path):
    opari_py("export", traced[0], "--to", format_name, "-o", path, cwd=path.parent)
    return path


def test_otf2(traced, tmp_path):
    import otf2

    need("otf2-print")
    for _ in range(2):  # an earlier export is replaced
        anchor = export(traced, "otf2", tmp_path / "out") / "traces.otf2"
    assert sh("otf2-print", "-Werror", "--silent", anchor, cwd=tmp_path).stderr == ""
    kinds, per_location, seconds, stacks, teams = Counter(), Counter(), Counter(), {}, set()
    with otf2.reader.open(str(anchor)) as archive:
        for location, event in archive.events:
            kind = type(event).__name__
            kinds[kind] += 1
            per_location[location] += 1
            if kind == "Enter":
                stacks.setdefault(location, []).append(event)
            elif kind == "Leave":
                entered = stacks[location].pop()
                assert entered.region is event.region
                seconds[event.region.name] += (event.time - entered.time) / archive.timer_resolution
            elif kind == "ThreadTeamBegin":
                assert location in event.thread_team.group.members
                teams.add(tuple((each.group.name, each.name) for each in event.thread_team.group.members))
            elif kind == "MpiIrecv":
                assert (location.name, event.sender, event.msg_length) == ("OMP thread 1", 0, 40)
            elif kind == "MpiCollectiveEnd":
                assert (event.collective_op, event.root) == (otf2.CollectiveOp.BCAST, 1)
        assert per_location == {location: location.number_of_events for location in archive.definitions.locations}
    wanted = {"ThreadFork": 4, "ThreadJoin": 4, "ThreadTeamBegin": 10, "ThreadTeamEnd": 10, "ThreadTaskComplete": 16}
    wanted |= dict.fromkeys(("MpiIsend", "MpiIsendComplete", "MpiIrecvRequest", "MpiIrecv", "MpiCollectiveEnd"), 2)
    assert {kind: kinds[kind] for kind in wanted} == wanted
    assert sorted(map(len, teams)) == [2, 2, 3, 3]
    assert not any(stacks.values())
    critical = region(traced[1], "critical")
    assert seconds["!$omp critical @app.c:23"] == pytest.approx(critical["inclusive_s"], abs=1e-6)
    assert seconds["!$omp critical sblock @app.c:23"] == pytest.approx(critical["exclusive_s"], abs=1e-6)
    assert seconds["!$omp implicit barrier @app.c:10"] >= region(traced[1], "parallel")["wait_s"] - 1e-6
    assert ODD_NAME in seconds


def test_cube(traced, tmp_path):
    from pycubexr import CubexParser

    with CubexParser(export(traced, "cube", tmp_path / "out.cubex")) as cube:
        metrics = {metric.name: cube.get_metric_values(metric) for metric in cube.all_metrics()}

        def total(metric, name, inclusive=False):
            nodes = [node for node in cube.all_cnodes() if node.region.name == name]
            return sum(metrics[metric].value(node, convert_to_inclusive=inclusive) for node in nodes)

        critical, user = region(traced[1], "critical"), region(traced[1], "user")
        assert {metric.data_type for metric in cube.all_metrics()} == {"FLOAT", "UINT64"}
        assert total("visits", "!$omp task @app.c:21") == 16
        assert total("time", "!$omp critical @app.c:23") == pytest.approx(critical["inclusive_s"])
        assert total("wait", "!$omp critical @app.c:23") == pytest.approx(critical["wait_s"])
        assert total("time", ODD_NAME) == pytest.approx(user["exclusive_s"])
        assert total("bytes_sent", "MPI_Isend") == 80
        assert 0 <= total("cpu_time_s", ODD_NAME) < user["metrics"]["cpu_time_s"]
        (receive,) = (node for node in cube.all_cnodes() if node.region.name == "MPI_Irecv")
        assert list(metrics["visits"].cnode_values(receive)) == [0, 0, 0, 0, 2, 0]
    with tarfile.open(tmp_path / "out.cubex") as archive:
        regions = ElementTree.parse(archive.extractfile("anchor.xml")).iter("region")
    described = {each.findtext("name"): (each.findtext("role"), each.get("mod")) for each in regions}
    assert described["MPI_Bcast"] == ("one2all", "MPI")


def test_tau(traced, tmp_path):
    import hatchet

    frame = hatchet.GraphFrame.from_tau(str(export(traced, "tau", tmp_path / "out"))).dataframe
    tasks, critical = frame[frame["name"] == "task"], frame[frame["name"] == "critical"]
    assert tasks["Calls"].sum() == 16
    # Hatchet adds a row of zeros for a thread that ran no task.
    assert set(tasks[tasks["Calls"] > 0]["line"]) == {21}
    assert critical["time (inc)"].sum() == pytest.approx(region(traced[1], "critical")["inclusive_s"] * 1e6, abs=20)
    # Without that last line, pprof leaves the thread out of its totals.
    ends = [file.read_text().splitlines()[-2:] for file in (tmp_path / "out").iterdir()]
    assert ends == [["0 userevents", "# eventname numevents max min mean sumsqr"]] * 6


def test_perfetto(traced, tmp_path):
    plain = export(traced, "perfetto", tmp_path / "trace.json").read_bytes()
    assert gzip.decompress(export(traced, "perfetto", tmp_path / "trace.json.gz").read_bytes()) == plain
    assert json.loads(plain)["traceEvents"]
    native = export(traced, "perfetto", tmp_path / "trace.pftrace.gz")
    assert gzip.decompress(native.read_bytes()) == export(traced, "pftrace", tmp_path / "any").read_bytes()
    thread = "(select name from thread where utid = (select utid from thread_track where id = {}.track_id))"
    ends = f"o.name || ' ' || {thread.format('o')} || ' > ' || i.name || ' ' || {thread.format('i')}"
    flows = f"select {ends} x from flow join slice s on s.id = slice_out join slice m on m.id = slice_in"
    flows += " join slice o on o.id = iif(s.name = 'message sent', s.parent_id, s.id)"
    flows += " join slice i on i.id = m.parent_id"
    line = "coalesce(extract_arg(arg_set_id, 'args.line'), extract_arg(arg_set_id, 'debug.line'), '')"
    slices = f"select {thread.format('slice')} || ts || name || dur || category || depth || {line} x from slice"
    slices += " where category != 'message' order by x"
    questions = (flows, COMPLAINTS, "select sum(dur) x from slice where name like 'critical%'", slices)
    answers = ask_perfetto(tmp_path, [tmp_path / "trace.json.gz", native], questions)
    for arrows, complaints, (ns,), _ in answers:
        assert (arrows, complaints) == (["MPI_Isend thread 0 > MPI_Wait thread 1"] * 2, [])
        assert int(ns) == pytest.approx(region(traced[1], "critical")["inclusive_s"] * 1e9, abs=100)
    assert answers[0][-1] == answers[1][-1] != []


@pytest.mark.parametrize("format_name", ["otf2", "perfetto", "pftrace"])
def test_workers_write_what_one_process_does(format_name, traced, tmp_path, monkeypatch):
    run, contents = load(traced[0]), []
    monkeypatch.setattr(each_thread, "RECORDS_PER_WORKER", 1)
    for cores in (1, 3):
        monkeypatch.setattr(crew, "usable_cores", lambda cores=cores: cores)
        exporter(format_name).write(run, path := tmp_path / str(cores), lambda done, total: None)
        # The anchor file has a random id.
        files = [path] if path.is_file() else sorted([*path.rglob("*.evt"), *path.rglob("*.def")])
        contents.append([file.read_bytes() for file in files])
    assert contents[0] == contents[1] != []


def test_otf2_does_not_depend_on_where_batches_end(traced, tmp_path, monkeypatch):
    run, contents = load(traced[0]), []
    for records in (1000, 1):
        monkeypatch.setattr(trace, "BATCH_RECORDS", records)
        exporter("otf2").write(run, tmp_path / str(records), lambda done, total: None)
        contents.append([file.read_bytes() for file in sorted((tmp_path / str(records)).rglob("*.evt"))])
    assert contents[0] == contents[1] != []


@pytest.mark.parametrize("format_name", ["otf2", "tau"])
def test_a_folder_of_other_files_is_refused(format_name, traced, tmp_path):
    write(tmp_path / "notes.txt", "mine")
    done = opari_py("export", traced[0], "--to", format_name, "-o", ".", cwd=tmp_path, status=2)
    assert "[foreign-output]" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("format_name", ["perfetto", "cube"])
def test_a_link_or_a_pipe_is_written_through(format_name, traced, tmp_path):
    (tmp_path / "link").symlink_to("file")
    opari_py("export", traced[0], "--to", format_name, "-o", "link", cwd=tmp_path)
    script = 'mkfifo pipe; timeout 100 cat pipe > piped & opari-py export "$0" --to "$1" -o pipe; wait'
    sh("sh", "-c", script, traced[0], format_name, cwd=tmp_path)
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "pipe").is_fifo()
    assert (tmp_path / "piped").read_bytes() == (tmp_path / "file").read_bytes() != b""


def test_a_group_that_otf2_does_not_know(traced, tmp_path):
    shutil.copytree(traced[0], tmp_path / "run", symlinks=True)
    for file in (tmp_path / "run").glob("*.profile"):
        file.write_bytes(file.read_bytes().replace(b"user|user|", b"cuda|user|"))
    opari_py("export", "run", "--to", "otf2", "-o", "out", cwd=tmp_path)
    assert "Paradigm: UNKNOWN" in sh("otf2-print", "-Werror", "-G", "out/traces.otf2", cwd=tmp_path).stdout


def test_a_timeline_needs_a_trace(tmp_path):
    opari_py("run", "-o", "run", write(tmp_path / "a.py", "#omp single\nx = 1\n"), cwd=tmp_path)
    assert "[no-trace]" in opari_py("export", "run", "--to", "otf2", "-o", "out", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "out").exists()
