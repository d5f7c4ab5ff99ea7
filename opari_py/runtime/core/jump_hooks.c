/* Hooks for the C library's ways of leaving a function without its exit probe: longjmp, and switching fibers.
 *
 * Each ends in a tail call, so the library saves and checks what it would without them.
 */
#include "frames.h"
#include "hooks.h"

#include <setjmp.h>
#include <ucontext.h>

/* glibc hides the stack pointer in a jmp_buf under a secret of the process. This leaves only that to cancel out. */
#if defined(__GLIBC__) && defined(__x86_64__) && defined(__LP64__)
#define MASKED_STACK(buffer) ((uint64_t)(buffer)->__jmpbuf[6] >> 17 | (uint64_t)(buffer)->__jmpbuf[6] << 47)
#define READ_STACK_POINTER "mov %%rsp, %0"
#elif defined(__GLIBC__) && defined(__aarch64__)
#define MASKED_STACK(buffer) ((uint64_t)(buffer)->__jmpbuf[13])
#define READ_STACK_POINTER "mov %0, sp"
#endif
/* A target further up than this is on another stack, or has been misread. */
#define LARGEST_STACK (UINT64_C(1) << 32)

/* Closes the regions that were opened by code between here and the jump's target. */
static COLD void leave_jumped_regions(struct __jmp_buf_tag *target)
{
#ifdef MASKED_STACK
    jmp_buf own;
    uintptr_t here;
    (void)_setjmp(own);
    __asm__ volatile(READ_STACK_POINTER : "=r"(here));
    uintptr_t there = (uintptr_t)(MASKED_STACK(own) ^ MASKED_STACK(target)) ^ here;
    Thread *thread = opy_local.thread && there - here < LARGEST_STACK ? claim_caller() : NULL;
    if (!thread)
        return;
    for (uint64_t now = read_clock(); here < thread->top->caller && thread->top->caller < there;)
        close_frame(thread, now);
    release(thread);
#else
    (void)target;
#endif
}

#define JUMP(name)                                                                                                     \
    static void (*real_##name)(struct __jmp_buf_tag *, int);                                                           \
    static void hook_##name(struct __jmp_buf_tag *target, int value)                                                   \
    {                                                                                                                  \
        leave_jumped_regions(target);                                                                                  \
        real_##name(target, value);                                                                                    \
    }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)

/* The regions of a fiber nest in those of the one that switched to it, until it switches back. They are then closed,
 * and opened again when it next runs, on whichever thread. A fiber is known by the address of its context. */
typedef struct Fiber {
    struct Fiber *below;
    Thread *thread; /* while it is among those below that thread's running fiber */
    size_t depth;   /* of the thread's stack of regions when it switched away */
    struct SuspendedRegion {
        uint64_t id;
        uintptr_t caller;
    } *regions;
    size_t count, capacity;
} Fiber;

static Fiber *fiber_at(Thread *thread, const void *context)
{
    Fiber *fiber = opari_py_table_get(&thread->fibers, (uintptr_t)context, 0);
    if (fiber)
        return fiber;
    opari_py_table *fibers = &opy_core->recording.fibers;
    opari_py_saved saved = opy_lock_recording();
    fiber = opari_py_table_get(fibers, (uintptr_t)context, 0);
    if (!fiber && (fiber = opari_py_allocate(sizeof *fiber)) && !opari_py_table_put(fibers, (uintptr_t)context, 0, fiber))
        fiber = NULL;
    if (fiber)
        opari_py_table_put(&thread->fibers, (uintptr_t)context, 0, fiber);
    opy_unlock_recording(saved);
    return fiber;
}

/* Closes the plain regions above `depth`, and keeps them for the fiber if there is one. */
static void suspend_fiber(Thread *thread, Fiber *fiber, size_t depth)
{
    size_t count = 0;
    while ((size_t)(thread->top - thread->frames) - count > depth && (thread->top - count)->kind == FRAME_PLAIN)
        count++;
    if (fiber && count > fiber->capacity) {
        fiber->regions = opari_py_allocate(2 * count * sizeof *fiber->regions);
        fiber->capacity = fiber->regions ? 2 * count : 0;
    }
    if (fiber)
        fiber->count = fiber->capacity ? count : 0;
    for (uint64_t now = read_clock(); count--; close_frame(thread, now)) {
        if (fiber && fiber->count)
            fiber->regions[count] = (struct SuspendedRegion){thread->top->id, thread->top->caller};
        thread->top->whole = false;
    }
}

static void resume_fiber(Thread *thread, Fiber *fiber)
{
    for (size_t i = 0; i < fiber->count; i++) {
        Frame *frame = open_region(thread, fiber->regions[i].id, NO_TEXT, FRAME_PLAIN, false, false);
        if (frame)
            frame->caller = fiber->regions[i].caller;
    }
    fiber->count = 0;
}

static Fiber *pop_fiber(Thread *thread)
{
    Fiber *fiber = thread->fiber_below;
    thread->fiber_below = fiber->below;
    fiber->thread = NULL;
    return fiber;
}

/* `saved` is null if the running fiber is given up. */
static COLD void switch_fibers(const void *saved, const void *target)
{
    Thread *thread = opy_local.thread ? claim_caller() : NULL;
    if (!thread)
        return;
    Fiber *from = saved ? fiber_at(thread, saved) : NULL, *to = fiber_at(thread, target);
    /* A fiber that returns to its uc_link does so unseen, and leaves the one below it running. */
    while (from && from->thread == thread)
        pop_fiber(thread);
    if (to && to->thread == thread) {
        for (; to->thread; from = pop_fiber(thread))
            suspend_fiber(thread, from, thread->fiber_below->depth);
    } else if (to) {
        if (from && !from->thread) {
            from->below = thread->fiber_below;
            from->thread = thread;
            from->depth = (size_t)(thread->top - thread->frames);
            from->count = 0;
            thread->fiber_below = from;
        }
        resume_fiber(thread, to);
    }
    release(thread);
}

HOOK(int, swapcontext, (ucontext_t *saved, const ucontext_t *target))
{
    switch_fibers(saved, target);
    return REAL(swapcontext)(saved, target);
}

HOOK(int, setcontext, (const ucontext_t *target))
{
    switch_fibers(NULL, target);
    return REAL(setcontext)(target);
}

const Hook *opy_jump_hooks(void)
{
    static const Hook hooks[] = {
        HOOK_ROW(longjmp),     HOOK_ROW(_longjmp),   HOOK_ROW(siglongjmp), HOOK_ROW(__longjmp_chk),
        HOOK_ROW(swapcontext), HOOK_ROW(setcontext), {NULL, NULL, NULL},
    };
    return hooks;
}
