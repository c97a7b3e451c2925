/* Copies between buffers on a second thread, and reads each result. One copy, of 1,234 bytes, is the one that
   the test drivers mind. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <string.h>

enum { BYTES = 2048, ROUNDS = 8 };
static cl_command_queue queue;
static cl_mem from, to;
static char bytes[BYTES];
static int failed;

static void* copy_all(void* unused) {
  for (int round = 0; round < ROUNDS; round++)
    failed |= clEnqueueCopyBuffer(queue, from, to, 0, 0, round == 5 ? 1234 : 64 + round, 0, NULL, NULL) ||
              clEnqueueReadBuffer(queue, to, CL_TRUE, 0, BYTES, bytes, 0, NULL, NULL);
  return NULL;
}

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  to = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, bytes, NULL);
  memset(bytes, 'x', BYTES);
  from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, bytes, NULL);
  pthread_t thread;
  if (pthread_create(&thread, NULL, copy_all, NULL) || pthread_join(thread, NULL)) return 3;
  return failed;
}
