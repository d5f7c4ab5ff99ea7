/* Groups, whose ranks are put into those of MPI_COMM_WORLD one by one, when a message first needs that. Open MPI
 * searches the whole world for each. */
#include "adapter.h"

#include <pthread.h>
#include <stdlib.h>

/* What `world_ranks` adds to a rank, so that 0 is free to mean that it has not been asked for. */
#define SHIFT 2

static Group everyone, *all_groups, *spare_groups;
static pthread_mutex_t groups_lock = PTHREAD_MUTEX_INITIALIZER;

Group *opm_world_group(void)
{
    PMPI_Comm_group(MPI_COMM_WORLD, &everyone.handle);
    PMPI_Group_size(everyone.handle, &everyone.size);
    return &everyone;
}

Group *opm_group_of(MPI_Comm comm, int (*get)(MPI_Comm, MPI_Group *))
{
    pthread_mutex_lock(&groups_lock);
    Group *group = spare_groups;
    if (group) {
        spare_groups = group->next_spare;
    } else if ((group = calloc(1, sizeof *group))) {
        group->next = all_groups;
        all_groups = group;
    }
    if (group) {
        get(comm, &group->handle);
        PMPI_Group_size(group->handle, &group->size);
        group->users = 1;
    }
    pthread_mutex_unlock(&groups_lock);
    return group;
}

static bool is_counted(const Group *group)
{
    return group && group != &everyone;
}

static void empty(Group *group)
{
    if (group->handle != MPI_GROUP_NULL)
        PMPI_Group_free(&group->handle);
    free(group->world_ranks);
    group->world_ranks = NULL;
}

static void hold(Group *group)
{
    if (is_counted(group))
        __atomic_add_fetch(&group->users, 1, __ATOMIC_RELAXED);
}

void opm_hold(Team team)
{
    hold(team.members);
    hold(team.peers);
}

static void let_go_of(Group *group)
{
    if (!is_counted(group) || __atomic_sub_fetch(&group->users, 1, __ATOMIC_ACQ_REL))
        return;
    pthread_mutex_lock(&groups_lock);
    if (group->handle != MPI_GROUP_NULL) {
        empty(group);
        group->next_spare = spare_groups;
        spare_groups = group;
    }
    pthread_mutex_unlock(&groups_lock);
}

void opm_let_go(Team team)
{
    let_go_of(team.members);
    let_go_of(team.peers);
}

void opm_free_groups(void)
{
    pthread_mutex_lock(&groups_lock);
    for (Group *group = all_groups; group; group = group->next)
        empty(group);
    if (everyone.size)
        empty(&everyone);
    pthread_mutex_unlock(&groups_lock);
}

int32_t opm_rank_in_world(Group *group, int rank)
{
    if (!group || rank < 0 || rank >= group->size)
        return OPARI_PY_NO_KEY;
    if (group == &everyone)
        return rank;
    int found = -1;
    pthread_mutex_lock(&groups_lock);
    if (group->handle != MPI_GROUP_NULL && rank < group->size) {
        if (!group->world_ranks)
            group->world_ranks = calloc((size_t)group->size, sizeof(int));
        int unkept = 0, *kept = group->world_ranks ? &group->world_ranks[rank] : &unkept;
        if (!*kept) {
            PMPI_Group_translate_ranks(group->handle, 1, &rank, everyone.handle, &found);
            *kept = (found == MPI_UNDEFINED ? -1 : found) + SHIFT;
        }
        found = *kept - SHIFT;
    }
    pthread_mutex_unlock(&groups_lock);
    return found < 0 ? OPARI_PY_NO_KEY : found;
}

int32_t opm_world_rank(Team team, int peer)
{
    return opm_rank_in_world(team.peers, peer);
}
