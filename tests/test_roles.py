"""Every directive and MPI call has a role, its descriptor carries it, and every reader goes by it."""

import json
import re
import tomllib
from dataclasses import replace

import pytest
from report.generated import Profile, described
from support import ROOT, need, opari_py, region, report, sh, write

from opari_py.advice import advise
from opari_py.analysis.call_tree import Part, part_of
from opari_py.analysis.trace.spans import Activity, activity_of
from opari_py.directives import parse
from opari_py.directives.table import directive_rows
from opari_py.measurement import load
from opari_py.measurement.catalogue import role_of
from opari_py.model.descriptor import Descriptor
from opari_py.model.metrics import Adding, Metric, MetricUnit, metric_named
from opari_py.model.roles import RegionRole, compound_role
from opari_py.output import scorep_terms
from opari_py.toolchain.mpi.wrappers import declared_calls

RELEASED = json.loads((ROOT / "tests/release/stored/vocabulary.json").read_text())


def test_every_row_has_a_role():
    directives = tomllib.loads((ROOT / "grammar/directives.toml").read_text())
    calls = tomllib.loads((ROOT / "opari_py/runtime/mpi/calls.toml").read_text())["calls"]
    rows = {f"{api} {name}": row for api, table in directives.items() for name, row in table.items()}
    assert [name for name, row in rows.items() if row.get("role") not in set(RegionRole)] == []
    measured = [name for name, row in rows.items() if "probes" in row and row["role"] == "declarative"]
    assert measured == ["pomp inst on", "pomp inst off"]
    wrapped = [row for row in calls if row["kind"] != "ignored"]
    assert {row.get("role") for row in wrapped} == {role for role in RegionRole if role.startswith("mpi_")}


def test_the_runtime_names_only_roles_that_exist():
    sources = (path.read_text() for path in (ROOT / "opari_py/runtime").rglob("*.c"))
    named = {word for text in sources for word in re.findall(r"role=(\w+)", text)}
    assert "team" in named
    assert [word for word in named if not any(role.startswith(word) for role in RegionRole)] == []


@pytest.mark.parametrize(
    ("text", "role"),
    [
        ("parallel for simd", "team_loop"),
        ("parallel loop", "team"),
        ("parallel masked", "team_masked"),
        ("parallel masked taskloop", "team"),
        ("masked taskloop simd", "taskloop"),
        ("masked task", "masked"),
        ("for simd", "loop"),
        ("target data", "device_data"),
        ("target_data target", "kernel"),
        ("target teams distribute parallel for", "kernel"),
    ],
)
def test_the_role_of_a_compound(text, role):
    assert parse("omp", text).role == role


def compounds(rows, leaves):
    yield leaves
    for name in leaves[-1].then if len(leaves) < 3 else ():
        if rows[name] not in leaves:
            yield from compounds(rows, (*leaves, rows[name]))


@pytest.mark.parametrize(("api", "group"), [("omp", "openmp"), ("routine", "openmp"), ("acc", "openacc")])
def test_an_older_descriptor_gets_the_role_that_the_table_gives(api, group):
    rows = directive_rows(api)
    wanted = {
        " ".join(leaf.name for leaf in leaves): compound_role([leaf.role for leaf in leaves])
        for name in RELEASED[api]
        for leaves in compounds(rows, (rows[name],))
        if all(leaf.name in RELEASED[api] for leaf in leaves)
    }
    assert {name: role_of(Descriptor(group, name, name, "", "", 0, 0)) for name in wanted} == wanted


def test_an_older_mpi_call_gets_the_role_that_the_table_gives():
    calls = declared_calls("".join(f"int MPI_{name}(void); int PMPI_{name}(void);" for name in RELEASED["mpi"]))
    assert len(calls) == len(RELEASED["mpi"])
    wanted = {call.name: call.role for call in calls}
    assert {name: role_of(Descriptor("mpi", "mpi", name, "", "", 0, 0)) for name in wanted} == wanted


