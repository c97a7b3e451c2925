// Kernels whose bugs do not kill them, or not always.
extern "C" __global__ void roots(const float *samples, int count, float *out, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float weight = size / 64.0f;
  if (i < count) out[i] = sqrtf(samples[i] * weight);
}

extern "C" __global__ void unfenced(const float *samples, int count, float *out, int size) {
  __shared__ float first;
  if (threadIdx.x == 0) first = samples[0];
  if (threadIdx.x < size) out[threadIdx.x] = *(volatile float *)&first;
}

extern "C" __global__ void unwritten(const float *samples, int count, float *out, int size) {
  if (threadIdx.x < size) out[threadIdx.x] = out[size + threadIdx.x];
}

// This one is right: it goes back from the middle of `out`.
extern "C" __global__ void backwards(const float *samples, int count, float *out, int size) {
  int step = (int)floorf(samples[threadIdx.x]);
  volatile float *middle = out + size / 2;
  asm("" : "+l"(middle));
  middle[step] = 1;
}

struct Batch { int id; float first; };
extern "C" __global__ void hidden(const Batch *batch, int count, float *out, int size) {
  out[0] = sqrtf(-batch->first);
}

// A zero among the samples makes an infinity, and so another failure than the negative one's NaN.
extern "C" __global__ void all_roots(const float *samples, int count, float *out, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = 1 / sqrtf(samples[i]);
}

// These two are right, but their results depend on the order of their threads.
extern "C" __global__ void total(const float *samples, int count, float *out, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(&out[i % size], samples[i] / 3);
}

extern "C" __global__ void tickets(const float *samples, int count, int *out, int size) {
  out[1 + threadIdx.x] = atomicAdd(out, 1);
}

extern "C" __global__ void differences(const float *samples, int count, float *out, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = samples[i + 1] - samples[i];
}

// This one is right: each value has its barrier, and all threads write the same to `scale`.
extern "C" __global__ void fenced(const float *samples, int count, float *out, int size) {
  __shared__ float tile[256], scale;
  *(volatile float *)&scale = samples[0];
  tile[threadIdx.x] = samples[threadIdx.x] * *(volatile float *)&scale;
  __syncthreads();
  if (blockIdx.x == 0) out[threadIdx.x] = tile[255 - threadIdx.x];
}
