/* With OPARI_PY_LOCAL, the processes of a run on one node share a folder there. The last to end appends all of its
 * files to the node's file in the run folder. opari_py/measurement/gathering.py does the same after a kill.
 *
 * Whoever changes the folder locks it. A live process holds a lock on its profile, which the kernel drops however it
 * ends. That lock hangs on a mapping, since no descriptor may stay open.
 */
#include "node.h"
#include "folder.h"
#include "process.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COPIED_AT_ONCE (4 << 20)
#define TOKEN_DIGITS 16
/* The last process of an earlier launch may remove the folder just as this one enters it. */
#define MOST_ENTRIES 16

typedef struct FolderVisit {
    NodePlace *place;
    int (*act)(struct FolderVisit *visit);
    int folder, node_file;
    uint64_t end;
    char *path;
    size_t capacity;
    const char *host;
} FolderVisit;

static int act_under_lock(int folder, void *data)
{
    FolderVisit *visit = data;
    struct stat status;
    if (fstat(folder, &status) || status.st_uid != geteuid())
        return EACCES;
    while (flock(folder, LOCK_EX)) {
        if (errno != EINTR)
            return errno;
    }
    visit->folder = folder;
    struct stat named;
    int error = stat(visit->place->folder, &named) || named.st_ino != status.st_ino ? ENOENT : visit->act(visit);
    flock(folder, LOCK_UN); /* a child that another thread forks would keep it */
    return error;
}

static int visit_folder(FolderVisit *visit)
{
    return opari_py_use_file(visit->place->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, act_under_lock, visit);
}

static int enter_folder(FolderVisit *visit)
{
    int error = ENOENT;
    for (int entry = 0; error == ENOENT && entry < MOST_ENTRIES; entry++)
        error = mkdir(visit->place->folder, 0700) && errno != EEXIST ? errno : visit_folder(visit);
    return error;
}

/* Until `take` returns something other than 0, which is then the result. readdir would call the program's malloc. */
static int each_file(FolderVisit *visit, int (*take)(FolderVisit *visit, const char *name))
{
    struct Entry {
        uint64_t inode, offset;
        uint16_t length;
        char type, name[];
    };
    _Alignas(struct Entry) char entries[1024];
    lseek(visit->folder, 0, SEEK_SET);
    for (long size; (size = syscall(SYS_getdents64, visit->folder, entries, sizeof entries));) {
        if (size < 0)
            return errno;
        for (long at = 0; at < size;) {
            const struct Entry *entry = (const void *)(entries + at);
            int result = strspn(entry->name, "0123456789abcdef") == TOKEN_DIGITS ? take(visit, entry->name) : 0;
            if (result)
                return result;
            at += entry->length;
        }
    }
    return 0;
}

static int is_any(FolderVisit *visit, const char *name)
{
    (void)visit, (void)name;
    return EEXIST;
}

static int is_held(FolderVisit *visit, const char *name)
{
    int file = openat(visit->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return errno;
    int error = flock(file, LOCK_EX | LOCK_NB) ? errno : 0;
    close(file);
    return error;
}

static int hold_profile(int file, void *data)
{
    void *start = flock(file, LOCK_SH) ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED)
        return errno;
    madvise(start, 1, MADV_DONTFORK);
    ((NodePlace *)data)->hold = start;
    return 0;
}

static void drop_hold(NodePlace *place)
{
    if (place->hold)
        munmap(place->hold, 1);
    place->hold = NULL;
}

static NodeHeader read_node_header(int file)
{
    NodeHeader header;
    if (pread(file, &header, sizeof header, 0) == sizeof header && !memcmp(header.magic, NODE_MAGIC, sizeof header.magic))
        return header;
    header = (NodeHeader){.version = FORMAT_VERSION, .end = NODE_FIRST_MEMBER};
    memcpy(header.magic, NODE_MAGIC, sizeof header.magic);
    return header;
}

static int write_announcement(int file, void *data)
{
    NodePlace *place = data;
    NodeHeader header = read_node_header(file);
    header.is_awaited = true;
    return opy_write_part(file, place->folder, strlen(place->folder) + 1, sizeof header)
               ?: opy_write_part(file, &header, sizeof header, 0);
}

