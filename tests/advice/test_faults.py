"""In real runs, each fault is found at its line and priced as the program measured it; its twin has no finding.

A price may be off by 15%, and by what the threads' lack of a core can explain. test_rules.py has the exact figures.
"""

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
}
# These keep more threads busy than a small machine has cores, so that their prices say little.
OVERHEADS = {
    "many_forks": ("fork-join-overhead", "5000 forks"),
    "many_barriers": ("barrier-overhead", "5000 executions"),
    "many_tasks": ("tiny-tasks", "200k tasks"),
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


def only_finding(run, code):
    """The one finding of that kind that is as large as the program says; beside it, only what a busy machine adds."""
    finding = next(each for each in run.advice["findings"] if each["code"] == code)
    assert finding["lost_s"] == run.about(run.lost_s)
    assert lost_in_all(run) - finding["lost_s"] < 0.15 * run.lost_s + run.slack_s
    return finding


def beyond_a_busy_machine(run):
    return [each for each in run.advice["findings"] if each["lost_s"] > run.slack_s]


def lost_in_all(run):
    return sum(finding["lost_s"] for finding in run.advice["findings"])


@pytest.mark.parametrize("case", THREAD_FAULTS)
def test_a_fault_of_threads(faults, case, tmp_path):
    code, time_class = THREAD_FAULTS[case]
    # Only a trace shows where unmarked serial code is.
    run = faults.calm_run("./app", case, "faulty", folder=tmp_path, OPARI_PY_TRACE=int(case == "serial_code"))
    finding = only_finding(run, code)
    assert (finding["file"], finding["line"]) == ("faults.c", faults.line(case))
    assert run.advice["time"][time_class] >= 0.999 * finding["lost_s"]


@pytest.mark.parametrize("case", OVERHEADS)
def test_an_overhead_of_threads(faults, case, tmp_path):
    code, count = OVERHEADS[case]
    advice = faults.run("./app", case, "faulty", folder=tmp_path).advice
    (finding,) = (each for each in advice["findings"] if each["code"] == code)
    assert (finding["file"], finding["line"]) == ("faults.c", faults.line(case))
    assert finding["evidence"][0].startswith(count)


@pytest.mark.parametrize("case", [*THREAD_FAULTS, *OVERHEADS])
def test_healthy_threads(faults, case, tmp_path):
    run = faults.calm_run("./app", case, "healthy", folder=tmp_path)
    assert lost_in_all(run) <= run.slack_s
    assert run.advice["efficiency"]["parallel"] > 0.9 - run.delay_s / run.advice["wall_s"]


@pytest.mark.parametrize("case", RANK_FAULTS)
def test_a_fault_of_ranks(ranks, case, tmp_path):
    """A rank spins while it waits, and on a busy machine then lacks a core in every run; so none is repeated."""
    code, call = RANK_FAULTS[case]
    command = ("mpiexec", "-n", "2", "./app", case)
    run = ranks.run(*command, "faulty", folder=tmp_path, OPARI_PY_TRACE=1)
    finding = only_finding(run, code)
    assert finding["message"].count(call) == 1
    assert "of that for rank 1" in finding["evidence"][0]
    assert finding["line"] == ranks.line("compute")
    assert run.advice["wait_states"][code.replace("-", "_")] == run.about(run.lost_s)
    # The path runs through the late rank's four rounds, not through the other's waiting.
    step = next(step for step in run.advice["critical_path"] if step["label"] == "parallel")
    assert step["seconds"] == approx(0.6, abs=0.09 + run.delay_s)

    healthy = ranks.run(*command, "healthy", folder=tmp_path, OPARI_PY_TRACE=1)
    assert lost_in_all(healthy) <= healthy.slack_s


def test_what_does_not_fit_in_memory_is_left_out_and_named(faults, advise_json, tmp_path):
    faults.run("./app", "late_in_turn", "faulty", folder=tmp_path, OPARI_PY_TRACE=1)
    whole, lean = advise_json("run"), advise_json("run", "--memory", "0")
    assert whole["critical_path"]
    assert (lean["critical_path"], lean["time"]) == ([], whole["time"])
    assert lean["notes"][-1].endswith("'advise --memory 1' gives all.")
    assert advise_json("run", "--memory", "1")["critical_path"] == whole["critical_path"]


def test_the_critical_path_follows_the_last_thread_to_each_barrier(faults, tmp_path):
    run = faults.calm_run("./app", "late_in_turn", "faulty", folder=tmp_path, OPARI_PY_TRACE=1)
    steps = {step["label"]: step for step in run.advice["critical_path"]}
    assert sum(step["seconds"] for step in steps.values()) == approx(run.advice["wall_s"])
    assert (steps["long"]["seconds"], steps["long"]["imbalance_s"]) == approx((0.4, 0.3), abs=0.045 + 2 * run.delay_s)
    # A short part is the last only if it is held up for the 80 ms by which it is shorter.
    assert "short" not in steps or run.delay_s > 0.07


def test_the_same_faults_under_clang(build, tmp_path):
    program = build("faults.c", "clang-19")
    for case in ("uneven_loop", "long_critical", "few_tasks"):
        run = program.calm_run("./app", case, "faulty", folder=tmp_path)
        assert only_finding(run, THREAD_FAULTS[case][0])["line"] == program.line(case)
    findings = program.run("./app", "many_tasks", "faulty", folder=tmp_path).advice["findings"]
    assert [each["line"] for each in findings if each["code"] == "tiny-tasks"] == [program.line("many_tasks")]


@pytest.fixture(scope="module")
def transfers(build):
    need("clang-19")
    libraries = Path(sh("clang-19", "-print-resource-dir", cwd=".").stdout.strip()).parents[1]
    return build("transfers.c", "clang-19", f"-fopenmp-targets={machine()}-pc-linux-gnu", f"-Wl,-rpath,{libraries}")


def test_data_that_is_copied_again_and_again(transfers, tmp_path):
    run = transfers.run("./app", "faulty", folder=tmp_path)
    finding = only_finding(run, "repeated-transfer")
    assert finding["line"] == transfers.line("kernel")
    assert "41 visits; each copies 8.39M bytes to the device and 8.39M back" in finding["evidence"][0]
    assert run.advice["time"]["device_wait"] > finding["lost_s"]
    # The source shows the same fault, and that makes one finding of both.
    done = opari_py("advise", tmp_path / "run", "--source", ".", "--no-remarks", cwd=transfers.source.parent)
    assert done.stdout.count("repeated-transfer") == 1
    assert beyond_a_busy_machine(transfers.run("./app", "healthy", folder=tmp_path)) == []


def test_a_taskwait_for_a_deferred_kernel_is_device_wait(transfers, tmp_path):
    run = transfers.run("./app", "deferred", folder=tmp_path, OPARI_PY_TRACE=1)
    assert beyond_a_busy_machine(run) == []
    assert run.advice["time"]["device_wait"] > 0.85 * run.lost_s - run.delay_s
    steps = {step["label"]: step["seconds"] for step in run.advice["critical_path"]}
    assert steps["taskwait"] > 0.85 * run.lost_s - run.delay_s
