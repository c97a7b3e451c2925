/* Makes a valid but arbitrary sequence of OpenCL calls: random_calls SEED STEPS. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 256, BYTES = WORDS * 4, SIDE = 16, BUFFERS = 4, QUEUES = 2 };

static cl_context context;
static cl_command_queue queues[QUEUES], queue;
static cl_kernel mix, follow;
static cl_mem buffers[BUFFERS], image;
static cl_event last; /* every command waits for the one before it, so the results are certain */
static unsigned state;

#define CHAINED 1, (cl_event[]){last}, &last
#define CHECK(call)                                                          \
  do {                                                                       \
    const cl_int status = (call);                                            \
    if (status) fprintf(stderr, "line %d: %d\n", __LINE__, status), exit(1); \
  } while (0)

static unsigned pick(unsigned bound) {
  state = state * 1664525u + 1013904223u;
  return (state >> 12) % bound;
}

static cl_mem any_buffer(void) { return buffers[pick(BUFFERS)]; }

/* Zeros, one byte over and over, small integers, floats or noise: the export spells each in its own way. */
static void* fill(void* memory, size_t size) {
  const unsigned sort = pick(5), byte = pick(256);
  for (size_t i = 0; i < size / 4; i++) {
    const float number = (float)pick(2000) / 7 - 100;
    const unsigned words[] = {0, byte * 0x01010101u, pick(200) - 50, 0, pick(1 << 16) << 16 | pick(1 << 16)};
    memcpy((char*)memory + 4 * i, sort == 3 ? (const void*)&number : &words[sort], 4);
  }
  return memory;
}

static void* fresh(size_t size) { return fill(aligned_alloc(4096, (size + 4095) / 4096 * 4096), size); }
static size_t any_size(void) { return 4 * (1 + pick(pick(2) ? 8 : WORDS / 2)); }

static cl_mem new_buffer(void) {
  return clCreateBuffer(context, pick(3) ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR, BYTES, fresh(BYTES),
                        NULL);
}

static void replace_buffer(void) {
  cl_mem* const buffer = &buffers[pick(BUFFERS)];
  CHECK(clReleaseMemObject(*buffer));
  *buffer = new_buffer();
}

static void transfer(void) {
  const size_t size = any_size(), offset = 4 * pick(WORDS / 2);
  if (pick(2))
    CHECK(clEnqueueWriteBuffer(queue, any_buffer(), pick(2), offset, size, fresh(size), CHAINED));
  else
    CHECK(clEnqueueReadBuffer(queue, any_buffer(), pick(2), offset, size, fresh(size), CHAINED));
}

static void write_rectangle(void) {
  const size_t origin[] = {4 * pick(3), pick(3), 0}, region[] = {4 + 4 * pick(4), 1 + pick(4), 1 + pick(2)};
  CHECK(clEnqueueWriteBufferRect(queue, any_buffer(), pick(2), origin, origin, region, 32, 256, 40, 400,
                                 fresh(BYTES), CHAINED));
}

static void fill_and_copy(void) {
  const unsigned from = pick(BUFFERS);
  const size_t pattern = 4u << pick(4);
  CHECK(clEnqueueFillBuffer(queue, buffers[from], fresh(pattern), pattern, 64, 128, CHAINED));
  CHECK(clEnqueueCopyBuffer(queue, buffers[from], buffers[(from + 1) % BUFFERS], 0, 4 * pick(64), any_size(),
                            CHAINED));
}

static void launch(void) {
  const cl_mem out = any_buffer();
  const size_t global = 8 * (1 + pick(8)), local = 8, offset = pick(8);
  CHECK(clSetKernelArg(mix, 0, sizeof out, &out));
  CHECK(clSetKernelArg(mix, 1, 4, fresh(4)));
  CHECK(clSetKernelArg(mix, 2, 16, fresh(16)));
  CHECK(clSetKernelArg(mix, 3, 64, NULL));
  CHECK(clEnqueueNDRangeKernel(queue, mix, 1, (size_t[]){offset + 1}, &global, &local, CHAINED));
}

