// What a tool between the program and its OpenMP library could most easily disturb.
#include <cstdint>
#include <cstdio>
#include <omp.h>
#include <stdexcept>
#include <sys/wait.h>
#include <unistd.h>

static int copies;

struct alignas(256) Aligned {
    int value = 7;
    Aligned() = default;
    Aligned(const Aligned &other) : value(other.value) { __atomic_add_fetch(&copies, 1, __ATOMIC_RELAXED); }
};

int main()
{
    int sum = 0, aligned = 0, caught = 0, detached = 0, after_cancel = 0, copied = 0;
    unsigned long long big = 0, limit = ~0ull;
    Aligned object;
#pragma omp parallel num_threads(2) reduction(task, + : sum)
    {
#pragma omp single
        {
#pragma omp task firstprivate(object) shared(aligned)
            aligned = reinterpret_cast<std::uintptr_t>(&object) % 256 == 0 && object.value == 7;
#pragma omp task in_reduction(+ : sum)
            sum += 5;
            omp_event_handle_t event;
#pragma omp task detach(event) shared(detached)
            {
                detached = 1;
                omp_fulfill_event(event);
            }
#pragma omp taskwait
#pragma omp taskloop num_tasks(3) reduction(+ : big) firstprivate(object)
            for (unsigned long long i = limit - 6; i < limit; i++)
                big += limit - i + object.value;
        }
        int own;
#pragma omp single copyprivate(own)
        own = 3;
#pragma omp for schedule(guided) reduction(+ : caught, copied)
        for (unsigned long long i = limit - 4; i < limit; i++) {
            try {
#pragma omp critical(named)
                copied += own;
                throw std::runtime_error("inside");
            } catch (const std::exception &) {
                caught++;
            }
        }
    }
    int chain[8] = {1};
#pragma omp parallel num_threads(2)
    {
#pragma omp for ordered(1) schedule(dynamic)
        for (int i = 1; i < 8; i++) {
#pragma omp ordered depend(sink : i - 1)
            chain[i] = 2 * chain[i - 1];
#pragma omp ordered depend(source)
        }
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 100; i++) {
#pragma omp cancel for
            after_cancel++;
        }
#pragma omp cancel parallel
#pragma omp barrier
        after_cancel++;
    }
    std::printf("%d %d %d %d %d %d %d %llu %d\n", sum, aligned, copies, caught, copied, detached, after_cancel, big, chain[7]);
    std::fflush(stdout);
    if (!fork()) {
#pragma omp critical
        std::puts("child");
        return 0;
    }
    wait(nullptr);
    return 3;
}
