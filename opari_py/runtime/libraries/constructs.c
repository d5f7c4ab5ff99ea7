/* What is recorded on either side of the library's calls. */
#include "gnu.h"

const bool opl_mixes_with_probes = true;

static LoadedSegment own_code;

static void drop_marks(void)
{
    oph_drop_marks(NULL);
}

__attribute__((constructor)) static void prepare_constructs(void)
{
    static opari_py_thread_hooks hooks = {.end = drop_marks};
    own_code = opy_segment_at((const void *)(uintptr_t)drop_marks);
    opari_py_add_thread_hooks(&hooks);
}

bool opl_is_in_stub(const void *address)
{
    return is_in_shared_library(&own_code, address);
}

void opl_fork(Launch *launch, const char *construct, const char *flags)
{
    launch->id = oph_region_of(OPARI_PY_TEAM, PLACE_OF(launch->body), construct, flags);
    launch->team = launch->id ? opari_py_team_fork(launch->id, NULL) : NULL;
    /* Also for a team that its probes measure, whose calls must not end a construct around it. */
    oph_push((Mark){MARK_MEMBER, .address = PLACE_OF(launch->body)});
}

void opl_serve(void *argument)
{
    const Launch *launch = argument;
    opari_py_team_begin(launch->team, launch->id, launch->library->thread_number(), launch->library->team_size());
    oph_push((Mark){MARK_MEMBER, .address = PLACE_OF(launch->body)});
    launch->body(launch->data);
    oph_pop(MARK_MEMBER, ANY_KEY);
    opari_py_arrive(launch->id);
}

void opl_join(const Launch *launch)
{
    oph_pop(MARK_MEMBER, ANY_KEY);
    if (launch->team)
        opari_py_join(launch->id);
}

/* A call that ends the block of a team or a task may be compiled as a jump. It then has the place of that block. */
const void *opl_place(const void *return_address)
{
    if (LIKELY(!opl_is_in_stub(return_address)))
        return return_address;
    const Mark *block = oph_find(MARK_TASK, ANY_KEY) ?: oph_find(MARK_MEMBER, ANY_KEY);
    return block ? block->address : NULL;
}

uint64_t opl_begin(MarkKind kind, const void *place, const char *construct, const char *flags, bool waiting)
{
    Mark mark = {kind, .id = oph_region(opl_place(place), construct, flags)};
    opari_py_open(mark.id, OPARI_PY_PLAIN, waiting, true);
    oph_push(mark);
    return mark.id;
}

void opl_begin_last_wait(MarkKind kind)
{
    const Mark *mark = oph_find(kind, ANY_KEY);
    if (mark && mark->id)
        opari_py_wait(mark->id);
}

/* There is no mark for the loop of a combined construct, which begins with its team. */
void opl_end(MarkKind kind)
{
    opari_py_close(oph_pop(kind, ANY_KEY).id, true);
}
