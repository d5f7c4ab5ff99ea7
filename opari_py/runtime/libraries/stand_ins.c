/* Times tasks. The library copies, aligns and writes into a task's data, so that is left exactly as it is. In place of
 * its function the task gets a stand-in, which knows its row of a table. */
#include "gnu.h"

#define ROWS 512

static Outlined bodies[ROWS];
/* A function is the block of one directive, so all who write a row's entry write the same. */
static bool are_of_loops[ROWS];

/* By whether it is of a loop. */
static const char *const task_constructs[] = {"task", "taskloop"};
static const char *const task_flags[] = {BY_CALL("role=task"), BY_CALL("role=taskloop")};

uint64_t opl_task_region(Outlined body, bool is_of_loop)
{
    return oph_region(PLACE_OF(body), task_constructs[is_of_loop], task_flags[is_of_loop]);
}

static COLD void run_task(void *data, int row)
{
    Outlined body = bodies[row];
    bool is_of_loop = __atomic_load_n(&are_of_loops[row], __ATOMIC_RELAXED);
    /* Whether it has probes was asked where it was made. */
    uint64_t id = opd_region_at(PLACE_OF(body), "openmp", task_constructs[is_of_loop], task_flags[is_of_loop]);
    opari_py_open(id, is_of_loop ? OPARI_PY_ITERATION : OPARI_PY_TASK, false, !is_of_loop);
    oph_push((Mark){MARK_TASK, .id = id, .address = PLACE_OF(body)});
    body(data);
    oph_pop(MARK_TASK, ANY_KEY);
    opari_py_close(id, true);
}

/* The rows' numbers are octal literals. */
#define EIGHT(make, n) make(n##0) make(n##1) make(n##2) make(n##3) make(n##4) make(n##5) make(n##6) make(n##7)
#define SIXTY_FOUR(make, n)                                                                                            \
    EIGHT(make, n##0) EIGHT(make, n##1) EIGHT(make, n##2) EIGHT(make, n##3)                                            \
    EIGHT(make, n##4) EIGHT(make, n##5) EIGHT(make, n##6) EIGHT(make, n##7)
#define EACH_ROW(make)                                                                                                 \
    SIXTY_FOUR(make, 00) SIXTY_FOUR(make, 01) SIXTY_FOUR(make, 02) SIXTY_FOUR(make, 03)                                \
    SIXTY_FOUR(make, 04) SIXTY_FOUR(make, 05) SIXTY_FOUR(make, 06) SIXTY_FOUR(make, 07)
#define DEFINE_STAND_IN(row)                                                                                           \
    static void stand_in_##row(void *data)                                                                             \
    {                                                                                                                  \
        run_task(data, row);                                                                                           \
    }
#define LIST_STAND_IN(row) stand_in_##row,
EACH_ROW(DEFINE_STAND_IN)
static const Outlined stand_ins[ROWS] = {EACH_ROW(LIST_STAND_IN)};

/* The body itself if no row is left. There is no lock, which a forked child might find taken. */
Outlined opl_stand_in(Outlined body, bool is_of_loop)
{
    for (size_t tried = 0, row = (uintptr_t)body / 16 % ROWS; tried < ROWS; tried++, row = (row + 1) % ROWS) {
        Outlined owner = LOAD(bodies[row]);
        if (!owner && __atomic_compare_exchange_n(&bodies[row], &owner, body, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            owner = body;
        if (owner != body)
            continue;
        if (LOAD(are_of_loops[row]) != is_of_loop)
            STORE(are_of_loops[row], is_of_loop);
        return stand_ins[row];
    }
    opari_py_lose_visits();
    return body;
}
