/* Cuts tiles out of a picture, and then out of its lower half. The program is valid, and PoCL 3.1 crashes. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

enum { SIDE = 256, TILE = 16 };

static unsigned sum_tiles(cl_command_queue queue, cl_mem picture, size_t rows, cl_mem tile) {
  unsigned char pixels[TILE * TILE];
  unsigned sum = 0;
  for (size_t y = 0; y < rows; y += TILE)
    for (size_t x = 0; x < SIDE; x += TILE) {
      const size_t from[3] = {x, y, 0}, to[3] = {0, 0, 0}, region[3] = {TILE, TILE, 1};
      clEnqueueCopyBufferRect(queue, picture, tile, from, to, region, SIDE, 0, TILE, 0, 0, NULL, NULL);
      clEnqueueReadBuffer(queue, tile, CL_TRUE, 0, sizeof pixels, pixels, 0, NULL, NULL);
      sum += pixels[0];
    }
  return sum;
}

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return fputs("no OpenCL device\n", stderr), 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

  static unsigned char pixels[SIDE * SIDE];
  for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = (unsigned char)(i * 7 / 3);
  cl_mem picture = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof pixels, pixels, NULL);
  cl_mem tile = clCreateBuffer(context, CL_MEM_READ_WRITE, TILE * TILE, NULL, NULL);
  printf("whole: %u\n", sum_tiles(queue, picture, SIDE, tile));

  const cl_buffer_region lower = {sizeof pixels / 2, sizeof pixels / 2};
  cl_mem half = clCreateSubBuffer(picture, 0, CL_BUFFER_CREATE_TYPE_REGION, &lower, NULL);
  printf("lower half: %u\n", sum_tiles(queue, half, SIDE / 2, tile));
  return 0;
}