static void map_buffer(void) {
  const cl_mem buffer = any_buffer();
  const size_t size = any_size();
  void* mapped =
      clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 128, size, CHAINED, NULL);
  CHECK(clEnqueueUnmapMemObject(queue, buffer, fill(mapped, size), CHAINED));
}

static void use_image(void) {
  const size_t origin[] = {pick(8), pick(8), 0}, region[] = {1 + pick(8), 1 + pick(8), 1};
  size_t pitch = 0;
  if (pick(2)) {
    CHECK(clEnqueueWriteImage(queue, image, pick(2), origin, region, 48, 0, fresh(BYTES), CHAINED));
  } else {
    char* mapped =
        clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch, NULL, CHAINED, NULL);
    for (size_t row = 0; row < region[1]; row++) fill(mapped + row * pitch, 4 * region[0]);
    CHECK(clEnqueueUnmapMemObject(queue, image, mapped, CHAINED));
  }
  CHECK(clEnqueueCopyImageToBuffer(queue, image, any_buffer(), (size_t[]){0, 0, 0}, (size_t[]){SIDE, SIDE, 1},
                                   0, CHAINED));
}

static void follow_shared_pointer(void) {
  cl_uint* values = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  cl_uint** link = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof *link, 0);
  const cl_mem out = any_buffer();
  CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, values, fresh(BYTES), BYTES, CHAINED));
  CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, link, sizeof *link, CHAINED));
  *link = values + pick(WORDS);
  CHECK(clEnqueueSVMUnmap(queue, link, CHAINED));
  CHECK(clSetKernelArg(follow, 0, sizeof out, &out));
  CHECK(clSetKernelArgSVMPointer(follow, 1, link));
  CHECK(clEnqueueNDRangeKernel(queue, follow, 1, NULL, (size_t[]){1}, NULL, CHAINED));
  CHECK(clFinish(queue));
  clSVMFree(context, link);
  clSVMFree(context, values);
}

static void wait_behind_a_gate(void) {
  const cl_event gate = clCreateUserEvent(context, NULL);
  CHECK(clEnqueueBarrierWithWaitList(queue, 2, (cl_event[]){gate, last}, &last));
  fill_and_copy();
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(clWaitForEvents(1, &last));
}

static void ask_too_much(void) {
  if (clEnqueueCopyBuffer(queue, buffers[0], buffers[1], 0, 0, 2 * BYTES, 0, NULL, NULL) == CL_SUCCESS)
    exit(1);
}

int main(int argc, char** argv) {
  static void (*const steps[])(void) = {replace_buffer,     transfer,      transfer,
                                        write_rectangle,    fill_and_copy, launch,
                                        map_buffer,         use_image,     follow_shared_pointer,
                                        wait_behind_a_gate, ask_too_much};
  const char* source =
      "kernel void mix_in(global uint *out, uint a, uint4 b, local uint *unused) {\n"
      "  out[get_global_id(0)] = out[get_global_id(0)] * 31 + a + b.x + b.w;\n"
      "}\n"
      "kernel void follow(global uint *out, global ulong *link) { *out = *(global uint *)*link; }\n";
  cl_platform_id platform;
  cl_device_id device;
  state = atoi(argv[1]);
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  for (int i = 0; i < QUEUES; i++)
    queue = queues[i] = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  const cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  mix = clCreateKernel(program, "mix_in", NULL);
  follow = clCreateKernel(program, "follow", NULL);
  for (int i = 0; i < BUFFERS; i++) buffers[i] = new_buffer();
  image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNORM_INT8},
                        &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D,
                                         .image_width = SIDE,
                                         .image_height = SIDE,
                                         .image_row_pitch = 80},
                        fresh(80 * SIDE), NULL);
  CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &last));
  for (int left = atoi(argv[2]); left > 0; left--) {
    queue = queues[pick(QUEUES)];
    steps[pick(sizeof steps / sizeof *steps)]();
  }
  for (int i = 0; i < BUFFERS; i++)
    CHECK(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, BYTES, fresh(BYTES), CHAINED));
  for (int i = 0; i < QUEUES; i++) CHECK(clFinish(queues[i]));
  return 0;
}
