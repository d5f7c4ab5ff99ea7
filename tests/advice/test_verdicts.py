"""Real programs that invite a wrong verdict. A busy machine changes none of what is asserted."""

import shutil
from pathlib import Path

import pytest
from pytest import approx
from support import GCC, need, opari_py, region, report, sh, write

from opari_py.advice import advise
from opari_py.analysis.causes import Cause
from opari_py.analysis.ledger import Ledger
from opari_py.measurement import load

VERDICTS = Path(__file__).with_name("verdicts")
BOTH = pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
HEADERS = "#include <omp.h>\n#include <pthread.h>\n#include <time.h>\n#include <unistd.h>\n"
BURN = "void *burn(void *_) { struct timespec t;\ndo clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);"
BURN += " while (t.tv_nsec < 2e8); }"
PROBED_TEAM = "\n#pragma omp parallel num_threads(2)\nusleep(20000);\n"


def run_of(folder, name, *flags, compiler=None, launcher=(), **env):
    if not (folder / name).exists():
        shutil.copy(VERDICTS / name, folder)
    compiler = compiler or GCC[Path(name).suffix]
    need(compiler)
    opari_py("wrap", compiler, "-fopenmp", "-w", name, *flags, "-o", "app", cwd=folder)
    sh(*launcher, "./app", cwd=folder, OPARI_PY_OUT="run", **env)
    return load(folder / "run")


def run_of_main(folder, code, *flags, before="", **options):
    write(folder / "main.c", f"{HEADERS}{before}\nint main(void) {{\n{code}\n}}\n")
    return run_of(folder, "main.c", *flags, **options)


def found(run):
    """By code, the dearest finding. A busy machine may add `shared-cores`."""
    return {finding.code: finding for finding in reversed(advise(run).findings)}


def share(run, *causes):
    ledger = Ledger(run)
    return ledger.of(*causes).sum() / ledger.total_s


def test_threads_on_one_core_are_told_so_first(tmp_path):
    advice = advise(run_of(tmp_path, "busy.c", launcher=("taskset", "-c", "0")))
    first = advice.findings[0]
    assert (first.code, advice.efficiency["parallel"], advice.efficiency_range) == ("shared-cores", None, None)
    assert ("2 threads may use only core 0" in first.evidence, "taskset" in first.fix) == (True, True)
    assert advice.time["useful"] < 0.6 * sum(advice.time.values())


