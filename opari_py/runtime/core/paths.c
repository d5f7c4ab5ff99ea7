/* Regions that nest in any order would make a call path for each ordering, so past a bound new paths are folded.
 *
 * A folded path leaves out the regions around its own, up to a team or a region with few paths. What stays on it is
 * really open around it, and a region's sums do not depend on its paths.
 */
#include "paths.h"
#include "filter.h"
#include "process.h"
#include "store.h"

#define DEFAULT_PATHS 128
#define PATHS_PER_REGION 8
/* Small functions are called from all over a program. */
#define PATHS_PER_FUNCTION 64
/* Whatever a recursion has used up, the regions that follow it have these. */
#define ASSURED_PATHS 4
#define FEW_PATHS 2

void opy_configure_paths(void)
{
    opy_core->spare_paths = DEFAULT_PATHS;
    opy_setting("OPARI_PY_PATHS", 0, 1000000000, "a number of call paths", &opy_core->spare_paths);
}

static uint64_t class_bit(unsigned view, const char *name)
{
    opari_py_table *classes = &opy_core->recording.classes;
    uint64_t hash = opari_py_hash(0, name, strlen(name));
    uintptr_t number = (uintptr_t)opari_py_table_get(classes, hash, view);
    if (!number)
        opari_py_table_put(classes, hash, view, (void *)(number = classes->count + 1));
    return UINT64_C(1) << number % 64;
}

/* The classes are the rows of the views by construct and by group, in analysis/views.py. */
void opy_admit_region(Region *region, uint64_t id, Text descriptor)
{
    char group[16], construct[64];
    opy_field(descriptor, FIELD_GROUP, group, sizeof group);
    opy_field(descriptor, FIELD_CONSTRUCT, construct, sizeof construct);
    region->group_bit = class_bit(0, strcmp(group, "function") ? group : "user");
    region->construct_bit = class_bit(strcmp(group, "openacc") ? 1 : 2, construct);
    opy_core->recording.earned_paths += id & OPARI_PY_ID_FUNCTION ? PATHS_PER_FUNCTION : PATHS_PER_REGION;
}

static Path *add_path(Path *parent, const Region *region, uint64_t left_out)
{
    Path *path = opari_py_allocate(sizeof *path);
    if (!path || !(path->stored = opy_take_cells(1, &path->cell)))
        return NULL;
    path->parent = parent;
    path->region = region;
    path->left_out = left_out;
    *path->stored = (PathCell){.parent = parent ? parent->cell : 0, .region = region->cell,
                               .flags = left_out ? PATH_FOLDED : 0};
    STORE(path->stored->tag, TAG_PATH);
    opari_py_table_put(&opy_core->recording.paths_by_cell, path->cell, 0, path);
    ((Region *)region)->path_count++;
    return path;
}

/* Waiting and imbalance are a team's, so a region stays in its own. Teams may nest in any order themselves. */
static bool stays_on_path(const Path *path, const Region *entered)
{
    const Region *region = path->region;
    return (region->opens_team && !entered->opens_team) ||
           (!region->is_task && region->path_count <= FEW_PATHS);
}

/* There is one for each set of classes that it leaves out, so that a sum over a class can count each moment once. */
static Path *folded_path(Path *parent, const Region *region)
{
    uint64_t left_out = parent->left_out;
    for (; parent && !stays_on_path(parent, region); parent = parent->parent) {
        left_out |= parent->region->construct_bit | parent->region->group_bit;
        parent->stored->flags |= PATH_LEFT_OUT;
    }
    opari_py_table *folded = &opy_core->recording.folded_paths;
    uint64_t key = (uint64_t)(parent ? parent->cell : 0) << 32 | region->cell;
    Path *path = opari_py_table_get(folded, key, left_out);
    if (!path && (path = add_path(parent, region, left_out)))
        opari_py_table_put(folded, key, left_out, path);
    return path;
}

const Path *opy_path_of(uint32_t parent_cell, const Region *region)
{
    Recording *recording = &opy_core->recording;
    Path *path = opari_py_table_get(&recording->paths, parent_cell, region->cell);
    if (path)
        return path;
    Path *parent = opari_py_table_get(&recording->paths_by_cell, parent_cell, 0);
    /* Recursion through a team: the region is open, but on another thread. */
    for (path = parent; path && region->opens_team; path = path->parent) {
        if (path->region == region)
            return path;
    }
    bool has_room = recording->paths_by_cell.count < opy_core->spare_paths + recording->earned_paths;
    if (!parent || has_room || region->path_count < ASSURED_PATHS || stays_on_path(parent, region))
        path = add_path(parent, region, parent ? parent->left_out : 0);
    else
        path = folded_path(parent, region);
    if (path)
        opari_py_table_put(&recording->paths, parent_cell, region->cell, path);
    return path;
}
