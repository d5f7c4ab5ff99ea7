#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <omp.h>
#define MS(x) usleep((x)*1000)
int main(void){
 #pragma pomp inst off
 #pragma omp parallel num_threads(4)
 MS(300);
 #pragma pomp inst on
 #pragma omp parallel num_threads(4)
 MS(100);
}
