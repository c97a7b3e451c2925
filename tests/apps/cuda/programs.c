/* Small programs of CUDA's driver API: cuda_programs SCENARIO. Each prints sums of what it reads back. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.ptx.h"

#define OK(call) check(call, __LINE__)
static void check(CUresult status, int line) {
  if (status != CUDA_SUCCESS) fprintf(stderr, "CUDA error %d at line %d\n", status, line), exit(1);
}

enum { cells = 4096, bytes = cells * 4 };
static CUmodule module;
static CUstream stream, other;
static unsigned numbers[cells];

static CUfunction kernel(const char* name) {
  CUfunction function;
  OK(cuModuleGetFunction(&function, module, name));
  return function;
}

static void launch(const char* name, unsigned threads, void** arguments) {
  OK(cuLaunchKernel(kernel(name), (threads + 255) / 256, 1, 1, 256, 1, 1, 0, stream, arguments, NULL));
}

static void add(CUdeviceptr to, unsigned amount, unsigned count) {
  launch("add", count, (void*[]){&to, &amount, &count});
}

static void print_sum(const unsigned* values, int count) {
  unsigned sum = 0;
  for (int i = 0; i < count; i++) sum = sum * 31 + values[i];
  printf("%u\n", sum);
}

static void show(CUdeviceptr from, int count) {
  static unsigned values[cells];
  OK(cuStreamSynchronize(stream));
  OK(cuMemcpyDtoH(values, from, count * sizeof *values));
  print_sum(values, count);
}

static CUdeviceptr upload(const void* from, size_t size) {
  CUdeviceptr to;
  OK(cuMemAlloc(&to, size));
  OK(cuMemcpyHtoD(to, from, size));
  OK(cuCtxSynchronize());
  return to;
}

static unsigned* pinned(void) {
  static void* address;
  OK(cuMemHostAlloc(&address, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
  return memcpy(address, numbers, bytes);
}

static void basic(void) {
  CUdeviceptr data = upload(numbers, bytes), pooled;
  add(data, 5, cells);
  OK(cuMemAllocAsync(&pooled, bytes, stream));
  OK(cuMemsetD32Async(pooled, 9, cells, stream));
  OK(cuMemcpyAsync(pooled, data, 400, stream));
  show(pooled, cells);
  OK(cuMemFreeAsync(pooled, stream));
  OK(cuMemFree(data));
}

static void packed_arguments(void) {
  struct {
    CUdeviceptr data;
    unsigned amount, count;
  } packed = {upload(numbers, bytes), 3, 100};
  size_t size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(kernel("add"), 1, 1, 1, 128, 1, 1, 0, stream, NULL, extra));
  show(packed.data, cells);
}

/* The second copy reads what the first has yet to bring, and the host learns of both by polling another
 * stream. */
static void chained_copies(void) {
  CUdeviceptr first = upload(numbers, bytes), second = upload(numbers, bytes);
  unsigned* staging = pinned();
  CUevent copied, ended;
  OK(cuEventCreate(&copied, 0));
  OK(cuEventCreate(&ended, 0));
  add(first, 1, cells);
  OK(cuMemcpyAsync((CUdeviceptr)staging, first, bytes, stream));
  OK(cuMemcpyAsync(second, (CUdeviceptr)staging, bytes, stream));
  OK(cuEventRecord(copied, stream));
  OK(cuStreamWaitEvent(other, copied, 0));
  OK(cuEventRecord(ended, other));
  while (cuEventQuery(ended) == CUDA_ERROR_NOT_READY) continue;
  print_sum(staging, cells);
  memset(staging, 0, bytes);
  show(second, cells);
}

static void fill_staging(void* staging) { memset(staging, 7, bytes); }

static void host_function(void) {
  CUdeviceptr data = upload(numbers, bytes);
  unsigned* staging = pinned();
  OK(cuLaunchHostFunc(stream, fill_staging, staging));
  OK(cuMemcpyAsync(data, (CUdeviceptr)staging, bytes, stream));
  show(data, cells);
}

static void share(unsigned* both) {
  for (unsigned round = 0; round < 3; round++) {
    both[round * 1000] = round;
    add((CUdeviceptr)both, 2, cells);
    add((CUdeviceptr)both, 1, 100);
    OK(cuStreamSynchronize(stream));
    print_sum(both, cells);
  }
}

static void mapped(void) { share(pinned()); }

