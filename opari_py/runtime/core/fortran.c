/* The probes as Fortran calls them. Those for entries and exits come most often, and are in probes.c. */
#include "probes.h"
#include "tasks.h"
#include "teams.h"

/* clang-format off */
FORTRAN(count, DESCRIBED) { opy_count(*id, (Text){descriptor, length}); }
FORTRAN(fork, DESCRIBED) { opy_fork(*id, (Text){descriptor, length}, false, &THIS_CALL); }
FORTRAN(fork_combined, DESCRIBED) { opy_fork(*id, (Text){descriptor, length}, true, &THIS_CALL); }
FORTRAN(task_begin, DESCRIBED) { opy_task_begin(*id, (Text){descriptor, length}, STACK_DEPTH); }
FORTRAN(task_resume, (const uint64_t *id)) { opy_task_resume(*id, STACK_DEPTH); }
FORTRAN(iteration_begin, (const uint64_t *id)) { opy_iteration_begin(*id, STACK_DEPTH); }
FORTRAN(task_end, (const uint64_t *id)) { opari_py_task_end(*id); }
FORTRAN(wait, (const uint64_t *id)) { opari_py_wait(*id); }
FORTRAN(work, (const uint64_t *id)) { opari_py_work(*id); }
FORTRAN(begin, (const uint64_t *id)) { opari_py_begin(*id); }
FORTRAN(arrive, (const uint64_t *id)) { opari_py_arrive(*id); }
FORTRAN(join, (const uint64_t *id)) { opari_py_join(*id); }
FORTRAN(queue, (const uint64_t *id, const int64_t *queue)) { opari_py_queue(*id, (long)*queue); }
FORTRAN(on, (void)) { opari_py_on(); }
FORTRAN(off, (void)) { opari_py_off(); }
/* clang-format on */
