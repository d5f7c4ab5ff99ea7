/* What must be remembered from one callback to another: a map from which entries are removed again. */
#include "devices.h"

#include <stdlib.h>

#define FIRST_BUCKETS 64

typedef struct Entry {
    struct Entry *next;
    uint64_t key;
    uint32_t shelf; /* book and device */
    Work work;
} Entry;

static struct {
    pthread_mutex_t lock;
    Entry **buckets;
    size_t bucket_count, count;
} ledger = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_ledger(void)
{
    pthread_mutex_lock(&ledger.lock);
}

static void unlock_ledger(void)
{
    pthread_mutex_unlock(&ledger.lock);
}

static void guard_ledger(void)
{
    pthread_atfork(lock_ledger, unlock_ledger, unlock_ledger);
}

static opari_py_saved open_ledger(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    opari_py_saved saved = opari_py_save();
    pthread_once(&once, guard_ledger);
    lock_ledger();
    return saved;
}

static void close_ledger(opari_py_saved saved)
{
    unlock_ledger();
    opari_py_restore(saved);
}

static Entry **link_to(uint32_t shelf, uint64_t key)
{
    uint64_t mixed = (key + shelf) * UINT64_C(0x9e3779b97f4a7c15);
    Entry **link = &ledger.buckets[(mixed >> 32) & (ledger.bucket_count - 1)];
    while (*link && ((*link)->key != key || (*link)->shelf != shelf))
        link = &(*link)->next;
    return link;
}

static void add_buckets(void)
{
    size_t old_count = ledger.bucket_count, count = old_count ? 4 * old_count : FIRST_BUCKETS;
    Entry **old = ledger.buckets, **buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return;
    ledger.buckets = buckets;
    ledger.bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (Entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = NULL;
            *link_to(entry->shelf, entry->key) = entry;
        }
    }
    free(old);
}

static uint32_t shelf_of(Book book, int device)
{
    return (uint32_t)book * DEVICE_SLOTS + (uint32_t)device;
}

/* Replaces an entry of the same key. False without memory. */
bool opd_enter(Book book, int device, uint64_t key, const Work *work)
{
    opari_py_saved saved = open_ledger();
    if (ledger.count >= ledger.bucket_count)
        add_buckets();
    Entry **link = ledger.buckets ? link_to(shelf_of(book, device), key) : NULL;
    if (link && !*link && (*link = calloc(1, sizeof **link)))
        ledger.count++;
    Entry *entry = link ? *link : NULL;
    if (entry)
        *entry = (Entry){entry->next, key, shelf_of(book, device), *work};
    close_ledger(saved);
    return entry != NULL;
}

bool opd_look_up(Book book, int device, uint64_t key, Work *work, bool remove)
{
    opari_py_saved saved = open_ledger();
    Entry **link = ledger.buckets ? link_to(shelf_of(book, device), key) : NULL, *entry = link ? *link : NULL;
    bool found = entry != NULL;
    if (found)
        *work = entry->work;
    if (found && remove) {
        *link = entry->next;
        ledger.count--;
        free(entry);
    }
    close_ledger(saved);
    return found;
}
