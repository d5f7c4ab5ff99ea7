/* Records by handle. A library may give one handle to many requests that completed at once, so keys repeat. */
#include "adapter.h"

#include <pthread.h>
#include <stdlib.h>

#define BUCKET_BITS 12

static struct {
    Record *first, *last;
} buckets[1 << BUCKET_BITS];
static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;

static size_t bucket_of(uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS));
}

void opm_put_back(Record *record)
{
    size_t bucket = bucket_of(record->key);
    record->next = NULL;
    pthread_mutex_lock(&handles_lock);
    *(buckets[bucket].first ? &buckets[bucket].last->next : &buckets[bucket].first) = record;
    buckets[bucket].last = record;
    pthread_mutex_unlock(&handles_lock);
}

void opm_keep(Record record)
{
    Record *copy = malloc(sizeof *copy);
    if (copy) {
        *copy = record;
        opm_hold(record.team);
        opm_put_back(copy);
    }
}

/* The oldest record with that key, which is then the caller's. */
Record *opm_take(HandleKind kind, uint64_t key)
{
    size_t bucket = bucket_of(key);
    pthread_mutex_lock(&handles_lock);
    Record *previous = NULL, *record = buckets[bucket].first;
    while (record && (record->kind != kind || record->key != key))
        previous = record, record = record->next;
    if (record) {
        *(previous ? &previous->next : &buckets[bucket].first) = record->next;
        if (!record->next)
            buckets[bucket].last = previous;
    }
    pthread_mutex_unlock(&handles_lock);
    return record;
}

bool opm_find(HandleKind kind, uint64_t key, Team *team)
{
    pthread_mutex_lock(&handles_lock);
    const Record *record = buckets[bucket_of(key)].first;
    while (record && (record->kind != kind || record->key != key))
        record = record->next;
    if (record)
        *team = record->team;
    pthread_mutex_unlock(&handles_lock);
    return record != NULL;
}

void opm_discard(Record *record)
{
    if (record)
        opm_let_go(record->team);
    free(record);
}

void opm_forget(HandleKind kind, uint64_t key)
{
    opm_discard(opm_take(kind, key));
}

Team opm_take_team(HandleKind kind, uint64_t key)
{
    Record *record = opm_take(kind, key);
    Team team = record ? record->team : (Team){0};
    free(record);
    return team;
}
