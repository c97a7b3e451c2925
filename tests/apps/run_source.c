/* Builds a file's bytes and runs its kernel `run` on 64 integers: run_source FILE [BUILD OPTIONS
 * [WORK-ITEMS]]. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static void check(cl_int status) {
  if (status != CL_SUCCESS) fprintf(stderr, "run_source: error %d\n", status), exit(3);
}

int main(int argc, char** argv) {
  static char text[1 << 20];
  const char* source = text;
  FILE* file = fopen(argv[1], "rb");
  const size_t length = file ? fread(text, 1, sizeof text, file) : 0, count = 64;
  cl_int values[64], status;
  for (size_t i = 0; i < count; i++) values[i] = (cl_int)i;

  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);
  check(clBuildProgram(program, 1, &device, argc > 2 ? argv[2] : NULL, NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "run", &status);
  check(status);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  const size_t items = argc > 3 ? strtoul(argv[3], NULL, 10) : count;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
  printf("%d\n", values[count - 1]);
  return 0;
}
