// Every thread of `shifted` writes far behind `out`.
extern "C" __global__ void shifted(const float *samples, int count, float *out, int size) {
  out[(size_t)size * 100000000 + blockIdx.x * blockDim.x + threadIdx.x] = 1;
}
