/* Launches one kernel in the way that its first argument names, and prints what it reads back. The second
   argument is the kernel's body, with `out`, `in` (256 ints each, counting from 1) and `id` to work on. The
   third is the folder of clrepro_assert.h, which is then included.

     plain        two buffers
     host         `out` lies in the application's memory, and is queried and mapped
     part         `out` is a sub-buffer in the middle of a larger one
     same         one buffer is both arguments
     overlap      `in` is a larger buffer, and `out` a sub-buffer of it
     gated        the launch waits for a user event, in an out-of-order queue where there is one
     callback     the launch is made in an event's callback
     again        the kernel is launched twice, with its arguments set once */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 256, BYTES = COUNT * sizeof(int), WHOLE = 16384, PART_AT = 4096 };

static const char* way;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_event launched;
static sem_t called;

static int is(const char* name) { return strcmp(way, name) == 0; }

static void check(cl_int status) {
  if (status != CL_SUCCESS) exit(3);
}

static void CL_CALLBACK tell(const char* message, const void* info, size_t size, void* unused) {
  printf("told: %s\n", message);
}

static void launch(const cl_event* gate) {
  const size_t global = COUNT, local = 16;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, gate != NULL, gate, &launched));
}

static void CL_CALLBACK launch_in_callback(cl_event event, cl_int status, void* unused) {
  launch(NULL);
  sem_post(&called);
}

static void build(cl_context context, const char* body, const char* folder) {
  const char* parts[] = {
      folder ? "#include \"clrepro_assert.h\"\n" : "\n",
      "kernel void work(global int* out, global int* in) {\n  int id = get_global_id(0);\n", body, "\n}\n"};
  char options[4200] = "";
  if (folder) snprintf(options, sizeof options, "-Werror -I %s", folder);
  cl_program program = clCreateProgramWithSource(context, 4, parts, NULL, NULL);
  check(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  kernel = clCreateKernel(program, "work", NULL);
}

int main(int argc, char** argv) {
  static int numbers[WHOLE / sizeof(int)], own[COUNT], result[COUNT];
  for (size_t i = 0; i < WHOLE / sizeof(int); i++) numbers[i] = i + 1;
  way = argv[1];

  cl_platform_id platform;
  cl_device_id device;
  cl_command_queue_properties offered;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  check(clGetDeviceInfo(device, CL_DEVICE_QUEUE_PROPERTIES, sizeof offered, &offered, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, tell, NULL, NULL);
  queue = clCreateCommandQueue(context, device,
                               is("gated") ? offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
  build(context, argv[2], argc > 3 ? argv[3] : NULL);

  const cl_buffer_region middle = {PART_AT, BYTES};
  cl_mem whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, WHOLE, numbers, NULL);
  cl_mem out = is("host") ? clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, own, NULL)
               : is("part") || is("overlap")
                   ? clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &middle, NULL)
                   : clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, numbers, NULL);
  cl_mem in = is("same")      ? out
              : is("overlap") ? whole
                              : clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, numbers, NULL);
  check(clSetKernelArg(kernel, 0, sizeof out, &out));
  check(clSetKernelArg(kernel, 1, sizeof in, &in));

  if (is("gated")) {
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(&gate);
    check(clSetUserEventStatus(gate, CL_COMPLETE));
  } else if (is("callback")) {
    cl_event read;
    sem_init(&called, 0, 0);
    check(clEnqueueReadBuffer(queue, in, CL_FALSE, 0, BYTES, result, 0, NULL, &read));
    check(clSetEventCallback(read, CL_COMPLETE, launch_in_callback, NULL));
    check(clFlush(queue));
    sem_wait(&called);
  } else {
    launch(NULL);
    if (is("again")) launch(NULL);
  }
  check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, result, 1, &launched, NULL));
  printf("result %d %d\n", result[0], result[COUNT - 1]);

  if (is("host")) {
    size_t size;
    cl_mem parent;
    check(clGetMemObjectInfo(out, CL_MEM_SIZE, sizeof size, &size, NULL));
    check(clGetMemObjectInfo(out, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL));
    void* mapped = clEnqueueMapBuffer(queue, out, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    if (size != BYTES || parent || mapped != own || memcmp(own, result, BYTES) != 0) return 4;
    check(clEnqueueUnmapMemObject(queue, out, mapped, 0, NULL, NULL));
  }
  check(clFinish(queue));
  return 0;
}
