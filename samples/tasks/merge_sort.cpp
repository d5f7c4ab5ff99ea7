// A merge sort whose halves are OpenMP tasks. The last merges run on one thread while the others wait.
//
// Usage: merge_sort [ITEMS]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

namespace {

constexpr std::ptrdiff_t smallest_task = 1 << 14;

template <typename Iterator> void merge_sort(Iterator first, Iterator last) {
    if (last - first <= smallest_task) {
        std::sort(first, last);
        return;
    }
    const Iterator middle = first + (last - first) / 2;
#pragma omp task
    merge_sort(first, middle);
#pragma omp task
    merge_sort(middle, last);
#pragma omp taskwait
    std::inplace_merge(first, middle, last);
}

} // namespace

int main(int argc, char **argv) {
    std::vector<unsigned> items(argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 1 << 22);
    std::generate(items.begin(), items.end(), std::mt19937());

#pragma omp parallel
#pragma omp single
    merge_sort(items.begin(), items.end());

    const bool is_sorted = std::is_sorted(items.begin(), items.end());
    std::printf("%zu items %s\n", items.size(), is_sorted ? "sorted" : "NOT sorted");
    return !is_sorted;
}
