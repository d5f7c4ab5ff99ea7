/* First visits: of a process to a region or a call path, and of a thread to either. */
#include "callers.h"
#include "filter.h"
#include "frames.h"
#include "paths.h"
#include "store.h"

#include <stdio.h>

/* A thread takes cells in runs, to keep its own together. */
#define CELLS_AT_ONCE 8

/* The pattern ends at a comma, and its only wildcard is `*`. fnmatch might call the program's malloc. */
static bool matches(const char *pattern, const char *word)
{
    if (*pattern == '*')
        return matches(pattern + 1, word) || (*word && matches(pattern, word + 1));
    return *pattern && *pattern != ',' ? *pattern == *word && matches(pattern + 1, word + 1) : !*word;
}

static bool matches_any(const char *patterns, const char *word)
{
    const char *comma = strchr(patterns, ',');
    return matches(patterns, word) || (comma && matches_any(comma + 1, word));
}

/* One of opari_py/model/roles.py. It is the last of a descriptor's flags. */
static const char *role_of(Text descriptor, const char *flags)
{
    static const struct {
        const char *role, *group, *patterns;
    } rows[] = {
#include "roles_by_name.h"
    };
    const char *carried = strstr(flags, "role=");
    if (carried)
        return carried + strlen("role=");
    char group[16], construct[64];
    opy_field(descriptor, FIELD_GROUP, group, sizeof group);
    opy_field(descriptor, FIELD_CONSTRUCT, construct, sizeof construct);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (!strcmp(rows[i].group, group) && matches_any(rows[i].patterns, construct))
            return rows[i].role;
    }
    return "code";
}

static Hiding hiding_of(const char *role, const char *flags)
{
    if (matches_any("mpi_*,kernel,variant,device_*,league", role))
        return HIDES_CALL;
    if (!strcmp(role, "task"))
        return HIDES_WORK;
    bool waits = matches_any("loop,sections,workshar*,single,barrier,critical,ordered,atomic,flush,lock_wait,task*", role);
    return waits && !strstr(flags, "nowait") ? HIDES_WAITING : HIDES_NOTHING;
}

/* Whether a clause may keep the task from being deferred. The clauses are the first of the named fields. */
static bool has_cut_off(Text descriptor)
{
    char clauses[128];
    opy_field(descriptor, FIELD_FLAGS + 1, clauses, sizeof clauses);
    return matches_any("clauses=*if*,clauses=*final*", clauses);
}

typedef struct {
    unsigned first, last;
} Lines;

/* Under the recording's lock. A first line of 0 leaves the descriptor's. */
static void store_lines(Region *region, uint64_t id, Lines lines)
{
    if (!region->has_lines && !region->excluded) {
        int length = snprintf(opy_core->scratch, sizeof opy_core->scratch, "%u %u", lines.first, lines.last);
        opy_store_text(TAG_LINES, id, opy_core->scratch, (size_t)length);
    }
    STORE(region->has_lines, true);
}

static COLD void store_last_line(Thread *thread, uint64_t id, unsigned line)
{
    if (!claim(thread))
        return;
    opari_py_saved saved = opy_lock_recording();
    Region *region = opari_py_table_get(&opy_core->recording.regions, id, 0);
    if (region)
        store_lines(region, id, (Lines){0, line});
    opy_unlock_recording(saved);
    release(thread);
}

void opari_py_last_line(uint64_t id, long line)
{
    Thread *thread = opy_local.thread;
    const Slot *slot = thread ? known_slot(thread, id) : NULL;
    if (slot && UNLIKELY(!LOAD(slot->region->has_lines)))
        store_last_line(thread, id, (unsigned)line);
}

void opari_py_place(uint64_t id, unsigned first_line, unsigned last_line)
{
    if (!opari_py_attach())
        return;
    opari_py_saved saved = opy_lock_recording();
    Lines *lines = opari_py_table_get(&opy_core->lines, id, 0);
    if (!lines && (lines = opari_py_allocate(sizeof *lines)))
        opari_py_table_put(&opy_core->lines, id, 0, lines);
    if (lines)
        *lines = (Lines){first_line, last_line};
    opy_unlock_recording(saved);
}

static const Region *add_region(uint64_t id, Text descriptor)
{
    if (descriptor.length == UNTIL_NUL)
        descriptor.length = strlen(descriptor.start);
    Region *region = opari_py_allocate(sizeof *region);
    if (!region)
        return NULL;
    char flags[128];
    opy_field(descriptor, FIELD_FLAGS, flags, sizeof flags);
    const char *role = role_of(descriptor, flags);
    region->opens_team = matches_any("team*", role);
    region->untied = strstr(flags, "untied") != NULL;
    region->polls = strstr(flags, "polls") != NULL;
    if ((region->has_iteration_probe = strstr(flags, "iterations") != NULL))
        STORE(opy_core->wants_long_log, true);
    region->is_lock = matches_any("critical,ordered,lock_wait", role);
    region->callers = opy_caller_rule(id, descriptor, role);
    region->hides = hiding_of(role, flags);
    if (!strcmp(role, "taskloop"))
        region->taskloop = strstr(flags, "outside") ? TASKLOOP_BARE : TASKLOOP_PROBED;
    else if (strstr(flags, "taskloop"))
        region->taskloop = TASKLOOP_BARE;
    if (matches_any("kernel,variant,device_*", role))
        region->offload = strcmp(role, "device_data") ? OPARI_PY_OFFLOAD_WORK : OPARI_PY_OFFLOAD_DATA_SCOPE;
    /* Barriers are always timed, or waiting would be booked as work. tasks.c says when a task need not be. */
    region->is_task = !strcmp(role, "task");
    region->may_throttle = region->is_task ? has_cut_off(descriptor)
                                           : matches_any("application,simd,masked,critical,atomic,flush,lock_*", role);
    /* A function has been through the filter already, under its demangled name. */
    region->excluded = !(id & OPARI_PY_ID_FUNCTION) && opy_excluded(id, descriptor, false);
    if (!region->excluded && !(region->cell = opy_store_text(TAG_REGION, id, descriptor.start, descriptor.length)))
        return NULL;
    if (!region->excluded)
        opy_admit_region(region, id, descriptor);
    const Lines *lines = opari_py_table_get(&opy_core->lines, id, 0);
    if (lines)
        store_lines(region, id, *lines);
    region->range_name = opy_range_name(descriptor, lines ? lines->first : 0);
    return opari_py_table_put(&opy_core->recording.regions, id, 0, region) ? region : NULL;
}

