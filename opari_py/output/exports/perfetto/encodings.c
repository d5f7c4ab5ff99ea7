/* Encodes marks in Perfetto's two formats. encodings.py gives the room, and each function returns what it has used. */
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

typedef enum { BEGIN = 1, END, INSTANT, ANCHOR, LEAVES, ARRIVES, LANDS } Phase;
#define NAMING_LAUNCH 2

typedef struct {
    uint64_t ns, arrow;
    int32_t track, naming;
    uint8_t phase;
} Mark;

typedef struct {
    uint64_t address, length;
} Text;

typedef struct {
    uint64_t depth, begin_ns[];
} OpenSlices;

static char *put(char *out, const void *bytes, size_t length)
{
    return (char *)memcpy(out, bytes, length) + length;
}

#define PUT_LITERAL(out, text) put(out, text, sizeof text - 1)

static char *put_text(char *out, Text text)
{
    return put(out, (const char *)(uintptr_t)text.address, text.length);
}

static inline char *put_digits(char *out, uint64_t number, unsigned base, int least)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    for (; number || end - first < least; number /= base)
        *--first = "0123456789abcdef"[number % base];
    return put(out, first, (size_t)(end - first));
}

static char *put_microseconds(char *out, uint64_t ns)
{
    out = put_digits(out, ns / 1000, 10, 1);
    *out++ = '.';
    return put_digits(out, ns % 1000, 10, 3);
}

static char *open_event(char *out, char phase, Text track, uint64_t ns)
{
    out = PUT_LITERAL(out, ",\n{\"ph\":\"");
    *out++ = phase;
    out = put_text(PUT_LITERAL(out, "\","), track);
    return put_microseconds(PUT_LITERAL(out, ",\"ts\":"), ns);
}

static char *close_event(char *out, Text naming)
{
    return PUT_LITERAL(put_text(PUT_LITERAL(out, ","), naming), "}");
}

static char *put_slice(char *out, Text track, Text naming, uint64_t begin_ns, uint64_t end_ns)
{
    out = PUT_LITERAL(open_event(out, 'X', track, begin_ns), ",\"dur\":");
    return close_event(put_microseconds(out, end_ns > begin_ns ? end_ns - begin_ns : 0), naming);
}

/* Each end holds on to the slice that is open at that moment. Perfetto drops an arrow whose id is no number. */
static char *put_arrow(char *out, char phase, Text track, const Mark *mark)
{
    out = open_event(out, phase, track, mark->ns);
    out = mark->naming == NAMING_LAUNCH ? PUT_LITERAL(out, ",\"name\":\"launch\",\"cat\":\"launch\"")
                                        : PUT_LITERAL(out, ",\"name\":\"message\",\"cat\":\"message\"");
    return PUT_LITERAL(put_digits(PUT_LITERAL(out, ",\"bp\":\"e\",\"id\":\"0x"), mark->arrow, 16, 1), "\"}");
}

size_t perfetto_json(const Mark *marks, size_t count, const Text *tracks, const Text *namings, OpenSlices *open, char *data)
{
    char *out = data;
    for (const Mark *mark = marks; mark < marks + count; mark++) {
        Text track = tracks[mark->track], naming = namings[mark->naming];
        switch ((Phase)mark->phase) {
        case BEGIN:
            open->begin_ns[open->depth++] = mark->ns;
            break;
        case END: {
            /* Of slices with one span, Perfetto takes the first for the outermost. */
            const Mark *first = mark;
            while (mark + 1 < marks + count && mark[1].phase == END && mark[1].ns == mark->ns)
                mark++;
            open->depth -= (uint64_t)(mark + 1 - first);
            for (size_t inner = 0; inner <= (size_t)(mark - first); inner++)
                out = put_slice(out, track, namings[(mark - inner)->naming], open->begin_ns[open->depth + inner], mark->ns);
            break;
        }
        case INSTANT:
            out = close_event(open_event(out, 'i', track, mark->ns), naming);
            break;
        case ANCHOR:
            out = put_slice(out, track, naming, mark->ns, mark->ns + 1);
            break;
        case LEAVES:
            out = put_arrow(out, 's', track, mark);
            break;
        case ARRIVES:
            /* Perfetto draws from the slice that began first, which for a late sender would be the receiving call. */
            out = put_arrow(put_slice(out, track, naming, mark->ns - 1, mark->ns + 1), 'f', track, mark);
            break;
        case LANDS:
            out = put_arrow(out, 'f', track, mark);
            break;
        }
    }
    return (size_t)(out - data);
}

/* The keys of fields in perfetto_trace.proto, with their values where those never change. */
#define PACKET "\x0a"
#define TIMESTAMP "\x40"
#define IN_SEQUENCE_WITH_STATE "\x50\x01\x68\x02"
#define TRACK_EVENT "\x5a"
#define TYPE "\x48"
#define FLOW "\xf9\x02"
#define TERMINATING_FLOW "\x81\x03"
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT };

static size_t varint_length(uint64_t number)
{
    return (size_t)(70 - __builtin_clzll(number | 1)) / 7;
}

static char *put_varint(char *out, uint64_t number)
{
    for (; number >= 128; number >>= 7)
        *out++ = (char)(number | 128);
    *out++ = (char)number;
    return out;
}

static char *put_packet(char *out, uint64_t ns, int type, Text track, Text naming, const char *flow, uint64_t arrow)
{
    size_t event = 2 + track.length + naming.length + (flow ? 2 + sizeof arrow : 0);
    size_t before_event = sizeof(TIMESTAMP IN_SEQUENCE_WITH_STATE TRACK_EVENT) - 1 + varint_length(ns);
    out = put_varint(PUT_LITERAL(out, PACKET), before_event + varint_length(event) + event);
    out = put_varint(PUT_LITERAL(out, TIMESTAMP), ns);
    out = put_varint(PUT_LITERAL(out, IN_SEQUENCE_WITH_STATE TRACK_EVENT), event);
    out = put_text(put_text(put_varint(PUT_LITERAL(out, TYPE), (uint64_t)type), track), naming);
    return flow ? put(put(out, flow, 2), &arrow, sizeof arrow) : out;
}

/* Here an arrow's end is part of an event: an instant of its own, or the end of the slice in which it lands. */
size_t perfetto_protobuf(const Mark *marks, size_t count, const Text *tracks, const Text *namings, OpenSlices *unused,
                         char *data)
{
    (void)unused;
    char *out = data;
    for (const Mark *mark = marks; mark < marks + count; mark++) {
        Text track = tracks[mark->track], naming = namings[mark->naming];
        bool has_landed = mark > marks && mark[-1].phase == LANDS;
        switch ((Phase)mark->phase) {
        case BEGIN:
        case INSTANT:
            out = put_packet(out, mark->ns, mark->phase == BEGIN ? TYPE_BEGIN : TYPE_INSTANT, track, naming, NULL, 0);
            break;
        case END:
            naming.length = 0;
            out = put_packet(out, mark->ns, TYPE_END, track, naming, has_landed ? TERMINATING_FLOW : NULL, mark->arrow);
            break;
        case LEAVES:
        case ARRIVES:
            out = put_packet(out, mark->ns, TYPE_INSTANT, track, naming, mark->phase == LEAVES ? FLOW : TERMINATING_FLOW,
                             mark->arrow);
            break;
        case ANCHOR:
        case LANDS:
            break;
        }
    }
    return (size_t)(out - data);
}
