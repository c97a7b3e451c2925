// For one negative sample `tally` writes far out of bounds.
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
