#include <stdio.h>
int a[2][100];
int main(void) {
  a[0][0] = 1;
  #pragma omp parallel
  for (int t = 0; t < 50; t++) {
    #pragma omp for nowait
    for (int i = 1; i < 100; i++) a[(t+1)%2][i] = a[t%2][i-1] + 1;
    #pragma omp barrier
  }
  printf("%d\n", a[0][99]);
}
