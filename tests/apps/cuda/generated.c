/* A random, valid program of CUDA's driver API for each seed: cuda_generated FIRST_SEED [COUNT]. It computes
   on the host what each buffer must hold, and exits with 2 if a read differs. So a replay that reads the same
   bytes has read the right ones. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.ptx.h"

#define OK(call) check(call, __LINE__)
static void check(CUresult status, int line) {
  if (status != CUDA_SUCCESS) fprintf(stderr, "CUDA error %d at line %d\n", status, line), exit(1);
}

enum { cells = 64, bytes = cells * 4, buffer_count = 8, stream_count = 3, most_nodes = 5, page = 2 << 20 };
enum Sort { plain, pooled, mapped, pinned, managed, sort_count, variable };

typedef struct {
  enum Sort sort;
  CUdeviceptr address;
  CUevent last_use;
  unsigned values[cells]; /* once all commands so far have run */
} Buffer;

typedef struct {
  enum { adding, ticking, copying, filling, kind_count } kind;
  Buffer *to, *from;
  unsigned number, count;
  CUgraphNode node;
  int is_disabled;
} Command;

static unsigned seed;
static CUcontext context;
static CUfunction add, tick;
static CUstream streams[stream_count];
static Buffer buffers[buffer_count], *const counters = buffers;

static unsigned below(unsigned limit) { return ((seed = seed * 1664525 + 1013904223) >> 8) % limit; }
static Buffer* any_buffer(void) { return &buffers[below(buffer_count)]; }
static CUstream any_stream(void) { return below(4) == 0 ? NULL : streams[below(stream_count)]; }
static unsigned* on_host(const Buffer* buffer) {
  return buffer->sort == pinned || buffer->sort == managed ? (unsigned*)buffer->address : NULL;
}

static void begin_use(const Buffer* buffer, CUstream stream) {
  OK(cuStreamWaitEvent(stream, buffer->last_use, 0));
}
static void end_use(const Buffer* buffer, CUstream stream) { OK(cuEventRecord(buffer->last_use, stream)); }

static void await(const Buffer* buffer) {
  CUstream stream = any_stream();
  const unsigned way = below(4);
  if (way == 0) OK(cuCtxSynchronize());
  if (way == 1) OK(cuEventSynchronize(buffer->last_use));
  if (way == 2) begin_use(buffer, stream), OK(cuStreamSynchronize(stream));
  while (way == 3 && cuEventQuery(buffer->last_use) == CUDA_ERROR_NOT_READY) continue;
}

static void write_buffer(Buffer* buffer) {
  CUstream stream = any_stream();
  for (int i = 0; i < cells; i++) buffer->values[i] = below(1000);
  if (on_host(buffer)) {
    await(buffer);
    memcpy(on_host(buffer), buffer->values, bytes);
    return;
  }
  begin_use(buffer, stream);
  OK(cuMemcpyAsync(buffer->address, (CUdeviceptr)buffer->values, bytes, stream));
  end_use(buffer, stream);
}

static void read_buffer(const Buffer* buffer) {
  unsigned seen[cells], sum = 0;
  await(buffer);
  if (on_host(buffer) && below(2))
    memcpy(seen, on_host(buffer), bytes);
  else
    OK(cuMemcpyDtoH(seen, buffer->address, bytes));
  if (memcmp(seen, buffer->values, bytes) != 0) fputs("a buffer holds the wrong values\n", stderr), exit(2);
  for (int i = 0; i < cells; i++) sum = sum * 31 + seen[i];
  printf("%u\n", sum);
}

/* The buffer lies across two mappings. */
static CUdeviceptr map_pages(void) {
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr range;
  OK(cuMemAddressReserve(&range, (size_t)3 * page, 0, 0, 0));
  range = (range + page - 1) / page * page;
  for (size_t i = 0; i < 2; i++) {
    CUmemGenericAllocationHandle handle;
    OK(cuMemCreate(&handle, page, &properties, 0));
    OK(cuMemMap(range + i * page, page, 0, handle, 0));
    OK(cuMemRelease(handle));
  }
  OK(cuMemSetAccess(range, (size_t)2 * page, &access, 1));
  return range + page - bytes / 2;
}

