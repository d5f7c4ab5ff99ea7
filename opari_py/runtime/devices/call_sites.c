/* The source location that LLVM's compilers pass to their OpenMP library as the first argument of each call.
 *
 * OMPT does not hand it on, and Clang's line table gives most calls for `target` no line, or an earlier statement's.
 * So it is taken from the instruction that loads it. Only memory that the module has mapped is read.
 */
#include "devices.h"

#include <link.h>
#include <stdlib.h>

/* The other arguments are loaded within this many bytes. */
#define REACH 160
#define CALL_BYTES 5

typedef struct {
    int32_t reserved[3], length;
    const char *text; /* ;file;function;line;column;; */
} Location;

typedef struct {
    const unsigned char *call;
    const char *text;
} Sighting;

static bool is_mapped(const struct dl_phdr_info *module, const void *start, size_t size, unsigned access)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)start - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & access) == access && offset < segment->p_memsz &&
            size <= segment->p_memsz - offset)
            return true;
    }
    return false;
}

static const char *text_of(const struct dl_phdr_info *module, uintptr_t address)
{
    const Location *location = (const Location *)address;
    if (address % _Alignof(Location) || !is_mapped(module, location, sizeof *location, PF_R) || location->length <= 0 ||
        !is_mapped(module, location->text, (size_t)location->length + 1, PF_R))
        return NULL;
    const char *text = location->text;
    return *text == ';' && strnlen(text, (size_t)location->length + 1) == (size_t)location->length ? text : NULL;
}

static uintptr_t operand_at(const unsigned char *at)
{
    int32_t operand;
    memcpy(&operand, at, sizeof operand);
    return (uintptr_t)(intptr_t)operand;
}

/* Goes back from the call, as far as the call before. */
static int find_location(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    Sighting *sighting = data;
    if (!is_mapped(module, sighting->call, CALL_BYTES, PF_R | PF_X))
        return 0;
    for (const unsigned char *at = sighting->call - CALL_BYTES; at > sighting->call - REACH && !sighting->text; at--) {
        if (!is_mapped(module, at, 7, PF_R | PF_X))
            break;
        if (at[0] == 0xe8 && is_mapped(module, at + CALL_BYTES + (intptr_t)operand_at(at + 1), 1, PF_X)) /* call */
            break;
        if (!memcmp(at, "\x48\x8d\x3d", 3)) /* lea offset(%rip), %rdi */
            sighting->text = text_of(module, (uintptr_t)at + 7 + operand_at(at + 3));
        else if (at[0] == 0xbf) /* mov $address, %edi */
            sighting->text = text_of(module, operand_at(at + 1));
    }
    return 1;
}

static const char *copy_field(char *field, size_t capacity, const char *text)
{
    size_t length = strcspn(text, ";");
    memcpy(field, text, length < capacity ? length : capacity - 1);
    field[length < capacity ? length : capacity - 1] = '\0';
    return text + length + (text[length] == ';');
}

/* Returns the line, or 0 if there is none to be found. */
unsigned opd_call_site(const void *return_address, char *file, char *function, size_t capacity)
{
    Sighting sighting = {(const unsigned char *)return_address - CALL_BYTES, NULL};
#ifdef __x86_64__
    dl_iterate_phdr(find_location, &sighting);
#else
    (void)find_location;
#endif
    /* Where no file is known it says `unknown`, and Flang says `FIRModule`. */
    if (!sighting.text || !memchr(sighting.text, '.', 1 + strcspn(sighting.text + 1, ";")))
        return 0;
    return (unsigned)strtoul(copy_field(function, capacity, copy_field(file, capacity, sighting.text + 1)), NULL, 10);
}
