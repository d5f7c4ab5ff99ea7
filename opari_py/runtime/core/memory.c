/* Memory and tables, without malloc: the program's allocator may itself be instrumented, or interrupted. */
#include "core.h"

#include <sys/mman.h>

#define ARENA_SIZE (256 * 1024)
#define FIRST_CAPACITY 16

/* Zeroed, on cache lines of its own, and never freed. */
void *opy_allocate(size_t size)
{
    Core *core = opy_core;
    size = (size + CELL_SIZE - 1) / CELL_SIZE * CELL_SIZE;
    Saved saved = opy_save();
    opy_lock(&core->arena_lock);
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
    opy_unlock(&core->arena_lock);
    if (!block)
        opy_lose(LOST_VISITS);
    opy_restore(saved);
    return block;
}

static struct TableEntry *entry_for(const Table *table, uint64_t first, uint64_t second)
{
    uint64_t mixed = (first ^ second * UINT64_C(0xff51afd7ed558ccd)) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t position = (size_t)(mixed >> 32);; position++) {
        struct TableEntry *entry = &table->entries[position & (table->capacity - 1)];
        if (!entry->value || (entry->first == first && entry->second == second))
            return entry;
    }
}

void *opy_table_get(const Table *table, uint64_t first, uint64_t second)
{
    return table->count ? entry_for(table, first, second)->value : NULL;
}

/* The key must be new. */
bool opy_table_put(Table *table, uint64_t first, uint64_t second, void *value)
{
    if (2 * table->count >= table->capacity) {
        Table larger = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY, .count = table->count};
        if (!(larger.entries = opy_allocate(larger.capacity * sizeof *larger.entries)))
            return false;
        for (size_t i = 0; i < table->capacity; i++) {
            if (table->entries[i].value)
                *entry_for(&larger, table->entries[i].first, table->entries[i].second) = table->entries[i];
        }
        *table = larger;
    }
    *entry_for(table, first, second) = (struct TableEntry){first, second, value};
    table->count++;
    return true;
}

/* FNV-1a. The seed is scrambled first, or a change in it could be undone by one in the first byte. */
uint64_t opy_hash(uint64_t seed, const void *bytes, size_t length)
{
    uint64_t hash = seed * UINT64_C(0x9e3779b97f4a7c15) ^ UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}