/* The first process says in the run folder that the node has something, and where. */
static int announce(FolderVisit *visit)
{
    if (each_file(visit, is_any))
        return 0;
    int error = opy_make_parents(visit->place->node_file);
    NodePlace *place = visit->place;
    int refusal = opari_py_use_file(place->node_file, O_RDWR | O_CREAT | O_NOFOLLOW, write_announcement, place);
    return refusal && error ? error : refusal;
}

static int create_profile(FolderVisit *visit)
{
    /* A file that was delivered no longer keeps its name from being used again, but the time does. */
    uint64_t number = opari_py_monotonic_ns() / 1000;
    int error = announce(visit) ?: opy_create_in(visit->place->folder, visit->path, visit->capacity, visit->host, number);
    if (error)
        return error;
    error = opari_py_use_file(visit->path, O_RDONLY, hold_profile, visit->place);
    /* Not every file system keeps a lock for as long as a mapping. */
    if (!error && !is_held(visit, strrchr(visit->path, '/') + 1))
        error = ENOLCK;
    if (error) {
        drop_hold(visit->place);
        unlink(visit->path);
    }
    return error;
}

/* Returns 0 or an errno value. */
static int copy_bytes(int from, uint64_t from_offset, int to, uint64_t to_offset, uint64_t size)
{
    char *buffer = opy_core->copying = opy_core->copying ?: opari_py_allocate(COPIED_AT_ONCE);
    if (!buffer)
        return ENOMEM;
    for (uint64_t done = 0; done < size;) {
        size_t wanted = size - done < COPIED_AT_ONCE ? size - done : COPIED_AT_ONCE;
        ssize_t count = pread(from, buffer, wanted, (off_t)(from_offset + done));
        if (count < 0 && errno == EINTR)
            continue;
        int error = count > 0 ? opy_write_part(to, buffer, (uint64_t)count, to_offset + done) : count ? errno : EIO;
        if (error)
            return error;
        done += (uint64_t)count;
    }
    return 0;
}

