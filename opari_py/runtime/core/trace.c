/* The event trace. A thread's buffer is a mapped chunk of the trace file, so a kill loses nothing. */
#include "frames.h"
#include "packing.h"
#include "store.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define DEFAULT_BUFFER_KIB 512
#define DEFAULT_LIMIT_MIB 256
/* Room for the events that may come before the next good moment to flush. */
#define RESERVE 128

void opy_configure_trace(void)
{
    uint64_t wanted = 0, kibibytes = DEFAULT_BUFFER_KIB, page = (uint64_t)sysconf(_SC_PAGESIZE);
    opy_setting("OPARI_PY_TRACE", 0, 1, "1 or 0", &wanted);
    if (wanted) {
        opy_setting("OPARI_PY_TRACE_BUFFER", 4, 1 << 16, "KiB for each thread, from 4 to 65536", &kibibytes);
        opy_core->chunk_size = (uint32_t)((kibibytes * 1024 + page - 1) / page * page);
        uint64_t mebibytes = DEFAULT_LIMIT_MIB;
        opy_setting("OPARI_PY_TRACE_LIMIT", 0, 1 << 30, "MiB for each process, or 0 for no limit", &mebibytes);
        opy_core->trace_limit = mebibytes << 20;
    }
}

static void lose_trace(int error)
{
    opy_lose(LOST_TRACE);
    opy_warn_unwritable(error);
}

void opy_open_trace(void)
{
    Recording *recording = &opy_core->recording;
    if (!opy_core->chunk_size || !*recording->file)
        return;
    int stem = (int)(strlen(recording->file) - strlen("profile"));
    snprintf(recording->trace_file, sizeof recording->trace_file, "%.*strace", stem, recording->file);
    int error = opari_py_use_file(recording->trace_file, O_WRONLY | O_CREAT | O_EXCL, NULL, NULL);
    if (error)
        lose_trace(error);
    else
        recording->header->chunk_size = opy_core->chunk_size;
}

