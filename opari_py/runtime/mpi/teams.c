/* Communicators and windows. Each rank numbers its own; the reader joins them by parent, members and order, so no
 * communication is needed to agree on a name. */
#define _GNU_SOURCE
#include "adapter.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Team world;
static Group *groups;
static uint32_t last_id;
static pthread_mutex_t groups_lock = PTHREAD_MUTEX_INITIALIZER, definitions_lock = PTHREAD_MUTEX_INITIALIZER;

static const Group *interned(Group *group)
{
    size_t size = (size_t)group->size * sizeof(int);
    pthread_mutex_lock(&groups_lock);
    Group *known = groups;
    while (known && (known->size != group->size || memcmp(known->world_ranks, group->world_ranks, size)))
        known = known->next;
    if (known) {
        free(group);
    } else {
        group->next = groups;
        groups = known = group;
    }
    pthread_mutex_unlock(&groups_lock);
    return known;
}

static const Group *group_of(MPI_Comm comm, int (*get)(MPI_Comm, MPI_Group *))
{
    MPI_Group theirs, everyone;
    int size = 0;
    get(comm, &theirs);
    PMPI_Comm_group(MPI_COMM_WORLD, &everyone);
    PMPI_Group_size(theirs, &size);
    Group *group = malloc(sizeof *group + (size_t)size * sizeof(int));
    int *ranks = calloc((size_t)size + 1, sizeof *ranks);
    if (group && ranks) {
        group->size = size;
        for (int rank = 0; rank < size; rank++)
            ranks[rank] = rank;
        PMPI_Group_translate_ranks(theirs, size, ranks, everyone, group->world_ranks);
    } else {
        free(group);
        group = NULL;
    }
    free(ranks);
    PMPI_Group_free(&theirs);
    PMPI_Group_free(&everyone);
    return group ? interned(group) : NULL;
}

/* Such as 0-3,8. A process of another job is a question mark. */
static void write_group(FILE *note, const Group *group)
{
    for (int first = 0, last; first < group->size; first = last + 1) {
        const int *ranks = group->world_ranks;
        last = first;
        while (last + 1 < group->size && ranks[first] >= 0 && ranks[last + 1] == ranks[last] + 1)
            last++;
        fputc(first ? ',' : ' ', note);
        fprintf(note, ranks[first] < 0 ? "?" : last > first ? "%d-%d" : "%d", ranks[first], ranks[last]);
    }
}

static Team define(const char *call, const Team *parent, MPI_Comm comm)
{
    int is_inter = 0;
    Team team = {.id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED)};
    PMPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_rank(comm, &team.rank);
    team.is_inter = is_inter;
    team.members = group_of(comm, PMPI_Comm_group);
    team.peers = is_inter && team.members ? group_of(comm, PMPI_Comm_remote_group) : team.members;
    char *text = NULL;
    size_t length;
    FILE *note = team.peers && opari_py_tracing() ? open_memstream(&text, &length) : NULL;
    if (note) {
        fprintf(note, "communicator %u %u %s", team.id, parent ? parent->id : 0, call);
        write_group(note, team.members);
        if (is_inter)
            write_group(note, team.peers);
        if (!fclose(note))
            opari_py_note(text);
        free(text);
    }
    return team;
}

void opm_define_world(void)
{
    world = define("MPI_COMM_WORLD", NULL, MPI_COMM_WORLD);
}

Team opm_team(MPI_Comm comm)
{
    /* With sessions there may be no world, and then nothing may be asked about it. */
    if (comm == MPI_COMM_WORLD || !world.peers)
        return world;
    Team team;
    if (opm_find(COMMUNICATOR, KEY(comm), &team))
        return team;
    pthread_mutex_lock(&definitions_lock);
    if (!opm_find(COMMUNICATOR, KEY(comm), &team)) {
        team = define(comm == MPI_COMM_SELF ? "MPI_COMM_SELF" : "unknown", NULL, comm);
        opm_keep((Record){.kind = COMMUNICATOR, .key = KEY(comm), .team = team});
    }
    pthread_mutex_unlock(&definitions_lock);
    return team;
}

/* `alike` has the members of `created`, which after MPI_Comm_idup may not be asked yet. */
void opm_define_communicator(const char *call, MPI_Comm parent, MPI_Comm created, MPI_Comm alike)
{
    if (created == MPI_COMM_NULL || !world.peers)
        return;
    Team above = parent == MPI_COMM_NULL ? (Team){0} : opm_team(parent);
    opm_take_team(COMMUNICATOR, KEY(created));
    opm_keep((Record){.kind = COMMUNICATOR, .key = KEY(created), .team = define(call, &above, alike)});
}

void opm_define_window(MPI_Comm comm, MPI_Win window)
{
    char note[64];
    Team team = opm_team(comm);
    uint32_t communicator = team.id;
    team.id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
    opm_take_team(WINDOW, KEY(window));
    opm_keep((Record){.kind = WINDOW, .key = KEY(window), .team = team});
    snprintf(note, sizeof note, "window %u %u", team.id, communicator);
    if (team.peers && opari_py_tracing())
        opari_py_note(note);
}

int32_t opm_world_rank(Team team, int peer)
{
    bool is_known = team.peers && peer >= 0 && peer < team.peers->size && team.peers->world_ranks[peer] >= 0;
    return is_known ? team.peers->world_ranks[peer] : OPARI_PY_NO_KEY;
}
