/* Programs that a recording could get wrong without noticing, and ones that need a driver we cannot run. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenario.h"

static size_t page_size(void) { return (size_t)getpagesize(); }
static char* page_in(void* memory) { return (char*)(((size_t)memory + page_size()) & -page_size()); }
static int* fine_svm(size_t size) { return clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 0); }

static void run_on_svm(cl_kernel kernel, int* memory, size_t items) {
  OK(clSetKernelArgSVMPointer(kernel, 0, memory));
  launch(kernel, items);
}

static void refused_argument(void) {
  int* host = numbers(1);
  cl_mem lent = buffer(CL_MEM_USE_HOST_PTR, host);
  cl_kernel kernel = tripler();
  OK(clSetKernelArg(kernel, 0, sizeof lent, &lent));
  printf("%d\n", clSetKernelArg(kernel, 0, 4, &lent));
  host[0] = 77;
  launch(kernel, N);
  show_buffer(lent);
}

static void refused_unmap_and_free(void) {
  cl_mem memory = buffer_of(1);
  int* mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &error);
  printf("%d\n", clEnqueueUnmapMemObject(queue, memory, mapped, 1, NULL, NULL));
  OK(clEnqueueUnmapMemObject(queue, memory, fill(mapped, N, 2), 0, NULL, NULL));
  show_buffer(memory);
  int* shared = fine_svm(BYTES);
  printf("%d\n", clEnqueueSVMFree(queue, 1, (void**)&shared, NULL, NULL, 1, NULL, NULL));
  run_on_svm(tripler(), fill(shared, N, 3), N);
  OK(clFinish(queue));
  show(shared, BYTES);
}

/* The refused copy would have held the queue back for ever, and the last write must wait for the read. */
static void refused_wait(void) {
  int* host = numbers(0);
  cl_mem from = buffer_of(1), to = buffer_of(2);
  cl_event never = clCreateUserEvent(context, &error);
  printf("%d\n", clEnqueueCopyBuffer(queue, from, to, 0, 0, 2 * BYTES, 1, &never, NULL));
  OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, BYTES / 2, host, 0, NULL, NULL));
  OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
  show_buffer(to);
}

static void overlapping_reads(void) {
  int* host = numbers(0);
  cl_mem large = buffer_of(1), small = buffer_of(2), to = buffer_of(3);
  cl_event gate = clCreateUserEvent(context, &error);
  OK(clEnqueueReadBuffer(queue, large, CL_FALSE, 0, BYTES, host, 1, &gate, NULL));
  OK(clEnqueueReadBuffer(queue, small, CL_FALSE, 0, 4, host, 0, NULL, NULL));
  OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, BYTES / 2, host + N / 2, 0, NULL, NULL));
  OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, BYTES / 2, 64, host, 0, NULL, NULL));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  show_buffer(to);
}

static void scalar_like_a_handle(void) {
  cl_kernel kernel = kernel_in(
      program_of("kernel void work(global ulong* x, ulong a, ulong b) { x[0] = a; x[1] = b; }"), "");
  cl_mem memory = buffer_of(1);
  cl_event event = clCreateUserEvent(context, &error);
  cl_ulong got[2];
  OK(clSetUserEventStatus(event, CL_COMPLETE));
  OK(clReleaseEvent(event));
  OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
  OK(clSetKernelArg(kernel, 1, sizeof event, &event));
  OK(clSetKernelArg(kernel, 2, sizeof queue, &queue));
  launch(kernel, 1);
  OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
}

/* The processor reads such a page, but the kernel refuses to pin it, like a mapping of a GPU's memory. */
static void make_device_page(char* page) {
  const int secret = (int)syscall(SYS_memfd_secret, 0);
  if (secret < 0 || ftruncate(secret, page_size()) != 0 ||
      mmap(page, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, secret, 0) != page)
    exit(77);
}

static void device_pages(void) {
  cl_mem memory = buffer(0, NULL), other = buffer(0, NULL);
  int* mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, BYTES, 0, NULL,
                                   NULL, &error);
  make_device_page(page_in(mapped));
  OK(clEnqueueUnmapMemObject(queue, memory, fill(mapped, N, 5), 0, NULL, NULL));
  show_buffer(memory);
  int* host = numbers(0);
  make_device_page(page_in(host));
  OK(clEnqueueWriteBuffer(queue, other, CL_TRUE, 0, BYTES, fill(host, N, 6), 0, NULL, NULL));
  show_buffer(other);
}

static void closed_mapping(void) {
  cl_mem memory = buffer_of(1);
  int* mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &error);
  mprotect(page_in(fill(mapped, N, 5)), 1, PROT_NONE);
  OK(clEnqueueUnmapMemObject(queue, memory, mapped, 0, NULL, NULL));
  OK(clFinish(queue));
}

