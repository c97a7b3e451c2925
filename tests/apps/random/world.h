/* One seed's objects, and what all steps of random_calls share. Every command of a world is ordered after the
   one before it, so its results are certain, and the host touches memory only when it may. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "audit.h"

enum { WORDS = 256, BYTES = WORDS * 4, SIDE = 16, BUFFERS = 4, QUEUES = 2 };

struct world {
  unsigned seed, state;
  cl_command_queue queues[QUEUES], queue;
  cl_event last;
  int gated; /* a user event holds the commands back, so the host must not wait */

  cl_mem buffers[BUFFERS], ledger;
  char* lent[BUFFERS]; /* the host memory that a buffer uses, or null */
  cl_mem image, held;
  char* mapping; /* of `held`, which stays mapped from one step to a later one */
  char* arena;   /* BYTES that unfinished transfers share */
  cl_kernel mix, fold, follow, span;
  cl_uint *coarse, *fine, **link;
};

static cl_context context;
static cl_device_id device;
static cl_program program;
static __thread struct world* w;

#define CHAINED 1, (cl_event[]){w->last}, &w->last
#define FAIL(status) \
  (fprintf(stderr, "seed %u, %s:%d: %d\n", w ? w->seed : 0, __FILE__, __LINE__, status), exit(1))
#define CHECK(call)               \
  do {                            \
    const cl_int result = (call); \
    if (result) FAIL(result);     \
  } while (0)
#define REFUSED(call) CHECK(!(call))

static unsigned pick(unsigned bound) {
  w->state = w->state * 1664525u + 1013904223u;
  return (w->state >> 12) % bound;
}

static cl_mem any_buffer(void) { return w->buffers[pick(BUFFERS)]; }
static size_t any_size(void) { return 4 * (1 + pick(pick(2) ? 8 : WORDS / 2)); }
static size_t any_offset(void) { return 4 * pick(pick(2) ? 4 : WORDS / 2); }
static cl_bool may_block(void) { return pick(2) && !w->gated; }

/* Zeros, one byte over and over, small integers, floats or noise: the export spells each in its own way. */
static void* fill(void* memory, size_t size) {
  const unsigned sort = pick(5), byte = pick(256);
  for (size_t i = 0; i < size / 4; i++) {
    const float number = (float)pick(2000) / 7 - 100;
    const unsigned words[] = {0, byte * 0x01010101u, pick(200) - 50, 0, pick(1 << 16) << 16 | pick(1 << 16)};
    memcpy((char*)memory + 4 * i, sort == 3 ? (const void*)&number : &words[sort], 4);
  }
  return memory;
}

static void* fresh(size_t size) { return fill(aligned_alloc(128, (size + 127) / 128 * 128), size); }

static void flush(void) {
  for (int i = 0; i < QUEUES; i++) CHECK(clFlush(w->queues[i]));
}

/* A command that waits for one in another queue needs that queue flushed. */
static void change_queue(void) {
  CHECK(clFlush(w->queue));
  w->queue = w->queues[pick(QUEUES)];
}

/* Learns in one of the ways that there are that all commands have ended. */
static void await_all(void) {
  cl_int status = CL_QUEUED;
  switch (pick(4)) {
    case 0:
      for (int i = 0; i < QUEUES; i++) CHECK(clFinish(w->queues[i]));
      break;
    case 1:
      CHECK(clWaitForEvents(1, &w->last));
      break;
    case 2:
      CHECK(clEnqueueReadBuffer(w->queue, any_buffer(), CL_TRUE, 0, 4, &status, CHAINED));
      break;
    default:
      for (flush(); status != CL_COMPLETE; nanosleep(&(struct timespec){0, 50000}, NULL))
        CHECK(clGetEventInfo(w->last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  }
}

static void run_kernel(cl_kernel kernel, size_t items) {
  CHECK(clEnqueueNDRangeKernel(w->queue, kernel, 1, NULL, &items, (size_t[]){1}, CHAINED));
}

/* Mixes a buffer into one row of the ledger, so that no later write hides a wrong byte. */
static void fold(cl_mem buffer, cl_uint row) {
  CHECK(clSetKernelArg(w->fold, 1, sizeof buffer, &buffer));
  CHECK(clSetKernelArg(w->fold, 2, sizeof row, &row));
  run_kernel(w->fold, 1);
}
