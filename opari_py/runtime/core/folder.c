/* Which run a process belongs to, and where that is written.
 *
 * A run has a token, which is part of its files' names, so that two runs in one folder are told apart. The ranks of a
 * job derive the same token from their launcher, or else agree on one as MPI starts. Child processes inherit it, and
 * the folder, in OPARI_PY_RUN.
 */
#include "folder.h"
#include "frames.h"
#include "node.h"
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
#define RUN_FOLDER "/run-%012" PRIx64

/* `job` and `step` must be the same on all hosts. A launcher comes before those that it may run under. Slurm, Flux and
 * PALS speak Hydra's protocol, and so set its rank as well as their own. */
static const struct Launcher {
    const char *name, *rank, *size, *job, *step;
} launchers[] = {
    /* Open MPI 4 numbers its jobs with 16 bits, but gives each a random key. */
    {"open-mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
    {"hydra", "PMI_RANK", "PMI_SIZE", "PMI_JOBID", "SLURM_STEP_ID"},
    {"hydra", "PMI_RANK", "PMI_SIZE", "I_MPI_HYDRA_UUID", NULL},
    {"pals", "PALS_RANKID", NULL, "PALS_APID", NULL},
    {"flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", NULL},
    {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID"},
    {"pmix", "PMIX_RANK", NULL, "PMIX_NAMESPACE", NULL},
};
#define EACH_LAUNCHER(row) for (const struct Launcher *row = launchers; row < *(&launchers + 1); row++)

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
    EACH_LAUNCHER(row) {
        if (*variable(row->rank) && (!row->size || *variable(row->size)))
            return row;
    }
    return NULL;
}

/* Whether `row` speaks of the same launch as `found`, and not of an allocation around it. */
static bool is_same_launch(const struct Launcher *row, const struct Launcher *found)
{
    bool sizes_agree = !row->size || !found->size || !strcmp(variable(row->size), variable(found->size));
    return sizes_agree && !strcmp(variable(row->rank), variable(found->rank));
}

static bool is_hydra(const struct Launcher *launcher)
{
    return !strcmp(launcher->name, "hydra");
}

/* Only Hydra's own proxies set this. */
static bool is_under_hydras_proxy(void)
{
    return *variable("MPI_LOCALNRANKS");
}

void opy_launcher_rank(int32_t *rank, int32_t *ranks)
{
    const struct Launcher *launcher = find_launcher();
    *rank = launcher ? atoi(variable(launcher->rank)) : 0;
    *ranks = launcher ? atoi(variable(launcher->size)) : 0;
}

/* Null outside a job. */
const char *opy_launcher_name(void)
{
    const struct Launcher *launcher = find_launcher();
    if (!launcher)
        return NULL;
    EACH_LAUNCHER(row) {
        if (is_hydra(launcher) && !is_under_hydras_proxy() && !is_hydra(row) && is_same_launch(row, launcher))
            return row->name;
    }
    return launcher->name;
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

/* 0 if nothing names the job. */
static uint64_t job_token(const struct Launcher *launcher)
{
    bool has_proxy = is_hydra(launcher) && is_under_hydras_proxy();
    EACH_LAUNCHER(row) {
        if (*variable(row->job) && is_same_launch(row, launcher) && (is_hydra(row) || !has_proxy))
            return hash_text(hash_text(0, variable(row->job)), variable(row->step));
    }
    return hydra_token();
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

/* For a process whose job has no name. Ranks on one host mostly have one parent. */
static uint64_t own_token(bool has_other_ranks)
{
    if (has_other_ranks)
        return process_token(getppid());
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

static uint64_t folder_number(uint64_t token)
{
    return token >> 16 ^ (token & 0xffff);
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
    core->run_is_unsettled = false;
    if (inherit(core))
        return;
    const struct Launcher *launcher = find_launcher();
    bool has_other_ranks = launcher && strcmp(variable(launcher->size), "1");
    core->run = has_other_ranks ? job_token(launcher) : 0;
    if ((core->run_is_unsettled = !core->run))
        core->run = own_token(has_other_ranks);
    size_t length = write_base(core->folder, sizeof core->folder, requested);
    if (*requested)
        snprintf(core->folder + length, sizeof core->folder - length, "%s", requested);
    else
        snprintf(core->folder + length, sizeof core->folder - length, DEFAULT_PARENT RUN_FOLDER, folder_number(core->run));
    bequeath(core);
}

/* Makes the folders above `path`. Returns why the first could not be made, or 0. */
int opy_make_parents(char *path)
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
int opy_create_in(const char *folder, char *path, size_t capacity, const char *host, uint64_t first_number)
{
    for (uint64_t number = first_number;; number++) {
        int length = snprintf(path, capacity, "%s/%016" PRIx64 ".%s.%d.%" PRIu64 ".profile", folder, opy_core->run, host,
                              (int)getpid(), number);
        if (length < 0 || (size_t)length >= capacity)
            return ENAMETOOLONG;
        int refusal = opari_py_use_file(path, O_WRONLY | O_CREAT | O_EXCL, NULL, NULL), error = 0;
        /* Most ranks find the folder there. */
        if (refusal == ENOENT) {
            error = opy_make_parents(path);
            refusal = opari_py_use_file(path, O_WRONLY | O_CREAT | O_EXCL, NULL, NULL);
        }
        if (refusal != EEXIST)
            return refusal && error ? error : refusal;
    }
}

int opy_create_profile(char *path, size_t capacity, const char *host)
{
    return opy_create_on_node(path, capacity, host) ? 0 : opy_create_in(opy_core->folder, path, capacity, host, 0);
}

const char *opari_py_run_folder(void)
{
    return opy_core ? opy_core->folder : "";
}

static bool has_default_folder(const Core *core)
{
    return core->requested_folder == hash_text(0, "");
}

const char *opari_py_unsettled_run(char *folder, size_t capacity)
{
    const Core *core = opy_core;
    if (!core || !core->run_is_unsettled || !*core->recording.file)
        return NULL;
    size_t length = has_default_folder(core) ? (size_t)(strrchr(core->folder, '/') - core->folder) : strlen(core->folder);
    snprintf(folder, capacity, "%.*s", (int)length, core->folder);
    return strrchr(core->recording.file, '/') + 1;
}

/* The files stay mapped under their new names. False, with nothing moved, if they cannot all be. */
static bool move_files(Recording *recording, char *profile, char *trace)
{
    if (opy_create_profile(profile, PATH_MAX, recording->header->host))
        return false;
    snprintf(trace, PATH_MAX, "%.*strace", (int)(strlen(profile) - strlen("profile")), profile);
    bool is_tracing = recording->header->chunk_size;
    if (is_tracing && rename(recording->trace_file, trace)) {
        unlink(profile);
        return false;
    }
    if (rename(recording->file, profile)) {
        if (is_tracing)
            rename(trace, recording->trace_file);
        unlink(profile);
        return false;
    }
    strcpy(recording->file, profile);
    if (is_tracing)
        strcpy(recording->trace_file, trace);
    return true;
}

void opari_py_join_run(uint64_t token)
{
    Core *core = opy_core;
    char *left_folder = opari_py_allocate(PATH_MAX), *profile = opari_py_allocate(PATH_MAX);
    char *trace = opari_py_allocate(PATH_MAX);
    NodePlace *earlier = opari_py_allocate(sizeof *earlier);
    Thread *thread = left_folder && profile && trace && earlier ? claim_caller() : NULL;
    if (!thread)
        return;
    opari_py_saved saved = opy_lock_recording();
    strcpy(left_folder, core->folder);
    core->run = token;
    if (has_default_folder(core))
        sprintf(strrchr(core->folder, '/'), RUN_FOLDER, folder_number(token));
    *earlier = core->recording.place;
    bool has_moved = move_files(&core->recording, profile, trace);
    opy_settle_on_node(earlier, has_moved);
    if (has_moved) {
        core->recording.header->run = token;
        core->run_is_unsettled = false;
        if (has_default_folder(core))
            rmdir(left_folder); /* if this was the last rank in it */
        bequeath(core);
    } else {
        core->run = core->recording.header->run;
        strcpy(core->folder, left_folder);
    }
    opy_unlock_recording(saved);
    release(thread);
}
