/* The functions of NCCL that nccl.c stands in for, as their real prototypes have them. */
#pragma once

#include <cuda.h>

enum { nccl_int32 = 2, nccl_sum = 0 };

int ncclCommUserRank(void* communicator, int* rank);
int ncclCommCount(void* communicator, int* ranks);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclAllReduce(CUdeviceptr send, CUdeviceptr receive, size_t count, int type, int operation,
                  void* communicator, CUstream stream);
int ncclAllGather(CUdeviceptr send, CUdeviceptr receive, size_t count, int type, void* communicator,
                  CUstream stream);
int ncclSend(CUdeviceptr send, size_t count, int type, int peer, void* communicator, CUstream stream);
int ncclRecv(CUdeviceptr receive, size_t count, int type, int peer, void* communicator, CUstream stream);
