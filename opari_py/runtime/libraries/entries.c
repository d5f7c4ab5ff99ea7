/* The entry points of GCC's OpenMP library, as its libgomp_g.h declares them, and what each one means. */
#include "gnu.h"

/* As gomp-constants.h has them. */
enum { TASK_HAS_DEPENDENCES = 8, TASK_HAS_NO_GROUP = 2048 };

typedef unsigned long long ull;

/* A signature is a macro that puts `each(type, name)` around every parameter. */
#define DECLARED(type, name) type name
#define PASSED(type, name) name
#define NO_PARAMETERS(each)
#define POINTER(each) each(void *, object)
#define TEAM(each) each(Outlined, body), each(void *, data), each(unsigned, threads)
#define PLAIN_TEAM(each) TEAM(each), each(unsigned, flags)
#define COUNTED_TEAM(each) TEAM(each), each(unsigned, count), each(unsigned, flags)
#define RUNTIME_TEAM(each) TEAM(each), BOUNDS(each, long), each(unsigned, flags)
#define CHUNKED_TEAM(each) TEAM(each), BOUNDS(each, long), each(long, chunk), each(unsigned, flags)

#define BOUNDS(each, type) each(type, start), each(type, end), each(type, step)
#define ULL_BOUNDS(each) each(bool, is_up), BOUNDS(each, ull)
#define NEST(each) each(unsigned, depth), each(void *, counts)
#define RANGE(each) each(void *, first), each(void *, last)
#define REDUCTIONS(each) each(void *, reductions), each(void *, memory)
#define ANY_SCHEDULE(each, type) each(long, schedule), each(type, chunk), RANGE(each), REDUCTIONS(each)
#define RUNTIME_LOOP(each) BOUNDS(each, long), RANGE(each)
#define CHUNKED_LOOP(each) BOUNDS(each, long), each(long, chunk), RANGE(each)
#define GENERAL_LOOP(each) BOUNDS(each, long), ANY_SCHEDULE(each, long)
#define RUNTIME_LOOP_ULL(each) ULL_BOUNDS(each), RANGE(each)
#define CHUNKED_LOOP_ULL(each) ULL_BOUNDS(each), each(ull, chunk), RANGE(each)
#define GENERAL_LOOP_ULL(each) ULL_BOUNDS(each), ANY_SCHEDULE(each, ull)
#define RUNTIME_NEST(each) NEST(each), RANGE(each)
#define CHUNKED_NEST(each) NEST(each), each(long, chunk), RANGE(each)
#define GENERAL_NEST(each) NEST(each), ANY_SCHEDULE(each, long)
#define RUNTIME_NEST_ULL(each) NEST(each), RANGE(each)
#define CHUNKED_NEST_ULL(each) NEST(each), each(ull, chunk), RANGE(each)
#define GENERAL_NEST_ULL(each) NEST(each), ANY_SCHEDULE(each, ull)
#define SECTIONS(each) each(unsigned, count)
#define GENERAL_SECTIONS(each) each(unsigned, count), REDUCTIONS(each)

#define TASK_DATA(each) each(Outlined, body), each(void *, data), each(AnyEntry, copy), each(long, size), each(long, alignment)
/* An older compiler passes fewer. Its flags then tell the library not to read the rest. */
#define TASK(each)                                                                                                     \
    TASK_DATA(each), each(bool, may_defer), each(unsigned, flags), each(void *, dependences), each(int, priority),     \
        each(void *, detach)
#define TASKS(each) TASK_DATA(each), each(unsigned, flags), each(unsigned long, count), each(int, priority)
#define TASKLOOP(each) TASKS(each), BOUNDS(each, long)
#define TASKLOOP_ULL(each) TASKS(each), BOUNDS(each, ull)

/* What happens around `call`, which leaves the library's answer, if there is one, in `result`. */

#define FORKS(call, construct, role)                                                                                   \
    Launch launch = {NULL, body, data, target};                                                                        \
    FORK(call, construct, role)