@pytest.mark.parametrize(
    ("environment", "option"),
    [
        ({"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 1}, "--map-by slot:PE=2"),
        ({"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1}, "--cpus-per-task=2"),
        ({"OMP_PLACES": "{0}", "OMP_PROC_BIND": "true"}, "OMP_PLACES={0}"),
    ],
)
def test_the_option_that_gives_cores_is_the_launchers_or_openmps(environment, option, tmp_path):
    run = run_of(tmp_path, "busy.c", launcher=("taskset", "-c", "0"), **environment)
    assert option in advise(run).findings[0].fix


def test_time_under_off_is_unknown(tmp_path):
    advice = advise(run_of(tmp_path, "switched_off.c"))
    assert "serial-time" not in [finding.code for finding in advice.findings]
    assert (advice.time["unknown"], advice.efficiency["parallel"]) == (approx(1.2, rel=0.2), None)


def test_measuring_that_is_never_switched_on_again(tmp_path):
    run = run_of_main(tmp_path, f"{PROBED_TEAM}#pragma pomp inst off\nusleep(400000);")
    assert (share(run, Cause.SWITCHED_OFF) > 0.85, "serial-time" in found(run)) == (True, False)


@pytest.mark.parametrize(
    ("construct", "directives"),
    [
        ("parallel for", "#pragma omp parallel for\n{}"),
        ("for", "#pragma omp parallel\n#pragma omp for\n{}"),
        ("task", "#pragma omp parallel\n#pragma omp single\n{}\n#pragma omp task"),
    ],
)
def test_what_a_filter_hides_is_unknown(construct, directives, tmp_path):
    write(tmp_path / "filter", f"exclude construct {construct}\n")
    code = f"#pragma pomp inst begin(all)\n{directives.format('for (int i = 0; i < 2; i++)')}\nusleep(300000);"
    run = run_of_main(tmp_path, f"{code}\n#pragma pomp inst end(all)", OPARI_PY_FILTER="filter")
    assert (len(run.threads), found(run).keys() - {"shared-cores"}) == (2, set())
    assert share(run, Cause.FILTERED, Cause.UNPROBED) > 0.85


@BOTH
def test_a_team_in_a_system_header_is_not_serial_code(compiler, tmp_path):
    write(tmp_path / "system/product.h", "static void product(void) {\n#pragma omp parallel\nusleep(300000);\n}\n")
    code, before = f"{PROBED_TEAM}product();", "#include <product.h>"
    findings = found(run_of_main(tmp_path, code, "-isystem", "system", before=before, compiler=compiler))
    assert (findings["unmeasured-parallelism"].lost_s, "serial-time" in findings) == (approx(0.6, rel=0.2), False)


@pytest.mark.parametrize("threads", ["of its own", "of the team"])
def test_a_threaded_library_is_not_serial_code(threads, tmp_path):
    own = "pthread_t other; pthread_create(&other, 0, burn, 0); burn(0); pthread_join(other, 0);"
    body = own if threads == "of its own" else "\n#pragma omp parallel\nburn(0);"
    write(tmp_path / "library.c", f"{HEADERS}{BURN}\nvoid solve(void) {{ {body} }}\n")
    sh("gcc", "-fopenmp", "-fPIC", "-shared", "library.c", "-o", "library.so", cwd=tmp_path)
    run = run_of_main(tmp_path, f"{PROBED_TEAM}solve();", "./library.so", before="void solve(void);")
    assert found(run)["unmeasured-parallelism"].lost_s == approx(0.2, abs=0.03)
    assert advise(run).efficiency["parallel"] is None


def test_serial_code_is_still_serial_code(tmp_path):
    findings = found(run_of_main(tmp_path, f"{PROBED_TEAM}burn(0);", before=BURN))
    assert ("unmeasured-parallelism" in findings, "library" in findings["serial-time"].fix) == (False, False)


@BOTH
@pytest.mark.parametrize("directive", ["master taskloop", "parallel master taskloop", "single\n#pragma omp taskloop"])
def test_a_taskloop_without_probes_inside_is_timed_on_every_thread(directive, compiler, tmp_path):
    team = "" if "parallel" in directive else "#pragma omp parallel\n"
    # No probes go into the iterations of an untied taskloop.
    loop = f"{team}#pragma omp {directive} grainsize(1) untied\nfor (int i = 0; i < 8; i++) usleep(50000);"
    run = run_of_main(tmp_path, loop, compiler=compiler, OMP_WAIT_POLICY="active" if "clang" in compiler else "passive")
    ledger = Ledger(run)
    assert ledger.of(Cause.WORK, Cause.NO_CORE).sum() == approx(0.4, rel=0.25)
    assert ledger.of(Cause.UNSEEN_WORK, Cause.UNPROBED).sum() < 0.02


@BOTH
def test_an_undeferred_task_waits_for_its_dependence(compiler, tmp_path):
    run = run_of(tmp_path, "dependence.c", compiler=compiler)
    assert region(report(tmp_path / "run"), "single")["exclusive_s"] < 0.1
    assert Ledger(run).of(Cause.WORK, Cause.NO_CORE).sum() == approx(0.42, rel=0.2)


def test_an_uneven_loop_is_found_from_a_barrier_in_another_function(tmp_path):
    assert found(run_of(tmp_path, "two_functions.c"))["load-imbalance"].place.function == "skew"


def test_a_program_of_tasks_is_not_told_to_schedule_a_loop(tmp_path):
    findings = found(run_of(tmp_path, "uneven_tasks.c"))
    assert ("load-imbalance" in findings, "loop" in findings["limited-parallelism"].fix) == (False, False)


def test_three_iterations_get_no_schedule(tmp_path):
    finding = found(run_of(tmp_path, "few_iterations.f90", OMP_NUM_THREADS=4))["load-imbalance"]
    assert "3 iterations for 4 threads; the schedule is dynamic,1" in finding.evidence
    assert ("collapse(2)" in finding.fix, "schedule(" in finding.fix) == (True, False)


@pytest.mark.parametrize(
    ("compiler", "head", "clause", "evidence"),
    [
        ("gcc", "int i = 0; i < 3; i++", "", "3 iterations for 4 threads; the schedule is static"),
        ("clang-19", "int i = 0; i < n; i++", "", "3 iterations for 4 threads; the schedule is static"),
        (
            "gcc",
            "int i = 9; i > n; i -= 2",
            "schedule(guided, 1)",
            "3 iterations for 4 threads; the schedule is guided,1",
        ),
        (
            "gcc",
            "size_t i = 0; i < n; i++",
            "schedule(runtime)",
            "3 iterations for 4 threads; the schedule is dynamic,2",
        ),
        (
            "clang-19",
            "size_t i = 0; i < n; i++",
            "schedule(runtime)",
            "3 iterations for 4 threads; the schedule is dyn",
        ),
        ("gcc", "int i = 0; i < n; i++", "", "the schedule is static"),
    ],
)
def test_trip_counts_and_the_schedule_in_force(compiler, head, clause, evidence, tmp_path):
    code = f"#pragma omp parallel for num_threads(4) {clause}\nfor ({head}) usleep(100000);"
    run = run_of_main(tmp_path, code, before="size_t n = 3;", compiler=compiler, OMP_SCHEDULE="dynamic,2")
    assert found(run)["load-imbalance"].evidence[-1].startswith(evidence)


def test_handing_out_chunks_is_not_useful_work(tmp_path):
    finding = found(run_of(tmp_path, "runtime_schedule.f90", "-O2"))["scheduling-overhead"]
    assert (finding.evidence[0].startswith("4.00M chunks"), "OMP_SCHEDULE=static" in finding.fix) == (True, True)


@BOTH
def test_tiny_tasks_are_priced_by_their_making_too(compiler, tmp_path):
    run = run_of(tmp_path, "tiny_tasks.c", "-O2", compiler=compiler)
    assert share(run, Cause.TASKING) > share(run, Cause.WORK)


def test_a_thread_that_polls_is_not_told_to_reduce(tmp_path):
    run = run_of(tmp_path, "spin_wait.f90", "-O1")
    assert share(run, Cause.POLLING) > 0.1
    assert not any("reduction" in finding.fix for finding in advise(run, least_percent=0).findings)


@pytest.mark.parametrize(
    ("name", "beside", "polls"),
    [
        ("a.c", "", True),
        ("a.c", "sched_yield();", True),
        ("a.c", "__builtin_ia32_pause();", True),
        ("a.c", "step();", False),
        ("a.c", "if (step()) break;", False),
        ("a.f90", "", True),
        ("a.f90", "if (flags(2) > 0) exit", True),
        ("a.f90", "call step", False),
        ("a.f90", "if (step(1) > 0) exit", False),
    ],
)
def test_a_loop_that_calls_work_does_not_poll(name, beside, polls, tmp_path):
    code = {
        "a.c": "void f(int *flags) {{\nint v = 0;\nwhile (!v) {{\n#pragma omp atomic read\nv = flags[1];\n{}\n}}\n}}\n",
        "a.f90": "subroutine f\nuse m\ndo while (v == 0)\n!$omp atomic read\nv = flags(1)\n{}\nend do\nend\n",
    }
    write(tmp_path / name, code[name].format(beside))
    opari_py("instrument", name, "-o", "mirror", cwd=tmp_path)
    assert ("polls" in (tmp_path / "mirror" / name).read_text()) is polls


def test_unseen_work_elsewhere_is_not_charged_to_a_region(tmp_path):
    start = "pthread_t other; pthread_create(&other, 0, burn, 0); pthread_join(other, 0); usleep(100000);\n"
    solve = f"#pragma pomp inst begin(solve)\nusleep(100000);{PROBED_TEAM}#pragma pomp inst end(solve)\n"
    run = run_of_main(tmp_path, start + solve, before=BURN)
    assert "unmeasured-parallelism" in found(run)
    inside = {finding.code: finding for finding in advise(run, within="solve").findings}
    assert "unmeasured-parallelism" not in inside
    assert "If that was here" in inside["serial-time"].fix
