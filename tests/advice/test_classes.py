"""Time classes and efficiencies of profiles whose every figure is known. Each run takes ten seconds."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from report.generated import INNER, LOOP, STEP, Profile, described, ocean

from opari_py.advice import advise
from opari_py.analysis.grouping import combined, ordinals_within
from opari_py.measurement import load


def advice_on(folder, *profiles, **options):
    for profile in profiles:
        profile.save(folder)
    return advise(load(folder), **options)


def nonzero(times):
    return {name: seconds for name, seconds in times.items() if seconds > 1e-6}


def priced(advice):
    return [(finding.code, finding.place and finding.place.line, approx(finding.lost_s)) for finding in advice.findings]


def test_every_second_of_a_hybrid_rank_has_its_class(tmp_path):
    advice = advice_on(tmp_path, ocean())
    # Thread 0: 3 s outside, 1 s in the step, 4 s in the loop, 2 s in MPI. Thread 1: 1 s in the loop, 3 s of waiting.
    assert nonzero(advice.time) == approx({"useful": 9, "imbalance": 3, "serial_idle": 4, "mpi": 4})
    assert priced(advice) == [
        ("mpi-time", 1, 4),
        ("load-imbalance", 10, 3),
        ("serial-time", 10, 3),
        ("serial-time", 1, 1),
    ]


def test_the_factors_of_two_ranks(tmp_path):
    call = described("mpi", 30, "MPI_Allreduce", "mpi", "")
    first = Profile(0, 2).visit(0, [LOOP], work=9).visit(1, [LOOP], work=7, wait=2).visit(0, [call], work=1)
    second = Profile(1, 2).visit(0, [LOOP], work=5).visit(1, [LOOP], work=3, wait=2).visit(0, [call], work=5)
    advice = advice_on(tmp_path, first, second)
    assert advice.efficiency == approx(
        {
            "parallel": 0.6,
            "load_balance": 6 / 9,
            "communication": 0.9,
            "mpi_parallel": 0.7,
            "mpi_load_balance": 7 / 9,
            "mpi_communication": 0.9,
            "openmp_parallel": 6 / 7,
            "openmp_load_balance": 6 / 7,
            "openmp_communication": 1,
        }
    )
    assert priced(advice)[0] == ("collective-wait", 30, 8)


def test_a_team_timed_from_outside_is_not_taken_for_serial_code(tmp_path):
    hidden = described("parallel loop", 40, flags=("outside",))
    advice = advice_on(tmp_path, Profile().visit(0, [LOOP], work=2).visit(1, [LOOP], work=2).visit(0, [hidden], work=8))
    assert (nonzero(advice.time), advice.findings) == (approx({"useful": 4, "unknown": 16}), ())
    assert (advice.efficiency["parallel"], advice.efficiency_range) == (None, approx((0.2, 1)))
    assert advice.conclusion.endswith("but 80% of the thread time is unknown.")


def test_a_lock_does_not_pass_for_imbalance_nor_hide_it(tmp_path):
    lock = described("critical", 12)
    profile = Profile().visit(0, [LOOP], work=4, nested=1, wait=5).visit(1, [LOOP], work=7, nested=3)
    advice = advice_on(tmp_path, profile.visit(0, [LOOP, lock], work=1).visit(1, [LOOP, lock], work=1, wait=2))
    assert priced(advice) == [("load-imbalance", 10, 3), ("lock-contention", 12, 2)]
    assert advice.time["synchronisation"] == approx(4)


def test_a_throttled_atomic_is_priced_by_all_its_visits(tmp_path):
    atomic, profile = described("atomic", 12, flags=("outside",)), Profile()
    for thread in (0, 1):
        profile.visit(thread, [LOOP], work=9.9, nested=0.1)
        profile.visit(thread, [LOOP, atomic], work=0.1, visits=10**6, untimed=39 * 10**6)
    assert priced(advice_on(tmp_path, profile)) == [("lock-contention", 12, 8)]


def test_recursive_tasks_share_their_overhead(tmp_path):
    left, right, wait = described("task", 20), described("task", 22), described("taskwait", 24)
    profile = Profile()
    for thread in (0, 1):
        profile.visit(thread, [LOOP], work=0, nested=10).visit(thread, [LOOP, wait], work=0, wait=8, nested=2)
        profile.visit(thread, [LOOP, wait, left], work=1.5, visits=3 * 10**6)
        profile.visit(thread, [LOOP, wait, right], work=0.5, visits=10**6)
    assert priced(advice_on(tmp_path, profile)) == [("tiny-tasks", 20, 12), ("tiny-tasks", 22, 4)]


def test_threads_that_are_in_no_team_of_the_main_one_do_not_idle_for_it(tmp_path):
    profile = Profile().visit(0, [LOOP], work=6).visit(1, [LOOP], work=6).visit(2, [INNER], work=1)
    advice = advice_on(tmp_path, profile)
    assert (priced(advice), advice.time["serial_idle"]) == ([("serial-time", 10, 4)], approx(13))


def test_small_losses_of_one_kind_add_up(tmp_path):
    profile = Profile()
    for line in range(100, 300, 10):
        loop = [described("parallel for", line)]
        profile.visit(0, loop, work=0.5).visit(1, loop, work=0.3 - 0.1 * (line == 150), wait=0.2 + 0.1 * (line == 150))
    advice = advice_on(tmp_path, profile)
    assert (priced(advice), advice.findings[0].other_places) == ([("load-imbalance", 150, 4.1)], 19)
    assert "thread 0 is the last in 9 of the 9 loops" in advice_on(tmp_path, least_percent=0.5).findings[1].evidence[-1]
    assert len(advice_on(tmp_path, least_percent=0.5).findings) == 20


def test_threads_that_wait_for_a_core_are_not_told_to_fork_less(tmp_path):
    profile = Profile().visit(0, [LOOP], work=5, wait=5, visits=1000).visit(1, [LOOP], work=5, visits=1000)
    profile.save(tmp_path)
    run = load(tmp_path)
    advice = advise(replace(run, nodes=replace(run.nodes, startup_s=np.array([0.0, 5.0]))))
    assert priced(advice) == [("late-start", 10, 10)]
    assert "lacked cores" in advice.notes[0]


@pytest.mark.parametrize(
    "profile", [Profile(), Profile().visit(0, [STEP], work=0), Profile().visit(3, [STEP, INNER], work=4)]
)
def test_odd_profiles_add_up_too(profile, tmp_path):
    advice = advice_on(tmp_path, profile)
    assert (sum(advice.time.values()), advice.findings) == (approx(10 * len(advice.run.threads)), ())


def test_no_efficiency_is_given_where_no_teams_members_were_seen(tmp_path):
    advice = advice_on(tmp_path, Profile().visit(0, [described("parallel loop", 5, flags=("outside",))], work=9))
    assert (set(advice.efficiency.values()), advice.efficiency_range) == ({None}, None)
    assert any("no efficiency is known" in note for note in advice.notes)


def test_a_full_team_is_not_small_beside_nested_ones(tmp_path):
    outer, inner, profile = described("parallel", 50), described("parallel", 52), Profile()
    for thread in (0, 1):
        profile.visit(thread, [LOOP], work=6).visit(thread, [outer], work=0, nested=4)
    for thread in range(4):
        profile.visit(thread, [outer, inner], work=4)
    advice = advice_on(tmp_path, profile)
    assert (advice.time["limited_parallelism"], advice.findings) == (approx(12), ())


def test_jobs_that_follow_one_another_do_not_wait_in_mpi(tmp_path):
    call = described("mpi", 30, "MPI_Barrier", "mpi", "")
    for rank in (0, 1):
        Profile(rank, 2).visit(0, [call], work=1).save(tmp_path)
    run = load(tmp_path)
    first, second = run.processes
    later = replace(second, start_s=second.start_s + 11, end_s=second.end_s + 11)
    advice = advise(replace(run, processes=(first, later)))
    assert (advice.time["mpi"], advice.time["serial_idle"]) == approx((2, 22))
    assert "had not begun" in advice.notes[0]


def test_keys_too_wide_for_one_number_keep_their_order():
    columns = np.array([[2**62, -(2**62), 2**62, 5], [7, 2**61, -3, 0], [1, 1, 2**40, 1]])
    assert np.argsort(combined(*columns)).tolist() == np.lexsort(columns[::-1]).tolist()
    assert ordinals_within(np.array([4, 9, 4, 4]), np.array([2.0, 0, 1, 2])).tolist() == [1, 0, 0, 2]
