/* Critical and ordered sections, locks, and flushes. */
#include "host.h"

static bool is_lock(int kind)
{
    return kind <= MUTEX_TEST_NEST_LOCK;
}

static bool is_nestable(int kind)
{
    return kind == MUTEX_NEST_LOCK || kind == MUTEX_TEST_NEST_LOCK;
}

static void on_mutex_acquire(int kind, unsigned hint, unsigned implementation, uint64_t mutex,
                             const void *return_address)
{
    static const char *const constructs[] = {
        [MUTEX_LOCK] = "omp_set_lock",           [MUTEX_TEST_LOCK] = "omp_test_lock",
        [MUTEX_NEST_LOCK] = "omp_set_nest_lock", [MUTEX_TEST_NEST_LOCK] = "omp_test_nest_lock",
        [MUTEX_CRITICAL] = "critical",           [MUTEX_ATOMIC] = "atomic",
        [MUTEX_ORDERED] = "ordered",
    };
    static const char *const roles[] = {
        [MUTEX_CRITICAL] = "role=critical", [MUTEX_ATOMIC] = "role=atomic", [MUTEX_ORDERED] = "role=ordered"};
    if (kind == MUTEX_TEST_LOCK || kind == MUTEX_TEST_NEST_LOCK) {
        oph_count(return_address, constructs[kind], "count,role=lock_touch");
    } else if (kind >= MUTEX_LOCK && kind <= MUTEX_ORDERED) {
        const char *role = is_lock(kind) ? "role=lock_wait" : roles[kind];
        Mark mark = {MARK_MUTEX, .key = mutex, .id = oph_region(return_address, constructs[kind], role)};
        opari_py_open(mark.id, OPARI_PY_PLAIN, true, true);
        oph_push(mark);
    }
}

static void on_mutex_acquired(int kind, uint64_t mutex, const void *return_address)
{
    const Mark *mark = oph_find(MARK_MUTEX, mutex);
    if (mark && is_lock(kind))
        opari_py_close(oph_pop(MARK_MUTEX, mutex).id, true);
    else if (mark && mark->id)
        opari_py_work(mark->id);
}

static void on_mutex_released(int kind, uint64_t mutex, const void *return_address)
{
    if (is_lock(kind))
        oph_count(return_address, is_nestable(kind) ? "omp_unset_nest_lock" : "omp_unset_lock",
                  "count,role=lock_touch");
    else
        opari_py_close(oph_pop(MARK_MUTEX, mutex).id, true);
}

/* The owner sets its lock once more, or unsets it and keeps it. */
static void on_nest_lock(int endpoint, uint64_t mutex, const void *return_address)
{
    (endpoint == SCOPE_BEGIN ? on_mutex_acquired : on_mutex_released)(MUTEX_NEST_LOCK, mutex, return_address);
}

static void on_lock_init(int kind, unsigned hint, unsigned implementation, uint64_t mutex, const void *return_address)
{
    oph_count(return_address, is_nestable(kind) ? "omp_init_nest_lock" : "omp_init_lock", "count,role=lock_setup");
}

static void on_lock_destroy(int kind, uint64_t mutex, const void *return_address)
{
    oph_count(return_address, is_nestable(kind) ? "omp_destroy_nest_lock" : "omp_destroy_lock",
              "count,role=lock_setup");
}

static void on_flush(ToolData *thread, const void *return_address)
{
    oph_count(return_address, "flush", "count,role=flush");
}

void oph_listen_to_mutexes(void)
{
    /* Without its ends a section would never close. */
    if (opo_listen(CALLBACK_MUTEX_ACQUIRED, (Routine)on_mutex_acquired, SET_ALWAYS) &&
        opo_listen(CALLBACK_MUTEX_RELEASED, (Routine)on_mutex_released, SET_ALWAYS))
        opo_listen(CALLBACK_MUTEX_ACQUIRE, (Routine)on_mutex_acquire, SET_ALWAYS);
    opo_listen(CALLBACK_NEST_LOCK, (Routine)on_nest_lock, SET_ALWAYS);
    opo_listen(CALLBACK_LOCK_INIT, (Routine)on_lock_init, SET_ALWAYS);
    opo_listen(CALLBACK_LOCK_DESTROY, (Routine)on_lock_destroy, SET_ALWAYS);
    opo_listen(CALLBACK_FLUSH, (Routine)on_flush, SET_ALWAYS);
}