static Slot *place_slot(Slot *slots, size_t mask, Slot slot)
{
    size_t position = slot_position(slot.id);
    while (slots[position & mask].region)
        position++;
    slots[position & mask] = slot;
    return &slots[position & mask];
}

static bool make_room_for_slot(Thread *thread)
{
    size_t capacity = thread->slot_mask + 1;
    if (2 * thread->slot_count < capacity)
        return true;
    Slot *slots = opari_py_allocate(2 * capacity * sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < capacity; i++) {
        if (thread->slots[i].region)
            place_slot(slots, 2 * capacity - 1, thread->slots[i]);
    }
    thread->slots = slots;
    thread->slot_mask = 2 * capacity - 1;
    return true;
}

/* A probe without a descriptor relies on another thread's having given one. */
COLD Slot *opy_add_slot(Thread *thread, uint64_t id, Text descriptor)
{
    Recording *recording = &opy_core->recording;
    opari_py_saved saved = opy_lock_recording();
    const Region *region = opari_py_table_get(&recording->regions, id, 0);
    if (!region && descriptor.start)
        region = add_region(id, descriptor);
    opy_unlock_recording(saved);
    if (!region || !make_room_for_slot(thread))
        return NULL;
    thread->slot_count++;
    Slot slot = {.id = id, .region = region, .mode = region->excluded ? SLOT_EXCLUDED : SLOT_TIMED};
    if (region->excluded)
        slot.marked_path = region->hides == HIDES_NOTHING ? EVERY_PATH : NO_PATH;
    return place_slot(thread->slots, thread->slot_mask, slot);
}

void *opy_thread_cell(Thread *thread, uint32_t *index)
{
    if (!thread->spare_count) {
        opari_py_saved saved = opy_lock_recording();
        thread->spare_cells = opy_take_cells(CELLS_AT_ONCE, &thread->spare_index);
        opy_unlock_recording(saved);
        if (!thread->spare_cells)
            return NULL;
        thread->spare_count = CELLS_AT_ONCE;
    }
    thread->spare_count--;
    *index = thread->spare_index++;
    thread->spare_cells += CELL_SIZE;
    return thread->spare_cells - CELL_SIZE;
}

/* This thread's one node for a path, under whichever parents it is reached. */
static NodeCell *node_on(Thread *thread, const Path *path, bool *is_new)
{
    NodeCell *node = opari_py_table_get(&thread->nodes, path->cell, 0);
    uint32_t index;
    if (node || !(node = opy_thread_cell(thread, &index)))
        return node;
    if (!opari_py_table_put(&thread->nodes, path->cell, 0, node))
        return NULL;
    *node = (NodeCell){.thread = thread->index, .path = path->cell, .flags = path->region->is_lock ? NODE_OF_LOCK : 0,
                       .shortest = UINT64_MAX, .address = (uintptr_t)node, .cell = index};
    STORE(node->tag, TAG_NODE);
    opy_follow_node(thread, &node->own[false], node, path->region->cell);
    *is_new = true;
    return node;
}

/* This thread's node for a path that any thread has made. */
NodeCell *opy_node_at(Thread *thread, uint32_t path_cell)
{
    opari_py_saved saved = opy_lock_recording();
    const Path *path = opari_py_table_get(&opy_core->recording.paths_by_cell, path_cell, 0);
    opy_unlock_recording(saved);
    return path ? node_on(thread, path, &(bool){false}) : NULL;
}

/* A team's member has none of the regions open that lie outside the team. */
static uint32_t flags_of_folding(const Thread *thread, const Path *path)
{
    uint64_t open = 0;
    for (const Frame *frame = thread->top; path->left_out && frame->kind != FRAME_ROOT; frame--) {
        const Region *region = known_slot(thread, frame->id)->region;
        open |= (region->construct_bit | region->group_bit) & path->left_out;
    }
    return (open & path->region->construct_bit ? NODE_IN_OWN_CONSTRUCT : 0) |
           (open & path->region->group_bit ? NODE_IN_OWN_GROUP : 0);
}

static COLD NodeCell *add_node(Thread *thread, Slot *slot, uint32_t parent_path)
{
    opari_py_saved saved = opy_lock_recording();
    const Path *path = opy_path_of(parent_path, slot->region);
    opy_unlock_recording(saved);
    bool is_new = false;
    NodeCell *node = path ? node_on(thread, path, &is_new) : NULL;
    if (!node || !opari_py_table_put(&thread->nodes, parent_path, slot->region->cell, node))
        return NULL;
    node->flags |= flags_of_folding(thread, path);
    if (is_new)
        opy_add_split(thread, slot, node);
    return node;
}

NodeCell *opy_find_node(Thread *thread, Slot *slot, uint32_t parent_path)
{
    NodeCell *node = opari_py_table_get(&thread->nodes, parent_path, slot->region->cell);
    if (node || (node = add_node(thread, slot, parent_path)))
        node->parent_path = parent_path;
    return slot->node = node;
}
