/* Fills and copies buffers. One copy, of 1,234 bytes, is the one that the test driver minds.
   An argument gives the number of rounds, of three calls each. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  enum { BUFFERS = 6, BYTES = 4096 };
  const int rounds = argc > 1 ? atoi(argv[1]) : 20;
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem buffers[BUFFERS];
  for (int i = 0; i < BUFFERS; i++)
    buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
  for (int round = 0; round < rounds; round++) {
    cl_mem from = buffers[round % BUFFERS], to = buffers[(round + 1) % BUFFERS];
    const size_t size = round == rounds - 3 ? 1234 : 64 + round % 64;
    if (clEnqueueFillBuffer(queue, from, &round, sizeof round, 0, BYTES, 0, NULL, NULL) ||
        clEnqueueCopyBuffer(queue, from, to, 0, 0, size, 0, NULL, NULL) || clFinish(queue))
      return 3;
  }
  return 0;
}
