/* indirect MODE: kernels that get their memory in other ways than by a plain argument.
   pointers       a crash that needs data behind a pointer which the host stored, one which a kernel stored,
   and one in a struct clone-part     a clone works on a sub-buffer that is aligned to 128 bytes only
   clone-overrun  a clone writes past the end of its second argument
   sampler        a sampler is an argument */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

static cl_context context;
static cl_command_queue queue;
static cl_program program;

static cl_kernel kernel_of(const char* source, const char* name) {
  if (!program) {
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
  }
  return clCreateKernel(program, name, NULL);
}

static void launch(cl_kernel kernel, size_t items) {
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
}

static void* zeros(size_t size) {
  void* memory = clSVMAlloc(context, 0, size, 0);
  clEnqueueSVMMemFill(queue, memory, &(int){0}, 4, size, 0, NULL, NULL);
  return memory;
}

static void pointers(void) {
  const char* source =
      "typedef struct { ulong factor, spare; } more;\n"
      "kernel void add(global long *x) { x[get_global_id(0)] += 1; }\n"
      "kernel void link(global ulong *table, global long *x) { table[1] = (ulong)x; }\n"
      "kernel void use(global ulong *table, more m) {\n"
      "  long a = *(global long *)table[0], b = *(global long *)table[1], c = *(global long *)m.factor;\n"
      "  if (a == 20 && b == 20 && c == 20) table[(a + b + c) << 36] = 1;\n"
      "}\n";
  cl_kernel add = kernel_of(source, "add"), link = kernel_of(source, "link"), use = kernel_of(source, "use");
  enum { size = 1 << 16 };
  void *table = zeros(size), *counted[4] = {zeros(size), zeros(size), zeros(size), zeros(size)};
  clEnqueueSVMMemcpy(queue, CL_TRUE, table, &counted[0], sizeof(void*), 0, NULL, NULL);
  clSetKernelArgSVMPointer(link, 0, table);
  clSetKernelArgSVMPointer(link, 1, counted[1]);
  launch(link, 1);
  for (int i = 0; i < 80; i++) {
    clSetKernelArgSVMPointer(add, 0, counted[i % 4]);
    launch(add, 64);
  }
  const cl_ulong more[2] = {(cl_ulong)counted[2], 0};
  clSetKernelArgSVMPointer(use, 0, table);
  clSetKernelArg(use, 1, sizeof more, more);
  launch(use, 1);
}

static void clone(int overrun) {
  int data[256] = {0};
  cl_mem whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
  cl_mem other = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
  cl_mem out =
      overrun ? whole
              : clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){128, 64}, NULL);
  cl_kernel original =
      kernel_of("kernel void k(global int *in, global int *out) { out[get_global_id(0)] = in[0] + 7; }", "k");
  clSetKernelArg(original, 0, sizeof other, &other);
  clSetKernelArg(original, 1, sizeof out, &out);
  launch(clCloneKernel(original, NULL), overrun ? 257 : 16);
  clEnqueueReadBuffer(queue, whole, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL);
  printf("%d\n", data[32]);
}

int main(int argc, char** argv) {
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  if (strcmp(argv[1], "pointers") == 0) {
    pointers();
  } else if (strcmp(argv[1], "sampler") == 0) {
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
    clSetKernelArg(kernel_of("kernel void k(sampler_t s) {}", "k"), 0, sizeof sampler, &sampler);
  } else {
    clone(strcmp(argv[1], "clone-overrun") == 0);
  }
  return clFinish(queue);
}
