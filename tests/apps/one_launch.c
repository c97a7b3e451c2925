/* Launches the kernel `trigger(global int* out, global const int* in, int n)` of the named file on 8
 * work-items. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

int main(int argc, char** argv) {
  static char text[1 << 20];
  const char* source = text;
  FILE* file = argc > 1 ? fopen(argv[1], "r") : NULL;
  if (!file || !fread(text, 1, sizeof text - 1, file)) return 2;
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, NULL, NULL, NULL)) return 3;
  cl_kernel kernel = clCreateKernel(program, "trigger", NULL);
  cl_int values[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  const cl_int count = 8;
  cl_mem buffers[2];
  for (int i = 0; i < 2; i++) {
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]);
  }
  clSetKernelArg(kernel, 2, sizeof count, &count);
  const size_t global = count, local = 4;
  if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL)) return 4;
  return clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, sizeof values, values, 0, NULL, NULL) ? 5 : 0;
}
