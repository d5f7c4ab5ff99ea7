"""Advice fits the code, and says no more than the run shows. The profiles are generated, so every figure is exact."""

from dataclasses import replace
from itertools import product

import pytest
from advice.test_rules import TEAM, THREADS, call
from pytest import approx
from report.generated import LOOP, Profile, described
from support import opari_py, write

from opari_py.advice import advise
from opari_py.advice.model import HEALTHY
from opari_py.measurement import load


def with_clauses(construct, clauses, trips=None, flags=()):
    line, descriptor = described(construct, 12, flags=flags)
    return line, replace(descriptor, clauses=clauses, trips=trips and str(trips))


def advice_on(folder, profile, **options):
    return advise(load(profile.save(folder).parent), **options)


SHAPES = {"slope": (2, 4, 6, 8), "one slow": (2, 2, 8, 2), "one idle": (8, 8, 8, 0), "varying": (4, 4, 4, 4)}
SCHEDULES = [
    "",
    "schedule(static)",
    "schedule(static,1)",
    "schedule(dynamic)",
    "schedule(dynamic,8)",
    "schedule(guided)",
]


@pytest.mark.parametrize(("shape", "visits"), product(SHAPES, (4, 40_000)))
def test_no_loop_is_given_a_clause_that_it_has(shape, visits, tmp_path):
    for number, (schedule, other, trips) in enumerate(product(SCHEDULES, ("", "collapse"), (None, 3, 1000))):
        loop, profile = with_clauses("parallel for", f"{schedule} {other}", trips), Profile()
        for thread, work_s in enumerate(SHAPES[shape]):
            profile.visit(thread, [loop], work=work_s, wait=10 - work_s, visits=visits)
        fix = next(each.fix for each in advice_on(tmp_path / str(number), profile).findings if "imbalance" in each.code)
        fix = fix.replace(", 1)", ",1)")
        assert not (schedule and schedule in fix)
        assert not (other and "add collapse" in fix)
        assert not (trips == 3 and "schedule(" in fix)
        assert "nowait" not in fix  # a combined directive takes none


@pytest.mark.parametrize("clause", ["read", "write", "capture", "compare", ""])
def test_only_an_update_is_told_of_a_reduction(clause, tmp_path):
    atomic, profile = with_clauses("atomic", clause, flags=("outside",)), Profile()
    for thread in THREADS:
        profile.visit(thread, [TEAM], work=5, nested=5).visit(thread, [TEAM, atomic], work=5, visits=1000)
    (finding,) = advice_on(tmp_path, profile).findings
    assert ("reduction" in finding.fix) == (not clause)


def test_a_barrier_is_not_told_to_send_more_at_a_time(tmp_path):
    for rank in (0, 1):
        Profile(rank, 2).timeline((call("MPI_Barrier"), 10)).save(tmp_path)
    (finding,) = advise(load(tmp_path)).findings
    assert (finding.code, "data" in finding.fix) == ("mpi-time", False)


def test_a_run_is_healthy_only_if_nearly_all_is_explained(tmp_path):
    even = Profile().visit(0, [LOOP], work=10).visit(1, [LOOP], work=10)
    assert advice_on(tmp_path / "even", even).conclusion == HEALTHY
    # A thread of the program's own that is in no region for most of the time.
    absent = Profile().visit(0, [LOOP], work=10).visit(1, [LOOP], work=10).visit(2, [described("for", 40)], work=1)
    assert "30% of the thread time is in the class 'idle" in advice_on(tmp_path / "absent", absent).conclusion


SUM = """
    void solve(int n) {
    long total = 0;
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
    #pragma omp critical
    total += i;
    }
    if (n < 0) {
    #pragma omp parallel
    total = 1;
    #pragma omp parallel
    total = 2;
    }
    }
"""


@pytest.fixture
def summing(tmp_path):
    write(tmp_path / "src/a.c", SUM)
    loop, lock, profile = described("parallel for", 3), described("critical", 5), Profile()
    for thread in (0, 1):
        profile.visit(thread, [loop], work=4, nested=6).visit(thread, [loop, lock], work=2, wait=4, visits=1000)
    return profile.save(tmp_path / "run").parent


def test_findings_that_price_the_same_seconds_are_one(summing, tmp_path):
    assert [each.code for each in advise(summing).findings] == ["lock-contention"]
    (finding,) = advise(summing, sources=tmp_path / "src").findings
    assert (finding.code, finding.also, finding.lost_s) == ("critical-to-reduction", ("lock-contention",), approx(8))
    assert finding.evidence[0].startswith("2000 visits")


def test_code_that_never_ran_gets_no_finding(summing, tmp_path):
    with_run = opari_py("advise", "run", "--source", "src", "--no-remarks", cwd=tmp_path).stdout
    assert ("mergeable-regions" in with_run, "Left out: 1 finding" in with_run) == (False, True)
    assert "mergeable-regions" in opari_py("advise", "--no-run", "--no-remarks", cwd=tmp_path).stdout
