"""CuPy compiles this source with NVRTC. For one negative sample `tally` writes far out of bounds."""

import cupy as cp
import numpy as np

SOURCE = r"""
struct Range { float low, width; };
template <typename T> __device__ T clamp_above(T value, T most) { return value > most ? most : value; }
__device__ unsigned bin_of(float sample, Range range, int bins) {
  return clamp_above((int)floorf((sample - range.low) / range.width * bins), bins - 1);
}
extern "C" __global__ void scale(float *samples, int count, float by) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) samples[i] *= by;
}
extern "C" __global__ void tally(const float *samples, int count, int *histogram, int bins) {
  __shared__ Range range;
  if (threadIdx.x == 0) range = {0.0f, 2.0f};
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    atomicAdd(&histogram[bin_of(samples[i], range, bins)], 1);
}
"""
module = cp.RawModule(code=SOURCE)
histogram = cp.zeros(64, cp.int32)
random = np.random.default_rng(0)
for batch in range(40):
    host = random.random(100000, np.float32)
    if batch == 33:
        host[4242] = -0.01
    samples = cp.sort(cp.asarray(host))
    module.get_function("scale")((391,), (256,), (samples, np.int32(samples.size), np.float32(2)))
    module.get_function("tally")((64,), (256,), (samples, np.int32(samples.size), histogram, np.int32(64)))
    total = int(histogram.sum())
