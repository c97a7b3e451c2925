/* Ways for the host to change a large block that the driver uses in place, with no call to say so. Between
   the changes a kernel sums the block, and the program prints the sum. */
#include "scenario.h"
// After the feature macro.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 2 << 20, PAGE = 4096 };
static cl_kernel summer;
static cl_mem total;

static char* mapped(void* at, int flags) {
  return mmap(at, SIZE + PAGE, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
}

static void sum(void) {
  cl_uint value = 0;
  launch(summer, 1);
  OK(clEnqueueReadBuffer(queue, total, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
  printf("%u\n", value);
}

static void prepare(void) {
  if (summer) return;
  summer = kernel_in(program_of("kernel void work(global uint* x, global uint* total) {\n  uint sum = 0;\n"
                                "  for (uint i = 0; i < 1 << 19; i++) sum += x[i] * (2 * i + 1);\n"
                                "  *total = sum;\n  x[70000] += 1;\n}"),
                     "");
  total = buffer(0, NULL);
  OK(clSetKernelArg(summer, 1, sizeof total, &total));
}

static cl_mem lend(char* block) {
  prepare();
  cl_mem lent = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, SIZE, block, &error);
  OK(clSetKernelArg(summer, 0, sizeof lent, &lent));
  sum();
  sum();
  return lent;
}

static void scatter(char* block) {
  const size_t places[] = {0, SIZE - 1, 65535, 65536, 3 * 65536 + 100, 280000, SIZE / 2};
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) block[places[i]] += 1, sum();
  block[280000] -= 1;  // and back to what the trace has had
  sum();
}

static void stores(void) {
  char* block = mapped(NULL, MAP_PRIVATE) + 128;
  lend(block);
  scatter(block);
}

static void in_svm(void) {
  char* block = memset(clSVMAlloc(context, 0, SIZE, 0), 0, SIZE);
  prepare();
  OK(clSetKernelArgSVMPointer(summer, 0, block));
  sum();
  scatter(block);
}

/* So large a block comes fresh from the system. Most of its pages are never touched, and one is only read. */
static void mostly_untouched(void) {
  char* block = (char*)clSVMAlloc(context, 0, 20 * SIZE, 0) + 3 * SIZE;
  block[SIZE / 2 + 5] = (char)(block[9 * PAGE] + 7);
  prepare();
  OK(clSetKernelArgSVMPointer(summer, 0, block));
  sum();
  scatter(block);
  block[5 * SIZE + 1] = 3;
  OK(clSetKernelArgSVMPointer(summer, 0, block + 5 * SIZE));
  sum();
}

static void rewrites(void) {
  char* block = mapped(NULL, MAP_PRIVATE);
  lend(block);
  for (int round = 1; round < 4; round++) memset(block, round, SIZE), sum();
  scatter(block);
}

static void system_calls(void) {
  char* block = memset(mapped(NULL, MAP_PRIVATE), 1, SIZE);
  lend(block);
  if (read(open("/dev/zero", O_RDONLY), block + 500000, 99) != 99) exit(4);
  sum();
  madvise(block + 200 * PAGE, PAGE, MADV_DONTNEED);
  sum();
  memset(mapped(block, MAP_PRIVATE | MAP_FIXED), 2, SIZE / 4);
  sum();
  scatter(block);
}

static void another_process(void) {
  char* block = mapped(NULL, MAP_SHARED);
  lend(block);
  if (fork() == 0) block[900000] = 9, _exit(0);
  wait(NULL);
  sum();
}

static void closed_descriptors(void) {
  char* block = mapped(NULL, MAP_PRIVATE);
  lend(block);
  for (int descriptor = 64; descriptor < 1024; descriptor++) close(descriptor);
  scatter(block);
}

static void lent_twice(void) {
  char* block = mapped(NULL, MAP_PRIVATE);
  OK(clReleaseMemObject(lend(block + PAGE)));
  lend(block);
  scatter(block);
}

MAIN(SCENARIO(stores), SCENARIO(in_svm), SCENARIO(mostly_untouched), SCENARIO(rewrites),
     SCENARIO(system_calls), SCENARIO(another_process), SCENARIO(closed_descriptors), SCENARIO(lent_twice))
