/* opari-py +2 */
#include <opari_py.h>
#line 1 "main.c"
#include <omp.h>
#include <stdio.h>

int vendored(void);
static int sum;

static void quiet_helper(void) {
#pragma omp critical
    sum += 1;
}

static void quiet_but_wanted(void) {
/* opari-py +2 */
    { opari_py_enter_waiting(0x9331814f4346U, "openmp|critical|critical(wanted)|quiet_but_wanted|main.c|13|14|");
#line 13 "main.c"
#pragma omp critical(wanted)
/* opari-py +2 */
    { opari_py_work(0x9331814f4346U);
#line 14 "main.c"
    sum += 2;
/* opari-py +3 */
    }
    opari_py_exit(0x9331814f4346U); }
#line 15 "main.c"
}

int main(void) {
    omp_lock_t lock;
/* opari-py +2 */
    { opari_py_enter(0xb0c46aeb392aU, "openmp|omp_init_lock|omp_init_lock|main|main.c|19|19|");
#line 19 "main.c"
    omp_init_lock(&lock);
/* opari-py +9 replaces <#pragma pomp inst begin(solve)%0A#pragma omp parallel for reduction(+ : sum)%0A> */
    opari_py_exit(0xb0c46aeb392aU); }
opari_py_enter(0xccd072afad40U, "user|user|solve|main|main.c|20|61|");
    { opari_py_fork(0x453d0ab4233dU, "openmp|parallel for|parallel for|main|main.c|21|22|");
#line 21 "main.c"
#pragma omp parallel
    { opari_py_begin(0x453d0ab4233dU);
#line 21 "main.c"
#pragma omp for reduction(+ : sum) nowait
#line 22 "main.c"
    for (int i = 0; i < 10; i++) sum += i;
/* opari-py +4 */
    opari_py_arrive(0x453d0ab4233dU); }
    opari_py_join(0x453d0ab4233dU); }
    { opari_py_fork(0xa3654314e26bU, "openmp|parallel|parallel|main|main.c|23|60|");
#line 23 "main.c"
#pragma omp parallel
/* opari-py +2 */
    { opari_py_begin(0xa3654314e26bU);
#line 24 "main.c"
    {
        quiet_helper();
        quiet_but_wanted();
/* opari-py +2 */
{ opari_py_enter_waiting(0xc7b7aa90a3d9U, "openmp|barrier|barrier|main|main.c|27|27|");
#line 27 "main.c"
#pragma omp barrier
/* opari-py +5 replaces <#pragma omp for ordered%0A> */
opari_py_exit(0xc7b7aa90a3d9U); }
        { opari_py_enter(0x1e436e3496c9U, "openmp|for|for|main|main.c|28|32|");
#line 28 "main.c"
#pragma omp for ordered nowait
#line 29 "main.c"
        for (int i = 0; i < 4; i++) {
/* opari-py +2 */
            { opari_py_enter_waiting(0xb499d9d348beU, "openmp|ordered|ordered|main|main.c|30|31|");
#line 30 "main.c"
#pragma omp ordered
/* opari-py +2 */
            { opari_py_work(0xb499d9d348beU);
#line 31 "main.c"
            sum += i;
/* opari-py +3 */
            }
            opari_py_exit(0xb499d9d348beU); }
#line 32 "main.c"
        }
/* opari-py +6 */
        opari_py_wait(0x1e436e3496c9U);
#line 28 "main.c"
#pragma omp barrier
        opari_py_exit(0x1e436e3496c9U); }
        { opari_py_enter_waiting(0xea7b37440a9fU, "openmp|single|single|main|main.c|33|48|");
#line 33 "main.c"
#pragma omp single
/* opari-py +2 */
        { opari_py_work(0xea7b37440a9fU);
#line 34 "main.c"
        {
/* opari-py +2 */
            { opari_py_enter(0x4f491efbc77bU, "openmp|taskgroup|taskgroup|main|main.c|35|39|");
#line 35 "main.c"
#pragma omp taskgroup
/* opari-py +2 */
            {
#line 36 "main.c"
            {
#pragma omp task
/* opari-py +2 */
                { opari_py_task_begin(0x42002fed7504U, "openmp|task|task|main|main.c|37|38|");
#line 38 "main.c"
                sum += 3;
/* opari-py +2 */
                opari_py_task_end(0x42002fed7504U); }
#line 39 "main.c"
            }
/* opari-py +3 */
            opari_py_wait(0x4f491efbc77bU); }
            opari_py_exit(0x4f491efbc77bU); }
#line 40 "main.c"
#pragma omp task
/* opari-py +2 */
            { opari_py_task_begin(0x3b6f387024a7U, "openmp|task|task|main|main.c|40|41|");
#line 41 "main.c"
            sum += 4;
/* opari-py +3 */
            opari_py_task_end(0x3b6f387024a7U); }
{ opari_py_enter_waiting(0x5a819871438aU, "openmp|taskwait|taskwait|main|main.c|42|42|");
#line 42 "main.c"
#pragma omp taskwait
/* opari-py +3 */
opari_py_exit(0x5a819871438aU); }
            { opari_py_enter(0xbe023d2af41cU, "openmp|taskloop|taskloop|main|main.c|43|47|outside");
#line 43 "main.c"
#pragma omp taskloop num_tasks(2)
            for (int i = 0; i < 2; i++) {
#pragma omp atomic
                sum += i;
            }
/* opari-py +2 */
            opari_py_exit(0xbe023d2af41cU); }
#line 48 "main.c"
        }
/* opari-py +6 replaces <#pragma omp sections%0A> */
        opari_py_wait(0xea7b37440a9fU); }
        opari_py_exit(0xea7b37440a9fU); }
        { opari_py_enter(0xdf722157de47U, "openmp|sections|sections|main|main.c|49|53|");
#line 49 "main.c"
#pragma omp sections nowait
#line 50 "main.c"
        {
#pragma omp section
/* opari-py +2 */
            { opari_py_enter(0x063485ab3754U, "openmp|section|section|main|main.c|51|52|");
#line 52 "main.c"
            sum += 5;
/* opari-py +2 */
            opari_py_exit(0x063485ab3754U); }
#line 53 "main.c"
        }
/* opari-py +6 */
        opari_py_wait(0xdf722157de47U);
#line 49 "main.c"
#pragma omp barrier
        opari_py_exit(0xdf722157de47U); }
        { opari_py_enter_waiting(0x6c35ddaec7fdU, "openmp|omp_set_lock|omp_set_lock|main|main.c|54|54|");
#line 54 "main.c"
        omp_set_lock(&lock);
/* opari-py +2 */
        opari_py_exit(0x6c35ddaec7fdU); }
#line 55 "main.c"
        sum += 6;
/* opari-py +2 */
        { opari_py_enter(0x2d2c2274bdf0U, "openmp|omp_unset_lock|omp_unset_lock|main|main.c|56|56|");
#line 56 "main.c"
        omp_unset_lock(&lock);
/* opari-py +3 */
        opari_py_exit(0x2d2c2274bdf0U); }
{ opari_py_enter_waiting(0x32eb265573e1U, "openmp|barrier|barrier|main|main.c|57|57|");
#line 57 "main.c"
#pragma omp barrier
/* opari-py +2 */
opari_py_exit(0x32eb265573e1U); }
#line 58 "main.c"
#pragma omp masked
/* opari-py +2 */
        { opari_py_enter(0x6b27eba0e530U, "openmp|masked|masked|main|main.c|58|59|");
#line 59 "main.c"
        sum += 7;
/* opari-py +2 */
        opari_py_exit(0x6b27eba0e530U); }
#line 60 "main.c"
    }
/* opari-py +4 replaces <#pragma pomp inst end(solve)%0A> */
    opari_py_arrive(0xa3654314e26bU); }
    opari_py_join(0xa3654314e26bU); }
opari_py_exit(0xccd072afad40U);
#line 62 "main.c"
    int total = sum;
/* opari-py +2 */
    { opari_py_enter(0xa3e6be7a4936U, "openmp|target data|target data|main|main.c|63|67|");
#line 63 "main.c"
#pragma omp target data map(tofrom : total)
    {
/* opari-py +2 */
        { opari_py_enter(0x1b2312354c46U, "openmp|target|target|main|main.c|65|66|outside");
#line 65 "main.c"
#pragma omp target map(tofrom : total)
        total += 8;
/* opari-py +2 */
        opari_py_exit(0x1b2312354c46U); }
#line 67 "main.c"
    }
/* opari-py +2 */
    opari_py_exit(0xa3e6be7a4936U); }
#line 68 "main.c"
    printf("%d\n", total + vendored());
    return 0;
}
