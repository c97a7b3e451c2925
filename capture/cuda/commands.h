// What a stream runs, whether the application queues it directly or as a node of a graph.
#pragma once

#include <variant>

#include "capture/cuda/memory.h"
#include "format/api/tensor.h"

namespace clrepro::cuda_layer {

struct Recording;

struct KnownTensor : Tensor {
  std::uint64_t serial = 0;  ///< tells it from a later one at its address
  /// It was made during a capture, so its memory stays the graph's when it is freed.
  bool belongs_to_graph = false;
};

struct Launch {
  Kernel* kernel = nullptr;
  Triple grid{};
  Triple block{};
  Word shared_size = 0;
  std::vector<std::string> arguments = {};
  std::vector<std::string> attributes = {};  ///< each a CUlaunchAttribute
  bool is_node = false;  ///< of a graph, so its pointers are older than the tensors that are alive now
  std::vector<KnownTensor> captured_tensors = {};  ///< of a node
};

/// A launch without attributes. Its arguments are in one of `pointers` and `extra`.
Launch launch_of(Recording& recording, const void* function, const Triple& grid, const Triple& block,
                 Word shared_size, void** pointers, void** extra);
void add_attribute(Recording& recording, Launch& launch, const CUlaunchAttribute& attribute);

struct Copy {
  struct Side {
    CUmemorytype type = CU_MEMORYTYPE_UNIFIED;
    Word address = 0;  ///< or the array
    Triple origin{};
    Word pitch = 0;
    Word height = 0;
  };
  Side to;
  Side from;
  Triple size{0, 1, 1};
  bool is_node = false;  ///< of a graph, so it has not begun when it is recorded
};

template <class Description>
Copy copy_of(const Description& copy) {
  const auto place = [](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array) {
    return type == CU_MEMORYTYPE_HOST ? word(host) : type == CU_MEMORYTYPE_ARRAY ? word(array) : Word{device};
  };
  Copy whole{{copy.dstMemoryType,
              place(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray),
              {copy.dstXInBytes, copy.dstY},
              copy.dstPitch},
             {copy.srcMemoryType,
              place(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray),
              {copy.srcXInBytes, copy.srcY},
              copy.srcPitch},
             {copy.WidthInBytes, copy.Height, 1}};
  if constexpr (requires { copy.Depth; }) {
    whole.to.origin[2] = copy.dstZ;
    whole.to.height = copy.dstHeight;
    whole.from.origin[2] = copy.srcZ;
    whole.from.height = copy.srcHeight;
    whole.size[2] = copy.Depth;
  }
  return whole;
}

struct Fill {
  Word address = 0;
  Word value = 0;
  Word element_size = 1;
  Word width = 0;  ///< in elements
  Word height = 1;
  Word pitch = 0;
};

/// Makes the driver's call, without the lock. For a node of a graph it does nothing, and succeeds.
using Forward = std::function<CUresult()>;

CUresult record(Recording& recording, const Launch& launch, ObjectId stream, const Forward& forward);
/// Without a stream it is one of the copies that wait.
CUresult record(Recording& recording, const Copy& copy, std::optional<ObjectId> stream,
                const Forward& forward);
CUresult record(Recording& recording, const Fill& fill, ObjectId stream, const Forward& forward);

}  // namespace clrepro::cuda_layer
