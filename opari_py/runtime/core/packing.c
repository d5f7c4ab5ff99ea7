/* Packs a full buffer of the trace. */
#include "packing.h"
#include "trace.h"

/* Always stores eight bytes or nine, of which later records overwrite what it does not need. */
HOT uint8_t *put_packed_number(uint8_t *out, unsigned choice, uint64_t number)
{
    if (LIKELY(number < 1 << 20)) {
        unsigned more = (number >= 1 << 4) + (number >= 1 << 12);
        uint64_t word = number << 4 | more << 2 | choice;
        memcpy(out, &word, sizeof word);
        return out + 1 + more;
    }
    unsigned length = 8 - (unsigned)__builtin_clzll(number) / 8;
    *out = (uint8_t)(length << 4 | NUMBER_LONG << 2 | choice);
    memcpy(out + 1, &number, sizeof number);
    return out + 1 + length;
}

size_t opy_packing_room(uint32_t records)
{
    return sizeof(PackingTables) + sizeof(Block) + (size_t)records * MOST_PACKED_BYTES;
}

Block *opy_pack(const Chunk *buffer, void *room)
{
    PackingTables *tables = memset(room, 0, sizeof *tables);
    Block *block = (Block *)(tables + 1);
    PackingState state = {0};
    uint8_t *out = block->bytes;
    for (const Event *record = buffer->events, *end = record + buffer->count; record < end; record++) {
        uint64_t label = label_of(record), value = record->time, number = value - state.time;
        if (kind_of_label(label) == EVENT_PAYLOAD) {
            uint64_t *last = next_payload(tables, &state), step = value - *last;
            number = step << 1 ^ -(step >> 63);
            *last = value;
        }
        uint64_t *guesses = guesses_in(tables, &state);
        if (LIKELY(label == guesses[0])) {
            out = put_packed_number(out, LABEL_GUESSED, number);
        } else {
            unsigned place = place_of_label(label);
            if (label == guesses[1]) {
                out = put_packed_number(out, LABEL_GUESSED_SECOND, number);
            } else if (label == tables->seen[place]) {
                out = put_packed_number(out, LABEL_SEEN, number);
                *out++ = (uint8_t)place;
            } else {
                out = put_packed_number(out, LABEL_NEW, number);
                out = (uint8_t *)memcpy(out, &label, sizeof label) + sizeof label;
                tables->seen[place] = label;
            }
            guesses[1] = guesses[0];
            guesses[0] = label;
        }
        move_past(&state, label, value);
    }
    *block = (Block){.tag = TAG_BLOCK, .thread = buffer->thread, .sequence = buffer->sequence, .count = buffer->count,
                     .size = (uint32_t)(out - block->bytes), .checksum = (uint32_t)(state.checksum >> 32)};
    return block;
}
