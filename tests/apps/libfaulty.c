/* A driver for the faults that no real one shows on demand. It is PoCL, with some of its functions replaced
   as the environment variable FAULT says:

     flaky     one process in four crashes in clEnqueueCopyBuffer when it copies 1,234 bytes
     printf    launching a kernel of a program that holds "printf" gives CL_INVALID_PROGRAM_EXECUTABLE
     twins     clEnqueueCopyBuffer crashes on 1,234 bytes, and in another place if no fill came before it
     lost      after a launch of the kernel `trigger`, clFinish and reads fail as on a GPU that faulted
     exit      clEnqueueCopyBuffer calls exit(7)
     heap      the platform's dispatch table is on the heap, as NVIDIA's is
     intel     after a launch of the kernel `trigger`, the next wait prints a message and aborts
     amd       the same, but on a thread of the driver
     strict    three calls crash on a null pointer for the size, count or status
     pointers  extension functions set a kernel's argument to an address, and ARM's allocate SVM
     icd2      two slots of the dispatch table hold the tag of cl_khr_icd 2.0
     log       each launch is counted in the file FAULT_LOG, as it reaches the driver
     leak      the fill that FAULT_AT counts crashes
     rebuild   a build with AGAIN in its options is refused, as if the program still had kernels
     slow      each build sleeps for FAULT_AT seconds

   These strike the commands that FAULT_AT names: `write`, `copy`, `fill`, or the launches of that kernel.

     drop      it does nothing
     short     it does only the first half of its work
     late      a copy or a fill runs after the next launch
     crash     it crashes
     refuse    it returns CL_INVALID_VALUE */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

static cl_icd_dispatch real;
static int unlucky, device_lost, filled;

static int fault(const char* name) {
  const char* chosen = getenv("FAULT");
  return chosen && strcmp(chosen, name) == 0;
}

static char* volatile nowhere;
static void crash(void) { *nowhere = 1; }

static long number_at(void) {
  const char* at = getenv("FAULT_AT");
  return strtol(at ? at : "0", NULL, 10);
}

static int strikes(const char* name, const char* command) {
  const char* at = getenv("FAULT_AT");
  return fault(name) && at && strcmp(at, command) == 0;
}

/* Whether the command is over, and with which status. */
static int cut_short(const char* command, cl_command_queue queue, cl_event* event, cl_int* status) {
  if (strikes("crash", command)) crash();
  *status = CL_INVALID_VALUE;
  if (strikes("drop", command) || strikes("late", command))
    *status = real.clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
  return *status == CL_SUCCESS || strikes("refuse", command);
}

static size_t share_of(const char* command, size_t size, size_t unit) {
  return strikes("short", command) && size >= 2 * unit ? size / unit / 2 * unit : size;
}

static struct {
  cl_mem from, to;
  size_t from_offset, to_offset, size, pattern_size;
  char pattern[128];
} held;

static void run_held(cl_command_queue queue) {
  if (held.to && held.from)
    real.clEnqueueCopyBuffer(queue, held.from, held.to, held.from_offset, held.to_offset, held.size, 0, NULL,
                             NULL);
  else if (held.to)
    real.clEnqueueFillBuffer(queue, held.to, held.pattern, held.pattern_size, held.to_offset, held.size, 0,
                             NULL, NULL);
  held.to = NULL;
}

static void hold(cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size) {
  if (from) real.clRetainMemObject(from);
  real.clRetainMemObject(to);
  held.from = from, held.to = to, held.from_offset = from_offset, held.to_offset = to_offset,
  held.size = size;
}

static int source_holds(cl_kernel kernel, const char* word) {
  cl_program program;
  size_t size = 0;
  real.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
  real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
  char* source = calloc(1, size + 1);
  real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source, NULL);
  const int found = strstr(source, word) != NULL;
  free(source);
  return found;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                     const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_list,
                     cl_event* event) {
  char name[256] = "";
  real.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  if (fault("printf") && source_holds(kernel, "printf")) return CL_INVALID_PROGRAM_EXECUTABLE;
  if ((fault("lost") || fault("intel") || fault("amd")) && strcmp(name, "trigger") == 0) device_lost = 1;
  const char* log_name = getenv("FAULT_LOG");
  if (fault("log") && log_name) {
    const int log = open(log_name, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (write(log, "L", 1) != 1) abort();
    close(log);
  }
  cl_int status;
  if (cut_short(name, queue, event, &status)) return status;
  size_t fewer[3] = {0};
  if (strikes("short", name)) {
    memcpy(fewer, global, dimensions * sizeof *global);
    fewer[0] = share_of(name, global[0], local ? local[0] : 1);
    global = fewer;
  }
  status =
      real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
  run_held(queue);
  return status;
}

static cl_int copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                   size_t size, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  if (fault("flaky") && unlucky && size == 1234) crash();
  if (fault("twins") && !filled) nowhere[8] = 2;
  if (fault("twins") && size == 1234) crash();
  if (fault("exit")) exit(7);
  if (strikes("late", "copy")) hold(from, to, from_offset, to_offset, size);
  cl_int status;
  if (cut_short("copy", queue, event, &status)) return status;
  return real.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, share_of("copy", size, 4), waits,
                                  wait_list, event);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void* from, cl_uint waits, const cl_event* wait_list,
                           cl_event* event) {
  cl_int status;
  if (cut_short("write", queue, event, &status)) return status;
  return real.clEnqueueWriteBuffer(queue, buffer, blocking, offset, share_of("write", size, 4), from, waits,
                                   wait_list, event);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                    void (*notify)(cl_program, void*), void* data) {
  if (fault("slow")) sleep(number_at());
  if (fault("rebuild") && options && strstr(options, "AGAIN")) return CL_INVALID_OPERATION;
  return real.clBuildProgram(program, count, devices, options, notify, data);
}

