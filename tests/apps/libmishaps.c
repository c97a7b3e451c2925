/* Stands for a driver in the monitor's tests: it exports a driver's entry point and fails on demand. */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

void* clGetExtensionFunctionAddress(const char* name) { return NULL; }

static char* volatile nowhere = (char*)16;
static volatile size_t length = 100;
static volatile int depth;

/* The statements behind the calls keep the callers on the stack. */
__attribute__((noinline)) static void panic(int frames) {
  if (frames == 0) abort();
  if (frames > 0) panic(frames - 1);
  depth++;
}

void* first_panic(void* unused) {
  panic(9 + depth);
  return nowhere;
}

void* second_panic(void* unused) {
  panic(9 - depth);
  return nowhere + 1;
}

void* bad_copy(void* unused) {
  static char source[100];
  memcpy(nowhere, source, length);
  return nowhere;
}

void* assertion(void* unused) {
  assert(length == 7);
  return NULL;
}

void* double_free(void* unused) {
  void* volatile block = malloc(8);
  void (*volatile release)(void*) = free;
  release(block);
  release(block);
  return nowhere;
}

void* big_frame(void* unused) {
  volatile char frame[12 << 20];
  for (size_t i = 0; i < sizeof frame; i += length) frame[sizeof frame - 1 - i] = 1;
  return NULL;
}

void* leave(void* unused) { exit(2); }

void* _pocl_kernel_spin_workgroup(void* unused) {
  for (;;) depth++;
}
