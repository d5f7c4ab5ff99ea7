"""`run --libraries` on a plain build, beside the probes on the same source."""

import shutil

import pytest
from libraries.unprobed import PROGRAMS, profile_of, unchanged, visits
from runtime.probed import assert_trace_equals_profile
from support import invoke, need, opari_py, region, sh, write

from opari_py.measurement import load

CALLER = """
    #include <stdio.h>
    int work(void);
    void add(void);
    int main(void) {
    #pragma omp parallel num_threads(2)
        add();
        printf("%d\\n", work());
    }
"""
CALLED_BACK = """
    int done;
    void called(void) {
    #pragma omp for schedule(dynamic)
        for (int i = 0; i < 2; i++) {
    #pragma omp task
    #pragma omp critical
            done++;
        }
    #pragma omp single
        done++;
    #pragma omp masked
        done++;
    }
"""


@pytest.fixture(scope="module", params=["gcc", "clang-19"])
def built(request, tmp_path_factory):
    """The compiler, a folder with its object of constructs.c, and the visits that the probes count there."""
    need(request.param)
    folder = tmp_path_factory.mktemp("constructs")
    shutil.copy(PROGRAMS / "constructs.c", folder)
    command = (request.param, "-g", "-O1", "-fopenmp", "constructs.c")
    opari_py("wrap", *command, "-o", "probed", cwd=folder)
    sh("./probed", cwd=folder, OPARI_PY_OUT="probes")
    sh(*command, "-o", "plain", cwd=folder)
    sh(*command, "-DLIBRARY", "-fPIC", "-c", cwd=folder)
    lines = (folder / "constructs.c").read_text().splitlines()
    probed = visits(profile_of(folder, "probes"), "file", "line", "construct")
    compared = {
        place: count for place, count in probed.items() if lines[place[1] - 1].endswith(("compared */", "lock);"))
    }
    assert len(compared) == 11
    return request.param, folder, compared


def test_visits_agree_with_the_probes_and_waiting_is_told_from_work(built):
    _, folder, probed = built
    seen, said = unchanged(folder, "./plain", options=["--trace"])
    assert probed.items() <= visits(seen, "file", "line", "construct").items()
    loop = region(seen, "for", function="work")
    assert (len(loop["threads"]), seen["complete"], said) == (2, True, "")
    assert loop["exclusive_s"] >= 0.08 and loop["wait_s"] > 0
    assert_trace_equals_profile(load(folder / "run"))
    assert visits(unchanged(folder, "./plain")[0], "id") == visits(seen, "id")


@pytest.mark.parametrize("is_shared", [True, False], ids=["library", "object"])
def test_code_without_probes_beside_code_with_them(built, is_shared):
    compiler, folder, probed = built
    write(folder / "caller.c", CALLER)
    if is_shared:
        sh(compiler, "-fopenmp", "-shared", "constructs.o", "-o", "work.so", cwd=folder)
    other = "./work.so" if is_shared else "constructs.o"
    opari_py("wrap", compiler, "-g", "-fopenmp", "caller.c", other, "-o", "mixed", cwd=folder)
    seen, _ = unchanged(folder, "./mixed")
    # Within one module, what a team with probes calls cannot be told from the team's own code.
    expected = {place: count + 2 * (is_shared and place[2] == "critical") for place, count in probed.items()}
    expected = {place: count for place, count in expected.items() if is_shared or "lock" not in place[2]}
    assert expected.items() <= visits(seen, "file", "line", "construct").items()
    assert visits(seen, "file", "construct")["caller.c", "parallel"] == 2
    assert visits(seen, "construct")["parallel"] == 6
    assert is_shared or "run --libraries" in invoke("advise", "alone", "--all", "--format", "json", cwd=folder).stdout
    assert "unmeasured-parallelism" not in invoke("advise", "run", "--all", "--format", "json", cwd=folder).stdout


