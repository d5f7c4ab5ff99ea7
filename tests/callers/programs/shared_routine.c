#include <signal.h>
#include <unistd.h>

#define APART __attribute__((noinline))
volatile int after;

APART void team(int slow_us) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < 2; i++) usleep(i ? 0 : slow_us);
#pragma omp parallel sections num_threads(1)
    { usleep(0); }
  }
}
APART void orphan(int slow_us) {
#pragma omp for schedule(static)
  for (int i = 0; i < 2; i++) usleep(i ? slow_us : 0);
}
APART void even(void) {
  team(0); /* even */
  after++;
}
APART void uneven(int slow_us) {
  team(slow_us); /* uneven, which an optimiser makes a jump */
}
APART void both(void) {
#pragma omp parallel
  {
    orphan(0); /* quick */
    orphan(40000); /* slow */
    after = 1;
  }
}
int main(int count, char **words) {
  for (int step = 0; step < 3; step++) {
    even();
    uneven(20000);
  }
  both();
  if (count > 1)
    raise(SIGKILL);
  return 0;
}