static void managed(void) {
  CUdeviceptr both;
  OK(cuMemAllocManaged(&both, bytes, CU_MEM_ATTACH_GLOBAL));
  share(memcpy((void*)both, numbers, bytes));
}

static void registered(void) {
  unsigned* both = memcpy(aligned_alloc(4096, 1 << 20), numbers, bytes);
  OK(cuMemHostRegister(both, bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
  share(both);
  OK(cuMemHostUnregister(both));
}

/* The kernel is given neither the variable nor the pinned memory, only a table that points to them. */
static void stored_pointers(void) {
  unsigned *source = pinned(), count = 32;
  CUdeviceptr pair[2] = {0, (CUdeviceptr)source};
  OK(cuModuleGetGlobal(&pair[0], NULL, module, "counters"));
  CUdeviceptr table = upload(pair, sizeof pair);
  for (int round = 0; round < 2; round++) {
    source[5] += 100;
    launch("follow", count, (void*[]){&table, &count});
    add(pair[0] + 8, 1, 4);
    show(pair[0], 64);
  }
}

static void pitched(void) {
  CUdeviceptr image;
  size_t pitch;
  unsigned part[6 * 10] = {0};
  OK(cuMemAllocPitch(&image, &pitch, 80, 8, 4));
  OK(cuMemsetD2D32Async(image, pitch, 4, 20, 8, stream));
  CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                       .srcHost = numbers,
                       .srcY = 1,
                       .srcPitch = 64,
                       .srcHeight = 9,
                       .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                       .dstDevice = image,
                       .dstXInBytes = 8,
                       .dstPitch = pitch,
                       .dstHeight = 4,
                       .WidthInBytes = 24,
                       .Height = 3,
                       .Depth = 2};
  OK(cuMemcpy3DAsync(&box, stream));
  box = (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                        .srcDevice = image,
                        .srcPitch = pitch,
                        .srcHeight = 8,
                        .dstMemoryType = CU_MEMORYTYPE_HOST,
                        .dstHost = part,
                        .dstPitch = 40,
                        .dstHeight = 6,
                        .WidthInBytes = 36,
                        .Height = 6,
                        .Depth = 1};
  OK(cuMemcpy3DAsync(&box, stream));
  OK(cuStreamSynchronize(stream));
  print_sum(part, 60);
}

/* Returns the address at which two mappings meet. */
static CUdeviceptr two_mappings(void) {
  const size_t page = 2 << 20;
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr range;
  OK(cuMemAddressReserve(&range, 4 * page, 0, 0, 0));
  range = (range + page - 1) / page * page;
  for (int i = 0; i < 2; i++) {
    CUmemGenericAllocationHandle handle;
    OK(cuMemCreate(&handle, page, &properties, 0));
    OK(cuMemMap(range + i * page, page, 0, handle, 0));
  }
  OK(cuMemSetAccess(range, 2 * page, &access, 1));
  return range + page;
}

static void virtual_memory(void) {
  const CUdeviceptr middle = two_mappings(), page = 2 << 20;
  OK(cuMemcpyAsync(middle - 400, (CUdeviceptr)numbers, bytes, stream));
  add(middle - 400, 1, cells);
  show(middle - 400, cells);
  OK(cuMemUnmap(middle - page, 2 * page));
}

static void index_in_second_mapping(void) {
  CUdeviceptr slots = two_mappings() - 400;
  numbers[cells - 5] = 4000000000U;
  OK(cuMemcpyHtoD(slots, numbers, bytes));
  launch("_Z7checkedPKjj", cells, (void*[]){&slots, &(unsigned){cells}});
  OK(cuCtxSynchronize());
}

/* Wraps one part in a fatbin. The part is PTX if its kind is 1, and a cubin if that is 2. */
static void* fatbin_of(unsigned kind, unsigned architecture, const char* text) {
  const unsigned size = (strlen(text) + 8) / 8 * 8;
  const unsigned head[20] = {0xBA55ED50,       0x100001, 64 + size, 0,
                             kind | 0x1010000, 64,       size,      [11] = architecture};
  char* fatbin = memcpy(calloc(1, sizeof head + size), head, sizeof head);
  memcpy(fatbin + sizeof head, text, strlen(text) + 1);
  return fatbin;
}

/* As nvcc leaves it with -rdc=true and no -arch: linked for an old GPU, beside its files' PTX. */
static void separately_compiled(void) {
  static void* files[2];
  static struct {
    unsigned magic, version;
    void *linked, **files;
  } wrapper = {0x466243B1, 2, NULL, files};
  files[0] = fatbin_of(1, 75, kernels_ptx);
  wrapper.linked = fatbin_of(2, 75, "machine code");
  OK(cuModuleLoadData(&module, &wrapper));
  basic();
}

static void limited_registers(void) {
  OK(cuModuleLoadDataEx(&module, kernels_ptx, 1, (CUjit_option[]){CU_JIT_MAX_REGISTERS},
                        (void*[]){(void*)32}));
  basic();
}

static void never_begun_capture(void) { OK(cuStreamEndCapture(stream, &(CUgraph){NULL})); }

static void allocation_in_capture(void) {
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuMemAlloc(&(CUdeviceptr){0}, 4));
}

