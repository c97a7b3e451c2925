/* PoCL with a compiler in which two passes fail one assertion: the options -DLOOPS and -DATOMICS choose. With
   PADDING defined, all its code lies elsewhere, as after any change to a driver. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <assert.h>
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int work;

#ifdef PADDING
const char* padding(void) {
  for (int i = 0; i < work; i++) work += (int)strlen(dlerror());
  return "a string that moves the others";
}
#endif

__attribute__((noinline)) static void operand(int node) { assert(node != 0); }
__attribute__((noinline)) static void visit(int node) { operand(node), work++; }
__attribute__((noinline)) static void walk(int node) { visit(node), work--; }
__attribute__((noinline)) static void unroll_loops(void) { walk(work), work *= 3; }
__attribute__((noinline)) static void lower_atomics(void) { walk(work), work ^= 5; }

static cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                    void (*notify)(cl_program, void*), void* data) {
  if (strstr(options, "-DLOOPS")) unroll_loops();
  if (strstr(options, "-DATOMICS")) lower_atomics();
  return CL_BUILD_PROGRAM_FAILURE;
}

static void* pocl_function(const char* name) {
  void* (*look_up)(const char*) = dlsym(dlopen("libpocl.so.2", RTLD_LAZY), "clGetExtensionFunctionAddress");
  return look_up(name);
}

static cl_int platform_ids(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  const clIcdGetPlatformIDsKHR_fn list = pocl_function("clIcdGetPlatformIDsKHR");
  cl_platform_id platform;
  list(1, &platform, NULL);
  cl_icd_dispatch* table = *(cl_icd_dispatch**)platform;
  const uintptr_t page = (uintptr_t)table & -(uintptr_t)getpagesize();
  mprotect((void*)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE);
  table->clBuildProgram = build;
  return list(room, platforms, count);
}

void* clGetExtensionFunctionAddress(const char* name) {
  return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void*)platform_ids : pocl_function(name);
}
