#include <stdio.h>
int main(void) {
  int n = 100, bins = 4, a[100], h[4] = {0};
  #pragma omp parallel for default(none) shared(a, n)
  for (int i = 0; i < n; i++) a[i] = i % 4;
  #pragma omp parallel for default(none) shared(a, n) reduction(+:h[0:bins])
  for (int i = 0; i < n; i++) h[a[i]]++;
  printf("%d\n", h[1]);
}