static CUgraphExec captured(CUgraph* graph, CUdeviceptr out, CUdeviceptr table, CUdeviceptr slots) {
  unsigned count = cells;
  CUgraphExec executable;
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  add(table, 1, cells);
  launch("gather", cells, (void*[]){&out, &table, &slots, &count});
  add(out, 2, cells);
  OK(cuStreamEndCapture(stream, graph));
  OK(cuGraphInstantiateWithFlags(&executable, *graph, 0));
  return executable;
}

static void graph(void) {
  CUdeviceptr out = upload(numbers, bytes), table = upload(numbers, bytes);
  CUgraph original;
  CUgraphExec executable = captured(&original, out, table, upload(numbers, bytes));
  CUgraphNode nodes[3];
  size_t count = 3;
  OK(cuGraphGetNodes(original, nodes, &count));
  for (unsigned round = 0; round < 3; round++) {
    unsigned some = 50;
    OK(cuGraphLaunch(executable, stream));
    show(out, cells);
    const CUDA_KERNEL_NODE_PARAMS changed = {
        kernel("add"), 1, 1, 1, 64, 1, 1, 0, (void*[]){&table, &round, &some}};
    OK(cuGraphExecKernelNodeSetParams(executable, nodes[0], &changed));
  }
}

static void graph_copy(void) {
  CUdeviceptr data = upload(numbers, bytes);
  unsigned result[8] = {0};
  CUgraph original;
  CUgraphExec executable;
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  add(data, 1, cells);
  OK(cuMemcpyAsync((CUdeviceptr)result, data, sizeof result, stream));
  OK(cuStreamEndCapture(stream, &original));
  OK(cuGraphInstantiateWithFlags(&executable, original, 0));
  for (int round = 0; round < 3; round++) {
    OK(cuGraphLaunch(executable, stream));
    OK(cuStreamSynchronize(stream));
    print_sum(result, 8);
  }
}

/* A large upload on the default stream tells the host that the kernel before it has ended. */
static void upload_as_wait(void) {
  static char ballast[1 << 20];
  CUdeviceptr out = upload(numbers, bytes), slots = upload(numbers, bytes),
              room = upload(ballast, sizeof ballast);
  unsigned *table = pinned(), count = cells;
  stream = NULL;
  for (unsigned round = 0; round < 2; round++) {
    table[7] = 1000 + round;
    launch("gather", cells, (void*[]){&out, &table, &slots, &count});
    OK(cuMemcpyHtoD(room, ballast, sizeof ballast));
  }
  show(out, cells);
}