#define FORKS_WITH_REDUCTIONS(call)                                                                                    \
    Launch launch = {*(void **)data, body, data, target};                                                              \
    FORK(call, "parallel", "role=team")
#define FORK(call, construct, role)                                                                                    \
    opl_fork(&launch, construct, BY_CALL(role));                                                                       \
    if (launch.team)                                                                                                   \
        body = opl_serve, data = &launch;                                                                              \
    call;                                                                                                              \
    opl_join(&launch)
/* The library runs the teams of a league one after another, on the calling thread. */
#define RUNS_LEAGUE(call)                                                                                              \
    opl_begin(MARK_TEAM, PLACE_OF(body), "teams", BY_CALL("outside,role=league"), false);                              \
    call;                                                                                                              \
    opl_end(MARK_TEAM)

#define BEGINS(call, mark, construct, role)                                                                            \
    opl_begin(mark, caller, construct, BY_CALL(role), false);                                                          \
    call
#define ENDS(call, mark)                                                                                               \
    call;                                                                                                              \
    opl_end(mark)
#define WAITS_AND_ENDS(call, mark)                                                                                     \
    opl_begin_last_wait(mark);                                                                                         \
    ENDS(call, mark)
#define WAITS(call, construct, role)                                                                                   \
    opl_begin(MARK_SYNC, caller, construct, BY_CALL(role), true);                                                      \
    ENDS(call, MARK_SYNC)
#define ACQUIRES(call, construct, role)                                                                                \
    uint64_t id = opl_begin(MARK_MUTEX, caller, construct, BY_CALL(role), true);                                       \
    call;                                                                                                              \
    if (id)                                                                                                            \
        opari_py_work(id)
#define IS_COUNTED(call, construct, role)                                                                              \
    call;                                                                                                              \
    oph_count(opl_place(caller), construct, BY_CALL("count," role))
/* The thread that is to run the block gets null. The others wait in the call for its values. */
#define BEGINS_SINGLE_WITH_COPY(call)                                                                                  \
    uint64_t id = opl_begin(MARK_WORK, caller, "single", BY_CALL("role=single"), true);                                \
    call;                                                                                                              \
    if (result)                                                                                                        \
        opl_end(MARK_WORK);                                                                                            \
    else if (id)                                                                                                       \
        opari_py_work(id)

/* A task that is not deferred, by its clause or by the library's choice, awaits its dependences in the call. */
#define MAKES_TASK(call)                                                                                               \
    bool is_measured = opl_task_region(body, false);                                                                   \
    body = is_measured ? opl_stand_in(body, false) : body;                                                             \
    opari_py_task_wait wait = {0};                                                                                     \
    if (is_measured && flags & TASK_HAS_DEPENDENCES)                                                                   \
        wait = opari_py_begin_task_wait();                                                                             \
    call;                                                                                                              \
    opari_py_end_task_wait(wait)
#define MAKES_TASKS(call)                                                                                              \
    uint64_t id = opl_task_region(body, true);                                                                         \
    body = id ? opl_stand_in(body, true) : body;                                                                       \
    opari_py_open(id, OPARI_PY_PLAIN, !(flags & TASK_HAS_NO_GROUP), true);                                             \
    call;                                                                                                              \
    opari_py_close(id, true)

