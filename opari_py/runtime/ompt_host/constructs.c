/* Teams, worksharing and the waits that close them. */
#include "host.h"

/* In a parallel region's data, in place of a team. */
#define SEALED_TEAM ((void *)1)

/* The construct whose closing barrier may come next. That is reported only after the construct's end. */
static __thread uint64_t last_work;

static void on_parallel_begin(ToolData *task, const void *frame, ToolData *parallel, unsigned size, int flags,
                              const void *return_address)
{
    Mark mark = {MARK_TEAM, .address = return_address, .seals = flags & PARALLEL_LEAGUE};
    const Mark *outer = oph_innermost();
    /* LLVM's library forks a team of helpers for itself. */
    bool is_librarys = oph_is_in_library(return_address) && !(outer && outer->id);
    opari_py_team *team = NULL;
    if (mark.seals)
        opari_py_open(mark.id = oph_region_of(OPARI_PY_TEAM, return_address, "teams", "outside,role=league"),
                      OPARI_PY_PLAIN, false, true);
    else if (!is_librarys && (mark.id = oph_region_of(OPARI_PY_TEAM, return_address, "parallel", "role=team")))
        team = opari_py_team_fork(mark.id, NULL);
    /* A team that its probes measure may still call code that has none. */
    parallel->pointer = team ? team : mark.seals || is_librarys || oph_is_sealed() ? SEALED_TEAM : NULL;
    oph_push(mark);
}

static void on_parallel_end(ToolData *parallel, ToolData *task, int flags, const void *return_address)
{
    Mark mark = oph_pop(MARK_TEAM, ANY_KEY);
    last_work = 0;
    if (mark.seals)
        opari_py_close(mark.id, true);
    else if (mark.id)
        opari_py_join(mark.id);
}

/* A member's end may be reported long after the join, so only its mark ends there. */
static void on_implicit_task(int endpoint, ToolData *parallel, ToolData *task, unsigned size, unsigned index, int flags)
{
    last_work = 0;
    if (endpoint == SCOPE_END) {
        oph_pop(MARK_MEMBER, ANY_KEY);
        return;
    }
    opari_py_team *team = parallel ? parallel->pointer : NULL;
    const Mark *fork = oph_innermost();
    Mark mark = {MARK_MEMBER, .address = fork ? fork->address : NULL, .seals = team == SEALED_TEAM};
    if (team && !mark.seals)
        opari_py_team_begin(team, mark.id = opari_py_team_region(team), (int)index, (int)size);
    oph_push(mark);
}

static uint64_t work_region(int kind, const void *return_address)
{
    switch (kind) {
    case WORK_SECTIONS:
        return oph_region(return_address, "sections", "role=sections");
    case WORK_SINGLE_EXECUTOR:
    case WORK_SINGLE_OTHER:
        return oph_region(return_address, "single", "role=single");
    case WORK_WORKSHARE:
        return oph_region(return_address, "workshare", "role=workshare");
    case WORK_DISTRIBUTE:
        return oph_region(return_address, "distribute", "role=code");
    case WORK_TASKLOOP:
        return oph_region(return_address, "taskloop", "role=taskloop");
    case WORK_SCOPE:
        return oph_region(return_address, "scope", "role=worksharing");
    default:
        return oph_region(return_address, "for", "role=loop");
    }
}

static void on_work(int kind, int endpoint, ToolData *parallel, ToolData *task, uint64_t count,
                    const void *return_address)
{
    /* A `single` in GCC's code, whose end the library never learns. The stub has counted it. */
    if (opl_is_in_stub && opl_is_in_stub(return_address)) {
        last_work = 0;
        return;
    }
    if (endpoint & SCOPE_BEGIN) {
        /* LLVM gives a taskloop an address in its own code. */
        if (kind == WORK_TASKLOOP && oph_is_in_library(return_address))
            return_address = oph_caller_of_library();
        Mark mark = {MARK_WORK, .key = (uint64_t)kind, .id = work_region(kind, return_address)};
        opari_py_open(mark.id, OPARI_PY_PLAIN, false, true);
        oph_push(mark);
    }
    if (endpoint & SCOPE_END) {
        /* The kind of a loop's end need not be that of its beginning. */
        uint64_t id = oph_pop(MARK_WORK, ANY_KEY).id;
        opari_py_close(id, false);
        last_work = kind == WORK_TASKLOOP ? 0 : id;
    }
}

static void on_masked(int endpoint, ToolData *parallel, ToolData *task, const void *return_address)
{
    if (endpoint & SCOPE_BEGIN) {
        Mark mark = {MARK_WORK, .id = oph_region_of(OPARI_PY_UNANNOUNCED, return_address, "masked", "role=masked")};
        opari_py_open(mark.id, OPARI_PY_PLAIN, false, true);
        oph_push(mark);
    }
    if (endpoint & SCOPE_END)
        opari_py_close(oph_pop(MARK_WORK, ANY_KEY).id, true);
}

