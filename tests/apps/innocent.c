/* Programs for which it is easy to claim more than is true. */
#include "scenario.h"

static void set(cl_kernel kernel, cl_uint index, cl_mem memory) {
  OK(clSetKernelArg(kernel, index, sizeof memory, &memory));
}

static void launch_group(cl_kernel kernel) {
  const size_t items = 64;
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
}

static void tile_under(const char* condition) {
  char source[600];
  snprintf(source, sizeof source,
           "#if %s\n#define TILE 64\n#else\n#define TILE (1 << 24)\n#endif\n"
           "kernel void work(global int* x) {\n  local int tile[TILE];\n  size_t i = get_local_id(0);\n"
           "  tile[i] = x[i];\n  barrier(CLK_LOCAL_MEM_FENCE);\n  x[i] = tile[63 - i];\n}\n",
           condition);
  cl_kernel kernel = kernel_in(program_of(source), "");
  set(kernel, 0, buffer_of(1));
  launch_group(kernel);
}

static void write_under(const char* condition, const char* options) {
  char source[300];
  snprintf(source, sizeof source,
           "kernel void work(global int* x) {\n#if %s\n  x[0] = 2;\n#else\n  x[0] += 2;\n#endif\n}\n",
           condition);
  cl_kernel kernel = kernel_in(program_of(source), options);
  set(kernel, 0, buffer(0, NULL));
  launch(kernel, 1);
}

/* Valid: the device's answers and the build options say what these macros hold. */
static void known_macros(void) {
  tile_under("defined(cl_khr_int64_base_atomics)");
  write_under("__OPENCL_C_VERSION__ >= 200", "-cl-std=CL2.0");
  OK(clFinish(queue));
}

/* Valid on PoCL, but only its compiler knows. */
static void unknown_macros(void) {
  tile_under("__clang_major__ > 3");
  write_under("defined(__IMAGE_SUPPORT__)", "");
  OK(clFinish(queue));
}

/* Valid. Mesa's llvmpipe ends the loop after 65,535 turns, so the second kernel writes before its buffer. */
static void long_loop(void) {
  int ones[4] = {1, 1, 1, 1};
  cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ones, ones, NULL), sum = buffer_of(1);
  cl_kernel count =
      kernel_in(program_of("kernel void work(global const int* a, global int* sum, int n) {\n"
                           "  int t = 0;\n  for (int i = 0; i < n; i++) t += a[i & 3];\n  *sum = t;\n}\n"),
                "");
  cl_kernel put = kernel_in(
      program_of("kernel void work(global const int* sum, global int* out) { out[*sum - 66000] = 7; }"), "");
  const int turns = 66000;
  set(count, 0, input), set(count, 1, sum), set(put, 0, sum), set(put, 1, buffer_of(2));
  OK(clSetKernelArg(count, 2, sizeof turns, &turns));
  launch(count, 1), launch(put, 1);
  OK(clFinish(queue));
}

/* A healthy kernel on memory from malloc, which a trace lacks. */
static void system_memory(void) {
  cl_kernel kernel =
      kernel_in(program_of("kernel void work(global int* x) { x[get_global_id(0)] = 1; }"), "");
  int* memory = malloc(64 << 20);
  OK(clSetKernelArgSVMPointer(kernel, 0, memory));
  const size_t items = 16 << 20;
  cl_event done;
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &done));
  OK(clWaitForEvents(1, &done));
  free(memory);
}

/* PoCL 3.1 crashes in this valid copy. */
static void gap_then_crash(void) {
  system_memory();
  cl_mem whole = clCreateBuffer(context, 0, 65536, NULL, NULL),
         to = clCreateBuffer(context, 0, 256, NULL, NULL);
  cl_mem part =
      clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){32768, 4096}, NULL);
  const size_t origin[3] = {0}, region[3] = {16, 16, 1};
  clEnqueueCopyBufferRect(queue, part, to, origin, origin, region, 256, 0, 16, 0, 0, NULL, NULL);
}

static void crash(void) {
  static int* volatile nowhere;
  *nowhere = 1;
}

static void many_uploads(void) {
  int block[256];
  for (int i = 0; i < 300; i++)
    clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof block, fill(block, 256, i), NULL);
  crash();
}

/* The overrun lands in the buffer's padding, and has nothing to do with the crash. */
static void overrun_then_crash(void) {
  cl_kernel kernel = kernel_in(program_of("kernel void work(global int* x) { x[1] = 1; }"), "");
  set(kernel, 0, clCreateBuffer(context, 0, sizeof(int), NULL, NULL));
  launch(kernel, 1);
  OK(clFinish(queue));
  crash();
}

static void many_calls(void) {
  cl_kernel kernel = tripler();
  cl_mem memory = buffer_of(1);
  for (int i = 0; i < 1500000; i++) set(kernel, 0, memory);
  crash();
}

MAIN(SCENARIO(known_macros), SCENARIO(unknown_macros), SCENARIO(long_loop), SCENARIO(system_memory),
     SCENARIO(gap_then_crash), SCENARIO(many_uploads), SCENARIO(overrun_then_crash), SCENARIO(many_calls))
