/* Stands in for the three libraries of PyTorch that the layer hooks, with their symbols and calling
   conventions. LIBRARY says which one this is. */
#include "framework.h"

#include <stdlib.h>
#include <string.h>

void report(CUdeviceptr block, int64_t change, size_t allocated, size_t reserved,
            int16_t device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
typedef CUdeviceptr Allocator(size_t bytes);
Tensor*
empty_generic(Tensor* made, const int64_t* sizes, size_t dimensions, Allocator* allocator, uint64_t keys, int8_t dtype, int16_t format) __asm__(
    "_ZN2at6detail13empty_genericEN3c108ArrayRefIlEEPNS1_9AllocatorENS1_14DispatchKeySetENS1_"
    "10ScalarTypeESt8optionalINS1_12MemoryFormatEE");
Tensor*
empty_strided_generic(Tensor* made, const int64_t* sizes, size_t dimensions, const int64_t* strides, size_t again, Allocator* allocator, uint64_t keys, int8_t dtype) __asm__(
    "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_9AllocatorENS1_14DispatchKeySetENS1_"
    "10ScalarTypeE");
Allocator allocate_block;

#if LIBRARY == 0 /* libtorch_cpu */

void report(CUdeviceptr block, int64_t change, size_t allocated, size_t reserved, int16_t device) {}

size_t aoti_torch_dtype_element_size(int32_t dtype) { return dtype == bfloat16 ? 2 : 4; }
int32_t aoti_torch_dtype_int32(void) { return int32; }
int32_t aoti_torch_dtype_float32(void) { return float32; }
int32_t aoti_torch_dtype_bfloat16(void) { return bfloat16; }
int aoti_torch_get_dim(Tensor* tensor, int64_t* answer) { return *answer = (*tensor)->dimensions, 0; }
int aoti_torch_get_dtype(Tensor* tensor, int32_t* answer) { return *answer = (*tensor)->dtype, 0; }
int aoti_torch_get_sizes(Tensor* tensor, int64_t** answer) { return *answer = (*tensor)->sizes, 0; }
int aoti_torch_get_strides(Tensor* tensor, int64_t** answer) { return *answer = (*tensor)->strides, 0; }

Tensor* empty_strided_generic(Tensor* made, const int64_t* sizes, size_t dimensions, const int64_t* strides,
                              size_t again, Allocator* allocator, uint64_t keys, int8_t dtype) {
  Tensor tensor = *made = calloc(1, sizeof **made);
  tensor->dimensions = (int64_t)dimensions;
  tensor->dtype = (unsigned char)dtype;
  memcpy(tensor->sizes, sizes, sizeof tensor->sizes);
  memcpy(tensor->strides, strides, sizeof tensor->strides);
  tensor->bytes = sizes[0] * sizes[1] * aoti_torch_dtype_element_size(dtype);
  tensor->data = allocator(tensor->bytes);
  return made;
}

Tensor* empty_generic(Tensor* made, const int64_t* sizes, size_t dimensions, Allocator* allocator,
                      uint64_t keys, int8_t dtype, int16_t format) {
  return empty_strided_generic(made, sizes, dimensions, (int64_t[]){sizes[1], 1}, dimensions, allocator, keys,
                               dtype);
}

#elif LIBRARY == 1 /* libc10_cuda: one segment, of which it hands out the last free block again */

static CUdeviceptr next, free_block;
static size_t free_bytes;

CUdeviceptr allocate_block(size_t bytes) {
  bytes = (bytes + 511) / 512 * 512;
  if (!next && cuMemAlloc(&next, 2 << 20) != CUDA_SUCCESS) abort();
  const CUdeviceptr block = bytes == free_bytes ? free_block : next;
  if (block == next)
    next += bytes;
  else
    free_bytes = 0;
  report(block, (int64_t)bytes, 0, 0, 1);
  return block;
}

void release(Tensor tensor) {
  free_block = tensor->data;
  free_bytes = (tensor->bytes + 511) / 512 * 512;
  report(free_block, -(int64_t)free_bytes, 0, 0, 1);
  free(tensor);
}

#else /* libtorch_cuda */

Tensor empty(int64_t rows, int64_t columns, enum DataType dtype) {
  Tensor made;
  return *empty_generic(&made, (int64_t[]){rows, columns}, 2, allocate_block, 0, (int8_t)dtype, 0);
}

Tensor empty_by_columns(int64_t rows, int64_t columns, enum DataType dtype) {
  Tensor made;
  return *empty_strided_generic(&made, (int64_t[]){rows, columns}, 2, (int64_t[]){1, rows}, 2, allocate_block,
                                0, (int8_t)dtype);
}

#endif
