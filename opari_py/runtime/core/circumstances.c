/* Recorded once, at the process's first probe. docs/run-format.md lists the facts. */
#include "circumstances.h"
#include "folder.h"
#include "process.h"
#include "store.h"
#include "system.h"
#include "teams.h"

#include <stdio.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
#define CORES "/sys/devices/system/cpu/"

void opy_record_fact(const char *word, const char *text, size_t length)
{
    char *fact = opy_core->scratch, *end = stpcpy(stpcpy(fact, word), " ");
    size_t room = sizeof opy_core->scratch - (size_t)(end - fact);
    length = length < room ? length : room;
    memcpy(end, text, length);
    opy_store_text(TAG_FACT, 0, fact, (size_t)(end - fact) + length);
}

static void record_file(const char *word, const char *path, char *buffer)
{
    ssize_t length = opy_read_file(path, buffer, PATH_MAX);
    if (length > 0)
        opy_record_fact(word, buffer, (size_t)length - (buffer[length - 1] == '\n'));
}

/* No other variable is stored: a run gets passed around, and an environment holds secrets. */
static void record_settings(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (!strncmp(*entry, "OMP_", 4) || !strncmp(*entry, "GOMP_", 5) || !strncmp(*entry, "KMP_", 4))
            opy_record_fact("setting", *entry, strlen(*entry));
    }
}

/* A group's quota binds all groups below it. `folder` is cut short as it goes. */
static void record_quotas(char *folder, bool is_unified)
{
    char text[64];
    for (char *end = strchr(folder, '\0'); end && end >= folder + strlen(CGROUPS); end = strrchr(folder, '/')) {
        strcpy(end, is_unified ? "/cpu.max" : "/cpu.cfs_quota_us");
        ssize_t length = opy_read_file(folder, text, sizeof text / 2);
        if (length > 0 && *text > '0' && *text <= '9') {
            strcpy(end, "/cpu.cfs_period_us");
            if (!is_unified)
                opy_read_file(folder, text + length, sizeof text / 2);
            opy_record_fact("quota", text, strlen(text));
        }
        *end = '\0';
    }
}

/* A line is NUMBER:CONTROLLERS:GROUP, without controllers in the unified hierarchy. */
static bool follow_cgroup(const char *line, void *buffer)
{
    const char *controllers = strchr(line, ':'), *group = controllers ? strchr(controllers + 1, ':') : NULL;
    bool is_unified = group && group == controllers + 1;
    if (is_unified || (group && (strstr(line, ":cpu:") || strstr(line, ":cpu,") || strstr(line, ",cpu:")))) {
        snprintf(buffer, PATH_MAX, CGROUPS "%s%s", is_unified ? "" : "/cpu", strcmp(group, ":/") ? group + 1 : "");
        record_quotas(buffer, is_unified);
    }
    return false;
}

static bool record_if_openmp(const char *mapping, void *data)
{
    static const char *const names[] = {"/libgomp.", "/libgomp-", "/libomp.", "/libomp-", "/libiomp", "/libnvomp",
                                        "/libcraymp"};
    const char *name = strrchr(mapping, '/'), *path = strchr(mapping, '/');
    (void)data;
    for (size_t i = 0; name && i < sizeof names / sizeof *names && !opy_core->recording.knows_library; i++) {
        if ((opy_core->recording.knows_library = !strncmp(name, names[i], strlen(names[i]))))
            opy_record_fact("library", path, strlen(path));
    }
    return opy_core->recording.knows_library;
}

void opy_record_library(void)
{
    if (opy_core->recording.knows_library)
        return;
    opy_each_line("/proc/self/maps", record_if_openmp, NULL);
    if (!opy_core->recording.knows_library && (opy_core->recording.knows_library = omp_get_level != NULL))
        opy_record_fact("library", "static", strlen("static"));
}

extern int PMPI_Initialized(int *flag) __attribute__((weak, visibility("default")));

/* Where our wrappers for Python are loaded, they see for themselves whether MPI starts. */
static bool look_for_bare_mpi(const char *mapping, void *found)
{
    const char *name = strrchr(mapping, '/') ?: "";
    bool has_wrappers = strstr(name, "/libopari_py_mpi");
    if (has_wrappers || strstr(name, "/libmpi.") || strstr(name, "/libmpi_") || strstr(name, "/libmpich."))
        *(int *)found = !has_wrappers;
    return has_wrappers;
}

/* So that the report can tell when MPI went unmeasured. A library that was loaded privately, as mpi4py's may be,
 * cannot be asked; in a job it is taken to be in use. */
void opy_note_use_of_mpi(void)
{
    int is_used = 0;
    if (opy_core->generation) /* a forked child inherits its parent's answer */
        return;
    if (PMPI_Initialized)
        PMPI_Initialized(&is_used);
    else if (opy_launcher_name())
        opy_each_line("/proc/self/maps", look_for_bare_mpi, &is_used);
    if (is_used)
        opy_store_text(TAG_NOTE, 0, "uses-mpi", strlen("uses-mpi"));
}

void opy_record_circumstances(void)
{
    char *buffer = opari_py_allocate(2 * PATH_MAX);
    if (!buffer)
        return;
    record_file("command", "/proc/self/cmdline", buffer);
    record_file("online", CORES "online", buffer);
    record_file("socket", CORES "cpu0/topology/core_siblings_list", buffer);
    record_file("nodes", "/sys/devices/system/node/online", buffer);
    record_file("load", "/proc/loadavg", buffer);
    opy_each_line("/proc/self/cgroup", follow_cgroup, buffer);
    record_settings();
    opy_record_library();
    opy_note_use_of_mpi();
    const char *launcher = opy_launcher_name();
    if (launcher)
        opy_record_fact("launcher", launcher, strlen(launcher));
    /* One rank will do, and spares a shared file system the others' look-ups. */
    if (!opy_core->recording.header->rank)
        opy_record_commit(buffer);
}
