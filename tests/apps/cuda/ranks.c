/* One of two ranks: RANK=0 WORLD_SIZE=2 cuda_ranks SCENARIO. The last of its steps has the scenario's bug. It
   is built with -fno-plt, as conda-forge's programs are. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.ptx.h"
#include "nccl.h"

#define OK(call) check(call, __LINE__)
static void check(int status, int line) {
  if (status != 0) fprintf(stderr, "CUDA error %d at line %d\n", status, line), exit(1);
}

enum { cells = 32, steps = 5 };
static CUmodule module;
static const char* scenario;
static int rank, step, world;

static int now(const char* name, int on_rank) {
  return step == steps - 1 && rank == on_rank && !strcmp(scenario, name);
}

static void launch(const char* name, void** arguments) {
  CUfunction kernel;
  OK(cuModuleGetFunction(&kernel, module, name));
  OK(cuLaunchKernel(kernel, 1, 1, 1, cells, 1, 1, 0, NULL, arguments, NULL));
}

static void look_up(CUdeviceptr ids) {
  unsigned values[cells];
  launch("_Z7checkedPKjj", (void*[]){&ids, &(unsigned){cells}});
  OK(cuMemcpyDtoH(values, ids, sizeof values));
  printf("rank %d: %u\n", rank, values[7]);
}

static void train(CUdeviceptr own, CUdeviceptr everyones) {
  unsigned ids[cells];
  for (int i = 0; i < cells; i++) ids[i] = 100 * rank + 10 * step + i;
  if (now("gathered", 0)) ids[7] = 5003;
  if (now("summed", 0) || now("summed", 1)) ids[7] = 3000;
  OK(cuMemcpyHtoD(own, ids, sizeof ids));
  OK(ncclAllGather(own, everyones, cells, nccl_int32, &world, NULL));
  look_up(everyones + (1 - rank) * sizeof ids);

  if (now("sent", 1)) launch("add", (void*[]){&own, &(unsigned){6000}, &(unsigned){1}});
  OK(ncclGroupStart());
  OK(ncclRecv(everyones, cells, nccl_int32, 1 - rank, &world, NULL));
  OK(ncclSend(own, cells, nccl_int32, 1 - rank, &world, NULL));
  OK(ncclGroupEnd());
  look_up(everyones);

  if (now("skipped", 1)) return;
  OK(ncclAllReduce(own, own, now("shorter", 1) ? cells - 1 : cells, nccl_int32, nccl_sum, &world, NULL));
  look_up(own);
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  scenario = argv[1];
  CUcontext context;
  CUdeviceptr own, everyones;
  OK(ncclCommUserRank(&world, &rank));
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, kernels_ptx));
  OK(cuMemAlloc(&own, cells * sizeof(unsigned)));
  OK(cuMemAlloc(&everyones, sizeof(unsigned) * 2 * cells));
  for (step = 0; step < steps; step++) train(own, everyones);
  return 0;
}
