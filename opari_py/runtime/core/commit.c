/* The git commit that is checked out where the program is, or else where it runs. It is read from git's files. */
#include "circumstances.h"
#include "system.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_HASH 40

typedef struct {
    char text[256]; /* `ref: NAME` until it is resolved, and then the hash */
} Head;

/* Reads the first line of FOLDER/NAME, if that is a plain file. `folder` is left as it was. */
static bool read_in(char *folder, const char *name, char *text, size_t capacity)
{
    struct stat status;
    size_t length = strlen(folder);
    bool fits = (size_t)snprintf(folder + length, PATH_MAX - length, "/%s", name) < PATH_MAX - length;
    bool is_read = fits && !stat(folder, &status) && S_ISREG(status.st_mode) && opy_read_file(folder, text, capacity) > 0;
    folder[length] = '\0';
    if (is_read)
        text[strcspn(text, "\r\n")] = '\0';
    return is_read;
}

static void follow_path(char *folder, const char *path)
{
    size_t length = *path == '/' ? 0 : strlen(folder);
    snprintf(folder + length, PATH_MAX - length, "%s%s", length ? "/" : "", path);
}

static bool resolve_packed(const char *line, void *data)
{
    Head *head = data;
    const char *name = strchr(line, ' ');
    bool is_found = name && !strcmp(name + 1, head->text + strlen("ref: "));
    if (is_found)
        snprintf(head->text, sizeof head->text, "%.*s", (int)(name - line), line);
    return is_found;
}

/* Returns whether `folder` is the top of a work tree. In a linked one, `.git` is a file that names the real folder. */
static bool read_head(char *folder, char *spare, Head *head)
{
    bool is_linked = read_in(folder, ".git", spare, PATH_MAX) && !strncmp(spare, "gitdir: ", strlen("gitdir: "));
    if (!is_linked && !read_in(folder, ".git/HEAD", spare, PATH_MAX))
        return false;
    follow_path(folder, is_linked ? spare + strlen("gitdir: ") : ".git");
    if (!read_in(folder, "HEAD", head->text, sizeof head->text) || strncmp(head->text, "ref: ", strlen("ref: ")))
        return true;
    if (read_in(folder, "commondir", spare, PATH_MAX))
        follow_path(folder, spare);
    if (read_in(folder, head->text + strlen("ref: "), spare, sizeof head->text)) {
        strcpy(head->text, spare);
    } else if (read_in(folder, "packed-refs", spare, PATH_MAX)) {
        follow_path(folder, "packed-refs");
        opy_each_line(folder, resolve_packed, head);
    }
    return true;
}

/* Looks in `folder` and above it, and uses it up. */
static bool record_commit_above(char *folder, char *spare)
{
    Head head = {""};
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder, '/')) {
        *end = '\0';
        if (read_head(folder, spare, &head))
            break;
    }
    size_t digits = strspn(head.text, "0123456789abcdef");
    if (digits >= SHORTEST_HASH && !head.text[digits])
        opy_record_fact("commit", head.text, digits);
    return *head.text;
}

void opy_record_commit(char *buffer)
{
    /* An interpreter's folder may be in a repository of its own, which says nothing of the program. */
    ssize_t length = readlink("/proc/self/exe", buffer, PATH_MAX - 1);
    bool is_compiled = length > 0 && (buffer[length] = '\0', !strstr(strrchr(buffer, '/') ?: buffer, "python"));
    if (!(is_compiled && record_commit_above(buffer, buffer + PATH_MAX)) && syscall(SYS_getcwd, buffer, PATH_MAX) > 0)
        record_commit_above(buffer, buffer + PATH_MAX);
}