static int append_member(FolderVisit *visit, const char *name)
{
    int file = openat(visit->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return errno;
    NodeMember member = {.size = (uint64_t)lseek(file, 0, SEEK_END)};
    snprintf(member.name, sizeof member.name, "%s", name);
    int error = opy_write_part(visit->node_file, &member, sizeof member, visit->end)
                    ?: copy_bytes(file, 0, visit->node_file, visit->end + sizeof member, member.size);
    visit->end += sizeof member + member.size;
    close(file);
    return error;
}

/* The header takes in the new members only when they are safe, so a kill or a full disk loses none. */
static int append_all(int file, void *data)
{
    FolderVisit *visit = data;
    NodeHeader header = read_node_header(file);
    visit->node_file = file;
    visit->end = header.end;
    int error = each_file(visit, append_member) ?: fdatasync(file) && errno != EINVAL ? errno : 0;
    header.end = visit->end;
    header.is_awaited = false;
    return error ?: opy_write_part(file, &header, sizeof header, 0);
}

static int remove_file(FolderVisit *visit, const char *name)
{
    unlinkat(visit->folder, name, 0);
    return 0;
}

static int deliver_if_last(FolderVisit *visit)
{
    drop_hold(visit->place);
    if (each_file(visit, is_held))
        return 0;
    int error = opari_py_use_file(visit->place->node_file, O_RDWR | O_CREAT | O_NOFOLLOW, append_all, visit);
    if (error)
        return error;
    if (visit->end == NODE_FIRST_MEMBER)
        unlink(visit->place->node_file);
    each_file(visit, remove_file);
    rmdir(visit->place->folder);
    return 0;
}

static int leave_place(NodePlace *place)
{
    return *place->folder ? visit_folder(&(FolderVisit){.place = place, .act = deliver_if_last}) : 0;
}

/* The number keeps apart two nodes of one name, and two folders on one node, which share no lock. */
static int name_place(NodePlace *place, const char *local, const char *host)
{
    struct stat status;
    char boot[64] = "", name[128];
    if (snprintf(place->folder, sizeof place->folder, "%s/", local) >= PATH_MAX)
        return ENAMETOOLONG;
    int error = opy_make_parents(place->folder);
    if (stat(local, &status))
        return error ?: errno;
    opy_read_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    uint64_t number = opari_py_hash(status.st_ino ^ (uint64_t)status.st_dev << 32, boot, strlen(boot));
    number = opari_py_hash(number, opy_core->folder, strlen(opy_core->folder));
    snprintf(name, sizeof name, "%016" PRIx64 ".%s.%" PRIu32, opy_core->run, host, (uint32_t)(number ^ number >> 32));
    int room = NODE_FIRST_MEMBER - (int)sizeof(NodeHeader);
    bool fits = snprintf(place->node_file, PATH_MAX, "%s/%s.node", opy_core->folder, name) < PATH_MAX &&
                snprintf(place->folder, PATH_MAX, "%s/opari-py-%s", local, name) < room;
    return fits ? 0 : ENAMETOOLONG;
}

bool opy_create_on_node(char *path, size_t capacity, const char *host)
{
    NodePlace *place = &opy_core->recording.place;
    const char *local = getenv("OPARI_PY_LOCAL");
    *place->folder = '\0';
    place->hold = NULL;
    if (!local || !*local)
        return false;
    if (*local != '/') {
        opari_py_warn("bad-setting", "OPARI_PY_LOCAL=%s is ignored; give an absolute path", local);
        return false;
    }
    FolderVisit visit = {.place = place, .act = create_profile, .path = path, .capacity = capacity, .host = host};
    int error = name_place(place, local, host);
    if (!error && (error = enter_folder(&visit))) {
        leave_place(place);
        rmdir(place->folder);
    }
    if (error) {
        *place->folder = '\0';
        opari_py_warn("no-local", "cannot keep the run in %s: %s; it goes straight to %s", local, strerror(error),
                      opy_core->folder);
    }
    return !error;
}

void opy_leave_node(void)
{
    Recording *recording = &opy_core->recording;
    int error = recording->place.hold ? leave_place(&recording->place) : 0;
    if (error) {
        opari_py_warn("not-gathered", "cannot move %s to %s: %s; 'opari-py gather' on this node tries again",
                      recording->place.folder, opy_core->folder, strerror(error));
    }
    /* Threads that outlast the end may find the files gone. */
    recording->warned |= *recording->place.folder != '\0';
}

void opy_settle_on_node(NodePlace *earlier, bool has_moved)
{
    NodePlace *place = &opy_core->recording.place;
    if (has_moved) {
        /* The lock is on the file that moved, and not on the empty one that it replaced. */
        drop_hold(place);
        place->hold = earlier->hold;
        earlier->hold = NULL;
        leave_place(earlier);
    } else {
        leave_place(place);
        *place = *earlier;
    }
}

/* The latest member of that name. */
static int copy_back(int node_file, void *data)
{
    FolderVisit *visit = data;
    NodeMember member;
    uint64_t start = 0, size = 0, end = read_node_header(node_file).end;
    for (uint64_t at = NODE_FIRST_MEMBER; at < end; at += sizeof member + member.size) {
        if (pread(node_file, &member, sizeof member, (off_t)at) != sizeof member)
            return EIO;
        if (!strncmp(member.name, strrchr(visit->path, '/') + 1, sizeof member.name))
            start = at + sizeof member, size = member.size;
    }
    int file = start ? open(visit->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (file < 0)
        return start ? errno : ENOENT;
    int error = copy_bytes(node_file, start, file, 0, size);
    for (const Mapping *each = opy_core->recording.mappings; each && !error; each = each->next) {
        if (each->path == visit->path &&
            mmap(each->start, each->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                 (off_t)each->offset) == MAP_FAILED)
            error = errno;
    }
    close(file);
    return error;
}

static int take_back(FolderVisit *visit, char *path)
{
    visit->path = path;
    return *path && access(path, F_OK) ? opari_py_use_file(visit->place->node_file, O_RDONLY, copy_back, visit) : 0;
}

static int take_back_files(FolderVisit *visit)
{
    Recording *recording = &opy_core->recording;
    return announce(visit) ?: take_back(visit, recording->file) ?: take_back(visit, recording->trace_file)
                           ?: opari_py_use_file(recording->file, O_RDONLY, hold_profile, visit->place);
}

/* The end was only that of a library with probes, and now another is loaded. */
void opy_return_to_node(void)
{
    Recording *recording = &opy_core->recording;
    if (!*recording->place.folder || recording->place.hold)
        return;
    recording->warned = false;
    int error = enter_folder(&(FolderVisit){.place = &recording->place, .act = take_back_files});
    if (error)
        opari_py_warn("unwritable-run", "cannot go on in %s: %s; the program goes on", recording->place.folder,
                      strerror(error));
}
