"""Each rule's finding, place and price, on generated profiles and traces of ten seconds whose every figure is known."""

import pytest
from pytest import approx
from report.generated import Profile, described, message

from opari_py.advice import advise
from opari_py.measurement import load
from opari_py.measurement.events import Kind

THREADS = range(4)
TEAM = described("parallel", 10)
COMPUTE = described("user", 20, "compute", "user")
# The operations' numbers are those of runtime/mpi/adapter.h.
BROADCAST, ALLREDUCE, REDUCE = 1, 11, 12


def advice_on(folder, *profiles):
    for profile in profiles:
        profile.save(folder)
    return advise(load(folder))


def priced(advice):
    return [(finding.code, finding.place.line, approx(finding.lost_s)) for finding in advice.findings]


def team_around(construct, work, wait, visits=1, flags=()):
    """A team that spends all its time in one construct on line 12, and else in its own code."""
    profile, inner = Profile(), described(construct, 12, flags=flags)
    for thread, work_s, wait_s in zip(THREADS, work, wait, strict=True):
        profile.visit(thread, [TEAM], work=10 - work_s - wait_s, nested=work_s + wait_s)
        profile.visit(thread, [TEAM, inner], work=work_s, wait=wait_s, visits=visits)
    return profile


def uneven_nowait():
    profile, loop, barrier = Profile(), described("for", 12, flags=("nowait",)), described("barrier", 16)
    for thread, work_s in zip(THREADS, (6, 1, 1, 1), strict=True):
        profile.visit(thread, [TEAM], work=4, nested=6).visit(thread, [TEAM, loop], work=work_s)
        profile.visit(thread, [TEAM, barrier], work=0, wait=6 - work_s)
    return profile


def long_master():
    profile = Profile().visit(0, [TEAM, described("master", 12)], work=6)
    for thread in THREADS:
        profile.visit(thread, [TEAM], work=4, nested=6)
        profile.visit(thread, [TEAM, described("barrier", 16)], work=0, wait=6 if thread else 0)
    return profile


def two_pieces_of_work(construct, piece):
    """Two threads have a section or a task each, and two have none."""
    profile, outer = Profile(), described(construct, 12)
    for thread in THREADS:
        profile.visit(thread, [TEAM], work=0, nested=10)
        profile.visit(thread, [TEAM, outer], work=0, nested=10 * (thread < 2), wait=10 * (thread >= 2))
    for thread in (0, 1):
        profile.visit(thread, [TEAM, outer, described(piece, 14 + thread)], work=10)
    return profile


def after_a_team(region):
    """The main thread spends six seconds alone in `region`."""
    profile = Profile().visit(0, [region], work=6)
    for thread in THREADS:
        profile.visit(thread, [TEAM], work=4)
    return profile


def many_forks():
    profile = Profile().visit(0, [TEAM], work=2, wait=8, visits=10**6)
    for thread in THREADS[1:]:
        profile.visit(thread, [TEAM], work=2, startup=8, visits=10**6)
    return profile


def many_tasks():
    profile, single = Profile(), described("single", 12)
    for thread in THREADS:
        profile.visit(thread, [TEAM], work=0, nested=10).visit(thread, [TEAM, single], work=0, wait=9, nested=1)
        profile.visit(thread, [TEAM, single, described("task", 14)], work=1, visits=10**6)
    return profile


THREAD_FAULTS = {
    "uneven loop": (team_around("for", (2, 4, 6, 8), (6, 4, 2, 0)), "load-imbalance", 12, 12, "imbalance"),
    "moving peak": (team_around("for", [4] * 4, [6] * 4, visits=4), "load-imbalance", 12, 24, "imbalance"),
    "uneven nowait": (uneven_nowait(), "load-imbalance", 12, 15, "imbalance"),
    "long critical": (
        team_around("critical", [2] * 4, [3] * 4, visits=4),
        "lock-contention",
        12,
        12,
        "synchronisation",
    ),
    "long lock": (
        team_around("omp_set_lock", [0] * 4, [5] * 4, visits=4),
        "lock-contention",
        12,
        20,
        "synchronisation",
    ),
    "long single": (
        team_around("single", (6, 0, 0, 0), (0, 6, 6, 6)),
        *("limited-parallelism", 12, 18, "limited_parallelism"),
    ),
    "long master": (long_master(), "limited-parallelism", 12, 18, "limited_parallelism"),
    "few sections": (two_pieces_of_work("sections", "section"), "limited-parallelism", 12, 20, "limited_parallelism"),
    "few tasks": (two_pieces_of_work("single", "task"), "limited-parallelism", 12, 20, "limited_parallelism"),
    "small team": (after_a_team(described("parallel", 30)), "limited-parallelism", 30, 18, "limited_parallelism"),
    "serial region": (after_a_team(COMPUTE), "serial-time", 20, 18, "serial_idle"),
    "many forks": (many_forks(), "fork-join-overhead", 10, 32, "management"),
    "many barriers": (
        team_around("barrier", [0] * 4, [10] * 4, visits=10**7),
        *("barrier-overhead", 12, 40, "synchronisation"),
    ),
    "many tasks": (many_tasks(), "tiny-tasks", 14, 36, "management"),
}