static void allocate(Buffer* buffer) {
  CUstream stream = any_stream();
  void* host;
  buffer->sort = below(sort_count);
  if (buffer->sort == plain) OK(cuMemAlloc(&buffer->address, bytes));
  if (buffer->sort == pooled) OK(cuMemAllocAsync(&buffer->address, bytes, stream)), end_use(buffer, stream);
  if (buffer->sort == mapped) buffer->address = map_pages();
  if (buffer->sort == pinned)
    OK(cuMemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_DEVICEMAP)), buffer->address = (CUdeviceptr)host;
  if (buffer->sort == managed) OK(cuMemAllocManaged(&buffer->address, bytes, CU_MEM_ATTACH_GLOBAL));
  write_buffer(buffer);
}

static void release(const Buffer* buffer) {
  CUstream stream = any_stream();
  if (buffer->sort == pooled)
    begin_use(buffer, stream), OK(cuMemFreeAsync(buffer->address, stream));
  else
    await(buffer);
  if (buffer->sort == plain || buffer->sort == managed) OK(cuMemFree(buffer->address));
  if (buffer->sort == mapped) OK(cuMemUnmap(buffer->address / page * page, (size_t)2 * page));
  if (buffer->sort == pinned) OK(cuMemFreeHost(on_host(buffer)));
}

static Command any_command(void) {
  Command command = {below(kind_count)};
  command.to = &buffers[1 + below(buffer_count - 1)];
  command.from = command.kind == ticking ? counters : any_buffer();
  command.number = below(1000);
  command.count = 1 + below(cells);
  if (command.kind == copying && command.from == command.to) command.kind = adding;
  return command;
}

static void predict(const Command* command) {
  for (unsigned i = 0; i < command->count && !command->is_disabled; i++) {
    unsigned* const to = &command->to->values[i];
    *to = command->kind == adding    ? *to + command->number
          : command->kind == ticking ? ++counters->values[i]
          : command->kind == copying ? command->from->values[i]
                                     : command->number;
  }
}

static CUDA_KERNEL_NODE_PARAMS launch_of(Command* command) {
  static void* arguments[3];
  arguments[0] = &command->to->address;
  arguments[1] = command->kind == adding ? &command->number : &command->count;
  arguments[2] = &command->count;
  return (CUDA_KERNEL_NODE_PARAMS){command->kind == adding ? add : tick, 1, 1, 1, cells, 1, 1, 0, arguments};
}

static void queue(Command* command, CUstream stream) {
  const CUDA_KERNEL_NODE_PARAMS launch = launch_of(command);
  if (command->kind == copying)
    OK(cuMemcpyAsync(command->to->address, command->from->address, command->count * sizeof(unsigned),
                     stream));
  else if (command->kind == filling)
    OK(cuMemsetD32Async(command->to->address, command->number, command->count, stream));
  else
    OK(cuLaunchKernel(launch.func, 1, 1, 1, cells, 1, 1, 0, stream, launch.kernelParams, NULL));
}

static void run_command(void) {
  Command command = any_command();
  CUstream stream = any_stream();
  begin_use(command.to, stream), begin_use(command.from, stream);
  queue(&command, stream);
  predict(&command);
  end_use(command.to, stream), end_use(command.from, stream);
}

/* A graph that is built by hand. Each node follows the last. */
static CUgraph built;
static CUgraphNode last, next;
#define ADD_NODE(function, ...) (OK(function(&next, built, &last, 1, __VA_ARGS__)), last = next)

static CUgraph captured(Command* commands, unsigned count) {
  CUgraph graph;
  OK(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (unsigned i = 0; i < count; i++) queue(&commands[i], streams[0]);
  OK(cuStreamEndCapture(streams[0], &graph));
  return graph;
}

static void add_copy_node(CUdeviceptr to, CUdeviceptr from, unsigned count) {
  const CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                              .srcDevice = from,
                              .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                              .dstDevice = to,
                              .WidthInBytes = count * sizeof(unsigned),
                              .Height = 1,
                              .Depth = 1};
  ADD_NODE(cuGraphAddMemcpyNode, &copy, context);
}

