/* opari-py +2 */
#include <opari_py.h>
#line 1 "lib/grid.cpp"
#include <cstdio>

namespace ocean {
template <typename T> struct Grid {
    T total(int size) const {
        T sum = 0;
/* opari-py +7 replaces <#pragma omp parallel for reduction(+ : sum)%0A> */
        { opari_py_fork(0x3034f79c6b10U, "openmp|parallel for|parallel for|ocean::Grid::total|lib/grid.cpp|7|8|");
#line 7 "lib/grid.cpp"
#pragma omp parallel
        { opari_py_begin(0x3034f79c6b10U);
#line 7 "lib/grid.cpp"
#pragma omp for reduction(+ : sum) nowait
#line 8 "lib/grid.cpp"
        for (int i = 0; i < size; i++) sum += i;
/* opari-py +3 */
        opari_py_arrive(0x3034f79c6b10U); }
        opari_py_join(0x3034f79c6b10U); }
#line 9 "lib/grid.cpp"
        return sum;
    }
};
} // namespace ocean

int main() {
    int count = 0;
    auto add = [&] {
/* opari-py +2 */
        { opari_py_enter_waiting(0xc540e87f16edU, "openmp|critical|critical|main|lib/grid.cpp|17|18|");
#line 17 "lib/grid.cpp"
#pragma omp critical
/* opari-py +2 */
        { opari_py_work(0xc540e87f16edU);
#line 18 "lib/grid.cpp"
        count += 1;
/* opari-py +3 */
        }
        opari_py_exit(0xc540e87f16edU); }
#line 19 "lib/grid.cpp"
    };
/* opari-py +2 */
    { opari_py_fork(0xf8ffa7d84194U, "openmp|parallel|parallel|main|lib/grid.cpp|20|21|");
#line 20 "lib/grid.cpp"
#pragma omp parallel
/* opari-py +2 */
    { opari_py_begin(0xf8ffa7d84194U);
#line 21 "lib/grid.cpp"
    add();
/* opari-py +3 */
    opari_py_arrive(0xf8ffa7d84194U); }
    opari_py_join(0xf8ffa7d84194U); }
#line 22 "lib/grid.cpp"
    std::printf("%d %d\n", ocean::Grid<int>().total(10), count);
}
