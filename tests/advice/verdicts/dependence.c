#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <omp.h>
#define MS(x) usleep((x)*1000)
int main(void){ int x;
 #pragma omp parallel num_threads(2)
 #pragma omp single
 {
 #pragma omp task depend(out:x)
 MS(400);
 MS(20);
 #pragma omp task depend(in:x) if(0)
 MS(1);
 }}
