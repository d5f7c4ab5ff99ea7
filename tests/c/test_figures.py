"""Counts against known trips, and times against sleeps.

A sleep may overrun on a busy machine but is never short, so lower bounds are tight. Upper bounds come from the
program's own clock.
"""

import pytest
from support import measure, region, write

COMPILERS = ["gcc", "clang-19"]
PRELUDE = """
#include <omp.h>
#include <stdatomic.h>
#include <unistd.h>
#define NAP(n) usleep((n) * 50000)
static void await(atomic_int *flag) { while (!*flag) usleep(100); }
"""
NAP = 0.05


def profile(tmp_path, compiler, body):
    return measure(write(tmp_path / "app.c", f"{PRELUDE}int main(void) {{\n{body}\n}}\n"), compiler=compiler)


def by_thread(entry, field):
    return [thread[field] for thread in sorted(entry["threads"], key=lambda thread: thread["thread"])]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_closing_barriers_are_waiting(compiler, tmp_path):
    # Thread 1 sleeps only once thread 0 has finished, so thread 0 waits for all of it.
    unequal = "{ if (i == 0) done = 1; else { await(&done); NAP(4); done = 0; } }"
    found = profile(
        tmp_path,
        compiler,
        f"""
        atomic_int done = 0;
        #pragma omp parallel for schedule(static)
        for (int i = 0; i < 2; i++) {unequal}
        #pragma omp parallel
        {{
            int i = omp_get_thread_num();
            #pragma omp for schedule(static)
            for (int i = 0; i < 2; i++) {unequal}
            {unequal}
        }}
        """,
    )
    for construct in ("parallel for", "for", "parallel"):
        entry = region(found, construct)
        work, wait = by_thread(entry, "exclusive_s"), by_thread(entry, "wait_s")
        assert entry["visits"] == 2
        assert work[1] >= 3.9 * NAP > work[0]
        assert wait[0] >= 3 * NAP > wait[1]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_exclusion_and_single(compiler, tmp_path):
    found = profile(
        tmp_path,
        compiler,
        """
        atomic_int in_critical = 0, in_lock = 0;
        omp_lock_t lock;
        omp_init_lock(&lock);
        #pragma omp parallel
        {
            int first = omp_get_thread_num() == 0, shared;
            if (!first) await(&in_critical);
            #pragma omp critical(name)
            if (first) { in_critical = 1; NAP(4); }
            if (!first) await(&in_lock);
            omp_set_lock(&lock);
            if (first) { in_lock = 1; NAP(4); }
            omp_unset_lock(&lock);
            #pragma omp barrier
            #pragma omp single copyprivate(shared)
            shared = NAP(4);
        }
        """,
    )
    critical, lock, single = (region(found, name) for name in ("critical", "omp_set_lock", "single"))
    assert critical["name"] == "critical(name)"
    assert by_thread(critical, "exclusive_s")[0] >= 3.9 * NAP
    for entry in (critical, lock):
        assert by_thread(entry, "wait_s")[1] >= 2 * NAP > by_thread(entry, "wait_s")[0]
    assert single["visits"] == 2
    assert single["exclusive_s"] >= 3.9 * NAP
    assert single["wait_s"] >= 2 * NAP


@pytest.mark.parametrize("compiler", COMPILERS)
def test_tasks_run_in_a_barrier_are_not_waiting(compiler, tmp_path):
    found = profile(
        tmp_path,
        compiler,
        """
        #pragma omp parallel
        #pragma omp single
        {
            for (int i = 0; i < 6; i++)
                #pragma omp task untied
                NAP(1);
            #pragma omp taskwait
            #pragma omp taskloop grainsize(1)
            for (int i = 0; i < 6; i++) usleep(50000);
        }
        """,
    )
    task, taskloop, team = (region(found, name) for name in ("task", "taskloop", "parallel"))
    assert (task["visits"], taskloop["visits"]) == (6, 1)
    assert min(task["exclusive_s"], taskloop["exclusive_s"]) >= 5.9 * NAP
    accounted = sum(entry["exclusive_s"] + entry["wait_s"] for entry in found["regions"])
    assert accounted == pytest.approx(team["inclusive_s"], rel=0.01)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_visits(compiler, tmp_path):
    found = profile(
        tmp_path,
        compiler,
        """
        int x = 0, a[8];
        for (int trip = 0; trip < 3; trip++)
        #pragma omp parallel
        {
            #pragma omp for ordered
            for (int i = 0; i < 5; i++)
                #pragma omp ordered
                x++;
            #pragma omp sections
            {
                x++;
                #pragma omp section
                a[0] = 1;
            }
            #pragma omp master
            #pragma omp simd
            for (int i = 0; i < 8; i++) a[i] = i;
            #pragma omp masked filter(1)
            #pragma omp taskgroup
            {
                #pragma omp taskyield
            }
            #pragma omp atomic
            x++;
            #pragma omp flush
            #pragma omp cancellation point parallel
        }
        #pragma omp target map(x)
        x++;
        """,
    )
    per_thread = dict.fromkeys(("parallel", "for", "sections", "atomic", "flush", "cancellation point"), 6)
    per_trip = dict.fromkeys(("section", "master", "simd", "masked", "taskgroup", "taskyield"), 3)
    visits = {entry["construct"]: entry["visits"] for entry in found["regions"]}
    assert visits == {**per_thread, **per_trip, "ordered": 15, "target": 1}


def test_user_regions_and_switches(tmp_path):
    found = profile(
        tmp_path,
        "gcc",
        """
        for (int i = 0; i < 4; i++) {
            #pragma pomp inst begin(say "hi" \\n 100%)
            if (i == 0)
                #pragma pomp inst altend(say "hi" \\n 100%)
                continue;
            NAP(1);
            #pragma pomp inst end(say "hi" \\n 100%)
            if (i == 2) {
                #pragma pomp inst off
            }
        }
        """,
    )
    entry = region(found, "user", name='say "hi" \\n 100%')
    assert entry["visits"] == 3
    assert entry["inclusive_s"] >= 1.95 * NAP


def test_a_cancelled_loop_is_still_cancelled(tmp_path):
    source = """
        #include <stdlib.h>
        int main(void) {
            int trips = 0;
            #pragma omp parallel num_threads(1)
            #pragma omp for
            for (int i = 0; i < 100; i++) {
                trips++;
                #pragma omp cancel for
            }
            return trips != 1;
        }
    """
    found = measure(write(tmp_path / "app.c", source), OMP_CANCELLATION="true")
    assert (region(found, "cancel")["visits"], region(found, "for")["wait_measured"]) == (1, False)
