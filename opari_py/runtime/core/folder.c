/* Which run a process belongs to, and where that is written.
 *
 * A run has a token, which is part of its files' names, so that two runs in one folder are told apart. The ranks of a
 * job derive the same token from their launcher. Child processes inherit it, and the folder, in OPARI_PY_RUN.
 */
#include "folder.h"
#include "frames.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define INHERITED "OPARI_PY_RUN"
#define DEFAULT_PARENT "opari-py-runs"

static const struct Launcher {
    const char *name, *rank, *size, *job, *step;
} launchers[] = {
    {"open-mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", "PMIX_SERVER_TMPDIR"},
    {"hydra", "PMI_RANK", "PMI_SIZE", "PMI_JOBID", "SLURM_STEP_ID"},
    {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID"},
    {"pals", "PALS_RANKID", NULL, "PALS_APID", NULL},
    {"flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", NULL},
    {"pmix", "PMIX_RANK", NULL, "PMIX_NAMESPACE", NULL},
};

static const char *variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value ? value : "";
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return opari_py_hash(seed, text, strlen(text));
}

static const struct Launcher *find_launcher(void)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        if (*variable(launchers[i].rank) && (!launchers[i].size || *variable(launchers[i].size)))
            return &launchers[i];
    }
    return NULL;
}

void opy_launcher_rank(int32_t *rank, int32_t *ranks)
{
    const struct Launcher *launcher = find_launcher();
    *rank = launcher ? atoi(variable(launcher->rank)) : 0;
    *ranks = launcher ? atoi(variable(launcher->size)) : 0;
}

/* Null outside a job. Slurm speaks Hydra's protocol too. */
const char *opy_launcher_name(void)
{
    const struct Launcher *launcher = find_launcher();
    if (!launcher)
        return NULL;
    bool is_srun = !strcmp(launcher->name, "hydra") && !*variable("MPI_LOCALNRANKS") && *variable("SLURM_PROCID");
    return is_srun ? "slurm" : launcher->name;
}

static uint64_t process_token(pid_t pid)
{
    pid_t parent;
    uint64_t birth = 0;
    opy_process_status(pid, &parent, &birth);
    return opari_py_hash(birth, &pid, sizeof pid);
}

/* MPICH's Hydra names no job. Its proxy does for one host; across hosts, the address that the proxies call does.
 * 0 if there is no such proxy. */
static uint64_t hydra_token(void)
{
    static const char option[] = "--control-port";
    bool one_host = !strcmp(variable("MPI_LOCALNRANKS"), variable("PMI_SIZE"));
    uint64_t birth;
    for (pid_t pid = getppid(), parent; pid > 1 && opy_process_status(pid, &parent, &birth); pid = parent) {
        char path[64], *command = opy_core->scratch;
        snprintf(path, sizeof path, "/proc/%d/cmdline", (int)pid);
        ssize_t length = opy_read_file(path, command, sizeof opy_core->scratch);
        const char *found = length > 0 ? memmem(command, (size_t)length, option, sizeof option) : NULL;
        if (found)
            return one_host ? process_token(pid) : hash_text(0, found + sizeof option);
    }
    return 0;
}

static uint64_t job_token(const struct Launcher *launcher)
{
    const char *job = variable(launcher->job);
    return *job ? hash_text(hash_text(0, job), variable(launcher->step)) : hydra_token();
}

uint64_t opari_py_job(void)
{
    const struct Launcher *launcher = find_launcher();
    Thread *thread = launcher ? claim_caller() : NULL;
    if (!thread)
        return 0;
    opari_py_saved saved = opy_lock_recording();
    uint64_t token = job_token(launcher);
    opy_unlock_recording(saved);
    release(thread);
    return token;
}