static char* migrating;
/* NOLINTNEXTLINE(bugprone-signal-handler): on Linux it is a bare system call */
static void bring_back(int signal) { mprotect(migrating, 1, PROT_READ | PROT_WRITE); }

/* As Intel's driver treats shared USM: closed while the device has it, and opened by a handler. */
static void migrating_memory(void) {
  cl_kernel kernel = tripler();
  int* shared = fill(fine_svm(BYTES), N, 1);
  migrating = page_in(shared);
  for (int round = 0; round < 3; round++) {
    cl_event ended;
    OK(clSetKernelArgSVMPointer(kernel, 0, shared));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){N}, NULL, 0, NULL, &ended));
    // Unseen by any layer, as the device's own progress is.
    (*(cl_icd_dispatch**)ended)->clWaitForEvents(1, &ended);
    signal(SIGSEGV, bring_back);
    mprotect(migrating, 1, PROT_NONE);
    OK(clFinish(queue));
    show(shared, BYTES);
  }
}

static void end_pointer(void) {
  cl_kernel kernel = kernel_in(program_of("kernel void work(global int* end) { end[-1] *= 3; }"), "");
  int* shared = fill(fine_svm(BYTES), N, 1);
  run_on_svm(kernel, shared + N, 1);
  OK(clFinish(queue));
  show(shared, BYTES);
}

/* The kernel writes the even numbers while the host writes the odd ones. */
static void write_beside_kernel(size_t size) {
  cl_kernel even =
      kernel_in(program_of("kernel void work(global int* x) { x[2 * get_global_id(0)] = 1; }"), "");
  int* shared = memset(fine_svm(size), 0, size);
  run_on_svm(even, shared, N / 2);
  for (int i = 1; i < N; i += 2) shared[i] = 2;
  OK(clFinish(queue));
  run_on_svm(tripler(), shared, N);
  OK(clFinish(queue));
  show(shared, BYTES);
}
static void shared_page(void) { write_beside_kernel(BYTES); }
static void large_shared_block(void) { write_beside_kernel(4 << 20); }

/* One allocation holds a pointer, and the host writes another that the running kernel cannot reach. */
static void unreachable_allocation(void) {
  cl_kernel kernel = tripler();
  int *busy = fill(fine_svm(BYTES), N, 1), *idle = fill(fine_svm(BYTES), N, 2);
  *(int**)(busy + N - 2) = busy;
  run_on_svm(kernel, busy, N / 2);
  fill(idle, N, 3);
  run_on_svm(kernel, idle, N);
  OK(clFinish(queue));
  show(idle, BYTES);
}

static void program_variable(void) {
  cl_kernel kernel =
      kernel_in(program_of("global int n; kernel void work(global int* x) { x[0] = ++n; }"), "-cl-std=CL3.0");
  cl_mem memory = buffer_of(1);
  int* noise = numbers(0);
  OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
  for (int round = 0; round < 100; round++) {
    for (int i = 0; i < N; i++) noise[i] = rand();
    OK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, BYTES, noise, 0, NULL, NULL));
    launch(kernel, 1);
    show_buffer(memory);
  }
}

static void null_size(void) { clGetDeviceInfo(device, CL_DEVICE_MAX_CLOCK_FREQUENCY, 4, &error, NULL); }
static void null_count(void) { clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL); }
static void null_status(void) { clCreateBuffer(context, 0, 1234, NULL, NULL); }

static void CL_CALLBACK count_message(const char* message, const void* info, size_t size, void* unused) {
  puts("told");
}

static void unasked_outputs(void) {
  char version[64];
  cl_device_id devices[8];
  memset(version, 'x', sizeof version);
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, devices, NULL));
  OK(clGetDeviceInfo(device, CL_DEVICE_PROFILE, sizeof version, version, NULL));
  context = clCreateContext(NULL, 1, &device, count_message, NULL, NULL);
  printf("%d\n", clCreateBuffer(context, 0, 0, NULL, NULL) == NULL);
}

/* The argument is a buffer first. */
static void set_argument_by(const char* setter, int* shared) {
  cl_int (*set)(cl_kernel, cl_uint, void*) = clGetExtensionFunctionAddressForPlatform(platform, setter);
  cl_kernel kernel = tripler();
  cl_mem memory = buffer_of(1);
  run_on(kernel, memory);
  OK(set(kernel, 0, fill(shared, N, 2)));
  launch(kernel, N);
  show_buffer(memory);
  show(shared, BYTES);
}
static void usm_argument(void) { set_argument_by("clSetKernelArgMemPointerINTEL", fine_svm(BYTES)); }
static void device_address(void) { set_argument_by("clSetKernelArgDevicePointerEXT", fine_svm(BYTES)); }
static void foreign_allocation(void) { set_argument_by("clSetKernelArgSVMPointer", numbers(0)); }

