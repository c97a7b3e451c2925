/* Lets heat flow along a rod, with the kernel in heat.cl, and prints the temperature in the middle. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

enum { CELLS = 1000, STEPS = 200 };

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return fputs("no OpenCL device\n", stderr), 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

  static char text[1 << 16];
  const char* source = text;
  FILE* file = fopen("heat.cl", "r");
  if (!file || fread(text, 1, sizeof text - 1, file) == 0) return perror("heat.cl"), 2;
  fclose(file);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 0, NULL, "", NULL, NULL)) return fputs("heat.cl does not build\n", stderr), 2;
  cl_kernel flow = clCreateKernel(program, "flow", NULL);

  float rod[CELLS] = {[CELLS / 2] = 100};
  cl_mem buffers[2];
  for (int i = 0; i < 2; i++)
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof rod, rod, NULL);
  const cl_int cells = CELLS;
  const float rate = 0.25F;
  const size_t items = 1024, group = 64;
  clSetKernelArg(flow, 2, sizeof cells, &cells);
  clSetKernelArg(flow, 3, sizeof rate, &rate);
  for (int step = 0; step < STEPS; step++) {
    clSetKernelArg(flow, 0, sizeof(cl_mem), &buffers[step % 2]);
    clSetKernelArg(flow, 1, sizeof(cl_mem), &buffers[1 - step % 2]);
    clEnqueueNDRangeKernel(queue, flow, 1, NULL, &items, &group, 0, NULL, NULL);
  }
  clEnqueueReadBuffer(queue, buffers[STEPS % 2], CL_TRUE, 0, sizeof rod, rod, 0, NULL, NULL);
  printf("in the middle: %.2f\n", rod[CELLS / 2]);
  return 0;
}
