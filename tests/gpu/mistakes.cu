/* Three kernels on two streams, of which one goes wrong in round 20.   ./mistakes [freed | shared | nan] */
#include <cstdio>
#include <cstring>
#include <vector>

struct Grid { float *cells; int width; };

__global__ void relax(const Grid *grid, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = grid->cells[i * 64] * 0.5f + grid->width;
}

__global__ void shuffle(const int *offsets, float *out) {
  __shared__ float tile[256];
  tile[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[offsets[threadIdx.x]];
}

__global__ void logarithm(const float *in, float *out, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = logf(1 + in[i]);
}

template <class T> T *zeros(size_t count) {
  T *memory;
  cudaMalloc(&memory, count * sizeof(T));
  cudaMemset(memory, 0, count * sizeof(T));
  return memory;
}

int main(int argc, char **argv) {
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  const Grid layout{zeros<float>(16 << 20), 64};
  float *out = zeros<float>(1024), *in = zeros<float>(1024), *logs = zeros<float>(1024);
  int *offsets = zeros<int>(256);
  Grid *grid = zeros<Grid>(1);
  cudaMemcpy(grid, &layout, sizeof layout, cudaMemcpyHostToDevice);
  for (int round = 0; round < 30; round++) {
    auto is = [&](const char *mistake) { return round == 20 && argc > 1 && !strcmp(argv[1], mistake); };
    std::vector<int> picks(256, 3);
    std::vector<float> values(1024, 2);
    if (is("freed")) cudaFree(layout.cells);
    if (is("shared")) picks[99] = 1 << 20;
    if (is("nan")) values[555] = -3;
    cudaMemcpy(offsets, picks.data(), 256 * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemcpy(in, values.data(), 1024 * sizeof(float), cudaMemcpyHostToDevice);
    relax<<<4, 256, 0, first>>>(grid, out);
    shuffle<<<1, 256, 0, first>>>(offsets, out);
    logarithm<<<4, 256, 0, second>>>(in, logs, 1024);
    if (cudaError_t error = cudaDeviceSynchronize()) return printf("%s\n", cudaGetErrorName(error)), 1;
  }
}
