/* Stands in for libnccl.so.2, for two ranks and 32-bit integers. The ranks exchange files in the current
   folder. As with NCCL, nothing happens before the end of a group, and ranks that disagree wait for ever. */
#include "nccl.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { most_count = 4096, most_grouped = 4 };

typedef struct {
  enum { reduce, gather, exchange } kind;
  CUdeviceptr send, receive;
  size_t count;
  int number;
} Operation;

static Operation grouped[most_grouped];
static int waiting, depth, collectives, sends, receives;

static int own_rank(void) { return *getenv("RANK") - '0'; }

static const char* file_of(const Operation* operation, int sender) {
  static char name[64];
  snprintf(name, sizeof name, "nccl.%d.%d.%zu.%d", operation->kind, operation->number, operation->count,
           sender);
  return name;
}

static void publish(const Operation* operation) {
  unsigned values[most_count];
  char partial[] = "nccl.XXXXXX";
  cuMemcpyDtoH(values, operation->send, operation->count * 4);
  FILE* file = fdopen(mkstemp(partial), "wb");
  fwrite(values, 4, operation->count, file);
  fclose(file);
  rename(partial, file_of(operation, own_rank()));
}

static void fetch(const Operation* operation, int sender, unsigned* values) {
  FILE* file;
  while (!(file = fopen(file_of(operation, sender), "rb"))) usleep(1000);
  if (fread(values, 4, operation->count, file) != operation->count) abort();
  fclose(file);
}

static void deliver(const Operation* operation) {
  unsigned values[2 * most_count];
  const size_t count = operation->count;
  fetch(operation, operation->kind == exchange ? 1 - own_rank() : 0, values);
  if (operation->kind != exchange) fetch(operation, 1, values + count);
  for (size_t i = 0; i < count && operation->kind == reduce; i++) values[i] += values[count + i];
  cuMemcpyHtoD(operation->receive, values, count * (operation->kind == gather ? 8 : 4));
}

static int run_group(void) {
  for (int i = 0; i < waiting && depth == 0; i++)
    if (grouped[i].send) publish(&grouped[i]);
  for (int i = 0; i < waiting && depth == 0; i++)
    if (grouped[i].receive) deliver(&grouped[i]);
  if (depth == 0) waiting = 0;
  return 0;
}

static int submit(Operation operation) { return grouped[waiting++] = operation, run_group(); }

int ncclCommUserRank(void* communicator, int* rank) { return *rank = own_rank(), 0; }
int ncclCommCount(void* communicator, int* ranks) { return *ranks = 2, 0; }
int ncclGroupStart(void) { return depth++, 0; }
int ncclGroupEnd(void) { return depth--, run_group(); }
int ncclAllReduce(CUdeviceptr send, CUdeviceptr receive, size_t count, int type, int operation,
                  void* communicator, CUstream stream) {
  return submit((Operation){reduce, send, receive, count, collectives++});
}
int ncclAllGather(CUdeviceptr send, CUdeviceptr receive, size_t count, int type, void* communicator,
                  CUstream stream) {
  return submit((Operation){gather, send, receive, count, collectives++});
}
int ncclSend(CUdeviceptr send, size_t count, int type, int peer, void* communicator, CUstream stream) {
  return submit((Operation){exchange, send, 0, count, sends++});
}
int ncclRecv(CUdeviceptr receive, size_t count, int type, int peer, void* communicator, CUstream stream) {
  return submit((Operation){exchange, 0, receive, count, receives++});
}