static void add_nodes(Command* command) {
  const CUDA_KERNEL_NODE_PARAMS launch = launch_of(command);
  const CUDA_MEMSET_NODE_PARAMS fill = {command->to->address, 0, command->number, 4, command->count, 1};
  CUDA_MEM_ALLOC_NODE_PARAMS scratch = {
      .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE}},
      .bytesize = bytes};
  ADD_NODE(cuGraphAddEventWaitNode, command->to->last_use);
  if (below(4) == 0) {
    ADD_NODE(cuGraphAddChildGraphNode, captured(command, 1));
  } else if (command->kind == copying && below(2)) {
    ADD_NODE(cuGraphAddMemAllocNode, &scratch);
    add_copy_node(scratch.dptr, command->from->address, command->count);
    add_copy_node(command->to->address, scratch.dptr, command->count);
    ADD_NODE(cuGraphAddMemFreeNode, scratch.dptr);
  } else if (command->kind == copying) {
    add_copy_node(command->to->address, command->from->address, command->count);
  } else if (command->kind == filling) {
    ADD_NODE(cuGraphAddMemsetNode, &fill, context);
  } else {
    command->node = ADD_NODE(cuGraphAddKernelNode, &launch);
  }
  if (below(2)) ADD_NODE(cuGraphAddEventRecordNode, command->to->last_use);
}

static void change_node(CUgraphExec executable, Command* command) {
  command->number = below(1000);
  const CUDA_KERNEL_NODE_PARAMS launch = launch_of(command);
  OK(cuGraphExecKernelNodeSetParams(executable, command->node, &launch));
  command->is_disabled = below(3) == 0;
  OK(cuGraphNodeSetEnabled(executable, command->node, !command->is_disabled));
}

static void run_graph(void) {
  Command commands[most_nodes];
  const unsigned count = 1 + below(most_nodes);
  for (unsigned i = 0; i < count; i++) commands[i] = any_command();
  if (below(2)) {
    built = captured(commands, count);
  } else {
    OK(cuGraphCreate(&built, 0));
    OK(cuGraphAddEmptyNode(&last, built, NULL, 0));
    for (unsigned i = 0; i < count; i++) add_nodes(&commands[i]);
  }
  CUgraphExec executable;
  OK(cuGraphInstantiateWithFlags(&executable, built, 0));
  for (unsigned launches = 1 + below(3); launches > 0; launches--) {
    CUstream stream = any_stream();
    for (int i = 0; i < buffer_count; i++) begin_use(&buffers[i], stream);
    OK(cuGraphLaunch(executable, stream));
    for (int i = 0; i < buffer_count; i++) end_use(&buffers[i], stream);
    for (unsigned i = 0; i < count; i++) predict(&commands[i]);
    Command* const changed = &commands[below(count)];
    if (changed->node) change_node(executable, changed);
    write_buffer(any_buffer());
  }
}

static CUmodule module;

static void begin(void) {
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, kernels_ptx));
  OK(cuModuleGetFunction(&add, module, "add"));
  OK(cuModuleGetFunction(&tick, module, "tick"));
  for (int i = 0; i < stream_count; i++) OK(cuStreamCreateWithPriority(&streams[i], below(2), 0));
  *counters = (Buffer){variable};
  OK(cuModuleGetGlobal(&counters->address, NULL, module, "counters"));
  for (int i = 0; i < buffer_count; i++) OK(cuEventCreate(&buffers[i].last_use, CU_EVENT_DISABLE_TIMING));
  for (int i = 1; i < buffer_count; i++) allocate(&buffers[i]);
}

static void reset(void) {
  // What pools and mappings hold outlives the context.
  for (int i = 1; i < buffer_count; i++)
    if (buffers[i].sort == pooled || buffers[i].sort == mapped) release(&buffers[i]);
  OK(cuCtxSynchronize());
  OK(cuDevicePrimaryCtxReset(0));
  begin();
}

/* Only the first of a process's programs resets, since a GPU takes long to make a context. */
static void run_program(unsigned number, int may_reset) {
  printf("seed %u\n", number);
  seed = number * 2654435761U;
  begin();
  for (int step = 0; step < 120; step++) {
    const unsigned choice = below(100);
    Buffer* const buffer = &buffers[1 + below(buffer_count - 1)];
    if (choice < 45)
      run_command();
    else if (choice < 60)
      read_buffer(any_buffer());
    else if (choice < 75)
      write_buffer(any_buffer());
    else if (choice < 90)
      run_graph();
    else if (choice < 99 || !may_reset)
      release(buffer), allocate(buffer);
    else
      reset();
  }
  for (int i = 0; i < buffer_count; i++) read_buffer(&buffers[i]);
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const unsigned first = strtoul(argv[1], NULL, 10), count = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
  OK(cuInit(0));
  for (unsigned i = 0; i < count; i++) {
    run_program(first + i, i == 0);
    if (i + 1 == count) break;
    for (int j = 1; j < buffer_count; j++) release(&buffers[j]);
    OK(cuCtxSynchronize());
    OK(cuModuleUnload(module));
  }
  return 0;
}
