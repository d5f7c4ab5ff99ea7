#include <stdio.h>
#include <unistd.h>
#include <omp.h>
int level = 1, out[4];
static void raise_level(void) {
  #pragma omp atomic
  level++;
}
int main(void) {
  #pragma omp parallel num_threads(4)
  out[omp_get_thread_num()] = 0;
  #pragma omp parallel for num_threads(4) firstprivate(level)
  for (int i = 0; i < 4; i++) { out[i] = level; raise_level(); }
  printf("%d %d %d %d\n", out[0], out[1], out[2], out[3]);
}