@pytest.mark.parametrize("case", THREAD_FAULTS)
def test_a_fault_of_threads(case, tmp_path):
    profile, code, line, lost_s, time_class = THREAD_FAULTS[case]
    advice = advice_on(tmp_path, profile)
    assert priced(advice) == [(code, line, lost_s)]
    assert advice.time[time_class] == approx(lost_s)


@pytest.mark.parametrize("construct", ["for", "critical", "omp_set_lock", "single", "sections", "barrier"])
def test_a_little_waiting_is_no_finding(construct, tmp_path):
    advice = advice_on(tmp_path, team_around(construct, [0] * 4, [0.1] * 4))
    assert (advice.findings, advice.efficiency["parallel"]) == ((), approx(0.99))


def call(name):
    """An MPI call has no line."""
    return 100 + sum(name.encode()), described("mpi", 0, name, "mpi", "")[1]


def collective(name, operation, root):
    return (call(name), message(Kind.COLLECTIVE_END, root, operation))


# Rank 0's call, rank 1's call, and what rank 0 is told if it comes first.
MEETINGS = {
    "receive": ((call("MPI_Recv"), message(Kind.RECEIVE, 1)), (call("MPI_Send"), message(Kind.SEND, 0)), "late-sender"),
    "send": ((call("MPI_Ssend"), message(Kind.SEND, 1)), (call("MPI_Recv"), message(Kind.RECEIVE, 0)), "late-receiver"),
    "allreduce": (*[collective("MPI_Allreduce", ALLREDUCE, 0)] * 2, "collective-wait"),
    "broadcast": (*[collective("MPI_Bcast", BROADCAST, 1)] * 2, "collective-wait"),
    "reduce": (*[collective("MPI_Reduce", REDUCE, 0)] * 2, "collective-wait"),
}


def two_ranks(case, first_work, second_work):
    """Each rank does its work, and then stays in its call until the tenth second."""
    for rank, work in enumerate((first_work, second_work)):
        region, event = MEETINGS[case][rank]
        yield Profile(rank, 2).timeline(*work, (region, 10 - sum(seconds for _, seconds in work), event))


@pytest.mark.parametrize("case", MEETINGS)
def test_a_rank_that_waits_for_a_later_one(case, tmp_path):
    ((_, waiting_call), _), _, code = MEETINGS[case]
    advice = advice_on(tmp_path, *two_ranks(case, [(COMPUTE, 3.99)], [(COMPUTE, 9.99)]))
    assert priced(advice) == [(code, 20, 6)]
    assert advice.findings[0].message.count(waiting_call.name) == 1
    assert "100% of that for rank 1" in advice.findings[0].evidence[0]
    assert advice.wait_states[code.replace("-", "_")] == approx(6)
    step = advice.critical_path[0]
    assert (step.region.line, step.seconds, step.imbalance_s) == approx((20, 9.99, 3))


@pytest.mark.parametrize("case", MEETINGS)
def test_ranks_that_come_together_have_no_finding(case, tmp_path):
    assert advice_on(tmp_path, *two_ranks(case, [(COMPUTE, 9.99)], [(COMPUTE, 9.99)])).findings == ()


def test_work_that_the_other_rank_does_elsewhere_is_not_blamed(tmp_path):
    left, right = described("user", 50, "left", "user"), described("user", 60, "right", "user")
    ranks = two_ranks("receive", [(COMPUTE, 1), (right, 5)], [(COMPUTE, 4.99), (left, 5)])
    assert priced(advice_on(tmp_path, *ranks)) == [("late-sender", 20, 3.99)]


@pytest.mark.parametrize(("case", "code", "lost_s"), [("allreduce", "collective-wait", 6), ("receive", "mpi-time", 6)])
def test_without_a_trace_a_collective_has_a_bound_and_a_receive_only_its_time(case, code, lost_s, tmp_path):
    ranks = list(two_ranks(case, [(COMPUTE, 4)], [(COMPUTE, 10)]))
    for rank in ranks:
        rank.events.clear()
    advice = advice_on(tmp_path, *ranks)
    (finding,) = advice.findings
    assert (finding.code, finding.lost_s, advice.wait_states) == (code, approx(lost_s), {})
    assert "--trace" in str(finding)
