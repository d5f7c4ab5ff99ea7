/* The accounts of a program with known truth. It is cut into stretches, each of which ends when all threads meet.
 *
 * The program times its own sleeps, and its waits for locks and tasks. The rest of a stretch's thread time has the
 * cause that the stretch was built for.
 */
#include "clock.h"

#include <omp.h>

#define MOST_STRETCHES 4096

static struct {
    const char *cause;
    int team, is_hidden;
    double end;
    long slept_ns, blocked_ns;
} stretches[MOST_STRETCHES];
static double began;
static int is_hidden;
static omp_lock_t shared_lock, own_locks[8];
static __thread int stretch;
static __thread double accounted;

static void account(long *nanoseconds, double seconds) {
    __atomic_add_fetch(nanoseconds, (long)(1e9 * seconds), __ATOMIC_RELAXED);
    accounted += seconds;
}

static void nap(int milliseconds) {
    account(&stretches[stretch].slept_ns, work(milliseconds));
}

/* Around a wait, in which the thread may run tasks. */
#define BEGIN_BLOCKING double blocking_since = now() - accounted
#define END_BLOCKING account(&stretches[stretch].blocked_ns, now() - accounted - blocking_since)

/* Every thread of a team calls this after a barrier, and the main thread after a team or serial code. */
static void end_stretch(const char *cause, int team) {
    if (!omp_get_thread_num()) {
        stretches[stretch].cause = cause;
        stretches[stretch].team = team;
        stretches[stretch].is_hidden = is_hidden;
        stretches[stretch].end = now();
    }
    stretch++;
}

static void begin_accounts(void) {
    omp_init_lock(&shared_lock);
    for (int thread = 0; thread < 8; thread++)
        omp_init_lock(&own_locks[thread]);
    began = now();
}

static void print_accounts(void) {
    for (int at = 0; at < stretch; at++)
        printf("%s %d %d %f %f %f\n", stretches[at].cause, stretches[at].team, stretches[at].is_hidden,
               stretches[at].end - (at ? stretches[at - 1].end : began), 1e-9 * stretches[at].slept_ns,
               1e-9 * stretches[at].blocked_ns);
}
