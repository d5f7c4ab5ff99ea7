/* The log from which a reader rebuilds the graph of a team's tasks. It ends for good where it would cost too much. */
#include "steps.h"
#include "frames.h"

/* For each thread. Beyond the first, it may enter one region in so many nanoseconds. The making of tasks does not count,
 * since long tasks too are made in a burst. */
#define FREE_ENTRIES 1024
#define NS_PER_ENTRY 16000
/* For each process: 768 KiB, and 4 MiB in a program that was built with `wrap --iterations`. */
#define MOST_CELLS 6144
#define MOST_CELLS_ON_REQUEST 32768

void opy_choose_way(Thread *thread)
{
    thread->notes_steps = thread->log.is_open || (thread->loop && thread->loop->depth);
    thread->takes_long_way = thread->reads_counters || thread->marks_ranges || thread->sampler || thread->has_untied ||
                             thread->notes_steps;
}

static bool log_has_room(const Thread *thread, uint64_t now)
{
    uint64_t entries = thread->log.entries, cells = __atomic_add_fetch(&opy_core->logged_cells, 1, __ATOMIC_RELAXED);
    if (LOAD(opy_core->wants_long_log))
        return cells <= MOST_CELLS_ON_REQUEST;
    return cells <= MOST_CELLS && is_recording_rank() &&
           (entries < FREE_ENTRIES || now - thread->log.began >= opy_ticks_in((entries - FREE_ENTRIES) * NS_PER_ENTRY));
}

static void close_log(Thread *thread)
{
    thread->log.is_open = false;
    opy_choose_way(thread);
}

static StepsCell *cell_with_room(Thread *thread, uint64_t now)
{
    StepsCell *cell = thread->log.cell;
    if (cell && cell->count < STEPS_IN_CELL)
        return cell;
    uint32_t index;
    if (!(cell = log_has_room(thread, now) ? opy_thread_cell(thread, &index) : NULL)) {
        STORE(opy_core->log_is_full, true);
        return NULL;
    }
    cell->thread = thread->index;
    STORE(cell->tag, TAG_STEPS);
    return thread->log.cell = cell;
}

static void append_step(Thread *thread, StepKind kind, uint64_t value, uint64_t now)
{
    StepsCell *cell = LOAD(opy_core->log_is_full) ? NULL : cell_with_room(thread, now);
    if (!cell) {
        if (thread->log.cell)
            thread->log.cell->is_cut = true;
        close_log(thread);
        return;
    }
    if (!thread->log.count++)
        thread->log.began = now;
    thread->log.entries += kind == STEP_ENTER || kind == STEP_PIECE;
    cell->steps[cell->count] = (LoggedStep){now, value << 8 | (uint64_t)kind << 1 | thread->top->waiting};
    STORE(cell->count, cell->count + 1);
}

/* After a change of state. `left_path` is that of a frame that has just been closed. */
COLD void opy_note_step(Thread *thread, StepKind kind, uint32_t left_path)
{
    if (thread->loop && thread->loop->depth)
        opy_note_loop_step(thread);
    if (!thread->log.is_open)
        return;
    if (kind != STEP_SWITCH && thread->top[kind == STEP_EXIT].kind == FRAME_ITERATION)
        kind = kind == STEP_EXIT ? STEP_PIECE_END : STEP_PIECE;
    append_step(thread, kind, (uint64_t)left_path << STEP_PATH_BITS | thread->top->path, thread->cell->last);
    if (kind == STEP_EXIT && (size_t)(thread->top - thread->frames) < thread->log.team_depth)
        close_log(thread);
}

static size_t outermost_team_depth(const Thread *thread)
{
    for (const Frame *frame = thread->frames; frame <= thread->top; frame++) {
        if (KIND(frame->kind) & TEAM_KINDS)
            return (size_t)(frame - thread->frames);
    }
    return 0;
}

COLD bool opy_begin_logging(void)
{
    Thread *thread = LOAD(opy_core->off) || LOAD(opy_core->log_is_full) ? NULL : claim_caller();
    if (!thread)
        return false;
    if (!thread->log.is_open && (thread->team || thread->seat) &&
        (thread->log.team_depth = outermost_team_depth(thread))) {
        thread->log.is_open = true;
        opy_choose_way(thread);
        append_step(thread, STEP_OPEN, thread->top->path, read_clock());
    }
    release(thread);
    return thread->log.is_open;
}

void opy_log(StepKind kind, uint64_t value)
{
    Thread *thread = opy_local.thread;
    if (thread && thread->log.is_open && claim(thread)) {
        append_step(thread, kind, value, read_clock());
        release(thread);
    }
}

/* No other task of the process has it. */
uint64_t opy_new_task_token(void)
{
    return (uint64_t)opy_local.thread->index << STEP_PATH_BITS | opy_local.thread->log.count;
}
