/* What adapters tell the reader about the process: its rank, its clock, and records of their own. */
#include "frames.h"
#include "store.h"

#include <inttypes.h>
#include <stdio.h>

/* The header, with the recording started if it was not. */
static Header *started_header(void)
{
    return opy_local.thread || opy_adopt_thread(-1) ? opy_core->recording.header : NULL;
}

static void store_text(uint32_t tag, uint64_t id, const char *text, size_t length)
{
    opari_py_saved saved = opy_lock_recording();
    if (opy_core->recording.header)
        opy_store_text(tag, id, text, length);
    opy_unlock_recording(saved);
}

void opari_py_note(const char *text)
{
    Thread *thread = claim_caller();
    if (thread) {
        store_text(TAG_NOTE, 0, text, strlen(text));
        release(thread);
    }
}

void opari_py_record(const char *tag, const void *bytes, uint32_t length)
{
    Thread *thread = strspn(tag, "abcdefghijklmnopqrstuvwxyz") == 4 ? claim_caller() : NULL;
    if (thread) {
        store_text(FOUR_LETTERS(tag[0], tag[1], tag[2], tag[3]), thread->index, bytes, length);
        release(thread);
    }
}

void opari_py_note_device(const char *text)
{
    if (opari_py_attach())
        store_text(TAG_NOTE, 0, text, strlen(text));
}

void opari_py_set_rank(int32_t rank, int32_t ranks)
{
    Header *header = started_header();
    if (header) {
        header->rank = rank;
        header->ranks = ranks;
    }
}

const char *opari_py_trace_file(void)
{
    Header *header = started_header();
    return header && header->chunk_size ? opy_core->recording.trace_file : NULL;
}

uint64_t opari_py_now(void)
{
    return started_header() ? read_clock() : 0;
}

/* Counts back from now, so that an error in the rate matters only over the distance. */
uint64_t opari_py_ticks_at(uint64_t monotonic_ns)
{
    if (!started_header())
        return 0;
    uint64_t now_ns = opari_py_monotonic_ns(), now = read_clock();
    return monotonic_ns < now_ns ? now - opy_ticks_in(now_ns - monotonic_ns) : now + opy_ticks_in(monotonic_ns - now_ns);
}

void opari_py_align_clock(uint64_t ticks, uint64_t reference)
{
    char text[64];
    snprintf(text, sizeof text, "clock %" PRIu64 " %" PRIu64, ticks, reference);
    opari_py_note(text);
}
