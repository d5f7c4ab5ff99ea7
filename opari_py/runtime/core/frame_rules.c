/* Reads call frame information (DWARF 5, section 6.4) for the three registers that a walk needs.
 *
 * The compiler's unwinder walks only the stack that it runs on, and a sample's is a copy.
 */
#include "frame_rules.h"

#ifdef __aarch64__
enum { DWARF_FRAME_POINTER = 29, DWARF_RETURN_ADDRESS = 30, DWARF_STACK_POINTER = 31 };
#else
enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7, DWARF_RETURN_ADDRESS = 16 };
#endif

/* clang-format off */
enum {
    CFA_NOP, CFA_ADVANCE_1 = 2, CFA_ADVANCE_2, CFA_ADVANCE_4, CFA_OFFSET_EXTENDED, CFA_RESTORE_EXTENDED, CFA_UNDEFINED,
    CFA_SAME_VALUE, CFA_REGISTER, CFA_REMEMBER, CFA_RECALL, CFA_DEFINE, CFA_DEFINE_REGISTER, CFA_DEFINE_OFFSET,
    CFA_DEFINE_EXPRESSION, CFA_EXPRESSION, CFA_OFFSET_SIGNED, CFA_SIGN_RETURN_ADDRESS = 0x2d, CFA_ARGUMENTS_SIZE,
    CFA_ADVANCE = 0x40, CFA_OFFSET = 0x80, CFA_RESTORE = 0xc0,
};
enum { OP_DEREFERENCE = 0x06, OP_REGISTER_PLUS = 0x70 };
/* clang-format on */

/* The encodings that linkers give the index: version 1, a count of four bytes, and rows of two signed distances. */
#define INDEX_FORM "\x01\x1b\x03\x3b"
#define REMEMBERED_RULES 4

typedef struct {
    const uint8_t *at, *end;
} Bytes;

static uint64_t take_fixed(Bytes *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes->at, size);
    bytes->at += size;
    return value;
}

static int64_t take_leb128(Bytes *bytes, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && bytes->at < bytes->end && shift < 63; shift += 7)
        value |= ((byte = *bytes->at++) & 0x7f) << shift;
    return (int64_t)(is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value);
}

static Bytes take_block(Bytes *bytes)
{
    int64_t length = take_leb128(bytes, false);
    bytes->at += length;
    return (Bytes){bytes->at - length, bytes->at};
}

static Bytes entry_at(const uint8_t *start)
{
    Bytes entry = {start, start + 4};
    entry.end += take_fixed(&entry, 4);
    return entry;
}

/* In the low four bits of a pointer's encoding. */
static size_t pointer_size(unsigned encoding)
{
    return (encoding & 7) == 2 ? 2 : (encoding & 7) == 3 ? 4 : 8;
}

static Anchor anchor_of(int64_t dwarf_register)
{
    return dwarf_register == DWARF_STACK_POINTER ? FROM_STACK_POINTER
           : dwarf_register == DWARF_FRAME_POINTER ? FROM_FRAME_POINTER : FROM_NOWHERE;
}

/* Compilers write a register plus an offset, for a frame that they realign. A procedure linkage table's goes on
 * with a correction for its lazy part, without which it is still right for the jump that nearly all time is in. */
static Whence whence_of_expression(Bytes expression)
{
    Whence whence = {.anchor = anchor_of(*expression.at++ - OP_REGISTER_PLUS)};
    whence.offset = take_leb128(&expression, true);
    whence.is_stored = expression.at < expression.end && *expression.at == OP_DEREFERENCE;
    return whence;
}

typedef struct {
    FrameRule rule, initial, remembered[REMEMBERED_RULES];
    unsigned remembered_count;
    int64_t code_unit, data_unit;
    int64_t to_go; /* bytes of code until the address */
    Whence unwanted;
} Machine;

static Whence *register_in(Machine *machine, FrameRule *rule, int64_t number)
{
    return number == DWARF_FRAME_POINTER ? &rule->frame_pointer
           : number == DWARF_RETURN_ADDRESS ? &rule->return_address : &machine->unwanted;
}

static void run_register_instruction(Machine *machine, unsigned code, int64_t number, Bytes *program)
{
    Whence *whence = register_in(machine, &machine->rule, number);
    if (code == CFA_OFFSET || code == CFA_OFFSET_EXTENDED || code == CFA_OFFSET_SIGNED) {
        *whence = (Whence){FROM_BASE, true, take_leb128(program, code == CFA_OFFSET_SIGNED) * machine->data_unit};
    } else if (code == CFA_RESTORE || code == CFA_RESTORE_EXTENDED) {
        *whence = *register_in(machine, &machine->initial, number);
    } else if (code == CFA_EXPRESSION) {
        *whence = whence_of_expression(take_block(program));
        whence->is_stored = true;
    } else if (code == CFA_REGISTER) {
        take_leb128(program, false);
        /* No sample holds that register. */
        *whence = (Whence){FROM_SAME, .is_stored = true};
    } else {
        *whence = (Whence){.anchor = code == CFA_SAME_VALUE ? FROM_SAME : FROM_NOWHERE};
    }
}

