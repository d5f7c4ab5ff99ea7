#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <omp.h>
#define MS(x) usleep((x)*1000)
void skew(void){
 #pragma omp for nowait schedule(static)
 for(int i=0;i<4;i++) MS(100*i);
}
void even(void){
 #pragma omp for schedule(static)
 for(int i=0;i<4;i++) MS(100);
}
int main(void){
 #pragma omp parallel num_threads(4)
 { skew(); even(); }}
