#include <omp.h>
#include <stdio.h>
static long tree(int d, int tasks) {
  long c[8], s = 0;
  if (!d) return 1;
  for (int i = 0; i < 8; i++) {
    if (!tasks) { c[i] = tree(d - 1, 0); continue; }
#pragma omp task shared(c)
    c[i] = tree(d - 1, 1);
  }
  if (tasks) {
#pragma omp taskwait
  }
  for (int i = 0; i < 8; i++) s += c[i];
  return s;
}
int main(int argc, char **argv) {
  long s; double t = omp_get_wtime();
  if (argc > 1) s = tree(5 + argc - 1, 0);
  else
#pragma omp parallel
#pragma omp single
    s = tree(6, 1);
  printf("%ld leaves, %.4f s\n", s, omp_get_wtime() - t);
}