/* The variables of a library have their first values again after a reset. */
static void reset(void) {
  CUlibrary library;
  OK(cuLibraryLoadData(&library, kernels_ptx, NULL, NULL, 0, NULL, NULL, 0));
  stream = NULL;
  for (int round = 0; round < 2; round++) {
    CUdeviceptr out = upload(numbers, bytes);
    unsigned count = 8;
    CUcontext context;
    OK(cuLibraryGetModule(&module, library));
    launch("tick", count, (void*[]){&out, &count});
    show(out, 8);
    OK(cuDevicePrimaryCtxReset(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
  }
}

static void refused_free(void) {
  CUdeviceptr data = upload(numbers, bytes);
  if (cuMemFreeHost((void*)data) == CUDA_SUCCESS) exit(2);
  add(data, 1, cells);
  show(data, cells);
}

static void freed_pool(void) {
  CUdeviceptr data;
  CUmemoryPool pool;
  OK(cuMemAllocAsync(&data, 64 << 20, stream));
  OK(cuMemsetD32Async(data, 0, cells, stream));
  OK(cuMemFreeAsync(data, stream));
  OK(cuStreamSynchronize(stream));
  OK(cuDeviceGetDefaultMemPool(&pool, 0));
  OK(cuMemPoolTrimTo(pool, 0));
  add(data, 1, cells);
  OK(cuStreamSynchronize(stream));
}

static void wait_in_capture(void) {
  CUdeviceptr data = upload(numbers, bytes);
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  add(data, 1, cells);
  OK(cuStreamSynchronize(stream));
}

/* As the runtime does, with the default stream of each thread. */
static void looked_up(void) {
  CUresult (*find)(const char*, void**, int, cuuint64_t, void*);
  CUresult (*fill)(CUdeviceptr, unsigned, size_t, CUstream), (*await)(CUstream);
  *(void**)&find = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
  OK(find("cuGetProcAddress", (void**)&find, 12000, 0, NULL));
  OK(find("cuMemsetD32Async", (void**)&fill, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL));
  OK(find("cuStreamSynchronize", (void**)&await, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL));
  CUdeviceptr data = upload(numbers, bytes);
  OK(fill(data, 8, 100, NULL));
  OK(await(NULL));
  show(data, cells);
}

static void unwritten(void) {
  CUdeviceptr data;
  OK(cuMemAlloc(&data, bytes));
  OK(cuMemcpyDtoH(numbers, data, bytes));
}

static void shared_with_others(void) {
  CUipcMemHandle handle;
  cuIpcGetMemHandle(&handle, upload(numbers, bytes));
  CUmemoryPool pool;
  cuMemPoolCreate(&pool, &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                           .location.type = CU_MEM_LOCATION_TYPE_HOST_NUMA});
}

static void refused_attribute(void) {
  OK(cuFuncSetAttribute(kernel("add"), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 30));
}

static void refused_pages(void) {
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
  OK(cuMemCreate(&(CUmemGenericAllocationHandle){0}, (size_t)1 << 42, &properties, 0));
}

static void collective(void) {
  show(upload(numbers, bytes), cells);
  launch("ncclDevKernel_AllReduce", 1, (void*[]){&(unsigned){1}});
}

/* Two uploads share a page of pinned memory. The host fills one half while the other is on its way. */
static void stage(int waits) {
  enum { half = 100 };
  CUdeviceptr data = upload(numbers, bytes);
  unsigned* staging = pinned();
  for (unsigned round = 0; round < 8; round++) {
    unsigned* part = staging + (size_t)(round % 2) * half;
    for (int i = 0; i < half; i++) part[i] = round + i;
    OK(cuMemcpyAsync(data, (CUdeviceptr)part, half * sizeof *part, stream));
    add(data, 1, half);
    if (round % 2 == 1 && (waits || round < 4)) show(data, half);
  }
  show(data, half);
}

static void staged(void) { stage(1); }
static void staged_too_early(void) { stage(0); }

/* It learns that the copy has ended only after it has changed the source. */
static void staged_before_query(void) {
  CUdeviceptr data = upload(numbers, bytes);
  unsigned* staging = pinned();
  staging[0] = 1;
  OK(cuMemcpyAsync(data, (CUdeviceptr)staging, 400, stream));
  staging[0] = 2;
  while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY) continue;
}

static void staged_index(void) {
  unsigned count = cells;
  CUdeviceptr slots = upload(numbers, bytes);
  unsigned* staging = memset(pinned(), 0, bytes);
  for (unsigned round = 0; round < 4; round++) {
    staging[613] = round * 1500;
    OK(cuMemcpyAsync(slots, (CUdeviceptr)staging, bytes, stream));
    launch("_Z7checkedPKjj", cells, (void*[]){&slots, &count});
    OK(cuStreamSynchronize(stream));
  }
}

static void long_copy(void) { OK(cuMemcpyHtoD(upload(numbers, 400) + 100, numbers, 400)); }

static void double_free(void) {
  CUdeviceptr data = upload(numbers, bytes);
  OK(cuMemFree(data));
  OK(cuMemFree(data));
}

