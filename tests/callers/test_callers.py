"""`report --by caller`, on programs that real compilers built."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from support import findings_of, invoke, need, opari_py, sh

from opari_py.analysis.caller_names import reach_of
from opari_py.measurement.frame_names import Spot
from opari_py.measurement.model import Region
from opari_py.model.roles import RegionRole

PROGRAMS = Path(__file__).with_name("programs")


def build(folder, compiler, source, *flags):
    need(compiler)
    shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)
    opari_py("wrap", compiler, "-fopenmp", *flags, source, "-o", "app", cwd=folder)


def callers(folder):
    """The rows, after a check that those of each region add up to its figures."""
    report = json.loads(invoke("report", "run", "--by", "caller", "--format", "json", cwd=folder).stdout)
    for region in report["regions"]:
        for figure in ("visits", "inclusive_s", "wait_s"):
            parts = [row[figure] for row in report["callers"] if row["region"] == region["id"]]
            assert sum(parts) == pytest.approx(region[figure], abs=1e-6)
    return report["callers"]


def line_of(source, mark):
    return next(at for at, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1) if mark in line)


@pytest.mark.parametrize(("compiler", "flags"), [("g++", "-O2"), ("clang++-19", "-O2 -g")])
def test_the_kernels_of_one_template_are_rows_of_their_own(tmp_path, compiler, flags):
    build(tmp_path, compiler, "kernels.cpp", *flags.split())
    sh("./app", cwd=tmp_path, OPARI_PY_OUT="run")
    rows = callers(tmp_path)
    for name in ("flat", "triangle"):
        own = [row for row in rows if row["caller"] == name]
        assert sum(row["visits"] for row in own) == 4
        place = ("kernels.cpp", line_of("kernels.cpp", f"// {name}")) if "-g" in flags else (None, None)
        assert {(row["file"], row["line"]) for row in own} == {place}
    # It is the other member that waits, and its last wait ends after its last probe.
    assert sum(row["wait_s"] for row in rows if row["caller"] == "triangle") > 0.15


@pytest.mark.parametrize(("compiler", "level", "ending"), [("gcc", "-O2", ["kill"]), ("clang-19", "-O0", [])])
def test_a_routine_its_loop_and_an_orphaned_loop_are_split_by_the_calling_line(tmp_path, compiler, level, ending):
    build(tmp_path, compiler, "shared_routine.c", level, "-g")
    sh("./app", *ending, cwd=tmp_path, OPARI_PY_OUT="run", status=-9 if ending else 0)
    rows = {(row["name"], row["caller"], row["line"]): row for row in callers(tmp_path)}
    even, uneven, quick, slow = (line_of("shared_routine.c", f"/* {m}") for m in ("even", "uneven", "quick", "slow"))
    for construct in ("parallel", "for", "parallel sections"):
        assert rows[construct, "even", even]["visits"] == rows[construct, "uneven", uneven]["visits"] == 6
    assert rows["for", "both", quick]["visits"] == rows["for", "both", slow]["visits"] == 2
    assert rows["for", "uneven", uneven]["inclusive_s"] > 0.06
    assert rows["for", "both", slow]["exclusive_s"] > 0.04


@pytest.mark.parametrize("flags", ["-O2 -fno-inline -g", "-O0"])
def test_fortran_routines_are_named_as_they_were_written(tmp_path, flags):
    build(tmp_path, "gfortran", "routine.f90", *flags.split())
    sh("./app", cwd=tmp_path, OPARI_PY_OUT="run")
    rows = {row["visits"]: row for row in callers(tmp_path)}
    assert (len(rows), rows[4]["caller"]) == (2, "smooth")
    assert rows[2]["caller"] in ("p", "main program")
    if "-g" in flags:
        assert [rows[4]["line"], rows[2]["line"]] == [line_of("routine.f90", m) for m in ("! smooth", "! direct")]


def test_kokkos_labels_name_kernels_up_to_a_bound_and_its_tool_still_hears_of_each(tmp_path):
    build(tmp_path, "g++", "labels.cpp", "-g")
    printed = sh("./app", cwd=tmp_path, OPARI_PY_OUT="run").stdout.splitlines()
    assert (printed[:2], len(printed)) == (["tool: fill", "tool: a|b: 100%"], 1504)
    rows, launch = callers(tmp_path), line_of("labels.cpp", "// launch")
    assert {row["caller"]: row["visits"] for row in rows if row["line"] == launch} == {
        "fill": 4,
        "a|b: 100%": 2,
        "main": 2,
    }
    assert sum(row["label"] is not None for row in rows) == 1024


def test_names_outlast_the_program_in_each_format_and_in_findings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build(tmp_path, "g++", "kernels.cpp", "-g")
    opari_py("run", "-q", "-o", "run", "./app", cwd=tmp_path)
    (tmp_path / "app").unlink()
    place = f"kernels.cpp:{line_of('kernels.cpp', '// triangle')}"
    text = invoke("report", "run", "--by", "caller", cwd=tmp_path).stdout
    assert ["triangle", place, "4"] in [line.split()[:3] for line in text.splitlines()]
    table = invoke("report", "run", "--by", "caller", "--format", "csv", cwd=tmp_path).stdout
    assert {row["caller"] for row in csv.DictReader(io.StringIO(table))} == {"triangle", "flat"}
    findings = findings_of(tmp_path / "run")
    finding = next(each for each in findings if each["code"] == "load-imbalance")
    assert finding["caller"] == "triangle"
    assert any(f"of the waiting comes from triangle at {place}" in each for each in finding["evidence"])


@pytest.mark.parametrize(
    ("functions", "caller"),
    [
        (["void forall<Fill>(Fill)", "void ns::step<float>(int) const"], "ns::step<float>"),
        (["forall(int)", "Grid::operator()(int, std::vector<int> const&)"], "Grid::operator()"),
        (["forall(int)", "(anonymous namespace)::solve()"], "solve"),
        (["void forall<a()::$_0>(a()::$_0)", "void launch<a()::$_0>(a()::$_0)", "b()"], "b"),
        (["void forall<a()::{lambda(int)#1}>(a()::{lambda(int)#1})"], "a"),
        (["forall(int)", "void RAJA::forall<RAJA::omp, Fill>(Fill)", "hydro(double)"], "hydro"),
    ],
)
def test_layers_that_only_pass_a_kernel_on_are_passed_over(functions, caller):
    region = Region("0", "openmp", "parallel", "parallel", "forall", "a.cpp", 1, 1, RegionRole.TEAM)
    assert reach_of(region, "", [(Spot(function=each, module="app"), 0) for each in functions], "").name == caller
