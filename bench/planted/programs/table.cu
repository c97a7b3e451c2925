// Looks up rows of a table, scans them and counts them into bins, with uploads from pinned memory.
#include <cassert>
#include <cstdio>
#include <cstdlib>

constexpr int rows = 300, bins = 50;

__global__ void look_up(const int *ids, const int *table, int *out, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  // plant overrun: table[ids[i]] => table[ids[i] + 1]
  // plant overrun: table[ids[i]] => table[ids[i] - 1]
  // plant overrun: out[i] => out[count - i]
  out[i] = table[ids[i]];
}

__global__ void scan(int *values, int count) {
  __shared__ int running[256];
  int i = blockIdx.x * 256 + threadIdx.x;
  running[threadIdx.x] = i < count ? values[i] : 0;
  for (int step = 1; step < 256; step *= 2) {
    // plant race: __syncthreads(); => ; @ int earlier =
    __syncthreads();
    int earlier = threadIdx.x >= step ? running[threadIdx.x - step] : 0;
    // plant race: __syncthreads(); => ; @ int earlier =
    __syncthreads();
    running[threadIdx.x] += earlier;
  }
  // plant overrun: if (i < count) => if (true)
  if (i < count) values[i] = running[threadIdx.x];
}

__global__ void count_into_bins(const int *values, int *totals, int count) {
  __shared__ int own[bins];
  if (threadIdx.x < bins) own[threadIdx.x] = 0;
  // plant race: __syncthreads(); => ; @ own[threadIdx.x] = 0
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) assert(values[i] >= 0);
  if (i < count) atomicAdd(&own[(unsigned)values[i] % bins], 1);
  __syncthreads();
  // plant overrun: &totals[threadIdx.x] => &totals[threadIdx.x + 1]
  if (threadIdx.x < bins) atomicAdd(&totals[threadIdx.x], own[threadIdx.x]);
}

int main(int, char **argv) {
  const int seed = atoi(argv[1]), count = 1001 + seed % 20, bad = seed * 37 % count, blocks = (count + 255) / 256;
  int *staged, *spare, *ids, *table, *found, *totals, host[rows];
  cudaStream_t stream;
  cudaStreamCreate(&stream), cudaMallocHost(&staged, count * 4), cudaMalloc(&spare, 1 << 16);
  cudaMemset(spare, 0, 1 << 16);
  cudaMalloc(&ids, count * 4), cudaMalloc(&table, rows * 4), cudaMalloc(&found, count * 4), cudaMalloc(&totals, bins * 4);
  for (int &entry : host) entry = rand() % 9;
  cudaMemcpy(table, host, sizeof host, cudaMemcpyHostToDevice), cudaMemset(totals, 0, bins * 4);
  for (int round = 0; round < 6; round++) {
    for (int i = 0; i < count; i++) staged[i] = (i + round) % rows;
    // plant index: = 0; => = rows + 2; @ cudaMemcpyAsync(ids
    // plant fatal: = 0; => = 1 << 30; @ cudaMemcpyAsync(ids
    if (round == 4) staged[bad] = 0;
    // plant pinned: stream); => stream), staged[bad] += round == 4 && staged[bad] < 9 ? 1 : -(round == 4);
    cudaMemcpyAsync(ids, staged, count * 4, cudaMemcpyHostToDevice, stream);
    look_up<<<blocks, 256, 0, stream>>>(ids, table, found, count);
    scan<<<blocks, 256, 0, stream>>>(found, count);
    count_into_bins<<<blocks, 256, 0, stream>>>(found, totals, count);
    if (cudaStreamSynchronize(stream)) return 1;
  }
  cudaMemcpy(host, totals, bins * 4, cudaMemcpyDeviceToHost);
  printf("%d\n", host[0]);
}
