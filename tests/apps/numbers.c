/* Programs whose floating-point results go bad, or only seem to. */
#include <math.h>

#include "scenario.h"

static cl_mem holding(const void* data, size_t size) {
  return clCreateBuffer(context, data ? CL_MEM_COPY_HOST_PTR : 0, size, (void*)data, NULL);
}

static void run_pair(const char* source, cl_mem in, cl_mem out) {
  cl_kernel kernel = kernel_in(program_of(source), "");
  OK(clSetKernelArg(kernel, 0, sizeof in, &in));
  OK(clSetKernelArg(kernel, 1, sizeof out, &out));
  launch(kernel, 4);
  OK(clFinish(queue));
}

#define EACH(type, statement)                                                                                \
  "kernel void work(global const " type "* in, global " type "* out) { int i = get_global_id(0); " statement \
  "; }"

/* An explicit diffusion step. Its time step is too large, unless RATE says otherwise. */
static void diffusion(void) {
  float cells[32 * 24] = {0}, rate = getenv("RATE") ? (float)atof(getenv("RATE")) : 2.0f;
  cells[32 * 12 + 9] = 1;
  cl_kernel kernel =
      kernel_in(program_of("kernel void work(global const float* from, global float* to, float rate) {\n"
                           "  int i = get_global_id(0), x = i % 32, y = i / 32;\n"
                           "  if (x == 0 || y == 0 || x == 31 || y == 23) return;\n"
                           "  float around = from[i - 1] + from[i + 1] + from[i - 32] + from[i + 32];\n"
                           "  to[i] = from[i] + rate * (around - 4 * from[i]);\n"
                           "}\n"),
                "");
  cl_mem field[2] = {holding(cells, sizeof cells), holding(cells, sizeof cells)};
  for (int step = 0; step < 100; step++) {
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &field[step & 1]));
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &field[~step & 1]));
    OK(clSetKernelArg(kernel, 2, sizeof rate, &rate));
    launch(kernel, 32 * 24);
  }
  OK(clEnqueueReadBuffer(queue, field[0], CL_TRUE, 0, sizeof cells, cells, 0, NULL, NULL));
  OK(clReleaseMemObject(field[1]));
  OK(clFinish(queue));
}

/* The seventh launch overflows. */
static void squares(void) {
  cl_kernel kernel = kernel_in(program_of("kernel void work(global float* x) { *x *= *x; }"), "");
  cl_mem number = holding(&(float){2}, 4);
  OK(clSetKernelArg(kernel, 0, sizeof number, &number));
  for (int step = 0; step < 10; step++) launch(kernel, 1);
  OK(clFinish(queue));
}

static void halves(void) {
  run_pair(EACH("half", "vstore_half(vload_half(i, in) * 4, i, out)"),
           holding((cl_half[]){0x3c00, 0x3c00, 0x7bff, 0x3c00}, 8), holding(NULL, 8));
}

static void doubles(void) {
  run_pair(EACH("double", "out[i] = sqrt(in[i])"), holding((double[]){4, 9, -1, 1}, 32),
           clCreateBuffer(context, CL_MEM_HOST_NO_ACCESS, 32, NULL, NULL));
}

/* The output begins as NaNs, and the input has an infinity that has nothing to do with the failure. */
static void poisoned(void) {
  run_pair(EACH("float", "out[i] = sqrt(in[i])"), holding((float[]){INFINITY, 9, -1, 1}, 16),
           holding((cl_int[]){-1, -1, -1, -1}, 16));
}

static void shared(void) {
  float* numbers = clSVMAlloc(context, CL_MEM_READ_WRITE, 32, 0);
  OK(clEnqueueSVMMemcpy(queue, CL_TRUE, numbers, (float[]){1, 1, 1, 1, 1, 1, 0, 1}, 32, 0, NULL, NULL));
  cl_kernel kernel =
      kernel_in(program_of("kernel void work(int n, global float* x) { x[2] = n / x[2]; }"), "");
  OK(clSetKernelArg(kernel, 0, sizeof(int), &(int){1}));
  OK(clSetKernelArgSVMPointer(kernel, 1, numbers + 4));
  launch(kernel, 1);
  OK(clFinish(queue));
}

static void image(void) {
  const cl_image_format format = {CL_RGBA, CL_FLOAT};
  const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 2};
  run_pair(
      "kernel void work(global const float* in, write_only image2d_t out) {\n"
      "  int i = get_global_id(0);\n"
      "  write_imagef(out, (int2)(i, 0), (float4)(1, 1, 1 / in[i], 1));\n"
      "}\n",
      holding((float[]){0, 1, 2, 4}, 16), clCreateImage(context, 0, &format, &shape, NULL, NULL));
}

static void given_infinity(void) {
  run_pair(EACH("float", "out[i] = in[3 - i] + 1"), holding((float[]){INFINITY, 0, 1, 2}, 16),
           holding(NULL, 16));
}

static void unwritten(void) {
  run_pair(EACH("float", "out[i] = 1 / in[i]"), holding(NULL, 16), holding(NULL, 16));
}

static void integers(void) {
  run_pair(EACH("int", "out[i] = -in[i]"), holding((int[]){1, 2, 3, 4}, 16), holding(NULL, 16));
}

/* Fifty launches copy from one buffer. One more changes it through a pointer to const, and the last copies
 * again. */
static void readers(void) {
  cl_program program = program_of(
      "kernel void work(global const int* from, global int* to) { to[0] = from[0]; }"
      "kernel void sly(global const int* from) { ((global int*)from)[0]++; }");
  cl_kernel copy = kernel_in(program, ""), sly = clCreateKernel(program, "sly", NULL);
  cl_mem from = buffer_of(7);
  OK(clSetKernelArg(copy, 0, sizeof from, &from));
  OK(clSetKernelArg(sly, 0, sizeof from, &from));
  for (int i = 0; i <= 50; i++) {
    cl_mem to = buffer(0, NULL);
    if (i == 50) launch(sly, 1);
    OK(clSetKernelArg(copy, 1, sizeof to, &to));
    launch(copy, 1);
  }
  OK(clFinish(queue));
}

MAIN(SCENARIO(readers), SCENARIO(diffusion), SCENARIO(squares), SCENARIO(halves), SCENARIO(doubles),
     SCENARIO(poisoned), SCENARIO(shared), SCENARIO(image), SCENARIO(given_infinity), SCENARIO(unwritten),
     SCENARIO(integers))
