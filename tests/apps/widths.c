/* Uses each kind of parameter whose size or place differs between a 32-bit and a 64-bit process, and prints a
   sum of all that it reads. It builds for Windows too. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(status) \
  if ((status) != CL_SUCCESS) fprintf(stderr, "line %d failed\n", __LINE__), exit(3)

enum { SIDE = 32, BYTES = SIDE * SIDE * 4 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int error;
static unsigned char bytes[BYTES];
static unsigned sum;

static void add(const unsigned char* data, size_t size) {
  for (size_t i = 0; i < size; i++) sum = sum * 31 + data[i];
}

static void add_buffer(cl_mem buffer) {
  CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, bytes, 0, NULL, NULL));
  add(bytes, BYTES);
}

static void CL_CALLBACK built(cl_program program, void* calls) { ++*(int*)calls; }
static void CL_CALLBACK ended(cl_event event, cl_int status, void* calls) { ++*(volatile int*)calls; }
static void CL_CALLBACK destroyed(cl_mem memory, void* calls) { ++*(volatile int*)calls; }

static cl_program load_from_binary(cl_program original) {
  size_t size = 0;
  CHECK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  unsigned char* binary = malloc(size);
  CHECK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  cl_program program =
      clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char**)&binary, NULL, &error);
  CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  return program;
}

static cl_kernel make_kernel(void) {
  static int calls;
  const char* parts[] = {
      "kernel void paint(global uint* out, read_only image2d_t in, sampler_t how, ulong big,\nCUT",
      "local uint* room, uint zero) { int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
      "out[at.y * 32 + at.x] = read_imageui(in, how, at).y + (big >> 32) + zero; }"};
  const size_t lengths[] = {strlen(parts[0]) - 3, 0};
  cl_program program = clCreateProgramWithSource(context, 2, parts, lengths, &error);
  CHECK(clBuildProgram(program, 1, &device, "", built, &calls));
  cl_kernel kernels[2];
  CHECK(clCreateKernelsInProgram(load_from_binary(program), 2, kernels, NULL));
  sum += calls;
  return kernels[0];
}

static cl_mem make_image(void) {
  const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, SIDE, SIDE, .image_row_pitch = SIDE * 4};
  cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8},
                               &desc, bytes, &error);
  size_t pitch = 0;
  unsigned char* mapped = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_WRITE, (size_t[]){2, 3, 0},
                                            (size_t[]){4, 5, 1}, &pitch, NULL, 0, NULL, NULL, &error);
  CHECK(error);
  for (size_t row = 0; row < 5; row++) mapped[row * pitch + 1] = 200;
  CHECK(clEnqueueUnmapMemObject(queue, image, mapped, 0, NULL, NULL));
  return image;
}

static void paint(cl_mem out) {
  static int calls;
  const cl_sampler_properties nearest[] = {CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE, CL_SAMPLER_FILTER_MODE,
                                           CL_FILTER_NEAREST, 0};
  cl_sampler sampler = clCreateSamplerWithProperties(context, nearest, &error);
  cl_kernel kernel = make_kernel();
  cl_mem image = make_image();
  CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
  CHECK(clSetKernelArg(kernel, 1, sizeof image, &image));
  CHECK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
  CHECK(clSetKernelArg(kernel, 3, 8, &(cl_ulong){5ULL << 32}));
  CHECK(clSetKernelArg(kernel, 4, 4, NULL));
  CHECK(clSetKernelArg(kernel, 5, 4, &(cl_uint){0}));
  cl_event events[3];
  for (int i = 0; i < 2; i++) CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &events[i]));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, (size_t[]){0, 8}, (size_t[]){SIDE, 16}, (size_t[]){8, 2}, 2,
                               events, &events[2]));
  CHECK(clWaitForEvents(3, events));
  CHECK(clSetEventCallback(events[2], CL_COMPLETE, ended, &calls));
  CHECK(clSetMemObjectDestructorCallback(image, destroyed, &calls));
  CHECK(clReleaseMemObject(image));
}

static void transfer(cl_mem buffer) {
  CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, (size_t[]){4, 1, 0}, (size_t[]){8, 2, 0},
                                 (size_t[]){12, 3, 1}, 128, 0, 64, 0, bytes, 0, NULL, NULL));
  cl_mem part =
      clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){1024, 512}, &error);
  CHECK(clEnqueueFillBuffer(queue, part, &(cl_uint){9}, 4, 8, 64, 0, NULL, NULL));
  unsigned char* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 256, 0);
  CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, bytes + 7, 256, 0, NULL, NULL));
  CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 256, 0, NULL, NULL));
  add(shared, 256);
  CHECK(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL));
  CHECK(clFinish(queue));
  clSVMFree(context, shared);
}

int main(void) {
  cl_platform_id platform;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  const cl_context_properties on_platform[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  context = clCreateContextFromType(on_platform, CL_DEVICE_TYPE_ALL, NULL, NULL, &error);
  const cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  queue = clCreateCommandQueueWithProperties(context, device, profiling, &error);
  CHECK(error);
  for (size_t i = 0; i < BYTES; i++) bytes[i] = (unsigned char)(i * 7 / 3);
  if (clCreateBuffer(context, 1ULL << 40, BYTES, NULL, &error)) return 4; /* no such flag */
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, bytes, &error);
  paint(buffer);
  add_buffer(buffer);
  transfer(buffer);
  add_buffer(buffer);
  printf("%08x\n", sum);
  return 0;
}
