/* A function that ends in a call jumps there, and leaves no frame. The call above it still says which it was. */
#include "callers.h"
#include "frame_rules.h"

/* Functions in a row that may have jumped on, and the longest that is searched. */
#define MOST_JUMPS 3
#define LONGEST_FUNCTION 65536

static bool can_read(uintptr_t start, size_t size)
{
    CodeMap map = opy_code_map(start);
    return map.name && start + size <= map.segment_end;
}

static int32_t word_at(uintptr_t address)
{
    int32_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

#if defined(__x86_64__)
enum { CALL_BYTES = 5, INSTRUCTION_STEP = 1, LONGEST_JUMP = 6, STUB_BYTES = 11 };
enum { X86_CALL = 0xe8, X86_JUMP = 0xe9, X86_SHORT_JUMP = 0xeb, X86_BOUND_PREFIX = 0xf2 };
#define X86_BRANCH_TARGET "\xf3\x0f\x1e\xfa"
#define X86_JUMP_THROUGH_TABLE "\xff\x25"

static uintptr_t target_of_call(uintptr_t at)
{
    return *(const uint8_t *)at == X86_CALL ? at + CALL_BYTES + (intptr_t)word_at(at + 1) : 0;
}

static uintptr_t target_of_jump(uintptr_t at)
{
    const uint8_t *code = (const uint8_t *)at;
    bool is_conditional = code[0] == 0x0f && (code[1] & 0xf0) == 0x80;
    if (code[0] == X86_JUMP || is_conditional)
        return at + 5 + is_conditional + (intptr_t)word_at(at + 1 + is_conditional);
    return code[0] == X86_SHORT_JUMP ? at + 2 + (intptr_t)(int8_t)code[1] : 0;
}

/* A call to another module goes through a stub. */
static uintptr_t past_stub(uintptr_t target)
{
    if (!can_read(target, STUB_BYTES))
        return target;
    const char *code = (const char *)target;
    code += memcmp(code, X86_BRANCH_TARGET, 4) ? 0 : 4;
    code += (uint8_t)*code == X86_BOUND_PREFIX;
    uintptr_t entry = (uintptr_t)code + 6 + (intptr_t)word_at((uintptr_t)code + 2);
    return !memcmp(code, X86_JUMP_THROUGH_TABLE, 2) && can_read(entry, sizeof entry) ? *(const uintptr_t *)entry : target;
}
#else
enum { CALL_BYTES = 4, INSTRUCTION_STEP = 4, LONGEST_JUMP = 4 };
enum { ARM_BRANCH = 0x05, ARM_BRANCH_AND_LINK = 0x25 };

static uintptr_t target_of_branch(uintptr_t at, uint32_t kind)
{
#ifdef __aarch64__
    uint32_t word = (uint32_t)word_at(at);
    if (word >> 26 == kind)
        return at + (intptr_t)((int32_t)(word << 6) >> 4);
#endif
    return 0;
}

static uintptr_t target_of_call(uintptr_t at)
{
    return target_of_branch(at, ARM_BRANCH_AND_LINK);
}

static uintptr_t target_of_jump(uintptr_t at)
{
    return target_of_branch(at, ARM_BRANCH);
}

static uintptr_t past_stub(uintptr_t target)
{
    return target;
}
#endif

/* 0 unless a function begins exactly there, which tells a real jump from bytes that look like one. */
static uintptr_t end_of_function(uintptr_t start)
{
    FrameRule rule = opy_frame_rule(opy_code_map(start).frame_index, start);
    return rule.function_start == start && rule.function_end - start <= LONGEST_FUNCTION ? rule.function_end : 0;
}

/* Counts the jumps to `wanted` that can be reached from `start`, and leaves the last in `found`. */
static unsigned count_jumps(uintptr_t start, uintptr_t wanted, unsigned to_go, uintptr_t *found)
{
    uintptr_t end = end_of_function(start);
    unsigned count = 0;
    if (!end || !can_read(start, end - start + LONGEST_JUMP))
        return 0;
    for (uintptr_t at = start; at < end && count < 2; at += INSTRUCTION_STEP) {
        uintptr_t target = target_of_jump(at);
        if (!target || (target >= start && target < end))
            continue;
        if ((target = past_stub(target)) == wanted) {
            count++;
            *found = at;
        } else if (to_go > 1) {
            count += count_jumps(target, wanted, to_go - 1, found);
        }
    }
    return count;
}

uintptr_t opy_tail_call(uintptr_t return_address, uintptr_t function)
{
    uintptr_t call = return_address - CALL_BYTES, found = 0;
    uintptr_t target = can_read(call, CALL_BYTES) ? target_of_call(call) : 0;
    if (!target || (target = past_stub(target)) == function)
        return 0;
    return count_jumps(target, function, MOST_JUMPS, &found) == 1 ? found : 0;
}
