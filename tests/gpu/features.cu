// What the test driver lacks: arrays, textures, surfaces, clusters, cooperative launches, and a graph built by hand.
#include <cooperative_groups.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define CHECK(call) \
  if (cudaError_t error = (call)) fprintf(stderr, "%s at line %d\n", cudaGetErrorName(error), __LINE__), exit(1)

constexpr int side = 32, cells = side * side;

__global__ void sample(cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
  surf2Dwrite(tex2D<float>(texture, threadIdx.x + 0.75f, blockIdx.x + 0.5f), surface, threadIdx.x * 4, blockIdx.x);
}
__global__ void rank_in_cluster(float* out) {
  out[blockIdx.x * side + threadIdx.x] += cooperative_groups::this_cluster().block_rank();
}
__global__ void reverse(float* values) {
  const int i = blockIdx.x * side + threadIdx.x;
  const float value = values[i];
  cooperative_groups::this_grid().sync();
  values[cells - 1 - i] = value;
}
__global__ void scale(float* values, float by) { values[blockIdx.x * side + threadIdx.x] *= by; }

void show(const float* from) {
  std::vector<float> values(cells);
  CHECK(cudaMemcpy(values.data(), from, cells * 4, cudaMemcpyDefault));
  double sum = 0;
  for (int i = 0; i < cells; i++) sum += values[i] * (i % 7);
  printf("%.2f\n", sum);
}

int main() {
  std::vector<float> host(cells);
  for (int i = 0; i < cells; i++) host[i] = i % 97;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaArray_t arrays[2];
  for (cudaArray_t& array : arrays) CHECK(cudaMallocArray(&array, &format, side, side, cudaArraySurfaceLoadStore));
  CHECK(cudaMemcpy2DToArray(arrays[0], 0, 0, host.data(), side * 4, side * 4, side, cudaMemcpyHostToDevice));
  cudaResourceDesc resource{cudaResourceTypeArray, {arrays[0]}};
  cudaTextureDesc filter{};
  filter.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &filter, nullptr));
  resource.res.array.array = arrays[1];
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  sample<<<side, side>>>(texture, surface);
  float* values;
  CHECK(cudaMalloc(&values, cells * 4));
  CHECK(cudaMemcpy2DFromArray(values, side * 4, arrays[1], 0, 0, side * 4, side, cudaMemcpyDeviceToDevice));
  show(values);

  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {4, 1, 1};
  const cudaLaunchConfig_t config{side, side, 0, nullptr, &cluster, 1};
  CHECK(cudaLaunchKernelEx(&config, rank_in_cluster, values));
  float by = 2;
  void* arguments[] = {&values, &by};
  CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(reverse), side, side, arguments));
  std::thread([&] {
    scale<<<side, side, 0, cudaStreamPerThread>>>(values, 3);
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));
  }).join();
  show(values);

  cudaGraph_t graph;
  cudaGraphNode_t fill, launch, copy;
  float* result;
  CHECK(cudaMallocHost(&result, cells * 4));
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, result, values, cells * 4, cudaMemcpyDeviceToHost));
  const cudaMemsetParams zeros{values, 0, 0, 4, 100, 1};
  CHECK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &zeros));
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(scale), side, side, 0, arguments};
  CHECK(cudaGraphAddKernelNode(&launch, graph, &fill, 1, &kernel));
  CHECK(cudaGraphAddDependencies(graph, &launch, &copy, nullptr, 1));
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int round = 0; round < 3; round++) {
    CHECK(cudaGraphLaunch(executable, nullptr));
    CHECK(cudaDeviceSynchronize());
    show(result);
    by = 0.5f;
    if (round == 0) CHECK(cudaGraphExecKernelNodeSetParams(executable, launch, &kernel));
    CHECK(cudaGraphNodeSetEnabled(executable, launch, round == 0));
  }
}