static uint64_t new_token(void)
{
    const struct Launcher *launcher = find_launcher();
    if (launcher && strcmp(variable(launcher->size), "1")) {
        uint64_t token = job_token(launcher);
        return token ? token : process_token(getppid());
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return opari_py_hash((uint64_t)getpid(), &now, sizeof now);
}

/* setenv may free the array under another thread's getenv; this leaves the old one as it is. */
static void set_variable(const char *name, const char *start, const char *rest)
{
    size_t count = 0, size = strlen(name) + strlen(start) + strlen(rest) + 2;
    while (environ && environ[count])
        count++;
    char **entries = opari_py_allocate((count + 2) * sizeof *entries), *entry = opari_py_allocate(size);
    if (!entries || !entry)
        return;
    snprintf(entry, size, "%s=%s%s", name, start, rest);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], entry, strlen(name) + 1))
            entries[kept++] = environ[i];
    }
    entries[kept] = entry;
    STORE(environ, entries);
}

/* Writes what makes `path` absolute: nothing, or the working directory and a slash. Returns its length. */
static size_t write_base(char *buffer, size_t capacity, const char *path)
{
    if (*path != '/' && getcwd(buffer, capacity - 1))
        return strlen(strcat(buffer, "/"));
    *buffer = '\0';
    return 0;
}

/* What child processes need, in whatever directory they start. */
static void bequeath(Core *core)
{
    char *start = core->scratch;
    snprintf(start, sizeof core->scratch, "%016" PRIx64 ":%016" PRIx64 ":", core->run, core->requested_folder);
    set_variable(INHERITED, start, core->folder);
    const char *filter = variable("OPARI_PY_FILTER");
    if (*filter && write_base(start, sizeof core->scratch, filter))
        set_variable("OPARI_PY_FILTER", start, filter);
}

/* OPARI_PY_RUN is TOKEN:REQUEST:FOLDER. It holds while OPARI_PY_OUT is what it was then: REQUEST is its hash. */
static bool inherit(Core *core)
{
    uint64_t run, request;
    int folder = 0;
    const char *inherited = variable(INHERITED);
    if (sscanf(inherited, "%" SCNx64 ":%" SCNx64 ":%n", &run, &request, &folder) < 2 || !folder)
        return false;
    if (request != core->requested_folder && strcmp(inherited + folder, variable("OPARI_PY_OUT")))
        return false;
    core->run = run;
    snprintf(core->folder, sizeof core->folder, "%s", inherited + folder);
    return true;
}

/* At load time, before the program can change directory; again at the first probe, if it has set OPARI_PY_OUT. */
void opy_choose_run(void)
{
    Core *core = opy_core;
    const char *requested = variable("OPARI_PY_OUT");
    uint64_t request = hash_text(0, requested);
    if (*core->folder && (request == core->requested_folder || !*requested))
        return;
    core->requested_folder = request;
    if (inherit(core))
        return;
    core->run = new_token();
    size_t length = write_base(core->folder, sizeof core->folder, requested);
    if (*requested)
        snprintf(core->folder + length, sizeof core->folder - length, "%s", requested);
    else
        snprintf(core->folder + length, sizeof core->folder - length, DEFAULT_PARENT "/run-%012" PRIx64,
                 core->run >> 16 ^ (core->run & 0xffff));
    bequeath(core);
}

/* Makes the folders above `path`. Returns why the first could not be made, or 0. */
static int make_parents(char *path)
{
    int error = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path, F_OK) && mkdir(path, 0777) && errno != EEXIST && !error)
            error = errno;
        *slash = '/';
    }
    return error;
}

/* Creates an empty profile under a name that no file has. Returns 0 or an errno value. */
int opy_create_profile(char *path, size_t capacity, const char *host)
{
    for (unsigned attempt = 0;; attempt++) {
        int length = snprintf(path, capacity, "%s/%016" PRIx64 ".%s.%d.%u.profile", opy_core->folder, opy_core->run,
                              host, (int)getpid(), attempt);
        if (length < 0 || (size_t)length >= capacity)
            return ENAMETOOLONG;
        int error = attempt ? 0 : make_parents(path);
        int refusal = opari_py_use_file(path, O_WRONLY | O_CREAT | O_EXCL, NULL, NULL);
        if (refusal != EEXIST)
            return refusal && error ? error : refusal;
    }
}
