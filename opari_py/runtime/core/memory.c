/* Memory and tables, without malloc: the program's allocator may itself be instrumented, or interrupted. */
#include "process.h"
#include "store.h"

#include <sys/mman.h>

#define ARENA_SIZE (256 * 1024)
#define FIRST_CAPACITY 16

/* Zeroed, on cache lines of its own, and never freed. */
void *opari_py_allocate(size_t size)
{
    Core *core = opy_core;
    size = (size + CELL_SIZE - 1) / CELL_SIZE * CELL_SIZE;
    sigset_t mask;
    opari_py_saved saved = opy_lock(&core->arena_lock, &mask);
    if (size > core->arena_left) {
        size_t wanted = size > ARENA_SIZE ? size : ARENA_SIZE;
        void *arena = mmap(NULL, wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (arena != MAP_FAILED) {
            core->arena = arena;
            core->arena_left = wanted;
        }
    }
    char *block = NULL;
    if (size <= core->arena_left) {
        block = core->arena;
        core->arena += size;
        core->arena_left -= size;
    }
    opy_unlock(&core->arena_lock, &mask, saved);
    if (!block) {
        saved = opari_py_save();
        opy_lose(LOST_VISITS);
        opari_py_restore(saved);
    }
    return block;
}

void *opari_py_shared(const char *name, size_t size)
{
    uint64_t hash = opari_py_hash(0, name, strlen(name));
    opari_py_lock(&opy_core->recording.lock);
    void *block = opari_py_table_get(&opy_core->shared, hash, size);
    if (!block && (block = opari_py_allocate(size)) && !opari_py_table_put(&opy_core->shared, hash, size, block))
        block = NULL;
    opari_py_unlock(&opy_core->recording.lock);
    return block;
}

static struct opari_py_table_entry *entry_for(const opari_py_table *table, uint64_t first, uint64_t second)
{
    uint64_t mixed = (first ^ second * UINT64_C(0xff51afd7ed558ccd)) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t position = (size_t)(mixed >> 32);; position++) {
        struct opari_py_table_entry *entry = &table->entries[position & (table->capacity - 1)];
        if (!entry->value || (entry->first == first && entry->second == second))
            return entry;
    }
}

void *opari_py_table_get(const opari_py_table *table, uint64_t first, uint64_t second)
{
    return table->count ? entry_for(table, first, second)->value : NULL;
}

bool opari_py_table_put(opari_py_table *table, uint64_t first, uint64_t second, void *value)
{
    if (2 * table->count >= table->capacity) {
        opari_py_table larger = {NULL, table->capacity ? 2 * table->capacity : FIRST_CAPACITY, table->count};
        if (!(larger.entries = opari_py_allocate(larger.capacity * sizeof *larger.entries)))
            return false;
        for (size_t i = 0; i < table->capacity; i++) {
            if (table->entries[i].value)
                *entry_for(&larger, table->entries[i].first, table->entries[i].second) = table->entries[i];
        }
        *table = larger;
    }
    *entry_for(table, first, second) = (struct opari_py_table_entry){first, second, value};
    table->count++;
    return true;
}

/* FNV-1a. The seed is scrambled first, or a change in it could be undone by one in the first byte. */
uint64_t opari_py_hash(uint64_t seed, const void *bytes, size_t length)
{
    uint64_t hash = seed * UINT64_C(0x9e3779b97f4a7c15) ^ UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}
