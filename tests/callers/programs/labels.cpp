#include "Kokkos_Tools_Generic.hpp"

int cells[4];
int main() {
  for (const char *label : {"fill", "a|b: 100%", "fill", ""})
    Kokkos::parallel_for(label, 4, [](int i) { cells[i]++; }); // launch
  for (int step = 0; step < 1500; step++)
    Kokkos::parallel_for("step " + std::to_string(step), 4, [](int i) { cells[i]--; });
}