static cl_int fill(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size,
                   size_t offset, size_t size, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  if (++filled == number_at() && fault("leak")) crash();
  if (strikes("late", "fill")) {
    hold(NULL, buffer, 0, offset, size);
    memcpy(held.pattern, pattern, held.pattern_size = pattern_size);
  }
  cl_int status;
  if (cut_short("fill", queue, event, &status)) return status;
  return real.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset,
                                  share_of("fill", size, pattern_size), waits, wait_list, event);
}

static void* die(void* message) {
  fprintf(stderr, "%s\n", (char*)message);
  abort();
}

static void notice_fault(void) {
  pthread_t thread;
  if (device_lost && fault("intel")) die("Segmentation fault from GPU at 0xff00, aborting.");
  if (device_lost && fault("amd") &&
      pthread_create(&thread, NULL, die, "Memory access fault by GPU node-1.") == 0)
    pause();
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void* value, size_t* size) {
  if (name == CL_DEVICE_MAX_CLOCK_FREQUENCY && !size) crash();
  return real.clGetDeviceInfo(device, name, room, value, size);
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                         cl_uint* count) {
  if (type == CL_DEVICE_TYPE_CPU && !count) crash();
  return real.clGetDeviceIDs(platform, type, room, devices, count);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  if (size == 1234 && !status) crash();
  return real.clCreateBuffer(context, flags, size, host, status);
}

static void* look_up(cl_platform_id platform, const char* name) {
  if (strstr(name, "clSetKernelArg") == name) return (void*)real.clSetKernelArgSVMPointer;
  if (strcmp(name, "clSVMAllocARM") == 0) return (void*)real.clSVMAlloc;
  return real.clGetExtensionFunctionAddressForPlatform(platform, name);
}

static cl_int finish(cl_command_queue queue) {
  notice_fault();
  const cl_int status = real.clFinish(queue);
  return device_lost ? CL_INVALID_COMMAND_QUEUE : status;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                          void* to, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  if (blocking) notice_fault();
  return device_lost
             ? CL_OUT_OF_RESOURCES
             : real.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, to, waits, wait_list, event);
}

static void* pocl_function(const char* name) {
  void* (*look_up)(const char*) = dlsym(dlopen("libpocl.so.2", RTLD_LAZY), "clGetExtensionFunctionAddress");
  return look_up(name);
}

static cl_int platform_ids(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  const clIcdGetPlatformIDsKHR_fn list = pocl_function("clIcdGetPlatformIDsKHR");
  if (!real.clFinish) {
    cl_platform_id platform;
    list(1, &platform, NULL);
    cl_icd_dispatch* table = *(cl_icd_dispatch**)platform;
    const uintptr_t page = (uintptr_t)table & -(uintptr_t)getpagesize();
    mprotect((void*)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE);
    real = *table;
    table->clEnqueueNDRangeKernel = launch;
    table->clEnqueueCopyBuffer = copy;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueFillBuffer = fill;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clFinish = finish;
    table->clBuildProgram = build;
    if (fault("strict")) {
      table->clGetDeviceInfo = device_info;
      table->clGetDeviceIDs = device_ids;
      table->clCreateBuffer = create_buffer;
    }
    if (fault("pointers")) table->clGetExtensionFunctionAddressForPlatform = look_up;
    if (fault("icd2")) table->clGetPlatformIDs = (void*)(table->clUnloadCompiler = (void*)0x4F50454E434C3331);
    if (fault("heap")) *(void**)platform = memcpy(malloc(sizeof *table), table, sizeof *table);
    unsigned char dice = 0;
    unlucky = getrandom(&dice, 1, 0) == 1 && dice % 4 == 0;
  }
  return list(room, platforms, count);
}

void* clGetExtensionFunctionAddress(const char* name) {
  return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void*)platform_ids : pocl_function(name);
}
