/* Launches a kernel, and then ends as its argument says. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static int* page;

static LONG WINAPI open_page(EXCEPTION_POINTERS* fault) {
  DWORD before;
  VirtualProtect(page, 4096, PAGE_READWRITE, &before);
  return EXCEPTION_CONTINUE_EXECUTION;
}

static LONG WINAPI report_crash(EXCEPTION_POINTERS* fault) {
  puts("the program's own crash report");
  fflush(stdout);
  return EXCEPTION_EXECUTE_HANDLER;
}

static DWORD WINAPI touch_page(void* unused) {
  *(volatile int*)page = 1;
  return 0;
}

/* Most of its time is spent inside the call, so the two threads' calls overlap. */
static DWORD WINAPI fill_often(void* queue) {
  enum { BYTES = 1 << 24 };
  const cl_int pattern = 7;
  cl_context context;
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
  cl_mem buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  for (int i = 0; i < 20; i++)
    clEnqueueFillBuffer(queue, buffer, &pattern, sizeof pattern, 0, BYTES, 0, NULL, NULL);
  return clFinish(queue);
}

int main(int argc, char** argv) {
  const char* how = argc > 1 ? argv[1] : "";
  const char* source =
      !strcmp(how, "hang")
          ? "kernel void work(volatile global int* x, global int* none) { while (*x == 0) {} }"
      : !strcmp(how, "wild") ? "kernel void work(global int* x, global int* none) { none[*x] = 1; }"
                             : "kernel void work(global int* x, global int* none) { *x = none ? 1 : 2; }";
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "work", NULL);
  cl_int value = 0;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL), none = NULL;
  const size_t one = 1;
  _putenv("CLREPRO_TEST=the launch");
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  clSetKernelArg(kernel, 1, sizeof none, &none);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
  if (!strcmp(how, "terminate")) TerminateProcess(GetCurrentProcess(), 1);
  if (!strcmp(how, "threads")) {
    HANDLE other = CreateThread(NULL, 0, fill_often, clCreateCommandQueue(context, device, 0, NULL), 0, NULL);
    fill_often(queue);
    WaitForSingleObject(other, INFINITE);
  }
  clFlush(queue);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);

  if (!strcmp(how, "close-twice")) {
    HANDLE event = CreateEventA(NULL, FALSE, FALSE, NULL);
    const BOOL first = CloseHandle(event);
    printf("closed %d, then %d\n", first, CloseHandle(event));
  }
  /* What Windows does about a damaged heap when the process has a debugger. */
  if (!strcmp(how, "heap")) {
    OutputDebugStringA("Critical error detected c0000374\n");
    DebugBreak();
    RaiseException(0xC0000374, EXCEPTION_NONCONTINUABLE, 0, NULL);
  }
  if (!strcmp(how, "breakpoint")) DebugBreak();
  page = VirtualAlloc(NULL, 4096, MEM_RESERVE | MEM_COMMIT, PAGE_NOACCESS);
  if (!strcmp(how, "handled")) AddVectoredExceptionHandler(1, open_page);
  if (!strcmp(how, "filtered")) SetUnhandledExceptionFilter(open_page);
  if (!strcmp(how, "reported")) SetUnhandledExceptionFilter(report_crash);
  if (strstr("handled filtered reported unhandled", how) && *how)
    WaitForSingleObject(CreateThread(NULL, 0, touch_page, NULL, 0, NULL), INFINITE);
  printf("value %d, debugger %d\n", value, IsDebuggerPresent());
  return 0;
}
