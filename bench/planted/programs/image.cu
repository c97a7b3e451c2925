// Blurs, transposes and sums an image, several times over.
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void blur(const float *in, float *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  // plant overrun: y >= height => y > height @ out[y * width + x] =
  // plant overrun: x >= width => x > width @ out[y * width + x] =
  if (x >= width || y >= height) return;
  // plant overrun: min(x + 1, width - 1) => x + 1
  float right = in[min(y, height - 1) * width + min(x + 1, width - 1)];
  // plant overrun: max(y - 1, 0) => (y - 1)
  float above = in[max(y - 1, 0) * width + min(x, width - 1)];
  // plant overrun: min(y + 1, height - 1) => (y + 1)
  float below = in[min(y + 1, height - 1) * width + min(x, width - 1)];
  out[y * width + x] = (right + above + below) / 3;
}

__global__ void transpose(const float *in, float *out, int width, int height) {
  __shared__ float tile[16][17];
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  // plant overrun: x < width && y < height => x < width
  if (x < width && y < height) tile[threadIdx.y][threadIdx.x] = in[y * width + x];
  // plant race: __syncthreads(); => ; @ tile[threadIdx.y][threadIdx.x] =
  __syncthreads();
  x = blockIdx.y * 16 + threadIdx.x, y = blockIdx.x * 16 + threadIdx.y;
  // plant overrun: x < height && y < width => x < height
  if (x < height && y < width) out[y * height + x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void sum(const float *in, float *sums, int count) {
  __shared__ float partial[256];
  int i = blockIdx.x * 256 + threadIdx.x;
  // plant overrun: i < count => i <= count
  // plant overrun: in[i] => in[2 * i]
  partial[threadIdx.x] = i < count ? in[i] : 0;
  for (int step = 128; step > 0; step /= 2) {
    // plant race: __syncthreads(); => __syncwarp(); @ partial[threadIdx.x] +=
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  // plant overrun: sums[blockIdx.x] => sums[blockIdx.x + 1]
  // plant overrun: sums[blockIdx.x] => sums[(int)blockIdx.x - 1]
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

int main(int, char **argv) {
  const int seed = atoi(argv[1]), width = 97 + seed % 14, height = 65 + seed % 13, count = width * height;
  const int blocks = (count + 255) / 256;
  std::vector<float> pixels(count), totals(blocks);
  float *spare, *a, *b, *sums;
  cudaMalloc(&spare, 1 << 16), cudaMalloc(&a, count * 4), cudaMalloc(&b, count * 4), cudaMalloc(&sums, blocks * 4);
  const dim3 grid((width + 15) / 16, (height + 15) / 16), block(16, 16);
  for (int round = 0; round < 5; round++) {
    for (float &pixel : pixels) pixel = rand() % 256;
    cudaMemcpy(a, pixels.data(), count * 4, cudaMemcpyHostToDevice);
    blur<<<grid, block>>>(a, b, width, height);
    transpose<<<grid, block>>>(b, a, width, height);
    sum<<<blocks, 256>>>(a, sums, count);
    if (cudaMemcpy(totals.data(), sums, blocks * 4, cudaMemcpyDeviceToHost)) return 1;
    printf("%g\n", totals[0]);
  }
}