/* Returns the offset in the file. */
static uint64_t reserve_in_trace(uint64_t size, uint64_t alignment)
{
    uint64_t *used = &opy_core->recording.trace_size, before = LOAD(*used), offset;
    do
        offset = (before + alignment - 1) & -alignment;
    while (!__atomic_compare_exchange_n(used, &before, offset + size, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return offset;
}

static void cut_trace(Thread *thread, int error)
{
    thread->buffer = NULL;
    thread->cell->trace_cut = CUT_BY_ERROR;
    lose_trace(error);
}

/* Where the file system cannot map, the buffer is written at the end. */
static Chunk *stand_in_buffer(uint64_t offset)
{
    Recording *recording = &opy_core->recording;
    Extent *extent = opari_py_allocate(sizeof *extent);
    char *start = extent ? opari_py_allocate(opy_core->chunk_size) : NULL;
    if (start) {
        opari_py_lock(&recording->lock);
        *extent = (Extent){recording->unmapped_buffers, start, offset, opy_core->chunk_size};
        recording->unmapped_buffers = extent;
        opari_py_unlock(&recording->lock);
    }
    return (Chunk *)start;
}

void opy_write_buffers(void)
{
    for (const Extent *extent = opy_core->recording.unmapped_buffers; extent; extent = extent->next) {
        int error = opy_write_at(opy_core->recording.trace_file, extent->start, extent->size, extent->offset);
        if (error)
            lose_trace(error);
    }
}

void opy_start_tracing(Thread *thread)
{
    uint32_t size = opy_core->recording.header->chunk_size;
    if (!size || thread->buffer || thread->cell->trace_cut)
        return;
    int error;
    uint64_t offset = reserve_in_trace(size, (uint64_t)sysconf(_SC_PAGESIZE));
    Chunk *buffer = opy_map_new(opy_core->recording.trace_file, size, offset, &error);
    if (!buffer && (error || !(buffer = stand_in_buffer(offset)))) {
        cut_trace(thread, error ? error : ENOMEM);
        return;
    }
    /* Takes the page faults now, outside any region. */
    for (uint32_t at = 0; at < size; at += 4096)
        ((volatile char *)buffer)[at] = 0;
    *buffer = (Chunk){.tag = TAG_BUFFER, .thread = thread->index};
    /* One to spare, in case a signal handler takes the room that a probe has just seen. */
    thread->capacity = (size - (uint32_t)sizeof *buffer) / sizeof(Event) - 1;
    thread->flush_from = thread->capacity - RESERVE;
    thread->cell->chunks = 1;
    thread->buffer = buffer;
}

static bool is_past_limit(uint64_t size)
{
    uint64_t packed = __atomic_add_fetch(&opy_core->recording.packed_size, size, __ATOMIC_RELAXED);
    return opy_core->trace_limit && packed > opy_core->trace_limit;
}

/* Until the sequence number moves on, the buffer outranks its block, which a kill may have left half written. */
static void write_block(Thread *thread)
{
    Chunk *buffer = thread->buffer;
    Block *block = opy_pack(buffer, thread->packing_room);
    uint64_t size = sizeof *block + block->size;
    if (is_past_limit(size)) {
        thread->buffer = NULL;
        thread->cell->trace_cut = CUT_BY_LIMIT;
        return;
    }
    int error = opy_write_at(opy_core->recording.trace_file, block, size, reserve_in_trace(size, BLOCK_ALIGNMENT));
    if (error) {
        cut_trace(thread, error);
        return;
    }
    STORE(buffer->count, 0);
    STORE(buffer->sequence, buffer->sequence + 1);
    thread->cell->chunks++;
}

COLD void opy_make_room(Thread *thread)
{
    opari_py_saved saved = opari_py_save();
    if (thread->packing_room || (thread->packing_room = opari_py_allocate(opy_packing_room(thread->capacity + 1))))
        write_block(thread);
    else
        cut_trace(thread, ENOMEM);
    opari_py_restore(saved);
}

/* Empties the buffer, and takes the time that this takes out of every open region. */
COLD void opy_flush(Thread *thread)
{
    uint64_t start = charge(thread, read_clock());
    opy_make_room(thread);
    if (!thread->buffer)
        return;
    Recording *recording = &opy_core->recording;
    opari_py_saved saved = opy_lock_recording();
    opy_calibrate(recording->header);
    opy_unlock_recording(saved);
    uint64_t end = read_clock(), length = end > start ? end - start : 0;
    thread->cell->last += length;
    thread->cell->flush_time += length;
    for (Frame *frame = thread->top; frame->kind != FRAME_ROOT; frame--) {
        frame->start += length;
        if (frame->outermost)
            frame->node->opened += length;
    }
    opy_trace_event(thread, &(opari_py_event){.kind = EVENT_FLUSH, .token = length}, start);
}

/* Payloads that would hold only zeros are left off the end. */
void opy_trace_event(Thread *thread, const opari_py_event *event, uint64_t time)
{
    if (thread->buffer->count + 1 + MOST_PAYLOADS > thread->capacity)
        opy_make_room(thread);
    Chunk *buffer = thread->buffer;
    if (!buffer)
        return;
    Event *records = &buffer->events[buffer->count];
    records[0] = (Event){.time = time, .subject = event->subject, .kind = event->kind, .detail = event->detail};
    records[1] = (Event){.time = event->token, .subject = (uint32_t)event->peer, .kind = EVENT_PAYLOAD};
    records[2] = (Event){.time = event->size, .subject = (uint32_t)event->tag, .kind = EVENT_PAYLOAD};
    records[3] = (Event){.time = event->begin, .kind = EVENT_PAYLOAD};
    records[4] = (Event){.time = event->end, .kind = EVENT_PAYLOAD};
    uint32_t last = MOST_PAYLOADS;
    while (last && !records[last].time && !records[last].subject)
        last--;
    __atomic_signal_fence(__ATOMIC_RELEASE);
    buffer->count += last + 1;
}

int opari_py_tracing(void)
{
    Thread *thread = opy_local.thread ? opy_local.thread : opy_adopt_thread(-1);
    return thread && thread->buffer;
}

void opari_py_trace(const opari_py_event *event)
{
    Thread *thread = claim_caller();
    if (!thread)
        return;
    if (!event->with_last)
        flush_if_due(thread);
    if (thread->buffer && !LOAD(opy_core->off))
        opy_trace_event(thread, event, event->with_last ? thread->cell->last : charge(thread, read_clock()));
    release(thread);
}