def test_probes_inside_a_team_without_any_count_once(built):
    compiler, folder, _ = built
    write(folder / "called.c", CALLED_BACK)
    write(folder / "team.c", "void called(void);\nint main(void) {\n#pragma omp parallel\ncalled();\n}\n")
    sh(compiler, "-g", "-fopenmp", "-c", "team.c", cwd=folder)
    opari_py("wrap", compiler, "-g", "-fopenmp", "called.c", "team.o", "-o", "called", cwd=folder)
    seen, _ = unchanged(folder, "./called")
    assert visits(seen, "construct") == {"parallel": 2, "for": 2, "task": 2, "critical": 2, "single": 2, "masked": 1}
    assert len(seen["regions"]) == 6


def test_probes_of_another_release_count_once(tmp_path):
    """Its runtime differs from this one by the name of its state."""
    write(tmp_path / "a.c", "int main(void) {\n#pragma omp parallel\n#pragma omp critical\n;\n}\n")
    opari_py("wrap", "gcc", "-fopenmp", "a.c", "-o", "old", cwd=tmp_path)
    start, name, rest = (tmp_path / "old").read_bytes().partition(b"opari-py-state-")
    (tmp_path / "old").write_bytes(
        start + name + b"0" + rest[1:].replace(b"opari_py_stand_before", b"opari_py_no_such_name")
    )
    assert visits(unchanged(tmp_path, "./old")[0], "construct") == {"parallel": 2, "critical": 2}


def test_fortran_and_barriers_that_share_a_line(tmp_path):
    need("gfortran")
    source = """
        use omp_lib
        integer(omp_nest_lock_kind) lock
        call omp_init_nest_lock(lock)
        n = 0
        !$omp parallel do schedule(dynamic)
        do i = 1, 9
          call omp_set_nest_lock(lock)
          n = n + i
          call omp_unset_nest_lock(lock)
        end do
        !$omp parallel
        !$omp barrier
        !$omp barrier
        call flush()
        !$omp end parallel
        print *, n
        end
    """
    write(tmp_path / "a.f90", source)
    sh("gfortran", "-g", "-fopenmp", "-fno-plt", "a.f90", cwd=tmp_path)
    seen, _ = unchanged(tmp_path, "./a.out")
    assert region(seen, "parallel do", file="a.f90", line=5)["visits"] == 2
    assert region(seen, "omp_set_nest_lock", line=7)["visits"] == 9
    assert [each["visits"] for each in seen["regions"] if each["construct"] == "barrier"] == [2, 2]


def test_cancellation_copies_alignment_reductions_exceptions_and_fork(tmp_path):
    sh("g++", "-O1", "-fopenmp", PROGRAMS / "delicate.cpp", cwd=tmp_path)
    assert sh("./a.out", cwd=tmp_path, status=3, OMP_CANCELLATION="true").stdout == "5 1 4 4 12 1 0 63 128\nchild\n"
    seen, _ = unchanged(tmp_path, "./a.out", OMP_CANCELLATION="true")
    expected = {"parallel": 4, "for": 6, "task": 3, "taskloop": 1, "critical": 5, "single": 4}
    assert expected.items() <= visits(seen, "construct").items()
    assert (seen["complete"], seen["open"]) == (True, [])


def test_samples_of_a_program_without_probes(tmp_path):
    source = """
        #include <time.h>
        int main(void) {
        #pragma omp parallel
            while (clock() < CLOCKS_PER_SEC / 5) for (volatile int i = 0; i < 1000000; i++);
        }
    """
    write(tmp_path / "a.c", source)
    sh("gcc", "-g", "-fopenmp", "a.c", cwd=tmp_path)
    assert "add --libraries" in opari_py("run", "--sample", "./a.out", cwd=tmp_path).stderr
    team = region(unchanged(tmp_path, "./a.out", options=["--sample"])[0], "parallel")
    hottest = profile_of(tmp_path, "run", "--by", "line")["lines"][0]
    assert (hottest["file"], hottest["line"], hottest["region"]) == ("a.c", 4, team["id"])
