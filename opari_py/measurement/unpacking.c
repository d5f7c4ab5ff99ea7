/* Unpacks a block of a trace. Its bytes may be damaged in any way. */
#include "../runtime/core/packing.h"

#include <stdbool.h>

static uint64_t take_bytes(const uint8_t **in, unsigned length)
{
    uint64_t word;
    memcpy(&word, *in, sizeof word);
    *in += length;
    return length < 8 ? word & ((UINT64_C(1) << 8 * length) - 1) : word;
}

/* False unless the bytes give exactly these records. It may read up to 32 bytes past `size`. */
bool unpack_records(const uint8_t *in, uint32_t size, uint32_t checksum, Event *records, uint32_t count)
{
    PackingTables tables = {0};
    PackingState state = {0};
    const uint8_t *end = in + size;
    for (Event *record = records; record < records + count; record++) {
        if (in >= end)
            return false;
        unsigned first = *in++, choice = first & 3, more = first >> 2 & 3;
        uint64_t number = more == NUMBER_LONG ? take_bytes(&in, first >> 4) : take_bytes(&in, more) << 4 | first >> 4;
        uint64_t *guesses = guesses_in(&tables, &state), label = guesses[0];
        if (choice != LABEL_GUESSED) {
            if (choice == LABEL_NEW) {
                label = take_bytes(&in, sizeof label);
                tables.seen[place_of_label(label)] = label;
            } else {
                label = choice == LABEL_SEEN ? tables.seen[*in++] : guesses[1];
            }
            guesses[1] = guesses[0];
            guesses[0] = label;
        }
        if (kind_of_label(label) == EVENT_PAYLOAD)
            record->time = *next_payload(&tables, &state) += number >> 1 ^ -(number & 1);
        else
            record->time = state.time + number;
        memcpy(&record->subject, &label, sizeof label);
        move_past(&state, label, record->time);
    }
    return in == end && state.checksum >> 32 == checksum;
}
