/* Programs whose tickets the tests of report.html open. */
#include <pthread.h>

#include "scenario.h"

static cl_mem small_buffer(void) {
  return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 16, (int[]){7, 8, 9, 1 << 30}, NULL);
}

/* 16,000 calls on two queues. Then `wild`, on line 121 of 202, uses its input as an index. */
static void crash(void) {
  char source[8192] = "kernel void work(global int* x) { x[0]++; }\n";
  for (int line = 2; line <= 202; line++)
    sprintf(source + strlen(source),
            line == 121   ? "kernel void wild(global int* out, global const int* in, int scale) {\n"
            : line == 122 ? "  out[(long)in[3] * scale] = 1;\n"
            : line == 123 ? "}\n"
                          : "// line %d\n",
            line);
  cl_program program = program_of(source);
  cl_kernel work = kernel_in(program, ""), wild = clCreateKernel(program, "wild", NULL);
  cl_command_queue second = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem counter = small_buffer(), other = small_buffer(), out = small_buffer(), in = small_buffer();
  int values[4];
  OK(clSetKernelArg(work, 0, sizeof counter, &counter));
  for (int round = 0; round < 1000; round++) {
    launch(work, 1);
    OK(clEnqueueReadBuffer(queue, counter, CL_FALSE, 0, sizeof values, values, 0, NULL, NULL));
    OK(clFinish(queue));
    OK(clEnqueueFillBuffer(second, other, &round, sizeof round, 0, sizeof values, 0, NULL, NULL));
    for (int i = 0; i < 6; i++) OK(clRetainMemObject(other) || clReleaseMemObject(other));
  }
  OK(clSetKernelArg(wild, 0, sizeof out, &out));
  OK(clSetKernelArg(wild, 1, sizeof in, &in));
  OK(clSetKernelArg(wild, 2, sizeof(int), &(int){4096}));
  launch(wild, 1);
  OK(clFinish(queue));
}

static void hang(void) {
  cl_event never = clCreateUserEvent(context, NULL);
  OK(clEnqueueMarkerWithWaitList(queue, 1, &never, NULL));
  OK(clFinish(queue));
}

/* Nothing orders the fill and the read, and the calls between them are minimized away. */
static void unordered(void) {
  int values[4];
  cl_mem memory = small_buffer();
  OK(clEnqueueFillBuffer(queue, memory, &error, sizeof error, 0, sizeof values, 0, NULL, NULL));
  cl_command_queue second = clCreateCommandQueue(context, device, 0, NULL);
  for (int i = 0; i < 500; i++) OK(clRetainMemObject(memory) || clReleaseMemObject(memory));
  OK(clEnqueueReadBuffer(second, memory, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
}

static void built(cl_program program, void* data) {}

/* With a callback, so the recording has no log. */
static void build_error(void) {
  OK(clBuildProgram(program_of("kernel void work(global int* x) {\n  x[0] = missing;\n}\n"), 0, NULL, "",
                    built, NULL));
}

static void* read_too_much(void* memory) {
  int values[8];
  cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
  clEnqueueReadBuffer(own, memory, CL_TRUE, 0, 32, values, 0, NULL, NULL);
  OK(clEnqueueReadBuffer(own, memory, CL_TRUE, 0, 16, values, 0, NULL, NULL));
  return NULL;
}

/* Each of three threads gets an error, and lives with it. */
static void threads(void) {
  pthread_t all[3];
  cl_mem memory = small_buffer();
  for (int i = 0; i < 3; i++) pthread_create(&all[i], NULL, read_too_much, memory);
  for (int i = 0; i < 3; i++) pthread_join(all[i], NULL);
}

MAIN(SCENARIO(crash), SCENARIO(hang), SCENARIO(unordered), SCENARIO(build_error), SCENARIO(threads))
