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
     strict    clGetDeviceInfo, clGetDeviceIDs and clCreateBuffer crash on a null pointer for the size, count
   or status pointers  there are extension functions that set a kernel's argument to an address, and ARM's for
   SVM icd2      two slots of the dispatch table hold the tag of cl_khr_icd 2.0 log       each launch is
   counted in the file FAULT_LOG, as it reaches the driver */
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
  return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, wait_list,
                                     event);
}

static cl_int copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                   size_t size, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  if (fault("flaky") && unlucky && size == 1234) crash();
  if (fault("twins") && !filled) nowhere[8] = 2;
  if (fault("twins") && size == 1234) crash();
  if (fault("exit")) exit(7);
  return real.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, waits, wait_list, event);
}

static cl_int fill(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size,
                   size_t offset, size_t size, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  filled = 1;
  return real.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, waits, wait_list,
                                  event);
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
    table->clFinish = finish;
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