/* A kernel makes the bad index, long before another meets it. */
static void old_index(void) {
  unsigned count = cells;
  CUdeviceptr slots = upload((unsigned[cells]){0}, bytes), ballast = upload(numbers, bytes);
  add(slots, 5000, 1);
  for (int round = 0; round < 400; round++) {
    for (int i = 0; i < cells; i++) numbers[i] = rand();
    OK(cuMemcpyHtoD(ballast, numbers, bytes));
    add(ballast, 1, 1);
  }
  launch("_Z7checkedPKjj", cells, (void*[]){&slots, &count});
  OK(cuCtxSynchronize());
}

/* Rounds of work, of which one near the end has a bad index. */
static void pipeline(const char* fault, int rounds) {
  unsigned count = cells, seed = 1;
  CUdeviceptr out = upload(numbers, bytes), table = upload(numbers, bytes), slots = upload(numbers, bytes);
  CUdeviceptr odd = upload(numbers, 4000);
  CUgraph original;
  CUgraphExec executable = captured(&original, out, table, slots);
  for (int round = 0; round < rounds; round++) {
    const char* now = round == rounds - 5 ? fault : "";
    for (int i = 0; i < cells; i++) numbers[i] = (seed = seed * 1664525 + 1013904223) >> 20;
    if (!strcmp(now, "wild") || !strcmp(now, "assert")) numbers[613] = 0xFFFFFFF0;
    OK(cuMemcpyAsync(slots, (CUdeviceptr)numbers, bytes, stream));
    if (!strcmp(fault, "assert")) launch("_Z7checkedPKjj", cells, (void*[]){&slots, &count});
    OK(cuGraphLaunch(executable, stream));
    add(odd + !strcmp(now, "misaligned"), 0x01010101, 1000 + !strcmp(now, "overrun"));
    if (!strcmp(now, "refused"))
      OK(cuLaunchKernel(kernel("add"), 1, 1, 1, 2048, 1, 1, 0, stream, (void*[]){&out, &count, &count},
                        NULL));
    if (!strcmp(now, "too-large")) OK(cuMemAlloc(&odd, (size_t)1 << 42));
    show(out, 16);
  }
}

static void many_launches(void) {
  CUdeviceptr slots = upload(numbers, bytes);
  for (int i = 0; i < 200000; i++)
    OK(cuLaunchKernel(kernel("add"), 1, 1, 1, 1, 1, 1, 0, stream, (void*[]){&slots, &i, &(unsigned){0}},
                      NULL));
  add(slots, 5000, 1);
  launch("_Z7checkedPKjj", cells, (void*[]){&slots, &(unsigned){cells}});
  show(slots, 16);
}

int main(int argc, char** argv) {
#define SCENARIO(name) {#name, name}
  const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {SCENARIO(basic),
                   SCENARIO(packed_arguments),
                   SCENARIO(chained_copies),
                   SCENARIO(host_function),
                   SCENARIO(mapped),
                   SCENARIO(managed),
                   SCENARIO(registered),
                   SCENARIO(stored_pointers),
                   SCENARIO(pitched),
                   SCENARIO(virtual_memory),
                   SCENARIO(graph),
                   SCENARIO(looked_up),
                   SCENARIO(unwritten),
                   SCENARIO(shared_with_others),
                   SCENARIO(long_copy),
                   SCENARIO(double_free),
                   SCENARIO(old_index),
                   SCENARIO(graph_copy),
                   SCENARIO(upload_as_wait),
                   SCENARIO(reset),
                   SCENARIO(refused_free),
                   SCENARIO(freed_pool),
                   SCENARIO(wait_in_capture),
                   SCENARIO(collective),
                   SCENARIO(index_in_second_mapping),
                   SCENARIO(separately_compiled),
                   SCENARIO(limited_registers),
                   SCENARIO(never_begun_capture),
                   SCENARIO(allocation_in_capture),
                   SCENARIO(refused_attribute),
                   SCENARIO(refused_pages),
                   SCENARIO(staged),
                   SCENARIO(staged_index),
                   SCENARIO(many_launches),
                   SCENARIO(staged_before_query),
                   SCENARIO(staged_too_early)};
  if (argc < 2) return 2;
  CUcontext context;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, kernels_ptx));
  OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0));
  OK(cuStreamCreateWithPriority(&other, CU_STREAM_NON_BLOCKING, 0));
  for (unsigned i = 0; i < cells; i++) numbers[i] = i * 7 % cells;
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
    if (!strcmp(argv[1], scenarios[i].name)) return scenarios[i].run(), 0;
  pipeline(argv[1], argc > 2 ? atoi(argv[2]) : 20);
  return 0;
}