SOURCES = {
    "a.c": "void f(void) {\n#pragma omp parallel for\nfor (int i = 0; i < 2; i++) f();\n}\n",
    "a.f90": "program a\n!$omp parallel do\ndo i = 1, 2\nend do\nend\n",
    "a.py": "#omp parallel for\nfor i in range(2):\n    pass\n",
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_probe_carries_the_role(name, tmp_path):
    opari_py("instrument", write(tmp_path / "src" / name, SOURCES[name]).parent, "-o", "out", cwd=tmp_path)
    assert "role=team_loop" in re.sub(r"&\s*&", "", (tmp_path / "out" / name).read_text())


def test_the_reader_goes_by_the_role_and_not_the_name(tmp_path):
    number, descriptor = described("parallel rendezvous", 20)
    novel = (number, replace(descriptor, role=RegionRole.BARRIER))
    run = load(Profile().visit(0, [novel], work=0, wait=1).save(tmp_path).parent)
    assert (part_of(run.regions[0]), run.regions[0].flags) == (Part.BARRIER, ())
    assert (scorep_terms.role(run.regions[0]), activity_of(run.regions[0])) == ("barrier", Activity.WORK)
    assert replace(run.regions[0], role=RegionRole.CRITICAL, construct="alone", name="alone").label == "alone"


def test_the_runtime_goes_by_the_role_and_else_by_the_name(tmp_path):
    need("gcc")
    program = """
        #include <opari_py.h>
        static void visit(int id, const char *descriptor) {
            for (int i = 0; i < 300000; i++) { opari_py_enter(id, descriptor); opari_py_exit(id); }
        }
        int main(void) {
            visit(1, "openmp|novel|novel|f|a.c|1|1|role=atomic");
            visit(2, "openmp|atomic|atomic|f|a.c|2|2|role=barrier");
            visit(3, "openmp|omp_unset_lock|omp_unset_lock|f|a.c|3|3|");
            visit(4, "openmp|barrier|barrier|f|a.c|4|4|");
        }
    """
    flags = opari_py("config", "--cflags", "--libs", cwd=tmp_path).stdout.split()
    sh("gcc", write(tmp_path / "a.c", program), *flags, cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run")
    found = report(tmp_path / "run")
    throttled = ["throttled" in region(found, name) for name in ("novel", "atomic", "omp_unset_lock", "barrier")]
    assert throttled == [True, False, True, False]


@pytest.mark.parametrize("inside", [["masked taskloop"], ["single", "taskloop"]])
def test_a_taskloop_without_probes_is_not_one_threads_work(inside, tmp_path):
    team, *hosts = [described(name, 10 + line) for line, name in enumerate(["parallel", *inside[:-1]])]
    taskloop = described(inside[-1], 20, flags=("outside",))
    profile = Profile().visit(0, [team, *hosts, taskloop], work=10)
    for thread in range(4):
        for steps in ([team], [team, *hosts])[not hosts :]:
            waits = thread and len(steps) > len(hosts)
            profile.visit(thread, steps, work=0, wait=10 * waits, nested=10 * (not waits))
    advice = advise(load(profile.save(tmp_path).parent))
    assert (advice.findings, advice.time["unknown"], advice.efficiency["parallel"]) == ((), 40, None)
    assert any("40.0s is unknown: it lies in constructs that are timed from outside" in note for note in advice.notes)


def test_host_code_in_a_data_region_is_no_offloading(tmp_path):
    data, kernel = described("target data", 1), described("target teams", 2)
    run = load(Profile().visit(0, [data], work=4, nested=6).visit(0, [data, kernel], work=6).save(tmp_path).parent)
    assert [activity_of(each) for each in run.regions] == [Activity.APPLICATION, Activity.OFFLOAD]
    assert activity_of(run.regions[0], around=Activity.WORK) is Activity.WORK
    assert (advise(run).time["useful"], advise(run).time["device_wait"]) == (4, 6)


@pytest.mark.parametrize(
    ("recorded", "metric"),
    [
        ("kernel_ns", Metric("kernel_s", MetricUnit.SECONDS, Adding.SUM)),
        ("cpu_time_ns", Metric("cpu_time_s", MetricUnit.SECONDS, Adding.NESTED)),
        ("bytes_sent", Metric("bytes_sent", MetricUnit.BYTES, Adding.SUM)),
        ("peak_memory", Metric("peak_memory", MetricUnit.BYTES, Adding.PEAK)),
        ("page-faults", Metric("page-faults", MetricUnit.COUNT, Adding.NESTED)),
    ],
)
def test_a_metric_has_one_unit_and_one_way_of_adding_up(recorded, metric):
    assert metric_named(recorded) == metric_named(metric.name) == metric
