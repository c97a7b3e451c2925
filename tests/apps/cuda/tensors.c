/* A job on the tensors of framework.c: cuda_tensors SCENARIO. The last of its steps has the scenario's bug.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "framework.h"
#include "kernels.ptx.h"

#define OK(call) check(call, __LINE__)
static void check(CUresult status, int line) {
  if (status != CUDA_SUCCESS) fprintf(stderr, "CUDA error %d at line %d\n", status, line), exit(1);
}

enum { rows = 4, columns = 100, cells = rows * columns, steps = 6 };
static CUmodule module;
static const char* scenario;
static int step;
static CUstream captured;

static int now(const char* name) { return step == steps - 1 && !strcmp(scenario, name); }

static void launch(const char* name, void** arguments) {
  CUfunction kernel;
  OK(cuModuleGetFunction(&kernel, module, name));
  OK(cuLaunchKernel(kernel, 2, 1, 1, 256, 1, 1, 0, captured, arguments, NULL));
}

static Tensor uploaded(const void* values, enum DataType dtype) {
  Tensor tensor = empty(rows, columns, dtype);
  OK(cuMemcpyHtoD(tensor->data, values, tensor->bytes));
  return tensor;
}

/* a * b + constant */
static Tensor product(Tensor a, Tensor b, float constant, unsigned count) {
  Tensor out = empty(rows, columns, float32);
  launch("multiply", (void*[]){&out->data, &a->data, &b->data, &constant, &count});
  return out;
}

static void read_back(Tensor tensor) {
  float values[cells];
  OK(cuMemcpyDtoH(values, tensor->data, tensor->bytes));
  printf("%g\n", values[0]);
}

static void look_up(Tensor table) {
  unsigned count = cells,
           shift = now("computed_index") || now("copied_index") || now("tuned_index") ? 3697 : 1;
  int values[cells];
  for (int i = 0; i < cells; i++) values[i] = i * 7 % cells;
  if (now("uploaded_index")) values[209] = 2000000000;
  if (now("quiet_index")) values[209] = 200000;
  Tensor ids = uploaded(values, int32);
  const int is_as_uploaded = now("uploaded_index") || now("quiet_index");
  if (!is_as_uploaded) launch("add", (void*[]){&ids->data, &shift, &count});
  /* It is given the tensor, and leaves the bad value alone. */
  launch("add", (void*[]){&ids->data, &(unsigned){0}, &count});
  Tensor used = ids;
  if (now("copied_index"))
    OK(cuMemcpyAsync((used = empty(rows, columns, int32))->data, ids->data, ids->bytes, NULL));
  /* So often that the launch which made the value is no longer among the last. */
  for (int i = 0; i < 300 && now("tuned_index"); i++)
    launch("add", (void*[]){&ids->data, &(unsigned){0}, &count});
  if (!is_as_uploaded) launch("_Z7checkedPKjj", (void*[]){&used->data, &count});
  Tensor out = empty_by_columns(rows, columns, float32);
  launch("gather", (void*[]){&out->data, &table->data, &used->data, &count});
  read_back(out);
  release(out);
}

static void attend(Tensor zeros) {
  unsigned count = cells;
  float values[cells];
  for (int i = 0; i < cells; i++) values[i] = (float)(i % 9);
  if (now("read_nan") || now("asserted_nan") || now("flagged_nan") || now("unread_nan")) values[305] = 1e30F;
  Tensor input = uploaded(values, float32);
  Tensor mask = product(zeros, zeros, -INFINITY, cells);
  read_back(mask);
  Tensor squares = product(input, input, 0, cells);
  Tensor result = product(squares, zeros, 1, cells);
  /* Each result lies where the last but one had the same NaN. */
  for (int i = 0; i < 40 && now("asserted_nan"); i++) {
    Tensor next = product(result, result, 0, cells);
    release(result);
    result = next;
  }
  if (now("asserted_nan")) launch("no_nans", (void*[]){&result->data, &count});
  if (now("flagged_nan")) {
    Tensor flags = empty(rows, columns, int32);
    launch("flag_nans", (void*[]){&flags->data, &result->data, &count});
    launch("all_true", (void*[]){&flags->data, &count});
  }
  if (!now("unread_nan") && !now("asserted_nan")) read_back(result);
  for (int i = 0; i < 40 && now("unread_nan"); i++) release(product(zeros, zeros, 0, cells));
  release(result);
  /* The last block of threads lacks its bound. */
  if (now("overrun")) product(input, input, 5, 512);
}