#define TEAM_LOOP(row, schedule, signature)                                                                            \
    row(void, GOMP_parallel_loop_##schedule, signature, FORKS, "parallel for", "role=team_loop")
#define LOOP(row, start, signature)                                                                                    \
    row(bool, GOMP_loop_##start, signature, BEGINS, MARK_WORK, "for", "role=loop")                                     \
    row(bool, GOMP_loop_ull_##start, signature##_ULL, BEGINS, MARK_WORK, "for", "role=loop")
#define SCHEDULE(row, schedule, kind) TEAM_LOOP(row, schedule, kind##_TEAM) LOOP(row, schedule##_start, kind##_LOOP)
#define SCHEDULE_WITH_ORDER(row, schedule, kind)                                                                       \
    SCHEDULE(row, schedule, kind)                                                                                      \
    LOOP(row, ordered_##schedule##_start, kind##_LOOP) LOOP(row, doacross_##schedule##_start, kind##_NEST)
#define WORKSHARING_ENDS(row, construct)                                                                               \
    row(void, GOMP_##construct##_end, NO_PARAMETERS, WAITS_AND_ENDS, MARK_WORK)                                        \
    row(bool, GOMP_##construct##_end_cancel, NO_PARAMETERS, WAITS_AND_ENDS, MARK_WORK)                                 \
    row(void, GOMP_##construct##_end_nowait, NO_PARAMETERS, ENDS, MARK_WORK)
#define EXCLUSION(row, name, signature, construct)                                                                     \
    row(void, GOMP_##name##_start, signature, ACQUIRES, construct, "role=" construct)                                  \
    row(void, GOMP_##name##_end, signature, ENDS, MARK_MUTEX)
/* For C and for Fortran. */
#define ROUTINE(row, type, name, meaning, role)                                                                        \
    row(type, name, POINTER, meaning, #name, role) row(type, name##_, POINTER, meaning, #name, role)
#define LOCK(row, lock)                                                                                                \
    ROUTINE(row, void, omp_init_##lock, IS_COUNTED, "role=lock_setup")                                                 \
    ROUTINE(row, void, omp_destroy_##lock, IS_COUNTED, "role=lock_setup")                                              \
    ROUTINE(row, void, omp_set_##lock, WAITS, "role=lock_wait")                                                        \
    ROUTINE(row, int, omp_test_##lock, IS_COUNTED, "role=lock_touch")                                                  \
    ROUTINE(row, void, omp_unset_##lock, IS_COUNTED, "role=lock_touch")

/* No call ends a plain `single`, so it is only counted. */
#define EACH_ENTRY(row)                                                                                                \
    row(void, GOMP_parallel, PLAIN_TEAM, FORKS, "parallel", "role=team")                                               \
    row(unsigned, GOMP_parallel_reductions, PLAIN_TEAM, FORKS_WITH_REDUCTIONS)                                         \
    row(void, GOMP_parallel_sections, COUNTED_TEAM, FORKS, "parallel sections", "role=team_sections")                  \
    row(void, GOMP_teams_reg, COUNTED_TEAM, RUNS_LEAGUE)                                                               \
    SCHEDULE_WITH_ORDER(row, static, CHUNKED)                                                                          \
    SCHEDULE_WITH_ORDER(row, dynamic, CHUNKED)                                                                         \
    SCHEDULE_WITH_ORDER(row, guided, CHUNKED)                                                                          \
    SCHEDULE_WITH_ORDER(row, runtime, RUNTIME)                                                                         \
    SCHEDULE(row, nonmonotonic_dynamic, CHUNKED)                                                                       \
    SCHEDULE(row, nonmonotonic_guided, CHUNKED)                                                                        \
    SCHEDULE(row, nonmonotonic_runtime, RUNTIME)                                                                       \
    SCHEDULE(row, maybe_nonmonotonic_runtime, RUNTIME)                                                                 \
    LOOP(row, start, GENERAL_LOOP)                                                                                     \
    LOOP(row, ordered_start, GENERAL_LOOP)                                                                             \
    LOOP(row, doacross_start, GENERAL_NEST)                                                                            \
    WORKSHARING_ENDS(row, loop)                                                                                        \
    row(unsigned, GOMP_sections_start, SECTIONS, BEGINS, MARK_WORK, "sections", "role=sections")                       \
    row(unsigned, GOMP_sections2_start, GENERAL_SECTIONS, BEGINS, MARK_WORK, "sections", "role=sections")              \
    WORKSHARING_ENDS(row, sections)                                                                                    \
    row(bool, GOMP_single_start, NO_PARAMETERS, IS_COUNTED, "single", "role=code")                                     \
    row(pointer, GOMP_single_copy_start, NO_PARAMETERS, BEGINS_SINGLE_WITH_COPY)                                       \
    row(void, GOMP_single_copy_end, POINTER, WAITS_AND_ENDS, MARK_WORK)                                                \
    row(void, GOMP_barrier, NO_PARAMETERS, WAITS, "barrier", "role=barrier")                                           \
    row(bool, GOMP_barrier_cancel, NO_PARAMETERS, WAITS, "barrier", "role=barrier")                                    \
    EXCLUSION(row, critical, NO_PARAMETERS, "critical")                                                                \
    EXCLUSION(row, critical_name, POINTER, "critical")                                                                 \
    EXCLUSION(row, ordered, NO_PARAMETERS, "ordered")                                                                  \
    EXCLUSION(row, atomic, NO_PARAMETERS, "atomic")                                                                    \
    row(void, GOMP_task, TASK, MAKES_TASK)                                                                             \
    row(void, GOMP_taskloop, TASKLOOP, MAKES_TASKS)                                                                    \
    row(void, GOMP_taskloop_ull, TASKLOOP_ULL, MAKES_TASKS)                                                            \
    row(void, GOMP_taskwait, NO_PARAMETERS, WAITS, "taskwait", "role=taskwait")                                        \
    row(void, GOMP_taskwait_depend, POINTER, WAITS, "taskwait", "role=taskwait")                                       \
    row(void, GOMP_taskyield, NO_PARAMETERS, IS_COUNTED, "taskyield", "role=code")                                     \
    row(void, GOMP_taskgroup_start, NO_PARAMETERS, BEGINS, MARK_SYNC, "taskgroup", "role=taskgroup")                   \
    row(void, GOMP_taskgroup_end, NO_PARAMETERS, WAITS_AND_ENDS, MARK_SYNC)                                            \
    LOCK(row, lock)                                                                                                    \
    LOCK(row, nest_lock)

/* The stubs. */

typedef void *pointer;
#define KEEP_void
#define KEEP_bool bool result =
#define KEEP_int int result =
#define KEEP_unsigned unsigned result =
#define KEEP_pointer pointer result =
#define GIVE_void
#define GIVE_bool return result
#define GIVE_int return result
#define GIVE_unsigned return result
#define GIVE_pointer return result

/* These leave out the comma ahead of an empty list. */
#define AND(...) AND_ANY(__VA_ARGS__)
#define AND_ANY(...) __VA_OPT__(,) __VA_ARGS__

#define STUB(number, type, name, signature)                                                                            \
    static type name##_##number(signature(DECLARED))                                                                   \
    {                                                                                                                  \
        return measured_##name(&name##_targets[number], __builtin_return_address(0) AND(signature(PASSED)));           \
    }
#define STUB_NAME(number, name) (AnyEntry)name##_##number,
#define EACH_TARGET(make, ...)                                                                                         \
    make(0, __VA_ARGS__) make(1, __VA_ARGS__) make(2, __VA_ARGS__) make(3, __VA_ARGS__)                                \
    make(4, __VA_ARGS__) make(5, __VA_ARGS__) make(6, __VA_ARGS__) make(7, __VA_ARGS__)

#define DEFINE_ENTRY(type, name, signature, meaning, ...)                                                              \
    static Target name##_targets[TARGETS];                                                                             \
    static COLD type measured_##name(const Target *target, const void *caller AND(signature(DECLARED)))                \
    {                                                                                                                  \
        meaning(KEEP_##type((type(*)(signature(DECLARED)))target->function)(signature(PASSED)), ##__VA_ARGS__);        \
        GIVE_##type;                                                                                                   \
    }                                                                                                                  \
    EACH_TARGET(STUB, type, name, signature)
#define LIST_ENTRY(type, name, ...) {#name, name##_targets, {EACH_TARGET(STUB_NAME, name)}},

EACH_ENTRY(DEFINE_ENTRY)

const Measuring opari_py_measuring = {
    (const Entry[]){EACH_ENTRY(LIST_ENTRY){NULL}}, opari_py_forget_addresses, opari_py_warn};
