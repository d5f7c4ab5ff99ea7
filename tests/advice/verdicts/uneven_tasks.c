#include <unistd.h>
int main(void) {
#pragma omp parallel
#pragma omp single nowait
#pragma omp task
  for (int k = 0; k < 10; k++) {
    usleep(10000); /* the serial step of each round */
    for (int i = 0; i < 4; i++) {
#pragma omp task
      usleep(5000);
    }
#pragma omp taskwait
  }
}
