#include <cstdio>

namespace ocean {
template <typename T> struct Grid {
    T total(int size) const {
        T sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < size; i++) sum += i;
        return sum;
    }
};
} // namespace ocean

int main() {
    int count = 0;
    auto add = [&] {
#pragma omp critical
        count += 1;
    };
#pragma omp parallel
    add();
    std::printf("%d %d\n", ocean::Grid<int>().total(10), count);
}
