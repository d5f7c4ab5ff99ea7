"""`run --ompt`, and its second opinion on the probes."""

import shutil

import pytest
from accelerators.offloading import LLVM_LIBRARIES, PROGRAMS, TO_HOST, by_comment, need_offloading
from runtime.probed import assert_trace_equals_profile
from support import measure, need, opari_py, region, report, sh, write

from opari_py.measurement import load
from opari_py.sources.locating import Fit, Locator


def visits(profile):
    return {(entry["file"], entry["line"], entry["construct"]): entry["visits"] for entry in profile["regions"]}


def without_probes(folder, *options):
    done = opari_py("run", "--ompt", "-q", "-o", "ompt", *options, "./plain", cwd=folder)
    return report(folder / "ompt"), done


@pytest.fixture(scope="module")
def constructs(tmp_path_factory):
    need("clang-19")
    folder = tmp_path_factory.mktemp("constructs")
    shutil.copy(PROGRAMS / "host_constructs.c", folder)
    sh("clang-19", "-g", "-fopenmp", "host_constructs.c", "-o", "plain", cwd=folder)
    return folder, without_probes(folder, "--trace")[0]


def test_visits_agree_with_the_probes(constructs):
    folder, seen = constructs
    probed = visits(measure(folder / "host_constructs.c", compiler="clang-19"))
    # OMPT has no event for it.
    assert visits(seen) == {place: count for place, count in probed.items() if place[2] != "taskyield"}
    assert len(probed) > 20


def test_waiting_is_told_from_work(constructs):
    folder, seen = constructs
    uneven = min((entry for entry in seen["regions"] if entry["construct"] == "for"), key=lambda entry: entry["line"])
    sleeper, *others = uneven["threads"]
    assert sleeper["exclusive_s"] >= 0.1
    assert all(other["wait_s"] > other["exclusive_s"] for other in others[:1])
    assert (uneven["function"], region(seen, "critical")["function"], seen["complete"]) == ("main", "add", True)
    assert_trace_equals_profile(load(folder / "ompt"))


def test_the_source_is_found_although_no_probe_named_its_lines(constructs):
    assert Locator(load(constructs[0] / "ompt")).find("host_constructs.c").fit is Fit.MEASURED


def test_target_directives_at_their_lines(tmp_path):
    need_offloading()
    shutil.copy(PROGRAMS / "mapping.c", tmp_path)
    sh("clang-19", "-g", *TO_HOST, "mapping.c", "-o", "plain", cwd=tmp_path)
    seen, _ = without_probes(tmp_path)
    named = by_comment(tmp_path / "mapping.c", seen)
    assert (named["inside"]["visits"], named["inside"]["bytes_to_device"]) == (3, 300)
    assert (named["update"]["construct"], named["update"]["bytes_from_device"]) == ("target update", 400)
    assert named["first deferred"]["kernel_s"] >= 0.06
    # Neither a kernel's own constructs nor the library's team of helpers.
    assert [entry["visits"] for entry in seen["regions"] if entry["construct"] in ("parallel", "for", "teams")] == [2]


def test_copies_of_a_line_are_one_region_and_without_debug_information_there_is_no_line(tmp_path):
    need("clang++-19")
    source = """
        int total;
        namespace grid { template <int N> void add() {
        #pragma omp critical
            total += N;
        } }
        int main() { grid::add<1>(); grid::add<2>(); }
    """
    write(tmp_path / "a.cpp", source)
    sh("clang++-19", "-g", "-fopenmp", "a.cpp", "-o", "plain", cwd=tmp_path)
    assert visits(without_probes(tmp_path)[0]) == {("a.cpp", 3, "critical"): 2}
    sh("clang++-19", "-fopenmp", "a.cpp", "-o", "plain", cwd=tmp_path)
    seen = sorted((each["function"], each["file"][:8], each["line"]) for each in without_probes(tmp_path)[0]["regions"])
    assert seen == [("void grid::add<1>()", "plain+0x", 0), ("void grid::add<2>()", "plain+0x", 0)]


def test_fortran(tmp_path):
    need("flang-new-19")
    write(tmp_path / "a.f90", "program p\n!$omp parallel\n!$omp do\ndo i = 1, 9\nend do\n!$omp end parallel\nend\n")
    sh("flang-new-19", "-g", "-fopenmp", "a.f90", f"-L{LLVM_LIBRARIES}", "-o", "plain", cwd=tmp_path)
    team = region(without_probes(tmp_path)[0], "parallel", file="a.f90", visits=2)
    assert 2 <= team["line"] <= 6


def test_probes_are_not_counted_twice(tmp_path):
    write(tmp_path / "a.c", "int main(void) {\n#pragma omp parallel\n;\n}\n")
    need("clang-19")
    opari_py("wrap", "clang-19", "-g", "-fopenmp", "a.c", "-o", "plain", cwd=tmp_path)
    seen, done = without_probes(tmp_path)
    assert ([entry["visits"] for entry in seen["regions"]], done.stderr.count("[has-probes]")) == ([2], 1)


def test_a_library_without_ompt_is_named(tmp_path):
    write(tmp_path / "a.c", "int main(void) {\n#pragma omp parallel\n;\nreturn 7; }\n")
    sh("gcc", "-fopenmp", "a.c", cwd=tmp_path)
    assert "has no OMPT" in opari_py("run", "--ompt", "./a.out", cwd=tmp_path, status=7).stderr
