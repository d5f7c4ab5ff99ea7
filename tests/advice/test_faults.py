"""Each fault is found at its line and priced within 15% of what the program measured; its twin has no finding."""

from pathlib import Path
from platform import machine

import pytest
from pytest import approx
from support import need, opari_py, sh

THREAD_FAULTS = {
    "uneven_loop": ("load-imbalance", "imbalance"),
    "moving_peak": ("load-imbalance", "imbalance"),
    "uneven_nowait": ("load-imbalance", "imbalance"),
    "long_critical": ("lock-contention", "synchronisation"),
    "long_lock": ("lock-contention", "synchronisation"),
    "long_single": ("limited-parallelism", "limited_parallelism"),
    "long_master": ("limited-parallelism", "limited_parallelism"),
    "few_sections": ("limited-parallelism", "limited_parallelism"),
    "small_team": ("limited-parallelism", "limited_parallelism"),
    "few_tasks": ("limited-parallelism", "limited_parallelism"),
    "serial_code": ("serial-time", "serial_idle"),
    "serial_region": ("serial-time", "serial_idle"),
    "many_forks": ("fork-join-overhead", "management"),
    "many_barriers": ("barrier-overhead", "synchronisation"),
    "many_tasks": ("tiny-tasks", "management"),
}
RANK_FAULTS = {
    "receive": ("late-sender", "MPI_Recv"),
    "wait": ("late-sender", "MPI_Waitall"),
    "probe": ("late-sender", "MPI_Mprobe"),
    "send": ("late-receiver", "MPI_Ssend"),
    "allreduce": ("collective-wait", "MPI_Allreduce"),
    "broadcast": ("collective-wait", "MPI_Bcast"),
    "reduce": ("collective-wait", "MPI_Reduce"),
}


@pytest.fixture(scope="module")
def faults(build):
    return build("faults.c", "gcc")


@pytest.fixture(scope="module")
def ranks(build):
    return build("ranks.c", "mpicc")


def only_finding(advice, code, lost_s):
    """But for the little that a busy machine adds."""
    finding, *others = advice["findings"]
    assert (finding["code"], finding["lost_s"]) == (code, approx(lost_s, rel=0.15))
    assert sum(other["lost_s"] for other in others) < 0.15 * lost_s
    return finding


@pytest.mark.parametrize("case", THREAD_FAULTS)
def test_a_fault_of_threads(faults, case, tmp_path, patiently):
    code, time_class = THREAD_FAULTS[case]

    def faulty():
        # Only a trace shows where unmarked serial code is.
        trace = int(case == "serial_code")
        lost_s, advice = faults.advice("./app", case, "faulty", folder=tmp_path, OPARI_PY_TRACE=trace)
        finding = only_finding(advice, code, lost_s)
        assert (finding["file"], finding["line"]) == ("faults.c", faults.line(case))
        assert advice["time"][time_class] >= 0.999 * finding["lost_s"]

    def healthy():
        _, advice = faults.advice("./app", case, "healthy", folder=tmp_path)
        assert advice["findings"] == []
        assert advice["efficiency"]["parallel"] > 0.9

    patiently(faulty)
    patiently(healthy)


@pytest.mark.parametrize("case", RANK_FAULTS)
def test_a_fault_of_ranks(ranks, case, tmp_path, patiently):
    code, call = RANK_FAULTS[case]
    command = ("mpiexec", "-n", "2", "./app", case)

    def faulty():
        lost_s, advice = ranks.advice(*command, "faulty", folder=tmp_path, OPARI_PY_TRACE=1)
        finding = only_finding(advice, code, lost_s)
        assert finding["message"].count(call) == 1
        assert "100% of that for rank 1" in finding["evidence"][0]
        assert finding["line"] == ranks.line("compute")
        assert advice["wait_states"][code.replace("-", "_")] == approx(lost_s, rel=0.15)
        # The path runs through the late rank's four rounds, not through the other's waiting.
        step = next(step for step in advice["critical_path"] if step["label"] == "parallel")
        assert step["seconds"] == approx(0.6, rel=0.15)
        assert step["imbalance_s"] == approx(0.2, rel=0.3)

    def healthy():
        assert ranks.advice(*command, "healthy", folder=tmp_path, OPARI_PY_TRACE=1)[1]["findings"] == []

    patiently(faulty)
    patiently(healthy)


