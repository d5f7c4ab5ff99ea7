/* The probes as Fortran calls them through an implicit interface: the id by reference, the descriptor's length last.
 * Compilers append no, one or two underscores to a name. */
#include "probes.h"
#include "tasks.h"
#include "teams.h"

#define EXPORTED __attribute__((visibility("protected")))
#define FORTRAN(name, parameters)                                                                                      \
    EXPORTED void opari_py_f_##name parameters __attribute__((alias("opari_py_f_" #name "_")));                        \
    EXPORTED void opari_py_f_##name##__ parameters __attribute__((alias("opari_py_f_" #name "_")));                    \
    EXPORTED void opari_py_f_##name##_ parameters

/* Older compilers pass the length as an int; the low half is right for all. */
#define DESCRIBED (const uint64_t *id, const char *descriptor, unsigned length)

/* clang-format off */
FORTRAN(enter, DESCRIBED) { opy_enter(*id, descriptor, length); }
FORTRAN(enter_waiting, DESCRIBED) { opy_enter_waiting(*id, descriptor, length); }
FORTRAN(count, DESCRIBED) { opy_count(*id, (Text){descriptor, length}); }
FORTRAN(fork, DESCRIBED) { opy_fork(*id, (Text){descriptor, length}, false); }
FORTRAN(fork_combined, DESCRIBED) { opy_fork(*id, (Text){descriptor, length}, true); }
FORTRAN(task_begin, DESCRIBED) { opy_task_begin(*id, (Text){descriptor, length}, STACK_DEPTH); }
FORTRAN(task_resume, (const uint64_t *id)) { opy_task_resume(*id, STACK_DEPTH); }
FORTRAN(iteration_begin, (const uint64_t *id)) { opy_iteration_begin(*id, STACK_DEPTH); }
FORTRAN(task_end, (const uint64_t *id)) { opari_py_task_end(*id); }
FORTRAN(exit, (const uint64_t *id)) { opari_py_exit(*id); }
FORTRAN(wait, (const uint64_t *id)) { opari_py_wait(*id); }
FORTRAN(work, (const uint64_t *id)) { opari_py_work(*id); }
FORTRAN(begin, (const uint64_t *id)) { opari_py_begin(*id); }
FORTRAN(arrive, (const uint64_t *id)) { opari_py_arrive(*id); }
FORTRAN(join, (const uint64_t *id)) { opari_py_join(*id); }
FORTRAN(queue, (const uint64_t *id, const int64_t *queue)) { opari_py_queue(*id, (long)*queue); }
FORTRAN(on, (void)) { opari_py_on(); }
FORTRAN(off, (void)) { opari_py_off(); }
/* clang-format on */
