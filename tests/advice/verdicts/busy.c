int main(void) {
  double s = 0;
#pragma omp parallel for schedule(dynamic, 100000) reduction(+ : s)
  for (long i = 1; i < 60000000; i++) s += 1.0 / i;
  return s < 0;
}
