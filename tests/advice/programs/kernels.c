/* A comment names the remarks that clang makes on its line. With MENDED, it follows their advice. */
#include <omp.h>

#ifdef MENDED
#define KEEPS_TO_ITSELF __attribute__((noescape))
#else
#define KEEPS_TO_ITSELF
#endif

#pragma omp declare target
void refine(KEEPS_TO_ITSELF double *value);
#ifdef MENDED
#pragma omp begin assumes ext_spmd_amenable no_parallelism
void prepare(void);
#pragma omp end assumes
#else
void prepare(void);
#endif

static void increase(double *value) { *value += 1; }

static double escaping(double start) {
    double value = start; /* OMP112 */
    refine(&value);       /* OMP113 */
    return value;
}

static double staying(double start) {
    double value = start; /* OMP110 */
    increase(&value);
    return value;
}
#pragma omp end declare target

void pointwise(double *a, int n) {
#pragma omp target teams distribute parallel for map(a[0 : n]) /* OMP180 */
    for (int i = 0; i < n; i++)
        a[i] = escaping(a[i]) + staying(a[i]);
}

void generic(double *a, int n) {
#pragma omp target teams distribute map(a[0 : n * n]) /* OMP132 */
    for (int i = 0; i < n; i++) {
        prepare(); /* OMP121 OMP133 */
#pragma omp parallel for
        for (int j = 0; j < n; j++)
            a[i * n + j] += j;
    }
}

void turned(double *a, int n) {
#pragma omp target teams distribute map(a[0 : n * n]) /* OMP120 */
    for (int i = 0; i < n; i++) {
        double scale = 2 * i; /* OMP111 */
#pragma omp parallel for
        for (int j = 0; j < n; j++)
            a[i * n + j] *= scale;
    }
}

void note(int number);

void on_host(void) {
#pragma omp parallel /* OMP160 */
    {
    }
    note(omp_get_level() + omp_get_level()); /* OMP170 */
#pragma omp parallel /* OMP150 */
    note(1);
#pragma omp parallel
    note(2);
}
