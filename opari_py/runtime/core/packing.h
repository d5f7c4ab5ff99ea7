/* How a full buffer's records are packed, as docs/run-format.md describes it. The runtime packs, and
 * opari_py/measurement/unpacking.c unpacks; both keep this model in step.
 *
 * A record is a value, which is a time or a payload's number, and a label, which is all the rest. Programs repeat
 * themselves, so a label can mostly be guessed from those before it, and a value lies near an earlier one.
 */
#pragma once

#include "format.h"

#include <string.h>

#define CONTEXT_BITS 11
#define MOST_PAYLOADS 4
#define MOST_PACKED_BYTES 17
#define SCATTER UINT64_C(0x9e3779b97f4a7c15)

/* The two lowest bits of a packed record. */
enum { LABEL_GUESSED, LABEL_GUESSED_SECOND, LABEL_SEEN, LABEL_NEW };
/* The next two say how many more bytes its number has. For this one, the upper four say it. */
#define NUMBER_LONG 3

/* Zeroed at the start of each block. */
typedef struct {
    uint64_t guesses[1 << CONTEXT_BITS][2]; /* the two labels that last came in each context */
    uint64_t seen[256];
    uint64_t payloads[64][MOST_PAYLOADS]; /* the last values, by their event's kind and their position */
} PackingTables;

typedef struct {
    uint64_t context, time, checksum;
    uint32_t path;
    unsigned kind, position;
} PackingState;

static inline uint64_t label_of(const Event *record)
{
    uint64_t label;
    memcpy(&label, &record->subject, sizeof label);
    return label;
}

static inline unsigned kind_of_label(uint64_t label)
{
    return (uint8_t)(label >> 32);
}

static inline unsigned place_of_label(uint64_t label)
{
    return (unsigned)(label * SCATTER >> 56);
}

static inline uint64_t *guesses_in(PackingTables *tables, const PackingState *state)
{
    return tables->guesses[state->context >> (64 - CONTEXT_BITS)];
}

static inline uint64_t *next_payload(PackingTables *tables, PackingState *state)
{
    return &tables->payloads[state->kind % 64][state->position++ % MOST_PAYLOADS];
}

/* An exit names only the path that it returns to, so the context also has the path before. */
static inline void move_past(PackingState *state, uint64_t label, uint64_t value)
{
    unsigned kind = kind_of_label(label);
    if (kind <= EVENT_COUNT) {
        state->context = (label + ((uint64_t)state->path << 44)) * SCATTER;
        state->path = (uint32_t)label;
    } else {
        state->context = (state->context + kind) * SCATTER;
    }
    if (kind != EVENT_PAYLOAD) {
        state->time = value;
        state->kind = kind;
        state->position = 0;
    }
    state->checksum = ((state->checksum << 32 | state->checksum >> 32) + (value ^ label * SCATTER)) * SCATTER;
}
