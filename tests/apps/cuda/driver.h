// What the test driver's two files share: driver.cpp has memory, modules and streams, and graphs.cpp the
// graphs.
#pragma once

#include <cuda.h>

#include <functional>
#include <string_view>
#include <vector>

#include "ptx_machine.h"

using Address = CUdeviceptr;

struct CUfunc_st : ptx_machine::Kernel {};
struct CUmod_st : ptx_machine::Module {
  std::map<std::string, CUfunc_st> functions;
};
struct CUgraphNode_st {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  CUDA_KERNEL_NODE_PARAMS launch{};
  std::vector<ptx_machine::Bits> values;
  std::vector<void*> pointers;
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS fill{};
  CUgraph child = nullptr;
  CUevent event = nullptr;
  CUDA_MEM_ALLOC_NODE_PARAMS allocation{};
};
struct CUstream_st {
  CUgraph capture = nullptr;
};

/// For the stand-in for the Sanitizer API.
extern std::function<void(CUmodule)> on_module_load;

inline int open_captures = 0;
inline bool is_captured(CUstream stream) { return stream > CU_STREAM_PER_THREAD && stream->capture; }

bool has_fault(std::string_view name);
/// It runs when something waits.
CUresult enqueue(std::function<void()> command);

CUgraphNode kernel_node(const CUDA_KERNEL_NODE_PARAMS& launch);
/// Queues it, or adds it to the stream's capture.
CUresult submit(CUgraphNode node, CUstream stream);

template <class T = void>
T* at(Address address) {
  return reinterpret_cast<T*>(address);
}

template <class T>
CUresult answer(T* place, const std::type_identity_t<T>& value) {
  if (place) *place = value;
  return CUDA_SUCCESS;
}
