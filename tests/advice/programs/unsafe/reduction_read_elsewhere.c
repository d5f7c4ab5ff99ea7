#include <stdio.h>
int count; int full(void){ int c;
#pragma omp critical
 c = count;
 return c >= 10; }
int main(void){
#pragma omp parallel for
 for (int i=0;i<1000;i++) if(!full()) {
#pragma omp critical
  count += 1;
 }
 printf("%d\n",count);}
