// The same bug, behind namespaces, templates, a class and references, and a macro from a header.
#include "secret.cuh"
namespace secret {
namespace detail {
template <typename To, int Scale = 1>
__device__ __forceinline__ To rounded_down(const float &value) { return static_cast<To>(floorf(value * Scale)); }
__device__ void bump(int &cell) { cell += 1; }
}  // namespace detail

template <typename T>
class Table {
 public:
  __device__ explicit Table(T *cells) : cells_(cells) {}
  __device__ T &operator[](unsigned slot) const { return cells_[slot]; }
  __device__ void clear(int slot) { cells_[slot] = 0; }

 private:
  T *cells_;
};

using Slot = unsigned;

template <typename T>
__global__ void __launch_bounds__(256) kernel(const float *__restrict__ samples, int count, T *out, int size) {
  const int local = blockIdx.x * blockDim.x + threadIdx.x;
  if (local >= count) return;
  Table<T> table(out);
  const float &sample = samples[local];
  const Slot slot = detail::rounded_down<int>(SCALED(sample));
  if (size < 0) table.clear(0);
  detail::bump(table[slot]);
}
}  // namespace secret