def test_work_that_the_other_rank_does_elsewhere_is_not_blamed(ranks, tmp_path, patiently):
    def check():
        command = ("mpiexec", "-n", "2", "./app", "receive", "faulty", "pack")
        findings = ranks.advice(*command, folder=tmp_path, OPARI_PY_TRACE=1)[1]["findings"]
        assert [each["line"] for each in findings if each["code"] == "late-sender"] == [ranks.line("compute")]

    patiently(check)


def test_without_a_trace_a_collective_has_a_bound_and_a_receive_only_its_time(ranks, tmp_path, patiently):
    def check():
        for case, code in (("allreduce", "collective-wait"), ("receive", "mpi-time")):
            lost_s, advice = ranks.advice("mpiexec", "-n", "2", "./app", case, "faulty", folder=tmp_path)
            assert "--trace" in str(only_finding(advice, code, lost_s))
            assert advice["wait_states"] == {}

    patiently(check)


def test_what_does_not_fit_in_memory_is_left_out_and_named(faults, advise_json, tmp_path):
    _, whole = faults.advice("./app", "late_in_turn", "faulty", folder=tmp_path, OPARI_PY_TRACE=1)
    lean = advise_json("run", "--memory", "0")
    assert whole["critical_path"]
    assert (lean["critical_path"], lean["time"]) == ([], whole["time"])
    assert lean["notes"][-1].endswith("'advise --memory 1' gives all.")
    assert advise_json("run", "--memory", "1")["critical_path"] == whole["critical_path"]


def test_the_critical_path_follows_the_last_thread_to_each_barrier(faults, tmp_path, patiently):
    def check():
        _, advice = faults.advice("./app", "late_in_turn", "faulty", folder=tmp_path, OPARI_PY_TRACE=1)
        steps = {step["label"]: step for step in advice["critical_path"]}
        assert sum(step["seconds"] for step in steps.values()) == approx(advice["wall_s"])
        assert (steps["long"]["seconds"], steps["long"]["imbalance_s"]) == approx((0.4, 0.3), rel=0.15)
        assert "short" not in steps

    patiently(check)


def test_the_same_faults_under_clang(build, tmp_path, patiently):
    program = build("faults.c", "clang-19")
    for case in ("uneven_loop", "long_critical", "few_tasks", "many_tasks"):

        def check(case=case):
            lost_s, advice = program.advice("./app", case, "faulty", folder=tmp_path)
            assert advice["findings"][0]["code"] == THREAD_FAULTS[case][0]
            assert advice["findings"][0]["lost_s"] == approx(lost_s, rel=0.15)

        patiently(check)


@pytest.fixture(scope="module")
def transfers(build):
    need("clang-19")
    libraries = Path(sh("clang-19", "-print-resource-dir", cwd=".").stdout.strip()).parents[1]
    return build("transfers.c", "clang-19", f"-fopenmp-targets={machine()}-pc-linux-gnu", f"-Wl,-rpath,{libraries}")


def test_data_that_is_copied_again_and_again(transfers, tmp_path, patiently):
    def faulty():
        lost_s, advice = transfers.advice("./app", "faulty", folder=tmp_path)
        finding = only_finding(advice, "repeated-transfer", lost_s)
        assert finding["line"] == transfers.line("kernel")
        assert "41 visits; each copies 8.39M bytes to the device and 8.39M back" in finding["evidence"][0]
        assert advice["time"]["device_wait"] > finding["lost_s"]

    patiently(faulty)
    # The source shows the same fault, and that makes one finding of both.
    done = opari_py("advise", tmp_path / "run", "--source", ".", "--no-remarks", cwd=transfers.source.parent)
    assert done.stdout.count("repeated-transfer") == 1
    assert transfers.advice("./app", "healthy", folder=tmp_path)[1]["findings"] == []


def test_a_taskwait_for_a_deferred_kernel_is_device_wait(transfers, tmp_path, patiently):
    def check():
        waited_s, advice = transfers.advice("./app", "deferred", folder=tmp_path, OPARI_PY_TRACE=1)
        assert advice["findings"] == []
        assert advice["time"]["device_wait"] > 0.85 * waited_s
        assert advice["critical_path"][0]["label"] == "taskwait"

    patiently(check)
