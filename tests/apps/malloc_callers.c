/* Makes OpenCL calls, and prints the library that called malloc for each small block in that time. */
#include "scenario.h"

enum { MOST_BLOCKS = 1 << 20, SMALL = 16 << 10 };

static const void* callers[MOST_BLOCKS];
static _Atomic size_t count;

void* c_library_malloc(size_t size) __asm__("__libc_malloc");

void* malloc(size_t size) {
  if (size <= SMALL) callers[count++ % MOST_BLOCKS] = __builtin_return_address(0);
  return c_library_malloc(size);
}

int main(void) {
  open_device();
  cl_kernel kernel = tripler();
  static int data[N];
  for (int round = 0; round < 20; round++) {
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, fill(data, N, round));
    run_on(kernel, memory);
    OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
    OK(clReleaseMemObject(memory));
    /* In the first round the driver's compiler takes very many blocks. */
    if (round == 0) count = 0;
  }
  const size_t taken = count;
  if (taken > MOST_BLOCKS) return 3;
  for (size_t i = 0; i < taken; i++) {
    Dl_info place;
    if (dladdr(callers[i], &place)) puts(place.dli_fname);
  }
}
