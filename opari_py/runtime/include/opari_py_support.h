/* Memory, locks, files and messages for adapters, in forms that cannot disturb the program.
 *
 * An adapter may run inside the program's malloc, on a small stack, or with every file descriptor taken. These calls
 * are safe there, where the C library's are not. Call opari_py_attach before any other.
 */
#ifndef OPARI_PY_SUPPORT_H
#define OPARI_PY_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Finds the state that all copies of the runtime in the process share. False if there is no memory for it. */
bool opari_py_attach(void);

typedef struct {
    unsigned copy;   /* this copy's number, which no other copy will ever have */
    int copies;      /* how many are loaded now */
    unsigned forks;  /* one more in a forked child, whose profile starts empty */
    int *lock;       /* for opari_py_lock: all adapters share it, and a forked child finds it free */
    bool has_filter; /* OPARI_PY_FILTER has rules */
} opari_py_process;
opari_py_process opari_py_this_process(void);

/* Put these around calls to the C library: the program must see neither a changed errno nor a cancellation point. */
typedef struct {
    int error, cancel_state;
} opari_py_saved;
opari_py_saved opari_py_save(void);
void opari_py_restore(opari_py_saved saved);

/* A lock is an int that starts at 0. */
void opari_py_lock(int *lock);
void opari_py_unlock(int *lock);

/* Memory that is zeroed and never freed; null if there is none. */
void *opari_py_allocate(size_t size);
/* The same block for every copy that gives this name and size. It outlives them, so it must not point into one. */
void *opari_py_shared(const char *name, size_t size);

/* A map from two words to a pointer. It starts as zeros, has no lock, and takes each key once. */
typedef struct {
    struct opari_py_table_entry {
        uint64_t first, second;
        void *value;
    } *entries;
    size_t capacity, count;
} opari_py_table;
void *opari_py_table_get(const opari_py_table *table, uint64_t first, uint64_t second);
bool opari_py_table_put(opari_py_table *table, uint64_t first, uint64_t second, void *value);
uint64_t opari_py_hash(uint64_t seed, const void *bytes, size_t length);

/* Opens a file for as long as `use` runs, which may be null. Returns why it could not be opened, or else what `use`
 * returns: 0 or an errno value. */
int opari_py_use_file(const char *path, int flags, int (*use)(int file, void *data), void *data);

/* Writes to the standard error that the process started with, or else leaves the warning to the report. */
void opari_py_warn(const char *code, const char *format, ...) __attribute__((format(printf, 2, 3)));

uint64_t opari_py_monotonic_ns(void);
/* value * numerator / denominator to nine digits. Floating point would raise the program's exception flags. */
uint64_t opari_py_scale(uint64_t value, uint64_t numerator, uint64_t denominator);

#ifdef __cplusplus
}
#endif

#endif
