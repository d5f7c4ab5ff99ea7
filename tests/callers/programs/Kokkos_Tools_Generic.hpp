// A stand-in for the way in which Kokkos launches a kernel and tells its tool.
#include <cstdint>
#include <cstdio>
#include <string>

namespace Kokkos {
template <class ExecPolicy, class FunctorType>
auto begin_parallel_for(const ExecPolicy& policy, FunctorType&,
                        const std::string& label, uint64_t&) {
  std::printf("tool: %s\n", label.c_str());
  return policy;
}

template <class ExecPolicy, class FunctorType>
void end_parallel_for(const ExecPolicy&, FunctorType&,
                      const std::string& label, uint64_t&) {
  (void)label;
}

template <class F> void execute(int n, F f) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) f(i);
}

template <class F> void parallel_for(const std::string& label, int n, F f) {
  uint64_t id;
  execute(begin_parallel_for(n, f, label, id), f);
  end_parallel_for(n, f, label, id);
}
}
