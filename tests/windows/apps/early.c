/* A library that uses OpenCL as it starts, and with EARLY_PROGRAM a program that links it and goes on from
 * there. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <windows.h>

#ifdef EARLY_PROGRAM
__declspec(dllimport) cl_context early_context(void);

int main(void) {
  cl_device_id device;
  cl_int value = 7;
  clGetContextInfo(early_context(), CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
  cl_command_queue queue = clCreateCommandQueue(early_context(), device, 0, NULL);
  cl_mem buffer = clCreateBuffer(early_context(), CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
  return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
}
#else
static cl_context context;

__declspec(dllexport) cl_context early_context(void) { return context; }

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void* reserved) {
  cl_platform_id platform;
  cl_device_id device;
  if (reason != DLL_PROCESS_ATTACH) return TRUE;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  return TRUE;
}
#endif
