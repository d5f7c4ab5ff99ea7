/* Descriptors for regions that are known only by an address. */
#include "symbols.h"

#include <inttypes.h>
#include <stdio.h>

/* gfortran's __module_MOD_procedure becomes module::procedure. */
void opy_name_function(char *name, size_t capacity, const Symbol *symbol)
{
    const char *mark = symbol->name && !strncmp(symbol->name, "__", 2) ? strstr(symbol->name + 2, "_MOD_") : NULL;
    if (mark)
        snprintf(name, capacity, "%.*s::%s", (int)(mark - symbol->name - 2), symbol->name + 2, mark + strlen("_MOD_"));
    else if (symbol->name)
        snprintf(name, capacity, "%s", symbol->name);
    else
        snprintf(name, capacity, "0x%" PRIx64, symbol->offset);
}

static char *append(char *at, const char *text)
{
    for (const char *end = at + LONGEST_NAME; *text && at < end; text++) {
        if (*text == '%' || *text == '|' || (unsigned char)*text > '~')
            at += sprintf(at, "%%%02X", (unsigned char)*text);
        else
            *at++ = *text;
    }
    *at++ = '|';
    return at;
}

const char *opy_describe_code(Description *description, const char *kind, const char *name, const char *function,
                              const char *flags, const Symbol *symbol)
{
    char *at = stpcpy(description->text, kind);
    at = append(append(at, name), function);
    at = append(at, *symbol->source ? symbol->source : symbol->module);
    at += sprintf(at, "%u|%u|", symbol->line, symbol->line);
    at = append(append(at, flags), symbol->module);
    sprintf(at, "%" PRIx64 "|%" PRIu64, symbol->offset, symbol->modified);
    return description->text;
}
