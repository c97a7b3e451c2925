/* What framework.c offers to a program: matrices in a pool of device memory. */
#pragma once

#include <cuda.h>
#include <stdint.h>

enum DataType { int32 = 3, float32 = 6, bfloat16 = 15 };

typedef struct {
  int64_t sizes[2], strides[2], dimensions;
  int32_t dtype;
  CUdeviceptr data;
  size_t bytes;
}* Tensor;

Tensor empty(int64_t rows, int64_t columns, enum DataType dtype);
Tensor empty_by_columns(int64_t rows, int64_t columns, enum DataType dtype);
void release(Tensor tensor);
