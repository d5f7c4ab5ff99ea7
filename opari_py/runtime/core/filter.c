/* The filter file: lines of `exclude|include FIELD GLOB`. The last rule that matches a region decides. */
#include "filter.h"
#include "process.h"
#include "system.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define BLANKS " \t\r"
#define FIELD_ID (-1)

struct Rule {
    Rule *earlier;
    const char *glob;
    int field;
    bool exclude;
};

static int hex_digit(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

/* One field of a descriptor, decoded, and cut to fit. */
size_t opy_field(Text descriptor, int number, char *buffer, size_t capacity)
{
    const char *at = descriptor.start, *end = at + descriptor.length;
    while (number && at < end)
        number -= *at++ == '|';
    size_t length = 0;
    while (at < end && *at != '|' && length + 1 < capacity) {
        bool escaped = *at == '%' && end - at > 2;
        buffer[length++] = escaped ? (char)(hex_digit(at[1]) * 16 + hex_digit(at[2])) : *at;
        at += escaped ? 3 : 1;
    }
    buffer[length] = '\0';
    return length;
}

static char *next_word(char **line)
{
    char *word = *line + strspn(*line, BLANKS), *end = word + strcspn(word, BLANKS);
    *line = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

static bool add_rule(char *line)
{
    static const struct {
        const char *name;
        int field;
    } fields[] = {{"file", FIELD_FILE}, {"function", FIELD_FUNCTION}, {"construct", FIELD_CONSTRUCT},
                  {"name", FIELD_NAME}, {"id", FIELD_ID}};
    for (size_t length = strlen(line); length && strchr(BLANKS, line[length - 1]);)
        line[--length] = '\0';
    const char *verb = next_word(&line);
    if (!*verb || *verb == '#')
        return true;
    const char *field = next_word(&line), *glob = line + strspn(line, BLANKS);
    bool exclude = !strcmp(verb, "exclude");
    if (!*glob || (!exclude && strcmp(verb, "include")))
        return false;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        Rule *rule;
        if (!strcmp(field, fields[i].name) && (rule = opari_py_allocate(sizeof *rule))) {
            *rule = (Rule){.earlier = opy_core->rules, .glob = glob, .field = fields[i].field, .exclude = exclude};
            opy_core->rules = rule;
            return true;
        }
    }
    return false;
}

void opy_read_filter(void)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *path = getenv("OPARI_PY_FILTER");
    if (!path || !*path)
        return;
    struct stat status;
    /* A pipe has no size. */
    size_t capacity = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size + 2 : 65536;
    char *text = opari_py_allocate(capacity);
    if (!text || opy_read_file(path, text, capacity) < 0) {
        opari_py_warn("bad-filter", "cannot read the filter %s: %s; everything is measured", path, strerror(errno));
        return;
    }
    if (!strncmp(text, byte_order_mark, sizeof byte_order_mark - 1))
        text += sizeof byte_order_mark - 1;
    for (int number = 1; text; number++) {
        if (!add_rule(strsep(&text, strchr(text, '\n') ? "\n" : "\r")))
            opari_py_warn("bad-filter",
                          "%s:%d: ignored; a rule is 'exclude|include file|function|construct|name|id GLOB'",
                          path, number);
    }
}

/* The inverse of Descriptor.probe_id in opari_py/model/descriptor.py. */
static uint64_t shown_id(uint64_t id, Text descriptor)
{
    static const char label[] = "|source=";
    const char *at = memmem(descriptor.start, descriptor.length, label, strlen(label));
    const char *end = descriptor.start + descriptor.length;
    uint64_t source = 0;
    for (at = at ? at + strlen(label) : end; at < end && *at != '|'; at++)
        source = source << 4 | (uint64_t)hex_digit(*at);
    return id ^ source;
}

bool opy_excluded(uint64_t id, Text descriptor, bool otherwise)
{
    for (const Rule *rule = opy_core->rules; rule; rule = rule->earlier) {
        char *value = opy_core->scratch;
        if (rule->field == FIELD_ID)
            snprintf(value, sizeof opy_core->scratch, "%012" PRIx64, shown_id(id, descriptor));
        else
            opy_field(descriptor, rule->field, value, sizeof opy_core->scratch);
        if (fnmatch(rule->glob, value, 0) == 0)
            return rule->exclude;
    }
    return otherwise;
}

bool opari_py_is_excluded(uint64_t id, const char *descriptor, bool otherwise)
{
    opari_py_lock(&opy_core->recording.lock);
    bool excluded = opy_excluded(id, (Text){descriptor, strlen(descriptor)}, otherwise);
    opari_py_unlock(&opy_core->recording.lock);
    return excluded;
}
