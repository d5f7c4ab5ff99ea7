#include <unistd.h>

template <class F> void forall(int n, F f) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) f(i);
}
void flat() {
  forall(2, [](int) { usleep(2000); }); // flat
}
void triangle() {
  forall(2, [](int i) { usleep(i ? 0 : 150000); }); // triangle
}
int main() {
  for (int step = 0; step < 2; step++) {
    flat();
    triangle();
  }
}
