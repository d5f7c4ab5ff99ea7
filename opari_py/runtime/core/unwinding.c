/* From a sample's registers and its copy of the stack to places in modules. It needs no frame pointers. */
#include "frame_rules.h"
#include "process.h"
#include "sampler.h"
#include "thread_hooks.h"

#include <link.h>

/* A table of fixed size, in which a new address takes an old one's place. */
#define CODE_POINTS 16384
/* Above these bits a return address may carry a signature. */
#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

struct CodePoint {
    uintptr_t address;
    uint64_t unloads; /* after the next, the address may be another module's */
    CodePlace place;
    bool is_own; /* in the program, or in a library with probes */
    FrameRule rule;
};

static int describe_point(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    CodePoint *point = data;
    const uint8_t *index = NULL;
    bool is_inside = false;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        is_inside |= segment->p_type == PT_LOAD && point->address - start < segment->p_memsz;
        index = segment->p_type == PT_GNU_EH_FRAME ? (const uint8_t *)start : index;
    }
    if (!is_inside)
        return 0;
    point->place = (CodePlace){opy_store_module(module->dlpi_name), point->address - module->dlpi_addr};
    point->is_own = !*module->dlpi_name || opy_has_runtime(module);
    point->rule = opy_frame_rule(index, point->address);
    return 1;
}

/* Code that was made at run time is in no module, and all of it is one place. */
static const CodePoint *point_at(uintptr_t address, uint64_t unloads, CodePoint *spare)
{
    CodePoint **points = &opy_core->recording.sample_store.code_points;
    if (!*points)
        *points = opari_py_allocate(CODE_POINTS * sizeof **points);
    CodePoint *point = *points ? *points + (address * UINT64_C(0x9e3779b97f4a7c15) >> 32) % CODE_POINTS : spare;
    if (point == spare || point->address != address || point->unloads != unloads) {
        *point = (CodePoint){address, unloads, .rule.return_address.anchor = FROM_SAME};
        dl_iterate_phdr(describe_point, point);
    }
    return point;
}

typedef struct {
    RingRecord record;
    uint64_t copy_start, copy_bytes;
    uint64_t address, stack_pointer, frame_pointer, link;
} Walk;

/* 0 for a value that the sample does not hold. */
static uint64_t value_from(const Walk *walk, Whence whence, uint64_t base, uint64_t same)
{
    uint64_t anchor = whence.anchor == FROM_BASE            ? base
                      : whence.anchor == FROM_STACK_POINTER ? walk->stack_pointer
                      : whence.anchor == FROM_FRAME_POINTER ? walk->frame_pointer : 0;
    if (!anchor)
        return whence.anchor == FROM_SAME && !whence.is_stored ? same : 0;
    uint64_t value = anchor + (uint64_t)whence.offset, distance = value - walk->copy_start;
    if (!whence.is_stored)
        return value;
    /* An epilogue has popped it, so the register has it again. */
    if (value < walk->stack_pointer)
        return same;
    bool is_copied = distance % sizeof value == 0 && distance + sizeof value <= walk->copy_bytes;
    return is_copied ? record_word(walk->record, WORD_STACK + distance / sizeof value) : 0;
}

static bool step_to_caller(Walk *walk, const FrameRule *rule)
{
    uint64_t base = value_from(walk, rule->base, 0, 0);
    uint64_t address = base >= walk->stack_pointer ? value_from(walk, rule->return_address, base, walk->link) : 0;
    walk->frame_pointer = value_from(walk, rule->frame_pointer, base, walk->frame_pointer);
    walk->stack_pointer = base;
    walk->link = 0;
    /* Inside the call, since a return address may be the next line's. */
    walk->address = (address & ADDRESS_BITS) - 1;
    return address != 0;
}

void opy_read_stack(RingRecord record, Reach reach, uint64_t unloads, CallStack *stack)
{
    uint64_t stack_words = record_word(record, WORD_STACK_BYTES) / sizeof(uint64_t);
    Walk walk = {.record = record, .address = record_word(record, WORD_ADDRESS),
                 .stack_pointer = record_word(record, WORD_STACK_POINTER),
                 .frame_pointer = record_word(record, WORD_FRAME_POINTER)};
    walk.copy_start = walk.stack_pointer;
    walk.copy_bytes = stack_words ? record_word(record, WORD_STACK + stack_words) : 0;
#ifdef __aarch64__
    walk.link = record_word(record, WORD_LINK);
#endif
    stack->depth = 0;
    stack->is_cut = true;
    for (uint64_t last = 0; stack->depth < DEEPEST_STACK;) {
        CodePoint spare;
        const CodePoint *point = point_at(walk.address, unloads, &spare);
        /* A function that calls itself from one place stands once. */
        if (walk.address != last)
            stack->places[stack->depth++] = point->place;
        last = walk.address;
        uint64_t below = walk.stack_pointer;
        if (reach == REACH_LEAF || (reach == REACH_OWN_CODE && point->is_own) ||
            point->rule.return_address.anchor == FROM_NOWHERE) {
            stack->is_cut = false;
            return;
        }
        if (!step_to_caller(&walk, &point->rule) || (walk.stack_pointer == below && stack->depth > 1))
            return;
    }
}
