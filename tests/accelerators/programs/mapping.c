/* Each directive is named by the comment on its line. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static double a[1000], b[300];

int main(void)
{
    int c[25] = {0};
#pragma omp target data map(to : a) map(from : b[0 : 200]) /* scope */
    {
        for (int i = 0; i < 3; i++) {
#pragma omp target teams distribute parallel for map(tofrom : c) num_teams(2) thread_limit(2) /* inside */
            for (int j = 0; j < 25; j++)
                b[j] = a[j] + ++c[j];
        }
#pragma omp target update from(a[10 : 50]) /* update */
    }
#pragma omp target enter data map(to : b) device(1) /* enter */
#pragma omp target exit data map(from : b[0 : 7]) device(1) /* exit */

    double start = omp_get_wtime();
#pragma omp target map(to : a[0 : 11]) nowait depend(out : a) /* first deferred */
    usleep(60000);
#pragma omp target map(from : a[0 : 13]) nowait depend(in : a) /* second deferred */
    usleep(30000);
#pragma omp target update to(c) nowait /* deferred and not present */
#pragma pomp inst begin(meanwhile)
#pragma omp taskwait
#pragma pomp inst end(meanwhile)
    printf("%f\n", omp_get_wtime() - start);

#pragma omp parallel num_threads(2)
#pragma omp target map(to : c[0 : 1]) device(omp_get_thread_num()) /* each thread */
    ;
#pragma omp target map(tofrom : a) if (0) /* on the host */
    a[0] = 1;

    void *block = omp_target_alloc(640, 0);
    omp_target_memcpy(block, a, 640, 0, 0, 0, omp_get_initial_device()); /* routine */
    omp_target_free(block, 0);
    return c[0] != 3;
}
