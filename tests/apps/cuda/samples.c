/* Runs one kernel on batch after batch of samples, of which one is negative.

     cuda_samples FILE KERNEL [healthy|unhappy]

   A .cu file goes through NVRTC, with line numbers unless NO_LINEINFO is set, and any other is loaded as it
   is. KERNEL takes (const float* samples, int count, void* out, int size), where `out` has room for a word
   for each sample, and `size` is 64. With a third word no sample is negative, and with `unhappy` it exits
   with 1 all the same. */
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call) check(call, __LINE__)
static void check(int status, int line) {
  if (status != 0) fprintf(stderr, "CUDA error %d at line %d\n", status, line), exit(1);
}

static char text[1 << 20];

/* Leaves the PTX in `text`, and returns the kernel's symbol. */
static const char* compile(const char* kernel) {
  const char* options[] = {"-arch=compute_75", "-DSECRET_GAIN=32", "-lineinfo"};
  const char* header =
      "// A secret.\n#pragma once\n#define SCALED(secret_value) ((secret_value) * SECRET_GAIN)\n";
  nvrtcProgram program;
  OK(nvrtcCreateProgram(&program, text, "kernels.cu", 1, &header, (const char*[]){"secret.cuh"}));
  OK(nvrtcAddNameExpression(program, kernel));
  if (nvrtcCompileProgram(program, getenv("NO_LINEINFO") ? 2 : 3, options) != NVRTC_SUCCESS)
    nvrtcGetProgramLog(program, text), puts(text), exit(2);
  OK(nvrtcGetPTX(program, text));
  OK(nvrtcGetLoweredName(program, kernel, &kernel));
  return kernel;
}

int main(int argc, char** argv) {
  enum { batches = 12 };
  int count = 1000, size = 64;
  static float samples[1000];
  FILE* file = argc > 2 ? fopen(argv[1], "rb") : NULL;
  if (!file || fread(text, 1, sizeof text - 1, file) == 0) return 2;
  const char* symbol = strstr(argv[1], ".cu") ? compile(argv[2]) : argv[2];

  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr in, out;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, text));
  OK(cuModuleGetFunction(&kernel, module, symbol));
  OK(cuMemAlloc(&in, sizeof samples));
  OK(cuMemAlloc(&out, sizeof samples));
  OK(cuMemsetD32Async(out, 0, size, NULL));
  for (unsigned batch = 0, seed = 1; batch < batches; batch++) {
    for (int i = 0; i < count; i++) samples[i] = (float)((seed = seed * 1664525 + 1013904223) >> 16) / 32768;
    if (batch == batches - 3 && argc == 3) samples[142] = -0.02F;
    OK(cuMemcpyHtoD(in, samples, sizeof samples));
    OK(cuLaunchKernel(kernel, 4, 1, 1, 256, 1, 1, 0, NULL, (void*[]){&in, &count, &out, &size}, NULL));
    OK(cuMemcpyDtoH(samples, out, size * sizeof *samples));
  }
  return argc > 3 && !strcmp(argv[3], "unhappy");
}