static void misuse_tensors(Tensor table, Tensor zeros) {
  unsigned count = cells + 3;
  float none = 0;
  if (now("overread")) launch("multiply", (void*[]){&table->data, &table->data, &zeros->data, &none, &count});
  /* What it reads behind the ids is no index. */
  if (now("overread_then_assert")) {
    Tensor ids = uploaded((int[cells]){0}, int32), picked = uploaded((int[cells]){0}, int32);
    OK(cuMemsetD32Async(ids->data + ids->bytes, 5000, 1, NULL));
    launch("gather", (void*[]){&picked->data, &ids->data, &uploaded((int[cells]){cells}, int32)->data,
                               &(unsigned){cells}});
    launch("_Z7checkedPKjj", (void*[]){&picked->data, &(unsigned){cells}});
  }
  if (now("false_flag")) {
    int flags[cells];
    for (int i = 0; i < cells; i++) flags[i] = i != 77;
    launch("all_true", (void*[]){&uploaded(flags, int32)->data, &(unsigned){cells}});
  }
  if (now("freed")) {
    Tensor gone = product(zeros, zeros, 1, cells);
    CUdeviceptr stale = gone->data;
    release(gone);
    launch("add", (void*[]){&stale, &(unsigned){1}, &(unsigned){cells}});
  }
  if (!strcmp(scenario, "unread_nan")) return;
  /* Such a read matters only if its result is used. */
  Tensor sum = product(empty(rows, columns, float32), zeros, 1, cells);
  if (now("unwritten")) read_back(sum);
}

/* A graph with a temporary of its own. Its input may be gone before its last launch. */
static void run_graph(Tensor zeros) {
  CUstream stream;
  CUgraph graph;
  CUgraphExec executable;
  Tensor input = product(zeros, zeros, 3, cells), output = empty(rows, columns, float32);
  OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0));
  OK(cuCtxSynchronize());
  OK(cuStreamBeginCapture(captured = stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  Tensor squares = product(input, input, 0, cells);
  launch("multiply", (void*[]){&output->data, &squares->data, &input->data, &(float){1}, &(unsigned){cells}});
  release(squares);
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  captured = NULL;
  for (int round = 0; round < 3; round++) {
    if (round == 2 && !strcmp(scenario, "freed_in_graph")) release(input), product(zeros, zeros, 9, cells);
    OK(cuGraphLaunch(executable, NULL));
    read_back(output);
  }
}

/* So much memory that a checkpoint of it is sent while the job goes on. Each round leaves its mark in it. */
static void run_long(void) {
  enum { size = 48 << 20, rounds = 1500 };
  CUdeviceptr weights;
  static unsigned batch[1024];
  OK(cuMemAlloc(&weights, size));
  OK(cuMemsetD32Async(weights, 7, size / 4, NULL));
  for (unsigned round = 0, seed = 1; round < rounds; round++) {
    for (int i = 0; i < 1024; i++) batch[i] = seed = seed * 1664525 + 1013904223;
    CUdeviceptr marked = weights + size - 4096;
    OK(cuMemcpyHtoD(weights, batch, sizeof batch));
    launch("add", (void*[]){&marked, &round, &(unsigned){8}});
    OK(cuMemcpyDtoH(batch, marked, 64));
    usleep(2000);
  }
  printf("%u\n", batch[0]);
}

/* Another stream saves a tensor, whose memory is then given out again. */
static void offload(Tensor zeros) {
  static CUstream side;
  static CUevent made, saved;
  static void* host;
  if (!side) {
    OK(cuStreamCreateWithPriority(&side, CU_STREAM_NON_BLOCKING, 0));
    OK(cuEventCreate(&made, 0));
    OK(cuEventCreate(&saved, 0));
    OK(cuMemHostAlloc(&host, zeros->bytes, 0));
  }
  Tensor activation = product(zeros, zeros, 2, cells);
  OK(cuEventRecord(made, NULL));
  OK(cuStreamWaitEvent(side, made, 0));
  OK(cuMemcpyAsync((CUdeviceptr)host, activation->data, activation->bytes, side));
  OK(cuEventRecord(saved, side));
  if (step % 3 == 0) OK(cuStreamSynchronize(side));
  if (step % 3 == 1) OK(cuEventSynchronize(saved));
  if (step % 3 == 2 && !now("reused")) OK(cuStreamWaitEvent(NULL, saved, 0));
  release(activation);
  release(product(zeros, zeros, -7, cells));
  OK(cuCtxSynchronize());
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  scenario = argv[1];
  CUcontext context;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, kernels_ptx));
  static float values[64 * 64];
  Tensor table = empty(64, 64, float32), zeros = uploaded(values, float32);
  for (int i = 0; i < 64 * 64; i++) values[i] = (float)i;
  OK(cuMemcpyHtoD(table->data, values, table->bytes));
  Tensor halves = uploaded((unsigned short[cells]){0x3fc0, 0xff80}, bfloat16);
  launch("add", (void*[]){&halves->data, &(unsigned){0}, &(unsigned){1}});
  for (step = 0; step < steps; step++) {
    look_up(table);
    offload(zeros);
    attend(zeros);
    misuse_tensors(table, zeros);
  }
  if (strstr(scenario, "graph")) run_graph(zeros);
  if (!strcmp(scenario, "long")) run_long();
  OK(cuCtxSynchronize());
  return 0;
}