/* Before OpenMP 5.1 the implicit barriers were of one kind. A team's has its fork's address, or none. */
static int barrier_kind(int kind, const void *return_address)
{
    if (kind != SYNC_REGION_BARRIER_IMPLICIT)
        return kind;
    const Mark *member = oph_find(MARK_MEMBER, ANY_KEY);
    bool ends_team = !return_address || (member && member->address == return_address);
    return ends_team ? SYNC_REGION_BARRIER_IMPLICIT_PARALLEL : SYNC_REGION_BARRIER_IMPLICIT_WORKSHARE;
}

static void begin_sync(int kind, const void *return_address)
{
    Mark mark = {MARK_SYNC, .key = (uint64_t)kind};
    const Mark *member = oph_find(MARK_MEMBER, ANY_KEY);
    uint64_t team = member && !oph_is_sealed() ? member->id : 0;
    switch (kind) {
    case SYNC_REGION_BARRIER_IMPLICIT_PARALLEL:
        if (team)
            opari_py_arrive(team);
        break;
    case SYNC_REGION_BARRIER_IMPLICIT_WORKSHARE:
    case SYNC_REGION_BARRIER_IMPLEMENTATION:
        if (last_work)
            opari_py_open(mark.id = last_work, OPARI_PY_PLAIN, true, false);
        else if (team && member == oph_innermost() && opari_py_innermost() == team)
            opari_py_wait(mark.id = team);
        break;
    case SYNC_REGION_BARRIER:
    case SYNC_REGION_BARRIER_EXPLICIT:
        opari_py_open(mark.id = oph_region(return_address, "barrier", "role=barrier"), OPARI_PY_PLAIN, true, true);
        break;
    case SYNC_REGION_TASKWAIT:
        opari_py_open(mark.id = oph_region(return_address, "taskwait", "role=taskwait"), OPARI_PY_PLAIN, true, true);
        break;
    case SYNC_REGION_TASKGROUP:
        opari_py_open(mark.id = oph_region(return_address, "taskgroup", "role=taskgroup"), OPARI_PY_PLAIN, false, true);
        break;
    }
    last_work = 0;
    oph_push(mark);
}

static void end_sync(void)
{
    Mark mark = oph_pop(MARK_SYNC, ANY_KEY);
    const Mark *outer = oph_innermost();
    bool is_implicit =
        mark.key == SYNC_REGION_BARRIER_IMPLICIT_WORKSHARE || mark.key == SYNC_REGION_BARRIER_IMPLEMENTATION;
    if (mark.id && is_implicit && outer && outer->id == mark.id) {
        opari_py_work(mark.id);
        return;
    }
    opari_py_close(mark.id, !is_implicit);
    /* A reduction's barrier comes ahead of the closing one. */
    last_work = mark.key == SYNC_REGION_BARRIER_IMPLEMENTATION ? mark.id : 0;
}

static void on_sync_region(int kind, int endpoint, ToolData *parallel, ToolData *task, const void *return_address)
{
    if (endpoint & SCOPE_BEGIN)
        begin_sync(barrier_kind(kind, return_address), return_address);
    if (endpoint & SCOPE_END)
        end_sync();
}

static void on_sync_region_wait(int kind, int endpoint, ToolData *parallel, ToolData *task, const void *return_address)
{
    const Mark *mark = kind == SYNC_REGION_TASKGROUP ? oph_find(MARK_SYNC, SYNC_REGION_TASKGROUP) : NULL;
    if (mark && mark->id && endpoint == SCOPE_BEGIN)
        opari_py_wait(mark->id);
}

void opo_listen_to_host(Lookup lookup)
{
    oph_find_library((const void *)lookup);
    oph_listen_to_tasks();
    oph_listen_to_mutexes();
    opo_listen(CALLBACK_THREAD_END, (Routine)oph_drop_marks, SET_SOMETIMES);
    opo_listen(CALLBACK_PARALLEL_BEGIN, (Routine)on_parallel_begin, SET_ALWAYS);
    opo_listen(CALLBACK_PARALLEL_END, (Routine)on_parallel_end, SET_ALWAYS);
    opo_listen(CALLBACK_IMPLICIT_TASK, (Routine)on_implicit_task, SET_ALWAYS);
    opo_listen(CALLBACK_WORK, (Routine)on_work, SET_SOMETIMES_PAIRED);
    opo_listen(CALLBACK_MASKED, (Routine)on_masked, SET_SOMETIMES_PAIRED);
    opo_listen(CALLBACK_SYNC_REGION, (Routine)on_sync_region, SET_SOMETIMES_PAIRED);
    opo_listen(CALLBACK_SYNC_REGION_WAIT, (Routine)on_sync_region_wait, SET_SOMETIMES_PAIRED);
}
