/* Usage: faults CASE faulty|healthy. Prints the thread-seconds that the fault cost. A comment marks its directive. */
#include "clock.h"
#include <omp.h>

#define TEAM 4

static int faulty;
static volatile double sink;

static double uneven_loop(void) {
    double start = now(), worked = 0;
#pragma omp parallel for reduction(+ : worked) /* uneven_loop */
    for (int i = 0; i < TEAM; i++)
        worked += work(faulty ? 100 * (i + 1) : 400);
    return TEAM * (now() - start) - worked;
}

/* Each thread has the long iteration once, so their totals are equal. */
static double moving_peak(void) {
    double start = now(), worked = 0;
#pragma omp parallel
    for (int round = 0; round < TEAM; round++) {
#pragma omp for reduction(+ : worked) /* moving_peak */
        for (int i = 0; i < TEAM; i++)
            worked += work(faulty && i != round ? 20 : 100);
    }
    return TEAM * (now() - start) - worked;
}

/* No thread's own time line holds more than one of the long parts. */
static double late_in_turn(void) {
#pragma omp parallel
    for (int round = 0; round < TEAM; round++) {
        if (round == omp_get_thread_num()) {
#pragma pomp inst begin(long)
            work(100);
#pragma pomp inst end(long)
        } else {
#pragma pomp inst begin(short)
            work(20);
#pragma pomp inst end(short)
        }
#pragma omp barrier
    }
    return 0;
}

static double uneven_nowait(void) {
    double start = now(), worked = 0;
#pragma omp parallel reduction(+ : worked)
    {
#pragma omp for nowait /* uneven_nowait */
        for (int i = 0; i < TEAM; i++)
            worked += work(faulty && i ? 50 : 300);
#pragma omp barrier
        worked += work(100);
    }
    return TEAM * (now() - start) - worked;
}

static double long_critical(void) {
    double queued = 0;
#pragma omp parallel reduction(+ : queued)
    {
        work(faulty ? 0 : 400);
        const double start = now();
#pragma omp critical /* long_critical */
        {
            queued += now() - start;
            if (faulty)
                work(100);
        }
    }
    return queued;
}

static double long_lock(void) {
    double queued = 0;
    omp_lock_t locks[TEAM];
    for (int i = 0; i < TEAM; i++)
        omp_init_lock(&locks[i]);
#pragma omp parallel reduction(+ : queued)
    for (int round = 0; round < (faulty ? 2 : 8); round++) {
        omp_lock_t *lock = &locks[faulty ? 0 : omp_get_thread_num()];
        const double start = now();
        omp_set_lock(lock); /* long_lock */
        queued += now() - start;
        work(50);
        omp_unset_lock(lock);
    }
    return queued;
}

static double long_single(void) {
    double alone = 0;
#pragma omp parallel
    {
        work(faulty ? 100 : 400);
#pragma omp single /* long_single */
        alone = work(faulty ? 300 : 0);
    }
    return (TEAM - 1) * alone;
}

static double long_master(void) {
    double alone = 0;
#pragma omp parallel
    {
#pragma omp master /* long_master */
        alone = work(faulty ? 300 : 0);
#pragma omp barrier
        work(faulty ? 100 : 400);
    }
    return (TEAM - 1) * alone;
}

static double few_sections(void) {
    const double start = now();
#pragma omp parallel sections num_threads(faulty ? TEAM : 2) /* few_sections */
    {
        work(400);
#pragma omp section
        work(400);
    }
    return (TEAM - 2) * (now() - start);
}

static double small_team(void) {
#pragma omp parallel
    work(100);
    const double start = now();
#pragma omp parallel num_threads(faulty ? 1 : TEAM) /* small_team */
    work(300);
    return (TEAM - 1) * (now() - start);
}

static double few_tasks(void) {
    double start = now(), worked = 0;
#pragma omp parallel
#pragma omp single /* few_tasks */
    for (int i = 0; i < (faulty ? 2 : TEAM); i++) {
#pragma omp task shared(worked)
        {
            const double seconds = work(400);
#pragma omp atomic
            worked += seconds;
        }
    }
    return TEAM * (now() - start) - worked;
}

static double serial_code(void) {
#pragma omp parallel
    work(50);
#pragma omp parallel /* serial_code */
    work(faulty ? 50 : 400);
    const double alone = work(faulty ? 300 : 0);
#pragma omp parallel
    work(50);
    return (TEAM - 1) * alone;
}

static double serial_region(void) {
#pragma pomp inst begin(setup) /* serial_region */
    const double alone = work(faulty ? 300 : 0);
#pragma pomp inst end(setup)
#pragma omp parallel
    work(faulty ? 100 : 400);
    return (TEAM - 1) * alone;
}

static double many_forks(void) {
    const double start = now();
    for (int round = 0; round < (faulty ? 5000 : 1); round++) {
#pragma omp parallel for /* many_forks */
        for (int i = 0; i < TEAM; i++)
            sink = faulty ? i : work(400);
    }
    return TEAM * (now() - start);
}

static double many_barriers(void) {
    const double start = now();
#pragma omp parallel
    for (int round = 0; round < (faulty ? 5000 : 1); round++) {
        sink = faulty ? round : work(400);
#pragma omp barrier /* many_barriers */
    }
    return TEAM * (now() - start);
}

static double many_tasks(void) {
    const double start = now();
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < (faulty ? 200000 : 2 * TEAM); i++) {
#pragma omp task /* many_tasks */
        sink = faulty ? i : work(200);
    }
    return TEAM * (now() - start);
}

#define CASE(name) {#name, name}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        double (*run)(void);
    } cases[] = {
        CASE(uneven_loop), CASE(moving_peak), CASE(uneven_nowait), CASE(long_critical), CASE(long_lock),
        CASE(long_single), CASE(long_master), CASE(few_sections),  CASE(small_team),    CASE(few_tasks),
        CASE(serial_code), CASE(serial_region), CASE(many_forks),  CASE(many_barriers), CASE(many_tasks),
        CASE(late_in_turn),
    };
    faulty = argc > 2 && !strcmp(argv[2], "faulty");
    omp_set_num_threads(TEAM);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name))
            return printf("%f\n", cases[i].run()) < 0;
    return 2;
}