static void arm_svm(void) {
  void* (*allocate)(cl_context, cl_svm_mem_flags, size_t, cl_uint) =
      clGetExtensionFunctionAddressForPlatform(platform, "clSVMAllocARM");
  set_argument_by("clSetKernelArgSVMPointerARM", allocate(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0));
}

static void pointer_properties(void) {
  const cl_context_properties va_api_display = 0x4097;
  clCreateContext((cl_context_properties[]){va_api_display, (size_t)&error, CL_PRINTF_CALLBACK_ARM,
                                            (size_t)count_message, CL_CONTEXT_PLATFORM, (size_t)platform, 0},
                  1, &device, NULL, NULL, &error);
}

static void show_tags(void) {
  const cl_icd_dispatch* table = *(cl_icd_dispatch**)platform;
  printf("%p %p\n", (void*)table->clGetPlatformIDs, (void*)table->clUnloadCompiler);
  show_buffer(buffer_of(1));
}

/* Tells when the process names its tracer, which under Yama revokes the one that it had. */
int prctl(int option, ...) {
  va_list rest;
  long words[4];
  va_start(rest, option);
  for (int i = 0; i < 4; i++) words[i] = va_arg(rest, long);
  va_end(rest);
  if (option == PR_SET_PTRACER) puts("a tracer is named");
  return (int)syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
}

/* With YAMA, the recorder's look at this process is refused. */
__attribute__((constructor)) static void act_as_yama(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  if (!getenv("YAMA")) return;
  prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
  prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}, 0L, 0L);
}

static void gpu_fault(void) {
  cl_program program = program_of(
      "kernel void work(global int* x) { x[0]++; } kernel void trigger(global int* x) { x[1]++; }");
  cl_kernel work = kernel_in(program, ""), trigger = clCreateKernel(program, "trigger", &error);
  cl_mem memory = buffer_of(1);
  const cl_kernel kernels[] = {work, trigger, work};
  for (int i = 0; i < 3; i++) {
    OK(clSetKernelArg(kernels[i], 0, sizeof memory, &memory));
    launch(kernels[i], 1);
  }
  show_buffer(memory);
}

/* Lent memory is released while a user event holds back the launch that reads it. */
static void released_while_queued(void) {
  cl_kernel copy =
      kernel_in(program_of("kernel void work(global int* to, global int* from) { *to = *from; }"), "");
  cl_mem to = buffer_of(1), from = buffer(CL_MEM_USE_HOST_PTR, fill(aligned_alloc(4096, BYTES), N, 2));
  cl_event gate = clCreateUserEvent(context, NULL);
  OK(clSetKernelArg(copy, 0, sizeof to, &to));
  OK(clSetKernelArg(copy, 1, sizeof from, &from));
  OK(clEnqueueNDRangeKernel(queue, copy, 1, NULL, (size_t[]){1}, NULL, 1, &gate, NULL));
  OK(clSetKernelArg(copy, 1, sizeof to, &to));
  OK(clReleaseMemObject(from));
  for (int i = 0; i < 4; i++) buffer(CL_MEM_USE_HOST_PTR, fill(aligned_alloc(4096, BYTES), N, 3));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  show_buffer(to);
}

/* The noise makes a flight recorder take checkpoints between the map and the read. */
static void read_into_old_mapping(void) {
  cl_mem from = buffer_of(1), to = buffer_of(2), ballast = buffer_of(3);
  int* mapped = clEnqueueMapBuffer(queue, to, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &error);
  int* noise = numbers(0);
  for (int round = 0; round < 400; round++) {
    for (int i = 0; i < N; i++) noise[i] = rand();
    OK(clEnqueueWriteBuffer(queue, ballast, CL_TRUE, 0, BYTES, noise, 0, NULL, NULL));
  }
  OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, 64, mapped + 3, 0, NULL, NULL));
  OK(clEnqueueUnmapMemObject(queue, to, mapped, 0, NULL, NULL));
  show_buffer(to);
}

MAIN(SCENARIO(read_into_old_mapping), SCENARIO(released_while_queued), SCENARIO(refused_argument),
     SCENARIO(refused_unmap_and_free), SCENARIO(refused_wait), SCENARIO(overlapping_reads),
     SCENARIO(scalar_like_a_handle), SCENARIO(device_pages), SCENARIO(closed_mapping),
     SCENARIO(migrating_memory), SCENARIO(end_pointer), SCENARIO(shared_page), SCENARIO(large_shared_block),
     SCENARIO(unreachable_allocation), SCENARIO(program_variable), SCENARIO(null_size), SCENARIO(null_count),
     SCENARIO(null_status), SCENARIO(unasked_outputs), SCENARIO(usm_argument), SCENARIO(device_address),
     SCENARIO(foreign_allocation), SCENARIO(arm_svm), SCENARIO(pointer_properties), SCENARIO(show_tags),
     SCENARIO(gpu_fault))
