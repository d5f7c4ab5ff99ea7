// Members, references and iterators in the clauses of a directive that is split.
#include <cstdio>
#include <numeric>
#include <vector>
struct Tally {
    int total{0}, scale{2};
    std::vector<int> items;
    explicit Tally(int n) try : total{1}, items(n) {
        std::iota(items.begin(), items.end(), 0);
#pragma omp critical
        total--;
    } catch (...) {
    }
    void operator()(int &last) {
#pragma omp parallel for default(none) firstprivate(scale) reduction(+:total) lastprivate(last)
        for (int i = 0; i < 5; i++) total += last = scale * items[i];
#pragma omp parallel for reduction(+:total)
        for (int item : items) total += item;
    }
};
int main() {
    int last = 0;
    Tally tally(5);
    tally(last);
    std::printf("%d %d\n", tally.total, last);
    return !(tally.total == 30 && last == 8);
}