/* False for an instruction that compilers do not write. */
static bool run_instruction(Machine *machine, Bytes *program)
{
    unsigned byte = *program->at++, code = byte < CFA_ADVANCE ? byte : byte & CFA_RESTORE, operand = byte - code;
    Whence *base = &machine->rule.base;
    switch (code) {
    case CFA_ADVANCE_1 ... CFA_ADVANCE_4:
        operand = (unsigned)take_fixed(program, (size_t)1 << (code - CFA_ADVANCE_1));
        /* fall through */
    case CFA_ADVANCE:
        machine->to_go -= operand * machine->code_unit;
        return true;
    case CFA_OFFSET_EXTENDED ... CFA_REGISTER:
    case CFA_EXPRESSION:
    case CFA_OFFSET_SIGNED:
        operand = (unsigned)take_leb128(program, false);
        /* fall through */
    case CFA_OFFSET:
    case CFA_RESTORE:
        run_register_instruction(machine, code, operand, program);
        return true;
    case CFA_REMEMBER:
        machine->remembered[machine->remembered_count++ % REMEMBERED_RULES] = machine->rule;
        return machine->remembered_count <= REMEMBERED_RULES;
    case CFA_RECALL:
        machine->rule = machine->remembered[--machine->remembered_count % REMEMBERED_RULES];
        return machine->remembered_count < REMEMBERED_RULES;
    case CFA_DEFINE:
    case CFA_DEFINE_REGISTER:
        base->anchor = anchor_of(take_leb128(program, false));
        base->is_stored = false;
        base->offset = code == CFA_DEFINE ? take_leb128(program, false) : base->offset;
        return true;
    case CFA_DEFINE_OFFSET:
        base->offset = take_leb128(program, false);
        return true;
    case CFA_DEFINE_EXPRESSION:
        *base = whence_of_expression(take_block(program));
        return true;
    case CFA_ARGUMENTS_SIZE:
        take_leb128(program, false);
        return true;
    default:
        return code == CFA_NOP || code == CFA_SIGN_RETURN_ADDRESS;
    }
}

static bool run_program(Machine *machine, Bytes program)
{
    while (program.at < program.end && machine->to_go >= 0) {
        if (!run_instruction(machine, &program))
            return false;
    }
    return true;
}

/* Reads what many functions share, and leaves `common` at its instructions. Returns the size of their addresses. */
static size_t read_common_entry(Machine *machine, Bytes *common)
{
    const char *letters = (const char *)common->at + 5; /* after the id and the version */
    common->at = (const uint8_t *)letters + strlen(letters) + 1;
    machine->code_unit = take_leb128(common, false);
    machine->data_unit = take_leb128(common, true);
    take_leb128(common, false); /* the return address's column */
    Bytes extras = *letters == 'z' ? take_block(common) : (Bytes){NULL, NULL};
    for (; extras.at < extras.end && *letters; letters++) {
        if (*letters == 'R')
            return pointer_size(*extras.at);
        extras.at += *letters == 'P' ? 1 + pointer_size(*extras.at) : *letters == 'L';
    }
    return 0;
}

FrameRule opy_frame_rule(const uint8_t *index, uintptr_t address)
{
    const FrameRule none = {.return_address.anchor = FROM_SAME};
    if (!index || memcmp(index, INDEX_FORM, strlen(INDEX_FORM)))
        return none;
    const struct {
        int32_t start, entry;
    } *rows = (const void *)(index + 12);
    intptr_t distance = (intptr_t)(address - (uintptr_t)index);
    uint32_t after = 0;
    for (uint32_t end = ((const uint32_t *)index)[2]; after < end;) {
        uint32_t middle = after + (end - after) / 2;
        if (rows[middle].start <= distance)
            after = middle + 1;
        else
            end = middle;
    }
    if (!after)
        return none;
    Machine machine = {.rule = {.frame_pointer.anchor = FROM_SAME, .return_address.anchor = FROM_SAME},
                       .to_go = distance - rows[after - 1].start};
    Bytes entry = entry_at(index + rows[after - 1].entry);
    const uint8_t *link = entry.at;
    Bytes common = entry_at(link - take_fixed(&entry, 4));
    size_t size = read_common_entry(&machine, &common);
    entry.at += size; /* its start, which the index has */
    uint64_t length = take_fixed(&entry, size);
    if (!size || (uint64_t)machine.to_go >= length || !run_program(&machine, common))
        return none;
    machine.rule.function_start = (uintptr_t)index + (intptr_t)rows[after - 1].start;
    machine.rule.function_end = machine.rule.function_start + length;
    take_block(&entry);
    machine.initial = machine.rule;
    return run_program(&machine, entry) ? machine.rule : none;
}
