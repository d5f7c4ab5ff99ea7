/* Three million empty tasks from twelve directives, which nest in every order below their cut-off. */
#define TASK _Pragma("omp task if(depth > 5)") descend(depth - 1);
#define FOUR_TASKS TASK TASK TASK TASK

static void descend(int depth)
{
    if (!depth)
        return;
    FOUR_TASKS FOUR_TASKS FOUR_TASKS
#pragma omp taskwait
}

int main(void)
{
#pragma omp parallel
#pragma omp single
    descend(6);
}
