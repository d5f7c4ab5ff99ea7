/* Logs the making of a task under GCC's library, and gives the task a token by which its run is known.
 *
 * The library copies a task's data, so the token goes in a label ahead of that data.
 */
#include "gnu_task_log.h"
#include "steps.h"

/* As gomp-constants.h has them. */
enum { GNU_FINAL = 2, GNU_DEPEND = 8, GNU_DETACH = 1 << 13, GNU_DEPEND_IN = 1, GNU_DEPEND_MUTEX = 4 };

/* The library hands a task over under its own lock, which no sanitizer can see. */
__attribute__((no_sanitize_thread)) static void run_labelled(void *block)
{
    const GnuLabel *label = block;
    if (may_log_tasks())
        opy_log(STEP_RUN, label->token);
    label->body((char *)block + label->offset);
    opy_log(STEP_RETURN, 0);
}

static void copy_labelled(void *block, void *source)
{
    const GnuLabel *label = source;
    *(GnuLabel *)block = *label;
    label->copy((char *)block + label->offset, label->data);
}

/* The list has those that write first. Its longer form begins with 0, and ends in depend objects. */
static void log_dependences(void **list)
{
    bool is_long = !list[0];
    uintptr_t count = (uintptr_t)list[is_long], writers = (uintptr_t)list[is_long + 1];
    uintptr_t exclusive = is_long ? writers + (uintptr_t)list[3] : writers;
    uintptr_t plain = is_long ? exclusive + (uintptr_t)list[4] : count;
    for (uintptr_t i = 0; i < count; i++) {
        void **item = list[i + (is_long ? 5 : 2)];
        uintptr_t type = i < plain ? 0 : (uintptr_t)item[1];
        bool reads = i < plain ? i >= exclusive : type == GNU_DEPEND_IN;
        bool excludes = i < plain ? i >= writers : type == GNU_DEPEND_MUTEX;
        opy_log(reads ? STEP_READS : excludes ? STEP_EXCLUDES : STEP_WRITES, (uintptr_t)(i < plain ? item : item[0]));
    }
}

/* A copy function makes the library run a task that it would otherwise cancel, so none is added where there was none. */
void opy_label_gnu_task(GnuTaskData *task, GnuRoom *room, bool may_defer, unsigned flags, void **depend)
{
    long alignment = task->alignment > (long)_Alignof(GnuLabel) ? task->alignment : (long)_Alignof(GnuLabel);
    long offset = ((long)sizeof(GnuLabel) + alignment - 1) / alignment * alignment;
    bool fits = task->copy || (alignment <= (long)_Alignof(GnuRoom) && offset + task->size <= (long)sizeof *room);
    /* For a detached task the library writes into the first word of the data. */
    bool is_labelled = fits && !(flags & GNU_DETACH);
    uint64_t token = opy_new_task_token();
    opy_log(STEP_CREATE, token);
    if (!is_labelled || !may_defer || flags & GNU_FINAL)
        opy_log(STEP_TRAITS, !is_labelled * TASK_UNLABELLED | !may_defer * TASK_UNDEFERRED |
                                 (flags & GNU_FINAL ? TASK_FINAL : 0));
    if (flags & GNU_DEPEND)
        log_dependences(depend);
    if (!is_labelled)
        return;
    room->label = (GnuLabel){task->body, task->copy, task->data, token, offset};
    if (!task->copy && task->size)
        memcpy(room->bytes + offset, task->data, (size_t)task->size);
    *task = (GnuTaskData){run_labelled, room, task->copy ? copy_labelled : NULL, offset + task->size, alignment};
}
