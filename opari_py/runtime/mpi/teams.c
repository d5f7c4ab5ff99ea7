/* Communicators and windows. Each rank numbers its own, and the reader joins them, so no communication is needed to
 * agree on a name. Where it can, a rank notes only its own place in a communicator, and the reader lists the members. */
#define _GNU_SOURCE
#include "adapter.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOTE_LENGTH 128

static Team world;
static uint32_t last_id;
static pthread_mutex_t definitions_lock = PTHREAD_MUTEX_INITIALIZER;

static uint32_t new_id(void)
{
    return __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
}

/* Such as 0-3,8. A process of another job is a question mark. */
static void write_group(FILE *note, Group *group)
{
    for (int first = 0, last; first < group->size; first = last + 1) {
        int from = opm_rank_in_world(group, first);
        last = group == world.members ? group->size - 1 : first;
        while (last + 1 < group->size && from >= 0 && opm_rank_in_world(group, last + 1) == from + last + 1 - first)
            last++;
        fputc(first ? ',' : ' ', note);
        fprintf(note, from < 0 ? "?" : last > first ? "%d-%d" : "%d", from, from + last - first);
    }
}

static void note_all_members(const char *call, uint32_t parent, Team team)
{
    char *text = NULL;
    size_t length;
    FILE *note = team.members && team.peers && opari_py_tracing() ? open_memstream(&text, &length) : NULL;
    if (note) {
        fprintf(note, "communicator %u %u %s", team.id, parent, call);
        write_group(note, team.members);
        if (team.is_inter)
            write_group(note, team.peers);
        if (!fclose(note))
            opari_py_note(text);
        free(text);
    }
}

/* A rank that got no communicator says so too, since the reader counts the calls on the parent. */
static void note_own_place(const char *call, uint32_t parent, Team team)
{
    if (!opari_py_tracing())
        return;
    char note[NOTE_LENGTH];
    snprintf(note, sizeof note, "member %u %u %s %d %d %d", team.id, parent, call, opm_rank_in_world(team.members, 0),
             team.rank, team.members ? team.members->size : 0);
    opari_py_note(note);
}

/* The caller holds it. */
static Team team_of(MPI_Comm comm)
{
    int is_inter = 0;
    Team team = {.id = new_id(), .members = opm_group_of(comm, PMPI_Comm_group)};
    PMPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_rank(comm, &team.rank);
    team.is_inter = is_inter;
    team.is_of_job = !is_inter && comm == MPI_COMM_SELF;
    if (is_inter && team.members) {
        team.peers = opm_group_of(comm, PMPI_Comm_remote_group);
    } else {
        opm_hold(team);
        team.peers = team.members;
    }
    return team;
}

void opm_define_world(void)
{
    Group *everyone = opm_world_group();
    world = (Team){.id = new_id(), .members = everyone, .peers = everyone, .is_of_job = true};
    PMPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    note_all_members("MPI_COMM_WORLD", 0, world);
}

static void keep(HandleKind kind, uint64_t key, Team team)
{
    opm_forget(kind, key);
    opm_keep((Record){.kind = kind, .key = key, .team = team});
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
        team = team_of(comm);
        note_all_members(comm == MPI_COMM_SELF ? "MPI_COMM_SELF" : "unknown", 0, team);
        keep(COMMUNICATOR, KEY(comm), team);
        opm_let_go(team);
    }
    pthread_mutex_unlock(&definitions_lock);
    return team;
}

void opm_define_communicator(const char *call, MPI_Comm parent, MPI_Comm created)
{
    if (!world.peers)
        return;
    Team above = parent == MPI_COMM_NULL ? (Team){0} : opm_team(parent);
    Team team = created == MPI_COMM_NULL ? (Team){0} : team_of(created);
    team.is_of_job = above.is_of_job;
    /* Every other call is made by all ranks of the parent, in one order. */
    if (above.is_of_job && strcmp(call, "MPI_Comm_create_group"))
        note_own_place(call, above.id, team);
    else
        note_all_members(call, above.id, team);
    if (created != MPI_COMM_NULL)
        keep(COMMUNICATOR, KEY(created), team);
    opm_let_go(team);
}

/* After MPI_Comm_idup, the copy may not be asked anything yet. */
void opm_define_copy(const char *call, MPI_Comm parent, MPI_Comm created)
{
    if (created == MPI_COMM_NULL || !world.peers)
        return;
    Team team = opm_team(parent);
    uint32_t original = team.id;
    team.id = new_id();
    keep(COMMUNICATOR, KEY(created), team);
    char note[NOTE_LENGTH];
    snprintf(note, sizeof note, "copy %u %u %s", team.id, original, call);
    if (team.peers && opari_py_tracing())
        opari_py_note(note);
}

void opm_define_window(MPI_Comm comm, MPI_Win window)
{
    char note[NOTE_LENGTH];
    Team team = opm_team(comm);
    uint32_t communicator = team.id;
    team.id = new_id();
    keep(WINDOW, KEY(window), team);
    snprintf(note, sizeof note, "window %u %u", team.id, communicator);
    if (team.peers && opari_py_tracing())
        opari_py_note(note);
}
