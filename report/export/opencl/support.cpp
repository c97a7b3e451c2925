#include "report/export/opencl/support.h"

namespace clrepro::c {

std::string_view text_of(Support support) {
  switch (support) {
    case Support::timeout:
      return R"(#ifdef _WIN32
#include <process.h>
__declspec(dllimport) void __stdcall Sleep(unsigned long milliseconds);
__declspec(dllimport) int __stdcall TerminateProcess(void *process, unsigned status);
static volatile int seconds_left, watched;
static void watch(void *self) { while (seconds_left-- > 0) Sleep(1000); TerminateProcess(self, 142); }
static void alarm(int seconds) { seconds_left = seconds; if (!watched) watched = 1, _beginthread(watch, 0, (void *)-1); }
#else
#include <unistd.h>
#endif
/* The program dies of SIGALRM, or exits with 142, when TIMEOUT seconds pass between two checks. */
#define CHECK(status) (check(status, __LINE__), alarm(TIMEOUT))
)";
    case Support::check:
      return R"(static void check(cl_int status, int line) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "repro.c:%d: OpenCL error %d\n", line, status);
  exit(1);
}
)";
    case Support::check_build:
      return R"(static void print_log(cl_program program, cl_device_id device) {
  static char log[1 << 20];
  if (clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL) == CL_SUCCESS) fputs(log, stderr);
}
)";
    case Support::find_device:
      return R"(/* The device with these names, or else the nearest, or else the first. */
static cl_device_id find_device(const char *platform_name, const char *device_name) {
  cl_platform_id platforms[32] = {NULL};
  cl_device_id best = NULL;
  clGetPlatformIDs(31, platforms, NULL);
  for (int p = 0, best_score = -1; platforms[p]; p++) {
    cl_device_id devices[64] = {NULL};
    char platform[256] = "", device[256] = "";
    clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL);
    clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 63, devices, NULL);
    for (int d = 0; devices[d]; d++) {
      clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof device, device, NULL);
      int score = 2 * !strcmp(platform, platform_name) + !strcmp(device, device_name);
      if (score > best_score) best = devices[d], best_score = score;
    }
  }
  if (!best) fputs("no OpenCL device\n", stderr), exit(125);
  return best;
}
)";
    case Support::look_up:
      return R"(static void look_up(void *pointer, cl_platform_id platform, const char *name) {
  void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
  if (!function) fprintf(stderr, "the driver lacks %s\n", name), exit(125);
  memcpy(pointer, &function, sizeof function);
}
)";
    case Support::early_command_buffers:
      return R"(/* Commands have a properties parameter since cl_khr_command_buffer 0.9.5. */
static int has_early_commands(cl_device_id device) {
  static cl_name_version all[512];
  clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof all, all, NULL);
  for (int i = 0; i < 512; i++)
    if (!strcmp(all[i].name, "cl_khr_command_buffer")) return all[i].version < CL_MAKE_VERSION(0, 9, 5);
  return 1;
}
)";
    case Support::junk:
      return "/* Stands for an invalid handle or pointer that could be read. */\nstatic void *junk[512];\n";
    case Support::aligned:
      return R"(/* Zeroed memory that begins `offset` bytes into a page, as the application's did. */
static void *allocate_at(size_t offset, size_t size) {
  char *memory = calloc(1, size + 8192);
  return memory + 4096 - (uintptr_t)memory % 4096 + offset;
}
)";
    case Support::load:
      return R"(static void *load(void *memory, size_t size, const char *name) {
  FILE *file = fopen(name, "rb");
  if (!file || fread(memory, 1, size, file) != size) fprintf(stderr, "cannot read %s\n", name), exit(2);
  fclose(file);
  return memory;
}
)";
    case Support::load_rows:
      return R"(static void load_rows(char *memory, size_t width, size_t rows, size_t row_pitch, size_t slices, size_t slice_pitch,
                      const char *name) {
  char *packed = load(malloc(width * rows * slices), width * rows * slices, name);
  for (size_t i = 0; i < rows * slices; i++)
    memcpy(memory + i / rows * slice_pitch + i % rows * row_pitch, packed + i * width, width);
  free(packed);
}
)";
    case Support::rebase:
      return R"(/* Makes the pointers in `memory` that led into an allocation at `recorded` lead into the one at `now`. */
