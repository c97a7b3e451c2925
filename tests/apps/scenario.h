/* What the programs made of named scenarios share. `PROGRAM NAME` runs one; each prints what it reads back.
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 40000, BYTES = N * sizeof(int) }; /* more than two chunks */

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int error;

#define OK(call)                                                 \
  do {                                                           \
    const cl_int status_ = (call);                               \
    if (status_ != CL_SUCCESS) {                                 \
      fprintf(stderr, "line %d: error %d\n", __LINE__, status_); \
      exit(3);                                                   \
    }                                                            \
  } while (0)

static inline void show(const void* bytes, size_t size) {
  unsigned sum = 0;
  for (size_t i = 0; i < size; i++) sum = sum * 31 + ((const unsigned char*)bytes)[i];
  printf("%08x\n", sum);
}

static inline int* fill(int* data, size_t count, int seed) {
  for (size_t i = 0; i < count; i++) data[i] = (int)i * 7 + seed;
  return data;
}

static inline int* numbers(int seed) {
  return fill(aligned_alloc(4096, (BYTES + 4095) / 4096 * 4096), N, seed);
}

static inline cl_mem buffer(cl_mem_flags flags, void* host) {
  cl_mem made = clCreateBuffer(context, flags, BYTES, host, &error);
  OK(error);
  return made;
}

static inline cl_mem buffer_of(int seed) { return buffer(CL_MEM_COPY_HOST_PTR, numbers(seed)); }

static inline void show_buffer(cl_mem memory) {
  static int data[N];
  OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
  show(data, BYTES);
}

static inline cl_program program_of(const char* source) {
  return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

static inline cl_kernel kernel_in(cl_program program, const char* options) {
  OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "work", &error);
  OK(error);
  return kernel;
}

static inline cl_kernel tripler(void) {
  return kernel_in(program_of("kernel void work(global int* x) { x[get_global_id(0)] *= 3; }"), "");
}

static inline void launch(cl_kernel kernel, size_t items) {
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static inline void run_on(cl_kernel kernel, cl_mem memory) {
  OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
  launch(kernel, N);
}

static inline void open_device(void) {
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  queue = clCreateCommandQueue(context, device, 0, &error);
  OK(error);
}

/* With IGNORE_LAYERS, behaves as CUDA's loader does: no layers, and the drivers of OCL_ICD_FILENAMES. */
__attribute__((constructor)) static void ignore_layers(void) {
  const char* names = getenv("OCL_ICD_FILENAMES");
  if (!getenv("IGNORE_LAYERS") || !names) return;
  unsetenv("OPENCL_LAYERS");
  // Older loaders cut the list up where it is.
  char* list = getenv("CUT_IN_PLACE") ? (char*)names : strdup(names);
  for (char* name = strtok(list, ":"); name; name = strtok(NULL, ":")) {
    void* (*find)(const char*) = dlsym(dlopen(name, RTLD_NOW), "clGetExtensionFunctionAddress");
    cl_uint count = 0;
    ((cl_int(*)(cl_uint, cl_platform_id*, cl_uint*))find("clIcdGetPlatformIDsKHR"))(0, NULL, &count);
  }
}

struct scenario {
  const char* name;
  void (*run)(void);
};

/* Without an argument, lists the names. */
static inline int play(const struct scenario* scenarios, size_t count, int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (size_t i = 0; i < count; i++) {
    if (argc < 2) puts(scenarios[i].name);
    if (argc < 2 || strcmp(argv[1], scenarios[i].name) != 0) continue;
    open_device();
    scenarios[i].run();
    return 0;
  }
  return argc < 2 ? 0 : 2;
}

#define SCENARIO(name) {#name, name}
#define MAIN(...)                                             \
  int main(int argc, char** argv) {                           \
    static const struct scenario all[] = {__VA_ARGS__};       \
    return play(all, sizeof all / sizeof all[0], argc, argv); \
  }
