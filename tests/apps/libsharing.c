/* PoCL with things that no CPU driver has: GL buffers, which get new contents at each acquire, imported
   memory, planar and mipmapped images, and an extension function that clrepro does not know. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static cl_icd_dispatch real;

static void paint(cl_command_queue queue, cl_mem memory, cl_event* event) {
  static int frame = 100;
  size_t size = 0;
  frame++;
  real.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
  real.clEnqueueFillBuffer(queue, memory, &frame, sizeof frame, 0, size, 0, NULL, event);
}

/* The GL name is the size. */
static cl_mem from_gl(cl_context context, cl_mem_flags flags, cl_GLuint name, int* status) {
  return real.clCreateBuffer(context, flags, name, NULL, status);
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem* objects, cl_uint waits,
                      const cl_event* wait_list, cl_event* event) {
  paint(queue, objects[0], event);
  return CL_SUCCESS;
}

static cl_mem create_buffer(cl_context context, size_t size) {
  static char ones[1 << 20];
  return real.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, memset(ones, 1, sizeof ones), NULL);
}

static cl_mem import(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags, size_t size,
                     void* host, cl_int* status) {
  return real.clCreateBuffer(context, flags, size, host, status);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                           const cl_image_desc* desc, void* host, cl_int* status) {
  const cl_image_desc flat = {.image_type = desc->image_type, .image_width = 4, .image_height = 4};
  if (desc->num_mip_levels > 1 && host) return *status = CL_INVALID_VALUE, NULL;
  return real.clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &flat, NULL, status);
}

static void* look_up(cl_platform_id platform, const char* name) {
  return strcmp(name, "clCreateBufferTEST") == 0
             ? (void*)create_buffer
             : real.clGetExtensionFunctionAddressForPlatform(platform, name);
}

void* clGetExtensionFunctionAddress(const char* name) {
  void* (*pocl)(const char*) = dlsym(dlopen("libpocl.so.2", RTLD_LAZY), "clGetExtensionFunctionAddress");
  if (!real.clFinish) {
    cl_platform_id platform;
    ((clIcdGetPlatformIDsKHR_fn)pocl("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
    cl_icd_dispatch* table = *(cl_icd_dispatch**)platform;
    const uintptr_t page = (uintptr_t)table & -(uintptr_t)getpagesize();
    mprotect((void*)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE);
    real = *table;
    table->clCreateFromGLBuffer = from_gl;
    table->clCreateBufferWithProperties = import;
    table->clCreateImage = create_image;
    table->clEnqueueAcquireGLObjects = acquire;
    table->clGetExtensionFunctionAddressForPlatform = look_up;
  }
  return pocl(name);
}
