/* The profile's file, which grows by mapped extents. Where the file cannot, memory stands in until the end. */
#include "store.h"
#include "clock.h"
#include "folder.h"
#include "intervals.h"
#include "system.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_EXTENT (16 * 1024)
#define LARGEST_EXTENT (4 * 1024 * 1024)

void opy_lose(uint32_t what)
{
    Header *header = LOAD(opy_core->recording.header);
    if (header)
        __atomic_or_fetch(&header->lost, what, __ATOMIC_RELAXED);
}

void opari_py_lose_visits(void)
{
    opy_lose(LOST_VISITS);
}

void opy_warn_unwritable(int error)
{
    if (!__atomic_exchange_n(&opy_core->recording.warned, true, __ATOMIC_RELAXED))
        opari_py_warn("unwritable-run", "cannot write to %s: %s; the program goes on", opy_core->folder,
                      strerror(error));
}

static char *stand_in_extent(Recording *recording, uint64_t size)
{
    Extent *extent = opari_py_allocate(sizeof *extent);
    char *start = extent ? opari_py_allocate(size) : NULL;
    if (start) {
        *extent = (Extent){.next = recording->unmapped, .start = start, .offset = recording->size, .size = size};
        recording->unmapped = extent;
        opy_lose(LOST_PROFILE);
    }
    return start;
}

static bool add_extent(Recording *recording, uint64_t at_least)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t size = recording->size < FIRST_EXTENT ? FIRST_EXTENT : recording->size;
    size = size > LARGEST_EXTENT ? LARGEST_EXTENT : size;
    size = ((size < at_least ? at_least : size) + page - 1) / page * page;
    int error = 0;
    /* Later cells refer to earlier ones, so after one gap the file is left as it is. */
    bool on_file = *recording->file && !recording->unmapped;
    char *start = on_file ? opy_map_new(recording->file, size, recording->size, &error) : NULL;
    if (error)
        opy_warn_unwritable(error);
    if (start && recording->header)
        recording->header->size = recording->size + size;
    if (!start && !(start = stand_in_extent(recording, size)))
        return false;
    recording->free_cells = start;
    recording->used = recording->size;
    recording->size += size;
    return true;
}

void *opy_take_cells(uint32_t count, uint32_t *index)
{
    Recording *recording = &opy_core->recording;
    uint64_t size = (uint64_t)count * CELL_SIZE;
    if (recording->used + size > recording->size && !add_extent(recording, size))
        return NULL;
    char *cells = recording->free_cells;
    *index = (uint32_t)(recording->used / CELL_SIZE);
    recording->free_cells += size;
    recording->used += size;
    return cells;
}

/* Returns the first cell's index, or 0. */
uint32_t opy_store_text(uint32_t tag, uint64_t id, const char *text, size_t length)
{
    const size_t room = sizeof(((TextCell *)0)->text);
    uint32_t index, count = length ? (uint32_t)((length + room - 1) / room) : 1;
    TextCell *cells = opy_take_cells(count, &index);
    if (!cells)
        return 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(cells[i].text, text + i * room, length - i * room < room ? length - i * room : room);
        cells[i].tag = i ? TAG_MORE : 0;
    }
    cells->id = id;
    cells->length = (uint32_t)length;
    STORE(cells->tag, tag);
    return index;
}

bool opy_open_store(void)
{
    Recording *recording = &opy_core->recording;
    Header header = {.version = FORMAT_VERSION, .run = opy_core->run, .loaded_ns = recording->loaded_ns};
    memcpy(header.magic, PROFILE_MAGIC, sizeof header.magic);
    gethostname(header.host, sizeof header.host - 1);
    for (char *slash; (slash = strchr(header.host, '/'));)
        *slash = '_';
    snprintf(header.program, sizeof header.program, "%s", program_invocation_short_name);
    pid_t parent = getppid();
    opy_process_status(getpid(), &parent, &header.birth);
    header.pid = (uint32_t)getpid();
    header.parent_pid = (uint32_t)parent;
    opy_launcher_rank(&header.rank, &header.ranks);

    int error = opy_create_profile(recording->file, sizeof recording->file, header.host);
    if (error) {
        *recording->file = '\0';
        opy_warn_unwritable(error);
    }
    uint32_t index;
    Header *stored = opy_take_cells(HEADER_CELLS, &index);
    if (!stored)
        return false;
    header.size = recording->size;
    opy_start_clock(&header);
    opy_start_intervals(&header);
    *stored = header;
    STORE(recording->header, stored);
    return true;
}

/* At the end: the file system cannot map files, or may have room or descriptors again. */
void opy_write_unmapped(void)
{
    Recording *recording = &opy_core->recording;
    Header *header = recording->header;
    if (!recording->unmapped)
        return;
    if (!*recording->file && opy_create_profile(recording->file, sizeof recording->file, header->host)) {
        *recording->file = '\0';
        return;
    }
    uint64_t mapped_size = header->size;
    header->size = recording->size;
    __atomic_and_fetch(&header->lost, ~(uint32_t)LOST_PROFILE, __ATOMIC_RELAXED);
    int error = 0;
    for (const Extent *extent = recording->unmapped; extent && !error; extent = extent->next)
        error = opy_write_at(recording->file, extent->start, extent->size, extent->offset);
    if (error) {
        header->size = mapped_size;
        opy_lose(LOST_PROFILE);
        opy_warn_unwritable(error);
    }
}
