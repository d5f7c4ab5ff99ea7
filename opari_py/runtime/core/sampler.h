/* OPARI_PY_SAMPLE: where each thread computes. docs/sampling.md says how the parts work together.
 *
 * A source (sample_sources.c) puts a thread's registers and the top of its stack in a ring. The thread's next probe
 * notes which region that was in (sample_notes.c). One helper thread (sample_collector.c) empties all rings, unwinds
 * the stacks (unwinding.c) and adds the samples up in the profile (sample_store.c).
 */
#pragma once

#include "state.h"

#include <linux/perf_event.h>

/* More than a ring can hold. */
#define MOST_NOTES 512
/* A prime, so that a loop's pattern cannot hide from the samples. */
#define FAULTS_PER_SAMPLE 251
/* By this size a page fault's record is told from the clock's. */
#define FAULT_STACK_BYTES 1024
#define DEEPEST_STACK 128

/* The words of a record, as perf_event_open(2) lays them out. The stack is followed by the count of its valid bytes. */
enum {
    WORD_HEADER,
    WORD_ADDRESS,
    WORD_TIME,
    WORD_ABI,
    WORD_REGISTERS,
#ifdef __aarch64__
    WORD_FRAME_POINTER = WORD_REGISTERS,
    WORD_LINK,
    WORD_STACK_POINTER,
    WORD_STACK_BYTES,
#else
    WORD_FRAME_POINTER = WORD_REGISTERS + 6,
    WORD_STACK_POINTER,
    WORD_STACK_BYTES = WORD_REGISTERS + SNAPSHOT_REGISTERS,
#endif
    WORD_STACK,
};

/* What the thread was in when the record at `position` was taken, and what the other threads did. */
typedef struct {
    uint64_t position;
    uint32_t path;
    uint8_t state;
    bool is_serial, is_dropped;
    uint16_t working, at_barrier, at_lock;
} SampleNote;

/* Records are never freed, but used again. */
typedef struct Sampler {
    struct perf_event_mmap_page *ring; /* null while the record is free */
    uint64_t noted;                    /* the thread's probes have seen the ring up to here */
    Thread *thread;
    uint64_t *words;
    uint64_t word_mask, stack_bytes;
    int faults, timer; /* a descriptor and an id, or -1 */
    bool is_taken, is_main, is_timed, has_ended;
    struct Sampler *next;
    uint64_t notes_written;
    _Alignas(CELL_SIZE) uint64_t notes_read;
    SampleNote notes[MOST_NOTES];
} Sampler;

typedef struct {
    const Sampler *sampler;
    uint64_t position;
} RingRecord;

HOT uint64_t record_word(RingRecord record, uint64_t index)
{
    return record.sampler->words[(record.position / sizeof(uint64_t) + index) & record.sampler->word_mask];
}

HOT struct perf_event_header record_header(RingRecord record)
{
    struct perf_event_header header;
    memcpy(&header, &(uint64_t){record_word(record, WORD_HEADER)}, sizeof header);
    return header;
}

HOT bool has_new_samples(const Sampler *sampler)
{
    return LOAD(sampler->ring->data_head) != sampler->noted;
}

/* `module` is a cell, or 0 for code that was made at run time. */
typedef struct {
    uint32_t module;
    uint64_t offset;
} CodePlace;
/* Innermost first. */
typedef struct {
    CodePlace places[DEEPEST_STACK];
    unsigned depth;
    bool is_cut;
} CallStack;
typedef enum { REACH_LEAF, REACH_OWN_CODE, REACH_ROOT } Reach;

#pragma GCC visibility push(hidden)

/* sample_sources.c */
bool opy_open_source(Sampler *sampler);
void opy_silence_source(Sampler *sampler);
void opy_close_source(Sampler *sampler);
void opy_tend_signal(void);
void opy_return_signal(void);

/* sample_notes.c */
void opy_note_samples(Thread *thread);
bool opy_take_note(RingRecord record, SampleNote *note);

/* sample_collector.c */
bool opy_is_sampling_wanted(void);
void opy_configure_sampling(void);
void opy_start_sampling(Thread *thread);
void opy_end_sampling(Thread *thread);
void opy_ensure_collector(void);
void opy_stop_collector(void);

/* unwinding.c. The loader must be kept from unloading anything meanwhile. */
void opy_read_stack(RingRecord record, Reach reach, uint64_t unloads, CallStack *stack);

/* sample_store.c */
uint32_t opy_store_module(const char *name);
/* Returns the place. */
uint32_t opy_store_sample(const Sampler *sampler, const SampleNote *note, const CallStack *stack, uint64_t amount);
void opy_store_snapshot(RingRecord record, uint32_t path, uint32_t place);

#pragma GCC visibility pop