static void *rebase(void *memory, size_t size, cl_ulong recorded, size_t length, void *now) {
  for (size_t i = 0; i + 8 <= size; i += 8) {
    cl_ulong word;
    memcpy(&word, (char *)memory + i, 8);
    if (word - recorded <= length) word += (uintptr_t)now - recorded;
    memcpy((char *)memory + i, &word, 8);
  }
  return memory;
}
)";
    case Support::kernel_named:
      return R"(/* Drivers list a program's kernels in different orders. */
static cl_kernel kernel_named(const char *wanted, const cl_kernel *kernels, int count) {
  char name[1024] = "";
  for (int i = 0; i < count; i++) {
    clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    if (!strcmp(name, wanted)) return kernels[i];
  }
  return NULL;
}
)";
    case Support::await:
      return R"(/* Waits for a callback to set the flag, and returns it. Not every driver calls back at the same point. */
static int await(volatile int *flag) {
  for (time_t start = time(NULL); !*flag && time(NULL) - start < 10;) continue;
  const int value = *flag;
  *flag = 0;
  return value;
}
)";
    case Support::together:
      return R"(#ifdef _WIN32
#include <intrin.h>
#include <process.h>
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define sched_yield() SwitchToThread()
#define COUNT_DOWN(counter) _InterlockedDecrement(&counter)
#define START(task) (_beginthread((void (*)(void *))(void (*)(void))run_task, 0, task) != (uintptr_t)-1)
#else
#include <pthread.h>
#include <sched.h>
static pthread_t thread;
#define COUNT_DOWN(counter) __sync_fetch_and_sub(&counter, 1)
#define START(task) (!pthread_create(&thread, NULL, run_task, task) && !pthread_detach(thread))
#endif
typedef void (*Task)(void);
static volatile long starting, running;
static void *run_task(void *task) {
  for (COUNT_DOWN(starting); starting;) sched_yield();
  (*(Task *)task)();
  COUNT_DOWN(running);
  return NULL;
}
/* Runs each task on a thread of its own, and releases them at the same moment. */
static void together(int count, Task *tasks) {
  starting = running = count;
  for (int i = 1; i < count; i++)
    if (!START(&tasks[i])) perror("cannot start a thread"), exit(2);
  for (run_task(&tasks[0]); running;) sched_yield();
}
)";
    case Support::guards:
      return R"(/* A buffer in the middle of a larger one, `whole`, with GUARD known bytes on each side. */
static cl_mem create_guarded(cl_mem *whole, cl_context context, cl_mem_flags flags, size_t size, void *data, cl_int *status) {
  char *bytes = memset(malloc(size + 2 * GUARD), 0xa5, size + 2 * GUARD);
  data ? memcpy(bytes + GUARD, data, size) : memset(bytes + GUARD, 0, size);
  *whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size + 2 * GUARD, bytes, status);
  free(bytes);
  return clCreateSubBuffer(*whole, flags, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){GUARD, size}, status);
}

static void check_guards(cl_command_queue queue, cl_mem whole, size_t size) {
  unsigned char *bytes = malloc(size + 2 * GUARD);
  CHECK(clFinish(queue));
  CHECK(clEnqueueReadBuffer(queue, whole, CL_TRUE, 0, size + 2 * GUARD, bytes, 0, NULL, NULL));
  for (size_t i = GUARD; i > 0; i--) {
    if (bytes[GUARD + size + i - 1] != 0xa5) fprintf(stderr, "out-of-bounds: written up to %zu bytes past the end\n", i), exit(1);
    if (bytes[GUARD - i] != 0xa5) fprintf(stderr, "out-of-bounds: written from %zu bytes before the start\n", i), exit(1);
  }
  free(bytes);
}
)";
    case Support::finite:
      return R"(/* A half, float or double is a NaN or an infinity if its exponent has all its bits set. */
static void expect_finite(const char *numbers, size_t index, size_t size) {
  const unsigned short exponent = size == 2 ? 0x7c00 : size == 4 ? 0x7f80 : 0x7ff0;
  unsigned short top;
  memcpy(&top, numbers + (index + 1) * size - 2, 2);
  if ((top & exponent) == exponent) fprintf(stderr, "not-finite: element %zu is not finite\n", index), exit(1);
}
)";
    case Support::assertions:
      return R"(/* A kernel can only print that its assertion failed, so what it printed is kept in a file and read here. */
static void check_assertions(void) {
  char line[4096];
  fflush(stdout);
  FILE *printed = fopen("printed.txt", "r");
  remove("printed.txt");
  while (printed && fgets(line, sizeof line, printed)) {
    fputs(line, stderr);
    if (strstr(line, "clrepro_assert: ")) abort();
  }
}
)";
  }
  return {};
}

}  // namespace clrepro::c
