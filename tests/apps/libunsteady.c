/* A driver whose fault needs a repeated run, a second thread or a second device to be seen. It is PoCL, but a
   clEnqueueCopyBuffer of 1,234 bytes does as the environment variable FAULT says:
     fourth    it crashes the first time, and every fourth time after; the file FAULT_LOG keeps the count
     thread    it crashes on any thread but the one that made the queue
     short     it leaves out the last four bytes */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static cl_icd_dispatch real;
static pthread_t queue_maker;
static char* volatile nowhere;

static int fault(const char* name) {
  const char* chosen = getenv("FAULT");
  return chosen && strcmp(chosen, name) == 0;
}

/* Over all processes. */
static off_t earlier_copies(void) {
  const char* name = getenv("FAULT_LOG");
  const int log = name ? open(name, O_WRONLY | O_CREAT | O_APPEND, 0666) : -1;
  if (write(log, "C", 1) != 1) abort();
  const off_t copies = lseek(log, 0, SEEK_CUR);
  close(log);
  return copies - 1;
}

static cl_command_queue make_queue(cl_context context, cl_device_id device,
                                   cl_command_queue_properties properties, cl_int* status) {
  queue_maker = pthread_self();
  return real.clCreateCommandQueue(context, device, properties, status);
}

static cl_int copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                   size_t size, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  if (size == 1234) {
    if (fault("fourth") && earlier_copies() % 4 == 0) *nowhere = 1;
    if (fault("thread") && !pthread_equal(pthread_self(), queue_maker)) *nowhere = 1;
    if (fault("short")) size -= 4;
  }
  return real.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, waits, wait_list, event);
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
    table->clCreateCommandQueue = make_queue;
    table->clEnqueueCopyBuffer = copy;
  }
  return list(room, platforms, count);
}

void* clGetExtensionFunctionAddress(const char* name) {
  return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void*)platform_ids : pocl_function(name);
}
