/* What python/frameworks.py needs in C: the tensors of framework.c, and the test kernels. It is built as
   libtriton.so, since a trace lists the packages whose libraries are loaded. */
#include "framework.h"
#include "kernels.ptx.h"

extern const char kernels_text[sizeof kernels_ptx] __attribute__((alias("kernels_ptx")));

CUdeviceptr zeros(int rows, int columns) {
  /* The layer looks for PyTorch's libraries at a call of the driver. */
  cuCtxSynchronize();
  Tensor tensor = empty(rows, columns, int32);
  cuMemsetD8Async(tensor->data, 0, tensor->bytes, NULL);
  return tensor->data;
}
